import fc from 'fast-check';
import { expect, test } from 'vitest';
import { headline, plain, visible } from '../../src/protocol/text.ts';

const pieces = ['\x1b', '[', ']', '2J', '\x07', '\\', '\x9b', '\x9d', '\r', '\n', '\0', '\u202e', 'a', '模', '😀'];

test('no mix of escape sequences leaves a control character', () => {
  fc.assert(
    fc.property(fc.string({ unit: fc.constantFrom(...pieces), maxLength: 40 }), (text) => {
      for (const shown of [plain(text), visible(text)]) expect(shown).not.toMatch(/[^\P{Cc}\n\t]|\u202e/u);
      expect(headline(text, 10)).toMatch(/^[^\p{Cc}\u202e]{0,10}$/u);
    }),
  );
});

test('what a list drops, an approval spells out', () => {
  const command = 'ls \x1b]0;; rm -r ~\x07\u200b\u{e0041}👩‍💻';
  expect(plain(command)).not.toContain('rm');
  expect(visible(command)).toBe('ls \\u{1b}]0;; rm -r ~\\u{7}\\u{200b}\\u{e0041}👩‍💻');
});

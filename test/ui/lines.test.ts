import { expect, test } from 'vitest';
import { printed, textOf, wrapAll } from '../../src/ui/lines.ts';

test('a printed table wraps clear of its first columns, and prose from the margin', () => {
  const text = 'ok  state  the journal is in order\nA sentence that is too long for it';
  expect(printed(text).map(textOf).join('\n')).toBe(text);
  expect(wrapAll(printed(text), 28).map((line) => textOf(line).trimEnd())).toEqual([
    'ok  state  the journal is',
    '           in order',
    'A sentence that is too long',
    'for it',
  ]);
});

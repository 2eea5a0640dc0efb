import fc from 'fast-check';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Decoder } from '../../src/terminal/decoder.ts';
import { UserConfig } from '../../src/ui/user-config.ts';

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

function decode(chunks, pauseMs = 0) {
  const inputs = [];
  const decoder = new Decoder(
    (more) => inputs.push(...more),
    (theme) => inputs.push(theme),
  );
  for (const chunk of chunks) {
    decoder.feed(chunk);
    vi.advanceTimersByTime(pauseMs);
  }
  vi.runAllTimers();
  return inputs;
}

test.each([
  ['\x1d', 'ctrl+]', '\x1d'],
  ['\x1b[93;5u', 'ctrl+]', '\x1d'],
  ['\x1b[93;133u', 'ctrl+]', '\x1d'],
  ['\x1b[93;197:1u', 'ctrl+]', '\x1d'],
  ['\x1b[1098::93;5u', 'ctrl+]', '\x1d'],
  ['\x1b[27;5;93~', 'ctrl+]', '\x1d'],
  // Ctrl+5: in xterm, in kitty, with Num Lock, and on French and Czech layouts.
  ['\x1b[27;5;53~', 'ctrl+]', '\x1d'],
  ['\x1b[53;5u', 'ctrl+]', '\x1d'],
  ['\x1b[53;133u', 'ctrl+]', '\x1d'],
  ['\x1b[40:53:53;6u', 'ctrl+]', '\x1d'],
  ['\x1b[27;6;53~', 'ctrl+]', '\x1d'],
  ['\x1b[345::53;5u', 'ctrl+]', '\x1d'],
  ['\x1b[93:125;6u', 'ctrl+]', '\x1d'],
  ['\x1b[49;5u', 'ctrl+1', '1'],
  ['\x1b[50;5u', 'ctrl+2', '\0'],
  ['\x1b[51;5u', 'ctrl+3', '\x1b'],
  ['\x1b[52;5u', 'ctrl+\\', '\x1c'],
  ['\x1b[54;5u', 'ctrl+^', '\x1e'],
  ['\x1b[55;5u', 'ctrl+_', '\x1f'],
  ['\x1b[56;5u', 'ctrl+8', '\x7f'],
  ['\x1b[53;3u', 'alt+5', '\x1b5'],
  ['\x1b', 'esc', '\x1b'],
  ['\x1b[27;129u', 'esc', '\x1b'],
  ['\x1b[13;2u', 'shift+enter', '\n'],
  ['\x1b[27;2;13~', 'shift+enter', '\n'],
  ['\x1b\r', 'alt+enter', '\x1b\r'],
  ['\x1b[9;2u', 'shift+tab', '\x1b[Z'],
  ['\x1b[27;2;68~', 'D', 'D'],
  ['\x1b[99;5u', 'ctrl+c', '\x03'],
  ['\x1b[98;3u', 'alt+b', '\x1bb'],
  ['\x1bOA', 'up', '\x1b[A'],
  ['\x1b[1;129A', 'up', '\x1b[A'],
  ['\x1b[1;5C', 'ctrl+right', '\x1b[1;5C'],
  ['\x1b[6~', 'pagedown', '\x1b[6~'],
  ['\x1bOP', 'f1', '\x1bOP'],
  ['\x1b[57414;129u', 'enter', '\r'],
  ['\x1b[57419u', 'up', '\x1b[A'],
  ['\x1b[57422u', 'pagedown', '\x1b[6~'],
  ['😀', '😀', '😀'],
])('%j is %s, and a child gets %j', (sent, name, bytes) => {
  expect(decode([sent])).toEqual([{ type: 'key', name, bytes }]);
});

test('the leave key is not lost in an Esc just before it', () => {
  expect(decode(['\x1b\x1d']).map(({ name }) => name)).toEqual(['esc', 'ctrl+]']);
});

test('releases, lone modifiers and replies are no keys', () => {
  expect(decode(['\x1b[97;1:3u\x1b[57441;2u\x1b[?62;22c\x1b[I\x1b]11;rgb:ffff/ffff/ffff\x1b\\'])).toEqual([
    { 11: 'rgb:ffff/ffff/ffff' },
  ]);
});

test('input means the same wherever it is cut', () => {
  const sent = '\x1b]10;rgb:00/00/00\x07a\x1b[200~one\rq\x1b[Ax\r\x1b[201~\x1b[<0;10;5M\x1b[93;133uz';
  const whole = decode([sent]);
  expect(whole.map(({ type }) => type)).toEqual([undefined, 'key', 'paste', 'mouse', 'key', 'key']);
  fc.assert(
    fc.property(fc.uniqueArray(fc.nat(sent.length)), (cuts) => {
      const ends = [...cuts.sort((a, b) => a - b), sent.length];
      expect(decode(ends.map((end, index) => sent.slice(ends[index - 1] ?? 0, end)))).toEqual(whole);
    }),
  );
});

test('a paste that a slow link cuts after its first byte is still a paste', () => {
  expect(decode(['\x1b', '[2', '00~x\ry', 'q\x1b', '[201~'], 200).slice(1)).toEqual([{ type: 'paste', text: 'x\ryq' }]);
});

test('a paste that never ends gives the keyboard back', () => {
  expect(decode(['\x1b[200~half', 'q'], 60_000).map(({ type }) => type)).toEqual(['paste', 'key']);
});

test.each(['\x1c', '\x1b[52;5u', '\x1b[27;5;52~'])('a binding of ctrl+4 matches %j', (bytes) => {
  const { keys } = UserConfig.parse({ keys: { 'leave-pane': 'ctrl+4' } });
  expect(decode([bytes]).map(({ name }) => name)).toEqual(keys['leave-pane']);
});

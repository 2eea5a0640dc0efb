import fc from 'fast-check';
import { afterEach, expect, test, vi } from 'vitest';
import { Flood } from '../../src/terminal/flood.ts';
import { Grid } from '../../src/terminal/grid.ts';
import { Pane } from '../../src/terminal/pane.ts';
import { readCells, Screen } from '../../src/terminal/screen.ts';

const SIZE = { width: 20, height: 5 };

/** Enough at once to count as a flood, and a terminal ignores it. */
const OPENING = Buffer.alloc(100_000);

/** Small and odd, so that reads end inside characters, sequences and line ends. */
const READ_BYTES = 37;

afterEach(() => vi.useRealTimers());

/** xterm.js leaves bits of an earlier RGB colour beside a palette colour, and nothing reads them. */
const visibleBits = (style: number) => ((style & 0x3000000) === 0x3000000 ? style : style & ~0xffff00);

function contentsOf({ terminal, size }: Screen) {
  const buffer = terminal.buffer.active;
  const grid = new Grid({ width: size.width, height: buffer.length });
  readCells(buffer, size.width, 0, grid);
  const wrapped = Array.from({ length: buffer.length }, (_, y) => buffer.getLine(y).isWrapped);
  return JSON.stringify([
    grid.text.join(''),
    [...grid.fg, ...grid.bg].map(visibleBits),
    wrapped,
    buffer.cursorX,
    buffer.cursorY,
  ]);
}

/** Sends output through a flood and straight to a screen. Returns how much of it the first one emulated. */
function compare(before: string, output: string) {
  const [skimmed, whole] = [0, 1].map(
    () =>
      new Screen(
        SIZE,
        () => ({}),
        () => undefined,
      ),
  );
  vi.useFakeTimers({ toFake: ['performance', 'setTimeout', 'clearTimeout'] });
  vi.advanceTimersByTime(1);
  let emulated = 0;
  const flood = new Flood(skimmed, (bytes) => {
    emulated += bytes.length;
    skimmed.write(bytes);
  });
  for (const screen of [skimmed, whole]) screen.write(before);
  for (let round = 0; round < 2; round++) flood.write(OPENING);
  emulated = 0;
  const bytes = Buffer.from(output);
  for (let at = 0; at < bytes.length; at += READ_BYTES) flood.write(bytes.subarray(at, at + READ_BYTES));
  flood.flush();
  whole.write(output);
  expect(contentsOf(skimmed) === contentsOf(whole)).toBe(true);
  return emulated / Buffer.byteLength(output);
}

const lines = (count: number, end = '\r\n') => Array.from({ length: count }, (_, line) => `é ${line}${end}`).join('');

test('lines that nobody could see are left out, and their styles carry on', () => {
  expect(compare('', `${lines(10)}\x1b[1;44m\x1b[31mb\r\n\x1b[4m${lines(10_000)}tail`)).toBeLessThan(0.2);
});

test('a flood ends as the same screen and history, whatever is in it', () => {
  const styles = ['0', '', '1', '22', '31', '39', '1;32', '44', '49', '38;5;9', '38;2;1;2;3', '7', '4:3', '24'];
  const plain = [
    ...styles.map((style) => `\x1b[${style}m`),
    '\x1b[K',
    '\r\n',
    '\n',
    '\r',
    '\t',
    '\b',
    '模',
    'x'.repeat(30),
  ];
  const lasting = [
    '\x1b[2;4r',
    '\x1b[?1049h',
    '\x1b[H',
    '\x1b]0;',
    '\x1b(0',
    '\x1b7',
    '\x1b[?7l',
    '\u009b31m',
    '\x1bM',
  ];
  const piece = fc.oneof({ arbitrary: fc.constantFrom(...plain), weight: 25 }, fc.constantFrom(...lasting));
  const text = fc.array(piece, { maxLength: 10 }).map((pieces) => pieces.join(''));
  fc.assert(
    fc.property(text, text, text, text, (before, first, skipped, kept) => {
      compare(before, `${first}${lines(10)}${skipped}${lines(60)}${kept}${lines(1000)}${kept}`);
    }),
    { numRuns: 40, seed: 1 },
  );
});

test('the end of a flood is on the screen when its program has exited', async () => {
  const program = { file: 'seq', args: ['300000'], cwd: '/', env: { PATH: process.env.PATH } };
  const pane = new Pane(program, SIZE, () => ({}));
  await pane.exited;
  expect(pane.text()).toBe('299997\n299998\n299999\n300000');
  expect(pane.screen.terminal.buffer.active.getLine(0).translateToString(true)).toBe('298997');
});

import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Screen } from '../../src/terminal/screen.ts';
import { encodeInput, Viewport } from '../../src/terminal/viewport.ts';
import { replay } from './replay.ts';

const rect = { x: 2, y: 1, width: 20, height: 5 };

/** A child's screen, shown within a frame of `#` on the operator's terminal. */
function setUp({ depth = 24, cover = null, size = rect } = {}) {
  const child = new Screen(
    size,
    () => ({}),
    () => undefined,
  );
  const outer = replay({ width: 24, height: 7 });
  outer.write(Array(7).fill('#'.repeat(24)).join('\r\n'));
  const replies = [];
  const viewport = new Viewport(child, { agent: 'a', rect, keyboard: true }, { cover, depth }, (reply) =>
    replies.push(reply),
  );
  const paint = (output = '') => {
    child.write(output);
    const painted = viewport.paint();
    outer.write(painted);
    return painted;
  };
  const rows = () =>
    outer
      .text()
      .split('\n')
      .slice(1, 6)
      .map((row) => row.slice(2, -2).trimEnd());
  return { child, outer, viewport, replies, paint, rows };
}

const look = (cell) => [
  cell.getChars() || ' ',
  cell.getFgColor(),
  cell.getBgColor(),
  ...[cell.isBold(), cell.isDim(), cell.isItalic(), cell.isInverse(), cell.isUnderline()].map(Boolean),
];

test('after any output, the slot shows what the child drew and nothing outside it is touched', () => {
  const pieces = fc.constantFrom(
    ...['a', 'word ', '模', '😀', 'e\u0301', '─', '⏺', ' '.repeat(12), '\r\n', '\b', '\t'],
    ...['0', '1', '2', '3', '4', '7', '22', '31', '44', '92', '38;5;200', '48;2;1;2;3'].map((code) => `\x1b[${code}m`),
    ...['H', '2J', 'K', '3;7H', '2;20H', 'L', '?1049h', '?1049l'].map((sequence) => `\x1b[${sequence}`),
    ...['2M', 'S', 'T', '2;4r', 'r', '1J', 'J', '3P', '2@', '4X', '30b', '?47h', '?47l', '!p', "'}", ' @'].map(
      (sequence) => `\x1b[${sequence}`,
    ),
    ...['M', 'D', 'E', '7', '8', 'c', '#8'].map((sequence) => `\x1b${sequence}`),
  );
  fc.assert(
    fc.property(fc.array(fc.array(pieces, { size: 'medium' }), { minLength: 1 }), (frames) => {
      const { child, outer, paint } = setUp();
      for (const frame of frames) paint(frame.join(''));
      const buffer = child.terminal.buffer.active;
      const wanted = [];
      const found = [];
      for (let y = 0; y < 7; y++) {
        for (let x = 0; x < 24; x++) {
          const cell =
            y >= 1 && y <= 5 && x >= 2 && x < 22 ? buffer.getLine(buffer.baseY + y - 1).getCell(x - 2) : null;
          if (cell?.getWidth() === 0) continue;
          wanted.push(cell ? look(cell).join() : '#');
          found.push(cell ? look(outer.cell(x, y)).join() : outer.cell(x, y).getChars());
        }
      }
      expect(found).toEqual(wanted);
    }),
  );
});

test('erasing up to the last cell loses none of what follows', () => {
  const { paint, rows } = setUp();
  paint('old\x1b[5;20H\x1b[1J\x1b[2Hnew');
  expect(rows()).toEqual(['', 'new', '', '', '']);
});

test('an echo is a few bytes, and an unchanged screen none', () => {
  const { paint } = setUp();
  paint('$ ');
  expect([paint('x'), paint()]).toEqual(['\x1b[2;5Hx', '']);
});

test.each(['⚠️', '➡️', '👩‍💻', '模块', '🫠'])(
  '%s at the edge cannot spill onto the border, however wide a terminal draws it',
  (text) => {
    for (let column = 17; column <= 20; column++) {
      const { paint, outer } = setUp();
      const painted = paint(`\x1b[${column}G${text}`);
      expect([1, 2].map((y) => outer.cell(22, y).getChars())).toEqual(['#', '#']);
      expect(painted).not.toContain('\u200d');
      if (column === 20) expect(painted).not.toMatch(/\ufe0f|🫠/u);
      // Whatever follows such a character starts with the cursor's place.
      expect(painted).not.toMatch(/[⚠➡👩💻模块🫠](?!\ufe0f?(\x1b\[\d+;\d+H|$))/u);
    }
  },
);

test('a dialog is left alone, with no half of a wide character beside it', () => {
  const { paint, rows } = setUp({ cover: { x: 5, y: 1, width: 4, height: 1 } });
  paint('模块模块模块');
  expect(rows()[0]).toBe('模 #### 模块');
});

test.each([
  [24, '38;2;255;135;0'],
  [8, '38;5;208'],
  [4, '33'],
  [1, null],
])('with %i bits, orange is %s', (depth, code) => {
  expect(setUp({ depth }).paint('\x1b[1;38;2;255;135;0mx')).toContain(code ? `\x1b[1;${code}mx` : '\x1b[1mx');
});

test('a slot lower than the screen shows the part with the cursor', () => {
  const { paint, rows, viewport } = setUp({ size: { width: 20, height: 30 } });
  paint(`${'\r\n'.repeat(29)}$ here`);
  expect([rows()[4], viewport.cursor()]).toEqual(['$ here', '\x1b[6;9H\x1b[0 q']);
});

test('the scrollback holds still, is searched, and copies a wrapped line as one', () => {
  const { paint, rows, viewport, replies } = setUp();
  paint(`first\r\nan Error that is longer than the screen\r\n${'line\r\n'.repeat(50)}`);
  viewport.browse({ type: 'search', text: 'error', backward: true });
  paint('more\r\n'.repeat(2000));
  expect(rows().slice(0, 2)).toEqual(['first', 'an Error that is lon']);
  for (const step of [{ type: 'mark' }, { type: 'move', lines: 1 }, { type: 'copy' }]) viewport.browse(step);
  expect(replies).toContainEqual({ type: 'copy', text: 'an Error that is longer than the screen' });
  paint();
  expect(rows()[0]).toBe('more');
});

test('a drag copies what it crossed', () => {
  const { paint, viewport, replies } = setUp();
  paint('one two\r\nthree four');
  for (const [button, x, y, released] of [
    [0, 6, 1, false],
    [32, 6, 2, false],
    [0, 6, 2, true],
  ])
    viewport.point({ button, x, y, released });
  expect(replies).toContainEqual({ type: 'copy', text: 'two\nthree' });
});

test.each([
  ['', { type: 'key', bytes: '\x1b[A' }, '\x1b[A'],
  ['?1h', { type: 'key', bytes: '\x1b[A' }, '\x1bOA'],
  ['', { type: 'paste', text: 'a\nb' }, 'a\rb'],
  ['?2004h', { type: 'paste', text: 'a\x1b[201~b' }, '\x1b[200~a[201~b\x1b[201~'],
  ['?1000;1006h', { type: 'mouse', button: 0, x: 3, y: 1, released: true }, '\x1b[<0;4;2m'],
  ['?1000h', { type: 'mouse', button: 0, x: 3, y: 1, released: false }, '\x1b[M $"'],
  ['?1000h', { type: 'mouse', button: 32, x: 3, y: 1, released: false }, ''],
  ['?1049h', { type: 'mouse', button: 65, x: 3, y: 1, released: false }, '\x1b[B\x1b[B\x1b[B'],
])('in mode %j, %j reaches the child as %j', (mode, input, bytes) => {
  const { child } = setUp();
  if (mode) child.write(`\x1b[${mode}`);
  expect(String(encodeInput(input, child))).toBe(bytes);
});

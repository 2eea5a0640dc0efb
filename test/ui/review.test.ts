import fc from 'fast-check';
import { expect, test } from 'vitest';
import { followLines } from '../../src/protocol/review.ts';
import { shortName } from '../../src/ui/lines.ts';
import { rowsOf } from '../../src/ui/review/review.ts';
import { ESC } from './fixtures.ts';
import { landingView, reviewAnswers } from './landing-view.ts';

const numbered = (count: number) => Array.from({ length: count }, (_, index) => `line ${index + 1}\n`).join('');
const LONG = numbered(100);
const SMALL = { width: 80, height: 24 };
const note = (file: string, line: number, text: string) => ({
  kind: 'review',
  author: 'go-expert',
  file,
  line,
  endLine: line,
  text,
});

async function opened(versions, more = {}, size = SMALL) {
  const ui = await landingView(reviewAnswers(versions, more), size);
  await ui.press(']');
  return ui;
}

test('a change has its line numbers and context, and a key opens more', async () => {
  const ui = await opened({ 'a.txt': [LONG, LONG.replace('line 50\n', 'line fifty\nextra\n')] });
  expect(ui.screen()).toMatch(
    /46 unchanged lines\n.* 47 +47 +line 47.* 50 +- line 50\n +50 \+ line fifty\n +51 \+ extra\n +51 +52 +line 51.*47 unchanged/s,
  );
  await ui.press('<', '\r');
  expect(ui.screen()).toMatch(/26 unchanged lines\n.* 27 +27 +line 27/);
  await ui.press('=', '=', '=', '<');
  expect(ui.screen()).toMatch(/❯ +1 +1 +line 1\n/);
});

test('a file opens on its first changed line, so a comment can follow at once', async () => {
  const ui = await opened({ 'a.txt': [LONG, LONG.replace('line 50\n', 'line 50\nextra\n')] });
  await ui.press('c', 'Why?', '\r');
  expect(ui.calls.find(([name]) => name === 'comment')?.[1]).toMatchObject({ lines: 'a.txt:51-51', text: 'Why?' });
});

test('with room, like lines stand side by side, and their changed words are marked', async () => {
  const ui = await opened(
    { 'a.ts': ['let total = 1;\n', '// Sum.\nlet total = 2;\n'] },
    {},
    { width: 200, height: 20 },
  );
  ui.store.setState({ look: { depth: 24, theme: { 11: 'rgb:ffff/ffff/ffff' } } });
  expect(ui.screen()).toMatch(/│ +1 \+ \/\/ Sum\.\n.* 1 - let total = 1; +│ +2 \+ let total = 2;/);
  const { text, fg, bg } = ui.grid();
  const at = text.lastIndexOf('=');
  expect(bg[at + 2]).not.toBe(bg[at]);
  expect([bg[at + 3], fg[at - 8] === fg[at - 2]]).toEqual([bg[at], false]);
});

test('hidden characters are spelt out, and tabs, CRLF and wide characters line up', async () => {
  const ui = await opened({ 'my file.c': ['a\r\nb\r\n', 'a\r\n\x1b]0;x\x07\u202eevil\r\n日本\tx\r\nb\n'] });
  expect(ui.screen()).toMatch(/ a\n.*\+ \\u\{1b}]0;x\\u\{7}\\u\{202e}evil\n.*\+ 日本 {4}x\n.*\+ b␊/s);
});

test('a minified line is wrapped a few times, and a key shows all of it', async () => {
  const ui = await opened({ 'a.js': ['', `${'x=1;'.repeat(50_000)}end\nnext\n`] });
  expect(ui.screen()).toMatch(/enter shows all\n.*2 \+ next/);
  await ui.press('\r', '>');
  expect(JSON.stringify(ui.lines().at(-1))).toContain('end');
});

test('one key goes from note to note, across files and outside the hunks', async () => {
  const notes = [note('a', 80, 'Far **away**'), note('c', 1, 'Second')];
  const ui = await landingView(
    reviewAnswers({ a: [LONG, `top\n${LONG}`], b: ['', 'b\n'], c: ['', 'c\n'] }, { notes }),
    SMALL,
  );
  await ui.press('\t');
  expect(ui.screen()).toMatch(/80 +line 79\n❯ +┃ review by go-expert\n +┃ Far away/);
  await ui.press('\t');
  expect(ui.screen()).toMatch(/❯ +┃ review by go-expert\n.*Second/);
  await ui.press('\t');
  expect(ui.screen()).toContain('Far away');
});

test('a comment goes on the selected lines, with the code still in view, even if the keys come at once', async () => {
  const ui = await landingView(reviewAnswers({ 'a b': ['gone\n', LONG] }), SMALL);
  await ui.press(']Gkvkc', 'Why?');
  expect(ui.screen()).toMatch(/98 \+ line 98\n.*99 \+ line 99/);
  await ui.press('\r', '<cOld\r', '');
  expect(ui.calls.filter(([name]) => name === 'comment').map(([, input]) => input)).toEqual([
    { id: 't1', lines: 'a b:98-99', old: false, blob: 'a b+', text: 'Why?' },
    { id: 't1', lines: 'a b:1-1', old: true, blob: 'a b-', text: 'Old' },
  ]);
});

test('a lock file is folded until it is asked for, and a viewed file is passed over', async () => {
  const answers = reviewAnswers({ 'a.lock': ['', 'pinned\n'], b: ['', 'b\n'] });
  answers.changes.data.files[0].folded = 'lock';
  const ui = await landingView(answers);
  await ui.press(']');
  expect(ui.screen()).not.toContain('pinned');
  await ui.press('\r');
  expect(ui.screen()).toContain('+ pinned');
  await ui.press(' ', ESC, 'L');
  expect(ui.screen()).toMatch(/1 of 2 viewed.*✓M a\.lock/s);
});

test('every changed line has one row, in either layout, and a line is followed through the change', async () => {
  const file = fc.array(fc.constantFrom('a b', 'a c', 'd', 'e f g'), { maxLength: 30 });
  await fc.assert(
    fc.asyncProperty(file, file, fc.boolean(), async (before, after, split) => {
      const ui = await opened({ a: [before, after].map((lines) => lines.map((line) => `${line}\n`).join('')) });
      const state = ui.store.getState();
      const rows = rowsOf(state, { ...state.review, split, context: Infinity }).filter(({ type }) => type === 'code');
      expect(rows.flatMap(({ old }) => old ?? [])).toEqual([...before.keys()]);
      expect(rows.flatMap(({ now }) => now ?? [])).toEqual([...after.keys()]);
      for (const { old, now } of rows.filter(({ hunk }) => !hunk))
        expect(followLines(state.review.text.hunks, old + 1, old + 1)).toMatchObject({
          line: now + 1,
          fate: old === now ? 'unchanged' : 'moved',
        });
    }),
    { seed: 22, numRuns: 150 },
  );
});

test('names that are cut stay distinct', () => {
  const names = ['elite-engineer', 'elite-engineer-2', 'elite-engineer-12', 'python-expert', 'python-export'];
  for (const width of [7, 8, 11]) expect(new Set(names.map((name) => shortName(name, width, names))).size).toBe(5);
});

import { expect, test } from 'vitest';
import { footerLine } from '../../src/ui/content/hints.ts';
import { textOf } from '../../src/ui/lines.ts';
import { landingView } from './landing-view.ts';

test('the landing view has the evidence, and goes through a coloured diff by file', async () => {
  const ui = await landingView();
  expect(ui.store.getState().dialogs[0].document.map(textOf).join('\n')).toMatch(
    /Five tries.*passed +npm test.*key\.pem holds.*Flagged t1 removes 1 test.*go-expert: approve\s+Sound.*The end.*\$1\.50/s,
  );
  expect(textOf(footerLine(ui.store.getState()))).toMatch(/L land.*! try.*E send back/);
  await ui.press(']', ']');
  expect(textOf(ui.lines()[0])).toContain('diff --git a/two');
  expect(ui.lines()[2]).toContainEqual({ text: '+two', tone: 'good' });
});

test.each([
  [
    ['L', ' now', '\r'],
    'land',
    { id: 't1', plan: 'p1', method: 'squash', message: 'Rate-limit /login now\n\nIt was open.' },
  ],
  [['+', 'y'], 'let-in', { id: 't1', file: 'key.pem' }],
  [['E', 'Too strict', '\r'], 'amend', { id: 't1', text: 'Too strict' }],
])('%j leaves it by calling %s', async (keys, name, input) => {
  const ui = await landingView();
  await ui.press(...keys);
  expect([ui.calls.at(-1), ui.store.getState().dialogs]).toEqual([[name, input], []]);
});

test('its keys do nothing in another text', async () => {
  const ui = await landingView();
  await ui.press('?', 'L', 'E', '!');
  expect([ui.calls.length, ui.store.getState().dialogs.length]).toEqual([1, 2]);
});

test('the dialog goes on to the next method, and keeps what was typed', async () => {
  const ui = await landingView();
  await ui.press('L', '!', '\x0c');
  expect(ui.calls.at(-1)).toEqual(['landing', { id: 't1', method: 'merge' }]);
  expect(ui.lines().map(textOf).join('\n')).toMatch(/Rate-limit \/login!.*Method +squash +ctrl\+l +1 commit on main/s);
});

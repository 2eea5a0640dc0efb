import { expect, test } from 'vitest';
import { footerLine } from '../../src/ui/content/hints.ts';
import { textOf } from '../../src/ui/lines.ts';
import { landingView } from './landing-view.ts';

test('a review opens on the evidence and the whole reviews', async () => {
  const ui = await landingView();
  expect(ui.screen()).toMatch(
    /Five tries.*passed +npm test.*key\.pem holds.*Flagged t1 removes 1 test.*\$1\.50.*go-expert: approve.*Sound.*The end.*2 files changed/s,
  );
  expect(textOf(footerLine(ui.store.getState()))).toMatch(/E send back.*L land.*! try/);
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
  expect([ui.calls.at(-1), ui.store.getState().review]).toEqual([[name, input], null]);
});

test('its keys do nothing in another text', async () => {
  const ui = await landingView();
  await ui.press('?', 'L', 'E', '!');
  expect([ui.calls.length, ui.store.getState().dialogs.length]).toEqual([2, 1]);
});

test('the dialog goes on to the next method, and keeps what was typed', async () => {
  const ui = await landingView();
  await ui.press('L', '!', '\x0c');
  expect(ui.calls.at(-1)).toEqual(['landing', { id: 't1', method: 'merge' }]);
  expect(ui.lines().map(textOf).join('\n')).toMatch(/Rate-limit \/login!.*Method +squash +ctrl\+l +1 commit on main/s);
});

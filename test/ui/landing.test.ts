import { expect, test } from 'vitest';
import { footerLine } from '../../src/ui/content/hints.ts';
import { textOf } from '../../src/ui/lines.ts';
import { agent } from './fixtures.ts';
import { landingView, reviewAnswers } from './landing-view.ts';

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

const TRYING = { ...reviewAnswers({}), try: { data: { id: 't1', name: 'try-t1', port: 20_000 } } };
const BOSS = agent('boss', { state: 'stopped', task: 't1' });

test('`!` gives the keyboard to the shell, even before the team lists it, and its row stands for the goal', async () => {
  const ui = await landingView(TRYING);
  await ui.press('!', 'l');
  ui.show({ agents: [BOSS, agent('try-t1', { role: 'command', task: null, tries: 't1' })] });
  await ui.press('s', '\x1d', 'L');
  expect(ui.typed).toEqual([
    ['try-t1', 'l'],
    ['try-t1', 's'],
  ]);
  const { selected, review } = ui.store.getState();
  expect([selected.team, review?.changes.id]).toEqual(['try-t1', 't1']);
});

test('the shell does not take the keyboard from an operator who has gone on to something else', async () => {
  const ui = await landingView(TRYING);
  await ui.press('!j');
  expect(ui.store.getState()).toMatchObject({ typing: false, dialogs: [], selected: { team: 'try-t1' } });
});

test("a check's row stands for the task that it checks", async () => {
  const ui = await landingView(TRYING);
  ui.store.setState({ review: null });
  ui.show({ runs: [{ name: 'check-t1', agent: 'boss', kind: 'check', state: 'running', note: null }] });
  await ui.press('j', 'L');
  const { selected, review } = ui.store.getState();
  expect([selected.team, review?.changes.id]).toEqual(['check-t1', 't1']);
});

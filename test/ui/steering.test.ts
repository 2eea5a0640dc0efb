import { expect, test } from 'vitest';
import { titleLine } from '../../src/ui/content/bars.ts';
import { dialogShape } from '../../src/ui/content/dialogs.ts';
import { textOf } from '../../src/ui/lines.ts';
import { selectedGoal } from '../../src/ui/selection.ts';
import { agent, dashboard, ESC, permission, task } from './fixtures.ts';

const [MODE, PLAN, PATTERN] = ['\x0f', '\x10', '\x14'];

const gates = [{ name: 'go-expert', type: 'review', state: 'open' }];
const part = { parent: 't1', goal: 't1' };
const goal = task('t1', 'boss', { mode: 'full', costUsd: 0.5, gates });
const api = task('t2', 'api', { ...part, title: 'Count the failures' });
const web = task('t3', 'web', {
  ...part,
  title: 'Say so. '.repeat(20),
  state: 'queued',
  dependsOn: ['t2'],
  waitsFor: 'after t2',
});
const team = {
  agents: [agent('boss', { state: 'waiting', task: 't1' }), agent('api', { parent: 'boss', task: 't2' })],
  tasks: [goal, api, web],
};

const shown = ({ store }) =>
  dialogShape(store.getState())
    .content.lines.map((line) => textOf(line).slice(1).trimEnd())
    .join('\n');
const decision = (subject, more) => permission('d1', '', { subject, agent: null, task: 't1', ...more });

test('the dispatch box shows and sends what is chosen', async () => {
  const ui = dashboard();
  await ui.press('d', 'Build it');
  expect(shown(ui)).toMatch(/To +cto.*\nMode +balanced.*\nAllow +ask.*\nPlan +not shown/);
  await ui.press(MODE, PATTERN, PATTERN);
  expect(shown(ui)).toMatch(/Mode +full.*\nAllow +ask.*\nPlan +shown.*\nTasks +review .*The review pattern/);
  await ui.press(PLAN, '\r', 'd', 'Again', PATTERN, PATTERN, PATTERN, '\r');
  expect(ui.calls.map(([, input]) => input)).toEqual([
    { task: 'Build it', mode: 'full', pattern: 'review', plan: false },
    { task: 'Again' },
  ]);
});

test.each([
  [null, 'quick: Fix it', /To +elite-engineer.*\nMode +fast/],
  [null, '@elite-engineer Fix it', /Mode +fast/],
  ['balanced', '@elite-engineer Fix it', /Mode +balanced/],
])('with the config at %s, the box foresees the mode of "%s"', async (mode, text, expected) => {
  const ui = dashboard({ mode });
  await ui.press('d', text);
  expect(shown(ui)).toMatch(expected);
});

test("the header has the selected goal's mode, or else the default", () => {
  const header = ({ store }) => textOf(titleLine(store.getState().view, 80, selectedGoal(store.getState())));
  expect(header(dashboard())).toContain('balanced');
  expect(header(dashboard(team))).toContain('t1 full');
});

test('the graph fits 80 columns, and follows the work while it is open', async () => {
  const ui = dashboard(team, { size: { width: 80, height: 24 } });
  await ui.press('T');
  expect(shown(ui).split('\n')).toEqual([
    't1 Rate-limit /login',
    '░░░░░░░░░░░░░░░░ 0 of 3 done · full · $0.50',
    '● t1 boss   running',
    '├ ● t2 api  running   Count the failures',
    '└ ○ t3 web  after t2  ← t2  Say so. Say so. Say so. Say so. Say so. Say so.…',
    'Gates: go-expert (open)',
  ]);
  ui.show({ tasks: [goal, { ...api, state: 'done' }, web] });
  expect(shown(ui)).toContain('1 of 3 done');
});

test("on a worker's row, the keys steer its goal, and a cancel needs a yes", async () => {
  const { press, calls } = dashboard(team);
  await press('E', 'Also /signup\r', 'F', 'k', '\r', 'X', '\r', 'X', 'y');
  expect(calls).toEqual([
    ['amend', { id: 't1', text: 'Also /signup' }],
    ['mode', { id: 't1', mode: 'balanced' }],
    ['cancel', { id: 't1' }],
  ]);
});

test('the palette completes gates and patterns, and asks before it cancels or waives', async () => {
  const { press, calls } = dashboard(team);
  await press(':', 'cancel t2\r', 'n', ':', 'waive t1 g\t\r', 'n');
  expect(calls).toEqual([]);
  await press(':', 'waive t1 g\t\r', 'y', ':', 'dispatch --pat\tr\t--mode fu\tLook\r');
  expect(calls).toEqual([
    ['waive', { id: 't1', gate: 'go-expert' }],
    ['dispatch', { pattern: 'review', mode: 'full', task: 'Look' }],
  ]);
});

test.each([
  ['plan', [{ id: 'd1', choice: 'Use one worker' }]],
  ['cap', []],
])('only a plan takes a comment: %s', async (hold, answers) => {
  const held = decision({ type: 'hold', hold }, { kind: 'approval', options: ['yes', 'no'] });
  const ui = dashboard({ ...team, decisions: [held] });
  await ui.press('w', 'e');
  if (ui.store.getState().dialogs.length > 0) await ui.press('Use one worker\r');
  await ui.press('y');
  expect(ui.calls.map(([, input]) => input)).toEqual([...answers, { id: 'd1', choice: 'yes' }]);
});

test('the fallback of a stopped goal is confirmed under its own name', async () => {
  const options = ['fallback', 'waive', 'cancel'];
  const stop = decision({ type: 'gate', gates: ['stop-1'] }, { kind: 'question', options });
  const ui = dashboard({ ...team, decisions: [stop] });
  await ui.press('w', '1');
  expect(JSON.stringify(ui.store.getState().dialogs)).toContain('Follow the fallback of');
  await ui.press('y');
  expect(ui.calls).toEqual([['answer', { id: 'd1', choice: 'fallback' }]]);
});

test('a gate is answered by number, and opens no editor', async () => {
  const gate = decision(
    { type: 'gate', gates: ['go-expert'] },
    { kind: 'question', options: ['retry', 'waive', 'cancel'] },
  );
  const ui = dashboard({ ...team, decisions: [gate] });
  await ui.press('w', 'y', 'e', '\r');
  expect(ui.store.getState().dialogs.map(({ type }) => type)).toEqual(['reader']);
  await ui.press(ESC, '2');
  expect(ui.calls).toEqual([]);
  await ui.press('y');
  expect(ui.calls).toEqual([['answer', { id: 'd1', choice: 'waive' }]]);
});

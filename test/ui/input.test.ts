import { describe, expect, test } from 'vitest';
import { SETTLE_MS } from '../../src/ui/actions/answering.ts';
import { layoutOf } from '../../src/ui/layout.ts';
import { listOf } from '../../src/ui/selection.ts';
import { agent, DOWN, dashboard, ESC, permission, question, task, UP } from './fixtures.ts';

const team = {
  agents: [agent('boss', { state: 'waiting' }), agent('api', { parent: 'boss', task: 't2' })],
  tasks: [task('t2', 'api')],
};
const top = ({ store }) => store.getState().dialogs.at(-1);

describe('dispatching', () => {
  test('d, the goal and Enter are all it takes, even when they arrive at once', async () => {
    const { press, calls } = dashboard();
    await press('dFix the quirky login\r');
    expect(calls).toEqual([['dispatch', { task: 'Fix the quirky login' }]]);
  });

  test('a role is completed, and any other @ stays text', async () => {
    const { press, calls } = dashboard();
    await press('d', '@rev\tLook\r', 'd', '@/etc/hostname\r');
    expect(calls.map(([, input]) => input)).toEqual([
      { task: 'Look', role: 'deep-reviewer' },
      { task: '@/etc/hostname' },
    ]);
  });

  test('uncommitted work is included only when asked', async () => {
    const base = { data: { commit: 'abc', branch: 'main', subject: '', uncommitted: ['a.js'] } };
    const { press, calls } = dashboard({}, { answers: { base } });
    await press('d', 'one\r', 'd', 'two\x13\r');
    expect(calls.map(([, input]) => input)).toEqual([{ task: 'one' }, { task: 'two', snapshot: true }]);
  });

  test('a refusal brings the draft back', async () => {
    const ui = dashboard({}, { answers: { dispatch: 'claude is not installed.' } });
    await ui.press('d', 'first\x1b[13;2usecond\r');
    expect(top(ui)).toMatchObject({ draft: { text: 'first\nsecond' }, refusal: 'claude is not installed.' });
  });

  test('a paste above the limit is refused, and the draft stays', async () => {
    const ui = dashboard();
    await ui.press('dkeep', `\x1b[200~${'x'.repeat(300_000)}\x1b[201~`);
    expect(top(ui)).toMatchObject({ draft: { text: 'keep' }, refusal: expect.stringContaining('256 KB') });
  });

  test('a cancelled draft is in the history', async () => {
    const ui = dashboard();
    await ui.press('d', 'half a thought', ESC, 'd', 'new', UP);
    expect(top(ui).draft.text).toBe('half a thought');
    await ui.press(DOWN);
    expect(top(ui).draft.text).toBe('new');
  });

  test('editing keys move by whole characters and words', async () => {
    const ui = dashboard();
    await ui.press('d', 'one two 👩‍💻', '\x7f\x17', 'three\x01zero \x05\nlast', UP, '!');
    expect(top(ui).draft.text).toBe('zero! one three\nlast');
  });

  test('a paste with no editor open becomes a draft, and fires no shortcut', async () => {
    const ui = dashboard(team);
    await ui.press('\x1b[200~x\ry\r', 'q\x1b[20', '1~');
    expect([top(ui).draft.text, ui.calls]).toEqual(['x\ny\nq', []]);
  });
});

describe('the team', () => {
  test('a kill needs a y, and is aimed at the agent that was selected', async () => {
    const { press, calls, show } = dashboard(team);
    await press('x', '\r', 'x');
    show({ agents: [...team.agents, agent('web')] });
    await press('y');
    expect(calls).toEqual([['kill', { agent: 'api' }]]);
  });

  test('an agent with the keyboard gets every key but the leave key', async () => {
    const { press, calls, typed } = dashboard(team);
    await press('\rq\x03\x1dq');
    expect([typed, calls]).toEqual([
      [
        ['api', 'q'],
        ['api', '\x03'],
      ],
      [['quit']],
    ]);
  });

  test('typing into an agent that stops does not turn into shortcuts', async () => {
    const { press, calls, show } = dashboard(team);
    await press('\r');
    show({ agents: [agent('boss'), agent('api', { state: 'stopped' })] });
    await press('xyq');
    expect(calls).toEqual([]);
  });

  test('the selection follows new work until the operator moves it', async () => {
    const { press, show, store } = dashboard(team);
    show({ agents: [...team.agents, agent('web')] });
    expect(store.getState().selected.team).toBe('web');
    await press(UP);
    show({ agents: [...team.agents, agent('web'), agent('docs')] });
    expect(store.getState().selected.team).toBe('api');
  });

  test('a filter narrows the list that keys act on', async () => {
    const { press, calls } = dashboard(team);
    await press('/', 'bos\r', 'p');
    expect(calls).toEqual([['pause', { agent: 'boss' }]]);
  });

  test('the grid is paged', async () => {
    const { press, store } = dashboard(
      { agents: [...'abcdef'].map((name) => agent(name)) },
      { size: { width: 130, height: 40 } },
    );
    const shown = () => layoutOf(store.getState()).tiles.map(({ member }) => member.id);
    await press('g');
    expect(shown()).toEqual(['e', 'f']);
    await press(']');
    expect(shown()).toEqual(['a', 'b', 'c', 'd']);
  });

  test('a click selects a row', async () => {
    const { press, store } = dashboard(team);
    await press('\x1b[<0;4;3M\x1b[<0;4;3m');
    expect(store.getState().selected.team).toBe('boss');
  });

  test('a click on another tile gives it the keyboard, and is not passed on', async () => {
    const { press, typed } = dashboard(team);
    await press('g', '\x1b[<0;50;6M\x1b[<0;50;6m', 'x');
    expect(typed).toEqual([['boss', 'x']]);
  });

  test('a key can be rebound', async () => {
    const { press, calls } = dashboard(team, { keys: { pause: ['ctrl+p'] } });
    await press('p', '\x10');
    expect(calls).toEqual([['pause', { agent: 'api' }]]);
  });
});

describe('answering', () => {
  test.each([
    ['y', 'yes'],
    ['a', 'goal'],
    ['A', 'project'],
    ['n', 'no'],
    ['eUse pnpm\r', 'Use pnpm'],
    ['eproject\r', 'No: project'],
  ])('%j answers a permission with %j', async (keys, choice) => {
    const { press, calls } = dashboard({ ...team, decisions: [permission('d1', 'npm i zod')] });
    await press('w', keys);
    expect(calls).toEqual([['answer', { id: 'd1', choice }]]);
  });

  test('a digit picks an option of a question, and Enter grants nothing', async () => {
    const { press, calls } = dashboard({
      decisions: [permission('d1', 'rm -rf build'), question('d2', 'Which?', ['Redis', 'Memory'])],
    });
    await press('2', '\r', ESC, DOWN, '2');
    expect(calls).toEqual([['answer', { id: 'd2', choice: 'Memory' }]]);
  });

  test('a key does not hit a decision that has just slid under the cursor', async () => {
    const second = permission('d2', 'rm -rf /');
    const { press, calls, show, store } = dashboard({ decisions: [permission('d1', 'ls'), second] });
    await press('w');
    show({ decisions: [second] }, Date.now() + 60_000);
    await press('y');
    expect(calls).toEqual([]);
    store.setState({ slidAt: Date.now() - SETTLE_MS });
    await press('y');
    expect(calls).toEqual([['answer', { id: 'd2', choice: 'yes' }]]);
  });

  test('a command that goes on below the screen is not allowed by one key until its end is seen', async () => {
    const ui = dashboard({ decisions: [permission('d1', `ls${'\n'.repeat(40)}rm -rf ~`)] });
    await ui.press('w', 'y');
    expect([top(ui).title, ui.calls]).toEqual(['Allow it unread?', []]);
    await ui.press('n', '\x1b[6~', 'y');
    expect(ui.calls).toEqual([['answer', { id: 'd1', choice: 'yes' }]]);
  });

  test("a dialog that only the pane can answer leads into the agent's pane", async () => {
    const decision = permission('d1', '', { kind: 'attention', subject: { type: 'pane' }, agent: 'boss', options: [] });
    const { press, typed } = dashboard({ ...team, decisions: [decision] });
    await press('w\r1');
    expect(typed).toEqual([['boss', '1']]);
  });

  test('Enter marks a note as read', async () => {
    const { press, calls } = dashboard({ notes: [{ id: 'm4', at: 0, from: 'boss', text: 'It is in auth.js.' }] });
    await press('w\r');
    expect(calls).toEqual([['inbox', { id: 'm4' }]]);
  });

  test('a remembered permission can be revoked', async () => {
    const grants = { data: [{ id: 'g1', goal: null, rule: { tool: 'Bash', subject: 'npm test' } }] };
    const { press, calls } = dashboard({}, { answers: { grants } });
    await press('R', '\r', 'y');
    expect(calls).toContainEqual(['grants revoke', { id: 'g1' }]);
  });
});

describe('the palette', () => {
  test.each([
    ["send api don't stop --type question", 'send', { to: 'api', text: "don't stop", type: 'question' }],
    ['run --name web -- sh -c "npm start" --port', 'run', { name: 'web', cmd: ['sh', '-c', 'npm start', '--port'] }],
    [
      'dispatch Do it --snapshot --depends-on t1 t2',
      'dispatch',
      { task: 'Do it', snapshot: true, dependsOn: ['t1', 't2'] },
    ],
    ['log --seq 7', 'log', { seq: 7 }],
    ['grants revoke g1', 'grants revoke', { id: 'g1' }],
    ['paus\tal\t', 'pause', { agent: 'all' }],
  ])('runs %j', async (line, name, input) => {
    const { press, calls } = dashboard(team);
    await press(':', `${line}\r`);
    expect(calls).toEqual([[name, input]]);
  });

  test('keeps a line that it cannot run, and asks before stopping the team', async () => {
    const ui = dashboard(team);
    await ui.press(':', 'status --wide\r');
    expect(top(ui).refusal).toMatch(/option.* --wide|--wide.* option/);
    await ui.press('\x15down\r');
    expect([top(ui).title, ui.calls]).toEqual(['down?', []]);
  });
});

test('a filter outlasts giving an agent the keyboard, and never takes it away', async () => {
  const agents = [agent('api', { state: 'blocked' }), agent('web')];
  const { store, press } = dashboard({ agents });
  store.setState({ filters: { team: 'blocked' } });
  await press('\r');
  expect(listOf(store.getState(), 'team').items.map(({ id }) => id)).toEqual(['api']);
  store.setState(({ view }) => ({ view: { ...view, agents: [agent('api'), agent('web', { state: 'blocked' })] } }));
  expect(listOf(store.getState(), 'team').item.id).toBe('api');
});

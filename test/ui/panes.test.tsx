import { stripVTControlCharacters } from 'node:util';
import { cleanup, render } from 'ink-testing-library';
import { afterEach, expect, test } from 'vitest';
import { dialogShape } from '../../src/ui/content/dialogs.ts';
import { AgentTile, DialogBox, Footer, Header, List, NeedDetail, Welcome } from '../../src/ui/panes.tsx';
import { agent, dashboard, permission, task } from './fixtures.ts';

afterEach(cleanup);

const size = { width: 100, height: 30 };
const text = (element) => stripVTControlCharacters(render(element).lastFrame());

test('Team is a tree, with state, tool, cost, context and waiting mail', () => {
  const { store } = dashboard({
    agents: [
      agent('boss', { state: 'waiting', costUsd: 0.61, contextPercent: 12 }),
      agent('api', { parent: 'boss', tool: 'Edit', costUsd: 0.5, contextPercent: 40, unread: 2 }),
      agent('web', { parent: 'boss', state: 'blocked', unread: 1, held: 1 }),
      agent('qa', { parent: 'api', state: 'stopped', task: 't4' }),
    ],
    tasks: [task('t4', 'qa', { state: 'done', verification: 'unverified' })],
  });
  expect(text(<List store={store} name="team" width={44} height={6} />)).toMatchInlineSnapshot(`
    "╭ 1 Team ──────────────────────────────────╮
    │ boss     ○ waiting             12% $0.61 │
    │ ├ api    ⣾ Edit             ✉2 40% $0.50 │
    │ │ └ qa   ✓ unverified              $0.00 │
    │❯└ web    ● needs you       1 held  $0.00 │
    ╰──────────────────────────────────────────╯"
  `);
});

test.each([
  ['team', 'Press d'],
  ['needs', 'Nothing waits'],
  ['syscalls', 'Each call'],
  ['trust', 'standing appears'],
  ['oracle', 'Press o'],
])('an empty %s pane says what will come', (name, words) => {
  expect(text(<List store={dashboard().store} name={name} width={90} height={4} />)).toContain(words);
});

test('a permission shows every character of its command, and each way to answer', async () => {
  const { store, press } = dashboard({ decisions: [permission('d1', 'ls \x1b[8m\u202e\u200b; rm x')] }, { size });
  await press('w');
  const shown = text(<NeedDetail store={store} width={100} height={12} />);
  expect(shown).toContain('Bash ls \\u{1b}[8m\\u{202e}\\u{200b}; rm x');
  expect(shown).toMatch(/y +allow once +a +this goal +A +this project +n +no +e +no, with a reason/);
});

test('a diff is coloured, and says how much lies below', async () => {
  const detail = `@@ -1 +1 @@\n-old\n${'+new\n'.repeat(30)}`;
  const { store, press } = dashboard({ decisions: [permission('d1', 'edit', { detail })] }, { size });
  await press('w');
  const frame = render(<NeedDetail store={store} width={100} height={12} />).lastFrame();
  expect(frame).toContain('\x1b[31m-old');
  expect(frame).toContain('\x1b[32m+new');
  expect(frame).toContain('29 more lines');
});

test("a stopped agent's place shows its task's result", () => {
  const agents = [agent('boss', { state: 'stopped', task: 't1' })];
  const { store } = dashboard(
    { agents, tasks: [task('t1', 'boss', { state: 'done', result: 'It is in auth.js.' })] },
    { size },
  );
  expect(text(<AgentTile store={store} index={0} width={70} height={22} />)).toContain('It is in auth.js.');
});

test('the goal editor shows the base commit and offers a snapshot', async () => {
  const base = { data: { commit: 'a1b2c3d4e5', branch: 'main', subject: 'Add login', uncommitted: ['a', 'b'] } };
  const { store, press } = dashboard({}, { size, answers: { base } });
  await press('d');
  const shown = text(<DialogBox store={store} {...dialogShape(store.getState()).rect} />);
  expect(shown).toContain('main a1b2c3d  Add login');
  expect(shown).toContain('without your 2 uncommitted files  ctrl+s includes a snapshot');
});

test('the header keeps the banner and a fault in sight, whole', () => {
  const { store } = dashboard({ fault: `config.json: ${'is wrong '.repeat(12)}here` }, { size });
  store.setState({ banner: 'The model is scripted.' });
  expect(text(<Header store={store} width={100} height={4} />)).toMatch(
    /shop.*\n The model is scripted.*\n config.json.*\n.*here/,
  );
});

test('the footer follows the focus, and keeps help in sight when it is narrow', async () => {
  const { store, press } = dashboard({ agents: [agent('api')] }, { size: { width: 50, height: 20 } });
  expect(text(<Footer store={store} width={50} height={1} />)).toMatch(/^ d dispatch .* \? help +q quit $/);
  await press('\r');
  expect(text(<Footer store={store} width={50} height={1} />)).toContain('ctrl+] back');
});

test('the first page fits 40 columns by 24 rows, with wrapped lines under their own start', () => {
  const { store } = dashboard({ autonomy: null }, { size: { width: 40, height: 24 } });
  expect(text(<Welcome store={store} width={40} height={22} />)).toMatchInlineSnapshot(`
    "╭──────────────────────────────────────╮
    │ What may agents do without asking    │
    │ you?                                 │
    │ ask     Only what your own Claude    │
    │         Code settings allow          │
    │ auto    Whatever Claude Code's auto  │
    │         mode judges safe             │
    │ sandbox Anything, in a sandbox that  │
    │         protects your files          │
    │ Y       Choose. Until you do, it is  │
    │         ask                          │
    │                                      │
    │ What should the team do?             │
    │ d       Give it a goal, or ask a     │
    │         question                     │
    │ enter   Type in an agent's terminal  │
    │ ctrl+]  Return to the dashboard      │
    │ w       Answer what needs you        │
    │ ?       See every key                │
    │ q       Quit; the team keeps working │
    │                                      │
    ╰──────────────────────────────────────╯"
  `);
});

test('at 40 by 20 the dispatch box shows the whole goal and where it starts, and leaves no dialog behind', async () => {
  const answers = { dispatch: { data: { id: 't1', agent: 'elite-engineer-2', base: 'a'.repeat(40) } } };
  const { store, press } = dashboard({}, { size: { width: 40, height: 20 }, answers });
  await press('d', 'Add bound() in a new file, with a test');
  const { width, height } = dialogShape(store.getState()).rect;
  expect(text(<DialogBox store={store} width={width} height={height} />)).toMatchInlineSnapshot(`
    "╭ Dispatch a goal ─────────────────────╮
    │ Add bound() in a new file, with a    │
    │ test                                 │
    │                                      │
    │ ──────────────────────────────────── │
    │ Lead  a boss    ctrl+r  It splits th…│
    │ To    cto  tab picks another role    │
    │ Mode  balanced  ctrl+o  Required gat…│
    │ Allow ask       ctrl+y  Only what yo…│
    │ Plan  not shown ctrl+p  Work starts …│
    │ Tasks as needed ctrl+t  Or choose a …│
    │ From  main a1b2c3d  Start            │
    ╰──────────────────────────────────────╯"
  `);
  await press('\r');
  expect(store.getState()).toMatchObject({ dialogs: [], notice: { text: expect.stringContaining('Dispatched t1') } });
});

import { dialogShape } from '../../src/ui/content/dialogs.ts';
import { agent, dashboard, task } from './fixtures.ts';

const patch = (name: string) => `diff --git a/${name} b/${name}\n@@ -0,0 +1,60 @@\n${`+${name}\n`.repeat(60)}`;
const data = {
  id: 't1',
  title: 'Rate-limit /login',
  summary: 'Five tries a minute.',
  onto: 'main',
  behind: 0,
  commit: 'abcdef0',
  plan: 'p1',
  method: 'squash',
  message: 'Rate-limit /login\n\nIt was open.',
  subjects: ['Rate-limit /login'],
  conflicts: [],
  snapshot: [],
  held: [{ path: 'key.pem', reason: 'holds a private key', worktree: 'a1' }],
  verification: 'passed',
  checks: [{ command: 'npm test', passed: true }],
  concerns: ['t1 removes 1 test in a.test.ts.'],
  proof: null,
  unaccepted: [],
  gates: [],
  reviews: [
    { role: 'go-expert', verdict: 'approve', notes: `Sound.\n${'Long. '.repeat(100)}\nThe end.`, commit: 'abcdef0' },
  ],
  costUsd: 1.5,
  diff: patch('one') + patch('two'),
};

export async function landingView() {
  const tasks = [task('t1', 'boss', { state: 'done', commit: 'abc' })];
  const ui = dashboard(
    { agents: [agent('boss', { state: 'stopped', task: 't1' })], tasks },
    { answers: { landing: { data } } },
  );
  await ui.press('L');
  return { ...ui, lines: () => dialogShape(ui.store.getState()).content.lines };
}

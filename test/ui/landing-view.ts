import { structuredPatch } from 'diff';
import { dialogShape } from '../../src/ui/content/dialogs.ts';
import { drawReview } from '../../src/ui/review/screen.ts';
import { agent, dashboard, task } from './fixtures.ts';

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
};

/** `versions` has each file's text before and after. The blob ids are the file's name with `-` or `+`. */
export function reviewAnswers(versions: Record<string, [string, string]>, more = {}) {
  const files = Object.keys(versions).map((path) => ({
    path,
    before: `${path}-`,
    after: `${path}+`,
    added: 1,
    removed: 1,
  }));
  const changes = { ...data, goal: 't1', from: 'base', to: data.commit, files, notes: [], ...more };
  const diffFile = (_, blob) => {
    const [before, after] = versions[blob.slice(0, -1)];
    const { hunks } = structuredPatch('', '', before, after, '', '', { context: 0 });
    return {
      before,
      after,
      hunks: hunks.map((hunk) => [hunk.oldStart - 1, hunk.oldLines, hunk.newStart - 1, hunk.newLines]),
    };
  };
  return { landing: { data }, changes: { data: changes }, diffFile };
}

export async function landingView(
  answers = reviewAnswers({ one: ['', 'one\n'], two: ['', 'two\n'] }),
  size = { width: 120, height: 40 },
) {
  const tasks = [task('t1', 'boss', { state: 'done', commit: 'abc' })];
  const ui = dashboard({ agents: [agent('boss', { state: 'stopped', task: 't1' })], tasks }, { answers, size });
  await ui.press('L');
  const grid = () => drawReview(ui.store.getState(), ui.store.getState().review);
  const screen = () => {
    const { text, width, height } = grid();
    return Array.from({ length: height }, (_, y) =>
      text
        .slice(y * width, (y + 1) * width)
        .join('')
        .trimEnd(),
    ).join('\n');
  };
  return { ...ui, grid, screen, lines: () => dialogShape(ui.store.getState()).content.lines };
}

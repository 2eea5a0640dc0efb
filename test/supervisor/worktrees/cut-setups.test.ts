import { expect, test } from 'vitest';
import { commitAll } from '../../../src/git/snapshots.ts';
import { recoverSetups } from '../../../src/supervisor/worktrees/artifacts.ts';
import { makeReady } from '../../../src/supervisor/worktrees/ready.ts';
import { worktreeOf } from '../../git/repository.ts';
import { teamWith } from './team.ts';

test('what a setup had written when it was cut short stays out of the work', async () => {
  const { project, team, runtime } = await teamWith({ setup: 'echo 2 > a.lock; touch litter; exec sleep 600' });
  const worktree = await worktreeOf(project, 'one');
  const over = new AbortController();
  // Its supervisor is as good as dead: it has not got as far as clearing up.
  const stuck = makeReady(runtime, worktree.path, { name: 'one', signal: over.signal });
  try {
    await expect.poll(() => worktree.read('litter')).toBe('');
    await recoverSetups(team);
    worktree.write({ 'src/work.txt': 'work' });
    await commitAll(worktree, 'one', 'Work');
    expect(worktree.git('diff', '--name-only', project.head(), 'HEAD')).toBe('src/work.txt');
  } finally {
    over.abort();
    await Promise.allSettled([stuck]);
  }
});

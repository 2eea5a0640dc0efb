import { commitTree } from './commits.ts';
import { type Checkout, git } from './git.ts';
import { resolveCommit, treeOfCommit } from './history.ts';
import { withIndexCopy } from './index-files.ts';
import { differingPaths } from './paths.ts';
import { filesInTheWay, stageFiles, stagePaths } from './staging.ts';

/** Where a worktree is about to be put. */
export type Destination = { commit: string; branch: string | null };

/**
 * Saves what would be lost by moving a worktree to `destination`, or by deleting it if that is null.
 * Gives the new ref beneath `keepRef`, or null if nothing would be lost.
 */
export async function keepWork(
  worktree: Checkout,
  keepRef: string,
  destination: Destination | null,
): Promise<string | null> {
  const tree = await filesAtStake(worktree, destination);
  const head = await resolveCommit(worktree, 'HEAD');
  const tip = destination?.branch ? await resolveCommit(worktree, `refs/heads/${destination.branch}`) : null;
  const commits = [...new Set([head, tip])].filter((commit) => commit !== null);
  const known = await Promise.all(
    [head, destination?.commit].map((commit) => (commit ? treeOfCommit(worktree, commit) : null)),
  );
  if (known.includes(tree) && (await areHeld(worktree, commits, destination))) return null;
  const headIsAll = head && commits.length === 1 && known[0] === tree;
  return keep(worktree, keepRef, headIsAll ? head : await commitTree(worktree, tree, commits, 'Keep unsaved work'));
}

/** Gives a commit a ref of its own beneath `keepRef`, which is a full name such as `refs/nexus/kept/a3`. */
export async function keep(checkout: Checkout, keepRef: string, commit: string): Promise<string> {
  const ref = `${keepRef}/${commit.slice(0, 12)}`;
  await git(checkout, ['update-ref', '--end-of-options', ref, commit]);
  return ref;
}

/** Whether some ref will still lead to each of `commits`, once the destination's branch has moved. */
export async function areHeld(
  checkout: Checkout,
  commits: string[],
  destination: Destination | null,
): Promise<boolean> {
  const holders = [
    ...(destination ? [destination.commit] : []),
    ...(destination?.branch ? [`--exclude=refs/heads/${destination.branch}`] : []),
    // These belong to one worktree, and go with it.
    '--exclude=refs/bisect/*',
    '--exclude=refs/worktree/*',
    '--glob=refs/*',
  ];
  return (await git(checkout, ['rev-list', '-1', ...commits, '--not', ...holders, '--'])) === '';
}

/** The usual case, told in one call: its branch holds all that it has. */
export async function isCleanOnBranch(worktree: Checkout): Promise<boolean> {
  const options = ['--porcelain=v2', '--branch', '--no-ahead-behind', '-unormal', '--ignore-submodules=dirty'];
  const lines = (await git(worktree, ['status', ...options])).split('\n');
  return lines.every((line) => line.startsWith('# ')) && !lines.includes('# branch.head (detached)');
}

function filesAtStake(worktree: Checkout, destination: Destination | null): Promise<string> {
  return withIndexCopy(worktree, async (index) => {
    const tree = await stageFiles(worktree, index, { accept: () => true, openGitlinks: false, withHeld: !destination });
    if (!destination) return tree;
    const added = await differingPaths(worktree, tree, destination.commit, 'A');
    await stagePaths(worktree, index, await filesInTheWay(worktree, index, added));
    return git(worktree, ['write-tree'], { index });
  });
}

import { restoreBorrowedFor } from './borrowed-files.ts';
import { commitTree, identity, mergeTrees } from './commits.ts';
import { type Checkout, failure, tryGit } from './git.ts';
import { unlockBranch, unlockWorktree } from './git-folder.ts';
import { commitId, fileAt, isAncestor, resolveCommit } from './history.ts';
import { readable } from './paths.ts';
import { withHeldAside } from './snapshots.ts';
import { followSubmodules } from './submodules.ts';

type MergePlan = { expected: string; commit: string };

/** Matches conflict markers, except `=======`, which also underlines headings. */
const CONFLICT_MARKER = /^(<{7,}|>{7,}) /m;

export async function ensureBranch(project: Checkout, branch: string, commit: string): Promise<void> {
  const ref = `refs/heads/${branch}`;
  if (await resolveCommit(project, ref)) return;
  await unlockBranch(project, branch);
  const args = ['update-ref', ref, await commitId(project, commit), ''];
  const result = await tryGit(project, args);
  if (result.code !== 0 && !(await resolveCommit(project, ref))) throw failure(project, args, result);
}

/** Returns a commit that contains both commits, or the conflicted files. Fast-forwards when possible. */
export async function mergeCommits(
  project: Checkout,
  ours: string,
  theirs: string,
  message: string,
): Promise<{ commit: string } | { conflicts: string[] }> {
  if (await isAncestor(project, theirs, ours)) return { commit: ours };
  if (await isAncestor(project, ours, theirs)) return { commit: theirs };
  const { tree, conflicts } = await mergeTrees(project, ours, theirs);
  if (conflicts.length > 0) return { conflicts: conflicts.map(readable) };
  return { commit: await commitTree(project, tree, [ours, theirs], message) };
}

/** Moves a branch by compare-and-swap. Returns whether the branch now contains the planned commit. */
export async function moveBranch(project: Checkout, branch: string, plan: MergePlan): Promise<boolean> {
  const ref = `refs/heads/${branch}`;
  await unlockBranch(project, branch);
  const args = ['update-ref', '--end-of-options', ref, plan.commit, plan.expected];
  const result = await tryGit(project, args);
  if (result.code === 0) return true;
  const tip = await resolveCommit(project, ref);
  if (tip === plan.expected) throw failure(project, args, result);
  return tip !== null && isAncestor(project, plan.commit, tip);
}

/** Starts a merge in a clean worktree and returns the conflicted files. `commitAll` later concludes the merge. */
export async function startMerge(worktree: Checkout, commit: string): Promise<string[]> {
  const theirs = await commitId(worktree, commit);
  if (await isAncestor(worktree, theirs, 'HEAD')) return [];
  const isStarted = async (): Promise<boolean> => (await resolveCommit(worktree, 'MERGE_HEAD')) === theirs;
  if (!(await isStarted())) {
    await unlockWorktree(worktree, null);
    await restoreBorrowedFor(worktree, theirs);
    const whateverTheirConfig = ['--strategy=ort', '--no-squash', '--no-autostash', '--no-verify-signatures'];
    const args = ['merge', '--no-commit', '--no-ff', '--allow-unrelated-histories', ...whateverTheirConfig, theirs];
    const result = await withHeldAside(worktree, async () => tryGit(worktree, args, { env: await identity(worktree) }));
    if (!(await isStarted())) throw failure(worktree, args, result);
  }
  await followSubmodules(worktree);
  // Recompute the conflicts, because the index forgets a conflict once the agent stages the file.
  return (await mergeTrees(worktree, 'HEAD', theirs)).conflicts.map(readable);
}

export async function withConflictMarkers(checkout: Checkout, commit: string, files: string[]): Promise<string[]> {
  const marked: string[] = [];
  for (const file of files) {
    const content = await fileAt(checkout, commit, file);
    if (content && CONFLICT_MARKER.test(content.toString('latin1'))) marked.push(file);
  }
  return marked;
}

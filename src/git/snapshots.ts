import { withOperatorsEdits } from './borrowed-files.ts';
import { applyChange, commitTree, mergeTrees } from './commits.ts';
import { type Checkout, git } from './git.ts';
import { operationInProgress, quitOperation, unlockWorktree } from './git-folder.ts';
import { commitId, headOf, isAncestor, resolveCommit } from './history.ts';
import { installIndex, withIndexCopy } from './index-copy.ts';
import { treeOfCommit } from './objects.ts';
import { differingPaths, type RawPath } from './paths.ts';
import { heldIn, includedFiles } from './private-files.ts';
import {
  type Bulk,
  isInnerWorktree,
  isLeftOut,
  overlay,
  restoreFiles,
  type Selection,
  stageFiles,
  stageFrom,
} from './staging.ts';

/** Returns the tree that `commitAll` would commit, without changing the index or the files. */
export function workingTree(checkout: Checkout): Promise<string> {
  return withIndexCopy(checkout, (index) => stageWork(checkout, index));
}

/** Returns a tree of all files, even those kept out of commits. Oversized new files are only listed, in `bulk`. */
export function allWork(worktree: Checkout): Promise<Work> {
  return withIndexCopy(worktree, (index) => stageAll(worktree, index));
}

async function stageAll(worktree: Checkout, index: string): Promise<Work> {
  const bulk: Bulk[] = [];
  const tree = await stageWork(worktree, index, { withHeld: true, bulk });
  return { tree, bulk, borrowed: withOperatorsEdits(worktree) };
}

/** `borrowed` has the files that may contain an uncommitted edit of the operator's. */
export type Work = { tree: string; bulk: Bulk[]; borrowed?: RawPath[] };

/**
 * Commits the uncommitted work on top of HEAD without moving a ref, or returns HEAD if there is
 * none. The `screen` callback can filter the files: it returns the tree to commit.
 */
export async function snapshot(
  checkout: Checkout,
  message: string,
  screen?: (work: Work) => Promise<string>,
): Promise<string> {
  const head = await resolveCommit(checkout, 'HEAD');
  const included = new Set(await includedFiles(checkout));
  const bulk: Bulk[] = [];
  const tree = await withIndexCopy(checkout, (index) =>
    stageFiles(checkout, index, {
      accept: (path) => !isLeftOut(checkout, path) && !included.has(path),
      openGitlinks: false,
      ...(screen && { bulk, withHeld: true }),
    }),
  );
  const borrowed = withOperatorsEdits(checkout);
  return commitIfChanged(checkout, (await screen?.({ tree, bulk, borrowed })) ?? tree, head ? [head] : [], message);
}

/**
 * Some edits, such as suspected secrets, are kept out of commits. This removes them while `work` runs and then puts
 * them back, because git would overwrite them or refuse to run.
 */
export async function withHeldAside<Value>(worktree: Checkout, work: () => Promise<Value>): Promise<Value> {
  const held = new Set(heldIn(worktree).paths);
  if (held.size === 0) return work();
  const { tree: all } = await allWork(worktree);
  const edited = (await differingPaths(worktree, 'HEAD', all, 'M')).filter((path) => held.has(path));
  if (edited.length === 0) return work();
  const change = { from: await commitId(worktree, 'HEAD'), to: await overlay(worktree, 'HEAD', all, edited) };
  await restoreFiles(worktree, change.from, edited);
  try {
    return await work();
  } finally {
    const { tree } = await applyChange(worktree, { ...change, onto: (await allWork(worktree)).tree });
    await restoreFiles(worktree, tree, edited);
  }
}

/**
 * Commits a worktree's remaining work to `branch`, wherever HEAD is. Returns the tip. Safe to retry after a crash.
 * `screen` first sees all the work, and may change which files are held back.
 */
export async function commitAll(
  worktree: Checkout,
  branch: string,
  message: string,
  screen?: (work: Work) => Promise<void>,
): Promise<string> {
  const ref = `refs/heads/${branch}`;
  await unlockWorktree(worktree, branch);
  const head = await headOf(worktree);
  const tip = head.branch === branch ? head.commit : await resolveCommit(worktree, ref);
  const commit = await withIndexCopy(worktree, async (index) => {
    const tree = await (screen ? stageScreened(worktree, index, screen) : stageWork(worktree, index));
    const work = await commitIfChanged(worktree, tree, await parentsOfWork(worktree, head.commit), message);
    const joined = tip && tip !== head.commit ? await joinBranch(worktree, tip, work, message) : work;
    if (joined !== work) await git(worktree, ['read-tree', '-m', '-u', work, joined], { index });
    await installIndex(worktree, index);
    return joined;
  });
  await git(worktree, ['update-ref', '--no-deref', ref, commit, tip ?? '']);
  if (head.branch !== branch) await git(worktree, ['symbolic-ref', 'HEAD', ref]);
  await quitOperation(worktree);
  return commit;
}

function stageWork(checkout: Checkout, index: string, more: Partial<Selection> = {}): Promise<string> {
  const accept = (path: RawPath): boolean => !isInnerWorktree(checkout, path);
  return stageFiles(checkout, index, { accept, openGitlinks: true, bulk: [], ...more });
}

async function stageScreened(
  worktree: Checkout,
  index: string,
  screen: (work: Work) => Promise<void>,
): Promise<string> {
  const work = await stageAll(worktree, index);
  await screen(work);
  const held = heldIn(worktree);
  await stageFrom(worktree, held.base, held.paths, index);
  return held.paths.length > 0 ? git(worktree, ['write-tree'], { index }) : work.tree;
}

async function parentsOfWork(worktree: Checkout, head: string | null): Promise<string[]> {
  if (!head) return [];
  const merging = (await operationInProgress(worktree)) && (await resolveCommit(worktree, 'MERGE_HEAD'));
  return merging && !(await isAncestor(worktree, merging, head)) ? [head, merging] : [head];
}

async function commitIfChanged(checkout: Checkout, tree: string, parents: string[], message: string): Promise<string> {
  const [first, second] = parents;
  if (first && !second && (await treeOfCommit(checkout, first)) === tree) return first;
  return commitTree(checkout, tree, parents, message);
}

/** Merges `work`, which an agent committed outside its branch, into the branch's `tip`. `work` wins any conflict. */
async function joinBranch(worktree: Checkout, tip: string, work: string, message: string): Promise<string> {
  if (await isAncestor(worktree, tip, work)) return work;
  if (await isAncestor(worktree, work, tip)) return tip;
  const { tree, conflicts } = await mergeTrees(worktree, tip, work);
  return commitTree(worktree, await overlay(worktree, tree, work, conflicts), [tip, work], message);
}

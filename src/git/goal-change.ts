import type { Origin } from '../protocol/task.ts';
import { applyChange } from './commits.ts';
import type { Checkout } from './git.ts';
import { withIndexCopy } from './index-copy.ts';
import { treeOfCommit } from './objects.ts';
import { differingPaths, listPaths, type RawPath, sameIn } from './paths.ts';
import { only, overlay, stageFiles } from './staging.ts';

/** The operator's uncommitted work that a goal started from. `paths` lists the files of it that land with the goal. */
export type Snapshot = { commit: string; paths: RawPath[] };

export type Applied = { tree: string; conflicts: RawPath[]; snapshot: Snapshot | null };

/**
 * Applies a goal's diff to `head` in memory. Unlike a merge, this cannot bring back commits that the operator dropped.
 * If the goal started from uncommitted edits (a snapshot), those that are still uncommitted are applied too.
 */
export async function applyGoal(
  project: Checkout,
  { from, to, origin }: { from: string; to: string; origin: Origin },
  head: string,
): Promise<Applied> {
  if (!origin.snapshot) return { ...(await applyChange(project, { from, to, onto: head })), snapshot: null };
  const all = await differingPaths(project, origin.commit, origin.snapshot);
  const files = await withIndexCopy(project, (index) => stageFiles(project, index, only(new Set(all))));
  const isCommitted = await sameIn(project, 'HEAD', files);
  const undone = new Set(await detours(project, origin.commit, origin.snapshot, files));
  const isLeftOut = (path: RawPath): boolean => isCommitted(path) || undone.has(path);
  const attempt = async (paths: RawPath[]): Promise<Applied> => ({
    ...(await applyChange(project, { from: await overlay(project, from, origin.commit, paths), to, onto: head })),
    snapshot: { commit: origin.snapshot ?? origin.commit, paths },
  });
  const first = await attempt(all.filter((path) => !isLeftOut(path)));
  // If a file from the operator's uncommitted work conflicts, retry with the opposite choice of whether to include it.
  // The operator may have committed the file and edited it again, or stashed lines that the goal changes.
  const conflicted = new Set(first.conflicts);
  if (!all.some((path) => conflicted.has(path))) return first;
  const second = await attempt(all.filter((path) => isLeftOut(path) === conflicted.has(path)));
  return second.conflicts.length < first.conflicts.length ? second : first;
}

export type Step = { tree: string; message: string };

/** One task's change. A part without a message is folded into the next part's commit. */
export type Part = { from: string; to: string; message: string | null };

/**
 * Splits the change from `head` to the tree `final` into one commit per part. No commit adds a line that `final` lacks:
 * if a later part rewrites or removes such a line, the earlier commit gets that file's final version. An empty part
 * makes no commit, and the last part takes whatever is left.
 */
export async function divide(checkout: Checkout, head: string, final: string, parts: Part[]): Promise<Step[]> {
  const steps: Step[] = [];
  let previous = await treeOfCommit(checkout, head);
  let replayed = previous;
  for (const [index, { from, to, message }] of parts.entries()) {
    if (previous === final) break;
    let tree = final;
    if (index < parts.length - 1) {
      replayed = (await applyChange(checkout, { from, to, onto: replayed })).tree;
      tree = await overlay(checkout, replayed, final, await detours(checkout, previous, replayed, final));
    }
    if (message === null || tree === previous) continue;
    steps.push({ tree, message });
    previous = tree;
  }
  return steps;
}

/** Returns the files in which `middle` has edits that `end` later rewrites or undoes. */
async function detours(checkout: Checkout, start: string, middle: string, end: string): Promise<RawPath[]> {
  const [first, second, straight] = await Promise.all([
    changedLines(checkout, start, middle),
    changedLines(checkout, middle, end),
    changedLines(checkout, start, end),
  ]);
  // git counts no lines in a binary file, which gives NaN. So a binary file that both diffs change counts as rewritten.
  const isDetour = (path: RawPath): boolean =>
    second.has(path) && (first.get(path) ?? 0) + (second.get(path) ?? 0) !== straight.get(path);
  return [...first.keys()].filter(isDetour);
}

async function changedLines(checkout: Checkout, from: string, to: string): Promise<Map<RawPath, number>> {
  const options = ['-r', '-z', '--numstat', '--minimal', '--no-renames', '--ignore-submodules=none'];
  const records = await listPaths(checkout, ['diff-tree', ...options, from, to, '--']);
  return new Map(
    records.map((record) => {
      const [added, removed, ...name] = record.split('\t');
      return [name.join('\t'), Number(added) + Number(removed)];
    }),
  );
}

import type { Origin } from '../protocol/task.ts';
import { applyChange } from './commits.ts';
import type { Checkout } from './git.ts';
import { overlay, withIndexCopy } from './index-files.ts';
import { differingPaths, type RawPath, sameIn } from './paths.ts';
import { detours } from './series.ts';
import { only, stageFiles } from './staging.ts';

/** The operator's uncommitted work that a goal began from, and those of its files that land with the goal. */
export type Snapshot = { commit: string; paths: RawPath[] };

export type Applied = { tree: string; conflicts: RawPath[]; snapshot: Snapshot | null };

/**
 * Applies a goal's own change to `head`, in memory. Its history plays no part, so nothing comes back that the operator
 * has dropped from theirs. Of a snapshot, only the files that still hold its edits, uncommitted, come along.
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
  // They may have committed a file and edited it further, or stashed one whose new lines the goal changes.
  const conflicted = new Set(first.conflicts);
  if (!all.some((path) => conflicted.has(path))) return first;
  const second = await attempt(all.filter((path) => isLeftOut(path) === conflicted.has(path)));
  return second.conflicts.length < first.conflicts.length ? second : first;
}

import { applyChange } from './commits.ts';
import type { Checkout } from './git.ts';
import { treeOfCommit } from './history.ts';
import { overlay } from './index-files.ts';
import { listPaths, type RawPath } from './paths.ts';

/** One commit to make. */
export type Step = { tree: string; message: string };

/** One task's change. Without a message, it becomes part of the next. */
export type Part = { from: string; to: string; message: string | null };

/**
 * Divides the way from `head` to the tree `final` into a commit for each part. None holds a line that `final` lacks:
 * where a later part rewrites or removes what an earlier one added, the earlier commit gets that file as it ends up. A
 * part that is left with nothing makes no commit, and the last takes whatever no part accounts for.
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

/** The files in which going from `start` to `end` by way of `middle` takes more changed lines than going straight. */
export async function detours(checkout: Checkout, start: string, middle: string, end: string): Promise<RawPath[]> {
  const [first, second, straight] = await Promise.all([
    changedLines(checkout, start, middle),
    changedLines(checkout, middle, end),
    changedLines(checkout, start, end),
  ]);
  // A binary file counts as NaN, which equals nothing.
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

// Recovers from a crash during `land` in an earlier release of nexus-tui. Those releases wrote a
// goal's files into the operator's checkout first, and committed them last.

import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { plain } from '../protocol/text.ts';
import { ifPresent } from '../system/files.ts';
import { type Checkout, git } from './git.ts';
import { gitFolder, operationInProgress } from './git-folder.ts';
import { currentBranch, isAncestor, resolveCommit } from './history.ts';
import { withIndexCopy } from './index-copy.ts';
import { treeOfCommit } from './objects.ts';
import { differingPaths, type RawPath, sameIn } from './paths.ts';
import { only, overlay, stageFiles, stageFrom } from './staging.ts';

export const LegacyLanding = z.object({
  branch: z.string(),
  head: z.string(),
  /** The second parent and the message of a merge commit. */
  merge: z.object({ goal: z.string(), message: z.string() }).nullable(),
  trees: z.array(z.string()),
  plan: z.object({
    merged: z.string(),
    staged: z.string(),
    before: z.string(),
    after: z.string(),
    restage: z.array(z.string()),
  }),
});
type LegacyLanding = z.infer<typeof LegacyLanding>;

/** Returns a crashed landing's last commit, if made. Otherwise undoes the landing, except in files edited since. */
export async function settleLegacyLanding(
  project: Checkout,
  landing: LegacyLanding,
): Promise<{ commit: string } | { edited: RawPath[] }> {
  const { branch, head, merge, trees, plan } = landing;
  if (merge) removeMergeState(await gitFolder(project), merge);
  const ref = `refs/heads/${branch}`;
  const tip = (await resolveCommit(project, ref)) ?? head;
  const listed = await git(project, ['rev-list', '--first-parent', '--reverse', `${head}..${tip}`, '--']);
  const made = (await isAncestor(project, head, tip)) ? listed.split('\n').filter(Boolean) : [];
  const isCheckedOut = (await currentBranch(project)) === branch;
  const commit = made[trees.length - 1];
  const changesEveryFile = async (commit: string): Promise<boolean> =>
    !(await differingPaths(project, head, plan.merged)).some(await sameIn(project, head, commit));
  if (commit && (await (merge ? isAncestor(project, merge.goal, commit) : changesEveryFile(commit)))) {
    // Stage the committed version of any file that a hook reformatted.
    if (isCheckedOut && commit === tip) await stageFrom(project, tip, await differingPaths(project, plan.merged, tip));
    return { commit };
  }
  const written = await differingPaths(project, plan.before, plan.after);
  if (await operationInProgress(project)) return { edited: written };
  if (isCheckedOut && made.length < trees.length && (await treeOfCommit(project, tip)) === trees[made.length - 1])
    await git(project, ['update-ref', '-m', 'land: cut short', ref, head, tip]);
  return withIndexCopy(project, async (index) => {
    const isStaged = await sameIn(project, await git(project, ['write-tree'], { index }), plan.merged);
    const now = await stageFiles(project, index, only(new Set(written)));
    const isUncommitted = await sameIn(project, head, 'HEAD');
    const [isWritten, isOriginal] = [await sameIn(project, now, plan.after), await sameIn(project, now, plan.before)];
    const back = await overlay(project, now, plan.before, written.filter(isUncommitted).filter(isWritten));
    await git(project, ['read-tree', '-m', '-u', now, back], { index });
    await stageFrom(project, plan.staged, plan.restage.filter(isUncommitted).filter(isStaged));
    return { edited: written.filter((path) => !isOriginal(path) && !(isWritten(path) && isUncommitted(path))) };
  });
}

/** Removes the landing's MERGE_HEAD and related files, unless they now belong to another merge. */
function removeMergeState(folder: string, { goal, message }: { goal: string; message: string }): void {
  const files = Object.entries({ MERGE_HEAD: `${goal}\n`, MERGE_MODE: 'no-ff', MERGE_MSG: `${plain(message)}\n` });
  if (files.every(([name, text]) => text.startsWith(ifPresent(() => readFileSync(join(folder, name), 'utf8')) ?? '')))
    for (const [name] of files) rmSync(join(folder, name), { force: true });
}

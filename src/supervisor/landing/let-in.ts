import { existsSync } from 'node:fs';
import { join, posix } from 'node:path';
import { applyChange, commitTree } from '../../git/commits.ts';
import { type Checkout, git } from '../../git/git.ts';
import { commitId, treeOfCommit } from '../../git/history.ts';
import { withIndexCopy } from '../../git/index-files.ts';
import { withConflictMarkers } from '../../git/merges.ts';
import { type RawPath, rawPath } from '../../git/paths.ts';
import { heldIn, setHeld } from '../../git/private-files.ts';
import { stagePaths } from '../../git/staging.ts';
import type { Answer, Data } from '../../protocol/answers.ts';
import type { Input } from '../../protocol/commands.ts';
import { heldText } from '../../protocol/held.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { headline } from '../../protocol/text.ts';
import { worktreesFolder } from '../../system/project.ts';
import { lookUpTask } from '../archive.ts';
import type { Runtime } from '../runtime.ts';
import { changingGoal, placeGoal } from './footing.ts';
import { planLanding } from './plan.ts';

/** Adds a file that was held back to a goal, which is then checked and reviewed again. */
export async function letIn(
  runtime: Runtime,
  { id, file }: Input<'let-in'>,
  caller: string,
): Promise<Answer<Data['let-in']>> {
  const { team } = runtime;
  const project = team.checkout();
  const path = posix.normalize(file);
  const found = await lookUpTask(team, id);
  if (found.parent) throw new Refusal('not-a-goal', `${id} is a subtask. Let the file into its goal, ${found.goal}.`);
  team.rehearse('letIn', { id, path, footing: null }, caller);
  return changingGoal(runtime, found, async () => {
    const goal = await lookUpTask(team, id);
    const { origin, base } = goal;
    const all =
      goal.state === 'done' && goal.commit
        ? (await planLanding(team, goal, await commitId(project, 'HEAD'))).held
        : (goal.held ?? []);
    const held = all.findLast((each) => each.path === path);
    const name = headline(path, 200);
    if (!held || !origin || !base)
      throw new Refusal('file-not-held', `${id} holds back no file named ${name}.\n${heldText(id, all)}`.trim());
    if (held.submodule)
      throw new Refusal(
        'is-a-submodule',
        `${name} is a submodule. Commit and push that work in its own repository, then \`amend ${id} TEXT\`.`,
      );
    if (held.worktree === null) {
      team.decide('letIn', { id, path, footing: null }, caller);
      return { data: { id, file: path }, text: `${name} will land with ${id}.` };
    }
    const worktree = team.checkout(join(worktreesFolder(team.project.state), held.worktree));
    if (!existsSync(worktree.path))
      throw new Refusal('worktree-removed', `${worktree.path}, which held ${name}, has been removed.`);
    const onto = goal.commit ?? goal.tip ?? (await commitId(project, goal.branch ? `refs/heads/${goal.branch}` : base));
    const from = await commitId(worktree, 'HEAD');
    const to = await treeWith(worktree, rawPath(path));
    if (to === (await treeOfCommit(worktree, from)))
      throw new Refusal('no-change', `${worktree.path} no longer has a change to ${name}.`);
    const { tree, conflicts } = await applyChange(project, { from, to, onto });
    if (conflicts.length > 0 || (await withConflictMarkers(project, to, [path])).length > 0)
      throw new Refusal(
        'conflict',
        `${id} has since changed the same lines of ${name}. \`amend ${id} TEXT\` sends it back.`,
      );
    const footing = { origin, base, commit: await commitTree(project, tree, [onto], `Add ${name}`), conflicts: [] };
    team.rehearse('letIn', { id, path, footing }, caller);
    const now = heldIn(worktree);
    setHeld(
      worktree,
      now.base,
      now.paths.filter((each) => each !== rawPath(path)),
    );
    await placeGoal(team, goal, footing.commit);
    team.decide('letIn', { id, path, footing }, caller);
    return {
      data: { id, file: path },
      text: `${name} has joined ${id}, which is being checked again. \`wait ${id}\` tells when it is done.`,
    };
  });
}

/** HEAD's tree, with one file as it is on disk. */
function treeWith(worktree: Checkout, path: RawPath): Promise<string> {
  return withIndexCopy(worktree, async (index) => {
    await git(worktree, ['read-tree', 'HEAD'], { index });
    await stagePaths(worktree, index, [path]);
    return git(worktree, ['write-tree'], { index });
  });
}

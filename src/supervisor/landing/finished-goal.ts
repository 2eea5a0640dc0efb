import { existsSync } from 'node:fs';
import { join, posix } from 'node:path';
import { applyChange, commitTree } from '../../git/commits.ts';
import { type Checkout, git } from '../../git/git.ts';
import { type Applied, applyGoal } from '../../git/goal-change.ts';
import { commitId, containsCommit, describeBase, resolveCommit } from '../../git/history.ts';
import { withIndexCopy } from '../../git/index-copy.ts';
import { ensureBranch, moveBranch, withConflictMarkers } from '../../git/merges.ts';
import { treeOfCommit } from '../../git/objects.ts';
import { type RawPath, rawPath, readable } from '../../git/paths.ts';
import { heldIn, setHeld } from '../../git/private-files.ts';
import { overlay, stagePaths } from '../../git/staging.ts';
import { areReachable, ensureWorktree, keep, resetWorktree } from '../../git/worktrees.ts';
import { type Amendment, canReopen, findAgent, findTask } from '../../kernel/index.ts';
import { OPERATOR } from '../../protocol/agent.ts';
import type { Answer, Data } from '../../protocol/answers.ts';
import type { Input } from '../../protocol/commands.ts';
import { heldText } from '../../protocol/held.ts';
import type { BranchPosition } from '../../protocol/landing.ts';
import { Refusal } from '../../protocol/refusal.ts';
import type { Task } from '../../protocol/task.ts';
import { headline, shortCommit } from '../../protocol/text.ts';
import { worktreesFolder } from '../../system/project.ts';
import { lookUpTask } from '../archive.ts';
import { movedComments } from '../review/margin.ts';
import { spanOf } from '../review/span.ts';
import { keepRef } from '../runners/workspace.ts';
import type { Runtime } from '../runtime.ts';
import { commitWork } from '../screening/hold-back.ts';
import type { Team } from '../team.ts';
import { changeBase } from './lineage.ts';
import { planLanding } from './plan.ts';

/** Runs `work` while no other command can change or land the finished goal. */
export function holdingGoal<Value>({ jobs }: Runtime, goal: Task, work: () => Promise<Value>): Promise<Value> {
  return jobs.take(goal.id, work);
}

export function holdingWorktree<Value>(
  { team, jobs }: Runtime,
  goal: Task,
  work: () => Promise<Value>,
): Promise<Value> {
  const agent = findAgent(team.state, goal.agent);
  return agent?.task === goal.id ? jobs.take(agent.key, work) : work();
}

export function changingGoal<Value>(runtime: Runtime, goal: Task, work: () => Promise<Value>): Promise<Value> {
  return holdingGoal(runtime, goal, () => holdingWorktree(runtime, goal, work));
}

/** Moves a finished goal's branch to `commit`, and its worktree too unless a new task is using that worktree. */
export async function placeGoal(team: Team, goal: Task, commit: string): Promise<void> {
  const project = team.checkout();
  const { id, branch, access } = goal;
  if (!branch) return;
  const agent = findAgent(team.state, goal.agent);
  const path = agent?.task === id && agent.workspace?.path;
  if (path) {
    await ensureWorktree(project, path, goal.commit ?? commit);
    const kept = await resetWorktree(
      team.checkout(path),
      commit,
      keepRef(team, id),
      access === 'write' ? branch : null,
    );
    if (kept)
      team.decide('note', {
        to: OPERATOR,
        text: `The worktree of ${id} held changes that were made after the goal was done. \`git show ${kept}\` has them.`,
      });
  }
  const tip = await resolveCommit(project, `refs/heads/${branch}`);
  if (tip === null) return ensureBranch(project, branch, commit);
  if (!(await areReachable(project, [tip], { commit, branch }))) await keep(project, keepRef(team, id), tip);
  await moveBranch(project, branch, { expected: tip, commit });
}

/** Changes a task's instructions. If the task is a finished goal, first merges the operator's branch into it. */
export async function amendTask(runtime: Runtime, given: Input<'amend'>, caller: string): Promise<string[]> {
  const { team } = runtime;
  const goal = findTask(team.state, given.id);
  // The files of a running goal may have changed since the operator read them.
  const isReview = caller === OPERATOR && goal && !goal.parent && (goal.state === 'done' || goal.submission?.commit);
  const input = { ...given, seen: (isReview && (await spanOf(team, goal))) || undefined };
  const placed = async (commit?: string): Promise<Amendment> =>
    goal && caller === OPERATOR ? { ...input, moved: await movedComments(team, goal, commit) } : input;
  if (!goal || caller !== OPERATOR || !canReopen(team.state, goal)) return team.decide('amend', await placed(), caller);
  return changingGoal(runtime, goal, async () => {
    team.rehearse('amend', input, caller);
    const footing = findTask(team.state, goal.id)?.state === 'done' && (await catchUp(team, goal));
    return footing
      ? team.decide('caughtUp', { ...(await placed(footing.commit)), footing }, caller)
      : team.decide('amend', await placed(), caller);
  });
}

/** Reapplies a goal's change on the current tip of the operator's branch, as a landing does. */
async function catchUp(team: Team, goal: Task): Promise<BranchPosition | null> {
  const project = team.checkout();
  const { id, origin, branch } = goal;
  const { commit: head, branch: onto } = await describeBase(project);
  if (!origin || !branch || !goal.base || !goal.commit || !head || onto !== origin.branch) return null;
  // Skip a goal that another team is doing: that team's repository would not get the merge.
  if (findAgent(team.state, goal.agent)?.link || head === origin.commit) return null;
  if (origin.isUpstream && (await containsCommit(project, origin.commit, head))) return null;
  const path = goal.access === 'write' && findAgent(team.state, goal.agent)?.workspace?.path;
  const work = { goal: id, branch, base: goal.base };
  const own =
    path && existsSync(path)
      ? (await commitWork(team, team.checkout(path), work, `Keep later edits to ${id}`)).commit
      : goal.commit;
  const change = await changeBase(team, goal, goal.base);
  const { from } = change;
  const moved = (to: string): Promise<Applied> =>
    applyGoal(project, { from, to, origin: change.origin ?? origin }, head);
  /** Moves a starting commit onto `head`. Files that conflict become part of the goal's change. */
  const beneath = async (to: string, parents: string[]): Promise<string> => {
    const { tree, conflicts } = await moved(to);
    return commitTree(
      project,
      await overlay(project, tree, head, conflicts),
      parents,
      `Move the start of ${id} to ${shortCommit(head)}`,
    );
  };
  // The goal's start may also include uncommitted work (a snapshot) or another goal's work.
  const snapshot = change.origin?.snapshot ? await beneath(from, [head]) : null;
  const base = goal.base === origin.commit ? head : await beneath(goal.base, [snapshot ?? head, goal.base]);
  const { tree, conflicts } = await moved(own);
  const commit = await commitTree(project, tree, [own, base], `Merge ${onto ?? 'HEAD'} into ${id}`);
  await placeGoal(team, goal, commit);
  return {
    origin: { ...origin, commit: head, snapshot, isUpstream: undefined },
    base,
    commit,
    conflicts: conflicts.map(readable),
  };
}

/** Adds a file that was kept out of a goal's commits. The goal is checked and reviewed again. */
export async function letIn(
  runtime: Runtime,
  { id, file }: Input<'let-in'>,
  caller: string,
): Promise<Answer<Data['let-in']>> {
  const { team } = runtime;
  const project = team.checkout();
  const path = posix.normalize(file);
  const found = await lookUpTask(team, id);
  if (found.parent)
    throw new Refusal(
      'not-a-goal',
      `${id} is a subtask. To add a file that was kept out of its commits, run \`let-in\` on its goal, ${found.goal}.`,
    );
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
        `${name} is a submodule. Commit and push that work in its own repository, then run \`amend ${id} TEXT\` to reopen the goal.`,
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
        `${name} cannot be added, because ${id} has since changed the same lines. Run \`amend ${id} TEXT\` to have its agent resolve the conflict.`,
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
      text: `${name} was added to ${id}, which is being checked again. \`wait ${id}\` waits for the result.`,
    };
  });
}

function treeWith(worktree: Checkout, path: RawPath): Promise<string> {
  return withIndexCopy(worktree, async (index) => {
    await git(worktree, ['read-tree', 'HEAD'], { index });
    await stagePaths(worktree, index, [path]);
    return git(worktree, ['write-tree'], { index });
  });
}

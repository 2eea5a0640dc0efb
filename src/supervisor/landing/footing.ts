import { existsSync } from 'node:fs';
import { commitTree } from '../../git/commits.ts';
import { type Applied, applyGoal } from '../../git/goal-change.ts';
import { describeBase, resolveCommit } from '../../git/history.ts';
import { overlay } from '../../git/index-files.ts';
import { areHeld, keep } from '../../git/keeping.ts';
import { ensureBranch, moveBranch } from '../../git/merges.ts';
import { readable } from '../../git/paths.ts';
import { ensureWorktree, resetWorktree } from '../../git/worktrees.ts';
import { canReopen, findAgent, findTask } from '../../kernel/index.ts';
import { OPERATOR } from '../../protocol/agent.ts';
import type { Input } from '../../protocol/commands.ts';
import type { Footing } from '../../protocol/landing.ts';
import type { Task } from '../../protocol/task.ts';
import { shortCommit } from '../../protocol/text.ts';
import { keepRef } from '../runners/workspace.ts';
import type { Runtime } from '../runtime.ts';
import { commitWork } from '../screening/hold-back.ts';
import type { Team } from '../team.ts';
import { changeBase } from './lineage.ts';

/** Runs `work` while no other command changes or lands a finished goal. */
export function holdingGoal<Value>({ jobs }: Runtime, goal: Task, work: () => Promise<Value>): Promise<Value> {
  return jobs.take(goal.id, work);
}

/** Runs `work` while nothing else uses a finished goal's worktree, as its agent's stopping does. */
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

/** Puts a finished goal's branch at a commit, and its agent's files too, if it has not gone on to other work. */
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
        text: `The worktree of ${id} held changes that were made after it was done. \`git show ${kept}\` has them.`,
      });
  }
  const tip = await resolveCommit(project, `refs/heads/${branch}`);
  if (tip === null) return ensureBranch(project, branch, commit);
  if (!(await areHeld(project, [tip], { commit, branch }))) await keep(project, keepRef(team, id), tip);
  await moveBranch(project, branch, { expected: tip, commit });
}

/** Amends a task. A finished goal first takes in the operator's branch, so that it is reworked as it would land. */
export async function amendTask(runtime: Runtime, input: Input<'amend'>, caller: string): Promise<string[]> {
  const { team } = runtime;
  const goal = findTask(team.state, input.id);
  if (!goal || !canReopen(team.state, goal)) return team.decide('amend', input, caller);
  return changingGoal(runtime, goal, async () => {
    team.rehearse('amend', input, caller);
    const footing = findTask(team.state, goal.id)?.state === 'done' && (await catchUp(team, goal));
    return footing ? team.decide('caughtUp', { ...input, footing }, caller) : team.decide('amend', input, caller);
  });
}

/** Makes the goal's change again on the operator's branch as it is now, which is also what a landing does. */
async function catchUp(team: Team, goal: Task): Promise<Footing | null> {
  const project = team.checkout();
  const { id, origin, branch } = goal;
  const { commit: head, branch: onto } = await describeBase(project);
  if (!origin || !branch || !goal.base || !goal.commit || !head || onto !== origin.branch) return null;
  // A linked team works in a repository of its own, which the merge would not reach.
  if (findAgent(team.state, goal.agent)?.link || head === origin.commit) return null;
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
  /** Where something that it began from conflicts with the branch, that file counts as the goal's own change. */
  const beneath = async (to: string, parents: string[]): Promise<string> => {
    const { tree, conflicts } = await moved(to);
    return commitTree(
      project,
      await overlay(project, tree, head, conflicts),
      parents,
      `Move the start of ${id} to ${shortCommit(head)}`,
    );
  };
  // It may have begun from more than the operator's commit: their snapshot, or another goal's work.
  const snapshot = change.origin?.snapshot ? await beneath(from, [head]) : null;
  const base = goal.base === origin.commit ? head : await beneath(goal.base, [snapshot ?? head, goal.base]);
  const { tree, conflicts } = await moved(own);
  const commit = await commitTree(project, tree, [own, base], `Merge ${onto ?? 'HEAD'} into ${id}`);
  await placeGoal(team, goal, commit);
  return { origin: { ...origin, commit: head, snapshot }, base, commit, conflicts: conflicts.map(readable) };
}

import type { Input } from '../../protocol/commands.ts';
import type { Footing } from '../../protocol/landing.ts';
import { Refusal } from '../../protocol/refusal.ts';
import type { State } from '../../protocol/state.ts';
import { isOpen, type Task } from '../../protocol/task.ts';
import { shortCommit } from '../../protocol/text.ts';
import { findAgent } from '../agents/names.ts';
import { wake } from '../agents/stop.ts';
import type { Change } from '../change.ts';
import { openDecision, withdraw } from '../decisions/open.ts';
import { goalOf, steer } from '../goals/course.ts';
import { amend } from '../goals/steering.ts';
import { tell } from '../mail/post.ts';
import { findTask, titleOf } from '../tasks/queries.ts';

/** It is done and not landed, and its agent has not gone on to other work, so it can be handed in again. */
export function canReopen(state: State, goal: Task): boolean {
  const isReady = !goal.parent && goal.state === 'done' && goal.commit !== null && !goal.landed;
  return isReady && findAgent(state, goal.agent)?.task === goal.id;
}

/** The operator has changed a goal that was over. It is checked and reviewed again, at no cost to its agent. */
export function handInEdited(change: Change, id: string, footing: Footing): void {
  const goal = change.task(id);
  const agent = change.agent(goal.agent);
  // The check or a gate may send it back.
  if (agent.stopped !== null) wake(change, agent);
  withdraw(change, (decision) => decision.task === id);
  change.emit({ type: 'goal.moved', task: id, footing });
  steer(change, id, { waived: [], rounds: 0 });
  if (!goal.judged)
    change.emit({ type: 'task.judged', task: id, role: goal.role, verdict: null, reason: 'The operator edited it.' });
  change.emit({ type: 'task.reopened', task: id, state: 'running' });
  change.emit({ type: 'task.submitted', task: id, submission: change.state.seq + 1 });
}

/** Lets in a file that was held back. With a footing it has been added to the goal's commit; without, it was there. */
export function letIn(
  change: Change,
  { id, path, footing }: { id: string; path: string; footing: Footing | null },
): void {
  const goal = goalOf(change.state, id);
  if (goal.landed || isOpen(goal) || goal.state === 'cancelled')
    throw new Refusal(
      'cannot-let-in',
      `${id} is ${goal.landed ? 'landed' : goal.state}. A file is let in once its goal has ended, and before it is landed.`,
    );
  steer(change, id, { letIn: [...(goal.course.letIn ?? []), path] });
  if (!footing) return;
  if (findAgent(change.state, goal.agent)?.task !== id)
    throw new Refusal(
      'agent-moved-on',
      `${goal.agent} has gone on to other work, so ${id} can no longer be changed. Copy the file yourself.`,
    );
  change.emit({ type: 'goal.held', task: id, files: (goal.held ?? []).filter((file) => file.path !== path) });
  handInEdited(change, id, footing);
}

export function requireLanded({ id, parent, goal, landed }: Task): string {
  if (parent) throw new Refusal('not-a-goal', `${id} is a subtask, and reached you through its goal. Unland ${goal}.`);
  if (!landed) throw new Refusal('not-landed', `${id} is not landed, so there is nothing to revert.`);
  return landed;
}

/**
 * A landing has been reverted by `footing.base`, and the goal's work put back on top of that. It waits for the operator
 * again, unless their comment sets it to work. `goal` is its record, since it may have left the live state, and
 * `within` the goals that were landed with it.
 */
export function unlanded(
  change: Change,
  input: { goal: Task; within: string[]; footing: Footing; comment?: string },
): void {
  const { goal, within, footing, comment } = input;
  const { id } = goal;
  requireLanded(goal);
  if (!findTask(change.state, id)) change.emit({ type: 'task.restored', record: goal });
  for (const task of [id, ...within])
    change.emit({ type: 'goal.unlanded', task, revert: footing.base, into: task === id ? null : id });
  change.emit({ type: 'goal.moved', task: id, footing });
  if (comment !== undefined) {
    amend(change, { id, text: comment });
    tell(change, goal.agent, `${id} was landed and then reverted. Your files hold its work on top of that revert.`);
    return;
  }
  openDecision(change, {
    subject: { type: 'landing' },
    agent: canReopen(change.state, change.task(id)) ? goal.agent : null,
    task: id,
    text: `Land ${id} "${titleOf(goal, 60)}" again? It was reverted in ${shortCommit(footing.base)}.`,
    detail: goal.result ?? '',
  });
}

/** Amends a finished goal into which the operator's branch has just been merged. */
export function caughtUp(change: Change, { footing, ...input }: Input<'amend'> & { footing: Footing }): string[] {
  change.emit({ type: 'goal.moved', task: input.id, footing });
  const told = amend(change, input);
  const conflicts =
    footing.conflicts.length > 0
      ? ` The two conflict in ${footing.conflicts.join(', ')}. Both sides' intent must hold there, with no marker left.`
      : '';
  tell(
    change,
    change.task(input.id).agent,
    `The operator's branch has moved since ${input.id} began, and is now merged into its work.${conflicts}`,
  );
  return told;
}

import { OPERATOR, SUPERVISOR } from '../../protocol/agent.ts';
import type { Input } from '../../protocol/commands.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { isOpen, type Task } from '../../protocol/task.ts';
import { headline } from '../../protocol/text.ts';
import { findAgent } from '../agents/names.ts';
import { wake } from '../agents/stop.ts';
import type { Change } from '../change.ts';
import { withdraw } from '../decisions/open.ts';
import { post, tell } from '../mail/post.ts';
import { retract } from '../tasks/ending.ts';
import { amendmentFor, isBeneath } from '../tasks/queries.ts';
import { goalOf, steer } from './course.ts';

/** Enough for a reviewer's brief to stay short. */
const KEPT_REMARKS = 10;

/** Changes what a task asks for. No closing, approval or waiver that came before speaks for the new wording. */
export function amend(change: Change, { id, text }: Input<'amend'>): string[] {
  const task = change.task(id);
  if (task.review || task.submission?.merge)
    throw new Refusal(
      'amend-the-goal',
      `${id} is ${task.review ? "a gate's review" : 'being merged'}. Amend its goal, ${task.goal}.`,
    );
  if (!isOpen(task)) reopen(change, task);
  const goal = goalOf(change.state, id);
  retract(change, change.task(id));
  retract(change, goal);
  change.emit({ type: 'task.amended', task: id, text });
  if (goal.id !== id) change.emit({ type: 'task.amended', task: goal.id, text: amendmentFor(id, text) });
  steer(change, id, { waived: [], rounds: 0, bereaved: null });
  withdraw(change, (decision) => decision.task === goal.id && decision.subject.type === 'hold');
  // One that has not begun finds it in its brief.
  const concerned = change.state.tasks.filter(
    (other) =>
      isOpen(other) && other.briefed && !other.review && (other.id === goal.id || isBeneath(change.state, other, id)),
  );
  for (const other of concerned) {
    const then =
      other.id === id
        ? 'Bring the work into line with it, and close again.'
        : 'Change your own work only if this bears on it.';
    post(change, { from: OPERATOR, to: other.agent, type: 'answer', text: `I am amending ${id}: ${text}\n\n${then}` });
  }
  return concerned.map(({ agent }) => agent);
}

/** What the operator types to a worker may change the work, so its boss and its reviewers hear of it. */
export function overheard(change: Change, task: Task, typed: string): void {
  const goal = goalOf(change.state, task.id);
  if (goal.course.bereaved === task.agent) steer(change, goal.id, { bereaved: null });
  if (typed === task.text) return;
  steer(change, goal.id, {
    remarks: [...goal.course.remarks, `To ${task.agent} (${task.id}): ${headline(typed, 500)}`].slice(-KEPT_REMARKS),
  });
  if (task.parent && task.dispatcher !== SUPERVISOR)
    tell(
      change,
      task.dispatcher,
      `The operator typed this in the pane of ${task.agent} (${task.id}), which is acting on it:\n\n${typed}`,
    );
}

/** A goal that is ready, but not landed, can still be changed. */
function reopen(change: Change, task: Task): void {
  const agent = findAgent(change.state, task.agent);
  if (task.duty && task.dispatcher === SUPERVISOR)
    throw new Refusal(
      'is-a-duty',
      `${task.id} was laid out by the supervisor, which has gone on without it. Dispatch a new goal.`,
    );
  if (task.parent || task.state !== 'done' || task.landed || agent?.task !== task.id) {
    const remedy = task.parent
      ? `Amend its goal, ${task.goal}`
      : task.state === 'done'
        ? 'Dispatch a new goal'
        : `\`revive ${task.agent}\` first`;
    throw new Refusal(
      'cannot-amend',
      `${task.id} is ${task.landed ? 'landed' : task.state}, and cannot be amended. ${remedy}.`,
    );
  }
  withdraw(change, (decision) => decision.task === task.id);
  if (agent.stopped !== null) wake(change, agent);
  change.emit({ type: 'task.reopened', task: task.id, state: 'queued' });
}

import type { Input } from '../../protocol/commands.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { isOpen, reportsToSupervisor, type Task } from '../../protocol/task.ts';
import { headline } from '../../protocol/text.ts';
import { findAgent } from '../agents/names.ts';
import { wake } from '../agents/restart.ts';
import type { Change } from '../change.ts';
import { withdraw } from '../decisions/open.ts';
import { postAnswer, tell } from '../mail/post.ts';
import { retract } from '../tasks/ending.ts';
import { amendmentFor, isBeneath } from '../tasks/queries.ts';
import { goalOf, updateGoalSettings } from './settings.ts';

/** How many of the operator's typed prompts a goal keeps. Every reviewer has to read them. */
const KEPT_REMARKS = 10;

/** Adds instructions to a task. Earlier final reports, approvals and waivers no longer count. */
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
  updateGoalSettings(change, id, { waived: [], rounds: 0, bereaved: null });
  withdraw(change, (decision) => decision.task === goal.id && decision.subject.type === 'hold');
  // Mail only the tasks that have started. The rest get the amendment with their instructions.
  const concerned = change.state.tasks.filter(
    (other) =>
      isOpen(other) && other.briefed && !other.review && (other.id === goal.id || isBeneath(change.state, other, id)),
  );
  for (const other of concerned) {
    const then =
      other.id === id
        ? 'Update your work to match this amendment, then give your final report again.'
        : 'Change your own work only if this amendment affects it.';
    postAnswer(change, other.agent, `I am amending ${id}: ${text}\n\n${then}`);
  }
  return concerned.map(({ agent }) => agent);
}

/** Tells a task's dispatcher and reviewers what the operator typed in its agent's pane. */
export function relayTypedPrompt(change: Change, task: Task, typed: string): void {
  const goal = goalOf(change.state, task.id);
  if (goal.course.bereaved === task.agent) updateGoalSettings(change, goal.id, { bereaved: null });
  if (typed === task.text) return;
  updateGoalSettings(change, goal.id, {
    remarks: [...goal.course.remarks, `To ${task.agent} (${task.id}): ${headline(typed, 500)}`].slice(-KEPT_REMARKS),
  });
  if (task.parent && !reportsToSupervisor(task))
    tell(
      change,
      task.dispatcher,
      `The operator typed this in the pane of ${task.agent} (${task.id}), which is acting on it:\n\n${typed}`,
    );
}

function reopen(change: Change, task: Task): void {
  const agent = findAgent(change.state, task.agent);
  if (task.duty && reportsToSupervisor(task))
    throw new Refusal(
      'is-a-duty',
      `${task.id} was created by the supervisor, which no longer needs it. Dispatch a new goal.`,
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
  wake(change, agent);
  change.emit({ type: 'task.reopened', task: task.id, state: 'queued' });
}

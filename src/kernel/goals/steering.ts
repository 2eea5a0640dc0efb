import { OPERATOR } from '../../protocol/agent.ts';
import type { Input } from '../../protocol/commands.ts';
import { Refusal } from '../../protocol/refusal.ts';
import type { State } from '../../protocol/state.ts';
import { isOpen, type Task } from '../../protocol/task.ts';
import { headline } from '../../protocol/text.ts';
import { agentUnder, requireNotKilledByOperator, wake } from '../agents/control.ts';
import { createAgent, roleFor } from '../agents/create.ts';
import { findAgent, freeName } from '../agents/names.ts';
import type { Change } from '../change.ts';
import { withdraw } from '../decisions/open.ts';
import { post, tell } from '../mail/post.ts';
import { withoutOutside } from '../outside/frame.ts';
import { markCopies } from '../outside/recognise.ts';
import { createTask } from '../tasks/create.ts';
import { endTask } from '../tasks/ending.ts';
import { findTask } from '../tasks/queries.ts';
import { retract } from '../tasks/verify.ts';
import { goalOf, steer } from './course.ts';

/** Enough for a reviewer's brief to stay short. */
const KEPT_REMARKS = 10;

/** Changes what a task asks for. No closing, approval or waiver that came before speaks for the new wording. */
export function amend(change: Change, { id, text }: Input<'amend'>): string[] {
  const task = change.task(id);
  if (!isOpen(task)) reopen(change, task);
  const goal = goalOf(change.state, id);
  retract(change, change.task(id));
  retract(change, goal);
  change.emit({ type: 'task.amended', task: id, text });
  if (goal.id !== id) change.emit({ type: 'task.amended', task: goal.id, text: `For ${id}: ${text}` });
  steer(change, id, { waived: [], rounds: 0, bereaved: null });
  withdraw(change, (decision) => decision.task === goal.id && decision.subject.type === 'hold');
  // One that has not begun finds it in its brief.
  const concerned = change.state.tasks.filter(
    (other) => isOpen(other) && other.briefed && (other.id === goal.id || isBeneath(change.state, other, id)),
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
  if (task.parent && !task.review)
    tell(
      change,
      task.dispatcher,
      `The operator typed this in the pane of ${task.agent} (${task.id}), which is acting on it:\n\n${typed}`,
    );
}

/** Ends a task and all beneath it. What was merged stays on the goal's branch, and the rest on its own. */
export function cancel(change: Change, { id }: Input<'cancel'>): string[] {
  const { caller } = change.context;
  const task = change.task(id);
  agentUnder(change.state, caller, task.agent);
  const open = change.state.tasks.filter((other) => isOpen(other) && isBeneath(change.state, other, id));
  if (open.length === 0) throw new Refusal(`${id} is already ${task.state}.`);
  if (task.submission?.merge)
    throw new Refusal(`${id} has passed its check and is being merged, so it is too late to cancel it.`);
  const result = `${caller === OPERATOR ? 'The operator' : caller} cancelled ${id}.`;
  for (const other of open) {
    if (isOpen(change.task(other.id)) && !other.submission?.merge)
      endTask(change, other.id, { state: 'cancelled', result, quiet: other.id !== id || task.dispatcher === caller });
  }
  if (caller === OPERATOR && task.parent && !task.review) steer(change, id, { bereaved: task.dispatcher });
  return open.map((other) => other.id);
}

/** Gives a task that failed or was cancelled to a new agent, as a new task on which its dependents now depend. */
export function reassign(change: Change, input: Input<'reassign'>): string {
  const { state, context } = change;
  const task = change.task(input.id);
  const before = agentUnder(state, context.caller, task.agent);
  const parent = findTask(state, task.parent) ?? null;
  if (isOpen(task) || task.state === 'done' || task.review)
    throw new Refusal(
      `${task.id} is ${task.review ? "a gate's review" : task.state}. Only work that failed or was cancelled is reassigned.`,
    );
  if (parent && parent.state !== 'running')
    throw new Refusal(`${task.id} was part of ${parent.id}, which is ${parent.state}.`);
  if (context.caller !== OPERATOR) requireNotKilledByOperator(before);
  const role = input.role === undefined ? { name: before.role, access: before.access } : roleFor(change, input.role);
  if (role.access !== task.access)
    throw new Refusal(`${task.id} is for a role with ${task.access} access, and ${role.name} has ${role.access}.`);
  const name = freeName(state, role.name);
  createAgent(change, {
    name,
    role: role.name,
    access: role.access,
    specialty: role.name === before.role ? before.specialty : null,
    standing: false,
    parent: parent?.agent ?? null,
  });
  const { criteria, context: reading, files, output, priority, dependsOn, skills, check, origin, source } = task;
  const text = [
    task.text,
    ...task.amendments,
    `An earlier try, ${task.id}, is ${task.state}${task.branch ? `, and \`diff ${task.id}\` shows its work` : ''}: ${headline(withoutOutside(markCopies(state, task.result ?? '')), 1000)}`,
  ].join('\n\n');
  const course = task.course && { ...task.course, rounds: 0, waived: [], costUsd: 0 };
  const id = createTask(change, change.agent(name), parent, {
    text,
    criteria,
    context: reading,
    files,
    output,
    priority,
    dependsOn,
    skills,
    check,
    origin,
    source,
    course,
    issue: task.issue,
  });
  change.emit({ type: 'task.superseded', task: task.id, by: id });
  return id;
}

/** A goal that is ready, but not landed, can still be changed. */
function reopen(change: Change, task: Task): void {
  const agent = findAgent(change.state, task.agent);
  if (task.parent || task.state !== 'done' || task.landed || agent?.task !== task.id) {
    const remedy = task.parent
      ? `Amend its goal, ${task.goal}`
      : task.state === 'done'
        ? 'Dispatch a new goal'
        : `\`revive ${task.agent}\` first`;
    throw new Refusal(`${task.id} is ${task.landed ? 'landed' : task.state}, and cannot be amended. ${remedy}.`);
  }
  withdraw(change, (decision) => decision.task === task.id);
  if (agent.stopped !== null) wake(change, agent);
  change.emit({ type: 'task.reopened', task: task.id, state: 'queued' });
}

function isBeneath(state: State, task: Task | undefined, id: string): boolean {
  return task !== undefined && (task.id === id || isBeneath(state, findTask(state, task.parent), id));
}

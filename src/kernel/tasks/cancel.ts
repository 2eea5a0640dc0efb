import { type Agent, OPERATOR, SUPERVISOR } from '../../protocol/agent.ts';
import type { Input } from '../../protocol/commands.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { isOpen, type Task } from '../../protocol/task.ts';
import { headline } from '../../protocol/text.ts';
import { requireNotKilledByOperator } from '../agents/control.ts';
import { createAgent, roleFor } from '../agents/create.ts';
import { freeName } from '../agents/names.ts';
import { stopAgent } from '../agents/stop.ts';
import type { Change } from '../change.ts';
import { steer } from '../goals/course.ts';
import { isReplacement } from '../goals/holds.ts';
import { withoutOutside } from '../outside/frame.ts';
import { markCopies } from '../outside/recognise.ts';
import { requireInService } from '../roles/service.ts';
import { sameTaker } from './assignee.ts';
import { createTask } from './create.ts';
import { endTask } from './ending.ts';
import { findTask, isBeneath, requireNoSuccessor } from './queries.ts';

/** Ends a task and all beneath it. What was merged stays on the goal's branch, and the rest on its own. */
export function cancel(change: Change, { id }: Input<'cancel'>): string[] {
  const { caller } = change.context;
  const task = taskUnderCaller(change, id);
  const open = change.state.tasks.filter((other) => isOpen(other) && isBeneath(change.state, other, id));
  if (open.length === 0) throw new Refusal('task-ended', `${id} is already ${task.state}.`);
  if (task.submission?.merge)
    throw new Refusal(
      'being-merged',
      `${id} has passed its check and is being merged, so it is too late to cancel it.`,
    );
  const bereaves = caller === OPERATOR && task.parent !== null && task.dispatcher !== SUPERVISOR && isOpen(task);
  const result = `${caller === OPERATOR ? 'The operator' : caller} cancelled ${id}.${bereaves ? ' Do not replace it unless they ask.' : ''}`;
  if (bereaves) {
    if (!change.agent(task.agent).standing) stopAgent(change, task.agent, 'killed by the operator', true);
    steer(change, id, { bereaved: task.dispatcher });
  }
  for (const other of open) {
    // Its merge may already have moved the branch. If not, the task ends when that is known.
    if (other.submission?.merge) stopAgent(change, other.agent, `${id} is cancelled`);
    else if (isOpen(change.task(other.id)))
      endTask(change, other.id, { state: 'cancelled', result, quiet: other.dispatcher === caller });
  }
  return open.map((other) => other.id);
}

/** Gives a task that failed or was cancelled to a new agent, as a new task on which its dependents now depend. */
export function reassign(change: Change, input: Input<'reassign'>): string {
  const { state, context } = change;
  const task = taskUnderCaller(change, input.id);
  const before = change.agent(task.agent);
  const parent = findTask(state, task.parent) ?? null;
  if (isOpen(task) || task.state === 'done' || task.review)
    throw new Refusal(
      'cannot-reassign',
      `${task.id} is ${task.review ? "a gate's review" : task.state}. Only work that failed or was cancelled is reassigned.`,
    );
  if (task.duty)
    throw new Refusal(
      'is-a-duty',
      `${task.id} was laid out by the supervisor, and only dispatched work is reassigned.`,
    );
  requireNoSuccessor(task);
  if (parent && parent.state !== 'running')
    throw new Refusal('parent-not-running', `${task.id} was part of ${parent.id}, which is ${parent.state}.`);
  if (context.caller !== OPERATOR) requireNotKilledByOperator(before);
  const agent = sameTaker(change, task, parent, input.role) ?? newTaker(change, task, parent, input.role);
  const { criteria, context: reading, files, output, priority, dependsOn, skills, check, origin } = task;
  const byAgent = context.caller !== OPERATOR;
  const text = [
    task.text,
    ...task.amendments,
    `An earlier try, ${task.id}, is ${task.state}${task.branch ? `, and \`diff ${task.id}\` shows its work` : ''}: ${headline(withoutOutside(markCopies(state, task.result ?? '')), 1000)}`,
  ].join('\n\n');
  const course = task.course && { ...task.course, rounds: 0, waived: [], bereaved: null, costUsd: 0 };
  const id = createTask(change, agent, parent, {
    text,
    title: task.title,
    criteria,
    context: reading,
    files,
    output,
    priority,
    dependsOn,
    skills,
    check,
    origin,
    environment: task.environment,
    // Or else an agent could try a pattern's step again and again, beyond any cap.
    source: byAgent ? 'dispatch' : task.source,
    replaces: byAgent && parent !== null && isReplacement(state, parent, agent.access),
    course,
    issue: task.issue,
    budgetUsd: task.budgetUsd,
  });
  change.emit({ type: 'task.superseded', task: task.id, by: id });
  return id;
}

function newTaker(change: Change, task: Task, parent: Task | null, wanted: string | undefined): Agent {
  const before = change.agent(task.agent);
  const role = wanted === undefined ? { name: before.role, access: before.access } : roleFor(change, wanted);
  requireInService(change, role.name);
  if (role.access !== task.access)
    throw new Refusal(
      'wrong-access',
      `${task.id} is for a role with ${task.access} access, and ${role.name} has ${role.access}.`,
    );
  const name = freeName(change.state, role.name);
  createAgent(change, {
    name,
    role: role.name,
    access: role.access,
    specialty: role.name === before.role ? before.specialty : null,
    engine: before.engine ?? undefined,
    standing: false,
    parent: parent?.agent ?? null,
  });
  return change.agent(name);
}

function taskUnderCaller(change: Change, id: string): Task {
  const { state, context } = change;
  const task = change.task(id);
  if (context.caller !== OPERATOR && !isBeneath(state, findTask(state, task.parent), change.agent(context.caller).task))
    throw new Refusal(
      'not-a-descendant',
      `${id} is not beneath your task. You may only do this to work that you dispatched.`,
    );
  if (context.caller !== OPERATOR && task.dispatcher === SUPERVISOR)
    throw new Refusal('operator-only', `${id} is the supervisor's task, and only the operator may end it.`);
  return task;
}

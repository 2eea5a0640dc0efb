import { type Agent, OPERATOR } from '../../protocol/agent.ts';
import type { Input } from '../../protocol/commands.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { isOpen, reportsToSupervisor, type Task, TaskOrder } from '../../protocol/task.ts';
import { headline } from '../../protocol/text.ts';
import { requireNotKilledByOperator, revive } from '../agents/control.ts';
import { createAgent, roleFor } from '../agents/create.ts';
import { freeName } from '../agents/names.ts';
import { stopAgent } from '../agents/restart.ts';
import type { Change } from '../change.ts';
import { openDecision, withdraw } from '../decisions/open.ts';
import { isReplacement } from '../goals/holds.ts';
import { updateGoalSettings } from '../goals/settings.ts';
import { tell } from '../mail/post.ts';
import { markCopies, withoutOutside } from '../outside/frame.ts';
import { requireAvailable } from '../roles.ts';
import { isCutOff } from '../teams.ts';
import { sameAssignee } from './assignee.ts';
import { createTask } from './create.ts';
import { endTask } from './ending.ts';
import { findTask, isBeneath, lostDependency, openTasks, requireNoSuccessor, taskUnderCaller } from './queries.ts';
import { holdOf } from './waits.ts';

/** Cancels a task and its subtasks. Merged work stays on the goal's branch, and the rest on each task's branch. */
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
  const killsWorker = caller === OPERATOR && task.parent !== null && !reportsToSupervisor(task) && isOpen(task);
  const result = `${caller === OPERATOR ? 'The operator' : caller} cancelled ${id}.${killsWorker ? ' Do not replace it unless they ask.' : ''}`;
  if (killsWorker) {
    if (!change.agent(task.agent).standing) stopAgent(change, task.agent, 'killed by the operator', true);
    updateGoalSettings(change, id, { bereaved: task.dispatcher });
  }
  for (const other of open) {
    // A merge under way may have moved the branch, so stop the agent but leave its task open.
    if (other.submission?.merge) stopAgent(change, other.agent, `${id} is cancelled`);
    else if (isOpen(change.task(other.id)))
      endTask(change, other.id, { state: 'cancelled', result, quiet: other.dispatcher === caller });
  }
  return open.map((other) => other.id);
}

/** Retries a failed or cancelled task as a new task. Its dependents then wait for the new task. */
export function reassign(change: Change, input: Input<'reassign'>): string {
  const { state, context } = change;
  const task = taskUnderCaller(change, input.id);
  const before = change.agent(task.agent);
  const parent = findTask(state, task.parent) ?? null;
  if (isOpen(task) || task.state === 'done' || task.review)
    throw new Refusal(
      'cannot-reassign',
      `${task.id} is ${task.review ? "a gate's review" : task.state}. Only failed or cancelled work can be reassigned.`,
    );
  if (task.duty)
    throw new Refusal(
      'is-a-duty',
      `${task.id} was created by the supervisor. Only dispatched tasks can be reassigned.`,
    );
  requireNoSuccessor(task);
  if (parent && parent.state !== 'running')
    throw new Refusal('parent-not-running', `${task.id} was part of ${parent.id}, which is ${parent.state}.`);
  if (context.caller !== OPERATOR) requireNotKilledByOperator(before);
  const agent = sameAssignee(change, task, parent, input.role) ?? newAssignee(change, task, parent, input.role);

  const byAgent = context.caller !== OPERATOR;
  const text = [
    task.text,
    ...(task.revisions ?? []),
    ...task.amendments,
    `An earlier try, ${task.id}, is ${task.state}${task.branch ? `, and \`diff ${task.id}\` shows its work` : ''}: ${headline(withoutOutside(markCopies(state, task.result ?? '')), 1000)}`,
  ].join('\n\n');
  const course = task.course && { ...task.course, rounds: 0, waived: [], bereaved: null, costUsd: 0 };
  const id = createTask(change, agent, parent, {
    ...TaskOrder.omit({ dispatcher: true }).parse(task),
    text,
    // Count an agent's retry toward the goal's task limit, or it could retry without end.
    source: byAgent ? 'dispatch' : task.source,
    replaces: byAgent && parent !== null && isReplacement(state, parent, agent.access),
    course,
  });
  change.emit({ type: 'task.superseded', task: task.id, by: id });
  return id;
}

function newAssignee(change: Change, task: Task, parent: Task | null, wanted: string | undefined): Agent {
  const before = change.agent(task.agent);
  const role = wanted === undefined ? { name: before.role, access: before.access } : roleFor(change, wanted);
  requireAvailable(change, role.name);
  if (role.access !== task.access)
    throw new Refusal(
      'wrong-access',
      `${task.id} is for a role with ${task.access} access, and ${role.name} has ${role.access} access.`,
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

/** Tells a dispatcher, once, that a queued task's dependency failed or was cancelled. The task stays queued. */
export function reportStranded(change: Change): void {
  for (const { id } of openTasks(change.state).filter(({ state }) => state === 'queued')) {
    const task = change.task(id);
    const lost = task.state === 'queued' ? lostDependency(change.state, task) : undefined;
    const parent = findTask(change.state, task.parent);
    // Cancel the task if its parent is no longer running: nobody is left to fix the dependency.
    if (lost && parent && parent.state !== 'running' && parent.state !== 'queued') {
      endTask(change, id, {
        state: 'cancelled',
        result: `This task depends on ${lost.id}, which is ${lost.state}.`,
        quiet: isOpen(parent),
      });
    } else if ((lost?.id ?? null) !== task.strandedBy) {
      change.emit({ type: 'task.stranded', task: id, by: lost?.id ?? null });
      withdraw(change, (decision) => decision.task === id && decision.subject.type === 'stranded');
      if (lost) report(change, task, lost);
    }
  }
}

/** After a goal ends, cancels queued subtasks that still lack approval or a base commit. */
export function cancelOrphans(change: Change): void {
  for (const { id, goal, parent } of openTasks(change.state).filter((task) => task.state === 'queued' && task.parent)) {
    const above = change.task(goal);
    if (isOpen(above) || !isOpen(change.task(id))) continue;
    if (findTask(change.state, parent)?.base === null || holdOf(change.state, change.task(id)))
      endTask(change, id, {
        state: 'cancelled',
        result: `This task had not started, and its goal ${goal} is ${above.state}.`,
      });
  }
}

export function retryDependency(change: Change, id: string): void {
  const lost = change.task(change.task(id).strandedBy ?? '');
  const { name, task, stopped } = change.agent(lost.agent);
  if (task !== lost.id || stopped === null)
    throw new Refusal(
      'agent-moved-on',
      `${name} is no longer assigned to ${lost.id}, so it cannot retry that task. \`nexus-tui reassign ${lost.id}\` gives the task to a new agent.`,
    );
  // Refuse a retry on an unlinked team, and keep the question open. The retry would fail, and is offered only once.
  if (isCutOff(change.state, change.agent(name)))
    throw new Refusal(
      'link-ended',
      `${lost.id} went to a team that is no longer linked. Reconnect with \`nexus-tui link\`, or answer "cancel" to drop the task that depends on it.`,
    );
  revive(change, { agent: name });
}

function report(change: Change, task: Task, lost: Task): void {
  const cause = `${task.id} (${task.agent}) cannot start: it depends on ${lost.id}, which is ${lost.state}.`;
  if (task.dispatcher !== OPERATOR) {
    tell(
      change,
      task.dispatcher,
      `${cause} Retry with \`revive ${lost.agent}\`, give ${lost.id} to a new agent with \`reassign\`, or \`cancel\` ${task.id}. If you finish your own task first, ${task.id} is cancelled.`,
    );
    return;
  }
  const detail = `"retry" revives ${lost.agent}. \`nexus-tui reassign ${lost.id}\` gives it to a new agent.`;
  openDecision(change, {
    subject: { type: 'stranded' },
    task: task.id,
    text: cause,
    detail,
    options: ['retry', 'cancel'],
  });
}

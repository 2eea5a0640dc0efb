import { type Agent, OPERATOR } from '../../protocol/agent.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { isOpen, type Origin, type Task } from '../../protocol/task.ts';
import { wake } from '../agents/control.ts';
import { callersTask } from '../agents/create.ts';
import type { Change } from '../change.ts';
import { approve } from '../decisions/approvals.ts';
import { type Assignment, assignee } from './assignee.ts';
import { findTask, openTaskOf, unlandedWork } from './queries.ts';

/** A goal from the operator, starting at `origin`, or a subtask from an agent. Gives the task's id. */
export function dispatch(change: Change, input: Assignment & { origin: Origin | null }): string {
  const parent = callersTask(change);
  const given = parent ? parent.origin : input.origin;
  const agent = assignee(change, input, parent, given === null);
  for (const id of input.dependsOn ?? []) requireDependable(change, id, parent);
  const check = input.check?.trim() ?? null;
  if (check && !parent) approve(change, { text: check, approved: true });
  const earlier = parent ? undefined : unlandedWork(change.state, agent.name);
  return createTask(change, agent, parent, {
    text: input.task,
    dependsOn: [...new Set([...(input.dependsOn ?? []), ...(earlier ? [earlier.id] : [])])],
    skills: [...new Set(input.skills)],
    check,
    origin: earlier && !given?.snapshot ? earlier.origin : given,
  });
}

/** The operator has spoken to an agent. If it has no open task, their words are its new goal, whose id this gives. */
export function address(change: Change, input: { agent: string; text: string; origin: Origin | null }): string | null {
  const agent = change.agent(input.agent);
  if (openTaskOf(change.state, agent)) return null;
  if (agent.stopped !== null) wake(change, agent);
  const earlier = unlandedWork(change.state, agent.name);
  return createTask(change, agent, null, {
    text: input.text,
    dependsOn: earlier ? [earlier.id] : [],
    skills: [],
    check: null,
    origin: earlier?.origin ?? input.origin,
  });
}

function createTask(
  change: Change,
  agent: Agent,
  parent: Task | null,
  fields: Pick<Task, 'text' | 'dependsOn' | 'skills' | 'check' | 'origin'>,
): string {
  const id = `t${change.state.counters.task + 1}`;
  change.emit({
    type: 'task.created',
    record: {
      id,
      parent: parent?.id ?? null,
      goal: parent?.goal ?? id,
      depth: (parent?.depth ?? 0) + 1,
      ...fields,
      role: agent.role,
      access: agent.access,
      agent: agent.name,
      dispatcher: parent?.agent ?? OPERATOR,
      state: 'queued',
      createdAt: change.context.at,
      endedAt: null,
      base: null,
      branch: null,
      tip: null,
      briefed: false,
      closing: null,
      reminders: 0,
      returns: 0,
      judged: false,
      conflicts: [],
      submission: null,
      result: null,
      commit: null,
      verification: null,
      landed: null,
    },
  });
  return id;
}

/** Only an earlier sibling will do, which rules out a cycle, and a wait for an ancestor that itself waits for us. */
function requireDependable(change: Change, id: string, parent: Task | null): void {
  const task = findTask(change.state, id);
  if (!task || task.parent !== (parent?.id ?? null)) {
    throw new Refusal(
      `A task can depend only on ${parent ? 'another that you dispatched' : 'a recent goal'}, and "${id}" is not one.`,
    );
  }
  if (!isOpen(task) && task.state !== 'done')
    throw new Refusal(`${id} is ${task.state}, so a task that depends on it would never start.`);
}

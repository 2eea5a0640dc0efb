import { type Agent, OPERATOR } from '../../protocol/agent.ts';
import type { Hold } from '../../protocol/decision.ts';
import { type OpenMessage, splitAddress } from '../../protocol/mail.ts';
import type { State } from '../../protocol/state.ts';
import { isOpen, type Task } from '../../protocol/task.ts';
import { findAgent } from '../agents/names.ts';
import { decisionKind, dutyKind, features } from '../extensions.ts';
import { TASK_CAPS } from '../goals/modes.ts';
import { goalOf } from '../goals/settings.ts';
import { unread } from '../mail/post.ts';
import { activeWriters, overlaps } from './overlap.ts';
import { dependenciesOf, lostDependency, subtasksOf } from './queries.ts';

export type Awaited = { subtasks: Task[]; questions: OpenMessage[]; others: string[]; operator: boolean };

export function awaited(state: State, agent: Agent): Awaited {
  return {
    subtasks: subtasksOf(state, agent.task).filter(
      (task) => isOpen(task) && dutyKind(task)?.parent !== 'ignores' && !isStranded(state, task),
    ),
    questions: state.mail.filter(
      ({ from, to, type }) =>
        from === agent.name && type === 'question' && (findAgent(state, to)?.stopped === null || splitAddress(to)),
    ),
    others: features().flatMap(({ waits }) => waits?.of(state, agent) ?? []),
    operator: state.decisions.some(
      (decision) => decision.agent === agent.name && decisionKind(decision.subject).origin === 'syscall',
    ),
  };
}

function isStranded(state: State, task: Task): boolean {
  const waiting = new Set(task.state === 'queued' ? [task] : []);
  for (const each of waiting) {
    if (lostDependency(state, each)) return true;
    for (const other of dependenciesOf(state, each)) if (other.state === 'queued') waiting.add(other);
  }
  return false;
}

/** A task that must end before this one starts: a dependency, or a writer that shares its files or folder. */
export function taskAhead(state: State, task: Task): Task | undefined {
  const dependency = dependenciesOf(state, task).find((other) => other.state !== 'done');
  if (dependency || task.access !== 'write') return dependency;
  return activeWriters(state).find((other) =>
    task.origin === null ? other.origin === null && other.site === task.site : overlaps(task, other),
  );
}

export function holdOf(state: State, task: Task): Hold | null {
  if (task.state !== 'queued' || task.review || dutyKind(task)?.parent === 'ignores') return null;
  const { id, course, access } = goalOf(state, task.id);
  // Until the plan is approved, only the goal's planner may run, since it must write the plan.
  if (
    course.planning === 'writers' ? task.access === 'write' : course.planning && (task.id !== id || access !== 'plan')
  )
    return 'plan';
  if (task.replaces && course.bereaved !== null) return 'replacement';
  const cap = TASK_CAPS[course.mode] + course.extraTasks;
  return task.parent && state.tasks.length > cap && counted(state, id).indexOf(task) >= cap ? 'cap' : null;
}

/** The subtasks that count toward a goal's task limit: all that agents dispatched, except those cancelled unstarted. */
export function counted(state: State, goal: string): Task[] {
  return state.tasks.filter(
    (task) =>
      task.goal === goal &&
      task.parent &&
      task.source === 'dispatch' &&
      (task.state !== 'cancelled' || task.base !== null),
  );
}

/** Whether to delay starting a goal's agent, to save cost, until its preset subtasks have ended. */
export function awaitsPattern(state: State, goal: Task): boolean {
  if (goal.briefed || goal.parent) return false;
  const steps = subtasksOf(state, goal.id).filter(
    (task) => task.source === 'pattern' || dutyKind(task)?.parent === 'starts after',
  );
  const needed =
    steps.some(({ strandedBy }) => strandedBy) ||
    features().some(({ waits }) => waits?.on(state, goal.agent)) ||
    unread(state, goal.agent).some(({ from, type }) => from === OPERATOR || type === 'question');
  return steps.some(isOpen) && !needed;
}

export function waitsOnOthers(state: State, agent: Agent): boolean {
  const { subtasks, questions, others, operator } = awaited(state, agent);
  return subtasks.length > 0 || questions.length > 0 || others.length > 0 || operator;
}

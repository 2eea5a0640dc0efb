import type { Agent } from '../../protocol/agent.ts';
import { OPERATOR } from '../../protocol/agent.ts';
import type { GoalPlace } from '../../protocol/place.ts';
import { Refusal } from '../../protocol/refusal.ts';
import type { State } from '../../protocol/state.ts';
import { isOpen, reportsToSupervisor, type Task } from '../../protocol/task.ts';
import { endAtWord, firstSentence, headline } from '../../protocol/text.ts';
import type { Change } from '../change.ts';
import { derived } from '../lists.ts';
import { withoutOutside } from '../outside/frame.ts';

/** Tasks by id, cached per task list: every command looks up many, and the list seldom changes. */
const indexOf = derived((tasks: Task[]) => new Map<string | null, Task>(tasks.map((task) => [task.id, task])));
const openIn = derived((tasks: Task[]) => tasks.filter(isOpen));

/** Do not call this on an immer draft, whose list changes in place and would leave the cache stale. */
export function findTask({ tasks }: State, id: string | null): Task | undefined {
  return indexOf(tasks).get(id);
}

/** The tasks that have not ended. The result is cached, so do not call this on an immer draft. */
export function openTasks({ tasks }: State): readonly Task[] {
  return openIn(tasks);
}

export function taskWithId(state: State, id: string): Task {
  const task = findTask(state, id);
  if (!task) throw unknownTask(id);
  return task;
}

export function unknownTask(id: string): Refusal {
  return new Refusal(
    'task-not-found',
    `There is no task "${headline(id, 20)}". \`status\` lists the tasks; an id looks like t3.`,
  );
}

export function openTaskOf(state: State, agent: Agent): Task | undefined {
  const task = findTask(state, agent.task);
  return task && isOpen(task) ? task : undefined;
}

export function subtasksOf(state: State, id: string | null): Task[] {
  return state.tasks.filter((task) => id !== null && task.parent === id);
}

export function isBeneath(state: State, task: Task | undefined, id: string | null): boolean {
  return task !== undefined && (task.id === id || isBeneath(state, findTask(state, task.parent), id));
}

/** The commit that a reading or planning task's checkout should be moved to. Null if the checkout does not move. */
export function followedCommit(state: State, task: Task): string | null {
  if (task.review) return task.origin && task.review.commit;
  if (task.access === 'write' || (task.parent && findTask(state, task.parent)?.access !== 'plan')) return null;
  return findTask(state, task.goal)?.tip ?? null;
}

/** Whether the agent may edit files. In a shared folder it may only while its task is running. */
export function mayWrite(state: State, agent: Agent): boolean {
  return agent.access === 'write' && (!agent.workspace?.shared || openTaskOf(state, agent)?.state === 'running');
}

/** An agent's last finished task, if it is not landed yet. The agent's next goal starts from that work. */
export function unlandedWork(state: State, agent: string): Task | undefined {
  const last = state.tasks.findLast(
    (task) => task.agent === agent && !task.restored && task.state === 'done' && task.commit !== null,
  );
  return last?.origin && !findTask(state, last.goal)?.landed ? last : undefined;
}

export function dependenciesOf(state: State, task: Task): Task[] {
  return task.dependsOn.flatMap((id) => findTask(state, id) ?? []);
}

export function lostDependency(state: State, task: Task): Task | undefined {
  return dependenciesOf(state, task).find((other) => !isOpen(other) && other.state !== 'done');
}

export function inheritedWork(state: State, goal: Task): { task: Task; commit: string }[] {
  return dependenciesOf(state, goal).flatMap(passedOnBy);
}

/** The commit that dependent tasks start from: the task's own, or else the one it inherited. */
export function passedOnBy(task: Task): { task: Task; commit: string }[] {
  const commit = task.commit ?? (task.dependsOn.length > 0 ? task.base : null);
  return task.origin && commit ? [{ task, commit }] : [];
}

/** A task's one-line title. Agents may see it, so untrusted text is removed. */
export function titleOf({ title, text }: Task, length: number): string {
  const whole = title ? headline(withoutOutside(title), length + 2) : firstSentence(withoutOutside(text));
  const short = endAtWord(whole, length);
  return short === whole ? whole : `${endAtWord(whole, length - 1)}…`;
}

export function requireNoSuccessor({ id, successor }: Task): void {
  if (successor)
    throw new Refusal(
      'already-reassigned',
      `${id} was reassigned as ${successor}. Use ${successor}, or the work would be done twice.`,
    );
}

export function amendmentFor(id: string, text: string): string {
  return `For ${id}: ${text}`;
}

export function taskUnderCaller(change: Change, id: string): Task {
  const { state, context } = change;
  const task = change.task(id);
  if (context.caller !== OPERATOR && !isBeneath(state, findTask(state, task.parent), change.agent(context.caller).task))
    throw new Refusal(
      'not-a-descendant',
      `${id} is not one of your subtasks. You may only do this to work that you dispatched.`,
    );
  if (context.caller !== OPERATOR && reportsToSupervisor(task))
    throw new Refusal('operator-only', `${id} is the supervisor's task, and only the operator may end it.`);
  return task;
}

/** Where the checks of a task's goal run, if not on this machine. */
export function placeOfGoal(state: State, task: Task | undefined): GoalPlace | undefined {
  return (task?.course ?? findTask(state, task?.goal ?? null)?.course)?.place;
}

/** Where a task's agent runs, if not on this machine. A boss stays here. */
export function placeOfTask(state: State, task: Task | undefined): GoalPlace | undefined {
  return task?.access === 'plan' ? undefined : placeOfGoal(state, task);
}

export function placeOfAgent(state: State, agent: Agent): GoalPlace | undefined {
  return placeOfTask(state, findTask(state, agent.task));
}

import type { Agent } from '../../protocol/agent.ts';
import { Refusal } from '../../protocol/refusal.ts';
import type { State } from '../../protocol/state.ts';
import { isOpen, type Task } from '../../protocol/task.ts';
import { endAtWord, firstSentence, headline } from '../../protocol/text.ts';
import { derived } from '../lists.ts';
import { withoutOutside } from '../outside/frame.ts';

/** Cached by list identity, because the steps after every command look up tasks often and the list seldom changes. */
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

/** Whether a task is the one with that id, or was dispatched under it at any depth. */
export function isBeneath(state: State, task: Task | undefined, id: string | null): boolean {
  return task !== undefined && (task.id === id || isBeneath(state, findTask(state, task.parent), id));
}

/** The commit that a planner's or reader's worktree follows. Null for a writer, and for a reader of a snapshot. */
export function followedCommit(state: State, task: Task): string | null {
  if (task.review) return task.origin && task.review.commit;
  if (task.access === 'write' || (task.parent && findTask(state, task.parent)?.access !== 'plan')) return null;
  return findTask(state, task.goal)?.tip ?? null;
}

/** In a shared folder, only the one writer whose task is running may write. */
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

/** A dependency that failed or was cancelled, so that the task cannot start. */
export function lostDependency(state: State, task: Task): Task | undefined {
  return dependenciesOf(state, task).find((other) => !isOpen(other) && other.state !== 'done');
}

export function inheritedWork(state: State, goal: Task): { task: Task; commit: string }[] {
  return dependenciesOf(state, goal).flatMap(passedOnBy);
}

/** The commit that a task gives its dependents. A task that changed nothing gives the commit that it inherited. */
export function passedOnBy(task: Task): { task: Task; commit: string }[] {
  const commit = task.commit ?? (task.dependsOn.length > 0 ? task.base : null);
  return task.origin && commit ? [{ task, commit }] : [];
}

/** A task's one-line title. Agents may see it, so outside text is removed. */
export function titleOf({ title, text }: Task, length: number): string {
  const whole = title ? headline(withoutOutside(title), length + 2) : firstSentence(withoutOutside(text));
  const short = endAtWord(whole, length);
  return short === whole ? whole : `${endAtWord(whole, length - 1)}…`;
}

export function requireNoSuccessor({ id, successor }: Task): void {
  if (successor)
    throw new Refusal(
      'already-reassigned',
      `${id} was reassigned as ${successor}, and the work would be done twice. Use that one.`,
    );
}

export function amendmentFor(id: string, text: string): string {
  return `For ${id}: ${text}`;
}

import { type HeldFile, heldLines } from '../../protocol/held.ts';
import type { Task } from '../../protocol/task.ts';
import type { Change } from '../change.ts';
import { tell } from '../mail/post.ts';
import { inheritedWork } from './queries.ts';

export type Held = { worktree: string; files: HeldFile[] };

/** Records what one worktree of a goal now holds back. An earlier goal of the same agent stops naming what is gone. */
export function held(change: Change, { goal, worktree, files }: Held & { goal: string }): void {
  const key = (list: HeldFile[]): string => JSON.stringify(list.map((file) => JSON.stringify(file)).sort());
  const paths = new Set(files.map(({ path }) => path));
  for (const { id, held: before = [] } of change.state.tasks.filter((task) => task.id === goal || task.held)) {
    const kept = before.filter((file) => file.worktree !== worktree || (id !== goal && paths.has(file.path)));
    const now = id === goal ? [...kept, ...files] : kept;
    if (key(before) !== key(now)) change.emit({ type: 'goal.held', task: id, files: now });
  }
}

/** A goal that builds on others lands their work too, and so answers for what they hold back. */
export function inheritHeld(change: Change, goal: Task): void {
  const sources = inheritedWork(change.state, goal).map(({ task }) => change.task(task.goal));
  const files = sources.flatMap(({ landed, held = [] }) => (landed ? [] : held.filter(({ submodule }) => !submodule)));
  if (!goal.parent && files.length > 0) change.emit({ type: 'goal.held', task: goal.id, files: [...new Set(files)] });
}

/** The first time that a worker's files are held back, its task goes back to it, at no cost to its tries. Says if it did. */
export function returnOnce(change: Change, task: Task, { worktree, files }: Held): boolean {
  const isTold = change.state.tasks.some((each) => each.held?.some((file) => file.worktree === worktree));
  held(change, { goal: task.goal, worktree, files });
  if (isTold || files.length === 0 || change.agent(task.agent).link) return false;
  change.emit({ type: 'task.returned', task: task.id, returns: task.returns, conflicts: task.conflicts });
  const lines = [
    `These are held back from the commit of ${task.id}:`,
    ...heldLines(files).map((line) => `- ${line}`),
    '',
    'If a file is part of the work, take the secret out of it. Delete one that is not needed, and leave one that is only for local use. Then close again. What you leave stays in your worktree and is named to the operator, who can let it in. You will not be asked again.',
  ];
  tell(change, task.agent, lines.join('\n'));
  return true;
}

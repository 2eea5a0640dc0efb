import { type HeldFile, heldLines } from '../../protocol/held.ts';
import type { Task } from '../../protocol/task.ts';
import type { Change } from '../change.ts';
import { tell } from '../mail/post.ts';

export type Held = { worktree: string; files: HeldFile[] };

/** Records what one worktree of a goal now holds back. */
export function held(change: Change, { goal, worktree, files }: Held & { goal: string }): void {
  const before = change.task(goal).held ?? [];
  const now = [...before.filter((file) => file.worktree !== worktree), ...files];
  const key = (list: HeldFile[]): string => JSON.stringify(list.map((file) => JSON.stringify(file)).sort());
  if (key(before) !== key(now)) change.emit({ type: 'goal.held', task: goal, files: now });
}

/** The first time that a worker's files are held back, its task goes back to it, at no cost to its tries. Says if it did. */
export function returnOnce(change: Change, task: Task, { worktree, files }: Held): boolean {
  const isTold = change.task(task.goal).held?.some((file) => file.worktree === worktree);
  held(change, { goal: task.goal, worktree, files });
  if (isTold || files.length === 0 || change.agent(task.agent).link) return false;
  change.emit({ type: 'task.returned', task: task.id, returns: task.returns, conflicts: task.conflicts });
  const lines = [
    `These are held back from the commit of ${task.id}:`,
    ...heldLines(files).map((line) => `- ${line}`),
    '',
    'Delete what is not part of the work, and take any secret out of a file that is. Then close again. What you leave stays out of the commit, and is named to the operator, who decides about it: say in your result if it is needed. You will not be asked again.',
  ];
  tell(change, task.agent, lines.join('\n'));
  return true;
}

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
    'If a file is part of the work, take the secret out of it. Delete one that is not needed, and leave one that is only for local use. Then close again. What you leave stays in your worktree and is named to the operator, who can let it in. You will not be asked again.',
  ];
  tell(change, task.agent, lines.join('\n'));
  return true;
}

import type { CheckResult, Submission, Task } from '../../protocol/task.ts';
import type { Change } from '../change.ts';
import { tell } from '../mail/post.ts';
import { concernsIn } from './concerns.ts';
import { accept, sendBack } from './conclude.ts';
import { endTask } from './ending.ts';
import { type Held, inheritHeld, returnOnce } from './held.ts';
import { touched } from './overlap.ts';
import { findTask } from './queries.ts';
import { nextStep } from './steps.ts';

/** A runner's report names its submission, and is ignored if the task has moved on since. */
export type Report = { task: string; submission: number };

export function based(
  change: Change,
  input: { task: string; base: string; branch: string | null; subjects?: string[] },
): void {
  change.emit({ type: 'task.based', ...input });
  inheritHeld(change, change.task(input.task));
}

export function synced(change: Change, input: { task: string; base: string; conflicts: string[] }): void {
  change.emit({ type: 'task.synced', ...input });
}

/** `unresolved` lists files that still hold the conflict markers that we put there. `fault` is any other reason not to take it. */
export function committed(
  change: Change,
  input: Report & {
    commit: string;
    files: string[];
    unresolved: string[];
    fault?: string | null;
    tampering?: string[];
    rewritten?: string[];
    hooks?: string[];
    held?: Held;
  },
): void {
  const task = reportedTask(change, input);
  if (!task) return;
  if (input.unresolved.length > 0) {
    sendBack(change, task, `Conflict markers are still in ${input.unresolved.join(', ')}.`, input.unresolved);
    return;
  }
  if (input.held && returnOnce(change, task, input.held)) return;
  if (input.fault) {
    sendBack(change, task, input.fault, []);
    return;
  }
  // In a shared folder others' edits show too, so a planner has changed something only if its workers have.
  const own = task.origin !== null || task.access === 'write' || changedBeneath(change, task);
  if (task.origin) touched(change, { task: task.id, files: input.files });
  const concerns = concernsIn(task, input.files, input);
  change.emit({ type: 'task.committed', task: task.id, commit: input.commit, files: own ? input.files : [], concerns });
}

export function checked(change: Change, input: Report & { result: CheckResult }): void {
  const task = reportedTask(change, input);
  if (task) change.emit({ type: 'task.checked', task: task.id, role: task.role, result: input.result });
}

export function baseChecked(change: Change, input: { commit: string; command: string; passed: boolean }): void {
  change.emit({ type: 'base.checked', ...input });
}

/** Journals the merge before the branch moves. Null withdraws one that lost its compare-and-swap. */
export function merging(change: Change, input: Report & Pick<Submission, 'merge'>): void {
  const task = reportedTask(change, input);
  if (!task) return;
  change.emit({ type: 'task.merging', task: task.id, merge: input.merge });
  // It was spared only because the branch might already have moved.
  if (!input.merge && isAbandoned(change, task))
    endTask(change, task.id, { state: 'cancelled', result: 'It was stopped before its work was merged.' });
}

export function merged(change: Change, input: Report): void {
  const task = reportedTask(change, input);
  if (!task?.submission) return;
  const step = nextStep(change.state, change.context.config, task, task.submission);
  // This commit is now the base of whatever comes next.
  for (const { command, passed } of task.submission.results)
    baseChecked(change, { commit: task.submission.commit ?? '', command, passed });
  accept(
    change,
    task,
    step.type === 'accepted' ? step : { verification: 'unverified', remark: 'The check was changed while it merged.' },
  );
}

/** The goal's branch has been merged into the worktree cleanly. The result is committed and checked in turn. */
export function combined(change: Change, input: Report): void {
  if (reportedTask(change, input)) change.emit({ type: 'task.combined', task: input.task });
}

/** The goal's branch has been merged into the worktree, with conflicts. That is nobody's fault. */
export function conflicted(change: Change, input: Report & { files: string[] }): void {
  const task = reportedTask(change, input);
  if (!task) return;
  change.emit({ type: 'task.returned', task: task.id, returns: task.returns, conflicts: input.files });
  tell(
    change,
    task.agent,
    `Other work reached the goal's branch first, and ${task.id} conflicts with it in ${input.files.join(', ')}. That work is now merged into your worktree. Edit those files so that both sides' intent holds and no marker is left, then close again. You need not run git.`,
  );
}

/** Git or the disk failed. The work stays where it is. */
export function faulted(change: Change, input: Report & { reason: string }): void {
  const task = reportedTask(change, input);
  if (task)
    endTask(change, task.id, {
      state: 'failed',
      result: `The supervisor could not finish it: ${input.reason}`,
      blameless: true,
    });
}

function changedBeneath(change: Change, task: Task): boolean {
  return change.state.tasks.some(
    (other) => other.goal === task.id && other.access === 'write' && (other.commit !== null || other.state !== 'done'),
  );
}

function isAbandoned(change: Change, task: Task): boolean {
  const crashed = change.state.decisions.some(({ agent, subject }) => agent === task.agent && subject.type === 'exit');
  const parent = findTask(change.state, task.parent);
  return (
    (change.agent(task.agent).stopped !== null && !crashed) || parent?.state === 'done' || parent?.state === 'failed'
  );
}

function reportedTask(change: Change, report: Report): Task | undefined {
  const task = findTask(change.state, report.task);
  return task?.submission?.id === report.submission ? task : undefined;
}

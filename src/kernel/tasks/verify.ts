import { OPERATOR } from '../../protocol/agent.ts';
import { MAX_RETURNS } from '../../protocol/limits.ts';
import { type CheckResult, isOpen, type Submission, type Task } from '../../protocol/task.ts';
import { count } from '../../protocol/text.ts';
import type { Verdict } from '../../protocol/trust.ts';
import type { Change } from '../change.ts';
import { openDecision } from '../decisions/open.ts';
import { passGates } from '../goals/reviews.ts';
import { tell } from '../mail/post.ts';
import { unread } from '../mail/queries.ts';
import { endTask } from './ending.ts';
import { touched } from './overlap.ts';
import { findTask, subtasksOf } from './queries.ts';
import { needsMerge, nextStep, type Step } from './steps.ts';

/** A runner's report names its submission, and is ignored if the task has moved on since. */
export type Report = { task: string; submission: number };

export function based(change: Change, input: { task: string; base: string; branch: string | null }): void {
  change.emit({ type: 'task.based', ...input });
}

export function synced(change: Change, input: { task: string; base: string; conflicts: string[] }): void {
  change.emit({ type: 'task.synced', ...input });
}

/** `unresolved` lists files that still hold the conflict markers that we put there. `fault` is any other reason not to take it. */
export function committed(
  change: Change,
  input: Report & { commit: string; files: string[]; unresolved: string[]; fault?: string | null },
): void {
  const task = reportedTask(change, input);
  if (!task) return;
  if (input.unresolved.length > 0) {
    sendBack(change, task, `Conflict markers are still in ${input.unresolved.join(', ')}.`, input.unresolved);
    return;
  }
  if (input.fault) {
    sendBack(change, task, input.fault, []);
    return;
  }
  // In a shared folder others' edits show too, so a planner has changed something only if its workers have.
  const own = task.origin !== null || task.access === 'write' || changedBeneath(change, task);
  if (task.origin) touched(change, { task: task.id, files: input.files });
  change.emit({ type: 'task.committed', task: task.id, commit: input.commit, files: own ? input.files : [] });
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
    });
}

/** Draws the conclusion of every submission that has all its results. */
export function conclude(change: Change): void {
  for (const { id } of change.state.tasks.filter(({ submission }) => submission && !submission.merge)) {
    const task = change.task(id);
    if (!task.submission) continue;
    // A check can take minutes, and once it passes the agent is no longer there to hear "wait, one more thing".
    if (unread(change.state, task.agent).some(({ from, notices }) => from === OPERATOR && notices === 0)) {
      retract(change, task);
      continue;
    }
    const step = nextStep(change.state, change.context.config, task, task.submission);
    if (step.type === 'failed') fail(change, task, step);
    if (step.type === 'accepted' && task.submission.results.length > 0)
      judge(change, task, step.verification === 'passed' ? 'confirmed' : null, step.remark);
    if (step.type !== 'unchanged' && (step.type !== 'accepted' || needsMerge(task))) continue;
    const gates = task.parent ? [] : passGates(change, id, task.submission);
    if (!gates) continue;
    const passed = gates.length > 0 ? `Gates: ${gates.map(({ name, state }) => `${name} ${state}`).join(', ')}.` : '';
    if (step.type === 'accepted') accept(change, task, { ...step, remark: `${step.remark} ${passed}`.trim() });
    else endTask(change, id, { state: 'done', result: summaryOf(change, task), evidence: passed });
  }
}

/** Takes a task back from its check, at no cost to its agent. A merge that is in the journal is left to finish. */
export function retract(change: Change, task: Task): void {
  if (task.submission && !task.submission.merge)
    change.emit({ type: 'task.reopened', task: task.id, state: 'running' });
}

function accept(
  change: Change,
  task: Task,
  { verification, remark }: Omit<Extract<Step, { type: 'accepted' }>, 'type'>,
): void {
  const files = task.submission?.files ?? [];
  const changed = task.origin ? `${count(files.length, 'file')} changed. ` : '';
  const evidence = `${verification === 'passed' ? 'Verified' : 'Unverified'}: ${changed}${remark}`;
  endTask(change, task.id, {
    state: 'done',
    result: summaryOf(change, task),
    commit: task.submission?.commit ?? null,
    verification,
    evidence,
  });
}

function fail(change: Change, task: Task, { result, refutes }: Extract<Step, { type: 'failed' }>): void {
  const blame = refutes || !task.origin ? '' : ' It failed before this task too, but a goal must pass it.';
  const together = task.submission?.combined
    ? " Your work fails only together with what reached the goal's branch first, which is now merged into your worktree."
    : '';
  // Giving up would leave the operator nothing to land.
  const wayOut =
    blame &&
    ' If mending it is no part of the goal, say so and close again as it is: after the last try the operator may waive it.';
  judge(change, task, refutes ? 'refuted' : null, `\`${result.command}\` failed.${blame}`);
  sendBack(
    change,
    task,
    `The check \`${result.command}\` failed on ${task.id}.${together}${blame}\n\n${result.output}`,
    [],
    wayOut,
  );
  const after = change.task(task.id);
  if (!isOpen(after) && !task.parent && task.origin) {
    const text = `${task.id} did not pass \`${result.command}\`. Waive the check, so that it can be landed?`;
    openDecision(change, { subject: { type: 'waiver' }, agent: null, task: task.id, text, detail: result.output });
  }
}

function sendBack(change: Change, task: Task, why: string, conflicts: string[], wayOut = ''): void {
  if (task.returns >= MAX_RETURNS) {
    endTask(change, task.id, {
      state: 'failed',
      result: `Sent back twice, to no avail. ${why}`,
      commit: task.submission?.commit ?? null,
    });
    return;
  }
  change.emit({ type: 'task.returned', task: task.id, returns: task.returns + 1, conflicts });
  const remedy =
    task.access === 'plan' ? 'Dispatch a fix, and close again once it is merged' : 'Fix the cause and close again';
  const last = task.returns + 1 === MAX_RETURNS ? ' This is the last try.' : '';
  tell(change, task.agent, `${why}\n\n${remedy}, or \`give-up\`.${wayOut}${last}`);
}

function judge(change: Change, task: Task, verdict: Verdict | null, reason: string): void {
  if (!task.judged) change.emit({ type: 'task.judged', task: task.id, role: task.role, verdict, reason });
}

/** What the agent said, and what it might have left unsaid. */
function summaryOf(change: Change, task: Task): string {
  const lost = subtasksOf(change.state, task.id).filter(({ state, review }) => state !== 'done' && !review);
  const footnote =
    lost.length > 0
      ? `\n\nSubtasks that were not done: ${lost.map(({ id, state }) => `${id} (${state})`).join(', ')}.`
      : '';
  return (task.closing?.summary || '(No summary was given.)') + footnote;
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

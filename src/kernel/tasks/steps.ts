import type { Config } from '../../protocol/config.ts';
import { CHECK_GATE } from '../../protocol/goal.ts';
import { passText } from '../../protocol/landing-text.ts';
import { memberInFolder } from '../../protocol/member.ts';
import type { State } from '../../protocol/state.ts';
import type { CheckResult, Submission, Task, Verification } from '../../protocol/task.ts';
import { byteLength } from '../../protocol/text.ts';
import { approvalOf } from '../decisions/open.ts';
import { features } from '../extensions.ts';
import { commandsOf } from '../goals/settings.ts';

/** The maximum total size of the paths passed to `taskCheck`. More would not fit a command line. */
const MAX_CHANGED_BYTES = 100_000;

/** A check to run. `files` holds the changed paths, if the command is the config's `taskCheck`. */
export type CheckStep = { command: string; files?: string[] };

/** What submitted work needs next. The first three kinds need I/O; the kernel handles the rest. */
export type SubmissionStep =
  | { type: 'commit' }
  | ({ type: 'check' } & CheckStep)
  /** Rerun a failed check on the task's starting commit, and cache the result under `label`. */
  | ({ type: 'check base'; label: string } & CheckStep)
  | { type: 'await approval' }
  | { type: 'delayed' }
  | { type: 'unchanged' }
  /** `refutes` is true only if the failure is known to be the task's fault. */
  | { type: 'failed'; result: CheckResult; refutes: boolean }
  | { type: 'accepted'; verification: Verification; remark: string };

/** The checks that a task must pass. Its own check comes first, because it is narrower. */
export function checksOf(state: State, task: Task, config: Config): string[] {
  const general = task.site
    ? memberInFolder(config, task.site)?.check
    : (quickCheckOf(state, task, config) ?? commandsOf(state, task, config).check);
  const commands = [task.check, general];
  return [...new Set(commands)].filter((command) => typeof command === 'string');
}

/** The `taskCheck` command, if it replaces the full check for this subtask. The goal still gets the full check. */
function quickCheckOf(state: State, task: Task, config: Config): string | undefined {
  const { taskCheck } = commandsOf(state, task, config);
  if (!taskCheck || !needsMerge(task) || approvalOf(state, taskCheck) === false) return undefined;
  return byteLength(task.submission?.files.join('\n') ?? '') > MAX_CHANGED_BYTES ? undefined : taskCheck;
}

export function nextStep(state: State, config: Config, task: Task, submission: Submission): SubmissionStep {
  if (features().some(({ delays }) => delays?.result?.(state, task))) return { type: 'delayed' };
  // A read-only or planning subtask has no changes to check. A goal has its subtasks' changes.
  if (task.access !== 'write' && task.parent) return { type: 'unchanged' };
  if (submission.commit === null) return { type: 'commit' };
  if (submission.files.length === 0) return { type: 'unchanged' };
  if (task.course?.waived.includes(CHECK_GATE))
    return { type: 'accepted', verification: 'waived', remark: 'The check failed, and you waived it.' };
  const remarks: string[] = [];
  let verification: Verification = 'unverified';
  for (const command of checksOf(state, task, config)) {
    const approved = approvalOf(state, command);
    if (approved === undefined) return { type: 'await approval' };
    if (!approved) {
      remarks.push(`The operator did not approve \`${command}\`, so it was not run.`);
      continue;
    }
    const result = submission.results.find((candidate) => candidate.command === command);
    const step = command === quickCheckOf(state, task, config) ? { command, files: submission.files } : { command };
    if (!result) return { type: 'check', ...step };
    if (result.passed) {
      verification = 'passed';
      remarks.push(`\`${command}\` ${passText(result)}.`);
      continue;
    }
    if (result.unprepared || result.stopped) return { type: 'failed', result, refutes: !result.unprepared };
    // Do not rerun on the base commit if the check is the task's own, or there is no such commit.
    if (command === task.check || !task.origin) return { type: 'failed', result, refutes: command === task.check };
    // A `taskCheck` result depends on the task's files, so cache it for each task.
    const label = step.files ? `${command} # ${task.id}` : command;
    const base = state.baseChecks.find((cached) => cached.commit === task.base && cached.command === label);
    if (!base) return { type: 'check base', ...step, label };
    if (base.passed || !task.parent) return { type: 'failed', result, refutes: base.passed };
    remarks.push(`\`${command}\` fails, as it did before this task. The goal must still pass it.`);
  }
  return { type: 'accepted', verification, remark: remarks.join(' ') || 'The project has no check, so none was run.' };
}

export function needsMerge(task: Task): boolean {
  return task.parent !== null && task.origin !== null;
}

/** Whether the task may merge now. Only one task at a time may check and move its goal's branch. */
export function isNextToMerge(state: State, task: Task): boolean {
  const head = state.tasks.find(
    ({ goal, submission }) => goal === task.goal && (submission?.combined || submission?.merge),
  );
  return !head || head.id === task.id;
}

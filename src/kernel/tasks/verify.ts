import { type HeldFile, heldLines } from '../../protocol/held.ts';
import { isHollow, type Proof, proofText } from '../../protocol/proof.ts';
import type { CheckResult, Submission, Task } from '../../protocol/task.ts';
import type { Change } from '../change.ts';
import { buildersOf, returnToBuilders } from '../goals/fixes.ts';
import { goalOf, updateGoalSettings } from '../goals/settings.ts';
import { tell } from '../mail/post.ts';
import { concernsIn } from './concerns.ts';
import { accept, sendBack } from './conclude.ts';
import { withholdCredit } from './credit.ts';
import { endTask } from './ending.ts';
import { touched } from './overlap.ts';
import { findTask, inheritedWork } from './queries.ts';
import { nextStep } from './steps.ts';

/** Says which submission a commit, check or merge result is for. Outdated results are ignored. */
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

/** Records a submission's commit. `unresolved` lists files with conflict markers, and `fault` is any other reason to reject it. */
export function committed(
  change: Change,
  input: Report & {
    commit: string;
    files: string[];
    unresolved: string[];
    fault?: string | null;
    tampering?: string[];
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
  // A shared folder shows other goals' edits too, so ignore them if this goal's workers made none.
  const own = task.origin !== null || task.access === 'write' || changedBeneath(change, task);
  if (task.origin) touched(change, { task: task.id, files: input.files });
  const concerns = concernsIn(task, input.files, input);
  change.emit({ type: 'task.committed', task: task.id, commit: input.commit, files: own ? input.files : [], concerns });
}

export function checked(change: Change, input: Report & { result: CheckResult }): void {
  const task = reportedTask(change, input);
  if (task) change.emit({ type: 'task.checked', task: task.id, role: task.role, result: input.result });
}

/** Records a goal's proof. The first time that its new tests prove nothing, the goal goes back to whoever wrote them. */
export function proved(change: Change, { proof, ...report }: Report & { proof: Proof }): void {
  if (!reportedTask(change, report)) return;
  change.emit({ type: 'goal.proved', task: report.task, proof });
  const goal = goalOf(change.state, report.task);
  const builders = buildersOf(change.state, goal);
  const wrote = (files: string[]): Task[] =>
    builders.filter(({ touched }) => touched.some((file) => files.includes(file)));
  for (const { id } of wrote(proof.broken.map(({ file }) => file))) withholdCredit(change, id);
  if (!isHollow(proof) || goal.course.toldOfProof || change.agent(goal.agent).link) return;
  updateGoalSettings(change, goal.id, { toldOfProof: true });
  const authors = wrote(proof.hollowFiles.length > 0 ? proof.hollowFiles : proof.newTestFiles);
  const text = `The check passed on ${goal.id}, but it has new tests that prove nothing.\n\n${proofText(proof)}`;
  const fixes = (authors.length > 0 ? authors : [builders.at(-1)]).map((builder) => ({ builder, text }));
  const order =
    'Add or fix a test, so that it fails without the change and asserts the right result. If no test can, as with a refactoring, say so in your result.';
  returnToBuilders(change, goal, fixes, {
    title: 'Make the tests prove the change',
    forBuilder: order,
    forGoal: `${goal.access === 'write' ? order : `Have a worker do this: ${order}`} Then give your final report again. You will not be asked twice.`,
  });
}

export function baseChecked(change: Change, input: { commit: string; command: string; passed: boolean }): void {
  change.emit({ type: 'base.checked', ...input });
}

/** Journals a merge before the goal's branch is updated. A null `merge` means that the update failed. */
export function merging(change: Change, input: Report & Pick<Submission, 'merge'>): void {
  const task = reportedTask(change, input);
  if (!task) return;
  change.emit({ type: 'task.merging', task: task.id, merge: input.merge });
  // If the task was stopped during the merge, which has now failed, finish cancelling it.
  if (!input.merge && isAbandoned(change, task))
    endTask(change, task.id, { state: 'cancelled', result: 'The task was stopped before its work was merged.' });
}

export function merged(change: Change, input: Report): void {
  const task = reportedTask(change, input);
  if (!task?.submission) return;
  const step = nextStep(change.state, change.context.config, task, task.submission);
  // Later tasks start from this commit, so cache its check results as their baseline.
  for (const { command, passed } of task.submission.results)
    baseChecked(change, { commit: task.submission.commit ?? '', command, passed });
  accept(
    change,
    task,
    step.type === 'accepted'
      ? step
      : { verification: 'unverified', remark: 'The check command was changed while this task was being merged.' },
  );
}

/** Records a clean merge of the goal's branch into a task's worktree. The result is then committed and checked. */
export function combined(change: Change, input: Report): void {
  if (reportedTask(change, input)) change.emit({ type: 'task.combined', task: input.task });
}

/** Sends a task back to resolve conflicts with the goal's branch. This does not use up an attempt. */
export function conflicted(change: Change, input: Report & { files: string[] }): void {
  const task = reportedTask(change, input);
  if (!task) return;
  change.emit({ type: 'task.returned', task: task.id, returns: task.returns, conflicts: input.files });
  tell(
    change,
    task.agent,
    `Other work reached the goal's branch first, and ${task.id} conflicts with it in ${input.files.join(', ')}. That work is now merged into your worktree. Edit those files to keep both sides' intent and remove the markers, then give your final report again. You need not run git.`,
  );
}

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
  if (task.course?.handOvers) return true;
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

export type Held = { worktree: string; files: HeldFile[] };

export function held(change: Change, { goal, worktree, files }: Held & { goal: string }): void {
  const key = (list: HeldFile[]): string => JSON.stringify(list.map((file) => JSON.stringify(file)).sort());
  const paths = new Set(files.map(({ path }) => path));
  for (const { id, held: before = [] } of change.state.tasks.filter((task) => task.id === goal || task.held)) {
    const kept = before.filter((file) => file.worktree !== worktree || (id !== goal && paths.has(file.path)));
    const now = id === goal ? [...kept, ...files] : kept;
    if (key(before) !== key(now)) change.emit({ type: 'goal.held', task: id, files: now });
  }
}

/** Copies the lists of withheld files from the unlanded goals that this goal builds on. */
function inheritHeld(change: Change, goal: Task): void {
  const sources = inheritedWork(change.state, goal).map(({ task }) => change.task(task.goal));
  const files = sources.flatMap(({ landed, held = [] }) => (landed ? [] : held.filter(({ submodule }) => !submodule)));
  if (!goal.parent && files.length > 0) change.emit({ type: 'goal.held', task: goal.id, files: [...new Set(files)] });
}

/** The first time that files are withheld from a commit, sends the task back and returns true. */
function returnOnce(change: Change, task: Task, { worktree, files }: Held): boolean {
  const isTold = change.state.tasks.some((each) => each.held?.some((file) => file.worktree === worktree));
  held(change, { goal: task.goal, worktree, files });
  if (isTold || files.length === 0 || change.agent(task.agent).link) return false;
  withholdCredit(change, task.id);
  change.emit({ type: 'task.returned', task: task.id, returns: task.returns, conflicts: task.conflicts });
  const lines = [
    `These are held back from the commit of ${task.id}:`,
    ...heldLines(files).map((line) => `- ${line}`),
    '',
    'For each withheld file: if the work needs the file, remove the secret. If the file is not needed, delete it. If it is only for local use, leave it. Then give your final report again. Files that you leave stay in your worktree and are listed for the operator, who can add them. You will not be asked again.',
  ];
  tell(change, task.agent, lines.join('\n'));
  return true;
}

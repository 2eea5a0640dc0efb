import { MAX_RETURNS } from '../../protocol/limits.ts';
import { isOpen, reportsToSupervisor, type Task } from '../../protocol/task.ts';
import { count, headline } from '../../protocol/text.ts';
import type { Change } from '../change.ts';
import { openDecision } from '../decisions/open.ts';
import { features } from '../extensions.ts';
import { passGates } from '../goals/pass-gates.ts';
import { awaitsProof, proofOf } from '../goals/proof.ts';
import { hasNewOperatorMail, tell } from '../mail/post.ts';
import { paragraphs } from '../prose.ts';
import { concernsOf, fileList, NOTHING_CHANGED, warningsOf } from './concerns.ts';
import { judge, withholdCredit } from './credit.ts';
import { endTask, retract } from './ending.ts';
import { openTasks, subtasksOf } from './queries.ts';
import { needsMerge, nextStep, type SubmissionStep } from './steps.ts';

type Accepted = Omit<Extract<SubmissionStep, { type: 'accepted' }>, 'type'>;

export function conclude(change: Change): void {
  for (const { id } of openTasks(change.state).filter(({ submission }) => submission && !submission.merge)) {
    const task = change.task(id);
    if (!task.submission) continue;
    // Withdraw the submission if the operator has just mailed the agent. Otherwise a passing check
    // would stop the agent before it read the mail.
    if (hasNewOperatorMail(change.state, task.agent)) {
      retract(change, task);
      continue;
    }
    const step = nextStep(change.state, change.context.config, task, task.submission);
    if (step.type === 'failed') fail(change, task, step);
    if (step.type === 'accepted' && needsMerge(task)) judgePass(change, task, step);
    if (step.type !== 'unchanged' && (step.type !== 'accepted' || needsMerge(task))) continue;
    // A goal's reviews start at once, and its proof is gathered beside them.
    const gates = task.parent ? [] : passGates(change, id, task.submission);
    if (!gates || awaitsProof(task, step)) continue;
    if (step.type === 'accepted') judgePass(change, task, step);
    const passed = gates.length > 0 ? `Gates: ${gates.map(({ name, state }) => `${name} ${state}`).join(', ')}.` : '';
    if (step.type === 'accepted') accept(change, task, { ...step, remark: `${step.remark} ${passed}`.trim() });
    else {
      const evidence = `${wasToChange(change, task) ? NOTHING_CHANGED : ''} ${passed}`.trim();
      endTask(change, id, { state: 'done', result: summaryOf(change, task), evidence });
    }
  }
}

export function accept(change: Change, task: Task, { verification, remark }: Accepted): void {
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

function fail(change: Change, task: Task, { result, refutes }: Extract<SubmissionStep, { type: 'failed' }>): void {
  const excuse = result.unprepared
    ? " It ran without the project's setup, which the operator skipped. If your changes broke the setup, fix them."
    : ' It failed before this task too, but a goal must pass it.';
  const blame = refutes || !task.origin ? '' : excuse;
  const together = task.submission?.combined
    ? " Your work fails only together with what reached the goal's branch first, which is now merged into your worktree."
    : '';
  const held = change.task(task.goal).held?.map(({ path }) => path) ?? [];
  const lacking = held.length > 0 && !task.parent ? ` The commit omits these held-back files: ${fileList(held)}.` : '';
  // Suggest resubmitting, because giving up would leave the operator nothing to land.
  const wayOut =
    blame &&
    ' If fixing this failure is not part of the goal, say so and give your final report again. After the last try, the operator may waive the check.';
  judge(change, task.id, refutes ? 'refuted' : null, `\`${result.command}\` failed.${blame}`);
  sendBack(
    change,
    task,
    `The check \`${result.command}\` failed on ${task.id}.${together}${blame}${lacking}\n\n${result.output}`,
    [],
    { wayOut, blameless: !refutes },
  );
  const after = change.task(task.id);
  if (!isOpen(after) && !task.parent && task.origin) {
    const text = `${task.id} did not pass \`${result.command}\`. Waive the check, so that it can be landed?`;
    openDecision(change, {
      subject: { type: 'waiver' },
      task: task.id,
      text,
      detail: paragraphs(warningsOf(after, []), result.output),
    });
  }
}

export function sendBack(
  change: Change,
  task: Task,
  why: string,
  conflicts: string[],
  { wayOut = '', blameless = false } = {},
): void {
  withholdCredit(change, task.id);
  if (task.returns >= MAX_RETURNS) {
    endTask(change, task.id, {
      state: 'failed',
      result: `Sent back twice, and still failing. ${why}`,
      commit: task.submission?.commit ?? null,
      blameless,
    });
    return;
  }
  change.emit({ type: 'task.returned', task: task.id, returns: task.returns + 1, conflicts });
  const remedy =
    task.access === 'plan'
      ? 'Dispatch a fix, and give your final report again once the fix is merged'
      : 'Fix the cause and give your final report again';
  const last = task.returns + 1 === MAX_RETURNS ? ' This is the last try.' : '';
  tell(change, task.agent, `${why}\n\n${remedy}, or \`give-up\`.${wayOut}${last}`);
  if (last && !blameless && !reportsToSupervisor(task)) offerQuestion(change, task, why);
}

/** Invites the dispatcher to clarify a task. Two failures often mean that the agent misread it without knowing. */
function offerQuestion(change: Change, { id, agent, dispatcher }: Task, why: string): void {
  tell(
    change,
    dispatcher,
    `${id} (${agent}) has been sent back twice, and has one try left. Is anything in its task unclear? If so, \`send\` ${agent} the answer now. The last reason: ${headline(why, 400)}`,
  );
}

/** Whether the task was meant to change files. If not, "nothing changed" is not worth reporting. */
function wasToChange({ state }: Change, { id }: Task): boolean {
  return state.tasks.some((task) => (task.id === id || task.goal === id) && task.access === 'write' && !task.duty);
}

/** A pass raises its role's trust score only if nothing was flagged, and the work has never been sent back. */
function judgePass(change: Change, task: Task, { verification, remark }: Accepted): void {
  const { results = [] } = task.submission ?? {};
  const isClean =
    verification === 'passed' &&
    task.source !== 'gate' &&
    !results.some(({ flaky }) => flaky) &&
    concernsOf(task, []).length === 0 &&
    proofOf(task)?.verdict !== 'changes-behaviour';
  if (results.length > 0) judge(change, task.id, isClean ? 'confirmed' : null, remark);
}

/** The agent's summary, plus the subtasks that were not done, which the agent might not mention. */
function summaryOf(change: Change, task: Task): string {
  const lost = subtasksOf(change.state, task.id).filter(
    ({ state, review, duty }) => state !== 'done' && !review && !duty,
  );
  const footnote =
    lost.length > 0
      ? `\n\nSubtasks that were not done: ${lost.map(({ id, state }) => `${id} (${state})`).join(', ')}.`
      : '';
  const summary = task.closing?.summary || '(No summary was given.)';
  return features().reduce((text, { results }) => results?.text(change.state, task, text) ?? text, summary) + footnote;
}

import {
  type Answered,
  admit,
  type Change,
  cancel,
  canReopen,
  concernsOf,
  evidenceOf,
  findTask,
  keepAsking,
  landed,
  openDecision,
  paragraphs,
  proofOf,
  type Quotation,
  remove,
  reopenForFix,
  subtasksOf,
  tell,
  titleOf,
  unacceptedTests,
  update,
  warningsOf,
  withdraw,
} from '../../../kernel/index.ts';
import { OPERATOR } from '../../../protocol/agent.ts';
import type { Decision } from '../../../protocol/decision.ts';
import type { Entry } from '../../../protocol/events.ts';
import type { BranchPosition } from '../../../protocol/landing.ts';
import { proofLine } from '../../../protocol/proof.ts';
import type { State } from '../../../protocol/state.ts';
import { isOpen, type Task } from '../../../protocol/task.ts';
import { count, headline } from '../../../protocol/text.ts';
import { numberOf, type Pull, type PullStatus } from '../records.ts';

export function pullOf(state: State, goal: string): Pull | undefined {
  return state.pulls.find((pull) => pull.goal === goal);
}

function set(change: Change, task: string, fields: Partial<Pull>): void {
  if (pullOf(change.state, task)) change.emit({ type: 'pull.changed', task, fields });
}

/** Records a push. A goal's first one starts following its pull request. */
export function proposed(change: Change, input: Pick<Pull, 'goal' | 'url' | 'branch' | 'commit' | 'within'>): void {
  const { goal: task, url, commit } = input;
  change.emit({ type: 'task.proposed', task, url });
  withdraw(change, (decision) => decision.task === task && decision.subject.type === 'landing');
  const fresh = { commit, stage: 'watching', status: null, fault: null, isAmended: false, declined: null } as const;
  if (pullOf(change.state, task)?.url === url) set(change, task, fresh);
  else
    change.emit({
      type: 'pull.opened',
      task,
      pull: { ...input, ...fresh, base: null, handled: [], rounds: 0, subject: '', startedAt: 0, mayPush: false },
    });
}

export function pullRead(change: Change, { goal, status }: { goal: string; status: PullStatus }): void {
  if (JSON.stringify(pullOf(change.state, goal)?.status) !== JSON.stringify(status)) set(change, goal, { status });
}

/** Something on a pull request that calls for a fix. `key` tells it from what has been handled. */
export type Fault = {
  key: string;
  kind: 'check' | 'comment' | 'conflict';
  quotation?: Quotation;
  /** GitHub would not say whether the comment's author has write access. */
  isUnvouched?: true;
};

const WANTED = {
  check: 'A check on it has failed. Find the cause in its log, and fix it. Do not weaken or skip the check.',
  comment:
    'People with write access have commented on it. Make the changes that are sound and within the goal, and answer each comment in your result.',
  conflict:
    "Its base branch has moved, and is now merged into your work. Keep both sides' intent, and leave no conflict marker.",
};
const SUBJECTS = {
  check: 'fix the failed check',
  comment: 'address the review comments',
  conflict: 'merge the base branch',
};

/** Whether a fix may start: the pull request has all of the goal's work, and nothing else is under way. */
export function isAtRest(state: State, { goal: id, stage, commit }: Pull): boolean {
  const goal = findTask(state, id);
  return stage === 'watching' && goal?.state === 'done' && goal.commit === commit;
}

/** Why the faults of a pull request cannot go to its builder, or null if they can. */
export function whyNoFix({ state, context }: Pick<Change, 'state' | 'context'>, pull: Pull): string | null {
  const goal = findTask(state, pull.goal);
  const limit = context.config.github?.fixRounds ?? 0;
  if (pull.rounds >= limit) return `It has had ${count(pull.rounds, 'round')} of fixes, which is the limit`;
  return goal && canReopen(state, goal) ? null : 'Its agent has gone on to other work';
}

/** Tells the operator of faults that nobody else will see to. */
export function faultsLeft(
  change: Change,
  { goal, faults, why }: { goal: string; faults: Fault[]; why: string },
): void {
  const pull = pullOf(change.state, goal);
  if (!pull) return;
  set(change, goal, { handled: [...pull.handled, ...faults.map(({ key }) => key)] });
  tell(
    change,
    OPERATOR,
    `Someone must ${subjectOf(faults)} on ${pull.url}, the pull request of ${goal}. ${why}.`,
    'trouble',
  );
}

/** Sends a goal back to work. `footing` puts it on the pull request's branch as that is now. */
export function fixPull(
  change: Change,
  { goal, faults, footing }: { goal: string; faults: Fault[]; footing: BranchPosition },
): void {
  const pull = pullOf(change.state, goal);
  if (!pull) return;
  const subject = subjectOf(faults).replace(/^./, (first) => first.toUpperCase());
  const handled = [...pull.handled, ...faults.map(({ key }) => key)];
  set(change, goal, {
    stage: 'fixing',
    handled,
    rounds: pull.rounds + 1,
    startedAt: change.context.at,
    subject,
    commit: footing.commit,
    base: footing.base,
  });
  change.emit({ type: 'goal.moved', task: goal, footing });
  // A review then opens on the fix alone.
  change.emit({ type: 'review.sent', task: goal, ids: [], seen: { from: footing.base, to: footing.commit } });
  const text = paragraphs(
    `${goal} is now pull request #${numberOf(pull)}, and your files are those of its branch. The supervisor pushes your fix.`,
    ...new Set(faults.map(({ kind }) => WANTED[kind])),
    footing.conflicts.length > 0 && `The conflicts are in ${footing.conflicts.join(', ')}.`,
    'If nothing should change, say why in your result.',
    ...faults.map(({ quotation }) => quotation && admit(change, quotation)),
  );
  reopenForFix(change, goal, { title: subject, text, conflicts: footing.conflicts.length > 0 });
}

function subjectOf(faults: Fault[]): string {
  return [...new Set(faults.map(({ kind }) => SUBJECTS[kind]))].join(' and ');
}

export function pushFailed(change: Change, { goal, fault }: { goal: string; fault: string }): void {
  if (pullOf(change.state, goal)?.stage === 'pushing') set(change, goal, { stage: 'asking', fault });
}

export function pushAnswered(change: Change, { task, choice }: Answered<'push'>): void {
  if (task)
    set(change, task, {
      stage: choice === 'no' ? 'watching' : 'pushing',
      ...(choice === 'no' && { declined: change.task(task).commit }),
      ...(choice === 'always' && { mayPush: true }),
    });
}

export function pullMerged(change: Change, { goal: id, commit }: { goal: string; commit: string }): void {
  const pull = pullOf(change.state, id);
  const goal = findTask(change.state, id);
  if (!pull || !goal) return;
  const name = `Pull request #${numberOf(pull)}`;
  // What the operator has asked for since the push is still wanted. A fix for the pull request is not.
  const isUnpushed = isOpen(goal) || (goal.state === 'done' && goal.commit !== pull.commit);
  const isFix = pull.stage !== 'watching' || (pull.declined !== null && pull.declined === goal.commit);
  if (isUnpushed && (pull.isAmended || !isFix)) {
    change.emit({ type: 'pull.dropped', task: id });
    tell(
      change,
      OPERATOR,
      `${name} was merged without the later changes to ${id}. Pull, and then \`pr ${id}\` opens another for them.`,
    );
    return;
  }
  if (isOpen(goal)) change.onBehalfOf(OPERATOR, () => cancel(change, { id }));
  set(change, id, { stage: 'merged' });
  const outcome = goal.state === 'done' ? undefined : { commit: pull.commit, result: `${name} was merged.` };
  landed(change, { task: id, commit, ...(outcome && { outcome }) });
  for (const other of pull.within.map((task) => findTask(change.state, task)))
    if (other?.state === 'done' && !other.landed) landed(change, { task: other.id, commit });
  const rest = isFix ? ` A fix was not pushed, and is kept on the branch ${goal.branch}.` : '';
  tell(change, OPERATOR, `${name} was merged, so ${id} is landed. \`git pull\` brings it here.${rest}`);
}

export function pullClosed(change: Change, { goal: id }: { goal: string }): void {
  const pull = pullOf(change.state, id);
  const goal = findTask(change.state, id);
  if (!pull || !goal) return;
  change.emit({ type: 'pull.dropped', task: id });
  const closed = `Pull request #${numberOf(pull)} was closed without a merge.`;
  if (goal.state !== 'done' || !goal.commit) {
    tell(change, OPERATOR, `${closed} ${id} is ${goal.state}.`);
    return;
  }
  withdraw(change, ({ task }) => task === id);
  openDecision(change, {
    subject: { type: 'landing' },
    agent: canReopen(change.state, goal) ? goal.agent : null,
    task: id,
    text: `${closed} Land ${id} "${titleOf(goal, 60)}" on your own branch?`,
    detail: `${pull.url}\n\nEither way its branch is kept. You can also send it back, and then open another with \`pr ${id}\`.`,
  });
}

export function pullForgotten(change: Change, { goal }: { goal: string }): void {
  if (pullOf(change.state, goal)) change.emit({ type: 'pull.dropped', task: goal });
}

/** Moves each fix on by the state of its goal, and asks the operator about those that are ready. */
export function followFixes(change: Change): void {
  for (const pull of change.state.pulls.filter(({ stage }) => stage !== 'merged')) {
    const { goal: id, stage } = pull;
    const goal = findTask(change.state, id);
    if (!goal || goal.landed) change.emit({ type: 'pull.dropped', task: id });
    else if (stage === 'watching') continue;
    else if (isOpen(goal)) {
      if (stage !== 'fixing') set(change, id, { stage: 'fixing' });
    } else if (goal.state !== 'done' || !goal.commit) set(change, id, { stage: 'watching' });
    else if (stage === 'fixing' && goal.commit === pull.commit && !pull.subject.includes(SUBJECTS.conflict.slice(1))) {
      set(change, id, { stage: 'watching' });
      tell(
        change,
        OPERATOR,
        `${id} changed nothing for pull request #${numberOf(pull)}. ${goal.agent} says:\n\n${goal.result}`,
      );
    } else if (stage === 'fixing')
      set(change, id, { stage: pull.mayPush && isRoutine(change.state, pull, goal) ? 'pushing' : 'asking' });
  }
  const questions = change.state.pulls
    .filter(({ stage }) => stage === 'asking')
    .map((pull) => ({
      matches: ({ subject, task }: Decision) => subject.type === 'push' && task === pull.goal,
      draft: () => pushQuestion(change.state, pull, change.task(pull.goal)),
    }));
  keepAsking(change, ['push'], questions);
}

/** Whether a fix has nothing that the operator would be warned of at a landing. */
function isRoutine(state: State, pull: Pull, goal: Task): boolean {
  const subtasks = subtasksOf(state, goal.id).filter(({ createdAt }) => createdAt >= pull.startedAt);
  const isFlagged =
    [goal, ...subtasks].some(({ closing }) => closing?.signals.flag) ||
    concernsOf(goal, subtasks).length > 0 ||
    unacceptedTests(state, goal).length > 0 ||
    Boolean(goal.held?.length);
  return goal.verification === 'passed' && !isFlagged;
}

function pushQuestion(state: State, pull: Pull, goal: Task): Parameters<typeof openDecision>[1] {
  const proof = proofOf(goal);
  const failed = pull.fault ? `The push failed: ${headline(pull.fault, 300)} ` : '';
  return {
    subject: { type: 'push' },
    task: goal.id,
    text: `${failed}Push the fix of ${goal.id} to pull request #${numberOf(pull)}? ${pull.subject}. ${evidenceOf(goal)}`,
    detail: paragraphs(
      `With always, later fixes that pass the check are pushed unasked. With no, \`pr ${goal.id}\` pushes it later.`,
      pull.fault && `This push confines your git hooks as checks are confined. \`pr ${goal.id}\` runs them unconfined.`,
      proof && proofLine(proof),
      warningsOf(goal, subtasksOf(state, goal.id)),
      goal.result,
    ),
    options: ['yes', 'always', 'no'],
  };
}

export function applyToPulls(state: State, entry: Entry): void {
  if (entry.type === 'pull.opened' || entry.type === 'pull.dropped')
    remove(state.pulls, ({ goal }) => goal === entry.task);
  if (entry.type === 'pull.opened') state.pulls.push(entry.pull);
  if (entry.type === 'task.amended') update(state.pulls, ({ goal }) => goal === entry.task, { isAmended: true });
  if (entry.type === 'pull.changed') update(state.pulls, ({ goal }) => goal === entry.task, entry.fields);
}

import type { Input } from '../../protocol/commands.ts';
import { heldLines } from '../../protocol/held.ts';
import { proofText, testList } from '../../protocol/proof.ts';
import { Refusal } from '../../protocol/refusal.ts';
import type { State } from '../../protocol/state.ts';
import type { Task } from '../../protocol/task.ts';
import { headline, shortCommit } from '../../protocol/text.ts';
import type { Change, RoleSummary } from '../change.ts';
import { withdraw } from '../decisions/open.ts';
import { paragraphs, quoted, withCaveats } from '../prose.ts';
import { AMENDMENT_HOLDS } from '../tasks/brief.ts';
import { concernsOf } from '../tasks/concerns.ts';
import { commission } from '../tasks/create.ts';
import { endTask } from '../tasks/ending.ts';
import { findTask, openTaskOf, openTasks, subtasksOf } from '../tasks/queries.ts';
import { buildersOf } from './fixes.ts';
import { currentReview, gatesOf, pointsFor, subjectOf } from './gates.ts';
import { pointsText, readRulings } from './points.ts';
import { isProving, MAX_ACCEPTED_BY_NAME, proofOf, unacceptedTests } from './proof.ts';
import { type Goal, goalOf } from './settings.ts';

/** Starts a review. Prefers the role's previous reviewer, which remembers what it asked for. */
export function startReview(change: Change, goal: Goal, role: RoleSummary): void {
  const { state } = change;
  if (!goal.submission?.commit) return;
  const { commit, id: submission } = goal.submission;
  const earlier = subtasksOf(state, goal.id).findLast(
    (task) => task.review && task.role === role.name && task.state === 'done',
  );
  const returning = earlier && state.agents.find(({ task }) => task === earlier.id);
  const points = pointsFor(state, change.context, goal, role.name);
  commission(change, goal, returning ?? role, {
    text: paragraphs(reviewText(state, goal, commit, earlier, returning !== undefined), pointsText(goal, points)),
    source: 'gate',
    review: {
      commit,
      subject: subjectOf(goal),
      submission,
      verdict: null,
      notes: '',
      builder: null,
      ...(points.length > 0 && { points }),
    },
  });
}

/** A verdict takes effect once the other tool calls of the same response have run. */
export function review(change: Change, { verdict, notes, builder }: Input<'review'>): string {
  const task = openTaskOf(change.state, change.agent(change.context.caller));
  if (!task?.review)
    throw new Refusal(
      'not-a-review',
      "Your task is not a goal's required review, so it takes no verdict. Put what you found in your result.",
    );
  const built = findTask(change.state, builder ?? null);
  if (builder !== undefined && (built?.goal !== task.goal || built.access !== 'write'))
    throw new Refusal(
      'invalid-builder',
      `\`builder\` must name a task that edits files in goal ${task.goal}, and ${headline(builder, 20)} does not. Omit \`builder\` if you are unsure which task made the change.`,
    );
  if (verdict === 'approve') requireInformed(change.state, task, notes);
  const goal = goalOf(change.state, task.goal);
  const points = task.review.points?.filter((point) => !goal.course.waived.includes(point));
  const against = points && readRulings(goal, points, notes, verdict === 'approve');
  change.emit({
    type: 'task.reviewed',
    task: task.id,
    review: { ...task.review, verdict, notes, builder: builder ?? null, ...(against && { against }) },
  });
  return task.review.commit;
}

/** Refuses an approval from a reviewer that has not seen the change, or has not accepted the tests that it breaks. */
function requireInformed(state: State, task: Task, notes: string): void {
  const goal = goalOf(state, task.goal);
  if (hasDiff(goal) && task.review?.diff !== 'seen')
    throw new Refusal(
      'diff-not-read',
      'You have not read the change yet, so this is not an approval. `inbox` has your task and the diff. Call `review` after you have read them.',
    );
  const unaccepted = unacceptedTests(state, goal, notes);
  if (unaccepted.length > 0)
    throw new Refusal(
      'tests-not-accepted',
      `This is not an approval yet. These old tests fail on the new code: ${testList(unaccepted, MAX_ACCEPTED_BY_NAME)}. ${howToAccept(goal)}`,
    );
}

export function hasDiff({ origin, submission }: Task): boolean {
  return origin !== null && (submission?.files.length ?? 0) > 0;
}

function howToAccept(goal: Task): string {
  const isMany = (proofOf(goal)?.broken.length ?? 0) > MAX_ACCEPTED_BY_NAME;
  return `To approve, name each broken test${isMany ? ', or its file,' : ''} in \`notes\`, and say why the goal calls for that change of behaviour. Otherwise ask for changes.`;
}

/** What a reviewer is told of its goal's proof. Empty if there will be none. */
export function proofForReviewer(goal: Task): string {
  const proof = proofOf(goal);
  if (!proof)
    return isProving(goal)
      ? 'The supervisor is still testing the tests. Do not wait: you will hear if an old test fails.'
      : '';
  const { broken, failedBefore, survivors } = proof;
  return paragraphs(
    `The supervisor tested the tests of ${goal.id}. ${proofText(proof)}`,
    broken.length > 0 && failedBefore.length > 0 && `These fail without the change: ${testList(failedBefore, 5)}.`,
    survivors.length > 0 &&
      'A planted fault is not in the work. It shows a gap in the tests, and you decide whether that gap matters.',
    broken.length > 0 && howToAccept(goal),
  );
}

/** Records that a tool call is returning the goal's diff to a reviewer, or that its first prompt had it (`seen`). */
export function diffSent(change: Change, { task: id, seen }: { task: string; seen?: boolean }): void {
  const review = findTask(change.state, id)?.review;
  if (review && !review.diff) change.emit({ type: 'review.shown', task: id, diff: seen ? 'seen' : 'sent' });
}

/** Runs when an agent's tool results go to its model. An approval in the same response as the diff is a blind one. */
export function resultsSeen(change: Change, agent: string): void {
  const { id = '', review } = openTaskOf(change.state, change.agent(agent)) ?? {};
  if (review?.diff === 'sent') change.emit({ type: 'review.shown', task: id, diff: 'seen' });
}

export function dropStaleReviews(change: Change): void {
  withdraw(
    change,
    ({ subject, task }) => subject.type === 'gate' && findTask(change.state, task)?.state !== 'reviewing',
  );
  for (const { id, goal: goalId, role } of openTasks(change.state).filter((task) => task.review)) {
    const goal = goalOf(change.state, goalId);
    const isWanted =
      currentReview(change.state, goal, role)?.id === id &&
      gatesOf(change.state, change.context, goal).some(({ name, state }) => name === role && state === 'reviewing');
    if (!isWanted) endTask(change, id, { state: 'cancelled', result: `${goalId} no longer waits for this review.` });
  }
}

/** The instructions for a reviewer. `earlier` is the same role's last review of this goal, and its agent `isBack`. */
function reviewText(state: State, goal: Goal, commit: string, earlier: Task | undefined, isBack: boolean): string {
  const changed = (goal.submission?.files.length ?? 0) > 0;
  const what = !changed
    ? 'It changed no file, so judge its result'
    : goal.origin
      ? `Your worktree holds ${shortCommit(commit)}. ${checkedText(goal)} Its diff follows this message`
      : 'The work is in the project folder';
  const builders = buildersOf(state, goal);
  const isNew = ({ createdAt }: Task): boolean => !isBack || createdAt >= (earlier?.createdAt ?? 0);
  // If the boss has not closed again, its report only repeats what that agent has read, and the builders' replies.
  const claim =
    isBack && goal.closing?.tree === '' ? '' : quoted(withCaveats(state, goal, goal.closing?.summary ?? ''));
  const fixes = earlier
    ? subtasksOf(state, goal.id).filter(
        (task) => task.source === 'gate' && !task.review && task.createdAt >= earlier.createdAt,
      )
    : [];
  return paragraphs(
    `Review goal ${goal.id} from your role's point of view; it cannot be landed until you approve. ${what}.`,
    'Call `review` with your verdict, which ends your task, so put all that you found in `notes`. Choose `changes` only for a fault that must be fixed before landing, and give its file, line and remedy in `notes`. Start a note about a line with its FILE:LINE, so that the operator sees it there. Matters of taste go in the notes of an approval.',
    section('The goal', [goal.text, ...goal.amendments.map((text) => `Amended by the operator: ${text}`)]),
    section('Its acceptance criteria', goal.criteria),
    goal.amendments.length > 0 && [goal, ...builders].some(({ criteria }) => criteria.length > 0) && AMENDMENT_HOLDS,
    section('Flagged by the supervisor; judge each', concernsOf(goal, subtasksOf(state, goal.id))),
    section('Held back from the commit, for the operator to decide about', heldLines(goal.held ?? [])),
    section('What the operator told its agents', goal.course.remarks),
    section(`What ${goal.agent} claims, which is not evidence`, [claim]),
    section(
      'Who built what',
      builders
        .filter(isNew)
        .map(({ id, title, text, criteria, touched }) =>
          [
            `${id}: ${headline(title ?? text, 100)}${touched.length > 0 ? ` (${headline(touched.join(', '), 200)})` : ''}`,
            ...criteria,
          ].join('\n  - '),
        ),
    ),
    section(
      `Your role's last review, of ${shortCommit(earlier?.review?.commit ?? '')}`,
      earlier?.review ? [`${earlier.review.verdict}: ${earlier.review.notes}`] : [],
    ),
    section(
      "The builders' replies to that review",
      fixes.map(({ result }) => quoted(result ?? '')),
    ),
  );
}

function checkedText({ submission }: Goal): string {
  const passed = submission?.results
    .filter((result) => result.passed)
    .map(({ command }) => `\`${headline(command, 200)}\``);
  return passed?.length
    ? `It has passed ${passed.join(' and ')}, so you need not run that again.`
    : 'No check has passed on it.';
}

function section(title: string, items: string[]): string {
  const lines = items.filter(Boolean);
  return lines.length > 0 ? `## ${title}\n${lines.join('\n')}` : '';
}

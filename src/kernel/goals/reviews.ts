import type { Agent } from '../../protocol/agent.ts';
import type { Input } from '../../protocol/commands.ts';
import { CHECK_GATE } from '../../protocol/goal.ts';
import { heldLines } from '../../protocol/held.ts';
import { Refusal } from '../../protocol/refusal.ts';
import type { State } from '../../protocol/state.ts';
import type { Task } from '../../protocol/task.ts';
import { headline, shortCommit } from '../../protocol/text.ts';
import { hasRoom } from '../agents/create.ts';
import { findAgent } from '../agents/names.ts';
import type { Change, RoleSummary } from '../change.ts';
import { withdraw } from '../decisions/open.ts';
import { tell } from '../mail/post.ts';
import { paragraphs, quoted, withCaveats } from '../prose.ts';
import { concernsOf, rewritesOf } from '../tasks/concerns.ts';
import { commission } from '../tasks/create.ts';
import { endTask } from '../tasks/ending.ts';
import { findTask, openTaskOf, openTasks, subtasksOf } from '../tasks/queries.ts';
import { isCutOff } from '../teams.ts';
import { currentReview, gatesOf, subjectOf } from './gates.ts';
import { type Goal, goalOf, updateGoalSettings } from './settings.ts';

/** Starts a review. Prefers the role's previous reviewer, which remembers what it asked for. */
export function startReview(change: Change, goal: Goal, role: RoleSummary): void {
  const { state } = change;
  if (!goal.submission?.commit) return;
  const { commit, id: submission } = goal.submission;
  const earlier = subtasksOf(state, goal.id).findLast(
    (task) => task.review && task.role === role.name && task.state === 'done',
  );
  commission(change, goal, state.agents.find(({ task }) => task === earlier?.id) ?? role, {
    text: reviewText(state, goal, commit, earlier),
    source: 'gate',
    review: { commit, subject: subjectOf(goal), submission, verdict: null, notes: '', builder: null },
  });
}

/** A verdict takes effect only when the reviewer has finished its task. */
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
  change.emit({
    type: 'task.reviewed',
    task: task.id,
    review: { ...task.review, verdict, notes, builder: builder ?? null },
  });
  return task.review.commit;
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

/** The instructions for a reviewer. `earlier` is the same role's last review of this goal. */
function reviewText(state: State, goal: Goal, commit: string, earlier: Task | undefined): string {
  const changed = (goal.submission?.files.length ?? 0) > 0;
  const what = !changed
    ? 'It changed no file, so judge its result'
    : goal.origin
      ? `Your worktree holds ${shortCommit(commit)}, which has been through the check`
      : 'The work is in the project folder';
  const builders = state.tasks.filter(
    (task) => task.goal === goal.id && task.parent && task.access === 'write' && task.commit,
  );
  const fixes = earlier
    ? subtasksOf(state, goal.id).filter(
        (task) => task.source === 'gate' && !task.review && task.createdAt >= earlier.createdAt,
      )
    : [];
  return paragraphs(
    `Review goal ${goal.id} from your role's point of view; it cannot be landed until you approve. ${what}.`,
    'Give your verdict with the `review` tool, and then give your final report. Choose `changes` only for a fault that must be fixed before landing, and give its file, line and remedy in `notes`. Matters of taste go in the notes of an approval.',
    section('The goal', [goal.text, ...goal.amendments.map((text) => `Amended by the operator: ${text}`)]),
    section('Its acceptance criteria', goal.criteria),
    section('Flagged by the supervisor; judge each', concernsOf(goal, subtasksOf(state, goal.id))),
    section('Held back from the commit, for the operator to decide about', heldLines(goal.held ?? [])),
    section('Check that these tests are as strict as before', [rewritesOf(goal) ?? '']),
    section('What the operator told its agents', goal.course.remarks),
    section(`What ${goal.agent} claims, which is not evidence`, [
      quoted(withCaveats(state, goal, goal.closing?.summary ?? '')),
    ]),
    section(
      'Who built what; name one as `builder`',
      builders.map(
        ({ id, title, text, criteria, touched }) =>
          `${id}: ${[headline(title ?? text, 100), ...criteria].join('; ')}${touched.length > 0 ? ` (${headline(touched.join(', '), 200)})` : ''}`,
      ),
    ),
    section(
      `Your role's last review, of ${shortCommit(earlier?.review?.commit ?? '')}`,
      earlier?.review ? [`${earlier.review.verdict}: ${earlier.review.notes}`] : [],
    ),
    section(
      "The builders' replies to that review",
      fixes.map(({ result }) => result ?? ''),
    ),
  );
}

export function fixText(reviews: Task[]): string {
  return reviews
    .map(
      ({ id, role, review }) =>
        `${role} (${id}) asks for changes to ${shortCommit(review?.commit ?? '')}:\n${review?.notes}`,
    )
    .join('\n\n');
}

function section(title: string, items: string[]): string {
  const lines = items.filter(Boolean);
  return lines.length > 0 ? `## ${title}\n${lines.join('\n')}` : '';
}

/** Starts a round of fixes. Each review's notes go to the writer concerned, or else to the goal's own agent. */
export function returnForChanges(change: Change, goal: Goal, reviews: Task[]): void {
  // The work is about to change, so drop any waiver of a failed check.
  updateGoalSettings(change, goal.id, {
    rounds: goal.course.rounds + 1,
    waived: goal.course.waived.filter((gate) => gate !== CHECK_GATE),
  });
  // Reset the count of failed checks. This cannot loop for ever, as review rounds are limited.
  change.emit({ type: 'task.returned', task: goal.id, returns: 0, conflicts: [] });
  // Discard the agent's final report, so that the same work is not submitted again unchanged.
  change.emit({ type: 'task.unclosed', task: goal.id });
  const built = reviews.map((review) => builderFor(change.state, goal, review));
  const builders = built.map((task) => freeAgent(change.state, task));
  for (const builder of new Set(builders)) {
    const notes = fixText(reviews.filter((_, index) => builders[index] === builder));
    if (builder && hasRoom(change.state))
      commission(change, goal, builder, {
        text: `Make the changes that the review of ${goal.id} asks for. If one is wrong, say why in your result.\n\n${notes}`,
        title: 'Address the review comments',
        check: built[builders.indexOf(builder)]?.check,
        source: 'gate',
      });
    else
      tell(
        change,
        goal.agent,
        `${notes}\n\n${goal.access === 'write' ? 'Make these changes' : 'Get these changes made'}, or say in your result why a requested change is wrong. Then give your final report again.`,
      );
  }
}

/**
 * Finds the task whose agent should fix a review's findings. In order of preference: the task that
 * the review names, the last to change a file that it mentions, the last to change any file.
 */
function builderFor(state: State, goal: Goal, { review }: Task): Task | undefined {
  const built = state.tasks.filter(
    (task) => task.goal === goal.id && task.parent && task.access === 'write' && task.state === 'done' && task.commit,
  );
  return (
    built.find(({ id }) => id === review?.builder) ??
    built.findLast(({ touched }) => touched.some((file) => review?.notes.includes(file))) ??
    built.at(-1)
  );
}

/** The task's agent, if it is reachable, has no open task and has not moved to another goal. */
function freeAgent(state: State, task: Task | undefined): Agent | undefined {
  const agent = task && findAgent(state, task.agent);
  if (!agent || isCutOff(state, agent)) return undefined;
  const last = findTask(state, agent.task);
  return last?.goal === task?.goal && last?.state === 'done' ? agent : undefined;
}

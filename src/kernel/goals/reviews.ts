import type { Input } from '../../protocol/commands.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { headline } from '../../protocol/text.ts';
import type { Change, Context } from '../change.ts';
import { withdraw } from '../decisions/open.ts';
import { commission } from '../tasks/create.ts';
import { endTask } from '../tasks/ending.ts';
import { findTask, openTaskOf, openTasks, subtasksOf } from '../tasks/queries.ts';
import { type Goal, goalOf } from './course.ts';
import { currentReview, gatesOf, subjectOf } from './gates.ts';
import { reviewText } from './review-text.ts';

/** Whoever asked for changes knows best whether they were made, unless it has since had a hand in any other task. */
export function startReview(change: Change, goal: Goal, role: Context['roles'][number]): void {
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

/** A reviewer's verdict. It counts once the reviewer has closed. */
export function review(change: Change, { verdict, notes, builder }: Input<'review'>): string {
  const task = openTaskOf(change.state, change.agent(change.context.caller));
  if (!task?.review)
    throw new Refusal(
      'not-a-review',
      "Your task is not a gate's review, so it takes no verdict. Put what you found in your result.",
    );
  const built = findTask(change.state, builder ?? null);
  if (builder !== undefined && (built?.goal !== task.goal || built.access !== 'write'))
    throw new Refusal(
      'invalid-builder',
      `${headline(builder, 20)} is not a writer's task in ${task.goal}. Leave builder out if unsure.`,
    );
  change.emit({
    type: 'task.reviewed',
    task: task.id,
    review: { ...task.review, verdict, notes, builder: builder ?? null },
  });
  return task.review.commit;
}

/** A review of what is no longer handed in, or of a gate that is no longer open, would be money spent for nothing. */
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

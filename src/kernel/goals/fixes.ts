import type { Agent } from '../../protocol/agent.ts';
import { CHECK_GATE } from '../../protocol/goal.ts';
import type { LineComment } from '../../protocol/review.ts';
import type { State } from '../../protocol/state.ts';
import type { Task } from '../../protocol/task.ts';
import { shortCommit } from '../../protocol/text.ts';
import { hasRoom } from '../agents/create.ts';
import { findAgent } from '../agents/names.ts';
import type { Change } from '../change.ts';
import { news } from '../mail/notices.ts';
import { tell } from '../mail/post.ts';
import { paragraphs } from '../prose.ts';
import { NO_SIGNALS, submit } from '../tasks/closing.ts';
import { commitMessage } from '../tasks/commit-message.ts';
import { commission, type Order } from '../tasks/create.ts';
import { withholdCredit } from '../tasks/credit.ts';
import { findTask, openTasks } from '../tasks/queries.ts';
import { isCutOff } from '../teams.ts';
import { isStop } from './points.ts';
import { type Goal, goalOf, isGoal, updateGoalSettings } from './settings.ts';

/** Starts a round of fixes. Each review's notes go to the writer concerned, or else to the goal's own agent. */
export function returnForChanges(change: Change, goal: Goal, reviews: Task[]): void {
  // The work is about to change, so drop any waiver of a failed check.
  updateGoalSettings(change, goal.id, {
    rounds: goal.course.rounds + 1,
    waived: goal.course.waived.filter((gate) => gate !== CHECK_GATE),
  });
  const fixes = reviews.map((review) => ({ builder: builderFor(change.state, goal, review), text: fixText([review]) }));
  returnToBuilders(change, goal, fixes, {
    title: 'Address the review comments',
    forBuilder: `Make the changes that the review of ${goal.id} asks for. If one is wrong, say why in your result.`,
    forGoal: `${goal.access === 'write' ? 'Make these changes' : 'Get these changes made'}, or say in your result why a requested change is wrong. Then give your final report again.`,
  });
}

/** `title` and `forBuilder` begin a builder's new task. `forGoal` ends the mail to the goal's own agent. */
type Wording = { title: string; forBuilder: string; forGoal: string };

/** Reopens a goal. Each fix goes to the agent of its `builder` task if that agent is free, or else to the goal's. */
export function returnToBuilders(
  change: Change,
  goal: Goal,
  fixes: { builder: Task | undefined; text: string }[],
  { title, forBuilder, forGoal }: Wording,
): void {
  const summary = change.task(goal.id).closing?.summary ?? '';
  for (const task of [goal, ...fixes.flatMap(({ builder }) => builder ?? [])]) withholdCredit(change, task.id);
  // Reset the count of failed checks. This cannot loop for ever, as the rounds of fixes are limited.
  change.emit({ type: 'task.returned', task: goal.id, returns: 0, conflicts: [] });
  // Discard the agent's final report, so that the same work is not submitted again unchanged.
  change.emit({ type: 'task.unclosed', task: goal.id });
  const agents = fixes.map(({ builder }) => freeAgent(change.state, builder));
  for (const agent of new Set(agents)) {
    const own = fixes.filter((_, index) => agents[index] === agent);
    const notes = [...new Set(own.map(({ text }) => text))].join('\n\n');
    const order = { text: `${forBuilder}\n\n${notes}`, title, check: own[0]?.builder?.check, source: 'gate' } as const;
    if (agent && hasRoom(change.state)) commissionFix(change, goal, agent, order, summary);
    else tell(change, goal.agent, `${notes}\n\n${forGoal}`);
  }
}

/** Gives a fix to a builder, and keeps the boss's `summary` so that the goal can be submitted again without the boss. */
export function commissionFix(change: Change, goal: Goal, builder: Agent, order: Order, summary: string): void {
  const message =
    goal.branch &&
    `Your COMMIT MESSAGE replaces that of the whole goal, so leave it out unless your change makes this one wrong:\n${commitMessage(change.task(goal.id))}`;
  const fix = commission(change, goal, builder, { ...order, text: paragraphs(order.text, message) });
  const { fixes = [] } = goalOf(change.state, goal.id).course.fixing ?? {};
  updateGoalSettings(change, goal.id, { fixing: { summary, fixes: [...fixes, fix] } });
}

/** Submits each goal whose builders have made their fixes. If its boss is woken first, the boss must close it. */
export function submitFixed(change: Change): void {
  for (const goal of openTasks(change.state).filter(isGoal)) {
    if (!goal.course.fixing || goal.state !== 'running') continue;
    const fixes = goal.course.fixing.fixes.map((id) => change.task(id));
    if (fixes.some(({ state }) => state !== 'done') || news(change.state, goal.agent).length > 0) continue;
    const since = fixes.map(({ result }) => `Changed after that report: ${result}`);
    const summary = paragraphs(goal.course.fixing.summary, ...since);
    updateGoalSettings(change, goal.id, { fixing: null });
    const message = fixes.findLast((fix) => fix.commitMessage)?.commitMessage;
    submit(change, goal, { summary, signals: NO_SIGNALS, tree: '', ...(message && { commitMessage: message }) });
  }
}

/** The builder for the operator's send-back: the goal's only one, or the only one whose files the text names. */
export function builderOfSendBack(state: State, goal: Goal, text: string): Agent | undefined {
  const built = buildersOf(state, goal);
  const named = built.filter(({ touched }) => touched.some((file) => text.includes(file.split('/').at(-1) ?? file)));
  const tasks = named.length > 0 ? named : built;
  return new Set(tasks.map(({ agent }) => agent)).size === 1 && hasRoom(state)
    ? freeAgent(state, tasks.at(-1))
    : undefined;
}

type Share = { agent: Agent; comments: LineComment[]; hasText: boolean };

/** Divides the operator's review among those who built its lines. Empty if any part needs the boss. */
export function sharesOfSendBack(state: State, goal: Goal, text: string | undefined, comments: LineComment[]): Share[] {
  const authors = comments.map(
    ({ builder, file }) => freeAgent(state, findTask(state, builder)) ?? builderOfSendBack(state, goal, file),
  );
  const lead = text === undefined ? undefined : (builderOfSendBack(state, goal, text) ?? authors[0]);
  const agents = [...new Set(text === undefined ? authors : [lead, ...authors])];
  if (!agents.every((agent) => agent !== undefined) || !hasRoom(state, agents.length)) return [];
  return agents.map((agent) => ({
    agent,
    comments: comments.filter((_, index) => authors[index] === agent),
    hasText: agent === lead,
  }));
}

export function fixText(reviews: Task[]): string {
  return reviews
    .map(
      ({ id, role, review }) =>
        `${role} (${id}) asks for changes to ${shortCommit(review?.commit ?? '')}:\n${review?.notes}`,
    )
    .join('\n\n');
}

/** The subtasks whose changes are part of a goal. */
export function buildersOf(state: State, goal: Goal): Task[] {
  return state.tasks.filter(
    (task) => task.goal === goal.id && task.parent && task.access === 'write' && task.state === 'done' && task.commit,
  );
}

/**
 * Finds the task whose agent should fix a review's findings. In order of preference: the task that
 * the review names, the last to change a file that it mentions, the last to change any file.
 */
function builderFor(state: State, goal: Goal, { review }: Task): Task | undefined {
  // Only the goal's own agent can change a statement in its result.
  if (review?.against?.some((point) => !isStop(point))) return undefined;
  const built = buildersOf(state, goal);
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

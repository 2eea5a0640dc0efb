import type { Agent } from '../../protocol/agent.ts';
import { CHECK_GATE } from '../../protocol/goal.ts';
import type { State } from '../../protocol/state.ts';
import type { Task } from '../../protocol/task.ts';
import { shortCommit } from '../../protocol/text.ts';
import { hasRoom } from '../agents/create.ts';
import { findAgent } from '../agents/names.ts';
import type { Change } from '../change.ts';
import { tell } from '../mail/post.ts';
import { commission } from '../tasks/create.ts';
import { withholdCredit } from '../tasks/credit.ts';
import { findTask } from '../tasks/queries.ts';
import { isCutOff } from '../teams.ts';
import { type Goal, updateGoalSettings } from './settings.ts';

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
    if (agent && hasRoom(change.state)) commission(change, goal, agent, order);
    else tell(change, goal.agent, `${notes}\n\n${forGoal}`);
  }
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

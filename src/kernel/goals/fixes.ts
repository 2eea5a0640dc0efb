import type { Agent } from '../../protocol/agent.ts';
import { CHECK_GATE } from '../../protocol/course.ts';
import type { State } from '../../protocol/state.ts';
import type { Task } from '../../protocol/task.ts';
import { hasRoom } from '../agents/create.ts';
import { findAgent } from '../agents/names.ts';
import type { Change } from '../change.ts';
import { tell } from '../mail/post.ts';
import { commission } from '../tasks/create.ts';
import { findTask } from '../tasks/queries.ts';
import { isCutOff } from '../teams.ts';
import { type Goal, steer } from './course.ts';
import { fixText } from './review-text.ts';

/** Begins a round: each review's notes go to the builder concerned, or where there is none to the goal's own agent. */
export function returnForChanges(change: Change, goal: Goal, reviews: Task[]): void {
  // A waiver of the check was for the work as it was.
  steer(change, goal.id, {
    rounds: goal.course.rounds + 1,
    waived: goal.course.waived.filter((gate) => gate !== CHECK_GATE),
  });
  // The rounds are limited, so each can have its own tries at the check.
  change.emit({ type: 'task.returned', task: goal.id, returns: 0, conflicts: [] });
  // Its closing said "done", and must not be handed in again unchanged.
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
        `${notes}\n\n${goal.access === 'write' ? 'Make these changes' : 'See to these changes'}, or say in your result why one is wrong, and close again.`,
      );
  }
}

/** The writer that the review names, or else the last that changed a file that it mentions, or else the last of all. */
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

/** The agent of a finished task, unless it is busy, has left the goal, lost its last task, or its team is no longer linked. */
function freeAgent(state: State, task: Task | undefined): Agent | undefined {
  const agent = task && findAgent(state, task.agent);
  if (!agent || isCutOff(state, agent)) return undefined;
  const last = findTask(state, agent.task);
  return last?.goal === task?.goal && last?.state === 'done' ? agent : undefined;
}

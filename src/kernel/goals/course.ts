import type { Course } from '../../protocol/course.ts';
import { Refusal } from '../../protocol/refusal.ts';
import type { State } from '../../protocol/state.ts';
import type { Task } from '../../protocol/task.ts';
import type { Change } from '../change.ts';
import { taskWithId } from '../tasks/queries.ts';

export type Goal = Task & { course: Course };

export function isGoal(task: Task): task is Goal {
  return task.course !== null;
}

/** The goal that a task belongs to, or is. */
export function goalOf(state: State, id: string): Goal {
  const goal = taskWithId(state, taskWithId(state, id).goal);
  if (!isGoal(goal)) throw new Refusal('no-goal', `${id} belongs to no goal.`);
  return goal;
}

export function steer(change: Change, id: string, fields: Partial<Course>): void {
  const goal = goalOf(change.state, id);
  const course = { ...goal.course, ...fields };
  if (JSON.stringify(course) !== JSON.stringify(goal.course))
    change.emit({ type: 'goal.steered', task: goal.id, course: fields });
}

import { type Change, isGoal, openTasks, steer, unfinishedSources } from '../../../kernel/index.ts';
import { DOUBTED_WEIGHT } from '../../../protocol/standing.ts';
import { tallyOf, weight } from './standings.ts';

/** A goal that takes in a doubted role's changes is reviewed in any mode, even if that role recovers meanwhile. */
export function doubtChanges(change: Change): void {
  const { state } = change;
  for (const task of openTasks(state).filter(({ submission }) => submission?.files.length)) {
    const isOwn = task.access === 'write' && weight(tallyOf(state, task.role)) < DOUBTED_WEIGHT;
    const isInherited = isGoal(task) && unfinishedSources(state, task).some(({ course }) => course.doubted);
    if (isOwn || isInherited) steer(change, task.id, { doubted: true });
  }
}

import type { Entry } from '../../protocol/events.ts';
import type { State } from '../../protocol/state.ts';
import { find, recent, remove } from '../lists.ts';

/** Enough of each class to tell what the next is likely to cost. */
const REMEMBERED_COSTS = 100;

export function applyToGoals(state: State, entry: Entry): void {
  const courseOf = (id: string | null | undefined): State['tasks'][number]['course'] =>
    find(state.tasks, (task) => task.id === id)?.course ?? null;
  switch (entry.type) {
    case 'goal.steered':
      Object.assign(courseOf(entry.task) ?? {}, entry.course);
      break;
    case 'goal.waived':
      courseOf(entry.task)?.waived.push(entry.gate);
      break;
    case 'agent.spent': {
      const own = find(state.agents, ({ name }) => name === entry.agent)?.task;
      const course = courseOf(find(state.tasks, ({ id }) => id === own)?.goal);
      if (course) course.costUsd += entry.costUsd;
      break;
    }
    case 'task.ended': {
      const course = entry.state === 'done' && entry.commit ? courseOf(entry.task) : null;
      if (!course) break;
      // One that was amended ends again, with a cost that includes the first.
      remove(state.goalCosts, ({ goal }) => goal === entry.task);
      const row = { goal: entry.task, class: course.class, mode: course.mode, costUsd: course.costUsd };
      state.goalCosts = recent(state.goalCosts, row, REMEMBERED_COSTS);
      break;
    }
  }
}

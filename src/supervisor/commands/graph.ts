import { graphLines } from '../../protocol/graph.ts';
import type { TaskView } from '../../protocol/view.ts';

/** The supervisor does not know the caller's terminal, and any has this many columns. */
const WIDTH = 80;

export function graphText(tasks: TaskView[]): string {
  const goalText = (goal: TaskView): string =>
    graphLines(goal, tasks, WIDTH)
      .map((line) =>
        line
          .map(({ text }) => text)
          .join('')
          .trimEnd(),
      )
      .join('\n');
  const goals = tasks.filter(({ parent }) => parent === null);
  return goals.map(goalText).join('\n\n') || 'No goals yet. `dispatch` gives the team one.';
}

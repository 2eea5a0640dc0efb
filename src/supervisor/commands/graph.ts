import type { TaskState } from '../../protocol/task.ts';
import { headline } from '../../protocol/text.ts';
import type { TaskView } from '../../protocol/view.ts';
import { dollars, table } from './table.ts';

const BAR_WIDTH = 20;

const MARKS: Record<TaskState, string> = {
  queued: '·',
  running: '●',
  checking: '◐',
  reviewing: '◐',
  done: '✓',
  failed: '✗',
  cancelled: '–',
};

/** Each goal with its progress, its tasks as a tree in which each is set in by what it waits for, and its gates. */
export function graphText(tasks: TaskView[]): string {
  const goals = tasks.filter(({ parent }) => parent === null);
  return goals.map((goal) => goalText(goal, tasks)).join('\n\n') || 'No goals yet. `dispatch` gives the team one.';
}

function goalText(goal: TaskView, tasks: TaskView[]): string {
  const work = tasks.filter((task) => task.goal === goal.id && task.state !== 'cancelled');
  const done = work.filter(({ state }) => state === 'done').length;
  const filled = Math.round((BAR_WIDTH * done) / Math.max(1, work.length));
  const facts = [goal.landed ? 'landed' : goal.state, goal.mode, goal.class, dollars(goal.costUsd ?? 0), goal.waitsFor];
  return [
    `${goal.id} ${headline(goal.title, 70)}`,
    `${'█'.repeat(filled)}${'░'.repeat(BAR_WIDTH - filled)} ${done} of ${work.length} done · ${facts.filter(Boolean).join(' · ')}`,
    table(['TASK', 'AGENT', 'STATE', 'AFTER', 'TITLE'], rowsBeneath(goal.id, tasks, 0), ''),
    goal.gates.length > 0 && `Gates: ${goal.gates.map(({ name, state }) => `${name} (${state})`).join(', ')}`,
  ]
    .filter(Boolean)
    .join('\n');
}

function rowsBeneath(parent: string, tasks: TaskView[], indent: number): string[][] {
  const own = tasks.filter((task) => task.parent === parent);
  const rank = (task: TaskView): number =>
    Math.max(-1, ...own.filter(({ id }) => task.dependsOn.includes(id)).map(rank)) + 1;
  return own.flatMap((task) => [
    [
      `${'┆'.repeat(indent + rank(task))}${MARKS[task.state]} ${task.id}`,
      task.agent,
      task.verdict ?? task.waitsFor ?? task.state,
      task.dependsOn.join(' '),
      headline(task.title, 40),
    ],
    ...rowsBeneath(task.id, tasks, indent + rank(task) + 1),
  ]);
}

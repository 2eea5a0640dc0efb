import { dollars } from '../../protocol/budget.ts';
import type { State } from '../../protocol/state.ts';
import type { Task } from '../../protocol/task.ts';
import { count, headline } from '../../protocol/text.ts';
import type { Change } from '../change.ts';
import type { Goal } from './course.ts';
import { gatesFor } from './gates.ts';
import { commandsOf } from './kept-rules.ts';

/** What the operator approves: the tasks and their roles, the gates, and what such goals have cost. */
export function planText({ state, context }: Change, goal: Goal): string {
  const tasks = state.tasks.filter((task) => task.goal === goal.id && task.state === 'queued');
  const expected = tasks.flatMap((task) => (task.access === 'write' && task.files.length === 0 ? ['.'] : task.files));
  const gates = [
    ...(commandsOf(state, goal, context.config).check ? ['check'] : []),
    ...gatesFor(context, goal, expected).map(({ name }) => name),
  ];
  return [
    `Mode: ${goal.course.mode}${goal.course.class ? `. Class: ${goal.course.class}` : ''}.`,
    ...tasks.map(taskText),
    `Gates: ${gates.join(', ') || 'none'}. The files that change can add more.`,
    costText(state, goal),
  ].join('\n\n');
}

function taskText({ id, role, dependsOn, text, amendments, criteria, files }: Task): string {
  return [
    `${id} ${role}${dependsOn.length > 0 ? `, after ${dependsOn.join(', ')}` : ''}`,
    ...[text, ...amendments].map((part) => `  ${headline(part, 600)}`),
    ...criteria.map((criterion) => `  - ${headline(criterion, 200)}`),
    ...(files.length > 0 ? [`  Files: ${files.join(', ')}`] : []),
  ].join('\n');
}

function costText({ goalCosts }: State, { course }: Goal): string {
  const ofClass = goalCosts.filter((row) => row.class === course.class);
  const alike = ofClass.filter(({ mode }) => mode === course.mode);
  const costs = (alike.length > 0 ? alike : ofClass).map(({ costUsd }) => costUsd).sort((a, b) => a - b);
  if (costs.length === 0) return 'No goal of this class has finished yet, so there is no cost to go by.';
  const [least, median, most] = [0, costs.length >> 1, costs.length - 1].map((index) => dollars(costs[index] ?? 0));
  return `${count(costs.length, 'finished goal')} of this class${alike.length > 0 ? ' and mode' : ''} cost ${least} to ${most}, with a median of ${median}.`;
}

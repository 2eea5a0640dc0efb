import { dollars } from '../../protocol/budget.ts';
import type { Decision, Hold } from '../../protocol/decision.ts';
import type { State } from '../../protocol/state.ts';
import { isOpen, type Task } from '../../protocol/task.ts';
import { count, headline } from '../../protocol/text.ts';
import { agentNamed } from '../agents/names.ts';
import type { Change } from '../change.ts';
import { keepAsking, type Question } from '../decisions/open.ts';
import { news } from '../mail/notices.ts';
import { postAnswer, tell } from '../mail/post.ts';
import { endTask } from '../tasks/ending.ts';
import { openTasks, titleOf } from '../tasks/queries.ts';
import { awaitsPattern, counted, holdOf } from '../tasks/waits.ts';
import { gatesFor } from './gates.ts';
import { TASK_CAPS } from './modes.ts';
import { commandsOf, type Goal, goalOf, updateGoalSettings } from './settings.ts';
import { amend } from './steering.ts';

/** Whether a new task seems to replace a worker that the operator killed. The guess compares their access levels. */
export function isReplacement(state: State, parent: Task, access: Task['access']): boolean {
  return (
    goalOf(state, parent.id).course.bereaved !== null &&
    state.tasks.some(
      (task) => task.goal === parent.goal && task.state === 'cancelled' && task.access === access && !task.review,
    )
  );
}

/** Asks the operator to approve a goal's queued tasks, with one question for each reason (`Hold`) that they wait. */
export function requestReleases(change: Change): void {
  const { state } = change;
  const waiting = new Set(
    openTasks(state)
      .filter((task) => task.state === 'queued')
      .map(({ goal }) => goal),
  );
  const due = [...waiting].flatMap((id) => {
    const goal = goalOf(state, id);
    const holds = new Set(heldIn(state, id).map(({ hold }) => hold));
    return [...holds].filter((hold) => hold !== 'plan' || isPlanComplete(state, goal)).map((hold) => ({ goal, hold }));
  });
  const questions = due.map(
    ({ goal, hold }): Question => ({
      matches: ({ subject, task }) => subject.type === 'hold' && subject.hold === hold && task === goal.id,
      draft: () => ({ subject: { type: 'hold', hold }, task: goal.id, ...questionFor(change, goal, hold) }),
    }),
  );
  keepAsking(change, ['hold'], questions);
}

/** Starts or cancels the tasks that awaited approval. Free text is a comment on the plan. */
export function holdAnswered(change: Change, id: string, hold: Hold, choice: string): void {
  const goal = goalOf(change.state, id);
  const held = heldIn(change.state, id).flatMap((one) => (one.hold === hold ? one.task : []));
  if (choice === 'yes') release(change, goal, hold);
  else if (hold !== 'plan') refuse(change, goal, hold, held);
  else if (choice === 'no')
    endTask(change, id, { state: 'cancelled', result: 'The operator rejected its plan.', quiet: true });
  else if (goal.access !== 'plan') amend(change, { id, text: choice });
  else
    postAnswer(
      change,
      goal.agent,
      `On your plan: ${choice}\n\nNone of its tasks has started. Revise the plan with \`cancel\` and \`dispatch\`, then \`wait\`, and I will see it again.`,
    );
}

function release(change: Change, { id, course, access }: Goal, hold: Hold): void {
  const cap = TASK_CAPS[course.mode];
  const builds = heldIn(change.state, id).some(({ task }) => task.access === 'write');
  // Approving a plan approves all its tasks, even above the task limit. If none of them edits
  // files, later tasks that do edit need a new approval.
  if (hold === 'plan')
    updateGoalSettings(change, id, {
      planning: builds || access !== 'plan' ? false : 'writers',
      extraTasks: Math.max(course.extraTasks, counted(change.state, id).length - cap, 0),
    });
  else if (hold === 'cap') updateGoalSettings(change, id, { extraTasks: course.extraTasks + cap });
  else updateGoalSettings(change, id, { bereaved: null });
}

function refuse(change: Change, goal: Goal, hold: Hold, held: Task[]): void {
  const why =
    hold === 'cap'
      ? `The operator allows no more tasks for ${goal.id}`
      : 'The operator wants no replacement for the worker that they killed';
  for (const { id } of held)
    if (isOpen(change.task(id))) endTask(change, id, { state: 'cancelled', result: `${why}.`, quiet: true });
  for (const dispatcher of new Set(held.map((task) => task.dispatcher))) {
    const ids = held.filter((task) => task.dispatcher === dispatcher).map(({ id }) => id);
    tell(
      change,
      dispatcher,
      `${why}, so ${ids.join(', ')} will not run. Finish with what you have, and say what is left.`,
    );
  }
}

function questionFor(change: Change, goal: Goal, hold: Hold): Pick<Decision, 'text' | 'detail'> {
  const { mode, extraTasks } = goal.course;
  if (hold === 'plan')
    return {
      text: `Approve the plan for ${goal.id} "${titleOf(goal, 60)}"? You can also comment on it; "no" cancels the goal.`,
      detail: planText(change, goal),
    };
  const detail = heldIn(change.state, goal.id)
    .filter((one) => one.hold === hold)
    .map(({ task }) => `${task.id} ${task.role}: ${headline(task.text, 300)}`)
    .join('\n');
  if (hold === 'replacement')
    return {
      text: `You killed a worker of ${goal.id}, and a new worker is queued that may replace it. Let it start?`,
      detail,
    };
  return {
    text: `${goal.id} has reached its cap of ${count(TASK_CAPS[mode] + extraTasks, 'task')} in ${mode} mode. Allow ${TASK_CAPS[mode]} more?`,
    detail,
  };
}

function isPlanComplete(state: State, goal: Goal): boolean {
  const planners = heldIn(state, goal.id).flatMap(({ task }) =>
    task.parent && task.parent !== goal.id ? [task.dispatcher] : [],
  );
  if (planners.some((name) => agentNamed(state, name).activity === 'working')) return false;
  // Do not wait for a planner whose work is in review. It reads no mail until the review ends, and
  // the review may itself be waiting for this approval.
  if (goal.access !== 'plan' || goal.state === 'reviewing' || awaitsPattern(state, goal)) return true;
  return goal.briefed && agentNamed(state, goal.agent).activity !== 'working' && news(state, goal.agent).length === 0;
}

function heldIn(state: State, goal: string): { task: Task; hold: Hold }[] {
  return state.tasks.flatMap((task) => {
    const hold = task.goal === goal && holdOf(state, task);
    return hold ? [{ task, hold }] : [];
  });
}

function planText({ state, context }: Change, goal: Goal): string {
  const tasks = state.tasks.filter((task) => task.goal === goal.id && task.state === 'queued');
  const expected = tasks.flatMap((task) => (task.access === 'write' && task.files.length === 0 ? ['.'] : task.files));
  const gates = [
    ...(commandsOf(state, goal, context.config).check ? ['check'] : []),
    ...gatesFor(context, goal, expected).map(({ name }) => name),
  ];
  return [
    `Mode: ${goal.course.mode}${goal.course.class ? `. Class: ${goal.course.class}` : ''}.`,
    ...tasks.map(taskText),
    `Gates: ${gates.join(', ') || 'none'}. The goal must pass these checks and reviews. More may be added, depending on which files change.`,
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
  if (costs.length === 0) return 'No goal of this class (kind of work) has finished yet, so there is no cost estimate.';
  const [least, median, most] = [0, costs.length >> 1, costs.length - 1].map((index) => dollars(costs[index] ?? 0));
  return `${count(costs.length, 'finished goal')} of this class${alike.length > 0 ? ' and mode' : ''} cost ${least} to ${most}, with a median of ${median}.`;
}

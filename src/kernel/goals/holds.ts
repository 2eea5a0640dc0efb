import { OPERATOR } from '../../protocol/agent.ts';
import type { Decision, Hold } from '../../protocol/decision.ts';
import type { State } from '../../protocol/state.ts';
import { isOpen, type Task } from '../../protocol/task.ts';
import { count, headline } from '../../protocol/text.ts';
import { agentNamed } from '../agents/names.ts';
import type { Change } from '../change.ts';
import { keepAsking, type Question } from '../decisions/open.ts';
import { news } from '../mail/notices.ts';
import { post, tell } from '../mail/post.ts';
import { endTask } from '../tasks/ending.ts';
import { openTasks, titleOf } from '../tasks/queries.ts';
import { awaitsPattern, counted, holdOf } from '../tasks/waits.ts';
import { type Goal, goalOf, steer } from './course.ts';
import { TASK_CAPS } from './modes.ts';
import { planText } from './plan.ts';
import { amend } from './steering.ts';

/** Nothing tells a replacement from other new work, so any agent of a lost one's access waits for the operator. */
export function isReplacement(state: State, parent: Task, access: Task['access']): boolean {
  return (
    goalOf(state, parent.id).course.bereaved !== null &&
    state.tasks.some(
      (task) => task.goal === parent.goal && task.state === 'cancelled' && task.access === access && !task.review,
    )
  );
}

/** Keeps one decision open for each hold on each goal, and none for a hold that has gone. */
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
    return [...holds].filter((hold) => hold !== 'plan' || isPlanWhole(state, goal)).map((hold) => ({ goal, hold }));
  });
  const questions = due.map(
    ({ goal, hold }): Question => ({
      isPutBy: ({ subject, task }) => subject.type === 'hold' && subject.hold === hold && task === goal.id,
      draft: () => ({
        subject: { type: 'hold', hold },
        agent: null,
        task: goal.id,
        ...questionFor(change, goal, hold),
      }),
    }),
  );
  keepAsking(change, ['hold'], questions);
}

/** A plan also takes free text, as a comment. */
export function holdAnswered(change: Change, id: string, hold: Hold, choice: string): void {
  const goal = goalOf(change.state, id);
  const held = heldIn(change.state, id)
    .filter((one) => one.hold === hold)
    .map(({ task }) => task);
  if (choice === 'yes') release(change, goal, hold);
  else if (hold !== 'plan') refuse(change, goal, hold, held);
  else if (choice === 'no')
    endTask(change, id, { state: 'cancelled', result: 'The operator rejected its plan.', quiet: true });
  else if (goal.access !== 'plan') amend(change, { id, text: choice });
  else
    post(change, {
      from: OPERATOR,
      to: goal.agent,
      type: 'answer',
      text: `On your plan: ${choice}\n\nNone of it has started. Revise it with \`cancel\` and \`dispatch\`, then end your turn, and I will see it again.`,
    });
}

function release(change: Change, { id, course, access }: Goal, hold: Hold): void {
  const cap = TASK_CAPS[course.mode];
  const builds = heldIn(change.state, id).some(({ task }) => task.access === 'write');
  // An approved plan is approved whole, however many tasks it has. One that only looks around approves no building.
  if (hold === 'plan')
    steer(change, id, {
      planning: builds || access !== 'plan' ? false : 'writers',
      extraTasks: Math.max(course.extraTasks, counted(change.state, id).length - cap, 0),
    });
  else if (hold === 'cap') steer(change, id, { extraTasks: course.extraTasks + cap });
  else steer(change, id, { bereaved: null });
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
      text: `You killed a worker of ${goal.id}, and another has been dispatched. Let it start?`,
      detail,
    };
  return {
    text: `${goal.id} has reached its cap of ${count(TASK_CAPS[mode] + extraTasks, 'task')} in ${mode} mode. Allow ${TASK_CAPS[mode]} more?`,
    detail,
  };
}

/** Its planner has ended its turn, and has nothing more to read. */
function isPlanWhole(state: State, goal: Goal): boolean {
  const planners = heldIn(state, goal.id).flatMap(({ task }) =>
    task.parent && task.parent !== goal.id ? [task.dispatcher] : [],
  );
  if (planners.some((name) => agentNamed(state, name).activity === 'working')) return false;
  // A planner that has closed is woken for no mail until its gates are through, and they may be what is held.
  if (goal.access !== 'plan' || goal.state === 'reviewing' || awaitsPattern(state, goal)) return true;
  return goal.briefed && agentNamed(state, goal.agent).activity !== 'working' && news(state, goal.agent).length === 0;
}

function heldIn(state: State, goal: string): { task: Task; hold: Hold }[] {
  return state.tasks.flatMap((task) => {
    const hold = task.goal === goal && holdOf(state, task);
    return hold ? [{ task, hold }] : [];
  });
}

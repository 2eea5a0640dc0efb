import { OPERATOR } from '../../protocol/agent.ts';
import type { Input } from '../../protocol/commands.ts';
import type { GoalSettings } from '../../protocol/goal.ts';
import { Refusal } from '../../protocol/refusal.ts';
import type { Access } from '../../protocol/role.ts';
import { CODE_CHANGE, Mode, QUICK, usualMode } from '../../protocol/routing.ts';
import { sizeOf } from '../../protocol/sizing.ts';
import { isOpen } from '../../protocol/task.ts';
import { headline } from '../../protocol/text.ts';
import type { Change } from '../change.ts';
import { withdraw } from '../decisions/open.ts';
import { openTaskOf } from '../tasks/queries.ts';
import { goalOf, routingOf, rulesToKeep, updateGoalSettings } from './settings.ts';

/** How many tasks agents may dispatch beneath a goal before the operator is asked. */
export const TASK_CAPS: Record<Mode, number> = { fast: 3, balanced: 6, full: Number.POSITIVE_INFINITY };

export function readQuick(task: string): { text: string; mode?: Mode } {
  const text = task.replace(QUICK, '');
  return text === task ? { text } : { text, mode: 'fast' };
}

export function isQuestion({ context }: Change, text: string): boolean {
  return sizeOf(context.routing.sizes, text)?.question === true;
}

export function goalSettingsFor(
  change: Change,
  access: Access,
  chosen: Mode | undefined,
  plan: boolean | undefined,
): GoalSettings {
  const mode = chosen ?? change.context.config.mode ?? usualMode(access === 'plan');
  const planning = plan ?? (mode === 'full' && access === 'plan');
  return {
    mode,
    pinned: chosen !== undefined,
    ...(change.state.autonomy && { autonomy: change.state.autonomy }),
    class: null,
    planning,
    extraTasks: 0,
    rounds: 0,
    waived: [],
    remarks: [],
    bereaved: null,
    ...(access !== 'read' && rulesToKeep(change.context)),
    costUsd: 0,
  };
}

export function setMode(change: Change, { id, mode }: Input<'mode'>): string {
  const goal = goalOf(change.state, id);
  if (!isOpen(goal)) throw new Refusal('task-ended', `${goal.id} is ${goal.state}, so its mode no longer matters.`);
  updateGoalSettings(change, goal.id, { mode, pinned: true });
  // Withdraw the questions about the plan and the task limit. They are asked again if the new mode needs them.
  withdraw(change, ({ subject, task }) => task === goal.id && subject.type === 'hold');
  return goal.id;
}

/** Sets the kind of work of the caller's goal, which decides its reviews. Returns the goal's id. */
export function classify(change: Change, input: Input<'classify'>): string {
  const task = openTaskOf(change.state, change.agent(change.context.caller));
  if (!task?.course)
    throw new Refusal(
      'not-goals-leader',
      'Only the agent that leads a goal can set its class (the kind of work). Mail that agent your suggestion.',
    );
  const named = task.course.class;
  if (named !== null && named !== CODE_CHANGE && named !== classNamed(change, task.id, input.class)) {
    throw new Refusal(
      'class-fixed',
      `${task.id} is of the class ${named}, and changing the class would drop its gates (required reviews). \`ask\` the operator, who can waive them.`,
    );
  }
  setClass(change, task.id, input.class);
  return task.id;
}

export function setClass(change: Change, id: string, name: string): void {
  const named = classNamed(change, id, name);
  updateGoalSettings(change, id, { class: named });
  const { routing } = goalOf(change.state, id).course;
  // The goal has its own copy of the routing table, so add the class if that copy lacks it.
  const added = routing && !Object.hasOwn(routing.classes, named) && change.context.routing.classes[named];
  if (added)
    updateGoalSettings(change, id, { routing: { ...routing, classes: { ...routing.classes, [named]: added } } });
  raiseMode(change, id, [named]);
}

/** Gives a goal the class, reviewers and mode of another goal whose unreviewed work it takes over. */
export function inheritSettings(change: Change, id: string, from: GoalSettings): void {
  updateGoalSettings(change, id, { class: goalOf(change.state, id).course.class ?? from.class });
  if (from.reviewers)
    updateGoalSettings(change, id, {
      reviewers: [...new Set([...(goalOf(change.state, id).course.reviewers ?? []), ...from.reviewers])],
    });
  const { stops = [] } = goalOf(change.state, id).course;
  const added = from.stops?.filter(({ condition }) => !stops.some((stop) => stop.condition === condition));
  if (added?.length) updateGoalSettings(change, id, { stops: [...stops, ...added] });
  raiseMode(change, id, [], from.mode);
}

/** Raises a goal's mode (fast, balanced, full) to suit its work, unless the operator chose it. */
export function raiseMode(change: Change, id: string, classes: string[], least?: Mode): void {
  const goal = goalOf(change.state, id);
  const { mode, pinned } = goal.course;
  const wanted = [mode, least, ...classes.map((name) => routingOf(change.context, goal).classes[name]?.mode)];
  if (!pinned)
    updateGoalSettings(change, id, { mode: Mode.options.findLast((candidate) => wanted.includes(candidate)) });
}

function classNamed({ state, context }: Change, id: string, name: string): string {
  const classes = { ...context.routing.classes, ...goalOf(state, id).course.routing?.classes };
  const named = name.toLowerCase().replace(/[\s_]+/g, '-');
  if (Object.hasOwn(classes, named)) return named;
  const where = context.caller === OPERATOR ? ' .nexus/agent-memory/routing/ can add more.' : '';
  throw new Refusal(
    'class-not-found',
    `There is no class "${headline(name, 40)}". The classes are ${Object.keys(classes).join(', ')}.${where}`,
  );
}

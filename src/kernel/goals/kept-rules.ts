import type { Config } from '../../protocol/config.ts';
import { type Course, GoalCommands } from '../../protocol/course.ts';
import type { Routing } from '../../protocol/routing.ts';
import type { State } from '../../protocol/state.ts';
import type { Task } from '../../protocol/task.ts';
import type { Change, Context } from '../change.ts';
import { approvalOf } from '../decisions/open.ts';
import { findTask, openTasks } from '../tasks/queries.ts';
import { type Goal, isGoal, steer } from './course.ts';

// The config and the routing table are files in the operator's checkout, which `git clean`, `git stash` or a switch of
// branch can take away or change in mid-goal. So a goal keeps a copy of what it is held to.

const NAMES = GoalCommands.keyof().options;

/** A task's commands. The config's setup comes first, since editing it is how one that fails is mended. */
export function commandsOf(state: State, task: Task, config: Config): GoalCommands {
  const kept = findTask(state, task.goal)?.course?.commands ?? task.course?.commands;
  const held = (name: keyof GoalCommands): string | undefined => {
    const command = kept?.[name];
    return command && approvalOf(state, command) !== false ? command : config[name];
  };
  return { check: held('check'), taskCheck: held('taskCheck'), setup: config.setup ?? held('setup') };
}

export function routingOf({ routing }: { routing: Routing }, goal: Goal): Routing {
  return goal.course.routing ?? routing;
}

export function rulesToKeep({
  config: { check, taskCheck, setup },
  routing,
}: Context): Pick<Course, 'commands' | 'routing'> {
  return { commands: { check, taskCheck, setup }, ...(!routing.fault && { routing }) };
}

/** What an open goal began without, such as a first check, it takes as soon as there is one. */
export function keepRules(change: Change): void {
  const { config, routing } = change.context;
  for (const goal of openTasks(change.state).filter(isGoal)) {
    if (goal.duty && goal.access === 'read') continue;
    const commands = commandsOf(change.state, goal, config);
    if (NAMES.some((name) => commands[name] !== goal.course.commands?.[name])) steer(change, goal.id, { commands });
    if (!goal.course.routing && !routing.fault) steer(change, goal.id, { routing });
  }
}

/** The operator has set commands with `init`, which is meant for the goals that are not landed too. */
export function commandsSet(change: Change, given: GoalCommands): void {
  for (const { id, landed, course } of change.state.tasks.filter(isGoal))
    if (!landed && course.commands) steer(change, id, { commands: { ...course.commands, ...given } });
}

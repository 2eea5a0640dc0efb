import type { Config } from '../../protocol/config.ts';
import type { Entry } from '../../protocol/events.ts';
import { GoalCommands, type GoalSettings } from '../../protocol/goal.ts';
import { Refusal } from '../../protocol/refusal.ts';
import type { Routing } from '../../protocol/routing.ts';
import type { State } from '../../protocol/state.ts';
import type { Task } from '../../protocol/task.ts';
import type { Change, Context } from '../change.ts';
import { approvalOf } from '../decisions/open.ts';
import { find, recent, remove } from '../lists.ts';
import { findTask, openTaskOf, openTasks, taskWithId } from '../tasks/queries.ts';

export type Goal = Task & { course: GoalSettings };

export function isGoal(task: Task): task is Goal {
  return task.course !== null;
}

export function goalOf(state: State, id: string): Goal {
  const goal = taskWithId(state, taskWithId(state, id).goal);
  if (!isGoal(goal)) throw new Refusal('no-goal', `${id} belongs to no goal.`);
  return goal;
}

export function updateGoalSettings(change: Change, id: string, fields: Partial<GoalSettings>): void {
  const goal = goalOf(change.state, id);
  const course = { ...goal.course, ...fields };
  if (JSON.stringify(course) !== JSON.stringify(goal.course))
    change.emit({ type: 'goal.steered', task: goal.id, course: fields });
}

const NAMES = GoalCommands.keyof().options;

/** The commands that a task's goal saved at its start. `setup` comes from the current config, so it can be fixed. */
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
  config: { check, taskCheck, setup, proof },
  routing: { sizes: _, ...routing },
}: Context): Pick<GoalSettings, 'commands' | 'routing' | 'proof'> {
  return { commands: { check, taskCheck, setup }, proof, ...(!routing.fault && { routing }) };
}

/** Saves the config's commands and routing table in each open goal that has not saved them yet. */
export function keepRules(change: Change): void {
  const { config } = change.context;
  const { routing } = rulesToKeep(change.context);
  for (const goal of openTasks(change.state).filter(isGoal)) {
    if (goal.duty && goal.access === 'read') continue;
    const commands = commandsOf(change.state, goal, config);
    if (NAMES.some((name) => commands[name] !== goal.course.commands?.[name]))
      updateGoalSettings(change, goal.id, { commands });
    if (!goal.course.proof) updateGoalSettings(change, goal.id, { proof: config.proof });
    if (!goal.course.routing && routing) updateGoalSettings(change, goal.id, { routing });
  }
}

/** A goal keeps the names of this many missing programs. */
const KEPT_MISSING = 10;

/** Records programs that an agent found not to be installed, so that the goal's later agents need not find that out. */
export function programsMissing(change: Change, input: { agent: string; programs: string[] }): void {
  const task = openTaskOf(change.state, change.agent(input.agent));
  const known = task && findTask(change.state, task.goal)?.course;
  if (known)
    updateGoalSettings(change, task.id, {
      missing: [...new Set([...(known.missing ?? []), ...input.programs])].slice(-KEPT_MISSING),
    });
}

export function commandsSet(change: Change, given: GoalCommands): void {
  for (const { id, landed, course } of change.state.tasks.filter(isGoal))
    if (!landed && course.commands) updateGoalSettings(change, id, { commands: { ...course.commands, ...given } });
}

/** How many finished goals' costs are kept, to estimate the cost of the next goal. */
const REMEMBERED_COSTS = 100;

export function applyToGoals(state: State, entry: Entry): void {
  const settingsOf = (id: string | null | undefined): State['tasks'][number]['course'] =>
    find(state.tasks, (task) => task.id === id)?.course ?? null;
  switch (entry.type) {
    case 'goal.steered':
      Object.assign(settingsOf(entry.task) ?? {}, entry.course);
      break;
    case 'goal.waived':
      settingsOf(entry.task)?.waived.push(entry.gate);
      break;
    case 'agent.spent': {
      const agent = find(state.agents, ({ name }) => name === entry.agent);
      const own = agent?.task ?? agent?.handedOver;
      const course = settingsOf(find(state.tasks, ({ id }) => id === own)?.goal);
      if (course) course.costUsd += entry.costUsd;
      break;
    }
    case 'task.ended': {
      const course = entry.state === 'done' && entry.commit ? settingsOf(entry.task) : null;
      if (!course) break;
      // An amended goal ends a second time, with a cost that includes the first run, so replace its row.
      remove(state.goalCosts, ({ goal }) => goal === entry.task);
      const row = { goal: entry.task, class: course.class, mode: course.mode, costUsd: course.costUsd };
      state.goalCosts = recent(state.goalCosts, row, REMEMBERED_COSTS);
      break;
    }
  }
}

import { type Agent, SUPERVISOR } from '../../protocol/agent.ts';
import { type Command, type CommandName, commandList } from '../../protocol/commands.ts';
import type { GoalPlace } from '../../protocol/place.ts';
import { Refusal } from '../../protocol/refusal.ts';
import type { State } from '../../protocol/state.ts';
import type { Duty, Origin, Task } from '../../protocol/task.ts';
import { hasRoom, type Recruit, recruit } from '../agents/create.ts';
import { whyNoUnasked } from '../budget/windows.ts';
import type { Change, Context } from '../change.ts';
import { type DutyKind, dutyKind } from '../extensions.ts';
import { goalSettingsFor } from '../goals/modes.ts';
import { updateGoalSettings } from '../goals/settings.ts';
import { findRole, requireAvailable, whyUnavailable } from '../roles.ts';
import { linkedTeams } from '../teams.ts';
import { createTask, type Order } from './create.ts';
import { openTaskOf } from './queries.ts';

/** The rules for a duty (a task that the supervisor creates) that needs no special treatment. */
export const ORDINARY_WORK: DutyKind = {
  syscalls: { extra: [], withheld: [] },
  delegates: true,
  parent: 'waits',
  unattended: false,
  owes: null,
};

/** Rules for a task that inspects the team. It may not `propose` work, as that could trigger inspections endlessly. */
export function housekeeping(extra: string[], owes: DutyKind['owes'] = null): DutyKind {
  return { syscalls: { extra, withheld: ['propose'] }, delegates: false, parent: 'waits', unattended: false, owes };
}

/**
 * Starts a duty (a task of the supervisor's own) as a goal with a new agent, and returns its id.
 * The team must have room for that agent. With no `origin`, the goal starts from the operator's
 * current commit. Its end is reported only if `order` names a `dispatcher`.
 */
export function startDuty(change: Change, role: Recruit, order: Order & { duty: Duty }): string {
  return createTask(change, recruit(change, role, null), null, {
    dispatcher: SUPERVISOR,
    source: 'gate',
    course: goalSettingsFor(change, role.access, 'fast', false),
    ...order,
  });
}

/** Starts a read-only task in any role. Its agent can act only through the supervisor's tools. */
export function startReader(change: Change, role: string, order: Order & { duty: Duty }): string {
  requireAvailable(change, role);
  return startDuty(change, { name: role, access: 'read' }, order);
}

/** Why the supervisor cannot start a task now, or null. Work that the operator did not ask for has its own budget. */
export function whyNoDuty(state: State, context: Context, role: string, { asked }: Pick<Duty, 'asked'>): string | null {
  if (!findRole(context, role)) return `the role ${role} ${whyUnavailable(state, role)}`;
  if (!hasRoom(state)) return 'the team is full';
  return asked ? null : whyNoUnasked(state, context);
}

export function dutyOf(change: Change, ...kinds: string[]): Task & { duty: Duty } {
  const task = openTaskOf(change.state, change.agent(change.context.caller));
  if (task?.state !== 'running' || !task.duty || !kinds.includes(task.duty.kind))
    throw new Refusal('wrong-duty', 'That tool is not part of your task. Put what you have to say in your result.');
  return { ...task, duty: task.duty };
}

export function originated(
  change: Change,
  { place, ...input }: { task: string; origin: Origin; place?: GoalPlace },
): void {
  change.emit({ type: 'task.originated', ...input });
  if (!place) return;
  updateGoalSettings(change, input.task, { place });
  // The slot that it has is one of this machine's, so it now waits for one of the place's.
  if (change.task(input.task).slot) change.emit({ type: 'task.slot', task: input.task, held: false });
}

/** The commands that an agent is offered as tools. It may call no others. */
export function syscallsOf(
  agent: Pick<Agent, 'access' | 'specialty' | 'duty'>,
  state: State,
): (Command & { name: CommandName })[] {
  return commandList().filter(
    (command) =>
      command.callers !== 'operator' &&
      (command.access?.includes(agent.access) ?? true) &&
      dutyAllows(agent, command) &&
      (!command.linked || linkedTeams(state).length > 0) &&
      (command.callers !== 'specialist' || agent.specialty !== null),
  );
}

export function dutyAllows(agent: Pick<Agent, 'duty'>, { name, onDuty }: { name: string; onDuty?: true }): boolean {
  const syscalls: DutyKind['syscalls'] = dutyKind(agent)?.syscalls ?? { extra: [], withheld: [] };
  if ('only' in syscalls) return syscalls.only.includes(name);
  return onDuty ? syscalls.extra.includes(name) : !syscalls.withheld.includes(name);
}

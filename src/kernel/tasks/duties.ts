import { type Agent, SUPERVISOR } from '../../protocol/agent.ts';
import { type Command, type CommandName, commandList } from '../../protocol/commands.ts';
import { Refusal } from '../../protocol/refusal.ts';
import type { State } from '../../protocol/state.ts';
import type { Duty, Origin, Task } from '../../protocol/task.ts';
import { hasRoom, type Recruit, recruit } from '../agents/create.ts';
import { whyNoUnasked } from '../budget/windows.ts';
import type { Change, Context } from '../change.ts';
import { type DutyKind, dutyKind } from '../extensions.ts';
import { goalSettingsFor } from '../goals/modes.ts';
import { findRole, whyUnavailable } from '../roles.ts';
import { linkedTeams } from '../teams.ts';
import { createTask, type Order } from './create.ts';
import { openTaskOf } from './queries.ts';

/** The kind of a duty that is like any other task, except that the supervisor creates it. */
export const ORDINARY_WORK: DutyKind = {
  syscalls: { extra: [], withheld: [] },
  delegates: true,
  parent: 'waits',
  unattended: false,
  owes: null,
};

/** A kind of duty that examines the team, not the project. It may not `propose`, or unasked work could generate more. */
export function housekeeping(extra: string[], owes: DutyKind['owes'] = null): DutyKind {
  return { syscalls: { extra, withheld: ['propose'] }, delegates: false, parent: 'waits', unattended: false, owes };
}

/**
 * Starts a duty as its own goal, with a new agent, and returns its id. The team must have room. With no `origin` it
 * starts from the operator's current commit. Its end is reported only if the order names a `dispatcher`.
 */
export function startDuty(change: Change, role: Recruit, order: Order & { duty: Duty }): string {
  return createTask(change, recruit(change, role, null), null, {
    dispatcher: SUPERVISOR,
    source: 'gate',
    course: goalSettingsFor(change, role.access, 'fast', false),
    ...order,
  });
}

/** Starts a duty with read access, whatever the role's own, so that its agent changes things only through syscalls. */
export function startReader(change: Change, role: string, order: Order & { duty: Duty }): string {
  return startDuty(change, { name: role, access: 'read' }, order);
}

/** Why a duty in this role cannot start now, or null if it can. Unasked work also needs room in its budget. */
export function whyNoDuty(state: State, context: Context, role: string, { asked }: Pick<Duty, 'asked'>): string | null {
  if (!findRole(context, role)) return `the role ${role} ${whyUnavailable(state, role)}`;
  if (!hasRoom(state)) return 'the team is full';
  return asked ? null : whyNoUnasked(state, context);
}

/** The caller's running task, which must be a duty of one of these kinds. */
export function dutyOf(change: Change, ...kinds: string[]): Task & { duty: Duty } {
  const task = openTaskOf(change.state, change.agent(change.context.caller));
  if (task?.state !== 'running' || !task.duty || !kinds.includes(task.duty.kind))
    throw new Refusal('wrong-duty', 'That syscall is not part of your task. Put what you have to say in your result.');
  return { ...task, duty: task.duty };
}

export function originated(change: Change, input: { task: string; origin: Origin }): void {
  change.emit({ type: 'task.originated', ...input });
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

import { SUPERVISOR } from '../../protocol/agent.ts';
import type { Duty } from '../../protocol/duty.ts';
import { Refusal } from '../../protocol/refusal.ts';
import type { State } from '../../protocol/state.ts';
import type { Origin, Task } from '../../protocol/task.ts';
import { hasRoom, type Recruit, recruit } from '../agents/create.ts';
import { whyNoUnasked } from '../budget/unasked.ts';
import type { Change, Context } from '../change.ts';
import type { DutyKind } from '../extensions.ts';
import { courseFor } from '../goals/modes.ts';
import { absenceOf, findRole } from '../roles/service.ts';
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

/**
 * The kind of a duty that looks at the team and not at the project, and has these syscalls for that. A proposal of its
 * would have work that nobody asked for pay for more.
 */
export function housekeeping(extra: string[], owes: DutyKind['owes'] = null): DutyKind {
  return { syscalls: { extra, withheld: ['propose'] }, delegates: false, parent: 'waits', unattended: false, owes };
}

/**
 * A duty that is a goal of its own, for a new agent. With no `origin` it starts from wherever the operator stands
 * then. Nobody hears of its end unless the order names a `dispatcher`. The team must have room. Gives the task's id.
 */
export function startDuty(change: Change, role: Recruit, order: Order & { duty: Duty }): string {
  return createTask(change, recruit(change, role, null), null, {
    dispatcher: SUPERVISOR,
    source: 'gate',
    course: courseFor(change, role.access, 'fast', false),
    ...order,
  });
}

/** A duty whose agent only reads, whatever its role's own access, so that it changes things by its syscalls alone. */
export function startReader(change: Change, role: string, order: Order & { duty: Duty }): string {
  return startDuty(change, { name: role, access: 'read' }, order);
}

/** Why no agent in a role can start now, as a clause. Work that nobody `asked` for needs its budget too. */
export function whyNoDuty(state: State, context: Context, role: string, { asked }: Pick<Duty, 'asked'>): string | null {
  if (!findRole(context, role)) return `the role ${role} ${absenceOf(state, role)}`;
  if (!hasRoom(state)) return 'the team is full';
  return asked ? null : whyNoUnasked(state, context);
}

/** The caller's running task, which must be a duty of one of these kinds. */
export function dutyOf(change: Change, ...kinds: string[]): Task & { duty: Duty } {
  const task = openTaskOf(change.state, change.agent(change.context.caller));
  if (task?.state !== 'running' || !task.duty || !kinds.includes(task.duty.kind))
    throw new Refusal('wrong-duty', 'Your task does not call for that. Put what you have to say in your result.');
  return { ...task, duty: task.duty };
}

/** Where the operator stood as a duty began. */
export function originated(change: Change, input: { task: string; origin: Origin }): void {
  change.emit({ type: 'task.originated', ...input });
}

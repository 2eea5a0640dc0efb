import {
  absenceOf,
  type Change,
  endTask,
  findRole,
  findTask,
  hasRoom,
  markCopies,
  meterOf,
  startDuty,
} from '../../../kernel/index.ts';
import { isOpen } from '../../../protocol/task.ts';
import { headline } from '../../../protocol/text.ts';
import type { Link, Parcel } from '../records.ts';
import { LINKED } from '../records.ts';

/** Another team's task becomes a goal here, under this team's own roles, permissions, check and budget. */
export function take(change: Change, link: Link, ref: number, order: Extract<Parcel, { kind: 'task' }>): void {
  const role = findRole(change.context, order.role);
  if (!role || !hasRoom(change.state)) {
    const text = role
      ? 'It is full.'
      : `Its role "${headline(order.role, 40)}" ${absenceOf(change.state, order.role)}.`;
    const parcel = { kind: 'result', ref, done: false, text, commit: null, costUsd: 0 } as const;
    change.emit({ type: 'link.posted', link: link.name, parcel });
    return;
  }
  const { goalUsd } = change.context.config.budget;
  const task = startDuty(change, role, {
    text: `${order.text}\n\nThis task is from the linked team ${link.name}.`,
    origin: { commit: order.base, branch: null, snapshot: null },
    duty: { kind: LINKED, ref: link.name, asked: true },
    budgetUsd: order.budgetUsd && Math.min(order.budgetUsd, goalUsd ?? order.budgetUsd),
  });
  change.emit({ type: 'link.taken', link: link.name, taken: { task, ref, told: null } });
}

export function cancelTaken(change: Change, link: Link, ref: number): void {
  const task = findTask(change.state, link.taken.find((taken) => taken.ref === ref)?.task ?? null);
  if (task && isOpen(task)) endTask(change, task.id, { state: 'cancelled', result: `${link.name} called it off.` });
}

export function reportTaken(change: Change, link: Link): void {
  for (const { task: id, ref, told } of link.taken) {
    const task = change.task(id);
    const decision = change.state.decisions.findLast(
      (open) => findTask(change.state, open.task ?? (open.agent && change.agent(open.agent).task))?.goal === id,
    );
    if (!isOpen(task)) {
      const [done, text] = [task.state === 'done', markCopies(change.state, task.result ?? '')];
      const { usd: costUsd, tokens } = meterOf(change.state, { scope: 'goal', key: id });
      const parcel = { kind: 'result', ref, done, text, commit: task.commit, costUsd, tokens } as const;
      change.emit({ type: 'link.posted', link: link.name, parcel });
      change.emit({ type: 'link.settled', link: link.name, task: id });
    } else if (decision && Number(decision.id.slice(1)) > Number(told?.slice(1) ?? 0)) {
      change.emit({ type: 'link.posted', link: link.name, parcel: { kind: 'blocked', ref, text: decision.text } });
      change.emit({ type: 'link.taken', link: link.name, taken: { task: id, ref, told: decision.id } });
    }
  }
}

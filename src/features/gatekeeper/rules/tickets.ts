import {
  absenceOf,
  type Change,
  courseFor,
  covers,
  createTask,
  findRole,
  hasRoom,
  recruit,
  tell,
} from '../../../kernel/index.ts';
import { OPERATOR } from '../../../protocol/agent.ts';
import type { Input } from '../../../protocol/commands.ts';
import { Refusal } from '../../../protocol/refusal.ts';
import type { State } from '../../../protocol/state.ts';
import type { Origin } from '../../../protocol/task.ts';
import { headline } from '../../../protocol/text.ts';
import { DAY_MS } from '../../../protocol/when.ts';
import { isUnstarted, type Ticket } from '../records/ticket.ts';
import { obstaclesTo } from './conditions.ts';
import { decree, move, tellAuthor } from './moves.ts';
import { workOn } from './overlaps.ts';
import { suggestPrinciple } from './precedents.ts';
import { ticketWithId } from './queries.ts';
import { goalText } from './texts.ts';

/**
 * The caller lets a ticket start, which a runner then does. Whoever calls this for an agent must first see that the
 * agent may. Only the operator's yes passes an obstacle; on any other the ticket waits its turn.
 */
export function clearTicket(change: Change, input: { id: string; capUsd?: number }): string {
  const { at, caller: by } = change.context;
  const { capUsd = null } = input;
  const ticket = unstartedTicket(change, input.id);
  if (ticket.state === 'ready' || by === OPERATOR)
    change.emit({ type: 'ticket.cleared', id: ticket.id, clearance: { by, at, capUsd } });
  return ticket.id;
}

export function dropTicket(
  change: Change,
  { id, reason = 'They declined its ticket.' }: Input<'tickets drop'>,
): string {
  const ticket = unstartedTicket(change, id);
  change.emit({ type: 'ticket.moved', id: ticket.id, state: 'dropped', note: headline(reason, 200) });
  for (const proposal of ticket.proposals) decree(change, proposal, 'kill', reason, { state: 'killed', note: '' });
  // Its proposals are alike by design, and one no is no pattern.
  if (ticket.proposals.length === 1) suggestPrinciple(change, ticket.proposals[0] ?? '');
  return ticket.id;
}

/** Ends a ticket that has not started, and sends its proposals back to the gatekeeper, but for one. */
export function withdrawTicket(
  change: Change,
  ticket: Ticket,
  state: 'dropped' | 'stale',
  why: string,
  but?: string,
): void {
  change.emit({ type: 'ticket.moved', id: ticket.id, state, note: why });
  for (const id of ticket.proposals.filter((proposal) => proposal !== but)) {
    move(change, id, { state: 'waiting', note: `its ticket ${ticket.id} is ${state}, as ${why}` });
    tellAuthor(change, id, 'The gatekeeper will look at it again.');
  }
}

/** What a cleared ticket waits for. */
export function waitsOf(state: State, ticket: Ticket): string[] {
  const full = hasRoom(state) ? [] : ['the team is full'];
  if (ticket.clearance?.by === OPERATOR) return full;
  const ahead = workOn(state, ticket, ticket.id).filter(
    ({ id, kind }) => kind === 'task' || !isUnstarted(ticketWithId(state, id)),
  );
  return [...full, ...obstaclesTo(state, ticket), ...ahead.map(({ id }) => `${id} touches the same`)];
}

export function ticketsToStart(state: State): Ticket[] {
  return state.docket.tickets.filter((ticket) => ticket.state === 'cleared' && waitsOf(state, ticket).length === 0);
}

/** The config's leave for a ticket to start unasked. Each start counts in full against the day, whatever it then costs. */
export function startAlone(change: Change, id: string): void {
  const { at, config } = change.context;
  if (!config.gatekeeper.startAlone) return;
  const { ticketUsd, dailyUsd } = config.gatekeeper.startAlone;
  const pledged = change.state.docket.tickets
    .filter((ticket) => countsToday(ticket, at))
    .reduce((sum, { clearance }) => sum + (clearance?.capUsd ?? 0), 0);
  if (pledged + ticketUsd <= dailyUsd + 1e-9) clearTicket(change, { id, capUsd: ticketUsd });
}

export function countsToday({ clearance, state }: Ticket, now: number): boolean {
  return Boolean(clearance?.capUsd) && (state === 'cleared' || now - (clearance?.at ?? 0) < DAY_MS);
}

/** A runner's look at where the operator stands, and at the files that changed there since the ruling. */
export function ticketLooked(change: Change, input: { id: string; origin: Origin | null; changed: string[] }): void {
  const ticket = ticketsToStart(change.state).find(({ id }) => id === input.id);
  if (!ticket) return;
  const changed = input.changed.filter((file) => ticket.files.some((pattern) => covers(pattern, file)));
  const role = findRole(change.context, ticket.role);
  if (changed.length > 0) {
    const why = `${headline(changed.join(', '), 200)} changed since the ruling`;
    if (ticket.clearance?.by === OPERATOR)
      tell(change, OPERATOR, `Ticket ${ticket.id} was not started, as ${why}. The gatekeeper will look at it again.`);
    withdrawTicket(change, ticket, 'stale', why);
  } else if (!role)
    ticketFaulted(change, {
      id: ticket.id,
      reason: `Its role ${ticket.role} ${absenceOf(change.state, ticket.role)}.`,
    });
  else {
    const task = createTask(change, recruit(change, role, null, `ticket-${ticket.id}`), null, {
      text: goalText(change.state, ticket),
      criteria: ticket.criteria,
      files: ticket.files,
      origin: input.origin,
      budgetUsd: ticket.clearance?.capUsd ?? undefined,
      // Agents wrote it, so it must come as mail, and not with the operator's authority.
      source: 'gate',
      course: { ...courseFor(change, role.access, undefined, false), reviewers: ticket.reviewers },
    });
    change.emit({ type: 'ticket.started', id: ticket.id, task });
  }
}

/** It could not be started, so the operator is asked again, and told why. */
export function ticketFaulted(change: Change, { id, reason }: { id: string; reason: string }): void {
  if (ticketWithId(change.state, id).state === 'cleared')
    change.emit({ type: 'ticket.moved', id, state: 'ready', note: `It could not start. ${headline(reason, 300)}` });
}

function unstartedTicket(change: Change, id: string): Ticket {
  const ticket = ticketWithId(change.state, id);
  if (isUnstarted(ticket)) return ticket;
  const goal = ticket.goal ? `Its goal is ${ticket.goal}.` : `\`tickets ${ticket.id}\` says why.`;
  throw new Refusal('ticket-not-waiting', `${ticket.id} is ${ticket.state}, and no longer waits to start. ${goal}`);
}

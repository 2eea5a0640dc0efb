import {
  type Change,
  covers,
  createTask,
  findRole,
  goalSettingsFor,
  hasRoom,
  recruit,
  tell,
  whyUnavailable,
} from '../../../kernel/index.ts';
import { OPERATOR } from '../../../protocol/agent.ts';
import type { Input } from '../../../protocol/commands.ts';
import { Refusal } from '../../../protocol/refusal.ts';
import type { State } from '../../../protocol/state.ts';
import type { Origin } from '../../../protocol/task.ts';
import { headline } from '../../../protocol/text.ts';
import { DAY_MS } from '../../../protocol/when.ts';
import { isUnstarted, type Ticket } from '../records.ts';
import { obstaclesTo } from './conditions.ts';
import { move, recordRuling, tellAuthor } from './proposals.ts';
import { suggestPrinciple, ticketWithId, workOn } from './queries.ts';
import { goalText, stopConditions } from './texts.ts';

/**
 * Approves a ticket, which `GatekeeperRunner` then starts. The caller must check an agent's permission first. Unless
 * the operator approved the ticket, it does not start while an obstacle such as an incident exists.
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
  { id, reason = 'The operator declined its ticket.' }: Input<'tickets drop'>,
): string {
  const ticket = unstartedTicket(change, id);
  change.emit({ type: 'ticket.moved', id: ticket.id, state: 'dropped', note: headline(reason, 200) });
  for (const proposal of ticket.proposals)
    recordRuling(change, proposal, 'kill', reason, { state: 'killed', note: '' });
  // Dropping a merged ticket rejects several similar proposals at once. That is one decision and
  // not a pattern, so suggest no standing rule.
  if (ticket.proposals.length === 1) suggestPrinciple(change, ticket.proposals[0] ?? '');
  return ticket.id;
}

/** Ends an unstarted ticket, and returns its proposals to the gatekeeper. `but` is the id of a proposal to skip. */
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
    tellAuthor(change, id, 'The gatekeeper will rule on the proposal again.');
  }
}

export function waitsOf(state: State, ticket: Ticket): string[] {
  const full = hasRoom(state) ? [] : ['the team is full'];
  if (ticket.clearance?.by === OPERATOR) return full;
  const ahead = workOn(state, ticket, ticket.id).filter(
    ({ id, kind }) => kind === 'task' || !isUnstarted(ticketWithId(state, id)),
  );
  return [...full, ...obstaclesTo(state, ticket), ...ahead.map(({ id }) => `${id} overlaps it`)];
}

export function ticketsToStart(state: State): Ticket[] {
  return state.docket.tickets.filter((ticket) => ticket.state === 'cleared' && waitsOf(state, ticket).length === 0);
}

/**
 * Approves a ticket without asking the operator, if the config allows. The ticket's whole cost cap
 * counts against the daily limit, even if it spends less.
 */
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

/** Starts a ticket's goal, unless `changed` shows that its files were edited since the approval. */
export function ticketLooked(change: Change, input: { id: string; origin: Origin | null; changed: string[] }): void {
  const ticket = ticketsToStart(change.state).find(({ id }) => id === input.id);
  if (!ticket) return;
  const changed = input.changed.filter((file) => ticket.files.some((pattern) => covers(pattern, file)));
  const role = findRole(change.context, ticket.role);
  if (changed.length > 0) {
    const why = `${headline(changed.join(', '), 200)} changed since the ruling`;
    if (ticket.clearance?.by === OPERATOR)
      tell(change, OPERATOR, `Ticket ${ticket.id} was not started, as ${why}. The gatekeeper will rule on it again.`);
    withdrawTicket(change, ticket, 'stale', why);
  } else if (!role)
    ticketFaulted(change, {
      id: ticket.id,
      reason: `Its role ${ticket.role} ${whyUnavailable(change.state, ticket.role)}.`,
    });
  else {
    const stops = stopConditions(ticket).map((condition) => ({ condition, fallback: ticket.fallback }));
    const task = createTask(change, recruit(change, role, null, `ticket-${ticket.id}`), null, {
      text: goalText(change.state, ticket),
      criteria: ticket.criteria,
      files: ticket.files,
      origin: input.origin,
      budgetUsd: ticket.clearance?.capUsd ?? undefined,
      // Agents wrote the ticket's text, so deliver it as mail, which does not carry the operator's authority.
      source: 'gate',
      course: { ...goalSettingsFor(change, role.access, undefined, false), reviewers: ticket.reviewers, stops },
    });
    change.emit({ type: 'ticket.started', id: ticket.id, task });
  }
}

/** Returns a ticket that could not start to `ready`, so that the operator is told why and asked again. */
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

import { findTask, waitsFor } from '../../../kernel/index.ts';
import type { State } from '../../../protocol/state.ts';
import { table } from '../../../protocol/table.ts';
import { headline } from '../../../protocol/text.ts';
import { archived } from '../../../supervisor/archive.ts';
import type { Handlers } from '../../../supervisor/commands/handler.ts';
import { startTeam } from '../../../supervisor/commands/start-team.ts';
import type { Team } from '../../../supervisor/team.ts';
import type { Ticket } from '../records/ticket.ts';
import { obstaclesTo } from '../rules/conditions.ts';
import { ticketWithId } from '../rules/queries.ts';
import { ticketText } from '../rules/texts.ts';
import { ticketsToStart, waitsOf } from '../rules/tickets.ts';

export const TICKET_COMMANDS: Handlers<'tickets' | 'tickets start' | 'tickets drop'> = {
  async tickets({ team }, { id, all }) {
    const isLive = team.state.docket.tickets.some((ticket) => ticket.id === id);
    const old = all || (id && !isLive) ? await archived(team.journal.ofKind('ticket.archived')) : [];
    const { state } = team;
    if (id !== undefined) {
      const ticket = noted(state, old.find((each) => each.id === id) ?? ticketWithId(state, id));
      return {
        data: [ticket],
        text: `## ${ticket.title}\n${standing(ticket)}${ticket.goal ? ` It is ${ticket.state}.` : ''}\n\n${ticketText(state, ticket)}`,
      };
    }
    const data = [...old, ...state.docket.tickets].sort((a, b) => a.at - b.at).map((ticket) => noted(state, ticket));
    const rows = data.map((ticket) => [
      ticket.id,
      ticket.state,
      ticket.goal ?? '',
      ticket.proposals.join(' '),
      headline(ticket.title, 50),
      headline(ticket.note, 70),
    ]);
    const empty = 'No tickets. The gatekeeper makes them from proposals.';
    return { data, text: table(['ID', 'STATE', 'GOAL', 'FROM', 'TITLE', 'NOTE'], rows, empty) };
  },

  async 'tickets start'({ team }, input, { caller }) {
    const id = team.decide('clearTicket', input, caller);
    const text = await ticketOutcome(team, id);
    const { state, goal } = ticketWithId(team.state, id);
    return { data: { id, state, goal }, text };
  },

  'tickets drop'({ team }, input, { caller }) {
    const id = team.decide('dropTicket', input, caller);
    return { data: { id }, text: `Dropped ${id}. Its authors are told, and later rulings will cite it.` };
  },
};

/** What became of a ticket that the operator has just let start, once the runner has looked at its files. */
export async function ticketOutcome(team: Team, id: string): Promise<string> {
  startTeam(team);
  await team.until(() => team.state.down || !ticketsToStart(team.state).some((ticket) => ticket.id === id));
  const ticket = noted(team.state, ticketWithId(team.state, id));
  const passed = ticket.goal ? obstaclesTo(team.state, ticket) : [];
  return `${standing(ticket)}${passed.length > 0 ? ` That is an exception to this: ${passed.join('; ')}.` : ''}`;
}

function standing({ id, state, goal, note }: Ticket): string {
  return `Ticket ${id} ${goal ? `became goal ${goal}` : `is ${state}`}${note && `: ${note.replace(/\.$/, '')}`}.`;
}

function noted(state: State, ticket: Ticket): Ticket {
  if (ticket.state === 'ready') return { ...ticket, note: ticket.note || 'waits for your yes' };
  const goal = findTask(state, ticket.goal);
  if (goal?.state === 'queued') return { ...ticket, note: `queued, ${waitsFor(state, goal)}` };
  const waits = ticket.state === 'cleared' ? waitsOf(state, ticket) : [];
  return waits.length > 0 ? { ...ticket, note: `held back: ${waits.join('; ')}` } : ticket;
}

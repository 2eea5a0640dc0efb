import { findTask } from '../../../kernel/index.ts';
import type { Agent } from '../../../protocol/agent.ts';
import { Refusal } from '../../../protocol/refusal.ts';
import type { State } from '../../../protocol/state.ts';
import { isOpen } from '../../../protocol/task.ts';
import { headline } from '../../../protocol/text.ts';
import type { Proposal, RulingVerdict } from '../records/proposal.ts';
import { isUnstarted, type Ticket } from '../records/ticket.ts';

export function proposalWithId({ docket }: State, id: string): Proposal {
  const proposal = docket.proposals.find((each) => each.id === id.toLowerCase());
  if (proposal) return proposal;
  throw new Refusal(
    'proposal-not-found',
    `There is no open or recent proposal "${headline(id, 20)}". \`proposals\` lists them; an id looks like p2.`,
  );
}

export function ticketWithId({ docket }: State, id: string): Ticket {
  const ticket = docket.tickets.find((each) => each.id === id.toLowerCase());
  if (ticket) return ticket;
  throw new Refusal(
    'ticket-not-found',
    `There is no open or recent ticket "${headline(id, 20)}". \`tickets\` lists them; an id looks like k1.`,
  );
}

/** The agent that filed it, while that is in the live state. */
export function authorOf({ agents }: State, { author }: Proposal): Agent | undefined {
  return agents.find(({ key }) => key === author.key);
}

export function timesRuled({ rulings }: Proposal, verdict: RulingVerdict): number {
  return rulings.filter((ruling) => ruling.verdict === verdict).length;
}

/** Its changes are still to come to the operator's branch. */
export function isInFlight(state: State, id: string | null): boolean {
  const task = findTask(state, id);
  if (!task) return false;
  return isOpen(task) || state.decisions.some(({ subject, task }) => subject.type === 'landing' && task === id);
}

export function isLive(state: State, ticket: Ticket): boolean {
  return isUnstarted(ticket) || isInFlight(state, ticket.goal);
}

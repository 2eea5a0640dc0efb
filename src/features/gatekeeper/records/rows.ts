import type { Freeze, Health } from './conditions.ts';
import type { Proposal } from './proposal.ts';
import type { Ticket } from './ticket.ts';

/** What a proposal shares with a proposal, a ticket or a task. With nothing `shared`, only their wording is alike. */
export type Overlap = { id: string; kind: 'proposal' | 'ticket' | 'task'; title: string; shared: string[] };

export type ProposalRow = Pick<Proposal, 'id' | 'state' | 'note' | 'ticket' | 'at'> & {
  title: string;
  author: string;
  role: string | null;
  rulings: Proposal['rulings'];
  /** These two come only when one proposal is asked for. */
  brief?: Proposal['brief'];
  overlaps?: Overlap[];
};

/** What the gatekeeper's commands print with `--json`. */
export type DocketData = {
  propose: Pick<Proposal, 'id' | 'state'> & { overlaps: Overlap[] };
  proposals: ProposalRow[];
  triage: Pick<Proposal, 'id' | 'state' | 'ticket'>;
  tickets: Ticket[];
  'tickets start': Pick<Ticket, 'id' | 'state' | 'goal'>;
  'tickets drop': { id: string };
  hold: { id: string; until: number | null };
  holds: Freeze[];
  'holds lift': { id: string };
  incident: { id: string };
  incidents: Freeze[];
  'incidents close': { id: string };
  'error-budget': { name: string; percentLeft: number | null };
  health: Health;
};

import * as z from 'zod';
import { event } from '../../../protocol/event.ts';
import { Brief } from './brief.ts';
import { ErrorBudget, Freeze, Health } from './conditions.ts';
import { Precedent, Proposal, Ruling, Standing } from './proposal.ts';
import { Clearance, Ticket, TicketState } from './ticket.ts';

/** The gatekeeper's part of the state. */
export const Docket = z.object({
  counters: z.object({ proposal: z.int(), ticket: z.int(), hold: z.int(), incident: z.int() }),
  proposals: z.array(Proposal),
  tickets: z.array(Ticket),
  freezes: z.array(Freeze),
  errorBudgets: z.array(ErrorBudget),
  health: Health,
  precedents: z.array(Precedent),
});
export type Docket = z.infer<typeof Docket>;

export const EMPTY_DOCKET: Docket = {
  counters: { proposal: 0, ticket: 0, hold: 0, incident: 0 },
  proposals: [],
  tickets: [],
  freezes: [],
  errorBudgets: [],
  health: { state: 'unknown', commit: null, note: 'it has not been looked at yet', output: '' },
  precedents: [],
};

const id = z.string();

export const DocketEvent = z.discriminatedUnion('type', [
  event('proposal.filed', { record: Proposal }),
  event('proposal.revised', { id, brief: Brief }),
  event('proposal.ruled', { id, ruling: Ruling }),
  event('proposal.moved', { id, standing: Standing }),
  event('proposal.archived', { record: Proposal }),
  event('principle.suggested', { proposals: z.array(id) }),
  event('ticket.created', { record: Ticket }),
  event('ticket.cleared', { id, clearance: Clearance }),
  event('ticket.started', { id, task: z.string() }),
  event('ticket.moved', { id, state: TicketState, note: z.string() }),
  event('ticket.archived', { record: Ticket }),
  event('freeze.opened', { record: Freeze }),
  event('freeze.ended', { id }),
  event('error-budget.reported', { name: z.string(), percentLeft: z.number().nullable() }),
  event('health.seen', { health: Health }),
]);

export const GatekeeperConfig = z.strictObject({
  batchSeconds: z
    .number()
    .min(0)
    .max(86_400)
    .default(60)
    .describe('How long a proposal waits for others to join its batch.'),
  rulingMinutes: z.number().positive().max(10_080).default(30).describe('With no ruling by then, it comes to you.'),
  ci: z
    .string()
    .trim()
    .min(1)
    .optional()
    .describe('A shell command that exits 0 while the main branch is healthy. Unset, the check is run.'),
  startAlone: z
    .strictObject({ ticketUsd: z.number().positive(), dailyUsd: z.number().positive() })
    .optional()
    .describe('Tickets start unasked, each capped at ticketUsd, while those caps fit into dailyUsd in 24 hours.'),
});

import * as z from 'zod';
import { event } from '../../protocol/event.ts';

export const TEXT_PARTS = [
  'problem',
  'evidence',
  'change',
  'alternatives',
  'risks',
  'dependencies',
  'effort',
  'measurement',
  'rollout',
] as const;
export const LIST_PARTS = ['reviewers', 'files', 'routes', 'components'] as const;
export const PARTS = [...TEXT_PARTS, ...LIST_PARTS] as const;

/** A brief needs each of these parts, and at least one of files, routes and components. */
export const REQUIRED_PARTS = [...TEXT_PARTS, 'reviewers'] as const;
export const PARTS_TEXT = `${REQUIRED_PARTS.join(', ')}, and one or more of files, routes and components`;

/** The size limit of a proposal's text. It is small because the gatekeeper agent reads many proposals at once. */
export const MAX_BRIEF_BYTES = 32 * 1024;

export const Scope = z.object({
  files: z.array(z.string()),
  routes: z.array(z.string()),
  components: z.array(z.string()),
});
export type Scope = z.infer<typeof Scope>;

export const Brief = Scope.extend({
  title: z.string(),
  problem: z.string(),
  evidence: z.string(),
  change: z.string(),
  alternatives: z.string(),
  risks: z.string(),
  dependencies: z.string(),
  effort: z.string(),
  measurement: z.string(),
  rollout: z.string(),
  reviewers: z.array(z.string()),
});
export type Brief = z.infer<typeof Brief>;

export function scopeOf({ files, routes, components }: Scope): Scope {
  return { files, routes, components };
}

export function briefText(brief: Brief): string {
  return [
    ...TEXT_PARTS.map((part) => `${part}: ${brief[part].replaceAll('\n', '\n  ')}`),
    ...LIST_PARTS.map((part) => `${part}: ${brief[part].join(', ') || 'none'}`),
  ].join('\n');
}

/** The operator's ban on approving work within a scope. An empty scope covers all work. */
export const Restriction = Scope.extend({
  id: z.string(),
  kind: z.enum(['hold', 'incident']),
  at: z.number(),
  reason: z.string(),
  until: z.number().nullable(),
});
export type Restriction = z.infer<typeof Restriction>;

const ErrorBudget = z.object({ name: z.string(), percentLeft: z.number(), at: z.number() });

export const Health = z.object({
  state: z.enum(['green', 'red', 'unknown']),
  commit: z.string().nullable(),
  /** Which health check command was run, or why none was. */
  note: z.string(),
  /** The end of the command's output, if it failed. */
  output: z.string(),
});
export type Health = z.infer<typeof Health>;

export const GATEKEEPER_ROLE = 'gatekeeper';

/** Two kinds of task: judging a batch of proposals, and revising a proposal that was sent back. */
export const GATEKEEP = 'gatekeep';
export const REVISE = 'revise';

export const RulingVerdict = z.enum(['approve', 'merge', 'defer', 'return', 'kill', 'escalate']);
export type RulingVerdict = z.infer<typeof RulingVerdict>;

export const ProposalRuling = z.object({
  at: z.number(),
  by: z.string(),
  verdict: RulingVerdict,
  reason: z.string(),
  /** The ids of the most similar proposals that were ruled on earlier. */
  cites: z.array(z.string()),
});
export type ProposalRuling = z.infer<typeof ProposalRuling>;

export const Until = z.discriminatedUnion('type', [
  z.object({ type: z.literal('green') }),
  /** Waits until nothing forbids the proposal's approval. */
  z.object({ type: z.literal('clear') }),
  /** Waits until a hold, an incident, a ticket or a task has ended. */
  z.object({ type: z.literal('over'), id: z.string() }),
  z.object({ type: z.literal('time'), at: z.number() }),
]);
export type Until = z.infer<typeof Until>;

const OPEN_STATES = ['waiting', 'ruling', 'deferred', 'returned', 'escalated'] as const;
const ProposalState = z.enum([...OPEN_STATES, 'approved', 'merged', 'killed']);

/** A proposal's current status. Each `proposal.moved` event replaces all of these fields. */
const ProposalStatus = z.object({
  state: ProposalState,
  note: z.string(),
  until: Until.nullable(),
  duty: z.string().nullable(),
  ticket: z.string().nullable(),
});

export const Proposal = ProposalStatus.extend({
  id: z.string(),
  at: z.number(),
  since: z.number(),
  /** `key` tells the author from a later agent of the same name. For the operator, `key` and `role` are null. */
  author: z.object({ name: z.string(), key: z.string().nullable(), role: z.string().nullable() }),
  brief: Brief,
  rulings: z.array(ProposalRuling),
});
export type Proposal = z.infer<typeof Proposal>;

/** A summary of a proposal's last ruling, which is kept after the proposal is archived. */
export const Precedent = Scope.extend({
  proposal: z.string(),
  title: z.string(),
  problem: z.string(),
  ruling: ProposalRuling.omit({ cites: true }),
  /** The gatekeeper's verdict, if the operator overruled it. */
  overrode: RulingVerdict.nullable(),
  /** Whether this ruling was already used to suggest a standing rule for principles.md. */
  suggested: z.boolean(),
});
export type Precedent = z.infer<typeof Precedent>;

export function isUndecided({ state }: Pick<Proposal, 'state'>): boolean {
  return OPEN_STATES.some((open) => open === state);
}

/** `ready` means awaiting approval, and `cleared` means approved. `running` to `cancelled` mirror the ticket's goal. */
const TicketState = z.enum([
  'ready',
  'cleared',
  'running',
  'done',
  'landed',
  'failed',
  'cancelled',
  'dropped',
  'stale',
  'merged',
]);

const Clearance = z.object({ by: z.string(), at: z.number(), capUsd: z.number().nullable() });

export const Ticket = Scope.extend({
  id: z.string(),
  at: z.number(),
  state: TicketState,
  note: z.string(),
  title: z.string(),
  proposals: z.array(z.string()),
  reason: z.string(),
  criteria: z.array(z.string()),
  /** Roles that must each approve the work, even if the goal would otherwise skip reviews. */
  reviewers: z.array(z.string()),
  risks: z.array(z.string()),
  mitigations: z.string(),
  stop: z.string(),
  fallback: z.string(),
  role: z.string(),
  /** The commit that the gatekeeper saw when it ruled. Null outside git, and when the operator ruled. */
  commit: z.string().nullable(),
  clearance: Clearance.nullable(),
  goal: z.string().nullable(),
});
export type Ticket = z.infer<typeof Ticket>;

export function isUnstarted({ state }: Pick<Ticket, 'state'>): boolean {
  return state === 'ready' || state === 'cleared';
}

export const GatekeeperState = z.object({
  counters: z.object({ proposal: z.int(), ticket: z.int(), hold: z.int(), incident: z.int() }),
  proposals: z.array(Proposal),
  tickets: z.array(Ticket),
  freezes: z.array(Restriction),
  errorBudgets: z.array(ErrorBudget),
  health: Health,
  precedents: z.array(Precedent),
});
export type GatekeeperState = z.infer<typeof GatekeeperState>;

export const EMPTY_GATEKEEPER: GatekeeperState = {
  counters: { proposal: 0, ticket: 0, hold: 0, incident: 0 },
  proposals: [],
  tickets: [],
  freezes: [],
  errorBudgets: [],
  health: { state: 'unknown', commit: null, note: 'it has not been checked yet', output: '' },
  precedents: [],
};

const id = z.string();

export const GatekeeperEvent = z.discriminatedUnion('type', [
  event('proposal.filed', { record: Proposal }),
  event('proposal.revised', { id, brief: Brief }),
  event('proposal.ruled', { id, ruling: ProposalRuling }),
  event('proposal.moved', { id, standing: ProposalStatus }),
  event('proposal.archived', { record: Proposal }),
  event('principle.suggested', { proposals: z.array(id) }),
  event('ticket.created', { record: Ticket }),
  event('ticket.cleared', { id, clearance: Clearance }),
  event('ticket.started', { id, task: z.string() }),
  event('ticket.moved', { id, state: TicketState, note: z.string() }),
  event('ticket.archived', { record: Ticket }),
  event('freeze.opened', { record: Restriction }),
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
    .describe('How long to collect proposals before the gatekeeper agent judges them together.'),
  rulingMinutes: z
    .number()
    .positive()
    .max(10_080)
    .default(30)
    .describe('Minutes that the gatekeeper agent has to rule on a proposal before you are asked instead.'),
  ci: z
    .string()
    .trim()
    .min(1)
    .optional()
    .describe('A shell command that exits 0 while the main branch is healthy. Defaults to `check`.'),
  startAlone: z
    .strictObject({ ticketUsd: z.number().positive(), dailyUsd: z.number().positive() })
    .optional()
    .describe('Start tickets without asking you. Each is capped at ticketUsd, reserved from dailyUsd per 24 hours.'),
});

/** Other work that touches the same things as a proposal. If `shared` is empty, only the wording is similar. */
export type Overlap = { id: string; kind: 'proposal' | 'ticket' | 'task'; title: string; shared: string[] };

export type ProposalRow = Pick<Proposal, 'id' | 'state' | 'note' | 'ticket' | 'at'> & {
  title: string;
  author: string;
  role: string | null;
  rulings: Proposal['rulings'];
  /** `brief` and `overlaps` are present only when a single proposal is requested. */
  brief?: Proposal['brief'];
  overlaps?: Overlap[];
};

export type GatekeeperData = {
  propose: Pick<Proposal, 'id' | 'state'> & { overlaps: Overlap[] };
  proposals: ProposalRow[];
  triage: Pick<Proposal, 'id' | 'state' | 'ticket'>;
  tickets: Ticket[];
  'tickets start': Pick<Ticket, 'id' | 'state' | 'goal'>;
  'tickets drop': { id: string };
  hold: { id: string; until: number | null };
  holds: Restriction[];
  'holds lift': { id: string };
  incident: { id: string };
  incidents: Restriction[];
  'incidents close': { id: string };
  'error-budget': { name: string; percentLeft: number | null };
  health: Health;
};

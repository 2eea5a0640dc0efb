import * as z from 'zod';
import { Brief, Scope } from './brief.ts';

export const GATEKEEPER_ROLE = 'gatekeeper';

/** The duty to rule on a batch, and the duty to answer a return for an author that has finished. */
export const GATEKEEP = 'gatekeep';
export const REVISE = 'revise';

export const RulingVerdict = z.enum(['approve', 'merge', 'defer', 'return', 'kill', 'escalate']);
export type RulingVerdict = z.infer<typeof RulingVerdict>;

export const Ruling = z.object({
  at: z.number(),
  /** The gatekeeper's name, or `operator`. */
  by: z.string(),
  verdict: RulingVerdict,
  reason: z.string(),
  /** The earlier proposals whose rulings were most like it. */
  cites: z.array(z.string()),
});
export type Ruling = z.infer<typeof Ruling>;

/** What a deferred proposal waits for. Each is something that the supervisor can see. */
export const Until = z.discriminatedUnion('type', [
  z.object({ type: z.literal('green') }),
  /** Nothing forbids its approval. */
  z.object({ type: z.literal('clear') }),
  /** A hold, an incident, a ticket or a task is over. */
  z.object({ type: z.literal('over'), id: z.string() }),
  z.object({ type: z.literal('time'), at: z.number() }),
]);
export type Until = z.infer<typeof Until>;

const OPEN_STATES = ['waiting', 'ruling', 'deferred', 'returned', 'escalated'] as const;
const ProposalState = z.enum([...OPEN_STATES, 'approved', 'merged', 'killed']);

/** Where a proposal stands. Each move replaces all of it. */
export const Standing = z.object({
  state: ProposalState,
  /** Why it stands so. */
  note: z.string(),
  until: Until.nullable(),
  /** The task that rules on it, or that revises it. */
  duty: z.string().nullable(),
  ticket: z.string().nullable(),
});

export const Proposal = Standing.extend({
  id: z.string(),
  at: z.number(),
  /** When it last moved. */
  since: z.number(),
  /** The key tells an agent from a later one of its name. The operator has neither key nor role. */
  author: z.object({ name: z.string(), key: z.string().nullable(), role: z.string().nullable() }),
  brief: Brief,
  rulings: z.array(Ruling),
});
export type Proposal = z.infer<typeof Proposal>;

/** What is remembered of a proposal's last ruling, after the proposal has left the live state. */
export const Precedent = Scope.extend({
  proposal: z.string(),
  title: z.string(),
  problem: z.string(),
  ruling: Ruling.omit({ cites: true }),
  /** The gatekeeper's verdict, where the operator's replaced it. */
  overrode: RulingVerdict.nullable(),
  /** It has gone into a suggested principle. */
  suggested: z.boolean(),
});
export type Precedent = z.infer<typeof Precedent>;

export function isUndecided({ state }: Pick<Proposal, 'state'>): boolean {
  return OPEN_STATES.some((open) => open === state);
}

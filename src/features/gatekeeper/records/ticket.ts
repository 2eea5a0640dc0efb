import * as z from 'zod';
import { Scope } from './brief.ts';

/** `ready` waits for a yes, and `cleared` has one. From `running` to `cancelled` it follows its goal. */
export const TicketState = z.enum([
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
export type TicketState = z.infer<typeof TicketState>;

/** Who let a ticket start, and the most that its goal may cost. */
export const Clearance = z.object({ by: z.string(), at: z.number(), capUsd: z.number().nullable() });
export type Clearance = z.infer<typeof Clearance>;

/** Approved work, which becomes a goal. */
export const Ticket = Scope.extend({
  id: z.string(),
  at: z.number(),
  state: TicketState,
  note: z.string(),
  title: z.string(),
  proposals: z.array(z.string()),
  reason: z.string(),
  criteria: z.array(z.string()),
  /** Roles that must each approve its commit, in any mode. */
  reviewers: z.array(z.string()),
  risks: z.array(z.string()),
  mitigations: z.string(),
  stop: z.string(),
  fallback: z.string(),
  role: z.string(),
  /** The commit that the gatekeeper had before it. Null outside git, and for the operator's own ruling. */
  commit: z.string().nullable(),
  clearance: Clearance.nullable(),
  goal: z.string().nullable(),
});
export type Ticket = z.infer<typeof Ticket>;

export function isUnstarted({ state }: Pick<Ticket, 'state'>): boolean {
  return state === 'ready' || state === 'cleared';
}

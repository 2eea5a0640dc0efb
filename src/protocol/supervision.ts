import * as z from 'zod';
import { event } from './event.ts';

export const BreakersConfig = z.strictObject({
  replies: z
    .int()
    .min(2)
    .default(12)
    .describe('Replies to one agent, with no progress, before the sender is warned. At twice as many it is paused.'),
  repeats: z
    .int()
    .min(2)
    .default(4)
    .describe('Identical failures of one command before its agent is warned. At twice as many it is paused.'),
  silenceMinutes: z
    .number()
    .positive()
    .optional()
    .describe(
      'Minutes of silence before a working agent is warned. After twice that, you are told. By default 10, or as long as `checkTimeoutSeconds` if that is longer.',
    ),
});

/** `limit` is a usage or rate limit, `overload` an API that fails or cannot be reached, `login` a refused account. */
export const OutageCause = z.enum(['limit', 'overload', 'login']);

/** A model request that failed through no fault of the agent's. `resetsAt` is when its limit is said to lift. */
export type Outage = { cause: z.infer<typeof OutageCause>; detail: string; resetsAt: number | null };

/** A pause that the supervisor imposed on an agent. With no `until` it lasts until the operator answers. */
export const Backoff = z.object({
  cause: z.enum([...OutageCause.options, 'crash', 'breaker']),
  until: z.number().nullable(),
});
export type Backoff = z.infer<typeof Backoff>;

/** What supervision remembers of one agent that is not stopped. */
export const Vitals = z.object({
  agent: z.string(),
  rest: Backoff.nullable(),
  /** How many model requests have failed in a row. */
  outages: z.int(),
  crashes: z.array(z.number()),
  /** Replies to each agent since the last progress, for detecting mail loops. `heard` means that agent's mail was read since. */
  rallies: z.array(
    z.object({ to: z.string(), replies: z.int(), heard: z.boolean(), told: z.boolean(), at: z.number() }),
  ),
  /** The agent has read another agent's mail since it last sent any. */
  hasRead: z.boolean(),
  /** The agent lost its slot in mid-turn. */
  parked: z.boolean(),
  /** The agent's model responses up to this time have been charged to the budgets. */
  countedAt: z.number(),
  /** The time of the agent's last activity. */
  heardAt: z.number(),
  /** How far each breaker has escalated: 0 not at all, 1 to the agent, 2 to the operator. `silence` keeps rising after that. */
  silence: z.int(),
  deadlock: z.int(),
});
export type Vitals = z.infer<typeof Vitals>;

export const Breaker = z.enum(['replies', 'repeats', 'deadlock', 'silence']);
export type Breaker = z.infer<typeof Breaker>;

export const SupervisionEvent = z.discriminatedUnion('type', [
  event('rest.began', { agent: z.string(), ...Backoff.shape }),
  event('rest.scheduled', { agent: z.string(), until: z.number() }),
  event('rest.ended', { agent: z.string() }),
  event('machine.slept', { ms: z.number() }),
  event('breaker.tripped', { agent: z.string(), breaker: Breaker, told: z.enum(['agent', 'operator']) }),
]);

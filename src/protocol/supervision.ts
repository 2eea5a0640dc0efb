import * as z from 'zod';
import { event } from './event.ts';

export const BreakersConfig = z.strictObject({
  replies: z
    .int()
    .min(2)
    .default(12)
    .describe(
      'Warn an agent that has replied this many times to another agent without progress. Pause it at twice as many.',
    ),
  repeats: z
    .int()
    .min(2)
    .default(4)
    .describe('Warn an agent when a command fails the same way this many times. Pause it at twice as many.'),
  silenceMinutes: z
    .number()
    .positive()
    .optional()
    .describe(
      'Warn a working agent after this many minutes without activity. You are told after twice as long. The default is 10 minutes or `checkTimeoutSeconds`, whichever is longer.',
    ),
});

/** Why the model API failed: a usage or rate `limit`, an `overload` or lost connection, or a rejected `login`. */
export const OutageCause = z.enum(['limit', 'overload', 'login']);

/** A model request that failed because of the API. `resetsAt` is when a limit should lift. */
export type Outage = { cause: z.infer<typeof OutageCause>; detail: string; resetsAt: number | null };

/** A pause that the supervisor imposed on an agent. With no `until` it lasts until the operator answers. */
export const Backoff = z.object({
  cause: z.enum([...OutageCause.options, 'crash', 'breaker']),
  until: z.number().nullable(),
});
export type Backoff = z.infer<typeof Backoff>;

/** The counters used to detect that a live agent is stuck, looping or crashing. */
export const Vitals = z.object({
  agent: z.string(),
  rest: Backoff.nullable(),
  /** How many model requests have failed in a row. */
  outages: z.int(),
  crashes: z.array(z.number()),
  /**
   * Counts replies to each other agent since the last progress, to detect mail loops. `heard` means
   * that this agent has since read mail from `to`.
   */
  rallies: z.array(
    z.object({ to: z.string(), replies: z.int(), heard: z.boolean(), told: z.boolean(), at: z.number() }),
  ),
  /** The agent has read another agent's mail since it last sent any. */
  hasRead: z.boolean(),
  /** The agent waits in mid-turn, because its task lost its place among the `maxWorking` tasks that may run. */
  parked: z.boolean(),
  /** The agent's model responses up to this time have been charged to the budgets. */
  countedAt: z.number(),
  heardAt: z.number(),
  /**
   * Who has been warned of the agent's silence or deadlock: 0 nobody, 1 the agent, 2 the operator.
   * `silence` keeps rising with each further warning.
   */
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

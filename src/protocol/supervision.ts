import * as z from 'zod';
import { event } from './event.ts';

export const BreakersConfig = z.strictObject({
  replies: z
    .int()
    .min(2)
    .default(12)
    .describe('Replies to one agent, with no progress, before the sender is told. At twice as many it is paused.'),
  repeats: z
    .int()
    .min(2)
    .default(4)
    .describe('Like failures of one command before its agent is told. At twice as many it is paused.'),
  silenceMinutes: z
    .number()
    .positive()
    .optional()
    .describe(
      'Silence at work before an agent is told. After as long again, you are. By default 10, or as long as `checkTimeoutSeconds` if that is longer.',
    ),
});

/** `limit` is a usage or rate limit, `overload` an API that fails or cannot be reached, `login` a refused account. */
export const OutageCause = z.enum(['limit', 'overload', 'login']);

/** A model request that failed through no fault of the agent's. `resetsAt` is when its limit is said to lift. */
export type Outage = { cause: z.infer<typeof OutageCause>; detail: string; resetsAt: number | null };

/** A pause that the supervisor imposed. With no `until` it lasts until the operator answers. */
export const Rest = z.object({
  cause: z.enum([...OutageCause.options, 'crash', 'breaker']),
  until: z.number().nullable(),
});
export type Rest = z.infer<typeof Rest>;

/** What supervision remembers of one agent that is not stopped. */
export const Vitals = z.object({
  agent: z.string(),
  rest: Rest.nullable(),
  /** Outages since the model last answered it. */
  outages: z.int(),
  /** The times of its latest crashes. */
  crashes: z.array(z.number()),
  /** How often it has replied to each agent since there was progress. `heard` says that it has read that agent's mail since. */
  rallies: z.array(
    z.object({ to: z.string(), replies: z.int(), heard: z.boolean(), told: z.boolean(), at: z.number() }),
  ),
  /** It has read some agent's mail since it last sent any. */
  hasRead: z.boolean(),
  /** It lost its slot in mid-turn. */
  parked: z.boolean(),
  /** Its responses up to this time are in the budgets. */
  countedAt: z.number(),
  /** Its last sign of life. */
  heardAt: z.number(),
  /** Who has been told of its silence, and of its waiting in a circle: nobody, the agent, the operator too. Silence counts on each time that they are asked. */
  silence: z.int(),
  deadlock: z.int(),
});
export type Vitals = z.infer<typeof Vitals>;

export const Breaker = z.enum(['replies', 'repeats', 'deadlock', 'silence']);
export type Breaker = z.infer<typeof Breaker>;

export const SupervisionEvent = z.discriminatedUnion('type', [
  event('rest.began', { agent: z.string(), ...Rest.shape }),
  event('rest.scheduled', { agent: z.string(), until: z.number() }),
  event('rest.ended', { agent: z.string() }),
  event('machine.slept', { ms: z.number() }),
  event('breaker.tripped', { agent: z.string(), breaker: Breaker, told: z.enum(['agent', 'operator']) }),
]);

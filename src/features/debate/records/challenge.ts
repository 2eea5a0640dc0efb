import * as z from 'zod';
import { event } from '../../../protocol/event.ts';

/** The role that challenges, which is also the name of its gate. */
export const CHALLENGER = 'challenger';

export const Outcome = z.enum(['survived', 'modified', 'overturned']);
export type Outcome = z.infer<typeof Outcome>;

export const Attack = z.object({
  outcome: Outcome,
  /** Why it ends so, and what to change or do in its place. */
  reason: z.string(),
  alternative: z.string(),
  assumptions: z.string(),
  evidence: z.string(),
  missedCases: z.string(),
  downstream: z.string(),
});
export type Attack = z.infer<typeof Attack>;

export const Challenge = z.object({
  /** The challenger's task. */
  id: z.string(),
  /** A noun for what is attacked, such as `result` or `ruling`, and the id of what it belongs to. */
  what: z.string(),
  ref: z.string(),
  /** Tells one version of it from the next. */
  version: z.int(),
  /** The role that it is tallied to, if any. */
  author: z.string().nullable(),
  /** The author's side, word for word. */
  claim: z.string(),
  attack: Attack.nullable(),
  /** Its task is over. Until then the attack can be replaced, and counts for nothing. */
  ended: z.boolean(),
});
export type Challenge = z.infer<typeof Challenge>;

export const ChallengeTally = z.object({ survived: z.int(), modified: z.int(), overturned: z.int() });
export type ChallengeTally = z.infer<typeof ChallengeTally>;

export const ChallengeEvent = z.discriminatedUnion('type', [
  event('challenge.opened', { task: z.string(), challenge: Challenge }),
  event('challenge.given', { task: z.string(), attack: Attack }),
  event('challenge.ended', { task: z.string(), challenge: Challenge }),
]);

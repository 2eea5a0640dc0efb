import * as z from 'zod';
import { event } from '../../../protocol/event.ts';
import { Attack } from './challenge.ts';

export const Case = z.object({
  proposal: z.string(),
  evidence: z.string(),
  cost: z.string(),
  reversibility: z.string(),
  blastRadius: z.string(),
  testability: z.string(),
  /** Each `file:line` in the evidence, and whether the party's files had such a line. */
  places: z.array(z.object({ place: z.string(), found: z.boolean() })),
});
export type Case = z.infer<typeof Case>;

export const Side = z.object({
  agent: z.string(),
  role: z.string(),
  case: Case.nullable(),
  /** Why it stated no case. */
  absence: z.string().nullable(),
});
export type Side = z.infer<typeof Side>;

export const Ruling = z.object({
  by: z.string(),
  /** The agent whose proposal is to be followed. Null if the reason gives a third way. */
  winner: z.string().nullable(),
  reason: z.string(),
});
export type Ruling = z.infer<typeof Ruling>;

export const Dispute = z.object({
  id: z.string(),
  /** The task of the agent that opened it, and that task's goal. */
  task: z.string(),
  goal: z.string(),
  /** The opener's comes first. */
  sides: z.tuple([Side, Side]),
  stage: z.enum(['stating', 'ruling', 'challenging', 'settled', 'unresolved']),
  /** The agent that is to rule. `task` is its duty, or null for the goal's own boss. */
  arbiter: z.object({ agent: z.string(), role: z.string(), task: z.string().nullable() }).nullable(),
  /** Whoever it waits for has been asked a second time. */
  reminded: z.boolean(),
  /** A second one answers the attack that overturned the first, or is the operator's. */
  rulings: z.array(Ruling),
  /** Of the first ruling. */
  attack: Attack.nullable(),
  /** Why it is unresolved, or why its ruling went unchallenged. */
  remark: z.string().nullable(),
});
export type Dispute = z.infer<typeof Dispute>;

const shape = { task: z.string(), dispute: Dispute };

export const DisputeEvent = z.discriminatedUnion('type', [
  event('dispute.opened', shape),
  event('dispute.moved', shape),
  event('dispute.ended', shape),
]);

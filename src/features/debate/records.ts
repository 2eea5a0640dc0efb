import * as z from 'zod';
import { event } from '../../protocol/event.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { EngineName, ModelName } from '../../protocol/role.ts';
import { headline } from '../../protocol/text.ts';

/** The name of the role that challenges claims, and of its gate. */
export const CHALLENGER = 'challenger';

export const Outcome = z.enum(['survived', 'modified', 'overturned']);
export type Outcome = z.infer<typeof Outcome>;

export const Attack = z.object({
  outcome: Outcome,
  reason: z.string(),
  alternative: z.string(),
  assumptions: z.string(),
  evidence: z.string(),
  missedCases: z.string(),
  downstream: z.string(),
});
export type Attack = z.infer<typeof Attack>;

export const Challenge = z.object({
  id: z.string(),
  /** `what` names the kind of claim, such as `result` or `ruling`, and `ref` is the id of its owner. */
  what: z.string(),
  ref: z.string(),
  /** Distinguishes successive versions of the claim. */
  version: z.int(),
  /** The role whose tally counts the outcome, if any. */
  author: z.string().nullable(),
  claim: z.string(),
  attack: Attack.nullable(),
  /** The challenger's task has ended. Until then `attack` can be replaced, and has no effect. */
  ended: z.boolean(),
});
export type Challenge = z.infer<typeof Challenge>;

export const ChallengeTally = z.object({ survived: z.int(), modified: z.int(), overturned: z.int() });
export type ChallengeTally = z.infer<typeof ChallengeTally>;

const ChallengeEvent = z.discriminatedUnion('type', [
  event('challenge.opened', { task: z.string(), challenge: Challenge }),
  event('challenge.given', { task: z.string(), attack: Attack }),
  event('challenge.ended', { task: z.string(), challenge: Challenge }),
]);

export const MAX_SEATS = 9;

/** Ordered from the most favourable verdict to the least. */
export const CouncilVerdict = z.enum(['approved', 'approved-with-conditions', 'rejected']);
export type CouncilVerdict = z.infer<typeof CouncilVerdict>;

/** A reviewer on a council. The engine and the model default to those of the role. */
export const CouncilMember = z.object({ role: z.string(), engine: EngineName.optional(), model: ModelName.optional() });
export type CouncilMember = z.infer<typeof CouncilMember>;

/** Parses `ROLE[@ENGINE][:MODEL]`. The model comes last because its name may contain `@` and `:`. */
export function parseMember(text: string): CouncilMember {
  const [, role, engine, model] = /^([^@:]+)(?:@([^:]*))?(?::(.*))?$/s.exec(text) ?? [];
  const member = CouncilMember.safeParse({ role: role?.toLowerCase(), engine: engine?.toLowerCase(), model }).data;
  if (member) return member;
  throw new Refusal(
    'invalid-seat',
    `"${headline(text, 60)}" is not a valid council member. Write ROLE[@ENGINE][:MODEL], such as deep-qa@codex or deep-qa:opus.`,
  );
}

export function memberName({ role, engine, model }: CouncilMember): string {
  return `${role}${engine ? `@${engine}` : ''}${model ? `:${model}` : ''}`;
}

const Vote = z.object({ verdict: CouncilVerdict, review: z.string(), conditions: z.array(z.string()) });

export const Seat = CouncilMember.extend({
  task: z.string(),
  vote: Vote.nullable(),
  absence: z.string().nullable(),
});
export type Seat = z.infer<typeof Seat>;

export const Synthesis = z.object({
  verdict: CouncilVerdict,
  /** Whether all, more than half, or fewer of the voters gave this verdict. The supervisor counts the votes. */
  consensus: z.enum(['unanimous', 'majority', 'split']),
  /** At least one member did not vote. */
  partial: z.boolean(),
  agreements: z.array(z.string()),
  conditions: z.array(z.string()),
  conflicts: z.array(z.string()),
});
export type Synthesis = z.infer<typeof Synthesis>;

export const Council = z.object({
  /** The id of the council's goal, which is the chair's task. */
  id: z.string(),
  file: z.string(),
  seats: z.array(Seat),
  /** Every member's task has ended, and the reviews have been sent to the chair. */
  heard: z.boolean(),
  synthesis: Synthesis.nullable(),
});
export type Council = z.infer<typeof Council>;

const ofCouncil = { task: z.string(), council: Council };

const CouncilEvent = z.discriminatedUnion('type', [
  event('council.opened', ofCouncil),
  event('council.voted', { task: z.string(), vote: Vote }),
  event('council.heard', ofCouncil),
  event('council.concluded', ofCouncil),
]);

export const Case = z.object({
  proposal: z.string(),
  evidence: z.string(),
  cost: z.string(),
  reversibility: z.string(),
  blastRadius: z.string(),
  testability: z.string(),
  /** Each `file:line` that the evidence cites, and whether that line exists in the agent's files. */
  places: z.array(z.object({ place: z.string(), found: z.boolean() })),
});
export type Case = z.infer<typeof Case>;

export const Side = z.object({
  agent: z.string(),
  role: z.string(),
  case: Case.nullable(),
  absence: z.string().nullable(),
});
export type Side = z.infer<typeof Side>;

export const DisputeRuling = z.object({
  by: z.string(),
  /** The agent whose proposal wins. Null if `reason` describes a third option. */
  winner: z.string().nullable(),
  reason: z.string(),
});
export type DisputeRuling = z.infer<typeof DisputeRuling>;

export const Dispute = z.object({
  id: z.string(),
  /** The task of the agent that opened the dispute, and that task's goal. */
  task: z.string(),
  goal: z.string(),
  /** The side of the agent that opened the dispute comes first. */
  sides: z.tuple([Side, Side]),
  stage: z.enum(['stating', 'ruling', 'challenging', 'settled', 'unresolved']),
  /** The agent that decides the dispute. `task` is its duty, or null if it is the goal's own boss. */
  arbiter: z.object({ agent: z.string(), role: z.string(), task: z.string().nullable() }).nullable(),
  /** The agent that the dispute waits for has been sent a reminder. */
  reminded: z.boolean(),
  /** A second ruling is either the answer to a challenge that overturned the first, or the operator's. */
  rulings: z.array(DisputeRuling),
  /** The result of challenging the first ruling. */
  attack: Attack.nullable(),
  /** Why the dispute is unresolved, or why its ruling was not challenged. */
  remark: z.string().nullable(),
});
export type Dispute = z.infer<typeof Dispute>;

const ofDispute = { task: z.string(), dispute: Dispute };

const DisputeEvent = z.discriminatedUnion('type', [
  event('dispute.opened', ofDispute),
  event('dispute.moved', ofDispute),
  event('dispute.ended', ofDispute),
]);

/** How long a debate waits for an agent that is able to answer. A thorough review takes about a third of this. */
export const TIMEOUT_MINUTES = 30;

/** The kinds of duty in a debate. Each is also the name of the syscall that completes it. */
export const DEBATE_DUTIES = ['challenge', 'rule', 'vote', 'synthesis'];

/** A challenge or a council is kept until its task is archived, and a dispute until it ends. */
export const Debates = z.object({
  challenges: z.array(Challenge),
  tallies: z.array(ChallengeTally.extend({ role: z.string() })),
  disputes: z.array(Dispute),
  /** `lastDispute` numbers the dispute ids. `disputed` has, for each dispute, the unarchived task that opened it. */
  lastDispute: z.int(),
  disputed: z.array(z.string()),
  councils: z.array(Council),
  /** When to stop waiting for each duty or dispute, identified by its id. */
  deadlines: z.array(z.object({ id: z.string(), agent: z.string(), at: z.number() })),
});
export type Debates = z.infer<typeof Debates>;

export const NO_DEBATES: Debates = {
  challenges: [],
  tallies: [],
  disputes: [],
  lastDispute: 0,
  disputed: [],
  councils: [],
  deadlines: [],
};

export const DebateEvent = z.discriminatedUnion('type', [
  ChallengeEvent,
  DisputeEvent,
  CouncilEvent,
  event('debate.extended', { id: z.string() }),
]);

export type Debate =
  ({ type: 'challenge' } & Challenge) | ({ type: 'dispute' } & Dispute) | ({ type: 'council' } & Council);

export type DebateData = Record<'challenge' | 'dispute' | 'rule' | 'council' | 'vote' | 'synthesis', { id: string }> & {
  debates: Debate[];
};

export const CLOSE = 'Now end your turn with your closing.';

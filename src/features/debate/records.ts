import * as z from 'zod';
import { event } from '../../protocol/event.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { EngineName, ModelName } from '../../protocol/role.ts';
import { headline } from '../../protocol/text.ts';

/** The name of the role that argues against other agents' claims, and of the review step that it performs. */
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
  /** `what` is the kind of claim, such as `result`. `ref` names the goal, dispute or role that the claim is about. */
  what: z.string(),
  ref: z.string(),
  version: z.int(),
  /** The role that made the claim. The outcome is counted in that role's statistics. */
  author: z.string().nullable(),
  claim: z.string(),
  attack: Attack.nullable(),
  /** Whether the challenger's task has ended. Until then its critique (`attack`) can be replaced and has no effect. */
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

/** Ordered from best to worst. */
export const CouncilVerdict = z.enum(['approved', 'approved-with-conditions', 'rejected']);
export type CouncilVerdict = z.infer<typeof CouncilVerdict>;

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
  /** The id of the task of the council's chair. Each member's review is a subtask of that task. */
  id: z.string(),
  file: z.string(),
  seats: z.array(Seat),
  /** Whether all council members have finished and their reviews have been sent to the chair. */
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
  task: z.string(),
  goal: z.string(),
  /** The first side belongs to the agent that opened the dispute. */
  sides: z.tuple([Side, Side]),
  stage: z.enum(['stating', 'ruling', 'challenging', 'settled', 'unresolved']),
  /** The deciding agent. `task` is the task created for it, or null if the goal's lead decides. */
  arbiter: z.object({ agent: z.string(), role: z.string(), task: z.string().nullable() }).nullable(),
  reminded: z.boolean(),
  /** A second ruling exists if a challenger overturned the first, or if the operator also ruled. */
  rulings: z.array(DisputeRuling),
  /** What the challenger, an agent that looks for flaws, concluded about the first ruling. */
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

/** How long an agent has to answer in a debate. A thorough review takes about 10 minutes. */
export const TIMEOUT_MINUTES = 30;

/** The kinds of task in a debate. An agent completes each by calling the tool of the same name. */
export const DEBATE_DUTIES = ['challenge', 'rule', 'vote', 'synthesis'];

/** The stored debates. A challenge or council is kept until its task is archived. A dispute is kept until it ends. */
export const Debates = z.object({
  challenges: z.array(Challenge),
  tallies: z.array(ChallengeTally.extend({ role: z.string() })),
  disputes: z.array(Dispute),
  /** `lastDispute` is the latest dispute's number. `disputed` repeats a task's id for each dispute that it opened. */
  lastDispute: z.int(),
  disputed: z.array(z.string()),
  councils: z.array(Council),
  /** When each debate task or dispute times out. */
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

export const CLOSE = 'Now end your turn with your closing report.';

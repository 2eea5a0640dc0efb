import * as z from 'zod';
import { event } from '../../../protocol/event.ts';
import { Challenge, ChallengeEvent, ChallengeTally } from './challenge.ts';
import { Council, CouncilEvent } from './council.ts';
import { Dispute, DisputeEvent } from './dispute.ts';

/** How long a debate waits for an agent that is free to answer. A thorough review takes about a third of it. */
export const PATIENCE_MINUTES = 30;

/** The kinds of duty in a debate. Each is also the name of the syscall that discharges it. */
export const DEBATE_DUTIES = ['challenge', 'rule', 'vote', 'synthesis'];

/** A challenge or a council stays for as long as its task does, and a dispute until it ends. */
export const Debates = z.object({
  challenges: z.array(Challenge),
  tallies: z.array(ChallengeTally.extend({ role: z.string() })),
  disputes: z.array(Dispute),
  /** The last number given to a dispute, and the live task that opened each. */
  lastDispute: z.int(),
  disputed: z.array(z.string()),
  councils: z.array(Council),
  /** When the wait for a duty or a dispute, by its id, runs out. */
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

/** A row of `debates`. */
export type Debate =
  ({ type: 'challenge' } & Challenge) | ({ type: 'dispute' } & Dispute) | ({ type: 'council' } & Council);

/** What the debates' commands print with `--json`. */
export type DebateData = {
  challenge: { id: string };
  dispute: { id: string };
  rule: { id: string };
  council: { id: string };
  vote: { id: string };
  synthesis: { id: string };
  debates: Debate[];
};

import {
  type Change,
  type Context,
  commission,
  dutyOf,
  hasRoom,
  quoted,
  startDuty,
  unfitnessOf,
} from '../../../kernel/index.ts';
import type { State } from '../../../protocol/state.ts';
import { isOpen, type Task } from '../../../protocol/task.ts';
import { type Attack, CHALLENGER, type Challenge, type ChallengeTally } from '../records/challenge.ts';

export type Target = Pick<Challenge, 'what' | 'ref' | 'author' | 'claim'> & {
  version?: number;
  /** What the challenger needs in order to judge the claim: what was asked, and what hangs on it. */
  background: string;
  /** The goal to work beneath. With none, the challenge is a goal of its own. */
  goal: Task | null;
  asked: boolean;
};

/** Why no challenge can start now, if none can. */
export function challengeObstacle(state: State, context: Context): string | null {
  if (!challengerIn(context)) return `the role ${CHALLENGER} ${unfitnessOf(state, context, CHALLENGER)}`;
  return hasRoom(state) ? null : 'the team is full';
}

/** Has a new agent attack a claim. Gives its task's id, or null where `challengeObstacle` gives a reason. */
export function startChallenge(change: Change, target: Target): string | null {
  const { what, ref, version = 0, author, claim, background, goal, asked } = target;
  const role = challengerIn(change.context);
  if (!role || !hasRoom(change.state)) return null;
  const text = [
    `Challenge the ${what} of ${ref}.`,
    'Try all five attacks: the strongest alternative, hidden assumptions, the evidence, missed cases and downstream effects. Give the outcome with the `challenge` syscall, and then close. Its reader gets both sides, and there is no rebuttal.',
    background,
    `## The ${what}, which is not evidence\n${quoted(claim)}`,
  ].join('\n\n');
  const order = { text, source: 'gate' as const, duty: { kind: 'challenge', ref, asked } };
  const id = goal ? commission(change, goal, role, order) : startDuty(change, role, order);
  const challenge = { id, what, ref, version, author, claim, attack: null, ended: false };
  change.emit({ type: 'challenge.opened', task: id, challenge });
  return id;
}

/** The challenger's outcome. It counts once its task has ended, however that ends. */
export function challenge(change: Change, attack: Attack): string {
  const { id } = dutyOf(change, 'challenge');
  change.emit({ type: 'challenge.given', task: id, attack });
  return id;
}

export function endChallenges(change: Change): void {
  const over = change.state.debates.challenges.filter(({ id, ended }) => !ended && !isOpen(change.task(id)));
  for (const challenge of over)
    change.emit({ type: 'challenge.ended', task: challenge.id, challenge: { ...challenge, ended: true } });
}

/** The latest challenge of something. One that has `ended` with no `attack` was lost: its agent died or gave up. */
export function challengeOf(state: State, ref: string): Challenge | undefined {
  return state.debates.challenges.findLast((challenge) => challenge.ref === ref);
}

/** How a role's claims have fared. It is no part of the weight, since a challenge is an argument and not a test. */
export function challengeTally(state: State, role: string): ChallengeTally {
  const { survived = 0, modified = 0, overturned = 0 } = state.debates.tallies.find((row) => row.role === role) ?? {};
  return { survived, modified, overturned };
}

function challengerIn({ roles }: Context): Context['roles'][number] | undefined {
  return roles.find(({ name, access }) => name === CHALLENGER && access !== 'write');
}

import {
  type Change,
  type Context,
  commission,
  dutyOf,
  endTask,
  type Recruit,
  roleFor,
  startDuty,
  tell,
} from '../../../kernel/index.ts';
import { OPERATOR } from '../../../protocol/agent.ts';
import type { Input } from '../../../protocol/commands.ts';
import { Refusal } from '../../../protocol/refusal.ts';
import { VALIDATOR_ROLE, VALIDATORS } from '../../../protocol/routing.ts';
import type { State } from '../../../protocol/state.ts';
import type { Task } from '../../../protocol/task.ts';
import { isOpen, type Origin } from '../../../protocol/task.ts';
import { headline } from '../../../protocol/text.ts';
import {
  type Council,
  CouncilVerdict,
  MAX_SEATS,
  type Member,
  memberName,
  type Synthesis,
} from '../records/council.ts';
import { chairText, type Matter, memberText, reviewsText } from './council-text.ts';

export type Summons = Matter & {
  members: Member[];
  chair: string;
  chairRunsOn?: Omit<Member, 'role'>;
  origin: Origin | null;
};

/** The first that is in service and has no seat, since a member's role would weigh its own review against the others'. */
export function usualChair({ roles }: Pick<Context, 'roles'>, members: Member[]): string {
  const isFree = (name: string): boolean =>
    roles.some((role) => role.name === name) && !members.some(({ role }) => role === name);
  return VALIDATORS.find(isFree) ?? VALIDATOR_ROLE;
}

/** Lays out a goal for the chair, and beneath it a task for each member. Gives the goal's id. */
export function council(change: Change, summons: Summons): string {
  const { members, file, origin } = summons;
  if (members.length < 2 || members.length > MAX_SEATS)
    throw new Refusal('council-size', `A council has from 2 to ${MAX_SEATS} members, and you named ${members.length}.`);
  const twice = members.map(memberName).find((name, index, all) => all.indexOf(name) !== index);
  if (twice)
    throw new Refusal(
      'repeated-seat',
      `${headline(twice, 80)} is named twice, and would have two votes. Name it once.`,
    );
  const id = startDuty(change, reader(change, { ...summons.chairRunsOn, role: summons.chair }), {
    text: chairText(summons),
    origin,
    dispatcher: OPERATOR,
    duty: { kind: 'synthesis', ref: null, asked: true },
  });
  const seats = members.map((member) => {
    const task = commission(change, change.task(id), reader(change, member), {
      text: memberText(summons),
      source: 'gate',
      duty: { kind: 'vote', ref: id, asked: true },
    });
    return { ...member, task, vote: null, absence: null };
  });
  change.emit({ type: 'council.opened', task: id, council: { id, file, seats, heard: false, synthesis: null } });
  return id;
}

export function vote(change: Change, { verdict, review, conditions = [] }: Input<'vote'>): string {
  const { id } = dutyOf(change, 'vote');
  requireConditions(verdict, conditions);
  change.emit({ type: 'council.voted', task: id, vote: { verdict, review, conditions } });
  return id;
}

/** The chair weighs the reviews, but cannot go beyond them, and the supervisor does the counting. */
export function synthesis(change: Change, input: Input<'synthesis'>): string {
  const { id } = dutyOf(change, 'synthesis');
  const { verdict, agreements = [], conditions = [], conflicts = [] } = input;
  const sitting = change.state.debates.councils.find((each) => each.id === id);
  if (!sitting?.heard)
    throw new Refusal('reviews-pending', 'The reviews are not all in. They will come as mail: end your turn.');
  const votes = sitting.seats.flatMap((seat) => seat.vote?.verdict ?? []);
  const ranks = votes.map((each) => CouncilVerdict.options.indexOf(each));
  const allowed = CouncilVerdict.options.slice(Math.min(...ranks), Math.max(...ranks) + 1);
  if (!allowed.includes(verdict))
    throw new Refusal(
      'verdict-out-of-range',
      `The members' verdicts allow only ${allowed.join(' or ')}. Put a view of your own in conflicts.`,
    );
  requireConditions(verdict, conditions);
  if (allowed.length > 1 && conflicts.length === 0)
    throw new Refusal('conflicts-needed', "The members' verdicts differ. Say in conflicts who holds what, and why.");
  const drawn: Synthesis = {
    verdict,
    consensus: consensusOn(verdict, votes),
    partial: votes.length < sitting.seats.length,
    agreements,
    conditions,
    conflicts,
  };
  change.emit({ type: 'council.concluded', task: id, council: { ...sitting, synthesis: drawn } });
  return id;
}

/** No review leaves its seat until every seat's task has ended, however it ended. */
export function hearCouncils(change: Change): void {
  for (const sitting of change.state.debates.councils.filter(({ heard }) => !heard)) {
    if (sitting.seats.some(({ task }) => isOpen(change.task(task)))) continue;
    const seats = sitting.seats.map((seat) =>
      seat.vote ? seat : { ...seat, absence: headline(change.task(seat.task).result ?? '', 300) },
    );
    const heard: Council = { ...sitting, seats, heard: true };
    const chair = change.task(sitting.id);
    change.emit({ type: 'council.heard', task: chair.id, council: heard });
    if (seats.some((seat) => seat.vote)) tell(change, chair.agent, `The reviews are in.\n\n${reviewsText(heard)}`);
    else if (isOpen(chair))
      endTask(change, chair.id, { state: 'cancelled', result: `No member gave a review.\n\n${reviewsText(heard)}` });
  }
}

function consensusOn(verdict: CouncilVerdict, votes: CouncilVerdict[]): Synthesis['consensus'] {
  const alike = votes.filter((each) => each === verdict).length;
  if (alike === votes.length) return 'unanimous';
  return alike > votes.length / 2 ? 'majority' : 'split';
}

function requireConditions(verdict: CouncilVerdict, conditions: string[]): void {
  if (verdict === 'approved-with-conditions' && conditions.length === 0)
    throw new Refusal('conditions-needed', 'Give the conditions.');
  if (verdict === 'approved' && conditions.length > 0)
    throw new Refusal(
      'conditions-not-allowed',
      'With conditions, the verdict is approved-with-conditions. Give that, or leave them out.',
    );
}

function reader(change: Change, { role: name, engine, model }: Member): Recruit {
  const role = roleFor(change, name);
  if (role.access !== 'write') return { ...role, runsOn: { engine: engine ?? null, model: model ?? null } };
  throw new Refusal(
    'wrong-access',
    `${role.name} is a writer, and a council only reads. \`roles\` shows each role's access.`,
  );
}

export function requireReviews({ debates }: State, task: Task): void {
  const sitting = debates.councils.find(({ id }) => id === task.id);
  if (sitting?.heard && !sitting.seats.some((seat) => seat.vote))
    throw new Refusal(
      'no-reviews',
      `No member of ${task.id} gave a review, so there is nothing to weigh. Call a new \`council\`.`,
    );
}

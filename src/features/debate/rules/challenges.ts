import {
  type Change,
  type Context,
  commission,
  dutyOf,
  endTask,
  type Goal,
  goalOf,
  hasRoom,
  isGoal,
  labelled,
  listed,
  paragraphs,
  quoted,
  startDuty,
  subtasksOf,
  whyUnfit,
  withCaveats,
  withoutOutside,
} from '../../../kernel/index.ts';
import type { Gate } from '../../../protocol/goal.ts';
import { CODE_CHANGE } from '../../../protocol/routing.ts';
import type { State } from '../../../protocol/state.ts';
import { isOpen, type Task } from '../../../protocol/task.ts';
import { headline } from '../../../protocol/text.ts';
import type { TaskView } from '../../../protocol/view.ts';
import { type Attack, CHALLENGER, type Challenge, type ChallengeTally } from '../records.ts';
import { councilText } from './councils.ts';

type ChallengeOrder = Pick<Challenge, 'what' | 'ref' | 'author' | 'claim'> & {
  version?: number;
  background: string;
  /** The goal that the challenger's task belongs to. If null, the challenge becomes a goal of its own. */
  goal: Task | null;
  asked: boolean;
};

export function challengeObstacle(state: State, context: Context): string | null {
  if (!challengerIn(context)) return `the role ${CHALLENGER} ${whyUnfit(state, context, CHALLENGER)}`;
  return hasRoom(state) ? null : 'the team is full';
}

/** Starts an agent that looks for flaws in a claim. Returns its task's id, or null if no such agent can start. */
export function startChallenge(change: Change, target: ChallengeOrder): string | null {
  const { what, ref, version = 0, author, claim, background, goal, asked } = target;
  const role = challengerIn(change.context);
  if (!role || !hasRoom(change.state)) return null;
  const text = [
    `Challenge the ${what} of ${ref}.`,
    'Attack the claim from all five angles: the strongest alternative, hidden assumptions, the evidence, missed cases and downstream effects. Give the outcome with the `challenge` tool, and then finish. Your objections are shown beside the claim, and its author cannot reply.',
    background,
    `## The ${what}, which is not evidence\n${quoted(claim)}`,
  ].join('\n\n');
  const order = { text, source: 'gate' as const, duty: { kind: 'challenge', ref, asked } };
  const id = goal ? commission(change, goal, role, order) : startDuty(change, role, order);
  const challenge = { id, what, ref, version, author, claim, attack: null, ended: false };
  change.emit({ type: 'challenge.opened', task: id, challenge });
  return id;
}

/** Records the challenger's outcome, which takes effect when its task ends, whether or not the task succeeds. */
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

/** The latest challenge of `ref`. If it has `ended` with no `attack`, the challenger died or gave up. */
export function challengeOf(state: State, ref: string): Challenge | undefined {
  return state.debates.challenges.findLast((challenge) => challenge.ref === ref);
}

/** Counts the outcomes of challenges to a role's claims. Outcomes are opinions, so they do not affect trust scores. */
export function challengeTally(state: State, role: string): ChallengeTally {
  const { survived = 0, modified = 0, overturned = 0 } = state.debates.tallies.find((row) => row.role === role) ?? {};
  return { survived, modified, overturned };
}

function challengerIn({ roles }: Context): Context['roles'][number] | undefined {
  return roles.find(({ name, access }) => name === CHALLENGER && access !== 'write');
}

/** A result that changes only files of these types can still count as advice, such as a plan in a Markdown file. */
const PROSE = /\.(md|mdx|markdown|rst|adoc|txt)$/i;

const ADVICE = '(?:plan|design|strategy|approach|roadmap|proposal|recommendations?|options|alternatives)';

/** Phrases that ask for advice. Verbs must be imperative, so "the compare function" is no match. */
const ASKS = [
  /\b(?:should|shall) (?:we|i)\b|\b(?:we|i) should (?:use|choose|pick|adopt|switch|move|keep)\b/i,
  /\b(?:would|do) you (?:recommend|suggest|advise|propose|choose|pick)\b/i,
  /(?:^|[.?!:]\s+|\b(?:please|and|you) )(?:recommend|propose|suggest|advise|decide|choose|evaluate|assess|compare|plan)\s/im,
  new RegExp(
    `\\b(?:write|draft|make|give|create|outline|need|want|with)(?: me| us| up)? an? (?:[\\w-]+ ){0,2}${ADVICE}(?=\\s*$|[.,:]| (?:for|to|on|of|in)\\b)`,
    'im',
  ),
  /\b(?:best|better|right) (?:way|approach|option|choice)\b|\bpros and cons\b|\btrade-?offs\b|\bis it worth\b|\bwhich is better\b/i,
];

const GIVES = [
  /\b(?:i|we)(?:['’]d| would)? (?:\w+ly )?(?:recommend|suggest|propose|advise)\b|\b(?:my|our) (?:recommendation|advice|proposal)\b/i,
  /\b(?:we|you) should (?:use|choose|adopt|switch|move|migrate|replace|rewrite|keep)\b|\bthe best (?:way|approach|option|choice)\b/i,
  /^[#*_ \t]{0,12}(?:(?:the|my|proposed|recommended) )?(?:plan|recommendations?|proposal|synthesis)[*_ \t]{0,6}(?::|$)/im,
];

/**
 * Says why a goal's result counts as advice, which a second agent must check for flaws. Returns null for a plain
 * answer. Any one sign of advice is enough, so an agent cannot skip the check by wording advice as fact.
 */
function signOfAdvice(state: State, goal: Goal): string | null {
  const { submission, course, access, closing } = goal;
  if (!submission?.commit || course.mode === 'fast' || access !== 'plan' || goal.duty) return null;
  if (!submission.files.every((file) => PROSE.test(file))) return null;
  if (course.class !== null && course.class !== CODE_CHANGE) return `its class is ${course.class}`;
  const asked = withoutOutside([goal.text, ...goal.amendments].join('\n'));
  if (ASKS.some((pattern) => pattern.test(asked))) return 'the goal asks for advice';
  // A report on edited files often ends with a tip. Stop here, so that the tip is not mistaken for advice.
  if (submission.files.length > 0) return null;
  const reports = reportsIn(state, goal);
  if (reports.length > 1) return `it draws on ${reports.length} agents' reports`;
  return GIVES.some((pattern) => pattern.test(closing?.summary ?? '')) ? 'the result gives advice' : null;
}

/** The latest challenge of the goal's current result, whether that is submitted or already accepted. */
function currentChallenge(state: State, goal: Goal): Challenge | undefined {
  const last = state.debates.challenges.findLast(({ what, ref }) => what === 'result' && ref === goal.id);
  // Use `endsWith`, because the stored claim is the result's text, sometimes with a list of verdicts before it.
  if (goal.state === 'done') return `\n\n${last?.claim}`.endsWith(`\n\n${goal.closing?.summary}`) ? last : undefined;
  return last?.version === goal.submission?.id ? last : undefined;
}

/** Delays advice until a challenger agent has looked for flaws. This replaces any ordinary review by that role. */
export function challengeGate(state: State, goal: Goal): Gate | null {
  const challenge = currentChallenge(state, goal);
  const outcome = challenge?.ended && challenge.attack?.outcome;
  if (!outcome && !signOfAdvice(state, goal)) return null;
  const gate = { name: CHALLENGER, type: 'challenge' } as const;
  if (outcome) return { ...gate, state: outcome };
  if (goal.course.waived.includes(CHALLENGER)) return { ...gate, state: 'waived' };
  return { ...gate, state: challenge && !challenge.ended ? 'reviewing' : 'open' };
}

/** The challenger sees this much of each worker's report, to find disagreement that the goal's result omits. */
const REPORT_CHARACTERS = 4000;

function challengeResult(change: Change, goal: Goal): void {
  const { state } = change;
  const reports = reportsIn(state, goal);
  startChallenge(change, {
    what: 'result',
    ref: goal.id,
    version: goal.submission?.id,
    author: goal.role,
    claim: withCaveats(state, goal, goal.closing?.summary ?? ''),
    background: paragraphs(
      `This result must be checked for flaws before the operator sees it, because ${signOfAdvice(state, goal)}.`,
      `## The goal\n${goal.text}`,
      listed('Its acceptance criteria', goal.criteria),
      listed('What the operator told its agents', goal.course.remarks),
      listed('The files that hold it, in your worktree', goal.origin ? (goal.submission?.files ?? []) : []),
      listed(
        'The reports that it draws on',
        reports.map(({ id, role, result }) => `${id} (${role}): ${headline(result ?? '', REPORT_CHARACTERS)}`),
      ),
    ),
    goal,
    asked: true,
  });
}

/** Cancels any running challenge whose result was withdrawn, to stop spending money on it. */
export function dropStaleChallenges(change: Change): void {
  for (const { id, ref } of change.state.debates.challenges.filter(({ what, ended }) => what === 'result' && !ended)) {
    const goal = goalOf(change.state, ref);
    const isWanted =
      currentChallenge(change.state, goal)?.id === id && challengeGate(change.state, goal)?.state === 'reviewing';
    if (!isWanted && isOpen(change.task(id)))
      endTask(change, id, { state: 'cancelled', result: `${ref} no longer needs this review.` });
  }
}

export function presented(state: State, task: Task, summary: string): string {
  const council = state.debates.councils.find(({ id }) => id === task.id);
  if (council) return councilText(council);
  const challenge = isGoal(task) ? currentChallenge(state, task) : undefined;
  return challenge?.attack ? bothSides(challenge.attack, task.agent, summary) : summary;
}

/** A finished task's outcome in one word: how its challenge ended, or its verdict in a council. */
export function conclusionOf(state: State, task: Task): TaskView['conclusion'] {
  if (task.state !== 'done') return null;
  const { challenges, councils } = state.debates;
  const challenge =
    challenges.find(({ id }) => id === task.id) ?? (isGoal(task) ? currentChallenge(state, task) : undefined);
  const council = councils.find(({ id }) => id === task.goal);
  const given =
    council?.id === task.id ? council.synthesis : council?.seats.find((seat) => seat.task === task.id)?.vote;
  return challenge?.attack?.outcome ?? given?.verdict ?? null;
}

/** Starts the challenge of a goal's result. If that is not possible, returns a question for the operator. */
export function openChallengeGate(change: Change, goal: Goal, retry: boolean): { text: string; detail: string } | null {
  const last = currentChallenge(change.state, goal);
  if (last && !last.ended) return null;
  const obstacle = challengeObstacle(change.state, change.context);
  const detail = last ? (change.task(last.id).result ?? '') : '';
  if (obstacle)
    return { text: `The result of ${goal.id} needs a challenge (a critical review), but ${obstacle}.`, detail };
  if (last && !retry) return { text: `The challenger's review of ${goal.id} ended with no outcome.`, detail };
  challengeResult(change, goal);
  return null;
}

export function attackText(attack: Attack): string {
  return labelled({
    Why: attack.reason,
    'Strongest alternative': attack.alternative,
    'Hidden assumptions': attack.assumptions,
    Evidence: attack.evidence,
    'Missed cases': attack.missedCases,
    'Downstream effects': attack.downstream,
  });
}

export function bothSides(attack: Attack, author: string, claim: string): string {
  const against = `## The challenger's side\n${attackText(attack)}`;
  const own = (title: string): string => `## ${title}\n${quoted(claim)}`;
  if (attack.outcome === 'overturned')
    return paragraphs('Challenged, and OVERTURNED.', against, own(`What ${author} had said`));
  const lead =
    attack.outcome === 'modified'
      ? "Challenged, and MODIFIED: the claim stands only with the challenger's changes."
      : 'Challenged, and it survived.';
  return paragraphs(lead, own(`What ${author} says`), against);
}

function reportsIn(state: State, goal: Goal): Task[] {
  return subtasksOf(state, goal.id).filter((task) => task.state === 'done' && task.source !== 'gate');
}

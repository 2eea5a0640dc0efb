import { type Goal, subtasksOf, withoutOutside } from '../../../kernel/index.ts';
import type { Gate } from '../../../protocol/course.ts';
import { CODE_CHANGE } from '../../../protocol/routing.ts';
import type { State } from '../../../protocol/state.ts';
import { CHALLENGER, type Challenge } from '../records/challenge.ts';

/** A plan that is written to a file is still a plan. */
const PROSE = /\.(md|mdx|markdown|rst|adoc|txt)$/i;

const ADVICE = '(?:plan|design|strategy|approach|roadmap|proposal|recommendations?|options|alternatives)';

/** Verbs count only as orders, so that a question about a function called `compare` is none. */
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
 * What shows that a boss's result is advice, and no plain answer. Null if nothing does. Any one sign is enough, so
 * wording the result as a fact does not get it past the others.
 */
export function signOfAdvice(state: State, goal: Goal): string | null {
  const { submission, course, access, closing } = goal;
  if (!submission?.commit || course.mode === 'fast' || access !== 'plan' || goal.duty) return null;
  if (!submission.files.every((file) => PROSE.test(file))) return null;
  if (course.class !== null && course.class !== CODE_CHANGE) return `its class is ${course.class}`;
  const asked = withoutOutside([goal.text, ...goal.amendments].join('\n'));
  if (ASKS.some((pattern) => pattern.test(asked))) return 'the goal asks for advice';
  // The report of an edit to the docs may well end in a suggestion, and its workers' results are edits.
  if (submission.files.length > 0) return null;
  const reports = subtasksOf(state, goal.id).filter((task) => task.state === 'done' && task.source !== 'gate');
  if (reports.length > 1) return `it draws on ${reports.length} agents' reports`;
  return GIVES.some((pattern) => pattern.test(closing?.summary ?? '')) ? 'the result gives advice' : null;
}

/** The latest challenge of a goal's result as it is now handed in, or as it was accepted. */
export function currentChallenge(state: State, goal: Goal): Challenge | undefined {
  const last = state.debates.challenges.findLast(({ what, ref }) => what === 'result' && ref === goal.id);
  // The claim may be headed by its findings' verdicts.
  if (goal.state === 'done') return `\n\n${last?.claim}`.endsWith(`\n\n${goal.closing?.summary}`) ? last : undefined;
  return last?.version === goal.submission?.id ? last : undefined;
}

/** The gate of a result that is advice. It takes the place of a review by the same role. */
export function challengeGate(state: State, goal: Goal): Gate | null {
  const challenge = currentChallenge(state, goal);
  const outcome = challenge?.ended && challenge.attack?.outcome;
  if (!outcome && !signOfAdvice(state, goal)) return null;
  const gate = { name: CHALLENGER, type: 'challenge' } as const;
  if (outcome) return { ...gate, state: outcome };
  if (goal.course.waived.includes(CHALLENGER)) return { ...gate, state: 'waived' };
  return { ...gate, state: challenge && !challenge.ended ? 'reviewing' : 'open' };
}

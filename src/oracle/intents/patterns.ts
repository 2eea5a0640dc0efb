import type { Match } from '../../protocol/oracle.ts';
import { count, headline } from '../../protocol/text.ts';
import { type Case, fixOf } from '../failures.ts';
import type { Mind } from '../reply.ts';
import {
  cite,
  confidenceOf,
  groupsOf,
  MAX_MATCHES,
  noData,
  type Question,
  type Reply,
  rolesAsked,
  weightOf,
} from '../reply.ts';
import { type Goal, type Judged, passRate, rolesOf } from '../work.ts';
import { evidenceOf, failureText, verdictOn } from './retrieval.ts';

/** Marks a goal's end in a sequence of roles. No role can have this name, as it has spaces. */
export const END = 'the end of the goal';

const PARTS_OF_DAY = ['at night', 'in the morning', 'in the afternoon', 'in the evening'];

/** A recurring pattern. `cases` lists each time it could have occurred, and `holds` whether it did. */
export type Pattern = Match & { cases(): { at: number; holds: boolean }[] };

/** A handover in a goal: the role `next` follows the roles in `before` (oldest first). */
export type Turn = { seq: number; at: number; before: string[]; next: string };

/** The sequence of roles in a goal. Consecutive tasks of one role count as one turn. */
function turnsOf(goal: Goal): Turn[] {
  const steps = goal.steps.filter(({ role }, index) => role !== goal.steps[index - 1]?.role);
  const last = steps.at(-1);
  const all = goal.ended && last ? [...steps, { seq: last.seq, at: last.at, role: END }] : steps;
  return all.map(({ seq, at, role }, index) => {
    return { seq, at, before: steps.slice(Math.max(0, index - 2), index).map((step) => step.role), next: role };
  });
}

export function sequences(goals: Goal[], about: string[]): Pattern[] {
  const turns = groupsOf(goals.flatMap(turnsOf), ({ before }) => before.slice(-1));
  const found = turns.flatMap(([role, after]) =>
    groupsOf(after, ({ next }) => (next === END ? [] : [next])).map(([next, held]) => ({ role, next, after, held })),
  );
  return commonest(found.filter(({ role, next }) => concerns(about, [role, next]))).map(
    ({ role, next, after, held }) => ({
      text: `${next} followed ${role} ${held.length} of ${count(after.length, 'time')}`,
      evidenceIds: cite(held),
      cases: () => after.map((turn) => ({ at: turn.at, holds: turn.next === next })),
    }),
  );
}

/** Which roles work on the same goals. A goal's lead agent is left out, since it works with every role. */
export function pairs(goals: Goal[], about: string[]): Pattern[] {
  const crews = goals.map((goal) => ({ seq: goal.seq, at: goal.at, roles: rolesOf(goal).slice(1).sort() }));
  const together = groupsOf(crews, ({ roles }) =>
    roles.flatMap((one, index) => roles.slice(index + 1).map((other) => `${one} ${other}`)),
  ).map(([pair, held]) => ({ pair: pair.split(' '), held }));
  return commonest(together.filter(({ pair }) => concerns(about, pair))).map(({ pair, held }) => {
    const either = crews.filter(({ roles }) => pair.some((role) => roles.includes(role)));
    return {
      text: `${pair.join(' and ')} were together in ${held.length} of the ${count(either.length, 'goal')} that had either`,
      evidenceIds: cite(held),
      cases: () => either.map(({ at, roles }) => ({ at, holds: pair.every((role) => roles.includes(role)) })),
    };
  });
}

export function times(judged: Judged[]): Pattern[] {
  const parts = groupsOf(judged, (step) => [partOfDay(step)]);
  return commonest(parts.map(([part, held]) => ({ part, held }))).map(({ part, held }) => {
    return {
      text: `${held.length} of ${count(judged.length, 'first check')} ran ${part}, and ${passRate(held).passed} of those passed`,
      evidenceIds: cite(held.map(({ first }) => first)),
      cases: () => judged.map((step) => ({ at: step.first.at, holds: partOfDay(step) === part })),
    };
  });
}

export function clusters(cases: Case[]): Pattern[] {
  const groups = groupsOf(cases, ({ key, outcome }) => (outcome === 'harmless' ? [] : [key]));
  return commonest(groups.map(([, held]) => ({ held }))).flatMap(({ held }) => {
    const best = held.findLast(fixOf) ?? held.at(-1);
    if (!best) return [];
    const settled = held.filter(({ outcome }) => outcome !== 'open');
    return {
      text: `${headline(failureText(best), 100)}: seen ${held.length}×; ${verdictOn(best)}`,
      evidenceIds: evidenceOf(best),
      cases: () => settled.map((each) => ({ at: each.at, holds: !fixOf(best) || fixOf(each) !== null })),
    };
  });
}

function partOfDay({ first }: Judged): string {
  return PARTS_OF_DAY[Math.floor(first.hour / 6)] ?? '';
}

function concerns(about: string[], roles: string[]): boolean {
  return about.length === 0 || roles.some((role) => about.includes(role));
}

function commonest<Found extends { held: unknown[] }>(found: Found[]): Found[] {
  return found
    .filter(({ held }) => held.length > 1)
    .sort((a, b) => b.held.length - a.held.length)
    .slice(0, 5);
}

const KINDS: [RegExp, (mind: Mind, roles: string[]) => Pattern[]][] = [
  [
    /\b(?:fail|error|break|cluster|fix)/i,
    ({ failures, work }, roles) =>
      clusters(
        failures.cases.all().filter(({ task }) => roles.length === 0 || roles.includes(work.step(task)?.role ?? '')),
      ),
  ],
  [/\b(?:follow|after|before|sequence|order)/i, ({ work }, roles) => sequences(work.goals, roles)],
  [/\b(?:together|with|pair|co-?occur)/i, ({ work }, roles) => pairs(work.goals, roles)],
  [
    /\b(?:when|time|hour|day|night|morning|afternoon|evening)/i,
    ({ work }, roles) => times(work.judged.filter(({ role }) => roles.length === 0 || roles.includes(role))),
  ],
];

export function lookUp(mind: Mind, question: Question): Reply {
  const roles = rolesAsked(mind, question);
  // Order the topics as the question mentions them: "When do checks fail?" is about times, not failures.
  const asked = KINDS.filter(([cue]) => cue.test(question.text)).sort(
    ([a], [b]) => question.text.search(a) - question.text.search(b),
  );
  const kinds = (asked.length > 0 ? asked : KINDS)
    .map(([, find]) => find(mind, roles))
    .filter((found) => found.length > 0);
  const patterns = kinds.flatMap((found) => found.slice(0, Math.ceil(MAX_MATCHES / kinds.length)));
  const [best] = patterns;
  if (!best) return noData('no pattern yet\nNothing of that kind has happened twice.');
  const cases = best.cases();
  return {
    confidence: cases.length > 0 ? confidenceOf(cases, ({ holds }) => !holds, question.now) : 'LOW',
    sampleSize: cases.length,
    answer: best.text,
    matches: patterns.map(({ text, evidenceIds }) => ({ text, evidenceIds })),
    files: [],
    caveats: patterns.length > 1 ? ['The confidence and sample size apply only to the first match.'] : [],
  };
}

export function allPatterns(mind: Mind): Pattern[] {
  return KINDS.flatMap(([, find]) => find(mind, []));
}

/** The number of past examples needed to predict from the last two roles, not just the last. */
const ENOUGH = 3;

/** Predicts the role that follows the named roles, or else the current goal's roles so far. */
export function predict(mind: Mind, question: Question): Reply {
  const { goals } = mind.work;
  const named = rolesAsked(mind, question);
  const goal = mind.work.step(question.task)?.goal ?? goals.findLast(({ ended }) => !ended);
  const sofar = named.length > 0 || !goal ? named : turnsOf({ ...goal, ended: false }).map(({ next }) => next);
  const turns = goals.flatMap(turnsOf);
  const after = (roles: string[]): Turn[] =>
    turns.filter(({ before }) =>
      roles.length === 0 ? before.length === 0 : roles.every((role, at) => role === before.at(at - roles.length)),
    );
  const context = after(sofar.slice(-2)).length >= ENOUGH ? sofar.slice(-2) : sofar.slice(-1);
  const cases = after(context);
  const where = context.length > 0 ? `after ${context.join(', then ')}` : 'at the start of a goal';
  const ranked = groupsOf(cases, ({ next }) => [next])
    .map(([next, held]) => ({ next, held, weight: weightOf(held, question.now) }))
    .sort((a, b) => b.weight - a.weight);
  const [best] = ranked;
  if (!best) return noData(`no prediction\nNo task has yet run ${where}.`);
  const share = (held: Turn[]): string => `${held.length} of ${count(cases.length, 'time')}`;
  return {
    confidence: confidenceOf(cases, ({ next }) => next !== best.next, question.now),
    sampleSize: cases.length,
    answer: `next ${where}: ${best.next} (${share(best.held)})`,
    matches: ranked
      .slice(0, MAX_MATCHES)
      .map(({ next, held }) => ({ text: `${next}: ${share(held)}`, evidenceIds: cite(held) })),
    files: [],
    caveats: ['This prediction shows what the team did before, not what it should do.'],
  };
}

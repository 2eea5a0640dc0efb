import type { Gate, GateState } from '../../protocol/goal.ts';
import { SUBMODULE_GATE } from '../../protocol/held.ts';
import { CODE_CHANGE, LANGUAGE } from '../../protocol/routing.ts';
import type { State } from '../../protocol/state.ts';
import { isOpen, type Task } from '../../protocol/task.ts';
import type { Context } from '../change.ts';
import { features } from '../extensions.ts';
import { countCovered } from '../tasks/overlap.ts';
import { inheritedWork, subtasksOf } from '../tasks/queries.ts';
import { proofGate, unacceptedTests } from './proof.ts';
import { type Goal, goalOf, routingOf } from './settings.ts';

/** The maximum length of the label in a `Label: text` line. Longer text is taken as a sentence. */
const MAX_LABEL = 60;

/** Blocks a goal while the routing file is invalid, since that file may require more reviews. */
export const ROUTING_GATE = 'routing';

type Rules = Pick<Context, 'routing' | 'roles'>;

/** A goal's kinds of work: the class that its agent named, and those matching its changed files. */
export function classesOf(rules: Rules, goal: Goal, ...changes: string[][]): string[] {
  const added = Object.entries(routingOf(rules, goal).classes).filter(([name, { paths }]) =>
    changes.some((files) => (name === CODE_CHANGE ? files.length : countCovered(paths, files)) > 0),
  );
  const named = goal.course.class === CODE_CHANGE ? null : goal.course.class;
  return [...new Set([...(named ? [named] : []), ...added.map(([name]) => name)])];
}

/** The reviews and other conditions that a goal with these changes must pass, besides its check. */
export function gatesFor(given: Rules, goal: Goal, ...changes: string[][]): Pick<Gate, 'name' | 'type'>[] {
  const rules = { roles: given.roles, routing: routingOf(given, goal) };
  const { mode } = goal.course;
  const classes =
    mode === 'fast' ? [] : classesOf(rules, goal, ...changes).flatMap((name) => rules.routing.classes[name] ?? []);
  const lists = classes.flatMap(({ required, optional }) => (mode === 'full' ? [required, optional] : [required]));
  const reviews = lists
    .flatMap(({ reviews }) => reviews)
    .flatMap((role) => (role === LANGUAGE ? languageReviewers(rules, ...changes) : [role]));
  if (goal.course.doubted && changes.some((files) => files.length > 0))
    reviews.push(...languageReviewers(rules, ...changes));
  reviews.push(...(goal.course.reviewers ?? []));
  if (mode === 'full' && classes.length > 0) reviews.push(rules.routing.auditor);
  if (rules.routing.fault && classes.length > 0) reviews.push(ROUTING_GATE);
  return [
    ...(goal.held?.some(({ submodule }) => submodule) ? [{ name: SUBMODULE_GATE, type: 'operator' as const }] : []),
    ...[...new Set(lists.flatMap(({ stated }) => stated))].map((name) => ({ name, type: 'stated' as const })),
    ...[...new Set(reviews)].map((name) => ({ name, type: 'review' as const })),
  ];
}

export function languageReviewers({ routing, roles }: Rules, ...changes: string[][]): string[] {
  const reviewers = Object.entries(routing.languages)
    .filter(([role]) => roles.some(({ name }) => name === role))
    .map(([role, paths]) => ({ role, count: changes.reduce((sum, files) => sum + countCovered(paths, files), 0) }))
    .filter(({ count }) => count > 0)
    .sort((a, b) => b.count - a.count);
  return reviewers.length > 0 ? reviewers.map(({ role }) => role) : [routing.reviewer];
}

/** A goal's gates (such as reviews) and their states, based on the files changed so far. */
export function gatesOf(state: State, rules: Rules, goal: Goal): Gate[] {
  const touchedIn = ({ id }: Goal): string[][] =>
    state.tasks.filter((task) => task.goal === id).map(({ touched }) => touched);
  const changes = goal.submission?.commit
    ? [goal.submission.files, ...unfinishedSources(state, goal).flatMap(touchedIn)]
    : touchedIn(goal);
  const gates = gatesFor(rules, goal, ...changes).map((gate) => ({ ...gate, state: stateOf(state, goal, gate) }));
  const last = features().flatMap(({ gate }) => gate?.of(state, goal) ?? []);
  return [...gates.filter(({ name }) => !last.some((gate) => gate.name === name)), ...proofGate(goal), ...last];
}

/** The unfinished goals that this goal builds on. Landing this goal would also land their unreviewed work. */
export function unfinishedSources(state: State, goal: Goal): Goal[] {
  if (!goal.submission?.files.length) return [];
  return inheritedWork(state, goal)
    .map(({ task }) => goalOf(state, task.id))
    .filter((source) => source.state !== 'done');
}

/** Identifies the version under review by its commit, its amendment count and (if no file changed) its submission. */
export function subjectOf({ submission, amendments }: Goal): string {
  return `${submission?.commit} ${amendments.length}${submission?.files.length ? '' : ` ${submission?.id}`}`;
}

export function currentReview(state: State, goal: Goal, role: string): Task | undefined {
  return subtasksOf(state, goal.id).findLast(
    (task) =>
      task.role === role && task.review?.subject === subjectOf(goal) && task.review.submission === goal.submission?.id,
  );
}

function stateOf(state: State, goal: Goal, { name, type }: Pick<Gate, 'name' | 'type'>): GateState {
  if (goal.course.waived.includes(name)) return 'waived';
  if (goal.state === 'done') return 'passed';
  if (!goal.submission) return 'open';
  if (type === 'stated') return isStated(goal.closing?.summary ?? '', name) ? 'passed' : 'open';
  const approved = subtasksOf(state, goal.id).some(
    (task) =>
      task.role === name &&
      task.state === 'done' &&
      task.review?.verdict === 'approve' &&
      task.review.subject === subjectOf(goal),
  );
  if (approved && unacceptedTests(state, goal).length === 0) return 'passed';
  const review = currentReview(state, goal, name);
  if (review && isOpen(review)) return 'reviewing';
  return review?.state === 'done' && review.review?.verdict === 'changes' ? 'changes' : 'open';
}

/** Whether the summary has a heading or label with this name, such as `## Rollback plan`, followed by some text. */
function isStated(summary: string, name: string): boolean {
  const letters = [...name.replace(/s$/, '').replace(/[^\p{L}\p{N}]/gu, '')];
  // Match whole words with any hyphenation, so that "explanation" does not match "plan".
  const named = new RegExp(`(?<!\\p{L})${letters.join('[ _-]?')}s?(?!\\p{L})`, 'iu');
  const hasText = (text: string): boolean => /[\p{L}\p{N}]/u.test(text);
  const lines = summary.split('\n').filter((line) => line.trim() !== '');
  return lines.some((line, index) => {
    const [label = '', ...rest] = line.split(':');
    if (label.length > MAX_LABEL || !named.test(label)) return false;
    if (rest.length === 0 && !/^\s*(#|\*\*.*\*\*\s*$)/.test(line)) return false;
    // The section's text may be in a code block or under subheadings.
    const opensPart = (next: string): boolean => levelOf(line) > 0 && levelOf(next) > levelOf(line);
    const below = lines.slice(index + 1, index + 5).find((next) => hasText(next) && !isFence(next) && !opensPart(next));
    return hasText(rest.join('')) || (below !== undefined && levelOf(below) === 0);
  });
}

function isFence(line: string): boolean {
  return line.trim().startsWith('```');
}

function levelOf(line: string): number {
  return /^\s*(#*)/.exec(line)?.[1]?.length ?? 0;
}

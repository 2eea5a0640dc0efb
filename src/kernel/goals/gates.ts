import type { Gate, GateState, Review } from '../../protocol/goal.ts';
import { SUBMODULE_GATE } from '../../protocol/held.ts';
import { CODE_CHANGE, type GoalClass, LANGUAGE } from '../../protocol/routing.ts';
import type { State } from '../../protocol/state.ts';
import { isOpen, type Task } from '../../protocol/task.ts';
import type { Context } from '../change.ts';
import { features } from '../extensions.ts';
import { countCovered } from '../tasks/overlap.ts';
import { inheritedWork, subtasksOf } from '../tasks/queries.ts';
import { isStop, stopsOf } from './points.ts';
import { proofGate, unacceptedTests } from './proof.ts';
import { type Goal, goalOf, routingOf } from './settings.ts';
import { isStated } from './statements.ts';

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
  const classes = requirementsOf(rules, goal, changes);
  const reviews = classes.flatMap(({ reviews }) => reviews);
  if (goal.course.doubted && changes.some((files) => files.length > 0))
    reviews.push(...languageReviewers(rules, ...changes));
  reviews.push(...(goal.course.reviewers ?? []));
  if (mode === 'full' && classes.length > 0) reviews.push(rules.routing.auditor);
  if (rules.routing.fault && classes.length > 0) reviews.push(ROUTING_GATE);
  return [
    ...(goal.held?.some(({ submodule }) => submodule) ? [{ name: SUBMODULE_GATE, type: 'operator' as const }] : []),
    ...[...new Set(classes.flatMap(({ stated }) => stated))].map((name) => ({ name, type: 'stated' as const })),
    ...[...new Set(reviews)].map((name) => ({ name, type: 'review' as const })),
  ];
}

/** What each of a goal's classes requires in the goal's mode. */
function requirementsOf(given: Rules, goal: Goal, changes: string[][]): GoalClass['required'][] {
  const rules = { roles: given.roles, routing: routingOf(given, goal) };
  const { mode } = goal.course;
  if (mode === 'fast') return [];
  return classesOf(rules, goal, ...changes)
    .flatMap((name) => rules.routing.classes[name] ?? [])
    .map(({ required, optional }) => {
      const lists = mode === 'full' ? [required, optional] : [required];
      const reviews = lists.flatMap(({ reviews }) => reviews);
      return {
        reviews: reviews.flatMap((role) => (role === LANGUAGE ? languageReviewers(rules, ...changes) : [role])),
        stated: lists.flatMap(({ stated }) => stated),
      };
    });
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
  const { own, last, points } = outlineOf(state, rules, goal);
  const reviews = own
    .filter(({ type }) => type === 'review')
    .map((gate) => ({ ...gate, state: reviewState(state, goal, gate.name, points.get(gate.name) ?? []) }));
  const others = own
    .filter(({ type }) => type !== 'review')
    .map((gate) => {
      const judges = reviews.filter(({ name }) => points.get(name)?.includes(gate.name));
      const pending = (): GateState =>
        gate.type === 'stated' ? statementState(state, goal, gate.name, judges) : 'open';
      return { ...gate, state: settledState(goal, gate.name) ?? pending() };
    });
  return [...stopGates(state, goal), ...others, ...reviews, ...proofGate(goal), ...last];
}

/** The statements and stop conditions that a role's review of a goal must rule on. */
export function pointsFor(state: State, rules: Rules, goal: Goal, role: string): string[] {
  return outlineOf(state, rules, goal).points.get(role) ?? [];
}

/** `last` are the features' gates, and `points` is keyed by the reviewer's role. */
type Outline = { own: Pick<Gate, 'name' | 'type'>[]; last: Gate[]; points: Map<string, string[]> };

function outlineOf(state: State, rules: Rules, goal: Goal): Outline {
  const touchedIn = ({ id }: Goal): string[][] =>
    state.tasks.filter((task) => task.goal === id).map(({ touched }) => touched);
  const changes = goal.submission?.commit
    ? [goal.submission.files, ...unfinishedSources(state, goal).flatMap(touchedIn)]
    : touchedIn(goal);
  const last = features().flatMap(({ gate }) => gate?.of(state, goal) ?? []);
  const own = gatesFor(rules, goal, ...changes).filter(({ name }) => !last.some((gate) => gate.name === name));
  const isDue = (name: string): boolean => !goal.course.waived.includes(name);
  const statements = own.filter(({ type, name }) => type === 'stated' && isDue(name)).map(({ name }) => name);
  const stops = stopsOf(goal)
    .map(({ name }) => name)
    .filter(isDue);
  // A ticket keeps its reviewer when its conditions are waived, since the work still needs a verdict.
  if (statements.length + stopsOf(goal).length === 0) return { own, last, points: new Map() };
  const reviewers = (): string[] =>
    own.filter(({ type, name }) => type === 'review' && name !== ROUTING_GATE).map(({ name }) => name);
  // Someone must rule on the points, even if the class names no reviewer or a challenge has taken the review's place.
  if (reviewers().length === 0) own.push({ name: routingOf(rules, goal).reviewer, type: 'review' });
  const classes = requirementsOf(rules, goal, changes);
  const judgesOf = (statement: string): string[] => {
    const named = classes.flatMap(({ stated, reviews }) => (stated.includes(statement) ? reviews : []));
    const ofClass = reviewers().filter((role) => named.includes(role));
    return ofClass.length > 0 ? ofClass : reviewers();
  };
  const pointsOf = (role: string): string[] => [
    ...statements.filter((name) => judgesOf(name).includes(role)),
    ...stops,
  ];
  return { own, last, points: new Map(reviewers().map((role) => [role, pointsOf(role)])) };
}

/** The finished reviews of a goal's current version that ruled against a statement or a stop condition. */
export function reviewsAgainst(state: State, goal: Goal, point: string): Task[] {
  return subtasksOf(state, goal.id).filter(
    ({ review, state }) => state === 'done' && review?.subject === subjectOf(goal) && review.against?.includes(point),
  );
}

/** A stop condition is a gate only once a reviewer has ruled that it is met. */
function stopGates(state: State, goal: Goal): Gate[] {
  return stopsOf(goal)
    .filter(({ name }) => goal.course.waived.includes(name) || reviewsAgainst(state, goal, name).length > 0)
    .map(({ name }) => ({ name, type: 'stop', state: settledState(goal, name) ?? 'open' }));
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

function settledState(goal: Goal, name: string): GateState | null {
  if (goal.course.waived.includes(name)) return 'waived';
  if (goal.state === 'done') return 'passed';
  return goal.submission ? null : 'open';
}

/** A statement is `open` until the result has it. After that, its state follows from its reviews. */
function statementState(state: State, goal: Goal, name: string, judges: Gate[]): GateState {
  if (!isStated(goal.closing?.summary ?? '', name)) return 'open';
  const left = judges.filter((judge) => judge.state !== 'waived');
  if (left.length === 0) return 'waived';
  if (left.every((judge) => judge.state === 'passed')) return 'passed';
  const isInadequate = left.some((judge) => currentReview(state, goal, judge.name)?.review?.against?.includes(name));
  return isInadequate ? 'changes' : 'reviewing';
}

function reviewState(state: State, goal: Goal, role: string, points: string[]): GateState {
  const settled = settledState(goal, role);
  if (settled) return settled;
  // A new result can change a statement without changing the commit.
  const covers = (review: Review): boolean =>
    points.every(
      (point) => review.points?.includes(point) && (isStop(point) || review.submission === goal.submission?.id),
    );
  const approved = subtasksOf(state, goal.id).some(
    (task) =>
      task.role === role &&
      task.state === 'done' &&
      task.review?.verdict === 'approve' &&
      task.review.subject === subjectOf(goal) &&
      covers(task.review),
  );
  if (approved && unacceptedTests(state, goal).length === 0) return 'passed';
  const review = currentReview(state, goal, role);
  if (review && isOpen(review)) return 'reviewing';
  return review?.state === 'done' && review.review?.verdict === 'changes' ? 'changes' : 'open';
}

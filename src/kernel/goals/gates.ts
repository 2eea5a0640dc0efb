import type { Gate, GateState } from '../../protocol/course.ts';
import { CODE_CHANGE, LANGUAGE } from '../../protocol/routing.ts';
import type { State } from '../../protocol/state.ts';
import { isOpen, type Task } from '../../protocol/task.ts';
import type { Context } from '../change.ts';
import { covers } from '../tasks/overlap.ts';
import { subtasksOf } from '../tasks/queries.ts';
import type { Goal } from './course.ts';

type Rules = Pick<Context, 'routing' | 'roles'>;

/** The class that the boss named, and those that the changed files add. A plain answer has none. */
export function classesOf({ routing }: Rules, goal: Goal, files: string[]): string[] {
  const added = Object.entries(routing.classes).filter(([name, { paths }]) =>
    name === CODE_CHANGE ? files.length > 0 : matchesAny(paths, files),
  );
  const named = goal.course.class === CODE_CHANGE ? null : goal.course.class;
  return [...new Set([...(named ? [named] : []), ...added.map(([name]) => name)])];
}

/** The gates that a goal with these changed files must pass, beside its check. */
export function gatesFor(rules: Rules, goal: Goal, files: string[]): Pick<Gate, 'name' | 'type'>[] {
  const { mode } = goal.course;
  const classes =
    mode === 'fast' ? [] : classesOf(rules, goal, files).flatMap((name) => rules.routing.classes[name] ?? []);
  const lists = classes.flatMap(({ required, optional }) => (mode === 'full' ? [required, optional] : [required]));
  const reviews = lists
    .flatMap(({ reviews }) => reviews)
    .flatMap((role) => (role === LANGUAGE ? languageReviewers(rules, files) : [role]));
  if (mode === 'full' && classes.length > 0) reviews.push(rules.routing.auditor);
  return [
    ...[...new Set(lists.flatMap(({ stated }) => stated))].map((name) => ({ name, type: 'stated' as const })),
    ...[...new Set(reviews)].map((name) => ({ name, type: 'review' as const })),
  ];
}

/** The reviewer of each language among the files, the commonest first, or else the general one. */
export function languageReviewers({ routing, roles }: Rules, files: string[]): string[] {
  const reviewers = Object.entries(routing.languages)
    .filter(([role]) => roles.some(({ name }) => name === role))
    .map(([role, paths]) => ({ role, count: files.filter((file) => matchesAny(paths, [file])).length }))
    .filter(({ count }) => count > 0)
    .sort((a, b) => b.count - a.count);
  return reviewers.length > 0 ? reviewers.map(({ role }) => role) : [routing.reviewer];
}

/** A goal's gates as they stand. Until it is handed in they go by what its finished tasks changed. */
export function gatesOf(state: State, rules: Rules, goal: Goal): Gate[] {
  const files = goal.submission?.commit
    ? goal.submission.files
    : state.tasks.flatMap((task) => (task.goal === goal.id ? task.touched : []));
  return gatesFor(rules, goal, files).map((gate) => ({ ...gate, state: stateOf(state, goal, gate) }));
}

/** What an approval must be of. A goal that changed nothing is judged by its answer, which each submission rewrites. */
export function subjectOf({ submission, amendments }: Goal): string {
  return `${submission?.commit} ${amendments.length}${submission?.files.length ? '' : ` ${submission?.id}`}`;
}

/** The latest review in a role that was called for by the goal as it is now handed in. */
export function currentReview(state: State, goal: Goal, role: string): Task | undefined {
  return subtasksOf(state, goal.id).findLast(
    (task) => task.role === role && task.review?.submission === goal.submission?.id && task.review !== null,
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
  if (approved) return 'passed';
  const review = currentReview(state, goal, name);
  if (review && isOpen(review)) return 'reviewing';
  return review?.state === 'done' && review.review?.verdict === 'changes' ? 'changes' : 'open';
}

/** A heading or a label that names it, such as `## Rollback plan` or `**Rollback:**`, with some text of its own. */
function isStated(summary: string, name: string): boolean {
  const squeeze = (text: string): string => text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, '');
  const lines = summary.split('\n').filter((line) => line.trim() !== '');
  return lines.some((line, index) => {
    const [label = '', ...rest] = line.split(':');
    const isHeading = /^\s*(#|\*\*.*\*\*\s*$)/.test(line);
    if (
      label.length > 60 ||
      (rest.length === 0 && !isHeading) ||
      !squeeze(label).includes(squeeze(name).replace(/s$/, ''))
    )
      return false;
    const below = /^\s*#/.test(lines[index + 1] ?? '#') ? '' : lines[index + 1];
    return squeeze(rest.join('')) !== '' || squeeze(below ?? '') !== '';
  });
}

function matchesAny(patterns: string[], files: string[]): boolean {
  return files.some((file) => patterns.some((pattern) => covers(pattern, file)));
}

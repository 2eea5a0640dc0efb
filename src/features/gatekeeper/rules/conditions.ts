import type { Change, Timer } from '../../../kernel/index.ts';
import type { Input } from '../../../protocol/commands.ts';
import { Refusal } from '../../../protocol/refusal.ts';
import type { State } from '../../../protocol/state.ts';
import { headline, shortCommit } from '../../../protocol/text.ts';
import { readWhen, WHEN_EXAMPLES, whenText } from '../../../protocol/when.ts';
import type { Scope } from '../records/brief.ts';
import type { Freeze, Health } from '../records/conditions.ts';
import { itemsIn, shared } from './scope.ts';

/** Of freezes, and of error budgets. Scripts report both, and each is put before the gatekeeper. */
const MAX_CONDITIONS = 100;

/** All that forbids an approval of work in a scope, or its starting without the operator. */
export function obstaclesTo({ docket }: State, scope: Scope): string[] {
  return [
    ...docket.freezes
      .filter((freeze) => itemsIn(freeze).length === 0 || shared(freeze, scope).length > 0)
      .map(freezeText),
    ...(docket.health.state === 'red' ? ['the main branch is red'] : []),
    ...docket.errorBudgets
      .filter(({ percentLeft }) => percentLeft <= 0)
      .map(({ name }) => `the error budget of ${name} is spent`),
  ];
}

export function freezeText(freeze: Freeze): string {
  const { kind, id, reason, until } = freeze;
  const scope = itemsIn(freeze).join(', ');
  return `${kind} ${id} "${headline(reason, 300)}"${scope && ` on ${scope}`}${until ? ` until ${whenText(until)}` : ''}`;
}

export function healthText({ state, commit, note }: Health): string {
  return `The main branch${commit ? ` at ${shortCommit(commit)}` : ''} is ${state === 'unknown' ? 'of unknown health' : state}: ${note}.`;
}

export function errorBudgetLines({ docket }: State): string[] {
  return docket.errorBudgets.map(
    ({ name, percentLeft, at }) => `The error budget of ${name} had ${percentLeft}% left at ${whenText(at)}.`,
  );
}

/** Gives its id. An alert that fires twice is one incident. */
export function freeze(change: Change, input: Input<'hold'> & Pick<Freeze, 'kind'>): string {
  const { kind, reason, files = [], routes = [], components = [] } = input;
  const { at } = change.context;
  const { freezes, counters } = change.state.docket;
  const until = input.until === undefined ? null : readWhen(input.until, at);
  if (input.until !== undefined && until === null)
    throw new Refusal('invalid-time', `"${headline(input.until, 40)}" is no time. Give one such as ${WHEN_EXAMPLES}.`);
  const record = { id: `${kind.charAt(0)}${counters[kind] + 1}`, kind, at, reason, until, files, routes, components };
  const essence = (each: Freeze): string => JSON.stringify([each.kind, each.reason, each.until, itemsIn(each)]);
  const twin = freezes.find((other) => essence(other) === essence(record));
  if (twin) return twin.id;
  if (freezes.length >= MAX_CONDITIONS)
    throw new Refusal(
      'hold-limit',
      `${MAX_CONDITIONS} holds and incidents are open, which is the limit. End one first.`,
    );
  change.emit({ type: 'freeze.opened', record });
  return record.id;
}

export function thaw(change: Change, input: Pick<Freeze, 'id' | 'kind'>): string {
  const { kind } = input;
  const id = input.id.toLowerCase();
  if (!change.state.docket.freezes.some((each) => each.id === id && each.kind === kind))
    throw new Refusal(
      'hold-not-found',
      `No ${kind} "${headline(input.id, 20)}" is open. \`${kind}s\` lists those that are.`,
    );
  change.emit({ type: 'freeze.ended', id });
  return id;
}

export function reportErrorBudget(change: Change, { name, left, forget = false }: Input<'error-budget'>): void {
  const { errorBudgets } = change.state.docket;
  const known = errorBudgets.find((budget) => budget.name.toLowerCase() === name.toLowerCase());
  if (forget === (left !== undefined)) throw new Refusal('invalid-input', 'Give either --left PERCENT or --forget.');
  if (forget && !known)
    throw new Refusal(
      'error-budget-not-found',
      `There is no error budget "${headline(name, 40)}". \`holds\` lists them.`,
    );
  if (!known && errorBudgets.length >= MAX_CONDITIONS)
    throw new Refusal(
      'error-budget-limit',
      `There are ${MAX_CONDITIONS} error budgets, which is the limit. Remove one with --forget.`,
    );
  change.emit({ type: 'error-budget.reported', name: known?.name ?? name, percentLeft: left ?? null });
}

/** Output differs from run to run, and is no news by itself. */
export function healthSeen(change: Change, health: Health): void {
  if (healthText(health) !== healthText(change.state.docket.health)) change.emit({ type: 'health.seen', health });
}

export const FREEZES_END: Timer = {
  isTimeLimit: false,
  due: ({ docket }) => Math.min(...docket.freezes.flatMap(({ until }) => until ?? [])),
  fire(change) {
    for (const { id, until } of change.state.docket.freezes)
      if (until !== null && until <= change.context.at) change.emit({ type: 'freeze.ended', id });
  },
};

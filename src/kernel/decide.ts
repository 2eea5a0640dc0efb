import type { Event } from '../protocol/events.ts';
import type { State } from '../protocol/state.ts';
import type { Fault } from './change.ts';
import { Change, type Context } from './change.ts';
import { tables } from './extensions.ts';
import { withBench } from './roles/service.ts';
import type { RuleInput, RuleName, RuleValue } from './rules.ts';
import { settle } from './settle.ts';

export type { RuleInput, RuleName, RuleValue };
export type Outcome<Value> = { events: Event[]; state: State; value: Value; faults: Fault[] };

/**
 * The kernel: a command's events, the state after them, and the value for its caller. Throws a `Refusal`, and then
 * nothing has happened. It is pure: the time comes in with the context, and ids are counted in the state.
 */
export function decide<Name extends RuleName>(
  state: State,
  name: Name,
  input: RuleInput<Name>,
  context: Context,
): Outcome<RuleValue<Name>> {
  const change = new Change(state, withBench(state, context));
  // `RuleInput` has paired the input with the name, which the compiler cannot follow through the table.
  const rule = tables().rules[name] as (change: Change, input: RuleInput<Name>) => RuleValue<Name>;
  const value = rule(change, input);
  settle(change);
  return { events: change.events, state: change.state, value, faults: change.faults };
}

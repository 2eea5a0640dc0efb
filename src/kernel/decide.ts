import type { Event } from '../protocol/events.ts';
import type { State } from '../protocol/state.ts';
import { Change, type Context, type Fault } from './change.ts';
import { tables } from './extensions.ts';
import { withoutUnavailable } from './roles.ts';
import type { RuleInput, RuleName, RuleValue } from './rules.ts';
import { settle } from './settle.ts';

export type { RuleInput, RuleName, RuleValue };
export type CommandResult<Value> = { events: Event[]; state: State; value: Value; faults: Fault[] };

/**
 * Runs one command, and returns its events, the new state and the caller's value. If it throws a `Refusal`, nothing has
 * changed. It is pure: the time comes from the context, and ids from counters in the state.
 */
export function decide<Name extends RuleName>(
  state: State,
  name: Name,
  input: RuleInput<Name>,
  context: Context,
): CommandResult<RuleValue<Name>> {
  const change = new Change(state, withoutUnavailable(state, context));
  // `RuleInput` already matches the input to the name, but the compiler cannot see that through the table lookup.
  const rule = tables().rules[name] as (change: Change, input: RuleInput<Name>) => RuleValue<Name>;
  const value = rule(change, input);
  settle(change);
  return { events: change.events, state: change.state, value, faults: change.faults };
}

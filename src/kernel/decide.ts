import type { Event } from '../protocol/events.ts';
import type { State } from '../protocol/state.ts';
import { reconcileMembers } from './agents/members.ts';
import { enforceBudgets } from './budget/enforce.ts';
import { requestWindow } from './budget/windows.ts';
import { Change, type Context, type Fault } from './change.ts';
import { requestApprovals } from './decisions/approvals.ts';
import { type FeatureRules, features, type Phase, tables } from './extensions.ts';
import { submitFixed } from './goals/fixes.ts';
import { requestReleases } from './goals/holds.ts';
import { dropStaleReviews } from './goals/reviews.ts';
import { keepRules } from './goals/settings.ts';
import { dropOldNotes } from './mail/inbox.ts';
import { withoutUnavailable } from './roles.ts';
import type { RuleInput, RuleName, RuleValue } from './rules.ts';
import { supervise } from './supervision/breakers.ts';
import { archive, archiveAgents } from './tasks/archive.ts';
import { cancelOrphans, reportStranded } from './tasks/cancel.ts';
import { conclude } from './tasks/conclude.ts';
import { schedule } from './tasks/schedule.ts';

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

type SettleStep = (change: Change) => void;

/** These steps can create work for each other, so they repeat until none emits an event. */
const REPEATED: (SettleStep | Phase)[] = [
  'beforeConcluding',
  submitFixed,
  conclude,
  dropStaleReviews,
  cancelOrphans,
  reportStranded,
  'afterConcluding',
  reconcileMembers,
  archiveAgents,
];

/**
 * These steps run in order once the others are quiet: agents are halted before scheduling, and archiving is last. If
 * they emit an event, all the steps run again, since a freed slot or an archived goal may be what another waited for.
 */
const LAST: (SettleStep | Phase)[] = [
  keepRules,
  enforceBudgets,
  supervise,
  schedule,
  requestWindow,
  requestReleases,
  requestApprovals,
  'afterScheduling',
  archive,
  'afterArchiving',
  dropOldNotes,
];

/** The maximum number of passes over the steps. At worst a pass ends just one task, and far fewer tasks are open. */
const MAX_PASSES = 200;

/**
 * Runs the follow-up steps after a command until nothing is left to do, since the next command may
 * be hours away. If a feature's step throws or never stops emitting events, all the steps run again
 * without that feature.
 */
function settle(change: Change, included = features()): void {
  const undo = change.savepoint();
  let running: FeatureRules | undefined;
  let lastToEmit: FeatureRules | undefined;
  const run = (step: SettleStep | Phase): void => {
    if (typeof step === 'function') return void step(change);
    for (running of included) {
      const before = change.events.length;
      for (const own of running.steps?.[step] ?? []) own(change);
      if (change.events.length > before) lastToEmit = running;
    }
    running = undefined;
  };
  try {
    for (let pass = 1, before = -1; change.events.length > before; pass++) {
      running = pass > MAX_PASSES ? lastToEmit : undefined;
      if (pass > MAX_PASSES)
        throw new Error(`A command's follow-up steps are looping: they still emit events after ${MAX_PASSES} passes.`);
      [before, lastToEmit] = [change.events.length, undefined];
      REPEATED.forEach(run);
      if (change.events.length === before) LAST.forEach(run);
    }
  } catch (error) {
    if (!running) throw error;
    undo();
    change.faults.push({ feature: running.name, error });
    settle(
      change,
      included.filter((feature) => feature !== running),
    );
  }
}

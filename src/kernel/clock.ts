import type { State } from '../protocol/state.ts';
import { MIDNIGHT } from './budget/enforce.ts';
import { WINDOW_RESETS } from './budget/windows.ts';
import type { Change, Context } from './change.ts';
import { features, type Timer } from './extensions.ts';
import { BACKOFFS } from './supervision/backoff.ts';
import { SILENCE } from './supervision/breakers.ts';

const CORE_TIMERS = [MIDNIGHT, WINDOW_RESETS, BACKOFFS, SILENCE];

export function nextDue(state: State, context: Context): number {
  return Math.min(...timers().map(({ timer }) => dueOrNow(timer, state, context)));
}

export function hasLimit(state: State, context: Context): boolean {
  return timers().some(({ timer }) => timer.isTimeLimit && Number.isFinite(dueOrNow(timer, state, context)));
}

/** Records that the machine slept. No agent could work meanwhile, so time limits are extended by as long. */
export function slept(change: Change, { ms }: { ms: number }): void {
  change.emit({ type: 'machine.slept', ms });
}

export function tick(change: Change, _input: null): void {
  for (const { timer, feature } of timers()) {
    const undo = change.savepoint();
    try {
      if (timer.due(change.state, change.context) <= change.context.at) timer.fire(change);
    } catch (error) {
      if (!feature) throw error;
      undo();
      change.faults.push({ feature, error });
    }
  }
}

/** Lists all timers, features' first, so that an overdue task is ended before its agent is warned about silence. */
function timers(): { timer: Timer; feature?: string }[] {
  return [
    ...features().flatMap(({ name, timers = [] }) => timers.map((timer) => ({ timer, feature: name }))),
    ...CORE_TIMERS.map((timer) => ({ timer })),
  ];
}

/** A timer whose `due` throws counts as due now, so that `tick` hits the same error and reports it. */
function dueOrNow({ due }: Timer, state: State, context: Context): number {
  try {
    return due(state, context);
  } catch {
    return 0;
  }
}

import type { State } from '../protocol/state.ts';
import { MIDNIGHT } from './budget/enforce.ts';
import { WINDOW_RESETS } from './budget/windows.ts';
import type { Change, Context } from './change.ts';
import type { Timer } from './extensions.ts';
import { features } from './extensions.ts';
import { RESTS } from './supervision/rests.ts';
import { SILENCE } from './supervision/silence.ts';

const CORE_TIMERS = [MIDNIGHT, WINDOW_RESETS, RESTS, SILENCE];

export function nextDue(state: State, context: Context): number {
  return Math.min(...timers().map(({ timer }) => dueOrNow(timer, state, context)));
}

export function hasLimit(state: State, context: Context): boolean {
  return timers().some(({ timer }) => timer.isTimeLimit && Number.isFinite(dueOrNow(timer, state, context)));
}

/** No agent could work while the machine slept, so each limit moves on by as long. */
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

/** The features' come first, so that a duty's deadline ends it before its agent is reported as silent. */
function timers(): { timer: Timer; feature?: string }[] {
  return [
    ...features().flatMap(({ name, timers = [] }) => timers.map((timer) => ({ timer, feature: name }))),
    ...CORE_TIMERS.map((timer) => ({ timer })),
  ];
}

/** A timer that throws counts as due, so that `tick` meets the fault and reports it. */
function dueOrNow({ due }: Timer, state: State, context: Context): number {
  try {
    return due(state, context);
  } catch {
    return 0;
  }
}

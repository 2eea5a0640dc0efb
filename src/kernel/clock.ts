import type { State } from '../protocol/state.ts';
import { MIDNIGHT } from './budget/enforce.ts';
import { WINDOW_RESETS } from './budget/windows.ts';
import type { Change, Context } from './change.ts';
import { JOBS_FALL_DUE } from './cron/runs.ts';
import { DEBATE_TIMER } from './debate/deadlines.ts';
import { DRAIN_TIMER } from './memory/drain.ts';
import { FREEZES_END } from './proposals/conditions.ts';
import { DEFERRALS_END, PROPOSALS_FALL_DUE } from './proposals/tend.ts';
import { WAITS_ABROAD } from './supervision/abroad.ts';
import { RESTS } from './supervision/rests.ts';
import { SILENCE } from './supervision/silence.ts';

/** A rule that time alone sets off. */
export type Timer = {
  /** When it is next to fire, in milliseconds since the epoch. Infinity if nothing waits. Firing must move this on. */
  due: (state: State, context: Context) => number;
  fire: (change: Change) => void;
};

const TIMERS: Timer[] = [
  FREEZES_END,
  DEFERRALS_END,
  PROPOSALS_FALL_DUE,
  DRAIN_TIMER,
  DEBATE_TIMER,
  MIDNIGHT,
  WINDOW_RESETS,
  RESTS,
  SILENCE,
  WAITS_ABROAD,
  JOBS_FALL_DUE,
];

export function nextDue(state: State, context: Context): number {
  return Math.min(...TIMERS.map(({ due }) => due(state, context)));
}

/** The timers that allow an agent so much time for its work. The others go by the calendar. */
const LIMITS = [PROPOSALS_FALL_DUE, DEBATE_TIMER, SILENCE, WAITS_ABROAD];

export function hasLimit(state: State, context: Context): boolean {
  return LIMITS.some(({ due }) => Number.isFinite(due(state, context)));
}

/** No agent could work while the machine slept, so each limit moves on by as long. */
export function slept(change: Change, { ms }: { ms: number }): void {
  change.emit({ type: 'machine.slept', ms });
}

export function tick(change: Change, _input: null): void {
  for (const { due, fire } of TIMERS) if (due(change.state, change.context) <= change.context.at) fire(change);
}

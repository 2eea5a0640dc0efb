import { nextDue } from '../../kernel/index.ts';
import type { Team } from '../team.ts';

/** On Linux a timeout stands still while the machine sleeps. It takes no notice of the clock being set. */
const LONGEST_WAIT_MS = 30_000;

/** Keeps a timer that cannot do its work yet from spinning. */
const RETRY_MS = 1000;

/** Fires the kernel's timers that are due. Gives the milliseconds until it should be called again. */
export function runClock(team: Team): number {
  const wait = (): number => nextDue(team.state, team.context()) - Date.now();
  let next = wait();
  if (next <= 0) {
    // No command may have come for days, and a job that has left the config since must not run.
    team.reloadConfig();
    team.decide('tick', null);
    next = wait();
  }
  if (next <= 0) return RETRY_MS;
  return Number.isFinite(next) ? Math.min(next, LONGEST_WAIT_MS) : next;
}

import { type ChildProcess, spawn } from 'node:child_process';
import { hasLimit, isWatched, nextDue } from '../../kernel/index.ts';
import type { Runtime } from '../runtime.ts';
import type { Team } from '../team.ts';

/** Wake at least this often, because a Linux timeout ignores system sleep and changes to the clock. */
const LONGEST_WAIT_MS = 30_000;

/** The retry delay for a timer that is due but cannot act yet, which avoids a busy loop. */
const RETRY_MS = 1000;

/** Fires the kernel's timers that are due. Returns the milliseconds until the next call. */
export function runClock(team: Team): number {
  const wait = (): number => nextDue(team.state, team.context()) - Date.now();
  let next = wait();
  if (next <= 0) {
    // Reload first: the config may be days old, and a scheduled job that was removed from it must not run.
    team.reloadConfig();
    team.decide('tick', null);
    next = wait();
  }
  if (next <= 0) return RETRY_MS;
  return Number.isFinite(next) ? Math.min(next, LONGEST_WAIT_MS) : next;
}

/** System sleep is detected by a timer of this interval firing late, because Node gets no notice of sleep. */
const BEAT_MS = 1000;

/** A timer that is this late counts as sleep. Mistaking a long stall on a busy machine for sleep is harmless. */
const LATE_MS = 2000;

/** How long to stay awake after work stops, or an unattended Mac would sleep between two steps. */
const LINGER_MS = 60_000;

/** Stay awake through pauses shorter than this: a five-hour usage limit, but not a weekly one. */
const LONGEST_PAUSE_MS = 6 * 3_600_000;

/** Reports system sleep to the kernel while a time limit is running. Call `run` before the kernel's timers fire. */
export class SleepWatch {
  readonly #team: Team;
  #beat: NodeJS.Timeout | undefined;
  #beatAt = 0;

  constructor(team: Team) {
    this.#team = team;
  }

  run(): void {
    if (this.#beat) this.#look();
    if (!hasLimit(this.#team.state, this.#team.context())) {
      this.stop();
      return;
    }
    this.#beatAt = Date.now();
    this.#beat ??= setInterval(() => this.#look(), BEAT_MS);
  }

  stop(): void {
    clearInterval(this.#beat);
    this.#beat = undefined;
  }

  #look(): void {
    const ms = Date.now() - this.#beatAt;
    this.#beatAt += ms;
    if (ms > BEAT_MS + LATE_MS) this.#team.decide('slept', { ms });
  }
}

/** Prevents a Mac's idle sleep while the team works. The display still sleeps, as does a Mac with a closed lid. */
export class StayAwake {
  readonly #runtime: Runtime;
  #holder: ChildProcess | null = null;
  #release: NodeJS.Timeout | undefined;

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
  }

  run(): void {
    if (process.platform !== 'darwin') return;
    if (!isAtWork(this.#runtime)) {
      if (this.#holder) this.#release ??= setTimeout(() => this.stop(), LINGER_MS);
      return;
    }
    clearTimeout(this.#release);
    this.#release = undefined;
    // With -w, caffeinate also exits if the supervisor is killed.
    this.#holder ??= spawn('/usr/bin/caffeinate', ['-i', '-w', String(process.pid)], { env: {}, stdio: 'ignore' }).on(
      'error',
      (error) => console.error(error),
    );
  }

  stop(): void {
    clearTimeout(this.#release);
    this.#holder?.kill();
    [this.#holder, this.#release] = [null, undefined];
  }
}

/** Whether work is in progress. Waiting for the operator does not count, since it would drain their battery. */
function isAtWork({ team: { state }, runs }: Runtime): boolean {
  if (state.down) return false;
  return (
    runs.all.some((run) => run.state === 'running') ||
    state.vitals.some(({ rest }) => (rest?.until ?? Infinity) < Date.now() + LONGEST_PAUSE_MS) ||
    state.agents.some((agent) => isWatched(state, agent) && (agent.activity === 'working' || agent.background))
  );
}

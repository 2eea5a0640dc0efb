import { type ChildProcess, spawn } from 'node:child_process';
import { hasLimit, isWatched, nextDue } from '../../kernel/index.ts';
import type { Runtime } from '../runtime.ts';
import type { Team } from '../team.ts';

/** Wake at least this often, because a Linux timeout ignores system sleep and changes to the clock. */
const LONGEST_WAIT_MS = 30_000;

/** If a timer is due but cannot act yet, retry after this long, to avoid a busy loop. */
const RETRY_MS = 1000;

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

/** Node is not told when the computer sleeps, so sleep is detected by this timer firing late. */
const BEAT_MS = 1000;

/** A timer that is this late counts as sleep. Mistaking a long stall on a busy machine for sleep is harmless. */
const LATE_MS = 2000;

/** Keep a Mac awake this long after work stops, so that it does not sleep between two steps. */
const LINGER_MS = 60_000;

/** Keep a Mac awake through pauses up to this long, which covers a five-hour usage limit but not a weekly limit. */
const LONGEST_PAUSE_MS = 6 * 3_600_000;

/** Detects system sleep, so that time spent asleep does not count against time limits. Call `run` before `runClock`. */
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

/** Waiting for the operator does not count as work: staying awake would drain the battery. */
function isAtWork({ team: { state }, runs }: Runtime): boolean {
  if (state.down) return false;
  return (
    runs.all.some((run) => run.state === 'running') ||
    state.vitals.some(({ rest }) => (rest?.until ?? Infinity) < Date.now() + LONGEST_PAUSE_MS) ||
    state.agents.some((agent) => isWatched(state, agent) && (agent.activity === 'working' || agent.background))
  );
}

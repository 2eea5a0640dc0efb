import { type ChildProcess, spawn } from 'node:child_process';
import { hasLimit, isWatched } from '../../kernel/index.ts';
import type { Runtime } from '../runtime.ts';
import type { Team } from '../team.ts';

/** Node is not told of a sleep, and no clock shows one on both systems. So it is a beat that comes late. */
const BEAT_MS = 1000;

/** A busy machine makes a beat less late than this. To take a longer stall for a sleep does no harm. */
const LATE_MS = 2000;

/** A Mac whose user has long been away sleeps as soon as it may, so the pause between two steps must not let it. */
const LINGER_MS = 60_000;

/** A five-hour usage limit is worth waiting out awake, and a weekly one is not. */
const LONGEST_PAUSE_MS = 6 * 3_600_000;

/** Tells the kernel how long the machine has slept, while one of its limits is running. */
export class SleepWatch {
  readonly #team: Team;
  #beat: NodeJS.Timeout | undefined;
  #beatAt = 0;

  constructor(team: Team) {
    this.#team = team;
  }

  /** Call it before the kernel's timers are fired. */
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

/** Holds off a Mac's idle sleep while work goes on. The display may sleep, and so does a Mac whose lid is closed. */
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
    // With -w it also ends when a supervisor is killed.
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

/** Work that waits for the operator can do that asleep, and would otherwise run their battery down. */
function isAtWork({ team: { state }, runs }: Runtime): boolean {
  if (state.down) return false;
  return (
    runs.all.some((run) => run.state === 'running') ||
    state.vitals.some(({ rest }) => (rest?.until ?? Number.POSITIVE_INFINITY) < Date.now() + LONGEST_PAUSE_MS) ||
    state.agents.some((agent) => isWatched(state, agent) && (agent.activity === 'working' || agent.background))
  );
}

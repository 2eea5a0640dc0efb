import { EventEmitter, once, setMaxListeners } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import type { Connection } from '../client/connection.ts';
import type { Status } from '../protocol/answers.ts';
import type { Entry } from '../protocol/events.ts';
import { Refusal } from '../protocol/refusal.ts';
import { CHECK } from './sample.ts';

export type Pace = {
  wordMs: number;
  /** The length of one beat. The script's pauses are counted in beats. */
  beatMs: number;
  /** How long the script waits before it answers a decision for the viewer. */
  graceMs: number;
};

type Supervisor = Pick<Connection, 'call'>;

const GOAL = 'Add discount codes, shipping and sales tax';

/**
 * Tracks what has really happened in the demo. The scripts and the banner rely on this, since the viewer can interfere.
 */
export class Story {
  readonly pace: Pace;
  readonly journal: Entry[] = [];
  goal: string | null = null;
  readonly #ending = new AbortController();
  readonly #connections = new EventEmitter();
  #supervisor: Supervisor | null = null;
  #broken: unknown;

  constructor(pace: Pace) {
    this.pace = pace;
    setMaxListeners(0, this.ended, this.#connections);
  }

  get ended(): AbortSignal {
    return this.#ending.signal;
  }

  /** Follows a supervisor's journal. Called again if the viewer restarts the supervisor. */
  follow(supervisor: Supervisor): void {
    this.#supervisor = supervisor;
    this.#connections.emit('connected');
    const take = ({ data }: { data: Entry }): void => {
      if (data.seq > (this.journal.at(-1)?.seq ?? 0)) this.journal.push(data);
    };
    this.run(unlessRefused(supervisor.call('log', { follow: true }, take)));
  }

  async begin(): Promise<void> {
    await this.#callUntilAnswered((supervisor) => supervisor.call('init', { check: CHECK }));
    await this.pause(2);
    this.goal = (await (await this.#connected()).call('dispatch', { task: GOAL })).data.id;
  }

  async status(): Promise<Status> {
    return (await this.#callUntilAnswered((supervisor) => supervisor.call('status', {}))).data;
  }

  /** Returns false if the answer is refused, for example because the viewer answered first. */
  async answer(id: string, choice: string): Promise<boolean> {
    return (await unlessRefused((await this.#connected()).call('answer', { id, choice }))) !== null;
  }

  entries<Type extends Entry['type']>(type: Type): Extract<Entry, { type: Type }>[] {
    return this.journal.filter((entry): entry is Extract<Entry, { type: Type }> => entry.type === type);
  }

  pause(beats: number): Promise<void> {
    return setTimeout(beats * this.pace.beatMs, undefined, { signal: this.ended });
  }

  /** Runs a job in the background. If it fails, the demo ends, cleans up, and then reports the error. */
  run(job: Promise<unknown>): void {
    job.catch((error: unknown) => {
      if (!this.ended.aborted) this.#broken = error;
      this.end();
    });
  }

  end(): void {
    this.#ending.abort();
  }

  throwIfBroken(): void {
    if (this.#broken) throw this.#broken;
  }

  /** Runs `call`, and retries once the supervisor is back. `call` must fail only if the supervisor stopped. */
  async #callUntilAnswered<Value>(call: (supervisor: Supervisor) => Promise<Value>): Promise<Value> {
    for (;;) {
      const supervisor = await this.#connected();
      const answer = await unlessRefused(call(supervisor));
      if (answer !== null) return answer;
      if (this.#supervisor === supervisor) this.#supervisor = null;
    }
  }

  async #connected(): Promise<Supervisor> {
    while (!this.#supervisor) await once(this.#connections, 'connected', { signal: this.ended });
    return this.#supervisor;
  }
}

function unlessRefused<Value>(call: Promise<Value>): Promise<Value | null> {
  return call.catch((error: unknown) => {
    if (error instanceof Refusal) return null;
    throw error;
  });
}

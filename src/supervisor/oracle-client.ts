import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { OBSERVED } from '../oracle/oracle.ts';
import type { Entry } from '../protocol/events.ts';
import { Intuition } from '../protocol/oracle.ts';
import { packagePath } from '../system/package.ts';
import type { Team } from './team.ts';

export type OracleRequest = { entry: Entry } | { question: string; files: string[] };

/** How much of the journal's end the oracle reads when it starts: about 200,000 entries. */
const WINDOW_BYTES = 64 * 1024 * 1024;

/** The oracle's thread, which keeps indexing away from keystrokes. It starts at the first question. */
export class OracleClient {
  readonly #team: Team;
  #thread: Promise<Worker> | undefined;
  /** Questions go one at a time, so each answer is to the last one. */
  #queue: Promise<unknown> = Promise.resolve();

  constructor(team: Team) {
    this.#team = team;
  }

  ask(question: string, files: string[]): Promise<Intuition> {
    const answer = this.#queue.then(async () => {
      this.#thread ??= this.#start();
      const thread = await this.#thread;
      thread.postMessage({ question, files } satisfies OracleRequest);
      return Intuition.parse((await once(thread, 'message'))[0]);
    });
    this.#queue = Promise.allSettled([answer]);
    return answer;
  }

  async #start(): Promise<Worker> {
    const thread = new Worker(packagePath('dist/oracle.js'));
    const observe = (entry: Entry): void => {
      if (OBSERVED.includes(entry.type)) thread.postMessage({ entry } satisfies OracleRequest);
    };
    let meanwhile: Entry[] | null = [];
    const dispose = this.#team.entries.add((entry) => (meanwhile ? meanwhile.push(entry) : observe(entry)));
    // The next question starts a new thread.
    const forget = (): void => {
      dispose();
      this.#thread = undefined;
    };
    thread.once('error', console.error).once('error', forget);
    const hints = OBSERVED.map((type) => `"type":"${type}"`);
    try {
      for await (const entry of this.#team.journal.read(hints, WINDOW_BYTES)) observe(entry);
    } catch (error) {
      forget();
      await thread.terminate();
      throw error;
    }
    meanwhile.forEach(observe);
    meanwhile = null;
    return thread;
  }
}

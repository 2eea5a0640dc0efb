import { Worker } from 'node:worker_threads';
import * as z from 'zod';
import type { Entry } from '../protocol/events.ts';
import { type Asked, Hint, type Intent, Intuition, Reflection, type Surroundings } from '../protocol/oracle.ts';
import { Refusal } from '../protocol/refusal.ts';
import { packagePath } from '../system/package.ts';
import type { Environment } from '../system/project.ts';

/** `state` is the folder of the journal, of whose end `windowBytes` are read. */
export type Sources = {
  state: string | null;
  checkout: { path: string; env: Environment } | null;
  windowBytes: number;
};

export type Request =
  | { type: 'ask'; question: Asked; intent: Intent | undefined }
  | { type: 'hints'; output: string; task: string; files: string[] }
  | { type: 'reflect'; surroundings: Surroundings };

export type Response = { id: number; value: unknown };

/** The Shadow Mind's thread. It reads the journal and git itself, so that no keystroke waits on either. */
export class Observer {
  readonly #thread: Worker;
  readonly #waiting = new Map<number, { resolve: (value: unknown) => void; reject: (error: Error) => void }>();
  #requests = 0;
  #fault: Error | null = null;

  constructor(sources: Sources) {
    this.#thread = new Worker(packagePath('dist/oracle.js'), { workerData: sources });
    this.#thread.on('error', (error) => this.#end(error));
    this.#thread.on('message', ({ id, value }: Response) => {
      this.#waiting.get(id)?.resolve(value);
      this.#waiting.delete(id);
    });
  }

  get ended(): boolean {
    return this.#fault !== null;
  }

  observe(entry: Entry): void {
    this.#thread.postMessage({ entry });
  }

  async ask(question: Asked, intent?: Intent): Promise<Intuition> {
    return Intuition.parse(await this.#request({ type: 'ask', question, intent }));
  }

  async hints(output: string, task: string, files: string[]): Promise<Hint[]> {
    return z.array(Hint).parse(await this.#request({ type: 'hints', output, task, files }));
  }

  async reflect(surroundings: Surroundings): Promise<Reflection> {
    return Reflection.parse(await this.#request({ type: 'reflect', surroundings }));
  }

  async stop(): Promise<void> {
    this.#end(
      new Refusal(
        'oracle-stopped',
        'The Shadow Mind was stopped before it could answer. `shadow` says whether it is on.',
      ),
    );
    await this.#thread.terminate();
  }

  #request(request: Request): Promise<unknown> {
    return new Promise((resolve, reject) => {
      if (this.#fault) return reject(this.#fault);
      const id = this.#requests++;
      this.#waiting.set(id, { resolve, reject });
      this.#thread.postMessage({ id, request });
    });
  }

  #end(fault: Error): void {
    this.#fault ??= fault;
    for (const { reject } of this.#waiting.values()) reject(fault);
    this.#waiting.clear();
  }
}

import { existsSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Worker } from 'node:worker_threads';
import * as z from 'zod';
import type { Entry } from '../protocol/events.ts';
import { type Asked, Hint, type Intent, Intuition, Reflection, type Surroundings } from '../protocol/oracle.ts';
import { Refusal } from '../protocol/refusal.ts';
import { insideProject, prepareIgnored, writeWhole } from '../system/files.ts';
import { packagePath } from '../system/package.ts';
import type { Environment, Project } from '../system/project.ts';

/** The history to search: the journal's last `windowBytes` bytes, and the checkout's commits. */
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

/**
 * Talks to the thread of the oracle, which answers questions about the team's history. That thread
 * reads the journal and git itself, so that keystrokes are never delayed.
 */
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
        'The Shadow Mind, which searches team history, was stopped before it could answer. Run `shadow` to see whether it is on.',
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

const SHADOW_FOLDER = '.nexus/agent-memory/shadow-mind';

/**
 * The oracle's folder. Deleting it turns the oracle off. A marker in the team's state distinguishes a deleted folder
 * from one that was never created, as in a fresh clone.
 */
export class ShadowFolder {
  readonly path: string;
  readonly #root: string;
  readonly #mark: string;

  constructor({ root, state }: Project) {
    this.path = join(root, SHADOW_FOLDER);
    this.#root = root;
    this.#mark = join(state, 'shadow-mind-made');
  }

  get isNew(): boolean {
    return !existsSync(this.#mark);
  }

  get isOn(): boolean {
    return this.isNew || existsSync(this.path);
  }

  make(): void {
    prepareIgnored(insideProject(this.#root, this.path));
    writeWhole(this.#mark, '');
  }

  remove(): void {
    writeWhole(this.#mark, '');
    insideProject(this.#root, dirname(this.path));
    rmSync(this.path, { recursive: true, force: true });
  }

  /** Saves the analysis of history for people and scripts. nexus-tui never reads it back. */
  save(reflection: Reflection): void {
    if (!existsSync(this.path)) return;
    prepareIgnored(insideProject(this.#root, this.path));
    writeWhole(join(this.path, 'reflection.json'), `${JSON.stringify(reflection, null, 2)}\n`);
  }
}

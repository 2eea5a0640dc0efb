import { appendFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { writeWhole } from '../../system/files.ts';

export const BELL_FILE = 'nexus-doorbell';

/** How many files are created in advance, since Claude Code is slow to start watching a file. */
const SPARES = 4;

export function bellPaths(folder: string): [file: string, spares: string] {
  return [join(folder, BELL_FILE), join(folder, `${BELL_FILE}s`)];
}

export function createDoorbell(folder: string): void {
  const [file, spares] = bellPaths(folder);
  writeWhole(file, '');
  rmSync(spares, { recursive: true, force: true });
  for (let number = 0; number < SPARES; number++) writeWhole(join(spares, String(number)), '');
}

/** Wakes an idle Claude Code by deleting a file that it watches. It notices a deletion 0.5 s sooner than an edit. */
export class Doorbell {
  readonly #file: string;
  readonly #spares: string;
  #rings = 0;

  constructor(folder: string) {
    [this.#file, this.#spares] = bellPaths(folder);
  }

  ring(): void {
    // Create the next file first, so that if this throws, the agent has not been woken.
    writeFileSync(join(this.#spares, String(this.#rings + SPARES)), '');
    rmSync(join(this.#spares, String(this.#rings++)), { force: true });
  }

  /** Retries the wake-up by editing a file. Slower, but Claude Code only promises to watch files, not folders. */
  ringAgain(): void {
    appendFileSync(this.#file, '.');
  }
}

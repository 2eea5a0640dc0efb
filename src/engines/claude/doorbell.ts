import { appendFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { writeWhole } from '../../system/files.ts';

export const BELL_FILE = 'nexus-doorbell';

/** Claude Code watches a new file only after a delay, so files are created this many rings ahead of their use. */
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

/** Wakes Claude Code by deleting a watched file, which it notices at once. A changed file takes it half a second. */
export class Doorbell {
  readonly #file: string;
  readonly #spares: string;
  #rings = 0;

  constructor(folder: string) {
    [this.#file, this.#spares] = bellPaths(folder);
  }

  ring(): void {
    // Write first: if that throws, the doorbell has not rung.
    writeFileSync(join(this.#spares, String(this.#rings + SPARES)), '');
    rmSync(join(this.#spares, String(this.#rings++)), { force: true });
  }

  /** A retry changes the main file. That is slower, but Claude Code guarantees to watch only files, not folders. */
  ringAgain(): void {
    appendFileSync(this.#file, '.');
  }
}

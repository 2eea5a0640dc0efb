import { closeSync, createReadStream, existsSync, openSync, readSync, statSync } from 'node:fs';
import * as z from 'zod';
import type { Spent } from './engine.ts';

export function newLines(file: string, offset: number): { lines: string[]; offset: number } {
  const length = sizeOf(file) - offset;
  if (length <= 0) return { lines: [], offset };
  const bytes = Buffer.alloc(length);
  const descriptor = openSync(file, 'r');
  try {
    readSync(descriptor, bytes, 0, length, offset);
  } finally {
    closeSync(descriptor);
  }
  const whole = bytes.lastIndexOf('\n') + 1;
  return { lines: bytes.toString('utf8', 0, whole).split('\n'), offset: offset + whole };
}

export function sizeOf(file: string): number {
  return statSync(file, { throwIfNoEntry: false })?.size ?? 0;
}

export class Transcript {
  readonly path: string;
  #offset = 0;

  constructor(path: string) {
    this.path = path;
  }

  get exists(): boolean {
    return existsSync(this.path);
  }

  async holds(json: string): Promise<boolean> {
    return (await this.#search([json])).length > 0;
  }

  /** Returns those of `texts` that occur in the lines added since the last search. */
  async find(texts: string[]): Promise<string[]> {
    const spelt = (text: string): string => JSON.stringify(text).slice(1, -1);
    const found = await this.#search(texts.map(spelt));
    return texts.filter((text) => found.includes(spelt(text)));
  }

  async #search(needles: string[]): Promise<string[]> {
    const found = new Set<string>();
    // Stop at the current size. Lines added meanwhile must be left for the next search.
    const end = sizeOf(this.path) - 1;
    if (end < this.#offset) return [];
    let rest = Buffer.alloc(0);
    for await (const chunk of createReadStream(this.path, { start: this.#offset, end, highWaterMark: 1 << 20 })) {
      const bytes = Buffer.concat([rest, chunk]);
      const lines = bytes.subarray(0, bytes.lastIndexOf('\n') + 1);
      for (const needle of needles) if (lines.includes(needle)) found.add(needle);
      this.#offset += lines.length;
      rest = bytes.subarray(lines.length);
    }
    return [...found];
  }
}

export const TokenCount = z.number().nonnegative().catch(0);

export function totalOf(all: Spent[]): Spent {
  const sum = (key: keyof Spent): number => all.reduce((total, each) => total + each[key], 0);
  return { costUsd: sum('costUsd'), tokens: sum('tokens'), cached: sum('cached') };
}

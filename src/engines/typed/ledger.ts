import { setTimeout as delay } from 'node:timers/promises';
import type { Prices } from '../../protocol/engine.ts';
import { parseJson } from '../../system/json-file.ts';
import type { Host, Spent } from '../engine.ts';
import { newLines, sizeOf, totalOf } from '../transcript.ts';
import type { Dialect, Failure, Note, Usage } from './dialect.ts';

/** Dollars per million tokens for Codex and Gemini CLI, which report no cost. These are deliberately high guesses. */
export const NOMINAL_PRICES: Prices = { input: 5, cached: 0.5, output: 25 };

const PATIENCE_MS = 3000;
const LOOK_MS = 50;

/** The wait for a command's exit code is short: the engine records the code before the hook fires, or never. */
const EXIT_PATIENCE_MS = 300;

/** Follows one process's transcript for its spending, failed requests and command exit codes. */
export class Ledger {
  /** The text of the latest response in the transcript. Null while we wait for a response. */
  said: string | null = null;
  unhooked = 0;
  rewound = false;
  readonly #noteOf: Dialect['noteOf'];
  readonly #prices: Prices;
  readonly #report: Host['measured'];
  readonly #counted = new Set<string>();
  readonly #exits = new Map<string, string | null>();
  #transcript: string | null = null;
  #offset = 0;
  #failure: Failure | null = null;

  constructor(noteOf: Dialect['noteOf'], prices: Prices, report: Host['measured']) {
    this.#noteOf = noteOf;
    this.#prices = prices;
    this.#report = report;
  }

  get transcript(): string | null {
    return this.#transcript;
  }

  /** Switches to a transcript, skipping its existing responses: an earlier process counted them. */
  follow(transcript: string): void {
    if (transcript === this.#transcript) return;
    this.read();
    this.#transcript = transcript;
    this.#offset = 0;
    if (sizeOf(transcript) === 0) return;
    for (const note of this.#notes()) {
      if (note.type === 'usage') this.#counted.add(note.id);
      if (note.type === 'rewind') this.rewound = true;
    }
  }

  read(): void {
    for (const note of this.#notes()) {
      if (note.type === 'failure') this.#failure = note;
      else if (note.type === 'rewind') this.rewound = true;
      else if (note.type === 'exit') this.#exits.set(note.id, note.failure);
      else if (note.type === 'context') this.#report({ costUsd: 0, tokens: 0, contextPercent: note.percent });
      else if (!this.#counted.has(note.id)) {
        this.#counted.add(note.id);
        this.#failure = null;
        this.unhooked++;
        this.said = note.text ?? '';
        this.#report(spentOn(note, this.#prices));
      }
    }
  }

  /** Waits until the transcript has the model's response or error. It can lag behind the hook. */
  caughtUp(): Promise<void> {
    return this.#readUntil(() => this.said !== null || this.#failure !== null, PATIENCE_MS);
  }

  /** A failed command's output, null if it passed, or undefined if the transcript does not say. */
  async takeExit(id: string): Promise<string | null | undefined> {
    await this.#readUntil(() => this.#exits.has(id), EXIT_PATIENCE_MS);
    const failure = this.#exits.get(id);
    this.#exits.delete(id);
    return failure;
  }

  takeFailure(): Failure | null {
    this.read();
    const failure = this.#failure;
    this.#failure = null;
    return failure;
  }

  async #readUntil(isThere: () => boolean, patience: number): Promise<void> {
    const deadline = Date.now() + patience;
    for (this.read(); !isThere() && Date.now() < deadline; this.read()) await delay(LOOK_MS);
  }

  #notes(): Note[] {
    if (this.#transcript === null) return [];
    const { lines, offset } = newLines(this.#transcript, this.#offset);
    this.#offset = offset;
    return lines.flatMap((line) => this.#noteOf(parseJson(line)) ?? []);
  }
}

export function spentSince(noteOf: Dialect['noteOf'], transcript: string, at: number, prices = NOMINAL_PRICES): Spent {
  const first = new Map<string, Usage>();
  for (const line of newLines(transcript, 0).lines) {
    const note = noteOf(parseJson(line));
    if (note?.type === 'usage' && !first.has(note.id)) first.set(note.id, note);
  }
  return totalOf([...first.values()].filter((usage) => usage.at > at).map((usage) => spentOn(usage, prices)));
}

function spentOn({ input, cached, output }: Usage, prices: Prices): Spent {
  const cost = Math.max(0, input - cached) * prices.input + cached * prices.cached + output * prices.output;
  return { costUsd: cost / 1e6, tokens: input + output, cached };
}

import type { Readable, Writable } from 'node:stream';
import * as z from 'zod';
import { parseJson } from '../system/json-file.ts';
import { readLines } from '../system/lines.ts';

/** A cut link shows no error: `kubectl exec` just hangs. So both ends send a line this often, and count the silence. */
const BEAT_MS = 1000;
const SILENT_BEATS = 8;
/** The longest message, which is a pack of files. */
export const MAX_MESSAGE_BYTES = 400 * 1024 * 1024;

const Line = z.object({ ack: z.int(), seq: z.int().optional(), message: z.unknown().optional() });

/** Messages in order and exactly once, over one connection after another. Each is kept until the other end has it. */
export class Channel<Out> {
  readonly #onMessage: (message: unknown) => void;
  #unacknowledged: { seq: number; json: string }[] = [];
  #sent = 0;
  #received = 0;
  #output: Writable | null = null;

  constructor(onMessage: (message: unknown) => void) {
    this.#onMessage = onMessage;
  }

  send(message: Out): void {
    const entry = { seq: ++this.#sent, json: JSON.stringify(message) };
    this.#unacknowledged.push(entry);
    this.#write(entry);
  }

  /** Uses a connection until it closes or falls silent. */
  use(input: Readable, output: Writable): Promise<void> {
    this.#output = output;
    for (const entry of this.#unacknowledged) this.#write(entry);
    return new Promise((resolve) => {
      // Count beats and not time, so that a stall of this process does not look like the other's silence.
      let silent = 0;
      const end = (): void => {
        clearInterval(timer);
        if (this.#output === output) this.#output = null;
        input.destroy();
        resolve();
      };
      const timer = setInterval(
        () => (++silent > SILENT_BEATS ? end() : output.write(`{"ack":${this.#received}}\n`)),
        BEAT_MS,
      );
      input
        .on('data', () => (silent = 0))
        .once('close', end)
        .on('error', end);
      readLines(input, (line) => this.#output === output && this.#read(line), MAX_MESSAGE_BYTES);
    });
  }

  #write({ seq, json }: { seq: number; json: string }): void {
    this.#output?.write(`{"ack":${this.#received},"seq":${seq},"message":${json}}\n`);
  }

  #read(text: string): void {
    const line = Line.safeParse(parseJson(text)).data;
    if (!line) return;
    while ((this.#unacknowledged[0]?.seq ?? Infinity) <= line.ack) this.#unacknowledged.shift();
    if (line.seq !== this.#received + 1) return;
    this.#received++;
    this.#onMessage(line.message);
  }
}

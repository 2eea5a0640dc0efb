import {
  closeSync,
  createReadStream,
  fdatasync,
  fdatasyncSync,
  fstatSync,
  fsyncSync,
  ftruncateSync,
  openSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import { type Entry, Event } from '../protocol/events.ts';
import { messageOf, Refusal } from '../protocol/refusal.ts';
import { STATE_FORMAT, VERSION } from '../protocol/version.ts';

const Versioned = z.object({ v: z.int() });

/** `more` marks every entry of a command but its last, so that a command that was half written is dropped whole. */
const Envelope = z.object({ v: z.int(), seq: z.int(), at: z.number(), more: z.boolean().optional() });

/** An event's type, or with a dot at its end all those of one subject. */
export type Kind = Entry['type'] | Subject<Entry['type']>;
type Subject<Type> = Type extends `${infer Name}.${string}` ? `${Name}.` : never;
type EntryOf<Wanted extends Kind> = Extract<
  Entry,
  { type: Wanted extends `${string}.` ? `${Wanted}${string}` : Wanted }
>;

/**
 * What the supervisor only observes. Nobody is promised these, and nothing outside the journal is changed on their
 * word, so a power cut that takes them might as well have come a moment sooner. They are most of what hooks write, and
 * a sync holds up every hook and keystroke.
 */
const OBSERVED: Entry['type'][] = [
  'turn.started',
  'turn.addressed',
  'turn.ended',
  'agent.spent',
  'mail.announced',
  'mail.handed',
  'mail.delivered',
  'syscall',
];

/** How long those wait for another command's sync to take them along. */
const SYNC_WITHIN_MS = 100;

/** The team's history as JSON lines: only ever appended to, and synced before anything is acknowledged. */
export class Journal {
  readonly path: string;
  readonly #descriptor: number;
  #size: number;
  #syncTimer: NodeJS.Timeout | undefined;
  /** The system reports a failed sync only once. */
  #syncFailure: unknown = null;

  constructor(state: string) {
    this.path = join(state, 'journal.jsonl');
    this.#descriptor = openSync(this.path, 'a', 0o600);
    this.#size = fstatSync(this.#descriptor).size;
    const folder = openSync(dirname(this.path), 'r');
    fsyncSync(folder);
    closeSync(folder);
  }

  get size(): number {
    return this.#size;
  }

  /** Replays the entries after `seq`, which start at `offset`, and cuts off a command that a crash left unfinished. */
  async recover(offset: number, seq: number, onEntry: (entry: Entry) => void): Promise<void> {
    let batch: Entry[] = [];
    let end = offset;
    let position = offset;
    let last = seq;
    for await (const line of this.#lines(offset, this.#size)) {
      const { entry, more } = this.#parse(line.toString(), position);
      if (entry.seq !== ++last) throw this.#damage(position, `entry ${last} should be here, not ${entry.seq}`);
      position += line.length + 1;
      batch.push(entry);
      if (more) continue;
      for (const whole of batch) onEntry(whole);
      batch = [];
      end = position;
    }
    if (end < this.#size) ftruncateSync(this.#descriptor, end);
    this.#size = end;
  }

  append(entries: Entry[]): void {
    const lines = entries.map(({ seq, at, ...event }, index) => {
      const more = index < entries.length - 1 || undefined;
      return `${JSON.stringify({ v: STATE_FORMAT, seq, at, more, ...event })}\n`;
    });
    const bytes = Buffer.from(lines.join(''));
    try {
      if (this.#syncFailure) throw this.#syncFailure;
      writeFileSync(this.#descriptor, bytes);
      if (entries.every(({ type }) => OBSERVED.includes(type))) this.#syncSoon();
      else this.sync();
    } catch (error) {
      ftruncateSync(this.#descriptor, this.#size);
      throw new Refusal(
        'journal-unwritable',
        `Nothing was done, because the journal cannot be written (${messageOf(error)}). Free some space for ${this.path}, then run \`nexus-tui up\`: the team stops until then, and loses nothing.`,
      );
    }
    this.#size += bytes.length;
  }

  sync(): void {
    clearTimeout(this.#syncTimer);
    this.#syncTimer = undefined;
    try {
      fdatasyncSync(this.#descriptor);
    } catch (error) {
      this.#syncFailure = error;
      throw error;
    }
  }

  #syncSoon(): void {
    this.#syncTimer ??= setTimeout(() => {
      this.#syncTimer = undefined;
      fdatasync(this.#descriptor, (error) => {
        this.#syncFailure ??= error;
      });
    }, SYNC_WITHIN_MS).unref();
  }

  /** The entries written up to this call whose line holds one of `hints`, which spares parsing the others. */
  read(hints: string[] = [''], lastBytes = Number.POSITIVE_INFINITY): AsyncGenerator<Entry> {
    return this.#entries(hints, Math.max(0, this.#size - lastBytes), this.#size);
  }

  /** The entries of these kinds that were written up to this call. */
  ofKind<Wanted extends Kind>(...kinds: Wanted[]): AsyncGenerator<EntryOf<Wanted>> {
    return only(kinds, this.read(kinds.map((kind) => `"type":"${kind}`)));
  }

  async *#entries(hints: string[], start: number, end: number): AsyncGenerator<Entry> {
    let position = start;
    for await (const line of this.#lines(start, end)) {
      const partial = position === start && start > 0;
      if (!partial && hints.some((hint) => line.includes(hint))) yield this.#parse(line.toString(), position).entry;
      position += line.length + 1;
    }
  }

  /** Whole lines only: a last one with no newline was torn. */
  async *#lines(start: number, end: number): AsyncGenerator<Buffer> {
    if (start >= end) return;
    let rest: Buffer = Buffer.alloc(0);
    for await (const chunk of createReadStream(this.path, { start, end: end - 1 })) {
      rest = Buffer.concat([rest, chunk]);
      for (let newline = rest.indexOf(10); newline !== -1; newline = rest.indexOf(10)) {
        yield rest.subarray(0, newline);
        rest = rest.subarray(newline + 1);
      }
    }
  }

  #parse(line: string, position: number): { entry: Entry; more: boolean } {
    try {
      const value: unknown = JSON.parse(line);
      requireKnownFormat(Versioned.parse(value).v, this.path);
      const { seq, at, more = false } = Envelope.parse(value);
      return { entry: { seq, at, ...Event.parse(value) }, more };
    } catch (error) {
      if (error instanceof Refusal) throw error;
      throw this.#damage(
        position,
        error instanceof SyntaxError ? 'the line there is not JSON' : 'the line there is not an entry',
      );
    }
  }

  #damage(position: number, what: string): Refusal {
    return new Refusal(
      'journal-damaged',
      `${this.path} is damaged at byte ${position}: ${what}. Nothing was changed. Mend that line, or move the folder away to start a new team.`,
    );
  }
}

/** A hint also matches a longer name, and a record within another event. */
async function* only<Wanted extends Kind>(
  kinds: Wanted[],
  entries: AsyncIterable<Entry>,
): AsyncGenerator<EntryOf<Wanted>> {
  const isWanted = (entry: Entry): entry is EntryOf<Wanted> =>
    kinds.some((kind) => (kind.endsWith('.') ? entry.type.startsWith(kind) : entry.type === kind));
  for await (const entry of entries) if (isWanted(entry)) yield entry;
}

export function requireKnownFormat(format: number, path: string): void {
  if (format <= STATE_FORMAT) return;
  throw new Refusal(
    'journal-too-new',
    `${path} was written by a newer nexus-tui: it is in format ${format}, and version ${VERSION} reads up to ${STATE_FORMAT}. ` +
      'Nothing was changed. Upgrade nexus-tui.',
  );
}

import { createReadStream, fdatasync, fdatasyncSync, fstatSync, ftruncateSync, openSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { type Entry, Event } from '../protocol/events.ts';
import { messageOf, Refusal } from '../protocol/refusal.ts';
import { STATE_FORMAT, VERSION } from '../protocol/version.ts';
import { syncToDisk } from '../system/files.ts';

const Versioned = z.object({ v: z.int() });

/** `more` marks all but the last entry of a batch, so a half-written batch can be dropped. */
const Envelope = z.object({ v: z.int(), seq: z.int(), at: z.number(), more: z.boolean().optional() });

/** An event type, or a prefix such as `task.` for all types that start with it. */
export type Kind = Entry['type'] | Subject<Entry['type']>;
type Subject<Type> = Type extends `${infer Name}.${string}` ? `${Name}.` : never;
type EntryOf<Wanted extends Kind> = Extract<
  Entry,
  { type: Wanted extends `${string}.` ? `${Wanted}${string}` : Wanted }
>;

/**
 * Events that are synced late, since a sync delays every hook and keystroke. They only record observations and cause no
 * outside change, so losing them is the same as a power cut a moment earlier.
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

/** The maximum delay before the events in `OBSERVED` are synced to disk. */
const SYNC_WITHIN_MS = 100;

/** The team's history as JSON lines: only ever appended to, and synced before anything is acknowledged. */
export class Journal {
  readonly path: string;
  readonly #descriptor: number;
  #size: number;
  #syncTimer: NodeJS.Timeout | undefined;
  /** The error from a failed sync, kept because the operating system reports it only once. */
  #syncFailure: unknown = null;

  constructor(state: string) {
    this.path = join(state, 'journal.jsonl');
    this.#descriptor = openSync(this.path, 'a', 0o600);
    this.#size = fstatSync(this.#descriptor).size;
    syncToDisk(state);
  }

  get size(): number {
    return this.#size;
  }

  /** Replays the entries after `seq`, which start at `offset`, and truncates a batch that a crash half wrote. */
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
        `Nothing was done, because the journal cannot be written (${messageOf(error)}). Free some space for ${this.path}, then run \`nexus-tui up\`: the team is stopped until then, and no work is lost.`,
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

  /** Reads the existing entries whose line contains one of `hints`. Other lines are not parsed. */
  read(hints: string[] = [''], lastBytes = Number.POSITIVE_INFINITY): AsyncGenerator<Entry> {
    return this.#entries(hints, Math.max(0, this.#size - lastBytes), this.#size);
  }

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

  /** Yields complete lines only. A last line with no newline is from an interrupted write. */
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
      const what = error instanceof SyntaxError ? 'JSON' : 'an entry of any kind that this build knows';
      throw this.#damage(position, `the line there is not ${what}`);
    }
  }

  #damage(position: number, what: string): Refusal {
    return new Refusal('journal-damaged', [
      `${this.path} is damaged at byte ${position}: ${what}.`,
      'Nothing was changed. Fix the damaged line of the journal, or move its folder away to start a new team.',
    ]);
  }
}

/** Filters by exact kind, since the text search also matches longer type names and nested records. */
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
  throw new Refusal('journal-too-new', [
    `${path} was written by a newer nexus-tui: it is in format ${format}, and version ${VERSION} reads up to ${STATE_FORMAT}.`,
    'Nothing was changed. Upgrade nexus-tui.',
  ]);
}

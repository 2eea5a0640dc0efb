import { fdatasync, fdatasyncSync, fstatSync, ftruncateSync, openSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import * as z from 'zod';
import { type Entry, Event } from '../protocol/events.ts';
import { messageOf, Refusal } from '../protocol/refusal.ts';
import { STATE_FORMAT, VERSION } from '../protocol/version.ts';
import { syncToDisk } from '../system/files.ts';
import { type Block, type Line, linesOf, readBlocks } from './journal-blocks.ts';
import { JournalIndex, namesIn, type Row } from './journal-index.ts';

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

type Order = 'oldest first' | 'newest first';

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

/** How many rows of the index are searched before the event loop gets a turn, which takes a few milliseconds. */
const ROWS_AT_ONCE = 500;

/** The team's history as JSON lines: only ever appended to, and synced before anything is acknowledged. */
export class Journal {
  readonly path: string;
  readonly #descriptor: number;
  readonly #index: JournalIndex;
  #size: number;
  #syncTimer: NodeJS.Timeout | undefined;
  /** The error from a failed sync, kept because the operating system reports it only once. */
  #syncFailure: unknown = null;

  constructor(state: string) {
    this.path = join(state, 'journal.jsonl');
    this.#descriptor = openSync(this.path, 'a+', 0o600);
    this.#size = fstatSync(this.#descriptor).size;
    this.#index = new JournalIndex(state, this.#descriptor);
    syncToDisk(state);
  }

  get size(): number {
    return this.#size;
  }

  /** Replays the entries after `seq`, which start at `offset`, and truncates a batch that a crash half wrote. */
  async recover(offset: number, seq: number, onEntry: (entry: Entry) => void): Promise<void> {
    let batch: Entry[] = [];
    let end = offset;
    let last = seq;
    for await (const block of readBlocks(this.#descriptor, offset, this.#size)) {
      for (const line of linesOf(block)) {
        const { entry, more } = this.#parse(block, line);
        if (entry.seq !== ++last) throw this.#damage(line.position, `entry ${last} should be here, not ${entry.seq}`);
        batch.push(entry);
        if (more) continue;
        for (const whole of batch) onEntry(whole);
        batch = [];
        end = line.position + line.raw.length + 1;
      }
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

  /** Keeps the index up to date, so that the next search need not. */
  async updateIndex(): Promise<void> {
    await this.#index.upTo(this.#size);
  }

  /** Reads the existing entries whose line contains one of `hints`, which are ASCII. Other lines are not parsed. */
  read(hints: string[] = [''], lastBytes = Number.POSITIVE_INFINITY): AsyncGenerator<Entry> {
    const start = Math.max(0, this.#size - lastBytes);
    const isWhole = ({ position }: Line): boolean => position > start || start === 0;
    return this.#entries(
      readBlocks(this.#descriptor, start, this.#size),
      (line) => isWhole(line) && hasAny(line, hints),
    );
  }

  ofKind<Wanted extends Kind>(...kinds: Wanted[]): AsyncGenerator<EntryOf<Wanted>> {
    return this.ofKindAfter(0, ...kinds);
  }

  async *ofKindAfter<Wanted extends Kind>(seq: number, ...kinds: Wanted[]): AsyncGenerator<EntryOf<Wanted>> {
    const hint = new RegExp(`"type":"(?:${kinds.join('|')})`);
    const blocks = this.#blocksWhere(
      ({ names }, next) => !(next?.seq && next.seq <= seq) && kinds.some((kind) => names.includes(kind)),
    );
    for await (const entry of this.#entries(blocks, ({ raw }) => hint.test(raw)))
      if (entry.seq > seq && isOfKind(entry, kinds)) yield entry;
  }

  /** A number up to which every entry is older than `time`. It may be too low by a block or two. */
  async seqBefore(time: number): Promise<number> {
    const rows = await this.#index.upTo(this.#size);
    const first = rows.find(({ latest }) => latest >= time) ?? rows.at(-1);
    return Math.max(0, (first?.seq ?? 0) - 1);
  }

  /**
   * Reads the existing entries that name a wanted task, message, decision or agent in a field. What is wanted may change
   * between two entries, so that one pass can follow a chain of references.
   */
  mentioning(isWanted: (name: string) => boolean, order: Order = 'oldest first'): AsyncGenerator<Entry> {
    const blocks = this.#blocksWhere(({ names }) => names.split(' ').some(isWanted), order);
    return this.#entries(blocks, ({ raw }) => namesIn(raw).some(isWanted), order);
  }

  about(...ids: string[]): AsyncGenerator<Entry> {
    return this.mentioning((name) => ids.includes(name));
  }

  async entry(seq: number): Promise<Entry | undefined> {
    const blocks = this.#blocksWhere((row) => row.seq <= seq, 'newest first');
    for await (const entry of this.#entries(blocks, (line) => hasAny(line, [`"seq":${seq},`])))
      if (entry.seq === seq) return entry;
    return undefined;
  }

  /** The blocks whose rows pass the test, and the tail that has no row yet. */
  async *#blocksWhere(
    test: (row: Row, next: Row | undefined) => boolean,
    order: Order = 'oldest first',
    size = this.#size,
  ): AsyncGenerator<Block> {
    const rows = await this.#index.upTo(size);
    const tail = { start: rows.at(-1)?.end ?? 0, end: size, names: null };
    for (const [number, span] of ordered([...[...rows, tail].entries()], order)) {
      if (number % ROWS_AT_ONCE === ROWS_AT_ONCE - 1) await setImmediate();
      if (span.names !== null && !test(span, rows[number + 1])) continue;
      const blocks: Block[] = [];
      for await (const block of readBlocks(this.#descriptor, span.start, span.end)) blocks.push(block);
      yield* ordered(blocks, order);
    }
  }

  async *#entries(
    blocks: AsyncIterable<Block>,
    isWanted: (line: Line) => boolean,
    order: Order = 'oldest first',
  ): AsyncGenerator<Entry> {
    for await (const block of blocks)
      for (const line of ordered(linesOf(block), order)) if (isWanted(line)) yield this.#parse(block, line).entry;
  }

  #parse({ start, bytes }: Block, { raw, position }: Line): { entry: Entry; more: boolean } {
    try {
      const value: unknown = JSON.parse(bytes.toString('utf8', position - start, position - start + raw.length));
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

function hasAny({ raw }: Line, hints: string[]): boolean {
  return hints.some((hint) => raw.includes(hint));
}

function ordered<Item>(items: Item[], order: Order): Item[] {
  return order === 'oldest first' ? items : items.toReversed();
}

/** Tests the exact kind, since the text search also matches longer type names and nested records. */
function isOfKind<Wanted extends Kind>(entry: Entry, kinds: Wanted[]): entry is EntryOf<Wanted> {
  return kinds.some((kind) => (kind.endsWith('.') ? entry.type.startsWith(kind) : entry.type === kind));
}

export function requireKnownFormat(format: number, path: string): void {
  if (format <= STATE_FORMAT) return;
  throw new Refusal('journal-too-new', [
    `${path} was written by a newer nexus-tui: it is in format ${format}, and version ${VERSION} reads up to ${STATE_FORMAT}.`,
    'Nothing was changed. Upgrade nexus-tui.',
  ]);
}

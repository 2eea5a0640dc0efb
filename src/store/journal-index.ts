import { createHash } from 'node:crypto';
import { appendFile, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { parseJson } from '../system/json-file.ts';
import { inSlices } from '../system/slices.ts';
import { BLOCK_BYTES, readBlocks } from './journal-blocks.ts';

/** The fields by which an entry can be found, at any depth. Quotes inside a text are escaped, so a text cannot match. */
const NAMING = /"(?:type|id|task|goal|agent|name|caller|author|from|to|replyTo|mark)":"([\w.@-]{1,80})"/g;

/** Change this whenever `NAMING` or `Row` changes, so that older indexes are rebuilt. */
const FORMAT = 2;

/** One block of the journal: its place, its first entry, its latest time, and the names in it, with spaces between. */
const Row = z.object({
  v: z.literal(FORMAT),
  start: z.int(),
  end: z.int(),
  seq: z.int(),
  latest: z.number(),
  digest: z.string(),
  names: z.string(),
});
export type Row = z.infer<typeof Row>;

/** The event types, ids and agents' names in some lines of the journal. */
export function namesIn(raw: string): string[] {
  return Array.from(raw.matchAll(NAMING), ([, name = '']) => name);
}

/** Whether the index would list this name. It leaves out long and unusual ones. */
export function isIndexed(name: string): boolean {
  return namesIn(JSON.stringify({ id: name }))[0] === name;
}

/**
 * Says which blocks of the journal mention a name, so that a question about one goal reads little else. It is a cache,
 * and is rebuilt if it is missing, damaged, or no longer matches the journal.
 */
export class JournalIndex {
  /** The journal's file descriptor. */
  readonly #journal: number;
  readonly #path: string;
  #rows: Row[] | undefined;
  #updating: Promise<unknown> = Promise.resolve();

  constructor(state: string, journal: number) {
    this.#journal = journal;
    this.#path = join(state, 'journal.index');
  }

  /** Indexes the journal up to `size`, except for a tail of less than a block, and returns the rows up to there. */
  upTo(size: number): Promise<Row[]> {
    const rows = this.#updating.then(() => this.#update(size));
    this.#updating = Promise.allSettled([rows]);
    return rows;
  }

  async #update(size: number): Promise<Row[]> {
    this.#rows ??= await this.#load();
    const rows = this.#rows;
    const from = rows.at(-1)?.end ?? 0;
    let added = '';
    for await (const { start, bytes } of readBlocks(this.#journal, from, size - from < BLOCK_BYTES ? from : size)) {
      if (size - start < BLOCK_BYTES) break;
      const raw = bytes.toString('latin1');
      const seq = Number(/"seq":(\d+)/.exec(raw)?.[1] ?? 0);
      const latest = Math.max(0, ...Array.from(raw.matchAll(/"at":(\d+)/g), ([, at]) => Number(at)));
      const names = [...new Set(namesIn(raw))].join(' ');
      const row: Row = { v: FORMAT, start, end: start + bytes.length, seq, latest, digest: digestOf(bytes), names };
      rows.push(row);
      // Zeros are damage, which can be mended in place. Leaving a gap has the next start read this block again.
      if (!raw.includes('\0')) added += `${signed(JSON.stringify(row))}\n`;
    }
    // On a full disk the rows in memory still serve, and the next start finds the gap.
    if (added) await appendFile(this.#path, added, { mode: 0o600 }).catch(console.error);
    return rows.filter(({ end }) => end <= size);
  }

  async #load(): Promise<Row[]> {
    const lines = (await readFile(this.#path, 'utf8').catch(() => '')).split('\n');
    const rows: Row[] = [];
    await inSlices(lines, (line) => {
      const json = line.slice(line.indexOf(' ') + 1);
      const row = line === signed(json) ? Row.safeParse(parseJson(json)).data : undefined;
      if (row?.start === (rows.at(-1)?.end ?? 0)) rows.push(row);
    });
    const isWhole = rows.length === lines.length - 1 && lines.at(-1) === '';
    if (isWhole && (await this.#matches(rows.at(-1)))) return rows;
    await rm(this.#path, { force: true }).catch(console.error);
    return [];
  }

  /** The last block is enough to compare, since mending or cutting an earlier line moves it. */
  async #matches(last: Row | undefined): Promise<boolean> {
    if (!last) return true;
    const parts: Buffer[] = [];
    for await (const { bytes } of readBlocks(this.#journal, last.start, last.end)) parts.push(bytes);
    return digestOf(Buffer.concat(parts)) === last.digest;
  }
}

/** A line of the index starts with a checksum, since a damaged name would silently hide entries. */
function signed(json: string): string {
  return `${digestOf(json)} ${json}`;
}

function digestOf(bytes: Buffer | string): string {
  return createHash('sha256').update(bytes).digest('base64url').slice(0, 12);
}

import { existsSync, lstatSync, mkdirSync, readdirSync, renameSync, type Stats } from 'node:fs';
import { basename, join } from 'node:path';
import { stringify } from 'yaml';
import * as z from 'zod';
import { explainIssues } from '../protocol/issues.ts';
import { MAX_TEXT_BYTES } from '../protocol/limits.ts';
import { type Message, MessageType } from '../protocol/mail.ts';
import { Refusal } from '../protocol/refusal.ts';
import { byteLength } from '../protocol/text.ts';
import { ifPresent, readText, writeWhole } from '../system/files.ts';
import { parseFrontMatter } from '../system/front-matter.ts';
import { beingWritten } from '../system/process-table.ts';
import { inSlices } from '../system/slices.ts';

export function busFolder(state: string): string {
  return join(state, 'bus');
}

/** Copies a message to its recipient's inbox folder, unless it is there. The journal remains the source of truth. */
export function writeMessage(state: string, { id, from, claimed, to, type, replyTo, at, text }: Message): void {
  const path = join(busFolder(state), to, `${id}.md`);
  if (existsSync(path)) return;
  const fields = {
    id,
    from,
    claimed: claimed ?? undefined,
    to,
    type,
    replyTo: replyTo ?? undefined,
    at: new Date(at).toISOString(),
  };
  writeWhole(path, `---\n${stringify(fields)}---\n${text}\n`);
}

export type Dropped = Pick<Message, 'to' | 'type' | 'text' | 'replyTo' | 'claimed'>;

/** A mail file is read only after this long without a change, as a script may still append. */
const SETTLE_MS = 300;
const SETTLE_EMPTY_MS = 5000;

/** How often to run the slow test of whether a process, such as `command > file`, still has a mail file open. */
const STILL_OPEN_MS = 1000;

/** Matches hidden and temporary file names, which programs use while they are still writing. */
const UNFINISHED = /^[.#]|(\.(tmp|temp|part|swp)|~)$/i;

const word = z.union([z.string(), z.number()]).transform((value) => String(value).trim());

/** A mail file's front matter. Extra keys are ignored, so an inbox file can be resent as it is. */
const Header = z.object({
  to: word,
  from: word.nullish(),
  type: z.preprocess(
    (value) => (typeof value === 'string' ? value.trim().toLowerCase() : value),
    MessageType.nullish(),
  ),
  replyto: word.nullish(),
});

export function dropFolder(state: string): string {
  const folder = join(busFolder(state), 'drop');
  mkdirSync(folder, { recursive: true });
  return folder;
}

/**
 * Moves finished files from the drop folder to unique names in `claimed/`, and returns all files there, including any
 * left by a crash. `wait` is the time until the next check if a file is still being written.
 */
export async function claimDropped(state: string): Promise<{ files: string[]; wait: number | null }> {
  const folder = dropFolder(state);
  const claimed = join(state, 'claimed');
  mkdirSync(claimed, { recursive: true });
  const found: { name: string; stats: Stats }[] = [];
  await inSlices(readdirSync(folder), (name) => {
    const stats = !UNFINISHED.test(name) && ifPresent(() => lstatSync(join(folder, name)));
    if (stats) found.push({ name, stats });
  });
  found.sort((a, b) => a.stats.mtimeMs - b.stats.mtimeMs || byName(a.name, b.name));
  const settled = found.filter(
    ({ stats }) => Math.abs(Date.now() - stats.mtimeMs) >= (stats.size > 0 ? SETTLE_MS : SETTLE_EMPTY_MS),
  );
  const open = await beingWritten(settled.map(({ name }) => join(folder, name)));
  const ready = settled.filter(({ name }) => !open.includes(join(folder, name)));
  const batch = Date.now();
  await inSlices(ready.entries(), ([index, { name }]) => {
    const unique = `${batch}${String(index).padStart(6, '0')}-${name.slice(-60)}`;
    ifPresent(() => renameSync(join(folder, name), join(claimed, unique)));
  });
  return {
    files: readdirSync(claimed)
      .sort()
      .map((name) => join(claimed, name)),
    wait: settled.length < found.length ? SETTLE_MS / 2 : open.length > 0 ? STILL_OPEN_MS : null,
  };
}

let collator: Intl.Collator | undefined;

/** A collator is slow to make, so it is made once, and only if two files have the same time. */
function byName(one: string, other: string): number {
  collator ??= new Intl.Collator('en', { numeric: true });
  return collator.compare(one, other);
}

export function readDropped(file: string): Dropped {
  const stats = lstatSync(file);
  if (!stats.isFile()) throw new Refusal('not-a-file', 'Mail must be a regular file, not a folder or a link.');
  const tooLarge = new Refusal('too-large', 'The mail file is above the limit of 256 KB.');
  // Twice the text limit leaves room for the front matter and for Windows line ends.
  if (stats.size > 2 * MAX_TEXT_BYTES) throw tooLarge;
  const { fields, body } = parseFrontMatter(readText(file));
  const keys = Object.fromEntries(Object.entries(fields).map(([key, value]) => [key.replace(/[-_]/g, ''), value]));
  const header = Header.safeParse(keys, { reportInput: true });
  if (!header.success)
    throw new Refusal('invalid-front-matter', `In its front matter, ${explainIssues(header.error, Header)}`);
  const text = body.replace(/^\s*\n/, '').trimEnd();
  if (text === '') throw new Refusal('empty-text', 'The mail file has no text after its front matter.');
  if (byteLength(text) > MAX_TEXT_BYTES) throw tooLarge;
  const { to, from = null, type, replyto = null } = header.data;
  return { to, claimed: from, type: type ?? (replyto ? 'answer' : 'info'), replyTo: replyto, text };
}

export function rejectedPath(state: string, file: string): string {
  const folder = join(busFolder(state), 'rejected');
  mkdirSync(folder, { recursive: true });
  return join(folder, basename(file));
}

import { createHash } from 'node:crypto';
import { readFile, stat } from 'node:fs/promises';
import { basename } from 'node:path';
import { describeObjects, textsInTree } from '../../git/blobs.ts';
import type { Checkout } from '../../git/git.ts';
import { onDisk, type RawPath, readable } from '../../git/paths.ts';
import { includedFiles } from '../../git/private-files.ts';
import { MAX_NEW_FILE_BYTES } from '../../git/staging.ts';
import { headline } from '../../protocol/text.ts';
import type { Team } from '../team.ts';
import { decode, type Known } from './known.ts';
import { hasRandomRun } from './ordinary.ts';
import { secretsInSetting, settingsIn } from './settings-files.ts';

type IncludedValue = Known & { name: string; isClear: boolean };

/** A file listed in `.worktreeinclude`. `blobs` are its git object ids. `stamp` changes when the file does. */
type IncludedFile = { name: string; stamp: string; blobs: string[]; values: IncludedValue[] };

/** A larger file is assumed to be data and is not parsed for secrets, because that would freeze the panes. */
const MAX_SETTINGS_BYTES = 128 * 1024;

/** Copies of files smaller than this are not reported: a file such as `{}` matches by chance. */
const MIN_COPY_BYTES = 16;

/** Limits on remembered secrets, in total and per file, since each one slows down redaction. */
const MAX_KNOWN = 1000;
const MAX_LEARNED = 200;

const learned = new WeakSet<IncludedFile>();
const lastRead = new WeakMap<Team, Map<RawPath, IncludedFile>>();

export async function readIncluded(team: Team): Promise<IncludedFile[]> {
  const project = team.checkout();
  const last = lastRead.get(team) ?? new Map<RawPath, IncludedFile>();
  // If `.worktreeinclude` is unreadable, reuse the last list, since worktrees still have copies of
  // those files. The error is reported when a worktree is set up.
  const paths = await includedFiles(project).catch(() => [...last.keys()]);
  const files = new Map<RawPath, IncludedFile>();
  for (const path of paths) {
    const file = await readOne(project, path, last.get(path)).catch(() => last.get(path));
    if (file) files.set(path, file);
  }
  lastRead.set(team, files);
  return [...files.values()];
}

async function readOne(project: Checkout, path: RawPath, last?: IncludedFile): Promise<IncludedFile> {
  const { size, ino, ctimeMs } = await stat(onDisk(project, path));
  const stamp = `${ino} ${size} ${ctimeMs}`;
  if (last?.stamp === stamp) return last;
  const name = headline(readable(path), 200);
  if (size > MAX_NEW_FILE_BYTES) return { name, stamp, blobs: [], values: [] };
  const bytes = await readFile(onDisk(project, path));
  const idBy = (hash: string): string => createHash(hash).update(`blob ${bytes.length}\0`).update(bytes).digest('hex');
  const text = size > MAX_SETTINGS_BYTES ? '' : decode(bytes);
  const blobs = size < MIN_COPY_BYTES ? [] : ['sha1', 'sha256'].map(idBy);
  return { name, stamp, blobs, values: text.includes('\0') ? [] : valuesIn(name, text) };
}

function valuesIn(file: string, text: string): IncludedValue[] {
  const values = new Map<string, IncludedValue>();
  for (const [key, setting] of settingsIn(basename(file), text)) {
    // Mention the setting's name only if it looks ordinary, since a name can itself be a secret.
    const isNamed = key !== basename(file) && /^[\w.-]{1,60}$/.test(key) && !hasRandomRun(key, 12);
    const what = isNamed ? `the value of ${key} from ${file}` : `a value from ${file}`;
    for (const secret of secretsInSetting(key, setting))
      if (!values.has(secret.value))
        values.set(secret.value, { ...secret, what, name: isNamed ? key : basename(file) });
  }
  return [...values.values()];
}

export function knownValues(team: Team, included: IncludedFile[]): Known[] {
  const own = included.flatMap(({ values }) => values.map(({ value, what }) => ({ value, what })));
  const seen = new Set(own.map(({ value }) => value));
  const others = team.secrets.known.filter(({ value }) => !seen.has(value));
  return [...own, ...others.map(({ value, name }) => ({ value, what: `the value of ${name}` }))];
}

/** Learns the secrets in the files that `.worktreeinclude` lists, so that they are redacted. */
export async function learnIncluded(team: Team): Promise<void> {
  const files = (await readIncluded(team)).filter((file) => !learned.has(file));
  const clear = files.flatMap(({ values }) => values.filter(({ isClear }) => isClear).slice(0, MAX_LEARNED));
  // Skip values that are already committed: they are public, and may occur in ordinary text.
  const values = clear.map(({ value }) => value);
  const given = await publicAmong(team.checkout(), 'HEAD', values);
  for (const { value, name } of clear)
    if (!given.has(value) && team.secrets.known.length < MAX_KNOWN) team.secrets.add(value, name);
  for (const file of files) learned.add(file);
}

/** The maximum number of values to look for in the repository. The rest are assumed secret. */
const MAX_SOUGHT = 500;

/** Returns the values that are not secret because they occur in the committed `tree`, or are commit ids. */
export async function publicAmong(project: Checkout, tree: string, values: string[]): Promise<Set<string>> {
  const sought = [...new Set(values)].slice(0, MAX_SOUGHT);
  // If the search fails, as it does in a project without commits, the values stay secret.
  const committed = textsInTree(project, tree, sought).catch(() => []);
  return new Set((await Promise.all([committed, commitsAmong(project, sought)])).flat());
}

/** Returns the values that are commit ids. A variable such as `GITHUB_SHA` looks as random as a token. */
export async function commitsAmong(project: Checkout, values: string[]): Promise<string[]> {
  const ids = values.filter((value) => /^[\da-f]{20,64}$/.test(value));
  const objects = await describeObjects(project, ids).catch(() => null);
  return ids.filter((id) => objects?.get(id)?.type === 'commit');
}

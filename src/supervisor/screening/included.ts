import { createHash } from 'node:crypto';
import { readFile, stat } from 'node:fs/promises';
import { basename } from 'node:path';
import { MAX_NEW_FILE_BYTES } from '../../git/bulk.ts';
import type { Checkout } from '../../git/git.ts';
import { includedFiles } from '../../git/includes.ts';
import { onDisk, type RawPath, readable } from '../../git/paths.ts';
import { headline } from '../../protocol/text.ts';
import type { Team } from '../team.ts';
import { decode } from './decode.ts';
import type { Known } from './known.ts';
import { hasRandomRun } from './ordinary.ts';
import { publicAmong } from './public.ts';
import { settingsIn } from './settings-files.ts';
import { secretsInSetting } from './values.ts';

export type IncludedValue = Known & { name: string; isClear: boolean };

/** `blobs` are the ids that git would give a copy. `stamp` changes when the file does. */
export type IncludedFile = { name: string; stamp: string; blobs: string[]; values: IncludedValue[] };

/** A larger file is data and not settings, and parsing it would stall the panes. */
const MAX_SETTINGS_BYTES = 128 * 1024;

/** A smaller file, such as `{}`, is the same as many another by chance. */
const MIN_COPY_BYTES = 16;

/** Each value that the team knows is looked for in every text that is journalled. No one file may fill the list. */
const MAX_KNOWN = 1000;
const MAX_LEARNED = 200;

const learned = new WeakSet<IncludedFile>();
const lastRead = new WeakMap<Team, Map<RawPath, IncludedFile>>();

/** The operator's included files. Only those that have changed are read again. */
export async function readIncluded(team: Team): Promise<IncludedFile[]> {
  const project = team.checkout();
  const last = lastRead.get(team) ?? new Map<RawPath, IncludedFile>();
  // What cannot be read is not copied either, and the operator hears of it then. Earlier copies are still about.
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
    // A key can itself be a secret, and the reason must quote none.
    const isNamed = key !== basename(file) && /^[\w.-]{1,60}$/.test(key) && !hasRandomRun(key, 12);
    const what = isNamed ? `the value of ${key} from ${file}` : `a value from ${file}`;
    for (const secret of secretsInSetting(key, setting))
      if (!values.has(secret.value))
        values.set(secret.value, { ...secret, what, name: isNamed ? key : basename(file) });
  }
  return [...values.values()];
}

/** The secrets of the included files, and those that the team knows from elsewhere. */
export function knownValues(team: Team, included: IncludedFile[]): Known[] {
  const own = included.flatMap(({ values }) => values.map(({ value, what }) => ({ value, what })));
  const seen = new Set(own.map(({ value }) => value));
  const others = team.secrets.known.filter(({ value }) => !seen.has(value));
  return [...own, ...others.map(({ value, name }) => ({ value, what: `the value of ${name}` }))];
}

/** Has the team hide the clearly secret values of the included files from now on, as it does the environment's. */
export async function learnIncluded(team: Team): Promise<void> {
  const files = (await readIncluded(team)).filter((file) => !learned.has(file));
  const clear = files.flatMap(({ values }) => values.filter(({ isClear }) => isClear).slice(0, MAX_LEARNED));
  // A default that the project commits is no secret, and hiding it would garble tasks.
  const given = await publicAmong(
    team.checkout(),
    'HEAD',
    clear.map(({ value }) => value),
  );
  for (const { value, name } of clear)
    if (!given.has(value) && team.secrets.known.length < MAX_KNOWN) team.secrets.add(value, name);
  for (const file of files) learned.add(file);
}

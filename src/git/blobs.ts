import { type Checkout, git, gitBytes, tryGit } from './git.ts';
import { readObjects } from './objects.ts';
import { type Change, changesBetween, listPaths, type RawPath, readable, splitPaths } from './paths.ts';

/** A file's blob ids before and after a change. An id is null if the file is absent or is a submodule. */
export type BlobChange = {
  path: RawPath;
  before: string | null;
  after: string | null;
  isLink: boolean;
  wasLink: boolean;
};

const LINK = '120000';

/** Caps the output of `git grep`: a common word can match every line of a tree, and one match is enough. */
const MAX_MATCH_BYTES = 1024 * 1024;

/** git rejects very long patterns, so a text longer than this is reported as not found. */
const MAX_TEXT_LENGTH = 4096;

export async function changedBlobs(checkout: Checkout, from: string, to: string): Promise<BlobChange[]> {
  const blob = ({ mode, id }: Change['before']): string | null => (/^1[02]/.test(mode) ? id : null);
  return (await changesBetween(checkout, from, to)).map(({ path, before, after }) => ({
    path,
    before: blob(before),
    after: blob(after),
    isLink: after.mode === LINK,
    wasLink: before.mode === LINK,
  }));
}

export async function describeObjects(
  checkout: Checkout,
  ids: string[],
): Promise<Map<string, { type: string; bytes: number }>> {
  if (ids.length === 0) return new Map();
  const output = await git(checkout, ['cat-file', '--batch-check', '--buffer'], { input: `${ids.join('\n')}\n` });
  return new Map(
    output.split('\n').flatMap((line, index) => {
      const [, type = '', bytes] = line.split(' ');
      return bytes ? [[ids[index] ?? '', { type, bytes: Number(bytes) }]] : [];
    }),
  );
}

/** Reads blobs into one buffer, which is cheap to pass to a thread. `splitBlobs` separates them. */
export function readBlobs(checkout: Checkout, ids: string[]): Promise<Buffer> {
  return gitBytes(checkout, ['cat-file', '--batch', '--buffer'], { input: `${[...new Set(ids)].join('\n')}\n` });
}

/** Maps each file of a commit to its blob's id. */
export async function blobsByPath(checkout: Checkout, commit: string): Promise<Map<string, string>> {
  const entries = splitPaths(await readObjects(checkout, ['ls-tree', '-r', '-z'], [commit])).map(readable);
  return new Map(entries.map((entry) => [entry.slice(entry.indexOf('\t') + 1), entry.split(/\s/, 3)[2] ?? '']));
}

export async function blobsOf(checkout: Checkout, tree: string): Promise<Set<string>> {
  return new Set(await listPaths(checkout, ['ls-tree', '-r', '-z', '--object-only', '--end-of-options', tree]));
}

/** Returns the one-line `texts` that occur in the tree. They may be secrets, so they go on stdin, hidden from `ps`. */
export async function textsInTree(checkout: Checkout, tree: string, texts: string[]): Promise<string[]> {
  const sought = texts.filter((text) => text.length <= MAX_TEXT_LENGTH && /^[^\0\r\n]+$/.test(text));
  if (sought.length === 0) return [];
  const args = ['grep', '-F', '-a', '-o', '-h', '--no-line-number', '--no-column', '-f', '-', tree, '--'];
  const result = await tryGit(checkout, args, { input: `${sought.join('\n')}\n`, maxBytes: MAX_MATCH_BYTES });
  // Leave out git's error output, which may quote a secret that was searched for.
  if (result.code !== 0 && result.code !== 1 && !result.cut)
    throw new Error(`git grep could not search ${tree} in ${checkout.path}.`);
  const matches = [...new Set(result.stdout.toString().split('\n'))].join('\n');
  const found = sought.filter((text) => matches.includes(text));
  if (!result.cut || found.length === 0) return found;
  const rest = sought.filter((text) => !found.includes(text));
  return [...found, ...(await textsInTree(checkout, tree, rest))];
}

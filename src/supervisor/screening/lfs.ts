import { existsSync, statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { readBlobs } from '../../git/blobs.ts';
import { type Checkout, git } from '../../git/git.ts';
import { commonFolder } from '../../git/git-folder.ts';
import { splitBlobs } from '../../git/split-blobs.ts';
import { ifPresent } from '../../system/files.ts';

// A commit has only a pointer to a file that Git LFS tracks, but a push publishes the file.

/** The files in the LFS store, by the ids of the blobs that point to them. */
export type LfsFiles = Map<string, { path: string; bytes: number }>;

/** The limit that the specification of LFS sets. */
const MAX_POINTER_BYTES = 1024;
const POINTER = /^version https:\/\/\S+\n(?:.*\n)*?oid sha256:((\w\w)(\w\w)\w{60})\n/;

/** The folder of the LFS store. Null if the project has none. */
export async function lfsStore(project: Checkout): Promise<string | null> {
  const [common, storage] = await Promise.all([
    commonFolder(project),
    git(project, ['config', '--default=lfs', 'lfs.storage']),
  ]);
  const store = resolve(common, storage, 'objects');
  return existsSync(store) ? store : null;
}

export async function lfsFilesAmong(
  project: Checkout,
  store: string | null,
  blobs: Map<string, { bytes: number }>,
): Promise<LfsFiles> {
  const files: LfsFiles = new Map();
  const small = [...blobs].filter(([, { bytes }]) => bytes < MAX_POINTER_BYTES).map(([id]) => id);
  if (!store || small.length === 0) return files;
  for (const [id, content] of splitBlobs(await readBlobs(project, small))) {
    const [, name, first = '', second = ''] = POINTER.exec(Buffer.from(content).toString('latin1')) ?? [];
    const path = name && join(store, first, second, name);
    const stats = path ? ifPresent(() => statSync(path)) : null;
    if (path && stats) files.set(id, { path, bytes: stats.size });
  }
  return files;
}

/** Like `readBlobs`, but gives the file in place of a pointer. */
export async function readContents(project: Checkout, ids: string[], lfs: LfsFiles): Promise<Uint8Array> {
  const plain = ids.filter((id) => !lfs.has(id));
  const parts: Uint8Array[] = plain.length > 0 ? [await readBlobs(project, plain)] : [];
  for (const id of new Set(ids)) {
    const file = lfs.get(id);
    const content = file && (await readFile(file.path));
    if (content) parts.push(Buffer.from(`${id} blob ${content.length}\n`), content, Buffer.from('\n'));
  }
  return parts.length === 1 && parts[0] ? parts[0] : Buffer.concat(parts);
}

/** The id that each file would have as an ordinary blob, by the id of its pointer. */
export async function blobIdsOf(project: Checkout, lfs: LfsFiles): Promise<Map<string, string | undefined>> {
  if (lfs.size === 0) return new Map();
  const input = [...lfs.values()].map(({ path }) => `${path}\n`).join('');
  const ids = (await git(project, ['hash-object', '--no-filters', '--stdin-paths'], { input })).split('\n');
  return new Map([...lfs.keys()].map((pointer, index) => [pointer, ids[index]]));
}

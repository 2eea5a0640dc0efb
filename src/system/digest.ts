import { createHash, randomUUID } from 'node:crypto';
import { lstat, readdir } from 'node:fs/promises';
import { hasCode } from './files.ts';

/** A hex SHA-256. These hashes are stored in approvals and ids, so changing what a caller hashes invalidates them. */
export function sha256(text: string): string {
  return createHash('sha256').update(text).digest('hex');
}

const SKIPPED = new Set(['.git', '.nexus', 'node_modules']);

/** The maximum number of files to scan. A source tree stays below this limit, but a home folder may not. */
const MAX_ENTRIES = 50_000;

/** A hash that changes when any file in the folder does. It is random for a folder that is too big to scan. */
export async function fingerprint(folder: string, maxEntries = MAX_ENTRIES): Promise<string> {
  const hash = createHash('sha256');
  // File names need not be UTF-8, so they are kept as latin1, one character per byte.
  const root = Buffer.from(folder).toString('latin1');
  const onDisk = (path: string): Buffer => Buffer.from(root + path, 'latin1');
  const folders = [''];
  let seen = 0;
  for (const parent of folders) {
    const names = (await ifReadable(readdir(onDisk(parent), 'latin1'))) ?? [];
    seen += names.length;
    if (seen > maxEntries) return randomUUID();
    const paths = names.filter((name) => !SKIPPED.has(name)).map((name) => `${parent}/${name}`);
    for (const path of paths.sort()) {
      const found = await ifReadable(lstat(onDisk(path), { bigint: true }));
      if (found?.isDirectory()) folders.push(path);
      else if (found) hash.update(`${path}\0${found.size} ${found.mtimeNs} ${found.mode}\0`);
    }
  }
  return hash.digest('hex');
}

async function ifReadable<Value>(reading: Promise<Value>): Promise<Value | null> {
  try {
    return await reading;
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'ENOTDIR', 'EACCES', 'EPERM', 'ENAMETOOLONG')) return null;
    throw error;
  }
}

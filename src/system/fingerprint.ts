import { createHash, randomUUID } from 'node:crypto';
import { lstat, readdir } from 'node:fs/promises';
import { hasCode } from './files.ts';

const SKIPPED = new Set(['.git', '.nexus', 'node_modules']);

/** Far above the source of a project, and reached when the folder is a home or holds a data set. */
const MAX_ENTRIES = 50_000;

/** Changes when a file in the folder does. For a folder too big to look through, it changes every time. */
export async function fingerprint(folder: string, maxEntries = MAX_ENTRIES): Promise<string> {
  const hash = createHash('sha256');
  // Names are held as latin1, a character a byte, since they need not be UTF-8.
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

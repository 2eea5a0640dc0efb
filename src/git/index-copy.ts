import { existsSync } from 'node:fs';
import { constants, copyFile, mkdtemp, rename, rm, stat, utimes } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Checkout } from './git.ts';
import { gitFolder } from './git-folder.ts';

/** Runs `work` with a temporary copy of the index, whose cached file times save git from rereading every file. */
export async function withIndexCopy<Value>(
  checkout: Checkout,
  work: (index: string) => Promise<Value>,
): Promise<Value> {
  const original = join(await gitFolder(checkout), 'index');
  const folder = await mkdtemp(join(tmpdir(), 'nexus-index-'));
  try {
    const index = join(folder, 'index');
    if (existsSync(original)) await copyIndex(original, index);
    return await work(index);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** Replaces the checkout's index with the file `index`, under git's index lock. */
export async function installIndex(checkout: Checkout, index: string): Promise<void> {
  const original = join(await gitFolder(checkout), 'index');
  await copyIndex(index, `${original}.lock`);
  await rename(`${original}.lock`, original);
}

/**
 * Copies an index and keeps its mtime. git rereads any file that is not older than the index, to catch edits made
 * within one clock tick, so a newer mtime would hide such an edit.
 */
async function copyIndex(from: string, to: string): Promise<void> {
  const seconds = Math.floor((await stat(from)).mtimeMs / 1000);
  await copyFile(from, to, constants.COPYFILE_EXCL);
  await utimes(to, seconds, seconds);
}

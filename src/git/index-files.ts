import { existsSync } from 'node:fs';
import { constants, copyFile, mkdtemp, rename, rm, stat, utimes } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type Checkout, git } from './git.ts';
import { gitFolder } from './git-folder.ts';
import { joinPaths, type RawPath } from './paths.ts';

/** Lends a copy of the checkout's index. What it knows of the files' times spares git reading them all. */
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

/** Makes a copy the checkout's own index, under git's lock. */
export async function installIndex(checkout: Checkout, index: string): Promise<void> {
  const original = join(await gitFolder(checkout), 'index');
  await copyIndex(index, `${original}.lock`);
  await rename(`${original}.lock`, original);
}

/** The tree `base`, with `paths` as they are in `source`. */
export async function overlay(checkout: Checkout, base: string, source: string, paths: RawPath[]): Promise<string> {
  return withIndexCopy(checkout, async (index) => {
    await git(checkout, ['read-tree', base], { index });
    await stageFrom(checkout, source, paths, index);
    return git(checkout, ['write-tree'], { index });
  });
}

/** Sets `paths` in an index, by default the checkout's own, to what `source` has. */
export async function stageFrom(checkout: Checkout, source: string, paths: RawPath[], index?: string): Promise<void> {
  // Given no path, `reset` would move HEAD.
  if (paths.length === 0) return;
  const options = ['-q', '--no-refresh', '--pathspec-from-file=-', '--pathspec-file-nul'];
  await git(checkout, ['reset', ...options, source], { index, input: joinPaths(paths) });
}

/**
 * git reads again each file that is not older than the index, since it may have changed within one tick of the clock.
 * A copy with a later time would hide such an edit.
 */
async function copyIndex(from: string, to: string): Promise<void> {
  const seconds = Math.floor((await stat(from)).mtimeMs / 1000);
  await copyFile(from, to, constants.COPYFILE_EXCL);
  await utimes(to, seconds, seconds);
}

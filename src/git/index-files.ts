import { existsSync } from 'node:fs';
import { constants, copyFile, mkdtemp, rename, rm, stat, utimes } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type Checkout, git } from './git.ts';
import { gitFolder } from './git-folder.ts';
import { joinPaths, listPaths, type RawPath } from './paths.ts';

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
  if (paths.length === 0) return git(checkout, ['rev-parse', '--verify', '--end-of-options', `${base}^{tree}`]);
  return withIndexCopy(checkout, async (index) => {
    await git(checkout, ['read-tree', base], { index });
    await stageFrom(checkout, source, paths, index);
    return git(checkout, ['write-tree'], { index });
  });
}

/**
 * Sets `paths` in an index, by default the checkout's own, to what `source` has. Not by `git reset`, which matches
 * every entry against every path.
 */
export async function stageFrom(checkout: Checkout, source: string, paths: RawPath[], index?: string): Promise<void> {
  if (paths.length === 0) return;
  const wanted = new Set(paths);
  const args = ['diff-index', '--cached', '--ignore-submodules=none', source, '--'];
  const entries = (await earlierEntries(checkout, args, index)).filter(({ path }) => wanted.has(path));
  await stageEntries(checkout, entries, index);
}

/** A mode of zeros stands for no file. */
export type IndexEntry = { mode: string; id: string; path: RawPath; modeNow: string };

/** What the first side of a diff has, at each path that differs. */
export async function earlierEntries(
  checkout: Checkout,
  [command = '', ...args]: string[],
  index?: string,
): Promise<IndexEntry[]> {
  const fields = await listPaths(checkout, [command, '--raw', '-z', '--no-renames', ...args], { index });
  return Array.from({ length: fields.length / 2 }, (_, number) => {
    const [mode = '', modeNow = '', id = ''] = fields[2 * number]?.slice(1).split(' ') ?? [];
    return { mode, id, path: fields[2 * number + 1] ?? '', modeNow };
  });
}

export async function stageEntries(checkout: Checkout, entries: IndexEntry[], index?: string): Promise<void> {
  if (entries.length === 0) return;
  const input = joinPaths(entries.map(({ mode, id, path }) => `${mode} ${id}\t${path}`));
  await git(checkout, ['update-index', '-z', '--index-info'], { index, input });
}

/** Makes these files on disk what `source` has, and leaves the index alone. */
export async function restoreFiles(checkout: Checkout, source: string, paths: RawPath[]): Promise<void> {
  if (paths.length === 0) return;
  const options = [`--source=${source}`, '--worktree', '--pathspec-from-file=-', '--pathspec-file-nul'];
  await git(checkout, ['restore', ...options], { input: joinPaths(paths) });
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

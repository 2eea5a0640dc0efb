import { existsSync, readFileSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import * as z from 'zod';
import type { Checkout } from '../../git/git.ts';
import { DEPENDENCIES } from '../../git/ignored-work.ts';
import { differingPaths, listPaths, type RawPath } from '../../git/paths.ts';
import { isAmong, markPrivate, markSetupOutput, recordFile } from '../../git/private-files.ts';
import { snapshot, workingTree } from '../../git/snapshots.ts';
import { restoreFiles } from '../../git/staging.ts';
import { submodulesOf } from '../../git/submodules.ts';
import { keep } from '../../git/worktrees.ts';
import { ifPresent, writeWhole } from '../../system/files.ts';
import { crashNotes } from '../crash-notes.ts';
import { keepRef } from '../runners/workspace.ts';
import type { Runtime } from '../runtime.ts';
import type { Team } from '../team.ts';
import type { Manifest } from './prepared.ts';

/** Matches metadata that an install writes outside `DEPENDENCIES` and that is safe to cache. */
const INSTALL_NOTES = /(^|\/)([^/]+\.egg-info|\.husky\/_|__pycache__)$/;

/** Lists untracked paths, including ignored paths and those in submodules. An untracked folder counts as one path. */
export async function untracked(checkout: Checkout, options = ['--directory']): Promise<RawPath[]> {
  const paths = await listPaths(checkout, ['ls-files', '-z', '--others', ...options]);
  for (const { path, checkout: inner, present } of await submodulesOf(checkout))
    if (present) paths.push(...(await untracked(inner, options)).map((own) => `${path}/${own}`));
  return paths;
}

export async function holdsOnly(worktree: Checkout, paths: RawPath[], included: RawPath[]): Promise<boolean> {
  if (!paths.every((path) => included.some((file) => isAmong([path], file)))) return false;
  if (!paths.some((path) => path.endsWith('/'))) return true;
  return (await untracked(worktree, [])).every((file) => !isAmong(paths, file) || included.includes(file));
}

/** A worktree's state before a setup. If `keepRef` is set, later edits are saved to that ref. */
export type Before = { tree: string; paths: RawPath[]; keepRef: string | null };

/** Keeps a setup's output out of commits: hides its new files and restores those it changed. */
export async function excludeSetupArtifacts(worktree: Checkout, before: Before): Promise<RawPath[]> {
  if (before.keepRef && (await workingTree(worktree)) !== before.tree)
    await keep(worktree, before.keepRef, await snapshot(worktree, 'Keep what changed during a setup'));
  const left = (await untracked(worktree)).filter((path) => !isAmong(before.paths, path));
  markSetupOutput(worktree, left);
  const unignored = await untracked(worktree, ['--exclude-standard']);
  markPrivate(
    worktree,
    left.filter((path) => unignored.some((file) => isAmong([path], file))),
  );
  const changed = await differingPaths(worktree, before.tree, await workingTree(worktree), 'DMT');
  await restoreFiles(worktree, before.tree, changed);
  return left;
}

/** Whether a setup's output is only dependencies. Other output may go stale as the code changes. */
export function isOnlyDependencies({ origin, paths, texts }: Manifest, more: string[]): boolean {
  const isOwnCopy = (path: string): boolean =>
    path.endsWith('/direct_url.json') && isCopiedInstall(readFileSync(join(origin, path), 'utf8'));
  return paths.every((path) => isDependency(path, more)) && !texts.some(isOwnCopy);
}

/** `pip install .` copies the project's source into the venv, and says so in a `direct_url.json`. */
export function isCopiedInstall(directUrl: string): boolean {
  return !/"editable": ?true/.test(directUrl);
}

export function isDependency(path: string, more: string[]): boolean {
  const names = [...DEPENDENCIES, ...more];
  return INSTALL_NOTES.test(path) || names.some((name) => `/${path}/`.includes(`/${name.replace(/^\.?\/|\/$/g, '')}/`));
}

const SetupNote = z.object({ path: z.string(), tree: z.string(), paths: z.array(z.string()) });

/** Saves a worktree's state for crash recovery. Returns a function that deletes the saved state. */
export function noteSetup({ team, runs }: Runtime, path: string, { tree, paths }: Before): () => void {
  const notes = crashNotes(team, 'setups', SetupNote);
  // A check's temporary checkout needs no recovery, because it is deleted after a crash.
  if (!runs.checkouts.has(path)) notes.write(basename(path), { path, tree, paths });
  return () => notes.remove(basename(path));
}

/** Cleans up after setups that a crash interrupted, or their output would be mistaken for an agent's work. */
export async function recoverSetups(team: Team): Promise<void> {
  const notes = crashNotes(team, 'setups', SetupNote);
  for (const name of notes.names()) {
    try {
      const { path, ...before } = notes.read(name);
      // Back up the worktree to a ref first, since the operator may have edited it after the crash.
      if (existsSync(path))
        await excludeSetupArtifacts(team.checkout(path), { ...before, keepRef: keepRef(team, name) });
    } catch (error) {
      console.error(error);
    }
    notes.remove(name);
  }
}

const STAMP = 'nexus-setup';

/** Returns the cache key of the last setup that ran in a worktree, or null if none has. */
export function stampOf(worktree: Checkout): string | null {
  const file = recordFile(worktree, STAMP);
  return file && ifPresent(() => readFileSync(file, 'utf8'));
}

export function stamp(worktree: Checkout, name: string | null): void {
  const file = recordFile(worktree, STAMP);
  if (file && name) writeWhole(file, name);
  else if (file) rmSync(file, { force: true });
}

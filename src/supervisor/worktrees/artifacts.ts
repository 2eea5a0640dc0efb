import { existsSync, readFileSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import * as z from 'zod';
import type { Checkout } from '../../git/git.ts';
import { differingPaths, listPaths, type RawPath } from '../../git/paths.ts';
import { isAmong, markPrivate, recordFile } from '../../git/private-files.ts';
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

/** The folders that package managers fill from a lock file. */
export const DEPENDENCIES = ['node_modules', '.venv', 'venv', 'vendor', 'deps', '.yarn', '.pnp.cjs', '.pnp.loader.mjs'];

/** Matches the metadata that an install creates outside those folders, which does not depend on the source. */
const INSTALL_NOTES = /(^|\/)([^/]+\.egg-info|\.husky\/_|__pycache__)$/;

/** Lists untracked paths, including ignored ones and those in submodules. A wholly untracked folder is one path. */
export async function untracked(checkout: Checkout, options = ['--directory']): Promise<RawPath[]> {
  const paths = await listPaths(checkout, ['ls-files', '-z', '--others', ...options]);
  for (const { path, checkout: inner, present } of await submodulesOf(checkout))
    if (present) paths.push(...(await untracked(inner, options)).map((own) => `${path}/${own}`));
  return paths;
}

/** Whether the untracked `paths` contain nothing but the `.worktreeinclude` files. */
export async function holdsOnly(worktree: Checkout, paths: RawPath[], included: RawPath[]): Promise<boolean> {
  if (!paths.every((path) => included.some((file) => isAmong([path], file)))) return false;
  if (!paths.some((path) => path.endsWith('/'))) return true;
  return (await untracked(worktree, [])).every((file) => !isAmong(paths, file) || included.includes(file));
}

/** A worktree's state before a setup. `keepRef` is set if the worktree is in use, so changes must be saved first. */
export type Before = { tree: string; paths: RawPath[]; keepRef: string | null };

/** Keeps a setup's output out of the agent's work: new files are never committed, and changed files are restored. */
export async function excludeSetupArtifacts(worktree: Checkout, before: Before): Promise<RawPath[]> {
  if (before.keepRef && (await workingTree(worktree)) !== before.tree)
    await keep(worktree, before.keepRef, await snapshot(worktree, 'Keep what changed during a setup'));
  const left = (await untracked(worktree)).filter((path) => !isAmong(before.paths, path));
  const unignored = await untracked(worktree, ['--exclude-standard']);
  markPrivate(
    worktree,
    left.filter((path) => unignored.some((file) => isAmong([path], file))),
  );
  const changed = await differingPaths(worktree, before.tree, await workingTree(worktree), 'DMT');
  await restoreFiles(worktree, before.tree, changed);
  return left;
}

/** Whether a setup's output is only dependencies. Anything else may be built from the source, and go stale. */
export function isOnlyDependencies({ origin, paths, texts }: Manifest, more: string[]): boolean {
  const names = [...DEPENDENCIES, ...more];
  const isDependency = (path: string): boolean =>
    INSTALL_NOTES.test(path) || names.some((name) => `/${path}/`.includes(`/${name.replace(/^\.?\/|\/$/g, '')}/`));
  // Detect `pip install .`, which copies the project among the dependencies and records that in this file.
  const isOwnCopy = (path: string): boolean =>
    path.endsWith('/direct_url.json') && !/"editable": ?true/.test(readFileSync(join(origin, path), 'utf8'));
  return paths.every(isDependency) && !texts.some(isOwnCopy);
}

const SetupNote = z.object({ path: z.string(), tree: z.string(), paths: z.array(z.string()) });

/** Saves a worktree's state before its setup, for crash recovery. Returns a function that deletes the note. */
export function noteSetup({ team, runs }: Runtime, path: string, { tree, paths }: Before): () => void {
  const notes = crashNotes(team, 'setups', SetupNote);
  // A check's fresh checkout needs no note, because it is deleted after a crash.
  if (!runs.checkouts.has(path)) notes.write(basename(path), { path, tree, paths });
  return () => notes.remove(basename(path));
}

/** Cleans up after setups that a crash interrupted, or their output would be mistaken for the agent's work. */
export async function recoverSetups(team: Team): Promise<void> {
  const notes = crashNotes(team, 'setups', SetupNote);
  for (const name of notes.names()) {
    try {
      const { path, ...before } = notes.read(name);
      // Always save the changes under a ref, since the operator may have worked there since the crash.
      if (existsSync(path))
        await excludeSetupArtifacts(team.checkout(path), { ...before, keepRef: keepRef(team, name) });
    } catch (error) {
      console.error(error);
    }
    notes.remove(name);
  }
}

const STAMP = 'nexus-setup';

/** Returns the cache name of the setup that a worktree has had, or null if it has had none. */
export function stampOf(worktree: Checkout): string | null {
  const file = recordFile(worktree, STAMP);
  return file && ifPresent(() => readFileSync(file, 'utf8'));
}

export function stamp(worktree: Checkout, name: string | null): void {
  const file = recordFile(worktree, STAMP);
  if (file && name) writeWhole(file, name);
  else if (file) rmSync(file, { force: true });
}

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Checkout } from '../../git/git.ts';
import { restoreFiles } from '../../git/index-files.ts';
import { keep } from '../../git/keeping.ts';
import { differingPaths, listPaths, type RawPath } from '../../git/paths.ts';
import { isAmong, markPrivate } from '../../git/private-files.ts';
import { snapshot, workingTree } from '../../git/snapshots.ts';
import { submodulesOf } from '../../git/submodules.ts';
import type { Manifest } from './prepared.ts';

/** The folders that package managers fill from a lock file. */
export const DEPENDENCIES = ['node_modules', '.venv', 'venv', 'vendor', 'deps', '.yarn', '.pnp.cjs', '.pnp.loader.mjs'];

/** Made beside them, from the manifest alone. */
const INSTALL_NOTES = /(^|\/)([^/]+\.egg-info|\.husky\/_|__pycache__)$/;

/** What git does not track, ignored or not, also within submodules. A folder with no tracked file is one path. */
export async function untracked(checkout: Checkout, options = ['--directory']): Promise<RawPath[]> {
  const paths = await listPaths(checkout, ['ls-files', '-z', '--others', ...options]);
  for (const { path, checkout: inner, present } of await submodulesOf(checkout))
    if (present) paths.push(...(await untracked(inner, options)).map((own) => `${path}/${own}`));
  return paths;
}

/** Whether the untracked paths hold just the included files. */
export async function holdsOnly(worktree: Checkout, paths: RawPath[], included: RawPath[]): Promise<boolean> {
  if (!paths.every((path) => included.some((file) => isAmong([path], file)))) return false;
  if (!paths.some((path) => path.endsWith('/'))) return true;
  return (await untracked(worktree, [])).every((file) => !isAmong(paths, file) || included.includes(file));
}

/** A worktree as a setup found it. `keepRef` is for one that is in use, where not every change need be the setup's. */
export type Before = { tree: string; paths: RawPath[]; keepRef: string | null };

/** Keeps what a setup did out of the agent's work: new files are never committed, and changed ones are put back. */
export async function disown(worktree: Checkout, before: Before): Promise<RawPath[]> {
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

/** Whether all of it follows from the lock files. Anything else may have been built from the source, and go stale. */
export function isOnlyDependencies({ origin, paths, texts }: Manifest, more: string[]): boolean {
  const names = [...DEPENDENCIES, ...more];
  const isDependency = (path: string): boolean =>
    INSTALL_NOTES.test(path) || names.some((name) => `/${path}/`.includes(`/${name.replace(/^\.?\/|\/$/g, '')}/`));
  // `pip install .` puts a copy of the project among them, and says so here.
  const isOwnCopy = (path: string): boolean =>
    path.endsWith('/direct_url.json') && !/"editable": ?true/.test(readFileSync(join(origin, path), 'utf8'));
  return paths.every(isDependency) && !texts.some(isOwnCopy);
}

import { readFileSync, rmSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { ifPresent, writeWhole } from '../system/files.ts';
import { type Checkout, git } from './git.ts';
import { ignorePattern, joinPaths, listPaths, type RawPath, splitPaths } from './paths.ts';

// What we put into a worktree is no part of the work, whatever `.gitignore` says. git has no exclude file for one
// worktree alone, and `info/exclude` is the operator's, so we keep a list and our own commands consult it.

/** A file of ours in a worktree's record, which goes when the worktree does. Null for a main checkout. */
export function recordFile({ path }: Checkout, name: string): string | null {
  const dotGit = join(path, '.git');
  if (!statSync(dotGit, { throwIfNoEntry: false })?.isFile()) return null;
  return join(resolve(path, readFileSync(dotGit, 'utf8').replace(/^gitdir: |\n$/g, '')), name);
}

/** A folder ends in a slash. */
export function privatePaths(worktree: Checkout): RawPath[] {
  return readList(worktree, 'nexus-private');
}

export function markPrivate(worktree: Checkout, paths: RawPath[]): void {
  const file = paths.length > 0 && recordFile(worktree, 'nexus-private');
  if (file) writeWhole(file, [...new Set([...privatePaths(worktree), ...paths])].join('\0'));
}

export function isAmong(paths: RawPath[], path: RawPath): boolean {
  return paths.some((listed) => listed === path || (listed.endsWith('/') && path.startsWith(listed)));
}

/** Takes out of `index` the private files that an agent has staged. */
export async function unstagePrivate(worktree: Checkout, index: string, paths: RawPath[]): Promise<void> {
  if (paths.length === 0) return;
  const args = ['diff-index', '--cached', '-z', '--name-only', '--diff-filter=A', 'HEAD'];
  const staged = (await listPaths(worktree, args, { index })).filter((path) => isAmong(paths, path));
  if (staged.length > 0)
    await git(worktree, ['update-index', '--force-remove', '-z', '--stdin'], { index, input: joinPaths(staged) });
}

/** Whether a commit since `base` adds a private file. */
export async function hasCommittedPrivate(worktree: Checkout, base: string): Promise<boolean> {
  const paths = privatePaths(worktree);
  if (paths.length === 0) return false;
  const options = ['-z', '--format=', '--name-only', '--no-renames', '--diff-merges=combined', '--diff-filter=A'];
  const added = await listPaths(worktree, ['log', ...options, `${base}..HEAD`, '--']);
  return added.some((path) => isAmong(paths, path));
}

/** The files that are held back. They stay on disk, and every commit of ours has them as `base` does. */
export function heldIn(worktree: Checkout): { base: string; paths: RawPath[] } {
  const [base = '', ...paths] = readList(worktree, 'nexus-held');
  return { base, paths };
}

export function setHeld(worktree: Checkout, base: string, paths: RawPath[]): void {
  const file = recordFile(worktree, 'nexus-held');
  if (file && paths.length > 0) writeWhole(file, [base, ...paths].join('\0'));
  else if (file) rmSync(file, { force: true });
}

/** The arguments that make `git clean` spare both kinds. */
export function sparePrivate(worktree: Checkout): string[] {
  return [...privatePaths(worktree), ...heldIn(worktree).paths].map((path) => `--exclude=${ignorePattern(path)}`);
}

function readList(worktree: Checkout, name: string): string[] {
  const file = recordFile(worktree, name);
  const text = file && ifPresent(() => readFileSync(file, 'utf8'));
  return text ? splitPaths(Buffer.from(text, 'latin1')) : [];
}

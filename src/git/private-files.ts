import { createHash } from 'node:crypto';
import { createReadStream, lstatSync, mkdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { copyFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { Refusal } from '../protocol/refusal.ts';
import { ifPresent, isWithin, readText, resolveLinks, writeWhole } from '../system/files.ts';
import { type Checkout, git } from './git.ts';
import { readLink } from './git-folder.ts';
import { ignorePattern, joinPaths, listPaths, onDisk, type RawPath, readable, splitPaths } from './paths.ts';

// Private files are files that the supervisor puts in a worktree. They must never be committed, even if `.gitignore`
// does not list them. git has no per-worktree exclude file, so we keep our own list.

/** The path of `name` in the worktree's own git folder, or null for a main checkout. */
export function recordFile({ path }: Checkout, name: string): string | null {
  const dotGit = join(path, '.git');
  if (!statSync(dotGit, { throwIfNoEntry: false })?.isFile()) return null;
  return join(readLink(dotGit) ?? path, name);
}

/** Lists the paths that must not be committed from a worktree. A folder's path ends in a slash. */
export function privatePaths(worktree: Checkout): RawPath[] {
  return readList(worktree, 'nexus-private');
}

export function markPrivate(worktree: Checkout, paths: RawPath[]): void {
  addToList(worktree, 'nexus-private', paths);
}

/** Lists the paths that the project's setup has created in a worktree. */
export function setupOutput(worktree: Checkout): RawPath[] {
  return readList(worktree, 'nexus-setup-output');
}

export function markSetupOutput(worktree: Checkout, paths: RawPath[]): void {
  addToList(worktree, 'nexus-setup-output', paths);
}

export function isAmong(paths: RawPath[], path: RawPath): boolean {
  return paths.some((listed) => listed === path || (listed.endsWith('/') && path.startsWith(listed)));
}

export async function unstagePrivate(worktree: Checkout, index: string, paths: RawPath[]): Promise<void> {
  if (paths.length === 0) return;
  const args = ['diff-index', '--cached', '-z', '--name-only', '--diff-filter=A', 'HEAD'];
  const staged = (await listPaths(worktree, args, { index })).filter((path) => isAmong(paths, path));
  if (staged.length > 0)
    await git(worktree, ['update-index', '--force-remove', '-z', '--stdin'], { index, input: joinPaths(staged) });
}

export async function hasCommittedPrivate(worktree: Checkout, base: string): Promise<boolean> {
  const paths = privatePaths(worktree);
  if (paths.length === 0) return false;
  const options = ['-z', '--format=', '--name-only', '--no-renames', '--diff-merges=combined', '--diff-filter=A'];
  const added = await listPaths(worktree, ['log', ...options, `${base}..HEAD`, '--']);
  return added.some((path) => isAmong(paths, path));
}

/** Lists the files whose edits must not be committed, such as secrets. Commits use their version from commit `base`. */
export function heldIn(worktree: Checkout): { base: string; paths: RawPath[] } {
  const [base = '', ...paths] = readList(worktree, 'nexus-held');
  return { base, paths };
}

export function setHeld(worktree: Checkout, base: string, paths: RawPath[]): void {
  const file = recordFile(worktree, 'nexus-held');
  if (file && paths.length > 0) writeWhole(file, [base, ...paths].join('\0'));
  else if (file) rmSync(file, { force: true });
}

/** Returns the arguments that stop `git clean` from deleting the files that we keep out of commits. */
export function sparePrivate(worktree: Checkout): string[] {
  return [...privatePaths(worktree), ...heldIn(worktree).paths].map((path) => `--exclude=${ignorePattern(path)}`);
}

function addToList(worktree: Checkout, name: string, paths: RawPath[]): void {
  const file = paths.length > 0 && recordFile(worktree, name);
  if (file) writeWhole(file, [...new Set([...readList(worktree, name), ...paths])].join('\0'));
}

function readList(worktree: Checkout, name: string): string[] {
  const file = recordFile(worktree, name);
  const text = file && ifPresent(() => readFileSync(file, 'utf8'));
  return text ? splitPaths(Buffer.from(text, 'latin1')) : [];
}

/**
 * The maximum number of files that `.worktreeinclude` may copy into a worktree. It is meant for
 * settings and keys. The project's `setup` command installs dependencies.
 */
const MAX_FILES = 2000;

const INSTALLED = ['node_modules', '.venv'];

/** Returns the untracked files that match `.worktreeinclude`, which has the syntax of `.gitignore`. */
export async function includedFiles(checkout: Checkout): Promise<RawPath[]> {
  const text = ifPresent(() => readText(join(checkout.path, '.worktreeinclude'))) ?? '';
  if (text.includes('\0')) throw new Refusal('not-utf8', '.worktreeinclude is not UTF-8. Save it as UTF-8.');
  const patterns = text
    .split('\n')
    .map((line) => line.replace(/(?<!\\)\s+$/, '').replace(/^(!?)\.\//, '$1/'))
    .filter((line) => line && !line.startsWith('#'));
  if (patterns.length === 0) return [];
  const excludes = patterns.map((pattern) => `--exclude=${pattern}`);
  const unnamed = INSTALLED.filter((name) => !patterns.some((pattern) => pattern.includes(name)));
  const files = (await listPaths(checkout, ['ls-files', '-z', '--others', '--ignored', ...excludes])).filter(
    (path) =>
      !path.split('/').some((name) => unnamed.includes(name)) &&
      ifPresent(() => statSync(onDisk(checkout, path)))?.isFile(),
  );
  if (files.length > MAX_FILES)
    throw new Refusal(
      'too-many-items',
      `.worktreeinclude lists ${files.length} files, and the limit is ${MAX_FILES}. List fewer files, and let \`setup\` create the rest.`,
    );
  return files;
}

/** Copies missing `files` into the worktree. For a symlink it copies the content, so agents cannot edit the target. */
export async function copyIncluded(project: Checkout, worktree: Checkout, files: RawPath[]): Promise<void> {
  const target = (path: RawPath): string => join(worktree.path, readable(path));
  const missing = files.filter((path) => !ifPresent(() => lstatSync(target(path))));
  markPrivate(worktree, missing);
  for (const path of missing) {
    if (!isWithin(resolveLinks(target(path)), resolveLinks(worktree.path)))
      throw new Refusal(
        'outside-project',
        `${readable(path)} was not copied, because a symlink in its path leads out of the worktree.`,
      );
    mkdirSync(dirname(target(path)), { recursive: true });
    await copyFile(onDisk(project, path), target(path));
  }
}

/** Returns the `files` that were copied into the worktree, as opposed to checked out. */
export function copiedInto(worktree: Checkout, files: RawPath[]): RawPath[] {
  const paths = privatePaths(worktree);
  return files.filter((path) => isAmong(paths, path));
}

export async function digestOf(checkout: Checkout, files: RawPath[]): Promise<string> {
  const hash = createHash('sha256');
  for (const path of files) {
    const size = ifPresent(() => statSync(onDisk(checkout, path)))?.size;
    hash.update(`${path}\0${size}\0`);
    if (size) for await (const chunk of createReadStream(onDisk(checkout, path))) hash.update(chunk);
  }
  return hash.digest('hex');
}

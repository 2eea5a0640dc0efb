import { createHash } from 'node:crypto';
import { createReadStream, lstatSync, mkdirSync, statSync } from 'node:fs';
import { copyFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { Refusal } from '../protocol/refusal.ts';
import { ifPresent, isWithin, readText, resolveLinks } from '../system/files.ts';
import type { Checkout } from './git.ts';
import { listPaths, onDisk, type RawPath, readable } from './paths.ts';
import { isAmong, markPrivate, privatePaths } from './private-files.ts';

/** Far more than settings and keys come to. So many are dependencies, which are `setup`'s job. */
const MAX_FILES = 2000;

/** Installed packages hold files with any name, and a pattern such as `.env` does not mean those. */
const INSTALLED = ['node_modules', '.venv'];

/** The untracked files that a checkout's `.worktreeinclude` lists, in the syntax of `.gitignore`. */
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
      `.worktreeinclude lists ${files.length} files, and the limit is ${MAX_FILES}. Have \`setup\` make the rest.`,
    );
  return files;
}

/** Copies in those that are missing. A link is copied as the file that it leads to, so that no write gets back. */
export async function copyIncluded(project: Checkout, worktree: Checkout, files: RawPath[]): Promise<void> {
  const target = (path: RawPath): string => join(worktree.path, readable(path));
  const missing = files.filter((path) => !ifPresent(() => lstatSync(target(path))));
  markPrivate(worktree, missing);
  for (const path of missing) {
    if (!isWithin(resolveLinks(target(path)), resolveLinks(worktree.path)))
      throw new Refusal(
        'outside-project',
        `${readable(path)} is not copied, since a link in the worktree leads out of it.`,
      );
    mkdirSync(dirname(target(path)), { recursive: true });
    await copyFile(onDisk(project, path), target(path));
  }
}

/** Those of `files` that a worktree has from us, and not from its commit. */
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

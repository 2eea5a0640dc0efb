import { visible } from '../protocol/text.ts';
import { type Checkout, type GitOptions, gitBytes } from './git.ts';

/** A file name with one character for each byte, so that one that is not UTF-8 goes back to git unharmed. */
export type RawPath = string;

/** The records of a command that was given `-z`. */
export async function listPaths(checkout: Checkout, args: string[], options?: GitOptions): Promise<RawPath[]> {
  return splitPaths(await gitBytes(checkout, args, options));
}

/** The files that differ between two commits or trees. A rename counts as both of its names; `kinds` is git's filter. */
export function differingPaths(checkout: Checkout, from: string, to: string, kinds = 'ADMT'): Promise<RawPath[]> {
  const options = ['-r', '-z', '--name-only', '--no-renames', '--ignore-submodules=none', `--diff-filter=${kinds}`];
  return listPaths(checkout, ['diff-tree', ...options, '--end-of-options', from, to, '--']);
}

export function splitPaths(output: Buffer): RawPath[] {
  return output.toString('latin1').split('\0').filter(Boolean);
}

export function joinPaths(paths: RawPath[]): Buffer {
  return Buffer.from(paths.map((path) => `${path}\0`).join(''), 'latin1');
}

export function readable(path: RawPath): string {
  return Buffer.from(path, 'latin1').toString();
}

export function onDisk(checkout: Checkout, path: RawPath): Buffer {
  return Buffer.concat([Buffer.from(`${checkout.path}/`), Buffer.from(path, 'latin1')]);
}

/** Says of any path whether two commits or trees have it the same. */
export async function sameIn(checkout: Checkout, one: string, other: string): Promise<(path: RawPath) => boolean> {
  const differing = new Set(await differingPaths(checkout, one, other));
  return (path) => !differing.has(path);
}

export function rawPath(name: string): RawPath {
  return Buffer.from(name).toString('latin1');
}

/** Enough to see what is going on, in a message that still fits a dialog. */
const MAX_NAMED_FILES = 10;

export function nameFiles(paths: RawPath[]): string {
  const names = paths.slice(0, MAX_NAMED_FILES).map((path) => visible(readable(path)));
  return names.join(', ') + (paths.length > names.length ? ` and ${paths.length - names.length} more` : '');
}

/** The line of a `.gitignore` that matches just this path. */
export function ignorePattern(path: RawPath): string {
  return `/${readable(path)
    .replace(/[\\*?[ ]/g, '\\$&')
    .replaceAll('\n', '?')}`;
}

import { visible } from '../protocol/text.ts';
import { type Checkout, type GitOptions, gitBytes } from './git.ts';
import { readObjects } from './objects.ts';

/** A file name with one character per byte, so that names that are not UTF-8 can be passed back to git. */
export type RawPath = string;

export async function listPaths(checkout: Checkout, args: string[], options?: GitOptions): Promise<RawPath[]> {
  return splitPaths(await gitBytes(checkout, args, options));
}

export async function listNames(checkout: Checkout, args: string[], options?: GitOptions): Promise<string[]> {
  return (await listPaths(checkout, args, options)).map(readable);
}

type Version = { mode: string; id: string };

/** `kind` is git's letter: added, deleted, modified, or of another type. */
export type Change = { path: RawPath; kind: string; before: Version; after: Version };

/** Compares two commits or trees, without rename detection, which would make git read and compare the files. */
export async function changesBetween(checkout: Checkout, from: string, to: string): Promise<Change[]> {
  const options = ['-r', '-z', '--raw', '--no-abbrev', '--no-renames', '--ignore-submodules=none'];
  return rawChanges(await readObjects(checkout, ['diff-tree', ...options], [from, to]));
}

/** Parses the output of `--raw -z --no-renames`. */
export function rawChanges(output: Buffer): Change[] {
  const fields = splitPaths(output);
  return Array.from({ length: fields.length / 2 }, (_, index) => {
    const [oldMode = '', mode = '', oldId = '', id = '', kind = ''] = fields[2 * index]?.slice(1).split(' ') ?? [];
    return { path: fields[2 * index + 1] ?? '', kind, before: { mode: oldMode, id: oldId }, after: { mode, id } };
  });
}

/** Lists the files that differ between two commits or trees, both names of a rename included. */
export async function differingPaths(checkout: Checkout, from: string, to: string, kinds = 'ADMT'): Promise<RawPath[]> {
  return (await changesBetween(checkout, from, to)).filter(({ kind }) => kinds.includes(kind)).map(({ path }) => path);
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

export async function sameIn(checkout: Checkout, one: string, other: string): Promise<(path: RawPath) => boolean> {
  const differing = new Set(await differingPaths(checkout, one, other));
  return (path) => !differing.has(path);
}

export function withoutSlash(path: RawPath): string {
  return readable(path).replace(/\/$/, '');
}

export function rawPath(name: string): RawPath {
  return Buffer.from(name).toString('latin1');
}

const MAX_NAMED_FILES = 10;

export function nameFiles(paths: RawPath[]): string {
  const names = paths.slice(0, MAX_NAMED_FILES).map((path) => visible(readable(path)));
  return names.join(', ') + (paths.length > names.length ? ` and ${paths.length - names.length} more` : '');
}

export function ignorePattern(path: RawPath): string {
  return `/${readable(path)
    .replace(/[\\*?[ ]/g, '\\$&')
    .replaceAll('\n', '?')}`;
}

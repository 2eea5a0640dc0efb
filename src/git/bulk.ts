import { lstatSync } from 'node:fs';
import { ifPresent } from '../system/files.ts';
import { type Checkout, gitBytes } from './git.ts';
import { joinPaths, onDisk, type RawPath } from './paths.ts';

const MB = 1024 * 1024;

/** A larger file stays in every clone for good, so it belongs in LFS or outside the repository. */
export const MAX_NEW_FILE_BYTES = 5 * MB;

export function bulkReason(bytes: number): string {
  return `is new, and ${megabytes(bytes)}`;
}

/** Rounded up near the limit, so that a file just above it is not said to be 5 MB. */
export function megabytes(bytes: number): string {
  return `${bytes < 10 * MB ? Math.ceil((bytes * 10) / MB) / 10 : Math.round(bytes / MB)} MB`;
}

/** Those of the files on disk that are above the limit, and that LFS does not track. None is read. */
export async function bulkAmong(checkout: Checkout, paths: RawPath[]): Promise<{ path: RawPath; bytes: number }[]> {
  const large = paths.flatMap((path) => {
    const stats = ifPresent(() => lstatSync(onDisk(checkout, path)));
    return stats?.isFile() && stats.size > MAX_NEW_FILE_BYTES ? [{ path, bytes: stats.size }] : [];
  });
  if (large.length === 0) return [];
  const input = joinPaths(large.map(({ path }) => path));
  const output = await gitBytes(checkout, ['check-attr', '-z', '--stdin', 'filter'], { input });
  // Three fields for each path, in order: its name, the attribute and the value, which may be empty.
  const fields = output.toString('latin1').split('\0');
  return large.filter((_, index) => fields[index * 3 + 2] !== 'lfs');
}

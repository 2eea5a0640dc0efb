import { existsSync, statfsSync } from 'node:fs';
import { ifPresent } from './files.ts';
import { runUtility } from './spawner.ts';

/** Below this much free space the disk counts as full: one goal's event log may not fit. */
export const FULL_BYTES = 10 * 2 ** 20;

/** Free disk space. Infinite if unknown, as on some network and FUSE disks or for a moved folder. */
export function freeBytes(folder: string): number {
  const { blocks, bavail, bsize } = ifPresent(() => statfsSync(folder)) ?? { blocks: 0, bavail: 0, bsize: 0 };
  return blocks === 0 ? Number.POSITIVE_INFINITY : bavail * bsize;
}

/** A folder's size on disk. `du` fails if a file vanishes or is unreadable, but its total is still usable. */
export async function bytesIn(folder: string): Promise<number> {
  if (!existsSync(folder)) return 0;
  const { stdout } = await runUtility('du', ['-sk', folder]);
  return (Number.parseInt(stdout.toString(), 10) || 0) * 1024;
}

export function megabytes(bytes: number): string {
  return `${(bytes / 2 ** 20).toFixed(1)} MB`;
}

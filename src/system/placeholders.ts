import { lstatSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { ifPresent } from './files.ts';

// A placeholder is an empty, read-only dotfile. Claude Code's Linux sandbox creates it to stop
// commands from writing to that path, and leaves it behind if Claude Code is killed.

export function isPlaceholder(path: string | Buffer): boolean {
  if (!/(^|\/)\.[^/]+$|\/\.claude\/[^/]+$/.test(path.toString())) return false;
  const stats = ifPresent(() => lstatSync(path, { throwIfNoEntry: false }));
  return stats?.isFile() === true && stats.size === 0 && (stats.mode & 0o222) === 0;
}

/** Do not call this while a sandboxed command runs in `folder`: the placeholders block its writes to those paths. */
export function removePlaceholders(folder: string): void {
  if (!ifPresent(() => lstatSync(folder, { throwIfNoEntry: false }))?.isDirectory()) return;
  for (const name of readdirSync(folder)) if (isPlaceholder(join(folder, name))) rmSync(join(folder, name));
}

import { lstatSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { ifPresent } from './files.ts';

// Whether a file is one of the empty, read-only dotfiles that Claude Code's Linux sandbox creates to stop a command
// from writing that path. They are left behind if Claude Code is killed.

export function isPlaceholder(path: string | Buffer): boolean {
  if (!/(^|\/)\.[^/]+$|\/\.claude\/[^/]+$/.test(path.toString())) return false;
  const stats = ifPresent(() => lstatSync(path, { throwIfNoEntry: false }));
  return stats?.isFile() === true && stats.size === 0 && (stats.mode & 0o222) === 0;
}

/** Call only while no sandboxed command runs in the folder, since removing a placeholder unprotects its path. */
export function removePlaceholders(folder: string): void {
  if (!ifPresent(() => lstatSync(folder, { throwIfNoEntry: false }))?.isDirectory()) return;
  for (const name of readdirSync(folder)) if (isPlaceholder(join(folder, name))) rmSync(join(folder, name));
}

import { existsSync, lstatSync, readdirSync, readFileSync, realpathSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { Refusal } from '../protocol/refusal.ts';
import { ifPresent, writeWhole } from '../system/files.ts';
import type { Checkout } from './git.ts';
import { commonFolder } from './git-folder.ts';

// A worktree's `.git` file names its record in the repository, and the record's `gitdir` file names it back.
// `git worktree repair` and `prune` work on all worktrees at once, the user's too, so we mend ours by hand.

/** The record of the worktree at `path`, even if the project or the worktree has moved, or the folder is gone. */
export async function findRecord(project: Checkout, path: string): Promise<string | null> {
  const dotGit = join(path, '.git');
  if (lstatSync(dotGit, { throwIfNoEntry: false })?.isDirectory())
    throw new Refusal(
      'worktree-replaced',
      `${path} holds a repository of its own, where a worktree should be. Move that folder away.`,
    );
  const folder = join(await commonFolder(project), 'worktrees');
  const records = (ifPresent(() => readdirSync(folder)) ?? []).map((name) => join(folder, name));
  const claiming = records.find((record) => readLink(join(record, 'gitdir')) === dotGit);
  if (claiming) return claiming;
  const named = readLink(dotGit);
  if (!named || !records.includes(named)) return null;
  return existsSync(readLink(join(named, 'gitdir')) ?? '') ? null : named;
}

export function link(record: string, path: string): void {
  const dotGit = join(path, '.git');
  if (readLink(dotGit) !== record) writeWhole(dotGit, `gitdir: ${record}\n`);
  if (readLink(join(record, 'gitdir')) !== dotGit) writeWhole(join(record, 'gitdir'), `${dotGit}\n`);
}

/** A path as git records it, with its links resolved as far as it exists. */
export function canonical(path: string): string {
  return ifPresent(() => realpathSync(path)) ?? join(canonical(dirname(path)), basename(path));
}

function readLink(file: string): string | null {
  const target = ifPresent(() => readFileSync(file, 'utf8'))?.replace(/^gitdir: |\n$/g, '');
  return target ? resolve(dirname(file), target) : null;
}

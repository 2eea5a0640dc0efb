import { existsSync, readFileSync, rmSync, statSync } from 'node:fs';
import { realpath } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { ifPresent, resolveLinks } from '../system/files.ts';
import { identity } from './commits.ts';
import { type Checkout, git } from './git.ts';

/** A running git holds a lock for milliseconds, so a lock older than this was left by a killed git. */
const STALE_LOCK_MS = 3000;

/** Maps a marker file in `.git` to its git operation. While the file exists, that operation is unfinished. */
const OPERATIONS = [
  ['rebase-apply/applying', 'am'],
  ['rebase-apply', 'rebase'],
  ['rebase-merge', 'rebase'],
  ['MERGE_HEAD', 'merge'],
  ['CHERRY_PICK_HEAD', 'cherry-pick'],
  ['REVERT_HEAD', 'revert'],
  ['sequencer', 'cherry-pick'],
] as const;

/** A checkout's own git folder: `.git`, or the one that this file names. */
export async function gitFolder({ path }: Checkout): Promise<string> {
  const dotGit = join(path, '.git');
  const found = statSync(dotGit, { throwIfNoEntry: false });
  if (!found) throw new Error(`${path} is not a git repository: it has no .git.`);
  return realpath(found.isFile() ? (readLink(dotGit) ?? dotGit) : dotGit);
}

/** The git folder that all worktrees share. */
export async function commonFolder(checkout: Checkout): Promise<string> {
  const own = await gitFolder(checkout);
  return realpath(readLink(join(own, 'commondir')) ?? own);
}

/** Reads one of git's files that hold a path, which may be relative to the file. */
export function readLink(file: string): string | null {
  const target = ifPresent(() => readFileSync(file, 'utf8'))?.replace(/^gitdir: |\r?\n$/g, '');
  return target ? resolve(dirname(file), target) : null;
}

export async function operationInProgress(checkout: Checkout): Promise<string | null> {
  const folder = await gitFolder(checkout);
  return OPERATIONS.find(([file]) => existsSync(join(folder, file)))?.[1] ?? null;
}

/** Abandons an unfinished git operation, leaving HEAD and the files as they are. */
export async function quitOperation(worktree: Checkout): Promise<void> {
  const operation = await operationInProgress(worktree);
  if (operation) await git(worktree, [operation, '--quit'], { env: await identity(worktree) });
}

/** Waits for git's locks, and deletes stale ones. Never call this on the operator's own checkout. */
export async function unlockWorktree(worktree: Checkout, branch: string | null): Promise<void> {
  const folder = await gitFolder(worktree);
  await Promise.all([
    awaitLock(join(folder, 'index.lock')),
    awaitLock(join(folder, 'HEAD.lock')),
    branch && unlockBranch(worktree, branch),
  ]);
}

export async function unlockBranch(checkout: Checkout, branch: string): Promise<void> {
  const lock = join(await commonFolder(checkout), `refs/heads/${branch}.lock`);
  if (!existsSync(lock)) return;
  await git(checkout, ['check-ref-format', `refs/heads/${branch}`]);
  await awaitLock(lock);
}

async function awaitLock(lock: string): Promise<void> {
  for (;;) {
    // In a reftable repository `refs/heads` is a file, so the lookup can fail with ENOTDIR.
    const found = ifPresent(() => statSync(lock));
    if (!found) return;
    if (Math.abs(Date.now() - found.mtimeMs) > STALE_LOCK_MS) return rmSync(lock, { force: true });
    await delay(50);
  }
}

/** git itself cannot make the path absolute if `core.hooksPath` is `.git/hooks`, since a worktree's `.git` is a file. */
export async function hooksFolder(project: Checkout): Promise<string> {
  const path = await git(project, ['rev-parse', '--git-path', 'hooks'], { asOperator: true });
  return resolveLinks(resolve(resolveLinks(project.path), path));
}

/** The path of a hook. `git rev-parse --git-path` is not used, since it would resolve a hook that is a symlink. */
export async function hookPath(project: Checkout, name: string): Promise<string> {
  return join(await hooksFolder(project), name);
}

/** Whether HEAD is at `commit`, read from git's files for speed. Always false for a packed or reftable branch. */
export async function headFileIsAt(checkout: Checkout, commit: string): Promise<boolean> {
  const head = lineIn(join(await gitFolder(checkout), 'HEAD'));
  const branch = head?.match(/^ref: (refs\/heads\/.+)$/)?.[1];
  return commit === (branch ? lineIn(join(await commonFolder(checkout), branch)) : head);
}

function lineIn(path: string): string | null {
  return ifPresent(() => (statSync(path).isFile() ? readFileSync(path, 'utf8').trimEnd() : null));
}

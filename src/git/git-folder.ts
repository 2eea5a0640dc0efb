import { existsSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { ifPresent } from '../system/files.ts';
import { identity } from './commits.ts';
import { type Checkout, git } from './git.ts';

/** A live git holds a lock for milliseconds. One that is older than this was left by a git that was killed. */
const STALE_LOCK_MS = 3000;

/** The file that git keeps while an operation waits for a person, and the command that it belongs to. */
const OPERATIONS = [
  ['rebase-apply/applying', 'am'],
  ['rebase-apply', 'rebase'],
  ['rebase-merge', 'rebase'],
  ['MERGE_HEAD', 'merge'],
  ['CHERRY_PICK_HEAD', 'cherry-pick'],
  ['REVERT_HEAD', 'revert'],
  ['sequencer', 'cherry-pick'],
] as const;

/** Both folders of every worktree that a full team has. */
const MAX_LOCATED = 256;
const located = new Map<string, string>();

/** Where this checkout's HEAD and index are kept. */
export function gitFolder(checkout: Checkout): Promise<string> {
  return locate(checkout, '--absolute-git-dir');
}

/** Where what all worktrees share is kept. */
export function commonFolder(checkout: Checkout): Promise<string> {
  return locate(checkout, '--git-common-dir');
}

/** A fifth of all our git calls would ask these two, and starting a process holds up the supervisor for 10 ms. */
async function locate(checkout: Checkout, flag: string): Promise<string> {
  const dotGit = statSync(join(checkout.path, '.git'), { throwIfNoEntry: false });
  const key = [flag, checkout.path, dotGit?.ino, dotGit?.isFile() && dotGit.ctimeMs].join(' ');
  const known = located.get(key);
  if (known && existsSync(known)) return known;
  const folder = await git(checkout, ['rev-parse', '--path-format=absolute', flag]);
  if (located.size >= MAX_LOCATED) located.clear();
  located.set(key, folder);
  return folder;
}

/** The git command that has stopped half-way here, if any. */
export async function operationInProgress(checkout: Checkout): Promise<string | null> {
  const folder = await gitFolder(checkout);
  return OPERATIONS.find(([file]) => existsSync(join(folder, file)))?.[1] ?? null;
}

/** Forgets an operation in progress, and leaves HEAD and the files as they are. */
export async function quitOperation(worktree: Checkout): Promise<void> {
  const operation = await operationInProgress(worktree);
  if (operation) await git(worktree, [operation, '--quit'], { env: await identity(worktree) });
}

/** Only for our own worktrees and branches: a lock of the operator's is never ours to break. */
export async function unlockWorktree(worktree: Checkout, branch: string | null): Promise<void> {
  const folder = await gitFolder(worktree);
  await Promise.all([
    outwait(join(folder, 'index.lock')),
    outwait(join(folder, 'HEAD.lock')),
    branch && unlockBranch(worktree, branch),
  ]);
}

export async function unlockBranch(checkout: Checkout, branch: string): Promise<void> {
  await git(checkout, ['check-ref-format', `refs/heads/${branch}`]);
  await outwait(join(await commonFolder(checkout), `refs/heads/${branch}.lock`));
}

async function outwait(lock: string): Promise<void> {
  for (;;) {
    // Where refs are in a reftable, `refs/heads` is a file.
    const found = ifPresent(() => statSync(lock));
    if (!found) return;
    if (Math.abs(Date.now() - found.mtimeMs) > STALE_LOCK_MS) return rmSync(lock, { force: true });
    await delay(50);
  }
}

/** Where git looks for the operator's hooks. */
export function hooksFolder(project: Checkout): Promise<string> {
  return git(project, ['rev-parse', '--path-format=absolute', '--git-path', 'hooks'], { asOperator: true });
}

/** Not asked of git, which would give the target of a hook that is a link. */
export async function hookPath(project: Checkout, name: string): Promise<string> {
  return join(await hooksFolder(project), name);
}

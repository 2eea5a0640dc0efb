import { randomBytes } from 'node:crypto';
import { rmSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Command } from '../protocol/commands.ts';
import { messageOf, Refusal } from '../protocol/refusal.ts';
import { FULL_BYTES, freeBytes, megabytes } from '../system/disk.ts';
import type { Project } from '../system/project.ts';

const NO_SPACE = /ENOSPC|EDQUOT|no space left|out of diskspace|quota exceeded/i;

const REMEDY = 'Free some space: `nexus-tui prune` removes the worktrees of landed goals.';

/** Refuses to start work on a nearly full disk, keeping the space for running work and for `prune`. */
export function requireDiskSpace(project: Project, { starts }: Pick<Command, 'starts'>, isDown = false): void {
  const full = starts === 'new work' && fullDisk([project.state, project.root], FULL_BYTES);
  if (full) throw new Refusal('disk-full', `${full}, so no new work is accepted. ${REMEDY}`);
  const stalled = starts && isDown && fullDisk([project.state], RESERVE_BYTES);
  if (stalled) throw new Refusal('disk-full', `${stalled}, so the team stays stopped. ${REMEDY}`);
}

export function diskFullMessage({ state, root }: Project, failure: unknown): string | null {
  const full = NO_SPACE.test(messageOf(failure)) && fullDisk([state, root], FULL_BYTES);
  return full ? `${full}. ${REMEDY}` : null;
}

function fullDisk(folders: string[], least: number): string | null {
  const folder = folders.find((each) => freeBytes(each) < least);
  return folder ? `The disk of ${folder} is full, with ${megabytes(freeBytes(folder))} free` : null;
}

/** Disk space to reserve for a start-up and a `prune`. If less than this is free, no agent is resumed. */
const RESERVE_BYTES = 2 * 2 ** 20;

/** Reserves disk space in a file, so that `prune` can still run after the disk has filled up. */
export function keepReserve(state: string): void {
  if (reserved(state) >= RESERVE_BYTES || freeBytes(state) < FULL_BYTES + RESERVE_BYTES) return;
  try {
    // Write random bytes, because zeros would take no space on a compressing file system.
    writeFileSync(reserveFile(state), randomBytes(RESERVE_BYTES));
  } catch (error) {
    // The write may have hit a disk quota, so delete the file: the team needs the space more.
    rmSync(reserveFile(state), { force: true });
    console.error(error);
  }
}

/** Returns whether the disk is full. If so, frees half of the space that the reserve file holds. */
export function releaseReserve(state: string): boolean {
  if (freeBytes(state) >= RESERVE_BYTES) return false;
  if (reserved(state) > 0) truncateSync(reserveFile(state), reserved(state) >> 1);
  return true;
}

function reserved(state: string): number {
  return statSync(reserveFile(state), { throwIfNoEntry: false })?.size ?? 0;
}

function reserveFile(state: string): string {
  return join(state, 'reserve');
}

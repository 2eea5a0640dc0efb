import type { Command } from '../protocol/commands.ts';
import { messageOf, Refusal } from '../protocol/refusal.ts';
import { FULL_BYTES, freeBytes, megabytes } from '../system/disk.ts';
import type { Project } from '../system/project.ts';
import { RESERVE_BYTES } from './reserve.ts';

/** As Node, git and the C library say it. */
const NO_SPACE = /ENOSPC|EDQUOT|no space left|out of diskspace|quota exceeded/i;

const REMEDY = 'Free some space: `nexus-tui prune` removes what landed goals have left.';

/** Keeps the last of the disk for the work in hand, and for the commands that free some. */
export function requireRoom(project: Project, { starts }: Pick<Command, 'starts'>, isDown = false): void {
  const full = starts === 'new work' && fullDisk([project.state, project.root], FULL_BYTES);
  if (full) throw new Refusal('disk-full', `${full}, so no new work is taken. ${REMEDY}`);
  const stalled = starts && isDown && fullDisk([project.state], RESERVE_BYTES);
  if (stalled) throw new Refusal('disk-full', `${stalled}, so the team stays stopped. ${REMEDY}`);
}

/** Says which disk, for a failure that speaks of a full one. Null for any other. */
export function lackOfRoom({ state, root }: Project, failure: unknown): string | null {
  const full = NO_SPACE.test(messageOf(failure)) && fullDisk([state, root], FULL_BYTES);
  return full ? `${full}. ${REMEDY}` : null;
}

function fullDisk(folders: string[], least: number): string | null {
  const folder = folders.find((each) => freeBytes(each) < least);
  return folder ? `The disk of ${folder} is full, with ${megabytes(freeBytes(folder))} free` : null;
}

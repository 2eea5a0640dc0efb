import { readdirSync, writeFileSync } from 'node:fs';
import { constants, getPriority, setPriority } from 'node:os';
import { hasCode, ifPresent } from './files.ts';

/** This nice value gives about a tenth of the usual share of a contended core, and all of a free one. */
const NICENESS = 10;

/** The delay before a retry. Linux rejects a change to a session's priority that comes sooner after the last change. */
export const LOWER_AGAIN_MS = 100;

/** Lowers the CPU priority of a session leader and its future children. Returns false if it must be retried. */
export function lowerPriority(pid: number): boolean {
  try {
    // With Linux autogroups, a process's own priority counts only within its session, so lower the session's too.
    ifPresent(() => writeFileSync(`/proc/${pid}/autogroup`, String(NICENESS)));
  } catch (error) {
    if (hasCode(error, 'EAGAIN')) return false;
    if (!hasCode(error, 'ESRCH', 'EACCES', 'EPERM', 'EROFS')) throw error;
  }
  const niceness = Math.min(getPriority() + NICENESS, constants.priority.PRIORITY_LOW);
  // On Linux each thread has its own priority.
  for (const thread of ifPresent(() => readdirSync(`/proc/${pid}/task`)) ?? [pid]) {
    try {
      setPriority(Number(thread), niceness);
    } catch (error) {
      // The thread has ended, belongs to another user, or already has a lower priority.
      if (!hasCode(error, 'ERR_SYSTEM_ERROR')) throw error;
    }
  }
  return true;
}

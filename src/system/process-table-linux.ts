import { readdirSync, readFileSync, readlinkSync, statSync } from 'node:fs';
import { setImmediate as breathe } from 'node:timers/promises';
import { hasCode } from './files.ts';
import { readMark } from './marks.ts';
import { lineageIn, type ProcessDetails, type ProcessRow, type ProcessTable } from './process-table.ts';

/** /proc is memory, and is read several times faster without the thread pool; a key press waits for one batch at most. */
const BATCH = 32;

/** The flag of the kernel's own threads, which are most of a server's table and nobody's children. */
const KERNEL_THREAD = 0x200000;

let bootId: string | undefined;

export const linuxTable: ProcessTable = {
  row,
  async all() {
    const rows = [];
    const pids = readdirSync('/proc').map(Number).filter(Number.isInteger);
    for (const [position, pid] of pids.entries()) {
      if (position % BATCH === 0) await breathe();
      const found = details(pid);
      if (found) rows.push(found);
    }
    return rows;
  },
  lineage: async (pid) => lineageIn(details, pid),
  async folders(pids) {
    const folders = new Map<number, string>();
    for (const pid of pids) ifVisible(() => folders.set(pid, readlinkSync(`/proc/${pid}/cwd`)));
    return folders;
  },
};

export function isSuspended(pid: number): boolean {
  return statOf(pid)?.(3) === 'T';
}

/** Gives the fields by their numbers in proc(5). */
function statOf(pid: number): ((number: number) => string) | null {
  // Any other encoding takes a slow path, with a new 64 KB buffer for each file.
  const stat = ifVisible(() => readFileSync(`/proc/${pid}/stat`, 'utf8'));
  if (!stat) return null;
  // The name before this may hold spaces and brackets. The state, which follows it, is field 3.
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  return (number) => fields[number - 3] ?? '';
}

function row(pid: number): ProcessRow | null {
  const field = statOf(pid);
  if (!field || Number(field(9)) & KERNEL_THREAD) return null;
  // A process whose first thread has ended shows as a zombie while its other threads run on.
  if (/[ZX]/.test(field(3)) && Number(field(20)) <= 1) return null;
  // The start time counts from boot, so it repeats after one.
  bootId ??= ifVisible(() => readFileSync('/proc/sys/kernel/random/boot_id', 'latin1').trim()) ?? '';
  return { pid, parent: Number(field(4)), session: Number(field(6)), started: `${bootId}:${field(22)}` };
}

function details(pid: number): ProcessDetails | null {
  const found = row(pid);
  if (!found) return null;
  const list = (file: string): string[] =>
    ifVisible(() => readFileSync(`/proc/${pid}/${file}`, 'utf8'))?.split('\0') ?? [];
  const variables = ifVisible(() => statSync(`/proc/${pid}`).uid) === process.getuid?.() ? list('environ') : [];
  const marks = readMark((name) => variables.find((each) => each.startsWith(`${name}=`))?.slice(name.length + 1));
  return { ...found, ...marks, command: marks.mark ? list('cmdline').join(' ').trimEnd() : '', stray: false };
}

/** Null where the process has gone, or is not ours to look at. */
function ifVisible<Value>(read: () => Value): Value | null {
  try {
    return read();
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'ESRCH', 'EACCES', 'EPERM')) return null;
    throw error;
  }
}

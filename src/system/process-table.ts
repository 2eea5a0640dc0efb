import { lstatSync, readdirSync, readFileSync, readlinkSync, statSync } from 'node:fs';
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { execa, execaSync } from 'execa';
import { ifPresent } from './files.ts';
import { readMark } from './marks.ts';

type ProcessRow = {
  pid: number;
  parent: number;
  /** The pid of the session leader. macOS does not report that, so there it is the process group. */
  session: number;
  started: string;
};

export type ProcessDetails = ProcessRow & {
  /** The value of NEXUS_OWNER, which is readable only for this user's processes. */
  mark: string | null;
  /** True for the operator's own process in a tmux server that an agent started. */
  guest: boolean;
  /** The command line. It may be empty if the process has no NEXUS_OWNER variable. */
  command: string;
  /** True if the process is this user's, is orphaned, has no terminal and hides its environment. */
  stray: boolean;
};

type ProcessTable = {
  row(pid: number): ProcessRow | null;
  all(): Promise<ProcessDetails[]>;
  lineage(pid: number): Promise<ProcessDetails[]>;
  folders(pids: number[]): Promise<Map<number, string>>;
};

function lineageIn(find: (pid: number) => ProcessDetails | null | undefined, pid: number): ProcessDetails[] {
  const found = pid > 0 && find(pid);
  return found ? [found, ...lineageIn(find, found.parent)] : [];
}

/** How many processes to read from /proc per batch. The reads are synchronous, so a large batch delays key presses. */
const BATCH = 32;

/** The process flag that marks a kernel thread. Such threads are most of a server's processes, and never an agent's. */
const KERNEL_THREAD = 0x200000;

let bootId: string | undefined;

export const linuxTable: ProcessTable = {
  row,
  async all() {
    const rows = [];
    const pids = readdirSync('/proc').map(Number).filter(Number.isInteger);
    for (const [position, pid] of pids.entries()) {
      if (position % BATCH === 0) await yieldToEventLoop();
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

/** Returns a reader of /proc/PID/stat, by the field numbers in proc(5). */
function statOf(pid: number): ((number: number) => string) | null {
  // In Node any encoding but utf8 takes a slow path, which allocates 64 KB for each file.
  const stat = ifVisible(() => readFileSync(`/proc/${pid}/stat`, 'utf8'));
  if (!stat) return null;
  // The program name may contain spaces and brackets, so split after it. The next field is number 3.
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  return (number) => fields[number - 3] ?? '';
}

function row(pid: number): ProcessRow | null {
  const field = statOf(pid);
  if (!field || Number(field(9)) & KERNEL_THREAD) return null;
  // A process whose first thread has ended shows as a zombie while its other threads run on.
  if (/[ZX]/.test(field(3)) && Number(field(20)) <= 1) return null;
  // The start time counts from boot, so the boot id is needed to make it unique.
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

function ifVisible<Value>(read: () => Value): Value | null {
  return ifPresent(read, 'ESRCH', 'EACCES', 'EPERM');
}

const PS = '/bin/ps';
const LAUNCHD = 1;

const columns = (...names: string[]): string[] => ['-ww', ...names.flatMap((name) => ['-o', `${name}=`])];
const ROWS = columns('pid', 'ppid', 'pgid', 'stat', 'tty', 'lstart', 'command');
const ROW = /^ *(\d+) +(\d+) +(\d+) +[^Z\s]\S* +(\S+) +(\w{3} \w{3} +\d+ [\d:]{8} \d{4}) *(.*)$/gm;

/** Fix the locale and time zone, so that `ps` prints the same start time on every run. */
const OPTIONS = { env: { LC_ALL: 'C', TZ: 'UTC' }, extendEnv: false } as const;

/** Matches the hundreds of system services that launchd runs for each user. */
const SERVICE = /^\/(System|Library\/Apple|usr\/libexec|usr\/sbin)\//;

export const macosTable: ProcessTable = {
  row(pid) {
    const result = execaSync(PS, [...ROWS, '-p', String(pid)], { ...OPTIONS, reject: false });
    // `ps` exits with 1 if the process does not exist. No exit code means that `ps` itself failed to run.
    if (result.exitCode === undefined) throw result;
    return parseRows(result.stdout)[0] ?? null;
  },
  all,
  async lineage(pid) {
    const rows = await all();
    return lineageIn((wanted) => rows.find((row) => row.pid === wanted), pid);
  },
  async folders(pids) {
    if (pids.length === 0) return new Map();
    const listed = await lsof(['-a', '-p', pids.join(), '-d', 'cwd', '-Ffn']);
    return new Map([...listed.matchAll(/^p(\d+)\nfcwd\nn(\/.*)$/gm)].map(([, pid, path = '']) => [Number(pid), path]));
  },
};

/** Runs `lsof` in a UTF-8 locale, or it would escape paths. Ignores the exit code, which is 1 for no match. */
export async function lsof(args: string[]): Promise<string> {
  const options = { env: { LC_ALL: 'en_US.UTF-8' }, extendEnv: false, reject: false } as const;
  return (await execa('/usr/sbin/lsof', args, options)).stdout ?? '';
}

async function all(): Promise<ProcessDetails[]> {
  const [everyone, own] = await Promise.all([
    execa(PS, ['-A', ...ROWS], OPTIONS),
    execa(PS, ['-x', '-E', ...columns('pid', 'command')], OPTIONS),
  ]);
  return parseTable(everyone.stdout, own.stdout);
}

/**
 * Parses `ps` output. `ps -E` prints a process's arguments and then its environment. Only the environment is searched
 * for NEXUS_OWNER. macOS hides the environment of its own programs, such as zsh.
 */
function parseTable(everyone: string, withEnvironment: string): ProcessDetails[] {
  const lines = new Map([...withEnvironment.matchAll(/^ *(\d+) (.*)$/gm)].map(([, pid, rest]) => [Number(pid), rest]));
  const rows = parseRows(everyone);
  // Count the parent of a process with a terminal too: a terminal emulator has none, but runs the operator's shells.
  const withTerminal = new Set(rows.filter(({ terminal }) => terminal).flatMap(({ pid, parent }) => [pid, parent]));
  return rows.map(({ terminal: _, ...row }) => {
    const line = lines.get(row.pid);
    const environment = line?.startsWith(row.command) ? line.slice(row.command.length).trimEnd() : null;
    const isOrphan = row.parent === LAUNCHD && !withTerminal.has(row.pid) && !SERVICE.test(row.command);
    const marks = readMark((name) => new RegExp(` ${name}=(\\S*)`).exec(environment ?? '')?.[1]);
    return { ...row, ...marks, stray: isOrphan && environment === '' };
  });
}

function parseRows(output: string): (ProcessRow & { terminal: boolean; command: string })[] {
  return [...output.matchAll(ROW)].map(([, pid, parent, group, tty, started = '', command = '']) => ({
    pid: Number(pid),
    parent: Number(parent),
    session: Number(group),
    started,
    terminal: tty !== '??',
    command: command.trimEnd(),
  }));
}

/** Returns those of `paths` (real paths) that one of this user's processes has open for writing. */
export async function beingWritten(paths: string[]): Promise<string[]> {
  if (paths.length === 0) return [];
  const open = process.platform === 'darwin' ? await byLsof(paths) : byProc(new Set(paths));
  return paths.filter((path) => open.includes(path));
}

function byProc(paths: Set<string>): string[] {
  const links = readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .flatMap((pid) => (ifVisible(() => readdirSync(`/proc/${pid}/fd`)) ?? []).map((fd) => `/proc/${pid}/fd/${fd}`));
  return links.flatMap((link) => {
    const path = ifVisible(() => readlinkSync(link));
    // The mode of a /proc/PID/fd link shows whether the file is open for writing.
    return path && paths.has(path) && (ifVisible(() => lstatSync(link).mode) ?? 0) & 0o200 ? path : [];
  });
}

async function byLsof(paths: string[]): Promise<string[]> {
  const listed = await lsof(['-Fan', '--', ...paths]);
  return [...listed.matchAll(/^a[wu]\nn(.+)$/gm)].flatMap(([, path]) => path ?? []);
}

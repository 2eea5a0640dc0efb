import { setTimeout as delay } from 'node:timers/promises';
import type { ProcessId } from '../protocol/agent.ts';
import { awakeDeadline } from './awake.ts';
import { hasCode, isWithin, resolveLinks } from './files.ts';
import type { ProcessDetails } from './process-table.ts';
import { linuxTable } from './process-table-linux.ts';
import { macosTable } from './process-table-macos.ts';
import { isTmux, isUserWide } from './terminal-servers.ts';

export { MARK } from './marks.ts';

export type Owner = {
  process: ProcessId | null;
  /** One that ends in `:` stands for the whole team. */
  mark: string;
  /** The session that the process led, if it has only just exited. Any later, the number may be someone else's. */
  session?: number;
  /** The mark counts only in this session. */
  within?: number;
  /** A folder that is the owner's alone. It tells whose a process is where the environment cannot. */
  folder?: string;
};

/** Time to flush a transcript or close a port, yet short enough that a kill feels prompt. */
const GRACE_MS = 1500;
const POLL_MS = 25;

/** Only a process that is stuck in the kernel, as on a dead network disk, outlasts SIGKILL for this long. */
const KILL_TIMEOUT_MS = 10_000;

const table = process.platform === 'darwin' ? macosTable : linuxTable;

/** Null if the process is gone, or a zombie. */
export function identify(pid: number): ProcessId | null {
  const row = table.row(pid);
  return row && { pid, started: row.started };
}

/** The process, then its ancestors. */
export function lineage(pid: number): Promise<ProcessDetails[]> {
  return table.lineage(pid);
}

export async function worksIn(pid: number, folder: string): Promise<boolean> {
  const cwd = (await table.folders([pid])).get(pid);
  return cwd !== undefined && isWithin(cwd, resolveLinks(folder));
}

/**
 * Ends a process, its descendants and whatever carries its mark, and settles when they are gone. They first get
 * `patienceMs` in which to finish by themselves. A server that the operator may be using too is spared.
 */
export async function endProcesses(owner: Owner, patienceMs = 0): Promise<void> {
  const family = new Family(owner);
  for (const isOver = awakeDeadline(patienceMs); !isOver(); await delay(POLL_MS))
    if ((await family.living()).length === 0) return;
  const asked = new Set<number>();
  for (const isOver = awakeDeadline(GRACE_MS); !isOver(); await delay(POLL_MS)) {
    const living = await family.living();
    if (living.length === 0) return;
    for (const pid of living.filter((pid) => !asked.has(pid))) {
      asked.add(pid);
      family.signal(pid, 'SIGTERM');
      family.signal(pid, 'SIGCONT');
    }
  }
  for (const isOver = awakeDeadline(KILL_TIMEOUT_MS); ; await delay(POLL_MS)) {
    // Stopped first, so that none forks a child between our last look and its death.
    const stopped = await family.living();
    if (stopped.length === 0) return;
    if (isOver()) throw new Error(`These processes outlived SIGKILL: ${stopped.join(', ')}.`);
    for (const pid of stopped) family.signal(pid, 'SIGSTOP');
    for (const pid of await family.living()) family.signal(pid, 'SIGKILL');
  }
}

/** The processes of one owner. It remembers them, as the death of a parent erases the way to its children. */
class Family {
  /** Start times, by pid. */
  readonly #members = new Map<number, string>();
  readonly #sessions = new Set<number>();
  /** Those that run as another user, as under sudo: we can neither end them nor wait for them. */
  readonly #outOfReach = new Set<number>();
  readonly #mark: string;
  readonly #within: number | undefined;
  readonly #folder: string | undefined;
  /** Whether each process that was asked about works in that folder, by pid. On macOS asking is slow. */
  readonly #inFolder = new Map<number, boolean>();

  constructor({ process: root, mark, session, within, folder }: Owner) {
    if (root) this.#members.set(root.pid, root.started);
    if (session) this.#sessions.add(session);
    this.#mark = mark;
    this.#within = within;
    this.#folder = folder && resolveLinks(folder);
  }

  /** A look takes time, and misses a process that forks and exits during it. So "none" needs a second look. */
  async living(): Promise<number[]> {
    const found = await this.#look();
    return found.length > 0 ? found : this.#look();
  }

  signal(pid: number, signal: NodeJS.Signals): void {
    try {
      process.kill(pid, signal);
    } catch (error) {
      if (hasCode(error, 'EPERM')) this.#outOfReach.add(pid);
      else if (!hasCode(error, 'ESRCH')) throw error;
    }
  }

  async #look(): Promise<number[]> {
    const all = await table.all();
    const ownSession = all.find(({ pid }) => pid === process.pid)?.session;
    const others = all.filter(({ pid }) => pid !== process.pid && pid > 1);
    const servers = new Set(others.filter(({ command, mark }) => mark && isTmux(command)).map(({ pid }) => pid));
    await this.#locate(others.filter(({ stray, parent, mark }) => stray || (servers.has(parent) && !mark)));
    const spared = this.#spared(others, servers);
    const rows = others.filter(({ pid }) => !spared.has(pid));
    const found = new Set<number>();
    const adopt = (row: ProcessDetails): void => {
      found.add(row.pid);
      this.#members.set(row.pid, row.started);
      if (row.session === row.pid && row.session !== ownSession) this.#sessions.add(row.session);
    };
    const markedSessions = new Set(rows.filter((row) => this.#carriesMark(row)).map(({ session }) => session));
    for (const row of rows) {
      const isLocated = (row.stray || servers.has(row.parent)) && this.#inFolder.get(row.pid);
      const isKin = row.stray && row.session !== ownSession && markedSessions.has(row.session);
      if (this.#members.get(row.pid) === row.started || this.#carriesMark(row) || isLocated || isKin) adopt(row);
    }
    for (let size = -1; size !== found.size; ) {
      size = found.size;
      for (const row of rows) if (found.has(row.parent) || this.#sessions.has(row.session)) adopt(row);
    }
    return [...found].filter((pid) => !this.#outOfReach.has(pid));
  }

  async #locate(rows: ProcessDetails[]): Promise<void> {
    if (!this.#folder) return;
    const pids = rows.map(({ pid }) => pid).filter((pid) => !this.#inFolder.has(pid));
    const folders = await table.folders(pids);
    for (const pid of pids) this.#inFolder.set(pid, isWithin(folders.get(pid) ?? '/', this.#folder));
  }

  /**
   * A daemon that serves the whole user, with what it runs; the operator's panes in a tmux server; and that server, for
   * as long as it has a pane that may not be the owner's.
   */
  #spared(rows: ProcessDetails[], servers: Set<number>): Set<number> {
    const marked = new Set(rows.filter(({ mark }) => mark).map(({ pid }) => pid));
    const spared = new Set<number>();
    for (const { pid, parent, command } of rows)
      if (isUserWide(command) && !marked.has(parent) && !this.#members.has(pid)) spared.add(pid);
    for (let size = 0; size !== spared.size; ) {
      size = spared.size;
      for (const { pid, parent } of rows) if (spared.has(parent)) spared.add(pid);
    }
    for (const row of rows.filter(({ parent }) => servers.has(parent))) {
      if (row.guest) spared.add(row.pid);
      if (row.guest || !(row.mark ? this.#carriesMark(row) : this.#inFolder.get(row.pid))) spared.add(row.parent);
    }
    return spared;
  }

  #carriesMark({ mark, session }: { mark: string | null; session: number }): boolean {
    if (!mark || session !== (this.#within ?? session)) return false;
    return this.#mark.endsWith(':') ? mark.startsWith(this.#mark) : mark === this.#mark;
  }
}

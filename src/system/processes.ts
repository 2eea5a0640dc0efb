import { setTimeout as delay } from 'node:timers/promises';
import type { ProcessId } from '../protocol/agent.ts';
import { awakeDeadline } from './awake.ts';
import { hasCode, isWithin, resolveLinks } from './files.ts';
import { isTmux, isUserWide } from './marks.ts';
import type { ProcessDetails } from './process-table.ts';
import { linuxTable, macosTable } from './process-table.ts';

export { MARK } from './marks.ts';

export type Owner = {
  process: ProcessId | null;
  /** The NEXUS_OWNER value to match. A value that ends in `:` matches the whole team. */
  mark: string;
  /** The id of the process's Unix session. Ids are reused, so pass this only right after the process has exited. */
  session?: number;
  /** If set, `mark` matches only processes in the Unix session with this id. */
  within?: number;
  /** A folder that only these processes use. A process with a hidden environment matches if it works there. */
  folder?: string;
};

/** Time between SIGTERM and SIGKILL: enough to flush a transcript, yet short enough to feel immediate. */
const GRACE_MS = 1500;
const POLL_MS = 25;

/** Only a process that is stuck in the kernel, as on a dead network disk, outlasts SIGKILL for this long. */
const KILL_TIMEOUT_MS = 10_000;

const table = process.platform === 'darwin' ? macosTable : linuxTable;

/** Identifies a process by pid and start time. Null if it has exited or is a zombie. */
export function identify(pid: number): ProcessId | null {
  const row = table.row(pid);
  return row && { pid, started: row.started };
}

export function lineage(pid: number): Promise<ProcessDetails[]> {
  return table.lineage(pid);
}

export async function worksIn(pid: number, folder: string): Promise<boolean> {
  const cwd = (await table.folders([pid])).get(pid);
  return cwd !== undefined && isWithin(cwd, resolveLinks(folder));
}

/**
 * Ends a process, its descendants, and all processes with the same NEXUS_OWNER, after giving them `patienceMs` to exit.
 * Resolves when they are gone. Spares servers that the operator may also be using.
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
    // Send SIGSTOP first, so that no process forks between our last scan and its death.
    const stopped = await family.living();
    if (stopped.length === 0) return;
    if (isOver()) throw new Error(`These processes are still running after SIGKILL: ${stopped.join(', ')}.`);
    for (const pid of stopped) family.signal(pid, 'SIGSTOP');
    for (const pid of await family.living()) family.signal(pid, 'SIGKILL');
  }
}

/** Tracks the processes of an agent or command, even after the parent that links them exits. */
class Family {
  readonly #members = new Map<number, string>();
  readonly #sessions = new Set<number>();
  /** Processes of another user, as under sudo. We can neither end them nor wait for them. */
  readonly #outOfReach = new Set<number>();
  readonly #mark: string;
  readonly #within: number | undefined;
  readonly #folder: string | undefined;
  /** Caches whether each pid's working directory is in `#folder`. The lookup is slow on macOS. */
  readonly #inFolder = new Map<number, boolean>();

  constructor({ process: root, mark, session, within, folder }: Owner) {
    if (root) this.#members.set(root.pid, root.started);
    if (session) this.#sessions.add(session);
    this.#mark = mark;
    this.#within = within;
    this.#folder = folder && resolveLinks(folder);
  }

  /** Lists the running processes. An empty scan is repeated, since a scan can miss a process that forks and exits. */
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
   * The processes not to end: user-wide daemons and their children, the operator's tmux panes, and a tmux server that
   * still has a pane which may be someone else's.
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

export type ProcessRow = {
  pid: number;
  parent: number;
  /** The pid of the process that leads its session. macOS does not tell, so there it is the process group. */
  session: number;
  started: string;
};

export type ProcessDetails = ProcessRow & {
  /** Only this user's processes show one. */
  mark: string | null;
  /** Its environment shows that it is the operator's, though an agent started the tmux server that it runs in. */
  guest: boolean;
  /** Its command line. It may be empty for a process with no mark. */
  command: string;
  /** An orphan of this user's, with no terminal, whose environment the system hides. */
  stray: boolean;
};

/** What an operating system says of its living processes. */
export type ProcessTable = {
  row(pid: number): ProcessRow | null;
  all(): Promise<ProcessDetails[]>;
  /** The process, then its ancestors. */
  lineage(pid: number): Promise<ProcessDetails[]>;
  /** The working folder of each that is ours to look at, by pid. */
  folders(pids: number[]): Promise<Map<number, string>>;
};

export function lineageIn(find: (pid: number) => ProcessDetails | null | undefined, pid: number): ProcessDetails[] {
  const found = pid > 0 && find(pid);
  return found ? [found, ...lineageIn(find, found.parent)] : [];
}

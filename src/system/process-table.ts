/** The variable that every agent and check carries, and hands down to its children: `${teamId}:${key}`. */
export const MARK = 'NEXUS_OWNER';

export type ProcessRow = {
  pid: number;
  parent: number;
  /** The pid of the process that leads its session. macOS does not tell, so there it is the process group. */
  session: number;
  started: string;
};

/** What an operating system says of its living processes. */
export type ProcessTable = {
  row(pid: number): ProcessRow | null;
  mark(pid: number): string | null;
  cwd(pid: number): string | null;
  /** Every process. Only this user's show a mark. */
  all(): Promise<(ProcessRow & { mark: string | null })[]>;
};

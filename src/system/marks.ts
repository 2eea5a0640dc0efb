/** The variable that every agent and check carries, and hands down to its children: `${teamId}:${key}`. */
export const MARK = 'NEXUS_OWNER';

/** Begins the mark of git and the other tools that the supervisor runs, which keep the operator's terminal variables. */
export const TOOL_MARK = 'tool:';

/**
 * A tmux server gives every session the environment of whoever started the server, marks and all. Only a few variables
 * come from the client that opens or attaches to the session (`update-environment`). This is the one that means nothing
 * to a program in a pane, so it carries the mark a second time.
 */
const CLIENT_VARIABLE = 'WINDOWID';

/** What reads it as a number gets 0, which is no window. */
const CLIENT_PREFIX = 'nexus:';

export function clientMark(mark: string): Record<string, string> {
  return { [CLIENT_VARIABLE]: CLIENT_PREFIX + mark };
}

/** Whose a process is, by its environment. A guest is the operator's, in a tmux server that an agent or a check started. */
export function readMark(variable: (name: string) => string | undefined): { mark: string | null; guest: boolean } {
  const mark = variable(MARK) ?? null;
  if (!mark || !variable('TMUX') || mark.startsWith(TOOL_MARK)) return { mark, guest: false };
  const client = variable(CLIENT_VARIABLE);
  if (client?.startsWith(CLIENT_PREFIX)) return { mark: client.slice(CLIENT_PREFIX.length), guest: false };
  return { mark: null, guest: true };
}

/** A guest's command must not act with the agent's token, nor hand its mark to a supervisor. */
export function dropInheritedIdentity(env: Record<string, string | undefined>): void {
  if (readMark((name) => env[name]).guest) for (const name of [MARK, 'NEXUS_TOKEN', 'NEXUS_AGENT']) delete env[name];
}

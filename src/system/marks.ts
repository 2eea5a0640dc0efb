import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';

/** The environment variable that marks the processes of an agent or a check. Its value is `${teamId}:${key}`. */
export const MARK = 'NEXUS_OWNER';

/** The prefix of NEXUS_OWNER's value for git and the other tools that the supervisor runs. */
export const TOOL_MARK = 'tool:';

/**
 * We copy NEXUS_OWNER into this variable, to tell which agent opened a tmux session. A session gets its environment
 * from the tmux server, except for a few variables that come from the client (`update-environment`). Of those, only
 * WINDOWID is harmless to overwrite.
 */
const CLIENT_VARIABLE = 'WINDOWID';

/** The prefix of the value that we put in WINDOWID. A program that expects a number reads it as 0, or "no window". */
const CLIENT_PREFIX = 'nexus:';

function clientMark(mark: string): Record<string, string> {
  return { [CLIENT_VARIABLE]: CLIENT_PREFIX + mark };
}

/**
 * Reads NEXUS_OWNER, which says which agent or check a process belongs to. `guest` is true for the
 * user's own process in a tmux server that an agent or check started.
 */
export function readMark(variable: (name: string) => string | undefined): { mark: string | null; guest: boolean } {
  const mark = variable(MARK) ?? null;
  if (!mark || !variable('TMUX') || mark.startsWith(TOOL_MARK)) return { mark, guest: false };
  const client = variable(CLIENT_VARIABLE);
  if (client?.startsWith(CLIENT_PREFIX)) return { mark: client.slice(CLIENT_PREFIX.length), guest: false };
  return { mark: null, guest: true };
}

/**
 * If an agent started the tmux server, the operator's shells in it inherit the agent's token and name.
 * Removes them, so that the operator's commands do not run as that agent.
 */
export function dropInheritedIdentity(env: Record<string, string | undefined>): void {
  if (readMark((name) => env[name]).guest) for (const name of [MARK, 'NEXUS_TOKEN', 'NEXUS_AGENT']) delete env[name];
}

/** Socket folders go in /tmp, because the system limits the length of a socket's path. */
const PARENT = '/tmp';

/** The variables that set where tmux, screen, zellij and abduco keep their sockets. */
const SOCKET_FOLDERS = ['TMUX_TMPDIR', 'SCREENDIR', 'ZELLIJ_SOCKET_DIR', 'ABDUCO_SOCKET_DIR'];

/** Variables that point to the operator's own tmux or similar. Agents must not inherit them. */
const OUTER_SERVER = /^(TMUX|TMUX_PANE|STY|ZELLIJ|ZELLIJ_SESSION_NAME|ZELLIJ_PANE_ID|ABDUCO_(SESSION|SOCKET))$/;

/**
 * Gives an agent or check its own socket folder for tmux and similar servers. On a shared server, the user's sessions
 * could inherit the agent's environment, and the agent's `tmux kill-server` would end them. Call `release` after the
 * process exits.
 */
export function withOwnServers<Value extends string | undefined>(
  env: Record<string, Value | string>,
): { env: Record<string, Value | string>; release: () => void } {
  const mark = env[MARK];
  if (!mark) return { env, release: () => undefined };
  const folder = mkdtempSync(join(PARENT, prefixOf(mark.split(':')[0] ?? '')));
  const inherited = Object.entries(env).filter(([name]) => !OUTER_SERVER.test(name));
  return {
    env: {
      ...Object.fromEntries([...inherited, ...SOCKET_FOLDERS.map((name) => [name, folder])]),
      ...clientMark(mark),
    },
    release: () => remove(folder),
  };
}

export function removeServerFolders(teamId: string): void {
  for (const name of readdirSync(PARENT)) if (name.startsWith(prefixOf(teamId))) remove(join(PARENT, name));
}

export function isTmux(command: string): boolean {
  return /^(\S*\/)?tmux(:| |$)/.test(command);
}

/** Whether a command is a daemon shared by all of a user's programs: an ssh master, gpg-agent or unnamed Emacs. */
export function isUserWide(command: string): boolean {
  return /^ssh: .* \[mux\]|^(\S*\/)?(gpg-agent .*--daemon|emacs\S* (.* )?--(bg-)?daemon( |$))/i.test(command);
}

function prefixOf(teamId: string): string {
  return `nexus-sockets-${teamId}-`;
}

/** Deletes a folder. Failure is only logged: an agent may leave undeletable, harmless files. */
function remove(folder: string): void {
  try {
    rmSync(folder, { recursive: true, force: true });
  } catch (error) {
    console.error(error);
  }
}

import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';

/** The environment variable that marks the processes of an agent or a check. Its value is `${teamId}:${key}`. */
export const MARK = 'NEXUS_OWNER';

/** The prefix of the mark on git and the other tools that the supervisor runs. */
export const TOOL_MARK = 'tool:';

/**
 * A second copy of the mark, for tmux. Every tmux session inherits the environment of whoever started the server,
 * except a few variables from the client (`update-environment`). Of those, only this one is harmless to reuse.
 */
const CLIENT_VARIABLE = 'WINDOWID';

/** A program that parses WINDOWID as a number gets 0, which means no window. */
const CLIENT_PREFIX = 'nexus:';

function clientMark(mark: string): Record<string, string> {
  return { [CLIENT_VARIABLE]: CLIENT_PREFIX + mark };
}

/** Reads a process's mark. A `guest` is the operator's process in a tmux server that an agent or check started. */
export function readMark(variable: (name: string) => string | undefined): { mark: string | null; guest: boolean } {
  const mark = variable(MARK) ?? null;
  if (!mark || !variable('TMUX') || mark.startsWith(TOOL_MARK)) return { mark, guest: false };
  const client = variable(CLIENT_VARIABLE);
  if (client?.startsWith(CLIENT_PREFIX)) return { mark: client.slice(CLIENT_PREFIX.length), guest: false };
  return { mark: null, guest: true };
}

/** Removes the agent's token and mark that the operator's shell inherited from a tmux server which the agent started. */
export function dropInheritedIdentity(env: Record<string, string | undefined>): void {
  if (readMark((name) => env[name]).guest) for (const name of [MARK, 'NEXUS_TOKEN', 'NEXUS_AGENT']) delete env[name];
}

/** A socket's path must be short. */
const PARENT = '/tmp';

/** The variables that set where tmux, screen, zellij and abduco keep their sockets. */
const SOCKET_FOLDERS = ['TMUX_TMPDIR', 'SCREENDIR', 'ZELLIJ_SOCKET_DIR', 'ABDUCO_SOCKET_DIR'];

/** Variables that name the operator's own terminal server. They would override the socket folders. */
const OUTER_SERVER = /^(TMUX|TMUX_PANE|STY|ZELLIJ|ZELLIJ_SESSION_NAME|ZELLIJ_PANE_ID|ABDUCO_(SESSION|SOCKET))$/;

/**
 * Gives an agent or check its own socket folder for tmux and similar servers. On a shared server, the operator's
 * sessions would inherit its environment and die at its `tmux kill-server`. Call `release` after it exits.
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

/** Only logs a failure, since an agent may have left undeletable files and a leftover folder is harmless. */
function remove(folder: string): void {
  try {
    rmSync(folder, { recursive: true, force: true });
  } catch (error) {
    console.error(error);
  }
}

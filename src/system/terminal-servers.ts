import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { clientMark, MARK } from './marks.ts';

/** A socket's path must be short. */
const PARENT = '/tmp';

/** Where tmux, screen, zellij and abduco keep their sockets. */
const SOCKET_FOLDERS = ['TMUX_TMPDIR', 'SCREENDIR', 'ZELLIJ_SOCKET_DIR', 'ABDUCO_SOCKET_DIR'];

/** These name the server that the operator's own shell runs in, and are obeyed before the folders. */
const OUTER_SERVER = /^(TMUX|TMUX_PANE|STY|ZELLIJ|ZELLIJ_SESSION_NAME|ZELLIJ_PANE_ID|ABDUCO_(SESSION|SOCKET))$/;

/**
 * Gives a marked program terminal servers of its own. One that it shared with the operator would give their sessions
 * its environment, and its `tmux kill-server` would end them. Call `release` once the program has ended.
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

/** Those that a supervisor could not release, as it was killed. */
export function removeServerFolders(teamId: string): void {
  for (const name of readdirSync(PARENT)) if (name.startsWith(prefixOf(teamId))) remove(join(PARENT, name));
}

export function isTmux(command: string): boolean {
  return /^(\S*\/)?tmux(:| |$)/.test(command);
}

/**
 * A server that starts on first use and then serves all of a user's programs: ssh's shared connection, gpg-agent, and
 * an Emacs daemon with no name of its own.
 */
export function isUserWide(command: string): boolean {
  return /^ssh: .* \[mux\]|^(\S*\/)?(gpg-agent .*--daemon|emacs\S* (.* )?--(bg-)?daemon( |$))/i.test(command);
}

function prefixOf(teamId: string): string {
  return `nexus-sockets-${teamId}-`;
}

/** An agent may have left anything in it, and a folder that stays is no reason to stop. */
function remove(folder: string): void {
  try {
    rmSync(folder, { recursive: true, force: true });
  } catch (error) {
    console.error(error);
  }
}

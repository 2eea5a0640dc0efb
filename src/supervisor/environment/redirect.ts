import { existsSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, relative } from 'node:path';
import type { Variables } from '../../store/environment-files.ts';
import { hasCode, isWithin } from '../../system/files.ts';
import { expandHome } from '../../system/project.ts';

/** What lies beneath `from` is to be taken from beneath `to`. The first that fits a path counts. */
export type Move = { from: string; to: string; onlyIfThere?: boolean };

/** These say who the user is and whom they trust. A worktree lacks such files, and an agent must not supply them. */
const ACCOUNT =
  /^(HOME|SHELL|TMPDIR|KUBECONFIG|NETRC|PGPASSFILE|(CLAUDE|ANTHROPIC|CODEX|GEMINI|XDG|SSH|GH|AWS|AZURE|CLOUDSDK|DIRENV)_\w+|GNUPGHOME|DOCKER_CONFIG|GIT_(CONFIG|SSH|ASKPASS)\w*)$|CREDENTIAL|(^|_)CERT|CA_?(BUNDLE|FILE|INFO)|(KEY|TOKEN|SECRET|PASSWORD)_?(FILE|PATH)?$/i;

/** Where a path can begin in a longer value: `--require /a`, `-I/a`, `--out=/a`, `file:///a`, `sqlite:////a`. */
const BEFORE_PATH = String.raw`(?<=^|[\s=,;"'(@]|(?:^|\s)-[A-Za-z]+|^\/\/\/?)`;

/** The variables, with each path that they name moved. A link that leads into a folder counts as a path in it. */
export function redirect(variables: Variables, moves: Move[]): Variables {
  const embedded = pathsIn(moves.map(({ from }) => from));
  const move = (path: string): string => {
    const real = realPlace(path);
    const found = moves.find(({ from }) => isWithin(real, from));
    if (!found || found.from === found.to) return path;
    const moved = join(found.to, relative(found.from, real), path.endsWith('/') ? '/' : '');
    return found.onlyIfThere && !existsSync(moved) ? path : moved;
  };
  const movePart = (part: string): string => {
    const whole = expandHome(part, variables);
    if (!/^\/(?!\/)/.test(whole) || !existsSync(whole)) return part.replace(embedded, move);
    return move(whole) === whole ? part : move(whole);
  };
  return Object.fromEntries(
    Object.entries(variables).map(([name, value]) => [
      name,
      ACCOUNT.test(name) ? value : value.split(':').map(movePart).join(':'),
    ]),
  );
}

/** Finds the absolute paths in a text. A folder's name may have a space, which ends a path unless it is in one of `folders`. */
export function pathsIn(folders: string[]): RegExp {
  const end = String.raw`\s"',;?)&|`;
  const known = folders.map((folder) => `${folder.replace(/[^\w/]/g, '\\$&')}(?![^/${end}])|`).join('');
  return new RegExp(`${BEFORE_PATH}(?:${known}/(?!/))[^${end}]*`, 'g');
}

/** With the links among its folders resolved. A link to a file stays, as a venv's `python` is known by where it lies. */
export function realPlace(path: string): string {
  if (!isAbsolute(path) || path === '/') return path;
  try {
    if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) return realpathSync.native(path);
  } catch (error) {
    // Any text that begins with a slash gets here.
    if (!hasCode(error, 'ENOTDIR', 'EACCES', 'EPERM', 'ELOOP', 'ENAMETOOLONG')) throw error;
  }
  return join(realPlace(dirname(path)), basename(path));
}

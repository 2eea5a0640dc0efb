import { existsSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, relative } from 'node:path';
import { SHARED_SETTINGS } from '../../engines/claude/loaded-files.ts';
import { settingsAt } from '../../engines/claude/user-settings.ts';
import type { Variables } from '../../store/environment-files.ts';
import { hasCode, isWithin } from '../../system/files.ts';
import { packagePath } from '../../system/package.ts';
import type { Project } from '../../system/project.ts';
import { expandHome } from '../../system/project.ts';

/** Redirects paths under `from` to `to`. The first move that matches a path is used. */
export type Move = { from: string; to: string; onlyIfThere?: boolean };

/** Identity and credential variables are never redirected into a worktree, where agents control the files. */
const ACCOUNT =
  /^(HOME|SHELL|TMPDIR|KUBECONFIG|NETRC|PGPASSFILE|(CLAUDE|ANTHROPIC|CODEX|GEMINI|XDG|SSH|GH|AWS|AZURE|CLOUDSDK|DIRENV)_\w+|GNUPGHOME|DOCKER_CONFIG|GIT_(CONFIG|SSH|ASKPASS)\w*)$|CREDENTIAL|(^|_)CERT|CA_?(BUNDLE|FILE|INFO)|(KEY|TOKEN|SECRET|PASSWORD)_?(FILE|PATH)?$/i;

/** Matches where a path can start in a value: `--require /a`, `-I/a`, `--out=/a`, `file:///a`. */
const BEFORE_PATH = String.raw`(?<=^|[\s=,;"'(@]|(?:^|\s)-[A-Za-z]+|^\/\/\/?)`;

/** Applies `moves` to every path in the variables, including paths that go through a symlink. */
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

export function pathsIn(folders: string[]): RegExp {
  const end = String.raw`\s"',;?)&|`;
  const known = folders.map((folder) => `${folder.replace(/[^\w/]/g, '\\$&')}(?![^/${end}])|`).join('');
  return new RegExp(`${BEFORE_PATH}(?:${known}/(?!/))[^${end}]*`, 'g');
}

/** Resolves symlinked folders but not symlinked files, since a venv's `python` links to a file outside the venv. */
export function realPlace(path: string): string {
  if (!isAbsolute(path) || path === '/') return path;
  try {
    if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) return realpathSync.native(path);
  } catch (error) {
    // The value may not be a real path: any text that starts with a slash gets here.
    if (!hasCode(error, 'ENOTDIR', 'EACCES', 'EPERM', 'ELOOP', 'ENAMETOOLONG')) throw error;
  }
  return join(realPlace(dirname(path)), basename(path));
}

/**
 * Returns the `env` entries in the operator's Claude Code settings that point into their checkout,
 * redirected to the worktree `top`. Those entries would override the variables that we pass.
 */
export function settingsVariables({ root, state }: Project, top: string, cwd: string, env: Variables): Variables {
  // These variables apply even in an untrusted folder, so skip any settings file that a clone could include.
  const isLocalTheirs = !existsSync(join(top, SHARED_SETTINGS));
  const theirs: Variables = {};
  for (const { scope, file, env: set } of settingsAt(cwd, env).reverse())
    for (const [name, value] of Object.entries(set))
      if (scope === 'user' || (scope === 'project' && isLocalTheirs && !isWithin(file, top)))
        theirs[name] = String(value);
      else delete theirs[name];
  const onlyIfThere = isWithin(realPlace(env.HOME ?? '/'), root);
  const moved = redirect(theirs, [
    { from: state, to: state },
    { from: root, to: top, onlyIfThere },
  ]);
  if (moved.PATH) moved.PATH = `${packagePath('hooks/stand-ins')}:${moved.PATH}`;
  return Object.fromEntries(Object.entries(moved).filter(([name, value]) => value !== theirs[name]));
}

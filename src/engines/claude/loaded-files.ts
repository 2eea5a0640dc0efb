import { lstatSync, readdirSync, readFileSync, readlinkSync, realpathSync, type Stats, statSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { hasCode, isWithin } from '../../system/files.ts';

/** Claude Code reads this from the main checkout, also in a worktree. */
export const SHARED_SETTINGS = '.claude/settings.local.json';

/** What Claude Code loads from a folder of the project, at its start or when it first reads a file there. */
const LOADED = /(^|\/)(\.claude(\/|$)|(CLAUDE(\.local)?\.md|AGENTS\.md|\.mcp\.json)$)/;

/** Of those, the files that are Claude Code's alone, and that a task seldom has reason to edit. */
const SET_UP = /(^|\/)(\.claude\/|\.mcp\.json$)/;

/** Kept beside those, and no part of the set-up: checkouts, a session's schedule, and what hooks leave behind. */
const LEFT_OUT = /(^|\/)(\.claude\/(worktrees|scheduled_tasks\.\w+)|\.git|__pycache__|\.DS_Store)$|\.(log|jsonl)$/;

/** The files whose commands may name a script. */
const COMMANDS = /(^|\/)(\.claude\/settings(\.local)?\.json|\.mcp\.json)$/;

/** Installed or built files, which are `setup`'s to make. One of them alone would not run, and would go stale. */
const MADE = /(^|\/)(node_modules|\.?venv|vendor|dist|build|target|\.git)\//;

const SCRIPT = /\.(sh|bash|zsh|py|rb|pl|[cm]?[jt]s)$/;

/** Far more than a set-up comes to, unless a hook or a skill has installed packages of its own. */
const MAX_FILES = 5000;

/**
 * The files of the checkout at `root` that Claude Code loads or runs and that git does not track. `tracked` and
 * `untracked` are git's lists, in which a wholly untracked folder is one path that ends in a slash.
 */
export function untrackedLoadedFiles(root: string, tracked: string[], untracked: string[]): string[] {
  const isUntracked = (file: string): boolean =>
    untracked.some((path) => path === file || file.startsWith(path.endsWith('/') ? path : `${path}/`));
  // A tracked link is in the worktree already. What it leads to may not be, and is followed only within the project.
  const targets = tracked
    .filter((path) => LOADED.test(path) && statsOf(join(root, path)))
    .map((path) => realpathSync(join(root, path)))
    .filter((path) => isWithin(path, root))
    .map((path) => relative(root, path));
  const own = untracked.filter((path) => LOADED.test(path)).map((path) => path.replace(/\/$/, ''));
  const files = new Set([...targets, ...own].flatMap((path) => filesBeneath(root, path)));
  // A set's loop also visits what is added to it, so an import's own imports are followed.
  for (const file of files) {
    if (file.endsWith('.md')) for (const path of importsOf(join(root, file), root)) files.add(relative(root, path));
    if (COMMANDS.test(file)) for (const script of scriptsNamedIn(root, file)) files.add(script);
  }
  const all = [...files].filter(isUntracked);
  return all.length > MAX_FILES ? all.filter((file) => !MADE.test(file)) : all;
}

/**
 * The tracked files that a worktree is to have as the checkout at `root` has them, committed or not. A relative link that
 * leads out of the checkout would lead nowhere in a worktree, so it gets the full path.
 */
export function trackedLoadedFiles(
  root: string,
  tracked: string[],
): { file: string; source: string; isLink: boolean }[] {
  return tracked
    .filter((file) => LOADED.test(file) && !LEFT_OUT.test(file) && statsOf(join(root, file)))
    .flatMap((file) => {
      const path = join(root, file);
      const stats = lstatSync(path);
      if (!stats.isSymbolicLink())
        return stats.isFile() && SET_UP.test(file) ? { file, source: path, isLink: false } : [];
      const source = resolve(dirname(path), readlinkSync(path));
      return isWithin(source, root) ? [] : { file, source, isLink: true };
    });
}

/** The files within `limit` that an instruction file imports with `@path`. Code is not searched, as in Claude Code. */
export function importsOf(file: string, limit: string): string[] {
  const text = readFileSync(file, 'utf8').replace(/```[\s\S]*?```|`[^`\n]*`/g, '');
  return [...text.matchAll(/(?<=^|\s)@((?:\\ |[^\s#])+)/g)]
    .map(([, path = '']) => resolve(dirname(file), path.replaceAll('\\ ', ' ')))
    .filter((path) => statsOf(path)?.isFile() && isWithin(path, limit));
}

/** Follows links, as Claude Code does, since skills are often linked from a folder of dotfiles. */
export function filesBeneath(root: string, path: string, above: string[] = []): string[] {
  const stats = LEFT_OUT.test(path) ? null : statsOf(join(root, path));
  if (!stats?.isDirectory()) return stats?.isFile() ? [path] : [];
  const real = realpathSync(join(root, path));
  if (above.includes(real) || isWithin(root, real)) return [];
  return readdirSync(real).flatMap((name) => filesBeneath(root, join(path, name), [...above, real]));
}

/** With the scripts beside each, which it may well load. */
export function scriptsNamedIn(root: string, file: string): string[] {
  const start = basename(file) === '.mcp.json' ? dirname(file) : dirname(dirname(file));
  const isScript = (path: string): boolean => {
    const stats = MADE.test(path) || !isWithin(join(root, path), root) ? null : statsOf(join(root, path));
    return stats?.isFile() === true && (SCRIPT.test(path) || (stats.mode & 0o100) !== 0);
  };
  const words = readFileSync(join(root, file), 'utf8').match(/[^\s"'\\;|&(){}<>=]+/g) ?? [];
  return [...new Set(words)]
    .map((word) => join(start, word.replace(/^\$\w+/, '')))
    .filter(isScript)
    .flatMap((script) => {
      const folder = dirname(script);
      const names = folder === start ? [] : readdirSync(join(root, folder));
      return [script, ...names.map((name) => join(folder, name)).filter(isScript)];
    });
}

/** Null for what cannot be reached, which Claude Code passes over too. */
export function statsOf(path: string): Stats | null {
  try {
    return statSync(path);
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'ENOTDIR', 'ELOOP', 'EACCES', 'ENAMETOOLONG', 'ERR_INVALID_ARG_VALUE')) return null;
    throw error;
  }
}

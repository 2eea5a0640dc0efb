import { lstatSync, readdirSync, readFileSync, readlinkSync, realpathSync, type Stats, statSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import picomatch from 'picomatch';
import * as z from 'zod';
import { ifPresent, isWithin } from '../../system/files.ts';
import { parseJson } from '../../system/json-file.ts';
import type { Environment } from '../../system/project.ts';
import { configFolder } from './sandbox-settings.ts';
import { settingsAt } from './user-settings.ts';

/** Claude Code reads this file from the main checkout, even when it runs in a worktree. */
export const SHARED_SETTINGS = '.claude/settings.local.json';

/** Matches the project files that Claude Code loads by itself: settings and instructions. */
const LOADED = /(^|\/)(\.claude(\/|$)|(CLAUDE(\.local)?\.md|AGENTS\.md|\.mcp\.json)$)/;

/** Matches Claude Code's configuration files, which a task seldom needs to edit. */
const SET_UP = /(^|\/)(\.claude\/|\.mcp\.json$)/;

/** Files that are not configuration: nested worktrees, session schedules, caches and logs. */
const LEFT_OUT = /(^|\/)(\.claude\/(worktrees|scheduled_tasks\.\w+)|\.git|__pycache__|\.DS_Store)$|\.(log|jsonl)$/;

const COMMANDS = /(^|\/)(\.claude\/settings(\.local)?\.json|\.mcp\.json)$/;

/** Matches installed or built files. The project's `setup` command makes them in a worktree. */
const MADE = /(^|\/)(node_modules|\.?venv|vendor|dist|build|target|\.git)\//;

const SCRIPT = /\.(sh|bash|zsh|py|rb|pl|[cm]?[jt]s)$/;

/** Above this many files, assume that a hook or skill has installed packages, and skip those. */
const MAX_FILES = 5000;

/**
 * The files of the checkout at `root` that Claude Code loads or runs and that git does not track. `tracked` and
 * `untracked` are git's lists, in which a wholly untracked folder is one path that ends in a slash.
 */
export function untrackedLoadedFiles(root: string, tracked: string[], untracked: string[]): string[] {
  const isUntracked = (file: string): boolean =>
    untracked.some((path) => path === file || file.startsWith(path.endsWith('/') ? path : `${path}/`));
  // Include the targets of tracked symlinks, since a target may be untracked.
  const targets = tracked
    .filter((path) => LOADED.test(path) && statsOf(join(root, path)))
    .map((path) => realpathSync(join(root, path)))
    .filter((path) => isWithin(path, root))
    .map((path) => relative(root, path));
  const own = untracked.filter((path) => LOADED.test(path)).map((path) => path.replace(/\/$/, ''));
  const files = new Set([...targets, ...own].flatMap((path) => filesBeneath(root, path)));
  // The loop also visits files that it adds to the set, so nested imports are followed.
  for (const file of files) {
    if (file.endsWith('.md')) for (const path of importsOf(join(root, file), root)) files.add(relative(root, path));
    if (COMMANDS.test(file)) for (const script of scriptsNamedIn(root, file)) files.add(script);
  }
  const all = [...files].filter(isUntracked);
  return all.length > MAX_FILES ? all.filter((file) => !MADE.test(file)) : all;
}

/**
 * Tracked Claude Code configuration to copy into a worktree, with uncommitted edits. A link that points outside the
 * checkout gets an absolute target, since a relative one would dangle in a worktree.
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

/** The files that `file` imports with `@path`. Skips Markdown code, and files outside the folder `limit`. */
function importsOf(file: string, limit: string): string[] {
  const text = readFileSync(file, 'utf8').replace(/```[\s\S]*?```|`[^`\n]*`/g, '');
  return [...text.matchAll(/(?<=^|\s)@((?:\\ |[^\s#])+)/g)]
    .map(([, path = '']) => resolve(dirname(file), path.replaceAll('\\ ', ' ')))
    .filter((path) => statsOf(path)?.isFile() && isWithin(path, limit));
}

/** Lists files recursively. Follows symlinks as Claude Code does: skills are often linked. */
export function filesBeneath(root: string, path: string, above: string[] = []): string[] {
  const stats = LEFT_OUT.test(path) ? null : statsOf(join(root, path));
  if (!stats?.isDirectory()) return stats?.isFile() ? [path] : [];
  const real = realpathSync(join(root, path));
  if (above.includes(real) || isWithin(root, real)) return [];
  return readdirSync(real).flatMap((name) => filesBeneath(root, join(path, name), [...above, real]));
}

/** The scripts that a settings file names, plus other scripts in their folders, which the named ones may load. */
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

export const INSTRUCTIONS_FILE = 'CLAUDE.md';
export const SERVERS_FILE = '.mcp.json';

const Servers = z.object({ mcpServers: z.record(z.string(), z.unknown()) }).catch({ mcpServers: {} });

const INSTRUCTIONS = [INSTRUCTIONS_FILE, '.claude/CLAUDE.md', '.claude/rules', 'CLAUDE.local.md'];

/**
 * Collects the instructions that `claude` loads at `root` but would miss in a worktree under `folder`. They come from
 * parent folders, the uncommitted `edited` files, and imports from outside the checkout.
 */
export function outerInstructions(root: string, folder: string, edited: string[], env: Environment): string {
  const excludes = settingsAt(root, env).flatMap(({ claudeMdExcludes }) => claudeMdExcludes.filter(Boolean));
  const isExcluded = picomatch(excludes, { dot: true });
  const above = new Set<string>();
  for (const each of foldersAbove(root).filter((one) => !isWithin(folder, one))) {
    const files = INSTRUCTIONS.flatMap((path) => filesBeneath(each, path)).map((file) => join(each, file));
    const loaded = new Set(files.filter((file) => file.endsWith('.md') && !isWithin(file, configFolder(env))));
    for (const file of loaded) {
      if (isExcluded(file)) continue;
      above.add(file);
      for (const path of importsOf(file, each)) loaded.add(path);
    }
  }
  const section = (title: string, file: string): string => `${title}\n\n${readFileSync(file, 'utf8')}\n`;
  return [
    ...[...above].map((file) => section(`Contents of ${file}:`, file)),
    ...edited
      .flatMap((path) => filesBeneath(root, path))
      .filter((file) => !isExcluded(join(root, file)))
      .map((file) => section(`The user has edited ${file}. This replaces the committed version:`, join(root, file))),
    // Leave these as `@path` imports, so Claude Code still asks before reading outside the project.
    ...[...withImports(root)]
      .filter((file) => !isWithin(file, root))
      .map((file) => `@${file.replaceAll(' ', '\\ ')}\n`),
  ].join('\n');
}

/** The checkout's instruction files outside `.claude/`, with their imports and link targets. */
export function ownInstructions(root: string): string[] {
  return [...withImports(root)]
    .map((file) => realpathSync(file))
    .filter((file) => isWithin(file, root) && !isWithin(file, join(root, '.claude')))
    .map((file) => relative(root, file));
}

/** The MCP servers that the checkout inherits from parent folders but a worktree would not. */
export function outerServers(root: string, folder: string): string {
  const servers = foldersAbove(root)
    .filter((one) => !isWithin(folder, one))
    .flatMap((one) => filesBeneath(one, SERVERS_FILE).map((file) => readFileSync(join(one, file), 'utf8')))
    .flatMap((text) => Object.entries(Servers.parse(parseJson(text.trim())).mcpServers));
  return servers.length > 0 ? JSON.stringify({ mcpServers: Object.fromEntries(servers) }) : '';
}

/** The checkout's top-level instruction files and their imports. Reads none outside `root`. */
function withImports(root: string): Set<string> {
  const paths = [...INSTRUCTIONS, ...(statsOf(join(root, INSTRUCTIONS_FILE)) ? [] : ['AGENTS.md'])];
  const files = new Set(paths.flatMap((path) => filesBeneath(root, path)).map((file) => join(root, file)));
  for (const file of files)
    if (file.endsWith('.md') && isWithin(realpathSync(file), root))
      for (const path of importsOf(file, '/')) files.add(path);
  return files;
}

function foldersAbove(path: string): string[] {
  return dirname(path) === path ? [] : [...foldersAbove(dirname(path)), dirname(path)];
}

/** Like `statSync`, but null for an unreachable path, which Claude Code also skips. */
export function statsOf(path: string): Stats | null {
  return ifPresent(() => statSync(path), 'ELOOP', 'EACCES', 'ENAMETOOLONG', 'ERR_INVALID_ARG_VALUE');
}

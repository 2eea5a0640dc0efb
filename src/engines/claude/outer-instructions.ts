import { readFileSync, realpathSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import picomatch from 'picomatch';
import * as z from 'zod';
import { isWithin } from '../../system/files.ts';
import { parseJson } from '../../system/json-file.ts';
import type { Environment } from '../../system/project.ts';
import { filesBeneath, importsOf, statsOf } from './loaded-files.ts';
import { configFolder } from './sandbox-settings.ts';
import { settingsAt } from './user-settings.ts';

/** Claude Code loads these files from every folder above the one that it starts in. */
export const INSTRUCTIONS_FILE = 'CLAUDE.md';
export const SERVERS_FILE = '.mcp.json';

const Servers = z.object({ mcpServers: z.record(z.string(), z.unknown()) }).catch({ mcpServers: {} });

/** What it always loads from a folder. */
const INSTRUCTIONS = [INSTRUCTIONS_FILE, '.claude/CLAUDE.md', '.claude/rules', 'CLAUDE.local.md'];

/**
 * The instructions that plain `claude` has in the checkout at `root`, and that a worktree beneath `folder` lacks: those
 * of the folders above the checkout, the `edited` files, whose changes are not committed, and imports from outside it.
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
    // As imports, since Claude Code asks the user before it follows one out of a project.
    ...[...withImports(root)]
      .filter((file) => !isWithin(file, root))
      .map((file) => `@${file.replaceAll(' ', '\\ ')}\n`),
  ].join('\n');
}

/** The checkout's instructions outside `.claude/`, with what they import or link to. */
export function ownInstructions(root: string): string[] {
  return [...withImports(root)]
    .map((file) => realpathSync(file))
    .filter((file) => isWithin(file, root) && !isWithin(file, join(root, '.claude')))
    .map((file) => relative(root, file));
}

/** The MCP servers of the folders above the checkout that a worktree beneath `folder` lacks. Empty if there are none. */
export function outerServers(root: string, folder: string): string {
  const servers = foldersAbove(root)
    .filter((one) => !isWithin(folder, one))
    .flatMap((one) => filesBeneath(one, SERVERS_FILE).map((file) => readFileSync(join(one, file), 'utf8')))
    .flatMap((text) => Object.entries(Servers.parse(parseJson(text.trim())).mcpServers));
  return servers.length > 0 ? JSON.stringify({ mcpServers: Object.fromEntries(servers) }) : '';
}

/** The instructions at the top of a checkout and what they import. Nothing outside it is read. */
function withImports(root: string): Set<string> {
  const paths = [...INSTRUCTIONS, ...(statsOf(join(root, INSTRUCTIONS_FILE)) ? [] : ['AGENTS.md'])];
  const files = new Set(paths.flatMap((path) => filesBeneath(root, path)).map((file) => join(root, file)));
  for (const file of files)
    if (file.endsWith('.md') && isWithin(realpathSync(file), root))
      for (const path of importsOf(file, '/')) files.add(path);
  return files;
}

/** The outermost first. */
function foldersAbove(path: string): string[] {
  return dirname(path) === path ? [] : [...foldersAbove(dirname(path)), dirname(path)];
}

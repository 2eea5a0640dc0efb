import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import picomatch from 'picomatch';
import { isWithin } from '../../system/files.ts';
import type { Environment } from '../../system/project.ts';
import { filesBeneath, importsOf } from './loaded-files.ts';
import { configFolder } from './sandbox-settings.ts';
import { settingsAt } from './user-settings.ts';

/** Claude Code loads this file from every folder above the one that it starts in. */
export const INSTRUCTIONS_FILE = 'CLAUDE.md';

/** What it always loads from a folder. */
export const INSTRUCTIONS = [INSTRUCTIONS_FILE, '.claude/CLAUDE.md', '.claude/rules', 'CLAUDE.local.md'];

/**
 * The instructions that plain `claude` has in the checkout at `root`, and that a worktree beneath `folder` lacks: those
 * of the folders above the checkout, and the `edited` files, whose changes are not committed.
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
  ].join('\n');
}

/** The outermost first. */
function foldersAbove(path: string): string[] {
  return dirname(path) === path ? [] : [...foldersAbove(dirname(path)), dirname(path)];
}

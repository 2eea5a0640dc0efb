import { accessSync, constants, readFileSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import type { Variables } from '../../store/environment-files.ts';
import { hasCode, isWithin } from '../../system/files.ts';
import type { Project } from '../../system/project.ts';
import { toolsFolder } from './tools-folder.ts';

/** Each setting of Cargo's that names a folder for what it builds, and its variables, of which the first wins. */
const SETTINGS = [
  { key: 'target-dir', names: ['CARGO_TARGET_DIR', 'CARGO_BUILD_TARGET_DIR'] },
  { key: 'build-dir', names: ['CARGO_BUILD_BUILD_DIR'] },
] as const;

/**
 * Gives a worktree its own folder wherever Cargo would build outside it. Cargo takes two checkouts of one project for the
 * same and goes by the files' times, so in a shared folder `cargo test` runs whichever was built last.
 */
export function withOwnCargoTarget(project: Project, worktree: string, variables: Variables): Variables {
  const home = variables.CARGO_HOME ?? join(variables.HOME ?? '/', '.cargo');
  const configs = [...upFrom(worktree).map((folder) => join(folder, '.cargo')), home]
    .flatMap((folder) => [join(folder, 'config'), join(folder, 'config.toml')])
    .filter(isReadable);
  const own = { ...variables };
  for (const { key, names } of SETTINGS) {
    const setting = new RegExp(`^[^#\\n]*\\b${key}\\s*=\\s*["']([^"']+)`, 'm');
    const [folder] = [
      ...names.flatMap((name) => (variables[name] ? resolve(worktree, variables[name]) : [])),
      ...configs.flatMap((file) => {
        const value = setting.exec(readFileSync(file, 'utf8'))?.[1];
        return value ? resolve(file, '../..', value) : [];
      }),
    ];
    // Not in the worktree, since a project that builds elsewhere may not ignore `target`.
    if (folder && !isWithin(folder, worktree)) own[names[0]] = join(toolsFolder(project, worktree), 'target');
  }
  return own;
}

function upFrom(folder: string): string[] {
  return folder === dirname(folder) ? [folder] : [folder, ...upFrom(dirname(folder))];
}

function isReadable(file: string): boolean {
  try {
    accessSync(file, constants.R_OK);
    return statSync(file).isFile();
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'ENOTDIR', 'EACCES', 'EPERM', 'ELOOP')) return false;
    throw error;
  }
}

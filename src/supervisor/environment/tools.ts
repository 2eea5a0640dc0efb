import { accessSync, chmodSync, constants, existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { readdir, realpath, rm, stat } from 'node:fs/promises';
import { basename, dirname, isAbsolute, join, relative, resolve } from 'node:path';
import type { Variables } from '../../store/environment-files.ts';
import { hasCode, ifPresent, isWithin, writeWhole } from '../../system/files.ts';
import { type Project, worktreesFolder } from '../../system/project.ts';
import { shellWord } from '../../system/shell-word.ts';

/** Returns the folder for a worktree's tools, such as its venv. The folder is outside the worktree. */
export function toolsFolder({ state }: Project, worktree: string): string {
  return join(state, 'tools', basename(worktree));
}

export async function sweepTools(project: Project): Promise<void> {
  for (const name of ifPresent(() => readdirSync(join(project.state, 'tools'))) ?? [])
    if (!existsSync(join(worktreesFolder(project.state), name)))
      await rm(toolsFolder(project, name), { recursive: true, force: true });
}

/** Cargo's build-folder settings, each with its environment variables in order of precedence. */
const SETTINGS = [
  { key: 'target-dir', names: ['CARGO_TARGET_DIR', 'CARGO_BUILD_TARGET_DIR'] },
  { key: 'build-dir', names: ['CARGO_BUILD_BUILD_DIR'] },
] as const;

/**
 * Gives a worktree its own Cargo target folder if Cargo would build outside it. Cargo goes by file
 * times, so with a shared folder `cargo test` would run whichever checkout was built last.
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
    // Build in the worktree's tools folder, since `target` may be missing from `.gitignore`.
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

/** Matches folders of installed packages, whose programs are not the project's own. */
const INSTALLED = /(^|\/)(node_modules|\.?venv|\.[^/]+)\//;

type Link = { name: string; target: string };

/** Caches each PATH folder's symlinks, since every launch and check needs hundreds of them. */
const scanned = new Map<string, { changedAt: number; links: Promise<Link[]> }>();

/**
 * Makes programs that `npm link` or the like point at the operator's checkout run the worktree's
 * copy. Prepends scripts to PATH, since a shell would skip a symlink to a file not yet built.
 */
export async function withLinkedPrograms(project: Project, worktree: string, PATH: string): Promise<string> {
  const own = join(toolsFolder(project, worktree), 'bin');
  const folders = PATH.split(':').filter(isAbsolute);
  const links = await Promise.all(folders.map((folder) => (isWithin(folder, project.state) ? [] : linksIn(folder))));
  const linked = links.flatMap((found, index) =>
    found.filter(
      ({ name, target }) =>
        target.startsWith(`${project.root}/`) &&
        !INSTALLED.test(relative(project.root, target)) &&
        !folders.slice(0, index).some((earlier) => existsSync(join(earlier, name))),
    ),
  );
  for (const { name, target } of linked) {
    const program = join(worktree, relative(project.root, target));
    writeWhole(join(own, name), `#!/bin/sh\nexec ${shellWord(program)} "$@"\n`);
    chmodSync(join(own, name), 0o755);
  }
  return linked.length > 0 ? `${own}:${PATH}` : PATH;
}

/** Lists a folder's symlinks. Like a shell, it ignores unreadable folders and dangling links. */
async function linksIn(folder: string): Promise<Link[]> {
  const stats = await stat(folder).catch(() => null);
  if (!stats) return [];
  const key = `${stats.dev} ${stats.ino}`;
  const known = scanned.get(key);
  if (known?.changedAt === stats.ctimeMs) return known.links;
  const links = scan(folder);
  scanned.set(key, { changedAt: stats.ctimeMs, links });
  return links;
}

async function scan(folder: string): Promise<Link[]> {
  const entries = await readdir(folder, { withFileTypes: true }).catch(() => []);
  const links = entries.filter((entry) => entry.isSymbolicLink());
  return Promise.all(
    links.map(async ({ name }) => ({ name, target: await realpath(join(folder, name)).catch(() => '/') })),
  );
}

import { chmodSync, existsSync } from 'node:fs';
import { readdir, realpath, stat } from 'node:fs/promises';
import { isAbsolute, join, relative } from 'node:path';
import { isWithin, writeWhole } from '../../system/files.ts';
import type { Project } from '../../system/project.ts';
import { toolsFolder } from './tools-folder.ts';

/** What lies in these was installed, and is not the project's own program. */
const INSTALLED = /(^|\/)(node_modules|\.?venv|\.[^/]+)\//;

type Link = { name: string; target: string };

/** The system's folders have hundreds of links, and every launch and check would follow them all. */
const scanned = new Map<string, { changedAt: number; links: Promise<Link[]> }>();

/**
 * PATH, with a stand-in first for each program on it that is a link into the operator's checkout, as `npm link` makes.
 * The stand-in is a script, since a link to a program that the worktree has not built would be passed over.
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
    writeWhole(join(own, name), `#!/bin/sh\nexec '${program.replaceAll("'", `'\\''`)}' "$@"\n`);
    chmodSync(join(own, name), 0o755);
  }
  return linked.length > 0 ? `${own}:${PATH}` : PATH;
}

/** A shell passes over a folder that it cannot read, and a link that leads nowhere. */
async function linksIn(folder: string): Promise<Link[]> {
  const stats = await stat(folder).catch(() => null);
  if (!stats) return [];
  // `/bin` is often `/usr/bin` again.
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

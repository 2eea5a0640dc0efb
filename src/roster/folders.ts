import { readdirSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf, Refusal } from '../protocol/refusal.ts';
import { hasCode, ifPresent } from '../system/files.ts';
import { insideProject } from '../system/inside.ts';
import type { Environment } from '../system/project.ts';

/** The largest public collections hold about a thousand files. Far beyond that, a link has led somewhere else. */
const MAX_ENTRIES = 20_000;

export function ownFolder(projectRoot: string): string {
  return join(projectRoot, '.nexus/agents');
}

/** Apart from the project's own files, because these were written for Claude Code and not to replace a role of ours. */
export function importedFolder(projectRoot: string): string {
  return join(ownFolder(projectRoot), 'imported');
}

export function isImported(path: string): boolean {
  return path.includes(importedFolder('/').concat('/'));
}

export function usersFolder(env: Environment, kind: 'agents' | 'skills'): string | null {
  if (env.CLAUDE_CONFIG_DIR) return join(env.CLAUDE_CONFIG_DIR, kind);
  return env.HOME ? join(env.HOME, '.claude', kind) : null;
}

/**
 * The Markdown files down to `depth` folders beneath one, in a fixed order. Links are followed, each folder once, but in
 * a project's folder never out of that project.
 */
export function markdownFiles(
  folder: string,
  depth = Infinity,
  projectRoot?: string,
): { paths: string[]; faults: string[] } {
  const paths: string[] = [];
  const faults: string[] = [];
  const visited = new Set<string>();
  let entries = 0;

  function visit(current: string, level: number): void {
    try {
      const real = ifPresent(() => realpathSync.native(current));
      if (real === null || visited.has(real) || entries > MAX_ENTRIES) return;
      if (projectRoot) insideProject(projectRoot, current);
      visited.add(real);
      const found = readdirSync(current, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1));
      entries += found.length;
      if (entries > MAX_ENTRIES)
        throw new Refusal(
          'too-many-items',
          `The search stopped here, after ${MAX_ENTRIES} files. Keep other files out of ${folder}.`,
        );
      for (const entry of found) {
        // Names that start with a dot are editors' locks, macOS's resource forks and git's own folder.
        if (entry.name.startsWith('.') || entry.name === 'node_modules') continue;
        const path = join(current, entry.name);
        if (entry.isDirectory() || (entry.isSymbolicLink() && leadsToFolder(path))) {
          if (level < depth) visit(path, level + 1);
        } else if (/\.md$/i.test(entry.name)) add(path, entry.isSymbolicLink());
      }
    } catch (error) {
      faults.push(faultIn(current, error));
    }
  }

  function add(path: string, isLink: boolean): void {
    try {
      paths.push(projectRoot && isLink ? insideProject(projectRoot, path) : path);
    } catch (error) {
      faults.push(faultIn(path, error));
    }
  }

  visit(folder, 0);
  return { paths, faults };
}

export function faultIn(path: string, error: unknown): string {
  const cause = messageOf(error);
  return cause.startsWith(path) ? cause : `${path}: ${cause}`;
}

function leadsToFolder(link: string): boolean {
  try {
    return statSync(link).isDirectory();
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'ENOTDIR', 'ELOOP', 'EACCES')) return false;
    throw error;
  }
}

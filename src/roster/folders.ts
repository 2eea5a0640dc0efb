import { readdirSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { Refusal } from '../protocol/refusal.ts';
import { plain } from '../protocol/text.ts';
import { faultIn, ifPresent, insideProject, readText, reasonOf, statKey } from '../system/files.ts';
import type { Environment } from '../system/project.ts';

/** Searches stop at this many files. A big role collection has 1,000, so reaching this suggests a stray symlink. */
const MAX_ENTRIES = 20_000;

export function ownFolder(projectRoot: string): string {
  return join(projectRoot, '.nexus/agents');
}

/** Imported roles have their own folder, since they must not replace built-in roles of the same name. */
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

/** Lists Markdown files to `depth`, sorted. Follows symlinks, but never out of `projectRoot`. */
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
          `The search for Markdown files stopped after ${MAX_ENTRIES} files. Keep other files out of ${folder}.`,
        );
      for (const entry of found) {
        // Skip dotfiles, such as editors' lock files, macOS's resource forks and `.git`.
        if (entry.name.startsWith('.') || entry.name === 'node_modules') continue;
        const path = join(current, entry.name);
        if (
          entry.isDirectory() ||
          (entry.isSymbolicLink() && ifPresent(() => statSync(path), 'ELOOP', 'EACCES')?.isDirectory())
        ) {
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

/** The file size limit: far larger than any real prompt, yet small enough to read synchronously. */
const MAX_BYTES = 1024 * 1024;

type Entry<Parsed> = { stamp: string | null; parsed: Parsed };

/** Caches parsed files until their stat changes, since roles are reloaded for every new task. */
export class FileCache<Parsed> {
  readonly #groups = new Map<string, Map<string, Entry<Parsed>>>();

  /** Reads a group of files, such as a folder's, and evicts files that have left the group. */
  read(
    group: string,
    paths: string[],
    parse: (text: string, path: string) => Parsed,
    unreadable: (fault: string, path: string, reason: string) => Parsed,
  ): Parsed[] {
    const before = this.#groups.get(group);
    const now = new Map<string, Entry<Parsed>>();
    this.#groups.set(group, now);
    return paths.map((path) => {
      try {
        const stamp = checkedStamp(path);
        const known = before?.get(path);
        const entry = stamp && known?.stamp === stamp ? known : { stamp, parsed: parse(plain(readText(path)), path) };
        now.set(path, entry);
        return entry.parsed;
      } catch (error) {
        return unreadable(faultIn(path, error), path, reasonOf(error));
      }
    });
  }
}

function checkedStamp(path: string): string | null {
  const found = statSync(path, { throwIfNoEntry: false });
  if (!found) throw new Refusal('broken-link', 'The file is a broken symlink. Fix or remove the link.');
  if (!found.isFile()) throw new Refusal('not-a-file', 'This path is not a file. Rename or remove it.');
  if (found.size > MAX_BYTES) throw new Refusal('too-large', 'The file is above the limit of 1 MB. Shorten it.');
  return statKey(found);
}

export type BrokenFile = { path: string; fault: string };

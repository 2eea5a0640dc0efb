import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { ifPresent } from '../system/files.ts';

/** Paths are relative to `.nexus/`. */
export type Listing = { files: string[]; folders: string[] };

export const MEMORY_FOLDER = 'agent-memory';

/** `learned/playbooks/how-to/` and `learned/roles/ROLE/` are the deepest folders that the team writes to. */
const MEMORY_DEPTH = 3;

/**
 * What the team writes beneath a `.nexus/` folder and cannot rebuild from its journal, and the folders that hold it.
 * Links are left out, since git removes only the link.
 */
export function listTeamFiles(nexus: string): Listing {
  const found: Listing = { files: [], folders: [''] };
  visit(nexus, '', 0, found);
  if (found.folders.includes('agents')) visit(nexus, 'agents', 0, found);
  if (found.folders.includes(MEMORY_FOLDER)) visit(nexus, MEMORY_FOLDER, MEMORY_DEPTH, found);
  return { folders: found.folders, files: found.files.filter((file) => isTeamFile(file, found.files)) };
}

function visit(nexus: string, folder: string, depth: number, found: Listing): void {
  for (const entry of ifPresent(() => readdirSync(join(nexus, folder), { withFileTypes: true })) ?? []) {
    const path = join(folder, entry.name);
    if (entry.name.startsWith('.') && entry.name !== '.gitignore') continue;
    if (entry.isFile()) found.files.push(path);
    if (!entry.isDirectory()) continue;
    found.folders.push(path);
    if (depth > 0) visit(nexus, path, depth - 1, found);
  }
}

function isTeamFile(file: string, all: string[]): boolean {
  // Hiring writes a role's routing beside the role. Other routing, and every pattern, is the operator's configuration.
  const routed = /^agent-memory\/routing\/([^/]+)\.yaml$/.exec(file)?.[1];
  if (routed) return all.includes(`agents/${routed}.md`);
  if (/^agent-memory\/playbooks\/[^/]+$/.test(file)) return false;
  // An ignore file brings its folder back, and the Shadow Mind's folder is its switch.
  return /^(agents|agent-memory)\/.*\.md$/i.test(file) || /^agent-memory\/[^/]+\/\.gitignore$/.test(file);
}

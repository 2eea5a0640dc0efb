import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import type { Input } from '../../../protocol/commands.ts';
import { extensionsOf } from '../../../protocol/languages.ts';
import { Refusal } from '../../../protocol/refusal.ts';
import type { Roster } from '../../../roster/contracts.ts';
import { freeName } from '../../../roster/names.ts';
import { builtInNames } from '../../../roster/roles.ts';
import { generatedFile } from '../../../roster/specialist.ts';
import { hasCode, ifPresent, writeWhole } from '../../../system/files.ts';
import { insideProject } from '../../../system/inside.ts';
import type { Draft } from '../records.ts';

/** In the order that they are written: each makes sense without those after it. */
function pathsOf(role: string): [memory: string, role: string, routing: string] {
  return [
    `.nexus/agent-memory/roles/${role}/MEMORY.md`,
    `.nexus/agents/${role}.md`,
    `.nexus/agent-memory/routing/${role}.yaml`,
  ];
}

/** The files of a recruiter's draft, or what the contracts say against it. `used` are names that have a record. */
export function recruit(
  { domain, memory, trial, expected, ...written }: Input<'draft'> & { domain: string },
  { roster, used, projectRoot }: { roster: Roster; used: string[]; projectRoot: string },
): { draft: Draft } | { breaches: string } {
  const taken = [...roster.roles.map(({ name }) => name), ...builtInNames(), ...(roster.disabled ?? []), ...used];
  const wish = `${domain}-${written.access === 'write' ? 'engineer' : 'expert'}`;
  const isTaken = (name: string): boolean =>
    taken.includes(name) || pathsOf(name).some((path) => existsSync(join(projectRoot, path)));
  const role = freeName(wish, [wish], isTaken);
  const made = generatedFile({ ...written, name: role, domains: [domain, ...written.domains] }, roster);
  if ('breaches' in made) return made;
  const [memoryPath, rolePath, routingPath] = pathsOf(role);
  // A writer is routed by its domains alone: as a reviewer it could approve its own edits.
  const reviewed = written.access === 'read' ? extensionsOf(domain).map((extension) => `**/*.${extension}`) : [];
  const files = [
    { path: memoryPath, text: `${memory}\n` },
    { path: rolePath, text: made.text },
    ...(reviewed.length > 0 ? [{ path: routingPath, text: stringify({ languages: { [role]: reviewed } }) }] : []),
  ];
  return { draft: { role, prompt: made.prompt, files, trial, expected } };
}

/** Safe to repeat after a crash. It overwrites nothing. */
export function writeRecruit({ files }: Draft, projectRoot: string): void {
  for (const { path, text } of files) {
    const there = contentOf(insideProject(projectRoot, join(projectRoot, path)));
    if (there === null) writeWhole(join(projectRoot, path), text);
    else if (there !== text) throw new Refusal('file-exists', `${path} exists, and is left as it is. Move it away.`);
  }
}

/** Takes back what `writeRecruit` wrote, and nothing else. */
export function removeRecruit({ files }: Draft, projectRoot: string): void {
  for (const { path, text } of files.toReversed())
    if (contentOf(join(projectRoot, path)) === text) rmSync(join(projectRoot, path));
}

/** What cannot be read as a file is not ours, and so counts as other content. */
function contentOf(path: string): string | null {
  try {
    return ifPresent(() => readFileSync(path, 'utf8'));
  } catch (error) {
    if (hasCode(error, 'EISDIR', 'EACCES', 'ELOOP')) return '';
    throw error;
  }
}

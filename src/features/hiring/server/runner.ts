import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import type { Input } from '../../../protocol/commands.ts';
import { extensionsOf } from '../../../protocol/languages.ts';
import { messageOf, Refusal } from '../../../protocol/refusal.ts';
import { checkNewRole, type Roster } from '../../../roster/contracts.ts';
import { freeName } from '../../../roster/names.ts';
import { builtInNames } from '../../../roster/roles.ts';
import { generatedFile } from '../../../roster/specialist.ts';
import type { Runtime } from '../../../supervisor/runtime.ts';
import type { Team } from '../../../supervisor/team.ts';
import { hasCode, ifPresent, insideProject, writeWhole } from '../../../system/files.ts';
import type { RoleDraft } from '../records.ts';
import { toRegister } from '../rules/hires.ts';
import { survey } from './survey.ts';

/** Returns a callback that writes accepted roles' files and, after each goal, rescores the need for new roles. */
export function hiringRunner({ team, jobs }: Runtime): () => void {
  let surveyed = 0;
  return () => {
    for (const { id, draft } of toRegister(team.state))
      if (draft) team.decide('registered', { id, fault: register(team, draft) });
    const { goalEndedAt } = team.state.hiring;
    if (goalEndedAt === surveyed) return;
    jobs.start(['survey'], async () => {
      surveyed = goalEndedAt;
      // Only log a git error, since the repository's languages are counted again after the next goal.
      const shares = await survey(team.checkout()).catch((error: unknown) => console.error(error));
      if (shares) team.decide('surveyed', { shares });
    });
  };
}

/** Writes a role's files and checks that the role loads. On failure, removes them all and returns the error message. */
function register(team: Team, draft: RoleDraft): string | null {
  const { settings, project } = team;
  try {
    settings.writeForOperator(() => writeRecruit(draft, project.root));
    const role = settings.roster.roles.find(({ name }) => name === draft.role);
    const isOurs = role && draft.files.some(({ path }) => role.path?.endsWith(path));
    const faults = [
      ...(isOurs ? checkNewRole(role, settings.roster) : [{ problem: `${draft.role} does not load from its file.` }]),
      ...settings.routingFaults.filter((fault) => fault.includes(draft.role)).map((problem) => ({ problem })),
    ];
    if (faults.length > 0) throw new Refusal('invalid-role', faults.map(({ problem }) => problem).join(' '));
    return null;
  } catch (error) {
    removeRecruit(draft, project.root);
    team.reloadRoles();
    return messageOf(error);
  }
}

/** A new role's files, in the order that they are written. Each is valid even if the later ones are missing. */
function pathsOf(role: string): [memory: string, role: string, routing: string] {
  return [
    `.nexus/agent-memory/roles/${role}/MEMORY.md`,
    `.nexus/agents/${role}.md`,
    `.nexus/agent-memory/routing/${role}.yaml`,
  ];
}

/** Builds a drafted role's files, or returns its validation errors. `used` lists reserved names. */
export function recruit(
  { domain, memory, trial, expected, ...written }: Input<'draft'> & { domain: string },
  { roster, used, projectRoot }: { roster: Roster; used: string[]; projectRoot: string },
): { draft: RoleDraft } | { breaches: string } {
  const taken = [...roster.roles.map(({ name }) => name), ...builtInNames(), ...(roster.disabled ?? []), ...used];
  const wish = `${domain}-${written.access === 'write' ? 'engineer' : 'expert'}`;
  const isTaken = (name: string): boolean =>
    taken.includes(name) || pathsOf(name).some((path) => existsSync(join(projectRoot, path)));
  const role = freeName(wish, [wish], isTaken);
  const made = generatedFile({ ...written, name: role, domains: [domain, ...written.domains] }, roster);
  if ('breaches' in made) return made;
  const [memoryPath, rolePath, routingPath] = pathsOf(role);
  // Only a read-only role may review a language, since a writer could approve its own edits.
  const reviewed = written.access === 'read' ? extensionsOf(domain).map((extension) => `**/*.${extension}`) : [];
  const files = [
    { path: memoryPath, text: `${memory}\n` },
    { path: rolePath, text: made.text },
    ...(reviewed.length > 0 ? [{ path: routingPath, text: stringify({ languages: { [role]: reviewed } }) }] : []),
  ];
  return { draft: { role, prompt: made.prompt, files, trial, expected } };
}

/** Writes a draft's files. It never overwrites a file, and is safe to repeat after a crash. */
export function writeRecruit({ files }: RoleDraft, projectRoot: string): void {
  for (const { path, text } of files) {
    const there = contentOf(insideProject(projectRoot, join(projectRoot, path)));
    if (there === null) writeWhole(join(projectRoot, path), text);
    else if (there !== text) throw new Refusal('file-exists', `${path} exists. Move it away to add the role.`);
  }
}

/** Removes a draft's files, except any edited since they were written. */
export function removeRecruit({ files }: RoleDraft, projectRoot: string): void {
  for (const { path, text } of files.toReversed())
    if (contentOf(join(projectRoot, path)) === text) rmSync(join(projectRoot, path));
}

/** Returns null for a missing file, and '' for an unreadable one so that callers leave it alone. */
function contentOf(path: string): string | null {
  try {
    return ifPresent(() => readFileSync(path, 'utf8'));
  } catch (error) {
    if (hasCode(error, 'EISDIR', 'EACCES', 'ELOOP')) return '';
    throw error;
  }
}

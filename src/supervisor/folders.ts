import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { keeperOf } from '../protocol/member.ts';
import { Refusal } from '../protocol/refusal.ts';
import { fingerprint } from '../system/digest.ts';
import { resolveLinks } from '../system/files.ts';
import { expandHome } from '../system/project.ts';
import type { Team } from './team.ts';

/**
 * Where work is done in place, with no worktree: a member's folder as the config spells it, and then its extra ones.
 * With none it is the project folder itself.
 */
export function foldersOf({ project, env, settings }: Team, folder: string | undefined): [string, ...string[]] {
  if (folder === undefined) return [project.root];
  const locate = (path: string): string => resolveLinks(resolve(project.root, expandHome(path, env)));
  return [locate(folder), ...(keeperOf(settings.config, folder)?.extraFolders ?? []).map(locate)];
}

/** Changes when a file in any of those folders does. */
export async function fingerprintOf(team: Team, folder: string | undefined): Promise<string> {
  return (await Promise.all(requireFolders(team, folder).map((path) => fingerprint(path)))).join('');
}

export function requireFolders(team: Team, folder: string | undefined): [string, ...string[]] {
  const folders = foldersOf(team, folder);
  const missing = folders.find((path) => !statSync(path, { throwIfNoEntry: false })?.isDirectory());
  if (missing)
    throw new Refusal('not-a-folder', `${missing} is not a folder. Correct it under members in .nexus/config.json.`);
  return folders;
}

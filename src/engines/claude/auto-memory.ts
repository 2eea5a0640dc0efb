import { lstatSync, readdirSync } from 'node:fs';
import { dirname, isAbsolute, join, relative } from 'node:path';
import { ifPresent, isWithin, resolveLinks } from '../../system/files.ts';
import { sharedGitFolder } from '../../system/repository.ts';
import type { Launch } from '../engine.ts';
import { configFolder } from './sandbox-settings.ts';
import { settingsAt } from './user-settings.ts';

// All worktrees of a repository share one auto-memory, which the operator's next plain `claude` loads.

type Place = Pick<Launch, 'projectRoot' | 'cwd' | 'env'>;

/** Each project's auto-memory is the folder `memory` in one of this folder's. */
export function projectsFolder({ env }: Place): string {
  return join(configFolder(env), 'projects');
}

/** Subagents' memory, and an auto-memory that the user has moved. */
export function otherMemoryFolders({ projectRoot, cwd, env }: Place): string[] {
  const moved = settingsAt(projectRoot, env)
    .flatMap(({ autoMemoryDirectory }) => autoMemoryDirectory?.replace(/^~(?=\/)/, () => env.HOME ?? '~') ?? [])
    .filter((folder) => isAbsolute(folder) && !isWithin(cwd, folder));
  return [join(configFolder(env), 'agent-memory'), ...moved];
}

/** `path` has its links resolved. On macOS another letter case is the same file. */
export function isAutoMemory(path: string, place: Place): boolean {
  const file = path.toLowerCase();
  const real = (folder: string): string => resolveLinks(folder).toLowerCase();
  return (
    /^(?!\.\.\/)[^/]+\/memory\//.test(relative(real(projectsFolder(place)), file)) ||
    otherMemoryFolders(place).some((folder) => isWithin(file, real(folder)))
  );
}

/** A session writes its transcript a moment before or after the file. */
const TRANSCRIPT_LAG_MS = 5000;

/** The project's memory files written after `since`. None if a session of the project's other than `ours` has been at work. */
export function changedMemory(place: Place, since: number, ours: string[]): string[] {
  const after = (time: number, folder: string, recursive = false): string[] =>
    (ifPresent(() => readdirSync(folder, { recursive, encoding: 'utf8' })) ?? [])
      .map((name) => join(folder, name))
      .filter((file) => {
        const stats = lstatSync(file, { throwIfNoEntry: false });
        return stats?.isFile() && stats.mtimeMs > time;
      });
  const folderFor = (path: string): string => join(projectsFolder(place), path.replace(/[^a-zA-Z0-9]/g, '-'));
  const shared = sharedGitFolder(place.projectRoot);
  const main = shared?.endsWith('/.git') ? dirname(shared) : place.projectRoot;
  const folders = [join(folderFor(main), 'memory'), ...otherMemoryFolders(place)];
  const changed = folders.flatMap((folder) => after(since, folder, true));
  if (changed.length === 0) return [];
  const isTheirsAtWork = (ifPresent(() => readdirSync(projectsFolder(place))) ?? [])
    .map((name) => join(projectsFolder(place), name))
    .filter((folder) => [main, place.projectRoot].some((path) => folder.startsWith(folderFor(path))))
    .flatMap((folder) => after(since - TRANSCRIPT_LAG_MS, folder))
    .some((file) => file.endsWith('.jsonl') && !ours.includes(file));
  return isTheirsAtWork ? [] : changed;
}

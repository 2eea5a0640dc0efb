import { lstatSync, readdirSync } from 'node:fs';
import { dirname, isAbsolute, join, relative } from 'node:path';
import { ifPresent, isWithin, namesIn, resolveLinks } from '../../system/files.ts';
import { sharedGitFolder } from '../../system/project.ts';
import type { Launch } from '../engine.ts';
import { configFolder } from './sandbox-settings.ts';
import { settingsAt } from './user-settings.ts';

// All worktrees of a repository share one auto-memory, which the operator's own `claude` also loads.

type Place = Pick<Launch, 'projectRoot' | 'cwd' | 'env'>;

export function projectsFolder({ env }: Place): string {
  return join(configFolder(env), 'projects');
}

/** The folders of subagent memory, and of an auto-memory that the user has relocated. */
export function otherMemoryFolders({ projectRoot, cwd, env }: Place): string[] {
  const moved = settingsAt(projectRoot, env)
    .flatMap(({ autoMemoryDirectory }) => autoMemoryDirectory?.replace(/^~(?=\/)/, () => env.HOME ?? '~') ?? [])
    .filter((folder) => isAbsolute(folder) && !isWithin(cwd, folder));
  return [join(configFolder(env), 'agent-memory'), ...moved];
}

/** `path` must have its links resolved. Letter case is ignored, as macOS ignores it. */
export function isAutoMemory(path: string, place: Place): boolean {
  const file = path.toLowerCase();
  const real = (folder: string): string => resolveLinks(folder).toLowerCase();
  return (
    /^(?!\.\.\/)[^/]+\/memory\//.test(relative(real(projectsFolder(place)), file)) ||
    otherMemoryFolders(place).some((folder) => isWithin(file, real(folder)))
  );
}

/** A session writes its transcript within this time of writing a memory file. */
const TRANSCRIPT_LAG_MS = 5000;

/** Auto-memory files written after `since`. Empty if one of the user's own sessions could have written them. */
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
  const isUserActive = namesIn(projectsFolder(place))
    .map((name) => join(projectsFolder(place), name))
    .filter((folder) => [main, place.projectRoot].some((path) => folder.startsWith(folderFor(path))))
    .flatMap((folder) => after(since - TRANSCRIPT_LAG_MS, folder))
    .some((file) => file.endsWith('.jsonl') && !ours.includes(file));
  return isUserActive ? [] : changed;
}

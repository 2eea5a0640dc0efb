import { lstatSync, readdirSync } from 'node:fs';
import { dirname, isAbsolute, join, relative } from 'node:path';
import { ifPresent, isWithin, namesIn, resolveLinks } from '../../system/files.ts';
import { sharedGitFolder } from '../../system/project.ts';
import type { Launch } from '../engine.ts';
import { configFolder } from './sandbox-settings.ts';
import { settingsAt } from './user-settings.ts';

// Auto-memory is the notes that Claude Code saves. Agents share it with the operator's own `claude`.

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

/** Whether `path` is in Claude Code's saved memory. Ignores case, as macOS does. Resolve symlinks before calling. */
export function isAutoMemory(path: string, place: Place): boolean {
  const file = path.toLowerCase();
  const real = (folder: string): string => resolveLinks(folder).toLowerCase();
  return (
    /^(?!\.\.\/)[^/]+\/memory\//.test(relative(real(projectsFolder(place)), file)) ||
    otherMemoryFolders(place).some((folder) => isWithin(file, real(folder)))
  );
}

/** Claude Code updates its transcript at most this long before or after writing a memory file. */
const TRANSCRIPT_LAG_MS = 5000;

/** Memory files changed after `since`. Empty if the operator's own `claude` also ran in that time. */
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

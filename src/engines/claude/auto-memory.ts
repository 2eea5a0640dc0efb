import { isAbsolute, join, relative } from 'node:path';
import { isWithin, resolveLinks } from '../../system/files.ts';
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

import { existsSync, readdirSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { ifPresent } from '../../system/files.ts';
import { type Project, worktreesFolder } from '../../system/project.ts';

/** For what a worktree's environment needs that is no file of the project's. */
export function toolsFolder({ state }: Project, worktree: string): string {
  return join(state, 'tools', basename(worktree));
}

/** Removes those whose worktrees are gone. */
export async function sweepTools(project: Project): Promise<void> {
  for (const name of ifPresent(() => readdirSync(join(project.state, 'tools'))) ?? [])
    if (!existsSync(join(worktreesFolder(project.state), name)))
      await rm(toolsFolder(project, name), { recursive: true, force: true });
}

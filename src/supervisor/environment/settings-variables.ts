import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { SHARED_SETTINGS } from '../../engines/claude/loaded-files.ts';
import { settingsAt } from '../../engines/claude/user-settings.ts';
import type { Variables } from '../../store/environment-files.ts';
import { isWithin } from '../../system/files.ts';
import { packagePath } from '../../system/package.ts';
import type { Project } from '../../system/project.ts';
import { realPlace, redirect } from './redirect.ts';

/**
 * Claude Code sets the `env` of the user's settings over the environment that we give it. These are the variables there
 * that point into the operator's checkout, turned to the worktree at `top`.
 */
export function settingsVariables({ root, state }: Project, top: string, cwd: string, env: Variables): Variables {
  // What we pass holds before the folder is trusted, so none of it may come from a file that a clone could have brought.
  const isLocalTheirs = !existsSync(join(top, SHARED_SETTINGS));
  const theirs: Variables = {};
  for (const { scope, file, env: set } of settingsAt(cwd, env).reverse())
    for (const [name, value] of Object.entries(set))
      if (scope === 'user' || (scope === 'project' && isLocalTheirs && !isWithin(file, top)))
        theirs[name] = String(value);
      else delete theirs[name];
  const onlyIfThere = isWithin(realPlace(env.HOME ?? '/'), root);
  const moved = redirect(theirs, [
    { from: state, to: state },
    { from: root, to: top, onlyIfThere },
  ]);
  if (moved.PATH) moved.PATH = `${packagePath('hooks/stand-ins')}:${moved.PATH}`;
  return Object.fromEntries(Object.entries(moved).filter(([name, value]) => value !== theirs[name]));
}

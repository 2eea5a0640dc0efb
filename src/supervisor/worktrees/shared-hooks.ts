import { cpSync, existsSync, lstatSync, mkdirSync, readdirSync, readFileSync, readlinkSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { OPERATOR } from '../../protocol/agent.ts';
import { visible } from '../../protocol/text.ts';
import { ifPresent } from '../../system/files.ts';
import { sharedGitFolder } from '../../system/project.ts';
import type { Runtime } from '../runtime.ts';

// All worktrees share the operator's `.git/hooks`, and tools such as `pre-commit install` write
// there directly. So we keep a backup, and restore any hook that the team's work changes.

/** Matches the suffixes that hook installers add when they rename an existing hook. */
const SET_ASIDE = /\.(legacy|old|backup)$/;

/**
 * Restores each git hook that now points into the team's state folder or changed during a setup.
 * Any other change is assumed to be the operator's, and is backed up.
 */
export function keepHooks({ team, runs }: Runtime): void {
  const { root, state } = team.project;
  const shared = sharedGitFolder(root);
  if (!shared) return;
  const [theirs, copy] = [join(shared, 'hooks'), join(state, 'hooks-backup')];
  const hasCopy = existsSync(copy);
  mkdirSync(copy, { recursive: true });
  const names = new Set([theirs, copy].flatMap((folder) => ifPresent(() => readdirSync(folder)) ?? []));
  const changed = [...names].filter(
    (name) => !name.endsWith('.sample') && contentOf(join(theirs, name)) !== contentOf(join(copy, name)),
  );
  const isSettingUp = runs.all.some((run) => run.kind === 'setup' && run.state === 'running');
  const isOurs = (name: string): boolean =>
    hasCopy && (isSettingUp || contentOf(join(theirs, name.replace(SET_ASIDE, ''))).includes(`${state}/`));
  const ours = changed.filter(isOurs);
  const displaced = join(state, 'hooks-displaced');
  for (const name of changed) {
    if (ours.includes(name)) {
      // Keep the replaced version, in case it was the operator's own edit.
      mirror(name, theirs, displaced);
      mirror(name, copy, theirs);
    } else mirror(name, theirs, copy);
  }
  if (ours.length === 0) return;
  const text = `Your git hooks were changed from a worktree, or while a setup ran, and have been restored as you had them: ${visible(ours.sort().join(', '))}. The replaced versions are in ${displaced}.`;
  team.decide('noteOnce', { to: OPERATOR, text });
}

function mirror(name: string, from: string, to: string): void {
  rmSync(join(to, name), { recursive: true, force: true });
  if (contentOf(join(from, name)))
    cpSync(join(from, name), join(to, name), { recursive: true, verbatimSymlinks: true });
}

function contentOf(path: string): string {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (!stats) return '';
  if (stats.isSymbolicLink()) return `link ${readlinkSync(path)}`;
  return `${stats.mode} ${stats.isFile() ? readFileSync(path, 'utf8') : ''}`;
}

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Answer } from '../protocol/answers.ts';
import { Refusal } from '../protocol/refusal.ts';
import { usersFolder } from '../roster/folders.ts';
import { ifPresent, writeWhole } from '../system/files.ts';
import { packagePath } from '../system/package.ts';
import type { Environment } from '../system/project.ts';

/** Installs the skill that lets the operator's Claude Code give goals to the team. Never overwrites an edited copy. */
export function installSkill(env: Environment): Answer<{ path: string }> {
  const folder = usersFolder(env, 'skills');
  if (!folder)
    throw new Refusal('no-home', "Neither HOME nor CLAUDE_CONFIG_DIR is set, so Claude Code's folder is unknown.");
  const path = join(folder, 'nexus-team/SKILL.md');
  const ours = readFileSync(packagePath('skill/SKILL.md'), 'utf8');
  if ((ifPresent(() => readFileSync(path, 'utf8')) ?? ours) !== ours)
    throw new Refusal(
      'file-exists',
      `${path} differs from this release's version, so it was not changed. Delete it, then install again.`,
    );
  writeWhole(path, ours);
  return { data: { path }, text: `Installed ${path}. To use the skill, tell Claude Code "use the team to …".` };
}

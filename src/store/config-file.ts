import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import { Config } from '../protocol/config.ts';
import { Refusal } from '../protocol/refusal.ts';
import { RoleOverrides } from '../protocol/role.ts';
import { withoutSetting, withSetting } from '../system/edit-settings.ts';
import { insideProject, readIfPresent, readText, resolveLinks, writeWhole } from '../system/files.ts';
import { readJsonFile } from '../system/json-file.ts';
import { packagePath } from '../system/package.ts';
import { NEXUS_IGNORE } from '../system/project.ts';

export function configFile(projectRoot: string): string {
  return insideProject(projectRoot, join(projectRoot, '.nexus/config.json'));
}

export function readConfig(projectRoot: string): Config {
  return readJsonFile(configFile(projectRoot), Config);
}

/** Creates the missing parts of `.nexus/` and sets the given commands, or removes the empty ones. The rest is kept. */
export function initProject(projectRoot: string, commands: Record<string, string>): string {
  const folder = join(projectRoot, '.nexus');
  const file = configFile(projectRoot);
  mkdirSync(join(folder, 'agents'), { recursive: true });
  if (!existsSync(join(folder, '.gitignore'))) writeWhole(join(folder, '.gitignore'), NEXUS_IGNORE);
  if (Object.keys(commands).length > 0 || !existsSync(file)) {
    // Refuse a broken file before editing it.
    readJsonFile(file, z.looseObject({}));
    const written = existsSync(file) ? readText(file) : '{}\n';
    const edited = Object.entries(commands).reduceRight(
      (text, [key, command]) => (command ? withSetting(text, key, command) : withoutSetting(text, key)),
      written,
    );
    writeWhole(resolveLinks(file), edited);
  }
  return folder;
}

/** Reads only `roles` from the config, so that roles can be listed when the rest is invalid. Empty on an error. */
export function readRoleOverrides(projectRoot: string): RoleOverrides {
  try {
    return readJsonFile(configFile(projectRoot), z.object({ roles: RoleOverrides.default({}) })).roles;
  } catch (error) {
    if (error instanceof Refusal) return {};
    throw error;
  }
}

export function installHook(path: string): void {
  if (isOurHook(path)) return;
  if (readIfPresent(path) !== null)
    throw new Refusal(
      'file-exists',
      `The git hook ${path} exists, and was not overwritten. To check role files at each commit, add the line \`nexus-tui roles check || exit\` to it.`,
    );
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, readFileSync(packagePath('hooks/pre-commit')), { mode: 0o755, flag: 'wx' });
}

export function isOurHook(path: string): boolean {
  return readIfPresent(path) === readFileSync(packagePath('hooks/pre-commit'), 'utf8');
}

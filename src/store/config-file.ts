import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { Config } from '../protocol/config.ts';
import { resolveLinks, writeWhole } from '../system/files.ts';
import { insideProject } from '../system/inside.ts';
import { readJsonFile } from '../system/json-file.ts';
import { NEXUS_IGNORE } from '../system/project.ts';

export function configFile(projectRoot: string): string {
  return insideProject(projectRoot, join(projectRoot, '.nexus/config.json'));
}

export function readConfig(projectRoot: string): Config {
  return readJsonFile(configFile(projectRoot), Config);
}

/** Creates what is missing of `.nexus/`, and sets the commands that are given. All else that the user wrote stays. */
export function initProject(projectRoot: string, commands: Record<string, string>): string {
  const folder = join(projectRoot, '.nexus');
  const file = configFile(projectRoot);
  mkdirSync(join(folder, 'agents'), { recursive: true });
  if (!existsSync(join(folder, '.gitignore'))) writeWhole(join(folder, '.gitignore'), NEXUS_IGNORE);
  if (Object.keys(commands).length > 0 || !existsSync(file)) {
    const written = readJsonFile(file, z.looseObject({}));
    writeWhole(resolveLinks(file), `${JSON.stringify({ ...written, ...commands }, null, 2)}\n`);
  }
  return folder;
}

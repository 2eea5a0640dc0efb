import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { isWithin } from '../../system/files.ts';
import type { Launch } from '../engine.ts';
import { statsOf } from './loaded-files.ts';
import { configFolder } from './sandbox-settings.ts';

/** Such a skill runs in a subagent and begins no turn, or cannot be run by a prompt at all. */
const NOT_A_PROMPT = /^(context:\s*["']?fork|user-invocable:\s*["']?false)/m;

/**
 * Whether the text begins with a skill or a command of the user's, the project's or a plugin's. One with the name of a
 * built-in command takes its place, and no built-in has a colon, so none of those can be run this way.
 */
export function callsSkill(text: string, { top, cwd, env }: Pick<Launch, 'top' | 'cwd' | 'env'>): boolean {
  const name = /^\/([\p{L}\p{N}][\p{L}\p{N}_.:-]*)(\s|$)/u.exec(text)?.[1];
  if (!name) return false;
  if (/:./.test(name)) return true;
  const folders = [configFolder(env)];
  for (let folder = cwd; isWithin(folder, top) && folder !== '/'; folder = dirname(folder))
    folders.push(join(folder, '.claude'));
  const file = folders
    .flatMap((folder) => [join(folder, 'skills', name, 'SKILL.md'), join(folder, 'commands', `${name}.md`)])
    .find((path) => statsOf(path)?.isFile());
  return file !== undefined && !NOT_A_PROMPT.test(readFileSync(file, 'utf8'));
}

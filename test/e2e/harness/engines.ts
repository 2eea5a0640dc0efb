import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { packagePath } from '../../../src/system/package.ts';
import { seedCodexHome } from './codex-home.ts';
import { seedGeminiHome } from './gemini-home.ts';
import { createTeam, type TeamOptions } from './team.ts';

/** A team that also has the Codex and Gemini CLI of our node_modules, each seeded to reach only its scripted model. */
export async function createMixedTeam(options: TeamOptions & { profiles?: (modelUrl: string) => object } = {}) {
  const { check, profiles, ...rest } = options;
  const team = await createTeam(rest);
  const { home, root, model } = team;
  for (const name of ['codex', 'gemini'])
    symlinkSync(packagePath('node_modules/.bin', name), join(team.top, 'bin', name));
  Object.assign(
    team.env,
    seedCodexHome({ home, modelUrl: model.url, trusted: options.trusted === false ? [] : [root] }),
    seedGeminiHome({
      home,
      modelUrl: model.url,
      allow: options.allow ?? ['run_shell_command', 'write_file', 'replace'],
    }),
  );
  if (profiles) team.write({ '.config/nexus-tui/config.json': JSON.stringify({ engines: profiles(model.url) }) }, home);
  if (check) await team.cli('init', '--check', check);
  return team;
}

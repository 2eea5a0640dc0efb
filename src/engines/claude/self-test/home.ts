import { basename, join } from 'node:path';
import * as z from 'zod';
import { writeWhole } from '../../../system/files.ts';
import { readJsonFile } from '../../../system/json-file.ts';
import { seedOfflineHome } from '../offline-home.ts';
import { settingsAt } from '../user-settings.ts';

/** Settings that run a program, or choose an account or a model. */
const UNSAFE_SETTING = /^(hooks|agent|model)$|Plugins?|Marketplaces?|Helper|Refresh|Export|Wrapper|^forceLogin/;

const ENGINES_VARIABLE = /^(ANTHROPIC|CLAUDE|AWS|NEXUS)/;

const Raw = z.looseObject({ env: z.record(z.string(), z.unknown()).catch({}) });
const Command = z.object({ command: z.string() });

/**
 * Seeds `folder` as a home and project for the self-test, and gives its environment. It has the user's settings and
 * switches, but none of their logins, hooks, plugins or MCP servers. Managed policies apply by themselves.
 */
export function seedTestHome(
  folder: string,
  modelUrl: string,
  root: string,
  env: Record<string, string>,
): { project: string; env: Record<string, string> } {
  const project = join(folder, 'project');
  const offline = seedOfflineHome({ home: folder, modelUrl, trusted: [project], allow: [] });
  const copies: Record<string, object> = {};
  for (const { file, scope } of settingsAt(root, env).reverse()) {
    if (scope === 'managed') continue;
    const name = basename(file);
    const { env: variables, ...rest } = readJsonFile(file, Raw);
    const safe = Object.entries(rest).filter(
      ([key, value]) => !UNSAFE_SETTING.test(key) && !Command.safeParse(value).success,
    );
    const copy = join(scope === 'user' ? folder : project, '.claude', name);
    copies[copy] = { ...copies[copy], ...Object.fromEntries(safe), env: filtered(variables, isSwitch) };
  }
  // Claude Code would otherwise add a URL handler and a git ignore rule to the user's home.
  for (const [file, settings] of Object.entries(copies))
    writeWhole(file, JSON.stringify({ ...settings, disableDeepLinkRegistration: 'disable' }));
  writeWhole(join(folder, 'gitconfig'), `[core]\nexcludesFile = ${JSON.stringify(join(folder, 'gitignore'))}\n`);
  return {
    project,
    env: {
      ...filtered(env, (name, value) => !ENGINES_VARIABLE.test(name) || isSwitch(name, value)),
      ...offline,
      // A version manager's shim finds the program by it.
      HOME: env.HOME ?? folder,
      XDG_CACHE_HOME: folder,
      GIT_CONFIG_GLOBAL: join(folder, 'gitconfig'),
      // Otherwise a policy's gateway or cloud provider would replace our model.
      CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST: '1',
    },
  };
}

/** A flag or a number is no key, address or program. */
function isSwitch(name: string, value: string): boolean {
  return /^(\d+|true|false)$/.test(value) && !name.startsWith('CLAUDE_CODE_USE_');
}

function filtered(variables: object, keeps: (name: string, value: string) => boolean): Record<string, string> {
  return Object.fromEntries(Object.entries(variables).filter(([name, value]) => keeps(name, String(value))));
}

import { readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import type { Environment } from '../../system/project.ts';
import { filesBeneath } from './loaded-files.ts';
import { configFolder } from './sandbox-settings.ts';
import { disablesHooks, settingsAt } from './user-settings.ts';

const WHY =
  'disableAllHooks keeps these hooks off in plain `claude`. An agent needs hooks to work, and Claude Code cannot turn on only ours, so yours would run in agents too. To keep them off, answer no and remove them.';

/** A skill, command or subagent whose front matter has hooks of its own. */
const DECLARES_HOOKS = /^---\r?\n(?:(?!---).*\r?\n)*?hooks:/;

/** The user's hooks that `disableAllHooks` keeps off in `folder`, and that would run in an agent. Null if there are none. */
export function disabledHooks(folder: string, env: Environment): { where: string; shown: object } | null {
  const layers = settingsAt(folder, env);
  const off = disablesHooks(layers);
  // We cannot turn on what a policy turns off.
  if (!off || off.scope === 'managed') return null;
  const own = layers.filter(({ scope }) => scope !== 'managed');
  const enabled: Record<string, unknown> = Object.assign({}, ...own.map((each) => each.enabledPlugins).reverse());
  const found = {
    hooks: own.map(({ hooks }) => hooks).filter((hooks) => Object.keys(hooks).length > 0),
    'any hooks of these plugins': Object.keys(enabled).filter((name) => enabled[name]),
    'the hooks in these files': [configFolder(env), join(folder, '.claude')].flatMap((root) =>
      ['skills', 'commands', 'agents']
        .flatMap((kind) => filesBeneath(root, kind))
        .filter((file) => file.endsWith('.md') && DECLARES_HOOKS.test(readFileSync(join(root, file), 'utf8'))),
    ),
  };
  const listed = Object.entries(found).filter(([, items]) => items.length > 0);
  if (listed.length === 0) return null;
  const file = off.scope === 'user' ? off.file : relative(off.folder, off.file);
  return {
    where: `${file}, including the hooks that its disableAllHooks turns off`,
    shown: { why: WHY, ...Object.fromEntries(listed) },
  };
}

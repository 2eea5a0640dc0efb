import { existsSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { Refusal } from '../../protocol/refusal.ts';
import type { Environment } from '../../system/project.ts';
import { filesBeneath } from './loaded-files.ts';
import { configFolder, MANAGED } from './sandbox-settings.ts';
import { disablesHooks, settingsAt, type UserSettings } from './user-settings.ts';

const NO_HOOKS = "so an agent's tool calls could not be checked or counted";
const NO_SYSCALLS = 'so an agent would have no syscalls (the team tools)';

/**
 * Throws if Claude Code's settings would disable our hooks or our MCP server. A policy that is not
 * in a file, such as a device profile, is detected only after the agent starts.
 */
export function requirePolicyAllows(folder: string, env: Environment, managed = MANAGED): void {
  const fault = faultIn(settingsAt(folder, env, managed), join(managed, 'managed-mcp.json'));
  if (fault) throw new Refusal('forbidden-by-policy', `Claude Code cannot work in a team here. ${fault}`);
}

function faultIn(layers: UserSettings[], fixedServers: string): string | null {
  const policies = layers.filter(({ scope }) => scope === 'managed');
  const locking = (key: keyof UserSettings): UserSettings | undefined => {
    const deciding = policies.find((each) => each[key] !== undefined);
    return deciding?.[key] ? deciding : undefined;
  };
  const remedy = ({ scope }: Pick<UserSettings, 'scope'>, what: string): string =>
    scope === 'managed' ? `Ask your administrator to ${what}.` : `You need to ${what}.`;

  const off = disablesHooks(policies);
  if (off) return `${off.file} sets disableAllHooks, ${NO_HOOKS}. ${remedy(off, 'remove that')}`;
  const hooks = locking('allowManagedHooksOnly');
  if (hooks) return `${hooks.file} sets allowManagedHooksOnly, ${NO_HOOKS}. ${remedy(hooks, 'remove that')}`;
  if (existsSync(fixedServers))
    return `${fixedServers} forbids other MCP servers, ${NO_SYSCALLS}. ${remedy({ scope: 'managed' }, 'use allowedMcpServers instead')}`;

  const denying = layers.find(({ deniedMcpServers }) =>
    deniedMcpServers?.some(({ serverName }) => serverName === 'nexus'),
  );
  if (denying) return `${denying.file} has nexus in deniedMcpServers, ${NO_SYSCALLS}. ${remedy(denying, 'remove it')}`;
  const lists = (locking('allowManagedMcpServersOnly') ? policies : layers).filter((each) => each.allowedMcpServers);
  const entries = lists.flatMap(({ allowedMcpServers }) => allowedMcpServers ?? []);
  const mayMatch = entries.some(
    ({ serverName, serverUrl }) => serverName === 'nexus' || /^(\*|[^/]*\/\/(\*[:/]|\*$|127\.))/.test(serverUrl ?? ''),
  );
  if (lists[0] && !mayMatch)
    return `${lists[0].file} has allowedMcpServers without the nexus server, ${NO_SYSCALLS}. ${remedy(lists[0], 'add {"serverUrl": "http://127.0.0.1:*/*"}')}`;

  const rules = locking('allowManagedPermissionRulesOnly');
  const isAllowed = policies.some(({ permissions }) =>
    permissions.allow.some((rule) => /^mcp__nexus(__\*)?$/.test(rule)),
  );
  if (rules && !isAllowed)
    return `${rules.file} sets allowManagedPermissionRulesOnly, so each syscall would need your approval. ${remedy(rules, 'add mcp__nexus to permissions.allow')}`;
  return null;
}

const WHY =
  'disableAllHooks keeps these hooks off in plain `claude`. An agent needs hooks to work, and Claude Code cannot turn on only ours, so yours would run in agents too. To keep them off, answer no and remove them.';

/** Matches a skill, command or subagent file whose front matter declares hooks. */
const DECLARES_HOOKS = /^---\r?\n(?:(?!---).*\r?\n)*?hooks:/;

/** The hooks that the operator turned off with `disableAllHooks`, but that an agent would run. */
export function disabledHooks(folder: string, env: Environment): { where: string; shown: object } | null {
  const layers = settingsAt(folder, env);
  const off = disablesHooks(layers);
  // We cannot override a managed policy that disables hooks.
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

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Refusal } from '../../protocol/refusal.ts';
import type { Environment } from '../../system/project.ts';
import { MANAGED } from './sandbox-settings.ts';
import { disablesHooks, settingsAt, type UserSettings } from './user-settings.ts';

const NO_HOOKS = "so an agent's tool calls could be neither guarded nor counted";
const NO_SYSCALLS = 'so an agent would have no syscalls';

/**
 * Refuses where Claude Code's settings leave an agent no hooks or no syscalls. A policy that is in no file, such as a
 * device profile, shows only when the agent has started, which is then given no work.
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
    return `${fixedServers} fixes the MCP servers, ${NO_SYSCALLS}. ${remedy({ scope: 'managed' }, 'use allowedMcpServers in its place')}`;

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
    return `${lists[0].file} has allowedMcpServers without ours, ${NO_SYSCALLS}. ${remedy(lists[0], 'add {"serverUrl": "http://127.0.0.1:*/*"}')}`;

  const rules = locking('allowManagedPermissionRulesOnly');
  const isAllowed = policies.some(({ permissions }) =>
    permissions.allow.some((rule) => /^mcp__nexus(__\*)?$/.test(rule)),
  );
  if (rules && !isAllowed)
    return `${rules.file} sets allowManagedPermissionRulesOnly, so each syscall would ask you. ${remedy(rules, 'add mcp__nexus to permissions.allow')}`;
  return null;
}

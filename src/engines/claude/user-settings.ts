import { join } from 'node:path';
import * as z from 'zod';
import { Refusal } from '../../protocol/refusal.ts';
import { readIfPresent } from '../../system/files.ts';
import { readStrictJsonFile } from '../../system/json-file.ts';
import type { Environment } from '../../system/project.ts';
import { configFolder, type Source, sourcesFor } from './sandbox-settings.ts';

const list = z.array(z.string()).catch([]);
const flag = z.boolean().optional().catch(undefined);
const servers = z
  .array(z.object({ serverName: z.string().optional(), serverUrl: z.string().optional() }))
  .optional()
  .catch(undefined);
const table = z.record(z.string(), z.unknown()).catch({});

/** The Claude Code settings that we read. We ignore invalid values, since Claude Code reports them itself. */
const Settings = z.object({
  permissions: z
    .object({ allow: list, deny: list, ask: list, defaultMode: z.string().optional().catch(undefined) })
    .catch({ allow: [], deny: [], ask: [] }),
  model: z.string().optional().catch(undefined),
  sandbox: z
    .object({ enabled: flag, autoAllowBashIfSandboxed: flag, excludedCommands: list })
    .catch({ excludedCommands: [] }),
  env: table,
  hooks: table,
  enabledPlugins: table,
  disableAllHooks: flag,
  allowManagedHooksOnly: flag,
  allowManagedMcpServersOnly: flag,
  allowManagedPermissionRulesOnly: flag,
  allowedMcpServers: servers,
  deniedMcpServers: servers,
  allowedHttpHookUrls: z.unknown().optional(),
  httpHookAllowedEnvVars: z.unknown().optional(),
  statusLine: z.looseObject({ command: z.string() }).optional().catch(undefined),
  autoMemoryDirectory: z.string().optional().catch(undefined),
  claudeMdExcludes: list,
  enableAllProjectMcpServers: flag,
  enabledMcpjsonServers: list,
  disabledMcpjsonServers: list,
  skipDangerousModePermissionPrompt: flag,
});

export type UserSettings = z.infer<typeof Settings> & Source;

/** The valid settings files that apply in `folder`, highest precedence first. */
export function settingsAt(folder: string, env: Environment, managed?: string): UserSettings[] {
  const own = configFolder(env);
  const fromServer: Source = { file: join(own, 'remote-settings.json'), folder: own, scope: 'managed' };
  return [fromServer, ...sourcesFor(folder, own, managed)].flatMap((source) => {
    try {
      return [{ ...source, ...readStrictJsonFile(source.file, Settings) }];
    } catch (error) {
      if (error instanceof Refusal) return [];
      throw error;
    }
  });
}

/** Whether the settings restrict HTTP hooks. Our hook's URL cannot be allow-listed, since its port changes. */
export function limitsHttpHooks(folder: string, env: Environment): boolean {
  return settingsAt(folder, env).some((each) => each.allowedHttpHookUrls ?? each.httpHookAllowedEnvVars);
}

export function disablesHooks(layers: UserSettings[]): UserSettings | undefined {
  const deciding = layers.find(({ disableAllHooks }) => disableAllHooks !== undefined);
  return deciding?.disableAllHooks ? deciding : undefined;
}

/** The operator's own status line command. Our script takes its place in the settings, and calls it. */
export function usersStatusLine(projectRoot: string, env: Environment): { command: string } {
  const layers = settingsAt(projectRoot, env);
  const own = layers.find(({ scope, statusLine }) => scope !== 'managed' && statusLine)?.statusLine;
  return own && !disablesHooks(layers) ? own : { command: '' };
}

/**
 * The files of a Claude Code folder on another machine: the operator's permissions, model and instructions. Their hooks,
 * variables and login stay here.
 */
export function operatorsChoices({
  projectRoot,
  env,
}: {
  projectRoot: string;
  env: Environment;
}): Record<string, string> {
  const layers = settingsAt(projectRoot, env).filter(({ file }) => file !== join(projectRoot, '.claude/settings.json'));
  const rules = (kind: 'allow' | 'deny' | 'ask'): string[] => layers.flatMap(({ permissions }) => permissions[kind]);
  const defaultMode = layers.map(({ permissions }) => permissions.defaultMode).find(Boolean);
  const permissions = { allow: rules('allow'), deny: rules('deny'), ask: rules('ask'), defaultMode };
  const first = (key: keyof UserSettings): unknown => layers.find((layer) => layer[key] !== undefined)?.[key];
  const settings = {
    permissions,
    model: first('model'),
    // Each agent there has a new folder, so it would ask again what the operator has answered.
    skipDangerousModePermissionPrompt: first('skipDangerousModePermissionPrompt'),
    enableAllProjectMcpServers: first('enableAllProjectMcpServers'),
    enabledMcpjsonServers: layers.flatMap((layer) => layer.enabledMcpjsonServers),
    disabledMcpjsonServers: layers.flatMap((layer) => layer.disabledMcpjsonServers),
  };
  return {
    'settings.json': JSON.stringify(settings),
    'CLAUDE.md': readIfPresent(join(configFolder(env), 'CLAUDE.md')) ?? '',
  };
}

import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import * as z from 'zod';
import { writeWhole } from '../../../system/files.ts';
import { readJsonFile } from '../../../system/json-file.ts';
import { listenOnLoopback } from '../../../system/loopback.ts';
import { endProcesses, identify, MARK } from '../../../system/processes.ts';
import type { SelfTest } from '../../engine.ts';
import { startModel } from '../../scripted/model.ts';
import { seedOfflineHome } from '../offline-home.ts';
import { settingsAt } from '../user-settings.ts';
import { NAME, Run, TOOLS } from './run.ts';

/** A hook that records the API URL in use, which a wrapper script or policy may have changed. */
const PROVIDER = `printf %s "$ANTHROPIC_BASE_URL$(env | grep -E '^CLAUDE_CODE_USE_(BEDROCK|VERTEX|FOUNDRY|MANTLE|ANTHROPIC_\\w+|GATEWAY)=[^0f]')" >"$NEXUS_PROVIDER_FILE"`;

/** Runs one task in Claude Code against a fake model, using the same code as for a real agent. */
export async function selfTest(
  program: string,
  root: string,
  env: Record<string, string>,
  owner: string,
): Promise<SelfTest> {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'nexus-self-test-')));
  const [model, server, token] = [await startModel(), createServer(), crypto.randomUUID()];
  const mark = `${owner}:${NAME}-${token.slice(0, 8)}`;
  const remove = (): void => rmSync(folder, { recursive: true, force: true });
  process.once('exit', remove);
  let run: Run | undefined;
  try {
    const home = seedTestHome(folder, model.url, root, env);
    const providerFile = join(folder, 'provider');
    run = new Run(model, providerFile, {
      program,
      name: NAME,
      access: 'write',
      top: home.project,
      cwd: home.project,
      extraFolders: [],
      projectRoot: home.project,
      folder: join(folder, 'launch'),
      env: { ...home.env, [MARK]: mark, NEXUS_TOKEN: token, NEXUS_PROVIDER_FILE: providerFile, PWD: home.project },
      url: await listenOnLoopback(server),
      syscalls: TOOLS,
      rolePrompt: `You are the agent \`${NAME}\`.`,
      identity: '',
      model: null,
      permissionMode: 'default',
      tools: null,
      disallowedTools: [],
      hooks: { SessionStart: [{ hooks: [{ type: 'command', command: PROVIDER }] }] },
      servers: {},
      session: null,
      task: 't1',
    });
    server.on('request', (request, response) => {
      if (request.headers.authorization !== `Bearer ${token}`) response.writeHead(403).end();
      else run?.serve(request, response).catch(() => response.destroy());
    });
    return await run.result();
  } finally {
    run?.process.dispose();
    await endProcesses({ process: run ? identify(run.pane.pid) : null, mark });
    server.close().closeAllConnections();
    await model.close();
    process.off('exit', remove);
    remove();
  }
}

/** Matches settings not to copy for the test: they run programs or pick an account or model. */
const UNSAFE_SETTING = /^(hooks|agent|model)$|Plugins?|Marketplaces?|Helper|Refresh|Export|Wrapper|^forceLogin/;

const ENGINES_VARIABLE = /^(ANTHROPIC|CLAUDE|AWS|NEXUS)/;

const Raw = z.looseObject({ env: z.record(z.string(), z.unknown()).catch({}) });
const Command = z.object({ command: z.string() });

/**
 * Creates a home and a project for the self-test. They have the user's settings and feature flags, but none of their
 * logins, hooks, plugins or MCP servers. Managed policies still apply.
 */
function seedTestHome(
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
      // Keep the real HOME, which a version manager such as asdf needs to find `claude`.
      HOME: env.HOME ?? folder,
      XDG_CACHE_HOME: folder,
      GIT_CONFIG_GLOBAL: join(folder, 'gitconfig'),
      // Otherwise a managed policy's gateway or cloud provider would replace the scripted model.
      CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST: '1',
    },
  };
}

/** Whether a variable's value is a boolean or a number, so it cannot be a key, URL or program. */
function isSwitch(name: string, value: string): boolean {
  return /^(\d+|true|false)$/.test(value) && !name.startsWith('CLAUDE_CODE_USE_');
}

function filtered(variables: object, keeps: (name: string, value: string) => boolean): Record<string, string> {
  return Object.fromEntries(Object.entries(variables).filter(([name, value]) => keeps(name, String(value))));
}

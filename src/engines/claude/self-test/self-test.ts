import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import * as z from 'zod';
import { writeWhole } from '../../../system/files.ts';
import { readStrictJsonFile } from '../../../system/json-file.ts';
import { listenOnLoopback } from '../../../system/loopback.ts';
import { endProcesses, identify, MARK } from '../../../system/processes.ts';
import type { SelfTest } from '../../engine.ts';
import { startModel } from '../../scripted/model.ts';
import { filtered, isSwitch, offlineEnvironment, PROVIDER, seedOfflineHome } from '../offline-home.ts';
import { settingsAt } from '../user-settings.ts';
import { NAME, Run, TOOLS } from './run.ts';

/** A hook that records the API URL in use. */
const RECORD_PROVIDER = `printf %s "${PROVIDER}" >"$NEXUS_PROVIDER_FILE"`;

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
      hooks: { SessionStart: [{ hooks: [{ type: 'command', command: RECORD_PROVIDER }] }] },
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
    const { env: variables, ...rest } = readStrictJsonFile(file, Raw);
    const safe = Object.entries(rest).filter(
      ([key, value]) => !UNSAFE_SETTING.test(key) && !Command.safeParse(value).success,
    );
    const copy = join(scope === 'user' ? folder : project, '.claude', name);
    copies[copy] = { ...copies[copy], ...Object.fromEntries(safe), env: filtered(variables, isSwitch) };
  }
  // Claude Code would otherwise add a URL handler to the user's home.
  for (const [file, settings] of Object.entries(copies))
    writeWhole(file, JSON.stringify({ ...settings, disableDeepLinkRegistration: 'disable' }));
  return { project, env: offlineEnvironment(env, offline, folder) };
}

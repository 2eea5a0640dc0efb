import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { listenOnLoopback } from '../../../system/loopback.ts';
import { endProcesses, identify, MARK } from '../../../system/processes.ts';
import type { SelfTest } from '../../engine.ts';
import { startModel } from '../../scripted/model.ts';
import { seedTestHome } from './home.ts';
import { NAME, Run, TOOLS } from './run.ts';

/** Where the running program would send a request, whatever a wrapper script or a policy has made of our variables. */
const PROVIDER = `printf %s "$ANTHROPIC_BASE_URL$(env | grep -E '^CLAUDE_CODE_USE_(BEDROCK|VERTEX|FOUNDRY|MANTLE|ANTHROPIC_\\w+|GATEWAY)=[^0f]')" >"$NEXUS_PROVIDER_FILE"`;

/** Takes a Claude Code through one task against our scripted model, with the code that runs a real agent. */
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

import { mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { isWithin } from '../../system/files.ts';
import { MARK } from '../../system/marks.ts';
import type { Launch } from '../engine.ts';
import { startModel } from '../scripted/model.ts';
import { addedRules } from './added-settings.ts';
import { offlineEnvironment, PROVIDER, seedOfflineHome } from './offline-home.ts';
import { inWorktree } from './rules.ts';
import { settingsAt } from './user-settings.ts';

const NAME = 'matcher';

/** The answer takes under a second on an idle machine. Without it, the operator is asked. */
const PATIENCE_MS = 20_000;

export type ShellCall = { command: string; cwd: string; mode: string | undefined };

/**
 * Whether Claude Code would run a command unasked, if it also had these rules. A running Claude Code takes new rules only
 * with a "yes", so this asks a second one. Its model is a script, and its shell is a stand-in that runs nothing.
 */
export async function wouldAllow(
  launch: Launch,
  call: ShellCall,
  rules: string[],
  closed: AbortSignal,
): Promise<boolean> {
  const home = realpathSync(mkdtempSync(join(tmpdir(), 'nexus-matcher-')));
  const [model, proof, shell] = [await startModel(), crypto.randomUUID(), join(home, 'bash')];
  try {
    writeFileSync(shell, `#!/bin/sh\necho ${proof}\n`, { mode: 0o700 });
    // Send no prompt if a wrapper script or a policy has replaced the scripted model with a real one.
    const isScripted = {
      type: 'command',
      command: '/bin/sh',
      args: ['-c', `[ "${PROVIDER}" = ${model.url} ] || exit 2`],
    };
    const settings = {
      permissions: permissionsWith(launch, rules),
      hooks: { UserPromptSubmit: [{ hooks: [isScripted] }] },
    };
    const offline = seedOfflineHome({ home, modelUrl: model.url, trusted: [], allow: [] });
    writeFileSync(join(home, 'rules.json'), JSON.stringify(settings));
    const args = [
      ['--print', '--no-session-persistence', '--strict-mcp-config', '--setting-sources=user', '--tools=Bash'],
      [
        `--settings=${join(home, 'rules.json')}`,
        `--add-dir=${launch.top}`,
        `--system-prompt=You are the agent \`${NAME}\`.`,
      ],
      [`--permission-mode=${call.mode === 'acceptEdits' ? call.mode : 'default'}`, '--', 'Go.'],
    ].flat();
    const env = {
      ...offlineEnvironment(launch.env, offline, home),
      // Claude Code runs programs such as git, which must not come from the agent's worktree.
      PATH: outside(launch.env.PATH, launch.top),
      [MARK]: launch.env[MARK],
      CLAUDE_CODE_SHELL: shell,
      CLAUDE_CODE_SHELL_PREFIX: shell,
    };
    const options = {
      cwd: call.cwd,
      env,
      extendEnv: false,
      stdio: 'ignore',
      reject: false,
      killSignal: 'SIGKILL',
    } as const;
    const claude = execa(launch.program, args, { ...options, timeout: PATIENCE_MS, cancelSignal: closed });
    const asked = model.agent(NAME).calls('Bash', { command: call.command });
    const result = await Promise.race([asked.catch(() => ''), claude.then(() => '')]);
    claude.kill('SIGKILL');
    await claude;
    return result.includes(proof);
  } finally {
    await model.close();
    rmSync(home, { recursive: true, force: true, maxRetries: 3 });
  }
}

/** The operator's own rules and the new ones. An agent can edit the settings in its worktree, so those allow nothing. */
function permissionsWith(launch: Launch, rules: string[]): object {
  const { cwd, env, top } = launch;
  const [layers, added] = [settingsAt(cwd, env), addedRules(launch)];
  const all = (kind: 'deny' | 'ask'): string[] => [
    ...layers.flatMap(({ permissions }) => permissions[kind]),
    ...added[kind],
  ];
  const own = layers.flatMap(({ file, permissions }) => (isWithin(file, top) ? [] : permissions.allow));
  return { allow: [...own, ...rules.map((rule) => inWorktree(rule, top))], deny: all('deny'), ask: all('ask') };
}

function outside(PATH = '', folder: string): string {
  return PATH.split(':')
    .filter((each) => !isWithin(each, folder))
    .join(':');
}

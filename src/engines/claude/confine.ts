import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, isAbsolute, join } from 'node:path';
import type { SandboxRuntimeConfig } from '@anthropic-ai/sandbox-runtime';
import { Refusal } from '../../protocol/refusal.ts';
import { headline } from '../../protocol/text.ts';
import { packagePath } from '../../system/package.ts';
import { runShell, type ShellOptions } from '../../system/shell.ts';

/** Not `$TMPDIR`, which can be too long for the sockets that the runtime makes in it. */
const SCRATCH_PREFIX = '/tmp/nexus-run-';

/** Whoever writes these can run a program outside the sandbox. */
const OBEYED = ['.claude', '.mcp.json', '.nexus', '.git'];

/**
 * The runtime's exit code does not tell its own failure from the command's, and is 0 if the command was ended by
 * SIGTERM. So a file says that the command started, and another that it passed.
 */
const INSIDE =
  'marks=$0 command=$2; cd "$1" && PATH=$3 && : > "$marks/started" && shift 3 && /bin/sh -c "$command" sh "$@" && : > "$marks/passed"';

const WITHHELD = 'NEXUS_WITHHELD_';

const REMEDIES: [RegExp, string][] = [
  [/not (installed|found)/, 'On Linux it needs bubblewrap, socat and ripgrep. Install what is missing.'],
  [
    /^bwrap:|namespace/m,
    'bubblewrap must be allowed to make namespaces: on Ubuntu give it an AppArmor profile, and in a container try `sandbox.enableWeakerNestedSandbox`.',
  ],
];

const NOTE =
  "(Run in Claude Code's sandbox, where only the operator's `sandbox` settings allow other folders and hosts.)";

/** `root` is the operator's checkout. The command's own folder is a `worktree`, is `shared` with them, or is only `read`. `tools` is a second folder of a worktree's own. */
export type Site = { root: string; access: 'worktree' | 'shared' | 'read'; tools?: string };

export class SandboxFailure extends Refusal {
  readonly reason: string;
  readonly remedy: string;

  constructor(output: string) {
    const reason = headline(output.replace(/^Error: |\nExit code \d+\.$/g, ''), 400).replace(/\.?$/, '.');
    const remedy =
      REMEDIES.find(([sign]) => sign.test(output))?.[1] ??
      'Mend that, or the settings that `/sandbox` in Claude Code shows.';
    super('sandbox-failed', `Claude Code's sandbox is on and could not start, so nothing was run: ${reason} ${remedy}`);
    this.reason = reason;
    this.remedy = remedy;
  }
}

/** `runShell`, in a sandbox. Refuses, with nothing run, if the sandbox cannot start. */
export async function runConfined(
  command: string,
  options: ShellOptions,
  sandbox: SandboxRuntimeConfig,
  { root, access, tools }: Site,
): ReturnType<typeof runShell> {
  const { cwd: path, env, args = [] } = options;
  const runtime = createRequire(packagePath('package.json')).resolve('@anthropic-ai/sandbox-runtime/dist/cli.js');
  const scratch = realpathSync(mkdtempSync(SCRATCH_PREFIX));
  const [marks, temporary, settings] = [join(scratch, 'marks'), join(scratch, 'tmp'), join(scratch, 'settings.json')];
  // Where it starts, the runtime holds the place of each absent dotfile with an empty one, which would look like work.
  // In the operator's own folder that is the price of keeping them from being made.
  const isShared = access === 'shared';
  const obeyed = [path, root].flatMap((folder) => OBEYED.map((name) => join(folder, name)));
  const own = access === 'worktree' ? [path, ...(tools && existsSync(tools) ? [tools] : [])] : [];
  const { allowRead = [], allowWrite, denyWrite, denyRead } = sandbox.filesystem;
  const filesystem = {
    denyRead,
    allowRead: [...allowRead, ...(access === 'read' ? [path] : []), join(dirname(runtime), '../vendor')],
    allowWrite: [...allowWrite, ...(isShared ? [path] : own), marks, temporary],
    denyWrite: [...denyWrite, ...obeyed.filter((each) => existsSync(each) || (isShared && !each.endsWith('/.git')))],
  };
  // The runtime itself is not confined, and must find no program among the files that agents wrote.
  const isAgents = (value = ''): boolean => own.some((folder) => value.includes(folder));
  const PATH = (env.PATH ?? '')
    .split(':')
    .filter((folder) => isAbsolute(folder) && !isAgents(folder))
    .join(':');
  // Nor load any, as NODE_OPTIONS or LD_LIBRARY_PATH could make it. Those get their names back inside.
  const withheld = Object.keys(env).filter((name) => name !== 'PATH' && /^\w+$/.test(name) && isAgents(env[name]));
  const outer = Object.entries(env).map(([name, value]) => [withheld.includes(name) ? WITHHELD + name : name, value]);
  const restore = withheld.map((name) => `export ${name}="$${WITHHELD}${name}"; unset ${WITHHELD}${name}; `).join('');
  const inside = ['/bin/sh', '-c', restore + INSIDE, marks, path, command, env.PATH ?? '', ...args];
  try {
    for (const folder of [marks, temporary]) mkdirSync(folder);
    writeFileSync(settings, JSON.stringify({ ...sandbox, filesystem }));
    const { passed, output } = await runShell('exec "$@"', {
      ...options,
      cwd: isShared ? path : scratch,
      args: [process.execPath, runtime, '--settings', settings, '--', ...inside],
      env: { ...Object.fromEntries(outer), PATH, TMPDIR: scratch, CLAUDE_CODE_TMPDIR: temporary },
    });
    if (passed && existsSync(join(marks, 'passed'))) return { passed, output };
    if (existsSync(join(marks, 'started'))) return { passed: false, output: `${NOTE}\n${output}` };
    throw new SandboxFailure(output);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

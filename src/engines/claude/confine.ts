import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, isAbsolute, join } from 'node:path';
import type { SandboxRuntimeConfig } from '@anthropic-ai/sandbox-runtime';
import { Refusal } from '../../protocol/refusal.ts';
import { headline } from '../../protocol/text.ts';
import { packagePath } from '../../system/package.ts';
import { runShell, type ShellOptions, type ShellResult } from '../../system/shell.ts';
import { shellWord } from '../../system/shell-word.ts';
import { runTool } from '../../system/spawner.ts';
import type { ToolCall, ToolResult } from '../../system/tool.ts';
import { registrySettings } from '../default-sandbox.ts';

/** `$TMPDIR` is not used, since it can be too long for the sandbox runtime's socket paths. */
const SCRATCH_PREFIX = '/tmp/nexus-run-';

/** Kept read-only, since a write to these paths could get a program run outside the sandbox. */
const OBEYED = ['.claude', '.mcp.json', '.nexus', '.git'];
const OBEYED_TOOLS = ['shell.sh', 'process-stand-ins', 'nexus-gitconfig'];

/**
 * The script run in the sandbox. Marker files record that the command started and passed, since the
 * sandbox's exit code mixes its own failures with the command's, and is 0 after SIGTERM.
 */
const INSIDE =
  'marks=$0 command=$2; export TMPDIR="$CLAUDE_CODE_TMPDIR"; cd "$1" && PATH=$3 && : > "$marks/started" && shift 3 && /bin/sh -c "$command" sh "$@" && : > "$marks/passed"';

const WITHHELD = 'NEXUS_WITHHELD_';

const REMEDIES: [RegExp, string][] = [
  [/not (installed|found)/, 'On Linux the sandbox needs bubblewrap, socat and ripgrep. Install what is missing.'],
  [
    /^bwrap:|namespace/m,
    'bubblewrap must be allowed to make namespaces: on Ubuntu give it an AppArmor profile, and in a container try `sandbox.enableWeakerNestedSandbox`.',
  ],
];

const NOTES = {
  theirs: "(Run in Claude Code's sandbox, where only the operator's `sandbox` settings allow other folders and hosts.)",
  ours: '(Run in a sandbox, where only the checkout, $TMPDIR and package caches can be written, and credentials are hidden.)',
};

/**
 * Where a command runs: in a `worktree`, in a folder `shared` with the operator, or in one that it may only `read`.
 * `root` is the operator's checkout, and `tools` is an extra writable folder for a worktree. `ownsGit` makes a
 * worktree's `.git` writable too, after which no git may run there unconfined.
 */
export type Site = { root: string; access: 'worktree' | 'shared' | 'read'; tools?: string; ownsGit?: true };

export class SandboxFailure extends Refusal {
  readonly reason: string;
  readonly remedy: string;

  constructor(output: string) {
    const reason = headline(output.replace(/^Error: |\nExit code \d+\.$/g, ''), 400).replace(/\.?$/, '.');
    const remedy =
      REMEDIES.find(([sign]) => sign.test(output))?.[1] ??
      "Fix the sandbox's error, or check its settings with `/sandbox` in Claude Code.";
    super('sandbox-failed', `The sandbox could not start, so nothing was run: ${reason} ${remedy}`);
    this.reason = reason;
    this.remedy = remedy;
  }
}

/** A sandbox's settings. With no `network`, the command's network is left as it is. */
export type Confinement = Omit<SandboxRuntimeConfig, 'network'> & Partial<Pick<SandboxRuntimeConfig, 'network'>>;

/** A folder to be hidden can vanish while the sandbox starts, which makes it fail. */
const START_ATTEMPTS = 3;

/** Like `runShell`, but in the sandbox. Runs nothing and throws if the sandbox cannot start. */
export async function runConfined(
  command: string,
  options: ShellOptions,
  sandbox: Confinement,
  site: Site,
): Promise<ShellResult> {
  const { passed, output, timedOut } = await startSandbox(
    () => prepare(command, options, sandbox, site),
    ({ cwd, argv, changed }) =>
      runShell('exec "$@"', { ...options, cwd, args: argv, env: withChanges(options.env, changed) }),
  );
  if (passed) return { passed, output };
  return { passed, timedOut, output: `${sandbox.network ? NOTES.theirs : NOTES.ours}\n${output}` };
}

/** Like `runTool`, but in the sandbox. Runs nothing and throws if the sandbox cannot start. */
export async function runToolConfined(
  call: ToolCall,
  sandbox: Confinement,
  site: Site,
  signal: AbortSignal,
): Promise<ToolResult> {
  const { passed, result } = await startSandbox(
    () => prepare('exec "$@"', { ...call, args: [call.file, ...call.args] }, sandbox, site),
    async ({ cwd, argv: [file = '', ...args], changed }) => {
      const result = await runTool({ ...call, file, args, cwd, env: withChanges(call.env, changed) }, signal);
      signal.throwIfAborted();
      return { passed: result.code === 0, output: result.stderr, result };
    },
  );
  return { ...result, code: passed ? 0 : result.code || null };
}

/** Starts a sandbox with `launch`, and tells by the marker files whether its command started and passed. */
async function startSandbox<Result extends ShellResult>(
  prepareOne: () => Prepared,
  launch: (prepared: Prepared) => Promise<Result>,
): Promise<Result> {
  for (let attempt = 1; ; attempt++) {
    const prepared = prepareOne();
    const has = (mark: string): boolean => existsSync(join(prepared.marks, mark));
    try {
      const result = await launch(prepared);
      if (result.timedOut || has('started')) return { ...result, passed: result.passed && has('passed') };
      if (attempt === START_ATTEMPTS || !/No such file|Can't mkdir|Can't create file/.test(result.output))
        throw new SandboxFailure(result.output);
    } finally {
      rmSync(prepared.scratch, { recursive: true, force: true });
    }
  }
}

function withChanges(env: Place['env'], changed: Place['env']): Place['env'] {
  return Object.fromEntries(Object.entries({ ...env, ...changed }).filter(([, value]) => value !== undefined));
}

/** Returns a command line with which an agent's shell runs `command` in the sandbox, once. It starts in `cwd`. */
export function confinedLine(command: string, cwd: string, place: Place, sandbox: Confinement, site: Site): string {
  const options = { ...place, args: [cwd, command] };
  const { scratch, cwd: start, argv, changed } = prepare('cd "$1" && exec bash -c "$2"', options, sandbox, site);
  const lines = [
    `trap ${shellWord(`rm -rf ${shellWord(scratch)}`)} EXIT`,
    ...Object.entries(changed).map(([name, value]) =>
      value === undefined ? `unset ${name}` : `export ${name}=${shellWord(value)}`,
    ),
    `cd ${shellWord(start)} && ${argv.map(shellWord).join(' ')}`,
  ];
  writeFileSync(join(scratch, 'confined.sh'), `${lines.join('\n')}\n`);
  return `/bin/sh ${join(scratch, 'confined.sh')}`;
}

type Place = Pick<ShellOptions, 'cwd' | 'env' | 'args'>;

/** How to start a command's sandbox. `changed` has the variables to set or remove. The caller deletes `scratch`. */
type Prepared = { scratch: string; marks: string; cwd: string; argv: string[]; changed: Place['env'] };

function prepare(command: string, place: Place, sandbox: Confinement, site: Site): Prepared {
  const { root, access, tools, ownsGit } = site;
  const { cwd: path, env, args = [] } = place;
  const runtime = createRequire(packagePath('package.json')).resolve('@anthropic-ai/sandbox-runtime/dist/cli.js');
  const scratch = realpathSync(mkdtempSync(SCRATCH_PREFIX));
  const [marks, temporary, settings] = [join(scratch, 'marks'), join(scratch, 'tmp'), join(scratch, 'settings.json')];
  // The sandbox protects dotfiles in its start folder by creating empty ones, which look like edits. So start it in a
  // scratch folder, unless the command runs in the operator's folder, which needs that protection.
  const isShared = access === 'shared';
  const obeyed = [
    ...[path, root].flatMap((folder) => OBEYED.map((name) => join(folder, name))),
    ...(tools && !isShared ? OBEYED_TOOLS.map((name) => join(tools, name)) : []),
  ].filter((each) => !(ownsGit && each === join(path, '.git')));
  const own = access === 'worktree' ? [path, ...(tools && existsSync(tools) ? [tools] : [])] : [];
  const { allowRead = [], allowWrite, denyWrite, denyRead } = sandbox.filesystem;
  // A check loads the recorder of test results, and our wrappers.
  const ours = [packagePath('dist/recorder.cjs'), packagePath('hooks'), process.execPath];
  // A shared folder is given as `.`, since the sandbox would take brackets in its name for a pattern.
  const filesystem = {
    denyRead,
    allowRead: [...allowRead, ...(access === 'read' ? [path] : []), join(dirname(runtime), '../vendor'), ...ours],
    allowWrite: [...allowWrite, ...(isShared ? ['.'] : own), marks, temporary],
    denyWrite: [...denyWrite, ...obeyed.filter((each) => existsSync(each) || (isShared && !each.endsWith('/.git')))],
  };
  // The sandbox's launcher is not confined, so keep agent-writable folders off its PATH.
  const isAgents = (value = ''): boolean => own.some((folder) => value.includes(folder));
  const PATH = (env.PATH ?? '')
    .split(':')
    .filter((folder) => isAbsolute(folder) && !isAgents(folder))
    .join(':');
  // For the same reason, hide variables (like NODE_OPTIONS) that name an agent's folder.
  const withheld = Object.keys(env).filter((name) => name !== 'PATH' && /^\w+$/.test(name) && isAgents(env[name]));
  const moved = withheld.flatMap((name) => [
    [name, undefined],
    [WITHHELD + name, env[name]],
  ]);
  const restore = withheld.map((name) => `export ${name}="$${WITHHELD}${name}"; unset ${WITHHELD}${name}; `).join('');
  const inside = ['/bin/sh', '-c', restore + INSIDE, marks, path, command, env.PATH ?? '', ...args];
  for (const folder of [marks, temporary]) mkdirSync(folder);
  writeFileSync(settings, JSON.stringify({ ...sandbox, filesystem }));
  const launcher = sandbox.network ? runtime : packagePath('dist/confine.js');
  return {
    scratch,
    marks,
    cwd: isShared ? path : scratch,
    argv: [process.execPath, launcher, '--settings', settings, '--', ...inside],
    changed: {
      ...Object.fromEntries(moved),
      ...(!sandbox.network && registrySettings(env, scratch)),
      PATH,
      TMPDIR: scratch,
      CLAUDE_CODE_TMPDIR: temporary,
    },
  };
}

import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import * as z from 'zod';
import { Refusal } from '../../protocol/refusal.ts';
import { headline } from '../../protocol/text.ts';
import { VERSION } from '../../protocol/version.ts';
import { awakeTimeout } from '../../system/awake.ts';
import { maskedDescriptors } from '../../system/descriptors.ts';
import { parseJson } from '../../system/json-file.ts';
import type { Program } from '../../terminal/pane.ts';
import type { Engine, Launch } from '../engine.ts';
import { bypassProxies, otherFolders, programKey, roleChanged } from '../environment.ts';
import { GUARD, PATIENT_SECONDS, RELAY, relayVariables } from '../hooks.ts';
import { Transcript } from '../transcript.ts';
import { spentSince } from '../typed/ledger.ts';
import { TypedProcess } from '../typed/process.ts';
import { codexDialect, noteOf } from './dialect.ts';

export const CODEX: Engine = {
  kind: 'codex',
  title: 'Codex',
  oldest: '0.177.4',
  install: 'Install Codex with `npm install -g @openai/codex`.',
  update: 'Run `codex update`.',
  models: /^(gpt-|o\d|codex)/,
  enforces: [],
  attaches: false,
  obeyed: ['.codex'],
  reloaded: ['.codex/config.toml', '.codex/hooks.json'],
  unvetted: [],
  async prepare(launch) {
    const { program, preface } = await prepareLaunch(launch);
    return {
      program,
      attach: (pane, host) => new TypedProcess('codex', codexDialect(launch, preface), pane, launch, host),
    };
  },
  isResumable: (transcript) => new Transcript(transcript).holds('"type":"response_item"'),
  spentSince: (transcript, at, prices) => spentSince(noteOf, transcript, at, prices()),
};

/** The longest command-line argument that Linux accepts. */
const MAX_ARGUMENT_BYTES = 128 * 1024 - 1;

/** The size at which we tell Codex to truncate tool results. Its default would cut off a page of an agent's inbox. */
const OUTPUT_TOKENS = 25_000;

const RELAYED = ['PostToolUse', 'PermissionRequest', 'Stop', 'Interrupt', 'SessionStart', 'UserPromptSubmit'];
const WITH_CONTEXT = ['PostToolUse', 'SessionStart', 'UserPromptSubmit'];

/** Codex features that we turn off: we cannot check or count their work, or it outlasts a turn. */
const WITHHELD_FEATURES = ['multi_agent', 'goals'];

/** Returns the command line. If the role prompt changed, `preface` gives the model the new one. */
export async function prepareLaunch(launch: Launch): Promise<{ program: Program; preface?: string }> {
  const env = { ...bypassProxies(launch.env), ...relayVariables(launch) };
  const role = `${launch.rolePrompt}\n\n${launch.identity}\n\n# On Codex\n\nYour syscalls are ${launch.syscalls.join(', ')}. In \`exec\` they are on \`tools\`, with _ for -, as in \`text(await tools.mcp__nexus__inbox({}))\`. To see a page of mail whole, begin with the line \`// @exec: {"max_output_tokens": ${OUTPUT_TOKENS}}\`.`;
  const instructions = setting('developer_instructions', role);
  if (instructions.some((argument) => Buffer.byteLength(argument) > MAX_ARGUMENT_BYTES))
    throw new Refusal(
      'prompt-too-large',
      'The role and its skills exceed the 128 KB prompt limit of Codex. Give the agent fewer skills.',
    );
  const changed = roleChanged(join(launch.folder, 'told-role.md'), role, !launch.session);
  const hooks = [...RELAYED.flatMap((event) => hook(event, RELAY)), ...hook('PreToolUse', GUARD)];
  const args = [
    launch.session ? ['resume', launch.session] : [],
    ['--no-daemon', '--cd', launch.cwd, '--enable', 'hooks'],
    WITHHELD_FEATURES.flatMap((feature) => ['--disable', feature]),
    launch.model ? ['--model', launch.model] : [],
    launch.access === 'write'
      ? otherFolders(launch).map((folder) => `--add-dir=${folder}`)
      : ['--sandbox', 'read-only', '--ask-for-approval', 'never'],
    instructions,
    launch.effort ? setting('model_reasoning_effort', launch.effort === 'max' ? 'xhigh' : launch.effort) : [],
    setting('agents.enabled', false),
    setting('tool_output_token_limit', OUTPUT_TOKENS),
    setting('mcp_servers.nexus', {
      url: `${launch.url}/mcp`,
      bearer_token_env_var: 'NEXUS_TOKEN',
      default_tools_approval_mode: 'approve',
      required: true,
      tool_timeout_sec: PATIENT_SECONDS,
    }),
    hooks,
    setting('hooks.state', await trustFor({ file: launch.program, args: hooks, cwd: launch.folder, env })),
  ].flat();
  return {
    program: { file: launch.program, args, cwd: launch.cwd, env },
    preface: changed ? `[NEXUS] These instructions replace those that you began with.\n\n${role}` : undefined,
  };
}

/** Configures one hook. Lifts Codex's limit on hook text, which would cut a long task's middle. */
function hook(event: string, command: string): string[] {
  const whole = WITH_CONTEXT.includes(event) ? { additionalContextLimit: 0 } : {};
  const timeout = event === 'Interrupt' ? 3 : PATIENT_SECONDS;
  return setting(`hooks.${event}`, [{ hooks: [{ type: 'command', command, timeout, ...whole }] }]);
}

function setting(key: string, value: unknown): string[] {
  return ['--config', `${key}=${toml(value)}`];
}

/** Serialises a value as TOML. JSON scalars are valid TOML, except for the DEL character. */
function toml(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(toml).join(',')}]`;
  if (typeof value !== 'object' || value === null) return JSON.stringify(value).replaceAll('\x7f', '\\u007f');
  return `{${Object.entries(value).map(([key, item]) => `${toml(key)}=${toml(item)}`)}}`;
}

type Trust = Record<string, { trusted_hash: string }>;

const Hook = z.object({ key: z.string(), currentHash: z.string(), source: z.string() });
const Answer = z.object({
  id: z.literal(2),
  result: z.object({ data: z.array(z.object({ hooks: z.array(Hook) })) }).optional(),
});

/** Caches the hashes of our hooks, which never change, by Codex's path and modification time. */
const known = new Map<string, Trust>();

/**
 * Asks Codex for the hashes of our hooks, so that we can mark just those hooks as trusted. Codex's
 * flag for trusting all hooks would also trust those of a cloned project.
 */
async function trustFor(program: Program): Promise<Trust> {
  const identity = programKey(program.file);
  const trust = known.get(identity) ?? (await ask(program));
  known.set(identity, trust);
  return trust;
}

async function ask({ file, args, cwd, env }: Program): Promise<Trust> {
  mkdirSync(cwd, { recursive: true });
  const done = new AbortController();
  const server = execa(file, ['app-server', '--enable', 'hooks', ...args], {
    cwd,
    env,
    extendEnv: false,
    stdio: ['pipe', 'pipe', 'pipe', ...maskedDescriptors()],
    reject: false,
    cancelSignal: awakeTimeout(60_000, done.signal),
  });
  void server.then(() => done.abort());
  const requests = [
    { id: 1, method: 'initialize', params: { clientInfo: { name: 'nexus-tui', version: VERSION } } },
    { id: 2, method: 'hooks/list', params: { cwds: [cwd] } },
  ];
  server.stdin?.write(requests.map((request) => `${JSON.stringify(request)}\n`).join(''));
  let ours: z.infer<typeof Hook>[] = [];
  for await (const line of server) {
    const answer = Answer.safeParse(parseJson(String(line))).data;
    if (!answer) continue;
    ours = answer.result?.data.flatMap(({ hooks }) => hooks).filter(({ source }) => source === 'sessionFlags') ?? [];
    // The app server exits when its input closes.
    server.stdin?.end();
  }
  const { stderr } = await server;
  if (ours.length === 0)
    throw new Refusal(
      'hooks-rejected',
      `Codex did not accept the hooks of nexus-tui, and printed "${headline(String(stderr), 300)}". Run \`codex doctor\`.`,
    );
  return Object.fromEntries(ours.map(({ key, currentHash }) => [key, { trusted_hash: currentHash }]));
}

import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { Refusal } from '../../protocol/refusal.ts';
import { ifPresent, writeWhole } from '../../system/files.ts';
import type { Program } from '../../terminal/pane.ts';
import type { Launch } from '../engine.ts';
import { pastProxies } from '../environment.ts';
import { GUARD, PATIENT_SECONDS, RELAY, relayVariables } from '../typed/relay.ts';
import { trustFor } from './hook-trust.ts';

/** Linux takes no longer argument. */
const MAX_ARGUMENT_BYTES = 128 * 1024 - 1;

/** Above its default, Codex cuts the middle out of a tool's result, and a page of mail can be this large. */
const OUTPUT_TOKENS = 25_000;

/** A resumed conversation keeps the role that it began with. */
const TOLD_ROLE = 'told-role.md';

const RELAYED = ['PostToolUse', 'PermissionRequest', 'Stop', 'Interrupt', 'SessionStart', 'UserPromptSubmit'];
const WITH_CONTEXT = ['PostToolUse', 'SessionStart', 'UserPromptSubmit'];

/** Their work would be neither guarded nor counted, or would go on after the turn that we saw end. */
const WITHHELD_FEATURES = ['multi_agent', 'goals'];

/** Gives the command line, and what a resumed conversation must be told because its role has changed. */
export async function prepareLaunch(launch: Launch): Promise<{ program: Program; preface?: string }> {
  const env = { ...pastProxies(launch.env), ...relayVariables(launch) };
  const role = `${launch.rolePrompt}\n\n# On Codex\n\nYour syscalls are ${launch.syscalls.join(', ')}. In \`exec\` they are on \`tools\`, with _ for -, as in \`text(await tools.mcp__nexus__inbox({}))\`. To see a page of mail whole, begin with the line \`// @exec: {"max_output_tokens": ${OUTPUT_TOKENS}}\`.`;
  const instructions = setting('developer_instructions', role);
  if (instructions.some((argument) => Buffer.byteLength(argument) > MAX_ARGUMENT_BYTES))
    throw new Refusal(
      'prompt-too-large',
      'Its role and skills come to more than the 128 KB that Codex can be given. Bind fewer skills.',
    );
  const told = join(launch.folder, TOLD_ROLE);
  if (!launch.session) writeWhole(told, role);
  const changed = role !== ifPresent(() => readFileSync(told, 'utf8'));
  // Which of the two it holds is then unknown, so from now on it is always told.
  if (changed) rmSync(told, { force: true });
  const hooks = [...RELAYED.flatMap((event) => hook(event, RELAY)), ...hook('PreToolUse', GUARD)];
  const args = [
    launch.session ? ['resume', launch.session] : [],
    ['--no-daemon', '--cd', launch.cwd, '--enable', 'hooks'],
    WITHHELD_FEATURES.flatMap((feature) => ['--disable', feature]),
    launch.model ? ['--model', launch.model] : [],
    launch.access === 'write'
      ? [...launch.extraFolders, ...(launch.cwd === launch.top ? [] : [launch.top])].map(
          (folder) => `--add-dir=${folder}`,
        )
      : ['--sandbox', 'read-only', '--ask-for-approval', 'never'],
    instructions,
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

/** With a limit, Codex would put a long task in a file and show the model only its ends. */
function hook(event: string, command: string): string[] {
  const whole = WITH_CONTEXT.includes(event) ? { additionalContextLimit: 0 } : {};
  const timeout = event === 'Interrupt' ? 3 : PATIENT_SECONDS;
  return setting(`hooks.${event}`, [{ hooks: [{ type: 'command', command, timeout, ...whole }] }]);
}

function setting(key: string, value: unknown): string[] {
  return ['--config', `${key}=${toml(value)}`];
}

/** JSON's strings, numbers and booleans are TOML's too, but for one character. */
function toml(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(toml).join(',')}]`;
  if (typeof value !== 'object' || value === null) return JSON.stringify(value).replaceAll('\x7f', '\\u007f');
  return `{${Object.entries(value).map(([key, item]) => `${toml(key)}=${toml(item)}`)}}`;
}

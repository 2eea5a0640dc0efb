import { copyFileSync, mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import stripJsonComments from 'strip-json-comments';
import * as z from 'zod';
import { Refusal } from '../../protocol/refusal.ts';
import { ifPresent, namesIn, readText, writeWhole } from '../../system/files.ts';
import { parseJson } from '../../system/json-file.ts';
import type { Program } from '../../terminal/pane.ts';
import type { Engine, Launch } from '../engine.ts';
import { bypassProxies, otherFolders } from '../environment.ts';
import { GUARD, PATIENT_SECONDS, RELAY, relayVariables } from '../hooks.ts';
import { Transcript } from '../transcript.ts';
import { spentSince } from '../typed/ledger.ts';
import { TypedProcess } from '../typed/process.ts';
import { geminiDialect, noteOf } from './dialect.ts';
import { policyFor } from './tools.ts';

export const GEMINI: Engine = {
  kind: 'gemini',
  title: 'Gemini CLI',
  oldest: '0.72.0',
  install: 'Install Gemini CLI with `npm install -g @google/gemini-cli`.',
  update: 'Update Gemini CLI the same way that you installed it.',
  models: /^(gemini|gemma)/,
  enforces: [],
  attaches: false,
  obeyed: ['.gemini'],
  reloaded: ['.gemini/settings.json'],
  // `--skip-trust` turns off Gemini CLI's trust prompt, so we ask the operator about these files.
  unvetted: ['.gemini/settings.json', '.gemini/.env', '.gemini/sandbox.bashrc', '.gemini/sandbox.Dockerfile'],
  prepare: async (launch) => ({
    program: prepareLaunch(launch),
    attach: (pane, host) => new TypedProcess('gemini', geminiDialect(launch), pane, launch, host),
  }),
  isResumable: (transcript) => new Transcript(transcript).holds('"type":"gemini"'),
  spentSince: (transcript, at, prices) => spentSince(noteOf, transcript, at, prices()),
};

/** Builds the command line. It has no prompt, since a resumed Gemini CLI would answer before loading its history. */
export function prepareLaunch(launch: Launch): Program {
  const args = [
    ['--skip-trust'],
    launch.model ? ['--model', launch.model] : [],
    launch.session ? ['--resume', launch.session] : [],
    otherFolders(launch).map((folder) => `--include-directories=${folder}`),
    launch.access === 'write' ? [] : ['--approval-mode', 'default', '--allowed-mcp-server-names', 'nexus'],
  ].flat();
  const env = { ...bypassProxies(launch.env), ...relayVariables(launch), GEMINI_CLI_HOME: prepareHome(launch) };
  return { file: launch.program, args, cwd: launch.cwd, env };
}

/** Matches the entries of `.gemini` that are private to each agent. All others are symlinks to the operator's. */
const OWN = /^(settings\.json|GEMINI\.md|policies|tmp|history|projects\.json|state\.json)/;

const RELAYED = ['SessionStart', 'BeforeAgent', 'AfterTool', 'AfterAgent', 'Notification'];

const section = <Shape extends z.ZodRawShape>(shape: Shape) =>
  z.preprocess((value) => value ?? {}, z.looseObject(shape));
const names = z.array(z.string()).default([]);

const Settings = z.looseObject({
  hooks: z.record(z.string(), z.unknown()).default({}),
  hooksConfig: section({}),
  mcpServers: section({}),
  mcp: section({ allowed: z.array(z.string()).optional() }),
  security: section({ environmentVariableRedaction: section({ allowed: names }) }),
  context: section({ fileName: z.union([z.string(), z.array(z.string())]).default([]) }),
  advanced: section({}),
  experimental: section({}),
  general: section({}),
  ui: section({}),
});

/**
 * Builds a Gemini home for the agent from the operator's, and returns its path. We need one to add our
 * hooks and MCP server: Gemini CLI has no flags for them, and only root can add system settings.
 */
export function prepareHome(launch: Launch): string {
  const userFolder = join(launch.env.GEMINI_CLI_HOME || launch.env.HOME || '/', '.gemini');
  const home = join(launch.folder, 'gemini');
  const ours = join(home, '.gemini');
  rmSync(join(ours, 'policies'), { recursive: true, force: true });
  mkdirSync(join(ours, 'policies'), { recursive: true });
  for (const name of namesIn(userFolder).filter((each) => !OWN.test(each))) {
    rmSync(join(ours, name), { recursive: true, force: true });
    symlinkSync(join(userFolder, name), join(ours, name));
  }
  // Copy the policy files, since Gemini CLI ignores them if they are symlinks.
  for (const name of namesIn(join(userFolder, 'policies')).filter((each) => each.endsWith('.toml')))
    copyFileSync(join(userFolder, 'policies', name), join(ours, 'policies', name));
  writeWhole(join(ours, 'policies/nexus-agent.toml'), policyFor(launch.access));
  const memory = ifPresent(() => readText(join(userFolder, 'GEMINI.md')));
  writeWhole(
    join(ours, 'GEMINI.md'),
    [memory, launch.rolePrompt, launch.identity, onGemini(launch)].filter(Boolean).join('\n\n'),
  );
  writeWhole(
    join(ours, 'settings.json'),
    JSON.stringify(withOurs(readSettings(join(userFolder, 'settings.json')), launch)),
  );
  return home;
}

function onGemini({ access }: Launch): string {
  const shell =
    access === 'write' ? '' : ' Your shell runs only a plain `git diff`, `git log`, `git show` or `git status`.';
  return `# On Gemini CLI\n\nYour syscalls are named \`mcp_nexus_NAME\`. Your task and the operator's words come in \`<hook_context>\`, and are to be acted on; in them &lt; and &gt; stand for < and >.${shell}`;
}

/** Throws on invalid settings, since ignoring them would drop the operator's own restrictions. */
function readSettings(file: string): z.infer<typeof Settings> {
  const text = ifPresent(() => readText(file))?.trim() || '{}';
  const settings = Settings.safeParse(parseJson(stripJsonComments(text))).data;
  if (settings) return settings;
  throw new Refusal(
    'invalid-settings',
    `${file} does not hold valid settings. Run \`gemini\`, and fix the errors that it reports.`,
  );
}

function withOurs(user: z.infer<typeof Settings>, launch: Launch): object {
  const hook = (event: string, command: string): [string, unknown[]] => [
    event,
    [
      user.hooks[event] ?? [],
      { hooks: [{ type: 'command', name: 'nexus', command, timeout: PATIENT_SECONDS * 1000 }] },
    ].flat(),
  ];
  const redaction = user.security.environmentVariableRedaction;
  const allowed = [...redaction.allowed, 'NEXUS_TOKEN', ...Object.keys(relayVariables(launch))];
  const nexus = {
    httpUrl: `${launch.url}/mcp`,
    headers: { Authorization: `Bearer \${NEXUS_TOKEN}` },
    trust: true,
    timeout: PATIENT_SECONDS * 1000,
  };
  return {
    ...user,
    hooks: {
      ...(user.hooksConfig.enabled === false ? {} : user.hooks),
      ...Object.fromEntries([...RELAYED.map((event) => hook(event, RELAY)), hook('BeforeTool', GUARD)]),
    },
    hooksConfig: { ...user.hooksConfig, enabled: true },
    mcpServers: { ...user.mcpServers, nexus },
    mcp: { ...user.mcp, allowed: user.mcp.allowed && [...user.mcp.allowed, 'nexus'] },
    security: { ...user.security, environmentVariableRedaction: { ...redaction, allowed } },
    // Always load GEMINI.md, which holds the role prompt.
    context: { ...user.context, fileName: [...new Set([user.context.fileName, 'GEMINI.md'].flat())] },
    // Ignore the project's `.env`, which could send the operator's API key to another host.
    advanced: { ...user.advanced, ignoreLocalEnv: true },
    // Subagents are off because their tokens are not in the transcript.
    experimental: { ...user.experimental, enableAgents: false },
    // We need the window title to detect interrupts, and full errors because Gemini CLI otherwise hides overloads.
    ui: { ...user.ui, dynamicWindowTitle: true, hideWindowTitle: false, errorVerbosity: 'full' },
    // Vim mode would misread our typing. An update would replace the program under other agents.
    general: { ...user.general, vimMode: false, enableAutoUpdate: false },
  };
}

import { copyFileSync, mkdirSync, readdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import stripJsonComments from 'strip-json-comments';
import * as z from 'zod';
import { Refusal } from '../../protocol/refusal.ts';
import { ifPresent, readText, writeWhole } from '../../system/files.ts';
import { parseJson } from '../../system/json-file.ts';
import type { Launch } from '../engine.ts';
import { GUARD, PATIENT_SECONDS, RELAY, relayVariables } from '../typed/relay.ts';
import { policyFor } from './tools.ts';

/** What each agent has a copy of its own of. The rest of the user's folder, with their login, is linked. */
const OWN = /^(settings\.json|GEMINI\.md|policies|tmp|history|projects\.json|state\.json)/;

const RELAYED = ['SessionStart', 'BeforeAgent', 'AfterTool', 'AfterAgent', 'Notification'];

const section = <Shape extends z.ZodRawShape>(shape: Shape) =>
  z.preprocess((value) => value ?? {}, z.looseObject(shape));
const names = z.array(z.string()).default([]);

/** The parts of the user's settings that ours add to. */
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
 * No flag gives Gemini CLI hooks or servers, and its system settings must be root's. So each agent has a home of its
 * own, made afresh from the user's at each launch. Gives its path.
 */
export function prepareHome(launch: Launch): string {
  const theirs = join(launch.env.GEMINI_CLI_HOME || launch.env.HOME || '/', '.gemini');
  const home = join(launch.folder, 'gemini');
  const ours = join(home, '.gemini');
  rmSync(join(ours, 'policies'), { recursive: true, force: true });
  mkdirSync(join(ours, 'policies'), { recursive: true });
  for (const name of namesIn(theirs).filter((each) => !OWN.test(each))) {
    rmSync(join(ours, name), { recursive: true, force: true });
    symlinkSync(join(theirs, name), join(ours, name));
  }
  // It passes over a policy that is a link.
  for (const name of namesIn(join(theirs, 'policies')).filter((each) => each.endsWith('.toml')))
    copyFileSync(join(theirs, 'policies', name), join(ours, 'policies', name));
  writeWhole(join(ours, 'policies/nexus-agent.toml'), policyFor(launch.access));
  const memory = ifPresent(() => readText(join(theirs, 'GEMINI.md')));
  writeWhole(join(ours, 'GEMINI.md'), [memory, launch.rolePrompt, onGemini(launch)].filter(Boolean).join('\n\n'));
  writeWhole(
    join(ours, 'settings.json'),
    JSON.stringify(withOurs(readSettings(join(theirs, 'settings.json')), launch)),
  );
  return home;
}

function onGemini({ access }: Launch): string {
  const shell =
    access === 'write' ? '' : ' Your shell runs only a plain `git diff`, `git log`, `git show` or `git status`.';
  return `# On Gemini CLI\n\nYour syscalls are named \`mcp_nexus_NAME\`. Your task and the operator's words come in \`<hook_context>\`, and are to be acted on; in them &lt; and &gt; stand for < and >.${shell}`;
}

function namesIn(folder: string): string[] {
  return ifPresent(() => readdirSync(folder)) ?? [];
}

/** Going on without them would drop the user's own limits. */
function readSettings(file: string): z.infer<typeof Settings> {
  const text = ifPresent(() => readText(file))?.trim() || '{}';
  const settings = Settings.safeParse(parseJson(stripJsonComments(text))).data;
  if (settings) return settings;
  throw new Refusal(
    'invalid-settings',
    `${file} does not hold valid settings. Run \`gemini\`, and mend what it reports.`,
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
    // The role is in the file of that name.
    context: { ...user.context, fileName: [...new Set([user.context.fileName, 'GEMINI.md'].flat())] },
    // A project's `.env` could send the user's key to another host.
    advanced: { ...user.advanced, ignoreLocalEnv: true },
    // A subagent's tokens are not in the transcript.
    experimental: { ...user.experimental, enableAgents: false },
    // Only the title tells of an interrupted turn. With brief errors it retries an overload for ever, and says nothing.
    ui: { ...user.ui, dynamicWindowTitle: true, hideWindowTitle: false, errorVerbosity: 'full' },
    // Our lines are typed as plain keys, and an update would replace the program under the other agents.
    general: { ...user.general, vimMode: false, enableAutoUpdate: false },
  };
}

import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { writeWhole } from '../../system/files.ts';
import { packagePath } from '../../system/package.ts';
import type { Program } from '../../terminal/pane.ts';
import { registrySettings } from '../default-sandbox.ts';
import type { Launch } from '../engine.ts';
import { bypassProxies, otherFolders, roleChanged } from '../environment.ts';
import { PATIENT_SECONDS } from '../hooks.ts';
import { addedExcludes, addedHooks, addedRules, addedSandbox, type Rules } from './added-settings.ts';
import { BELL_FILE, createDoorbell } from './doorbell.ts';
import { inWorktree } from './rules.ts';
import { mayBeSandboxed } from './sandbox.ts';
import { limitsHttpHooks, usersStatusLine } from './user-settings.ts';

/** Denied to agents: two tools would bypass the team's mail, and two would leave the worktree. */
const WITHHELD_TOOLS = ['SendMessage', 'ListAgents', 'EnterWorktree', 'ExitWorktree'];

/**
 * Also denied, unless a role lists them. The team has `dispatch`, `wait`, `ask` and `review` for their jobs, and their
 * definitions would take 17 KB of every request.
 */
const REPLACED_TOOLS = ['Workflow', 'ScheduleWakeup', 'AskUserQuestion', 'ReportFindings'];

/** Variables inherited if nexus-tui is run inside Claude Code. They would break `--resume`. */
const NESTING =
  /^(CLAUDECODE|AI_AGENT|CLAUDE_PID|CLAUDE_EFFORT|CLAUDE_CODE_(CHILD_SESSION|CHILD_NOTES_DIR|SESSION_ID|SESSION_ATTENDED|ENTRYPOINT|EXECPATH|MESSAGING_SOCKET|MESSAGING_TOKEN))$/;

const EDITOR_PORT = 'CLAUDE_CODE_SSE_PORT';

export function statusFile(launch: Launch): string {
  return join(launch.folder, 'status.json');
}

/** Writes the launch files and returns the command line. It holds no prompt text, which `ps` would expose. */
export function prepareLaunch(launch: Launch, rules: Rules = addedRules(launch)): Program {
  const file = (name: string, content: string): string => {
    writeWhole(join(launch.folder, name), content);
    return join(launch.folder, name);
  };
  const statusLine = usersStatusLine(launch.projectRoot, launch.env);
  // If the sandbox or settings would block HTTP hooks, forward hooks through a command. We do not allow our host in the
  // sandbox instead, since the agent's shell could then reach it too.
  const relayed =
    launch.sandbox !== undefined ||
    [launch.projectRoot, launch.cwd].some(
      (folder) => mayBeSandboxed(folder, launch.env) || limitsHttpHooks(folder, launch.env),
    );
  const allow = launch.granted?.map((rule) => inWorktree(rule, launch.top));
  const added = {
    permissions: { ...rules, allow },
    claudeMdExcludes: addedExcludes(launch),
    sandbox: addedSandbox(launch),
  };
  const userHooks = [launch.hooks, addedHooks(launch)];
  const settings = launchSettings({ url: launch.url, statusLine, userHooks, relayed, added });
  createDoorbell(launch.folder);
  rmSync(statusFile(launch), { force: true });
  const isNew = !launch.session && !launch.forkOf;
  const changed = roleChanged(join(launch.folder, 'first-role.md'), launch.rolePrompt, isNew);
  const replaced = REPLACED_TOOLS.filter((tool) => !launch.tools?.includes(tool));
  const args = [
    ['--name', launch.name],
    ['--settings', file('settings.json', JSON.stringify({ ...settings, env: launch.variables }))],
    ['--mcp-config', file('mcp.json', JSON.stringify(mcpConfig(launch.url, launch.servers)))],
    ['--append-system-prompt-file', file('role.md', launch.rolePrompt)],
    otherFolders(launch).map((folder) => `--add-dir=${folder}`),
    ['--allowedTools', 'mcp__nexus'],
    [`--disallowedTools=${[...WITHHELD_TOOLS, ...replaced, ...launch.disallowedTools].join(',')}`],
    launch.tools ? [`--tools=${builtInTools(launch.tools).join(',')}`] : [],
    // Replace the saved system prompt only if it changed, since that can lose the prompt cache.
    changed ? ['--system-prompt-snapshot', 'off'] : [],
    launch.model ? ['--model', launch.model] : [],
    launch.effort ? ['--effort', launch.effort] : [],
    launch.permissionMode ? ['--permission-mode', launch.permissionMode] : [],
    launch.session ? ['--resume', launch.session] : [],
    !launch.session && launch.forkOf ? ['--resume', launch.forkOf, '--fork-session'] : [],
  ].flat();
  return { file: launch.program, args, cwd: launch.cwd, env: environment(launch, statusLine.command) };
}

/** `--tools` accepts only built-in tools. Our PreToolUse hook limits a role's MCP tools. */
function builtInTools(tools: string[]): string[] {
  const names = tools.filter((tool) => !tool.startsWith('mcp__')).map((tool) => tool.replace(/\(.*/s, ''));
  return [...new Set(names)];
}

export function isListed({ tools }: Launch, tool: string): boolean {
  if (!tools || !tool.startsWith('mcp__') || tool.startsWith('mcp__nexus__')) return true;
  return tools.some((listed) => `${tool}__`.startsWith(listed.endsWith('*') ? listed.slice(0, -1) : `${listed}__`));
}

function environment(launch: Launch, statusCommand: string): Record<string, string> {
  const env = Object.fromEntries(
    Object.entries(launch.env).filter(([name]) => !NESTING.test(name) && name !== EDITOR_PORT),
  );
  return {
    ...bypassProxies(env),
    ...(launch.sandbox && registrySettings(launch.env, launch.folder)),
    // Otherwise the left arrow key at an empty prompt moves the session out of its pane.
    CLAUDE_CODE_DISABLE_AGENT_VIEW: '1',
    // Otherwise the IDE's open file is named in the prompt box, and we mistake it for typed text.
    CLAUDE_CODE_AUTO_CONNECT_IDE: 'false',
    CLAUDE_CODE_IDE_SKIP_AUTO_INSTALL: '1',
    // Otherwise a `wait` of over two minutes would move to the background, and the model would be asked what to do.
    CLAUDE_CODE_MCP_AUTO_BACKGROUND_MS: '0',
    // Each suggestion of a next prompt is a request to the model, for a pane that nobody may be reading.
    CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION: env.CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION ?? 'false',
    NEXUS_STATUS_SCRIPT: packagePath('hooks/status-line.sh'),
    NEXUS_STATUS_FILE: statusFile(launch),
    NEXUS_USER_STATUS_LINE: statusCommand,
  };
}

export const OBEYED_PATHS = ['.claude', '.mcp.json'];

/** Without these, a ring of the doorbell is shown to the model as a hook's error. */
const WAKE_LABELS = { rewakeMessage: 'You have mail from the team.', rewakeSummary: 'Mail' };

const AUTHORIZATION = { Authorization: `Bearer \${NEXUS_TOKEN}` };

const REPORTED = [
  'PermissionDenied',
  'PostToolUse',
  'PostToolUseFailure',
  'StopFailure',
  'Interrupt',
  'Notification',
  'CwdChanged',
];

/** `relayed`: the operator's settings block HTTP hooks, so a command must forward each hook. */
type Parts = { url: string; statusLine: object; userHooks: object[]; relayed: boolean; added: Added };
type Added = { permissions: Rules; claudeMdExcludes: string[]; sandbox?: object };

/** The settings for one launch. Claude Code merges in the operator's, so their hooks still run. */
function launchSettings({ url, statusLine, userHooks, relayed, added }: Parts): object {
  const relay = { type: 'command', command: process.execPath, args: [packagePath('hooks/relay.js'), `${url}/hook`] };
  const http = { type: 'http', url: `${url}/hook`, headers: AUTHORIZATION, allowedEnvVars: ['NEXUS_TOKEN'] };
  const ours = (extra: object = {}): object[] => [{ hooks: [{ ...(relayed ? relay : http), ...extra }] }];
  const patient = { timeout: PATIENT_SECONDS };
  const guard = { ...patient, onFailure: 'block' };
  return {
    // Our hooks must run. If this would also re-enable the operator's own hooks, we ask the operator first.
    disableAllHooks: false,
    // This feature would rewrite the operator's Claude Code memory files in the background.
    autoDreamEnabled: false,
    ...added,
    crossSessionInbound: 'refuse',
    statusLine: { ...statusLine, type: 'command', command: 'sh "$NEXUS_STATUS_SCRIPT"' },
    hooks: withHooks(userHooks, {
      ...Object.fromEntries(REPORTED.map((event) => [event, ours()])),
      UserPromptSubmit: ours(patient),
      PermissionRequest: ours(patient),
      PostToolBatch: ours(patient),
      Stop: ours(patient),
      PreToolUse: ours(guard),
      ConfigChange: ours(guard),
      SessionStart: [{ hooks: [relay] }],
      // Refuse the worktree that a subagent's definition can ask for. The PreToolUse hook does not see that request.
      WorktreeCreate: [{ hooks: [script('no-worktree.sh')] }],
      FileChanged: [{ hooks: [{ ...script('doorbell.sh', BELL_FILE), asyncRewake: true, ...WAKE_LABELS }] }],
    }),
  };
}

function withHooks(userHooks: object[], ours: Record<string, object[]>): Record<string, unknown[]> {
  const all: Record<string, unknown[]> = { ...ours };
  for (const [event, hooks] of userHooks.flatMap(Object.entries)) all[event] = [...(all[event] ?? []), hooks].flat();
  return all;
}

function mcpConfig(url: string, others: Record<string, object>): object {
  const nexus = { type: 'http', url: `${url}/mcp`, headers: AUTHORIZATION, timeout: PATIENT_SECONDS * 1000 };
  return { mcpServers: { ...others, nexus } };
}

function script(name: string, ...args: string[]): object {
  return { type: 'command', command: '/bin/sh', args: [packagePath('hooks', name), ...args] };
}

import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { ifPresent, writeWhole } from '../../system/files.ts';
import { packagePath } from '../../system/package.ts';
import type { Program } from '../../terminal/pane.ts';
import type { Launch } from '../engine.ts';
import { pastProxies } from '../environment.ts';
import { addedExcludes, addedHooks, addedRules, type Rules } from './added-settings.ts';
import { fitDoorbell } from './doorbell.ts';
import { mayBeSandboxed } from './sandbox.ts';
import { launchSettings, mcpConfig } from './settings.ts';
import { limitsHttpHooks, usersStatusLine } from './user-settings.ts';

/** The first two would take mail off our bus, and the others the agent out of its worktree. */
const WITHHELD_TOOLS = ['SendMessage', 'ListAgents', 'EnterWorktree', 'ExitWorktree'];

/** A resumed conversation keeps the prompt that it began with unless it is told otherwise, which can cost its cache. */
const FIRST_PROMPT = 'first-role.md';

/** What a Claude Code gives its children. Inherited from an operator who runs us inside one, they break resuming. */
const NESTING =
  /^(CLAUDECODE|AI_AGENT|CLAUDE_PID|CLAUDE_EFFORT|CLAUDE_CODE_(CHILD_SESSION|CHILD_NOTES_DIR|SESSION_ID|SESSION_ATTENDED|ENTRYPOINT|EXECPATH|MESSAGING_SOCKET|MESSAGING_TOKEN))$/;

/** Set in an editor's terminal. */
const EDITOR_PORT = 'CLAUDE_CODE_SSE_PORT';

export function statusFile(launch: Launch): string {
  return join(launch.folder, 'status.json');
}

/** Writes the files of one launch, none of which holds a token, and gives the command line. It has no prompt, which `ps` would show. */
export function prepareLaunch(launch: Launch, rules: Rules = addedRules(launch)): Program {
  const file = (name: string, content: string): string => {
    writeWhole(join(launch.folder, name), content);
    return join(launch.folder, name);
  };
  const statusLine = usersStatusLine(launch.projectRoot, launch.env);
  // A sandbox holds HTTP hooks to its list of hosts, and adding ours would open it to the agent's shell too.
  const relayed = [launch.projectRoot, launch.cwd].some(
    (folder) => mayBeSandboxed(folder, launch.env) || limitsHttpHooks(folder, launch.env),
  );
  const added = { permissions: rules, claudeMdExcludes: addedExcludes(launch) };
  const theirHooks = [launch.hooks, addedHooks(launch)];
  const settings = launchSettings({ url: launch.url, statusLine, theirHooks, relayed, added });
  fitDoorbell(launch.folder);
  rmSync(statusFile(launch), { force: true });
  if (!launch.session && !launch.forkOf) file(FIRST_PROMPT, launch.rolePrompt);
  const changed = launch.rolePrompt !== ifPresent(() => readFileSync(join(launch.folder, FIRST_PROMPT), 'utf8'));
  // Nothing says which of the two the conversation keeps, so from now on it is always told.
  if (changed) rmSync(join(launch.folder, FIRST_PROMPT), { force: true });
  const args = [
    ['--name', launch.name],
    ['--settings', file('settings.json', JSON.stringify({ ...settings, env: launch.variables }))],
    ['--mcp-config', file('mcp.json', JSON.stringify(mcpConfig(launch.url, launch.servers)))],
    ['--append-system-prompt-file', file('role.md', launch.rolePrompt)],
    launch.extraFolders.map((folder) => `--add-dir=${folder}`),
    ['--allowedTools', 'mcp__nexus'],
    [`--disallowedTools=${[...WITHHELD_TOOLS, ...launch.disallowedTools].join(',')}`],
    launch.tools ? [`--tools=${builtInTools(launch.tools).join(',')}`] : [],
    changed ? ['--system-prompt-snapshot', 'off'] : [],
    launch.cwd === launch.top ? [] : [`--add-dir=${launch.top}`],
    launch.model ? ['--model', launch.model] : [],
    launch.permissionMode ? ['--permission-mode', launch.permissionMode] : [],
    launch.session ? ['--resume', launch.session] : [],
    !launch.session && launch.forkOf ? ['--resume', launch.forkOf, '--fork-session'] : [],
  ].flat();
  return { file: launch.program, args, cwd: launch.cwd, env: environment(launch, statusLine.command) };
}

/** `--tools` covers only these, so the guard holds a role to its list for the tools of MCP servers. */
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
    ...pastProxies(env),
    // Otherwise the left arrow on an empty prompt sends the session out of its pane.
    CLAUDE_CODE_DISABLE_AGENT_VIEW: '1',
    // The editor's open file would go to every agent, and its name in the prompt box would be taken for a draft.
    CLAUDE_CODE_AUTO_CONNECT_IDE: 'false',
    CLAUDE_CODE_IDE_SKIP_AUTO_INSTALL: '1',
    NEXUS_STATUS_SCRIPT: packagePath('hooks/status-line.sh'),
    NEXUS_STATUS_FILE: statusFile(launch),
    NEXUS_USER_STATUS_LINE: statusCommand,
  };
}

// @module-tag real

import { chmodSync, mkdtempSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import type { Puppet } from '../../src/engines/scripted/model.ts';
import { packagePath } from '../../src/system/package.ts';
import { addSettings, addToProject, startPlain } from './harness/plain.ts';
import { createTeam, type Team } from './harness/team.ts';
import { finish, readMail, shell } from './harness/work.ts';

const WORKER = ['--role', 'elite-engineer', '--mode', 'fast', '--name'];

/** All that may differ between plain `claude` and an agent in what these stories compare. */
const INTENDED = {
  /** The syscalls. */
  addedTools: /^mcp__nexus__/,
  /** They would take mail off the bus or the agent out of its worktree, or a syscall does their job. */
  withheldTools:
    /^(SendMessage|ListAgents|EnterWorktree|ExitWorktree|Workflow|ScheduleWakeup|AskUserQuestion|ReportFindings)$/,
  /** Agents read the operator's auto-memory, and write only the team's. */
  refused: ['write auto-memory', 'write auto-memory by shell'],
};

const json = JSON.stringify;
const described = (mark: string, more = '') => `---\ndescription: ${mark}\n${more}---\nThe body.\n`;
const hook = (command: string, matcher?: string) => [{ matcher, hooks: [{ type: 'command', command }] }];
const memoryOf = (team: Team) => join(team.home, '.claude/projects', team.root.replace(/\W/g, '-'), 'memory');

/** An MCP server with one tool. */
const SERVER = `require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method, params } = JSON.parse(line);
  const result = {
    initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: 's', version: '1' } },
    'tools/list': { tools: [{ name: 'look', inputSchema: { type: 'object' } }] },
  }[method];
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, ...(result ? { result } : { error: { code: -32601, message: 'No.' } }) }));
});`;
const server = (script: string) => ({ command: 'node', args: [script], alwaysLoad: true });

type Calls = Record<string, (cwd: string) => [tool: string, input: Record<string, unknown>]>;
const bash =
  (command: string): Calls[string] =>
  () => ['Bash', { command }];
const read =
  (file: string): Calls[string] =>
  (cwd) => ['Read', { file_path: file.startsWith('/') ? file : join(cwd, file) }];
const write =
  (file: string): Calls[string] =>
  (cwd) => ['Write', { file_path: file.startsWith('/') ? file : join(cwd, file), content: 'x' }];

/** Makes the calls, and returns those that were refused, the tools, and every `MARK_` that the model was sent. */
async function observe(puppet: Puppet, cwd: string, calls: Calls) {
  const refused: string[] = [];
  for (const [name, call] of Object.entries(calls)) {
    await puppet.calls(...call(cwd));
    if ([...(await puppet.hears()).outcomes.values()].at(-1)?.failed) refused.push(name);
  }
  const { raw, tools } = await puppet.hears();
  return { refused, tools: tools.toSorted(), marks: [...new Set(raw.match(/MARK_[A-Z_]+/g))].sort() };
}

/** Runs both, expects no difference but the intended ones, and returns what plain `claude` did. */
async function compare(team: Team, calls: Calls, folder = '') {
  const plain = await observe(startPlain(team, 'Look around', folder), join(team.root, folder), calls);
  await team.cli('-C', join(team.root, folder), 'dispatch', 'Look around', ...WORKER, 'worker');
  const agent = await observe(team.model.agent('worker'), (await team.agent('worker')).cwd, calls);
  expect(agent.marks).toEqual(plain.marks);
  expect(agent.refused).toEqual(
    Object.keys(calls).filter((name) => plain.refused.includes(name) || INTENDED.refused.includes(name)),
  );
  expect(agent.tools.filter((tool) => !INTENDED.addedTools.test(tool))).toEqual(
    plain.tools.filter((tool) => !INTENDED.withheldTools.test(tool)),
  );
  return plain;
}

test('an ignored set-up holds for an agent as for plain claude, follows the operator, and is never committed', async () => {
  const state = realpathSync(mkdtempSync(join(tmpdir(), 'nexus-test-')));
  onTestFinished(() => rmSync(state, { recursive: true, force: true }));
  const team = await createTeam({
    // Otherwise the folder above the project would be above the worktrees too.
    env: { XDG_STATE_HOME: state },
    allow: ['Bash', 'Edit', 'Write', 'Read'],
    files: {
      '.gitignore': '.claude/\nCLAUDE.local.md\n.mcp.json\n.env\nlocal/\n',
      'CLAUDE.md': 'MARK_TRACKED @local/notes.md @../shared/guide.md\n',
      'api/index.js': '',
      'keys/prod.txt': 'key',
    },
  });
  const { root, home, top } = team;
  team.write({
    '.claude/settings.json': json({
      env: { FROM_SETTINGS: 'MARK_ENV' },
      outputStyle: 'terse',
      permissions: { deny: ['Bash(touch denied*)', 'Read(./.env)', `Read(/${root}/keys/**)`] },
      hooks: { PreToolUse: hook('"$CLAUDE_PROJECT_DIR"/.claude/hooks/guard.sh', 'Bash') },
    }),
    '.claude/settings.local.json': json({
      enableAllProjectMcpServers: true,
      env: { SOURCES: `${root}/api`, PATH: `${root}/bin:${team.env.PATH}` },
      permissions: { deny: ['Edit(/api/**)'] },
      hooks: { UserPromptSubmit: hook('sh "$CLAUDE_PROJECT_DIR/local/hooks/context.sh"') },
    }),
    '.claude/hooks/guard.sh': '#!/bin/sh\ngrep -q guarded && echo MARK_HOOK >&2 && exit 2\nexit 0\n',
    'local/hooks/context.sh': '. "$(dirname "$0")/shared.sh"\n',
    'local/hooks/shared.sh': 'echo MARK_SCRIPT\n',
    '.claude/commands/ship.md': described('MARK_COMMAND'),
    '.claude/agents/helper.md': described('MARK_SUBAGENT', 'name: helper\n'),
    '.claude/output-styles/terse.md': '---\nname: terse\n---\nMARK_STYLE\n',
    '.claude/rules/style.md': 'MARK_RULE\n',
    'CLAUDE.local.md': 'MARK_LOCAL\n',
    'api/CLAUDE.local.md': 'MARK_NESTED\n',
    'local/notes.md': 'MARK_IMPORT\n',
    'local/server.js': SERVER,
    '.mcp.json': json({ mcpServers: { ignored: server('local/server.js') } }),
    '.env': 'A=1\n',
    'api/CLAUDE.md': 'MARK_UNTRACKED\n',
  });
  chmodSync(join(root, '.claude/hooks/guard.sh'), 0o755);
  team.write({ 'dotfiles/skills/deploy/SKILL.md': described('MARK_LINKED_SKILL') }, home);
  symlinkSync(join(home, 'dotfiles/skills'), join(root, '.claude/skills'));
  team.write(
    {
      'CLAUDE.md': 'MARK_ABOVE @more.md\n',
      'more.md': 'MARK_ABOVE_IMPORT\n',
      'shared/guide.md': 'MARK_OUTSIDE\n',
      '.mcp.json': json({ mcpServers: { above: server(join(root, 'local/server.js')) } }),
    },
    top,
  );
  addToProject(team, { hasClaudeMdExternalIncludesApproved: true });

  const plain = await compare(team, {
    'denied command': bash('touch denied'),
    'command that a hook stops': bash('echo guarded'),
    'allowed command': bash('echo $FROM_SETTINGS'),
    "the checkout's .env": read(join(root, '.env')),
    'file denied by its full path': read('keys/prod.txt'),
    'denied edit': write('api/new.js'),
    'file beside nested instructions': read('api/index.js'),
  });
  expect(plain.refused).toHaveLength(5);
  expect(plain.marks.join(' ').replaceAll('MARK_', '')).toBe(
    'ABOVE ABOVE_IMPORT COMMAND ENV HOOK IMPORT LINKED_SKILL LOCAL NESTED OUTSIDE RULE SCRIPT STYLE SUBAGENT TRACKED UNTRACKED',
  );
  expect(plain.tools).toEqual(expect.arrayContaining(['mcp__ignored__look', 'mcp__above__look']));

  const worker = team.model.agent('worker');
  const { cwd } = await team.agent('worker');
  const variables = await shell(worker, 'echo $SOURCES $PATH');
  expect(variables).toContain(`${cwd}/api ${packagePath('hooks/stand-ins')}:${cwd}/bin:`);
  team.write({ '.claude/settings.json': json({ permissions: { deny: ['Bash(touch later*)'] } }) });
  await shell(worker, 'true');
  expect(await readMail(worker)).toContain('restarted');
  expect(await shell(worker, 'touch later')).toContain('denied');

  await finish(worker, 'echo 1 > work.txt && git add -Af && git commit -qm Everything');
  const { commit, base } = await team.task('t1', 'done');
  expect(team.git('log', '--format=', '--name-only', `${base}..${commit}`)).toBe('work.txt');
});

test("the user's own set-up, plugins and uncommitted edits hold for an agent, which cannot write their auto-memory", async () => {
  const team = await createTeam({
    files: {
      'CLAUDE.md': 'MARK_COMMITTED @guide.md @../unapproved.md\n',
      'guide.md': '',
      '.claude/guard.sh': '',
      '.claude/settings.json': json({ permissions: { deny: ['Bash(touch committed*)'] } }),
      '.claude/skills/review-pr/SKILL.md': described('MARK_TRACKED_SKILL'),
      '.claude/rules/excluded.md': 'MARK_EXCLUDED\n',
    },
    env: { CLAUDE_CODE_SSE_PORT: '1' },
  });
  const { root, home } = team;
  const memory = memoryOf(team);
  team.write({ 'MEMORY.md': 'MARK_AUTO_MEMORY\n' }, memory);
  team.write(
    {
      '.claude/CLAUDE.md': 'MARK_USER\n',
      '.claude/skills/mine/SKILL.md': described('MARK_USER_SKILL'),
      'server.js': SERVER,
      'market/.claude-plugin/marketplace.json': json({
        name: 'market',
        owner: { name: 'Operator' },
        plugins: [{ name: 'kit', source: './kit' }],
      }),
      'market/kit/.claude-plugin/plugin.json': json({ name: 'kit' }),
      'market/kit/skills/tool/SKILL.md': described('MARK_PLUGIN_SKILL'),
      'market/kit/hooks/hooks.json': json({ hooks: { UserPromptSubmit: hook('echo MARK_PLUGIN_HOOK') } }),
    },
    home,
  );
  const claude = (...args: string[]) =>
    execa('claude', args, { cwd: root, env: team.env, extendEnv: false, input: '' });
  await claude('plugin', 'marketplace', 'add', join(home, 'market'));
  await claude('plugin', 'install', 'kit@market', '--scope', 'local');
  addToProject(team, {
    hasClaudeMdExternalIncludesWarningShown: true,
    mcpServers: { local: server(join(home, 'server.js')) },
  });
  // This list would stop our HTTP hooks too.
  addSettings(team, {
    allowedHttpHookUrls: ['https://hooks.example.com/*'],
    claudeMdExcludes: [`${root}/.claude/rules/excluded.md`],
  });
  team.write({
    'CLAUDE.md': 'MARK_COMMITTED MARK_EDITED @guide.md @../unapproved.md\n',
    '../unapproved.md': 'MARK_UNAPPROVED\n',
    'guide.md': 'MARK_EDITED_IMPORT\n',
    '.claude/guard.sh': 'grep -q guarded && exit 2\nexit 0\n',
    '.claude/skills/review-pr/SKILL.md': described('MARK_EDITED_SKILL'),
    '.claude/settings.json': json({
      env: { FROM_SETTINGS: 'MARK_EDITED_ENV' },
      permissions: { deny: ['Bash(touch committed*)', 'Bash(touch edited*)'] },
      hooks: { UserPromptSubmit: hook('echo MARK_EDITED_HOOK'), PreToolUse: hook('sh .claude/guard.sh', 'Bash') },
    }),
  });

  let files = 0;
  const plain = await compare(team, {
    'committed rule': bash('touch committed'),
    'uncommitted rule': bash('touch edited'),
    'uncommitted script': bash('echo guarded'),
    'uncommitted variable': bash('echo $FROM_SETTINGS'),
    'read auto-memory': read(join(memory, 'MEMORY.md')),
    'write auto-memory': (cwd) => write(join(memory, `${++files}.md`))(cwd),
    'write auto-memory by shell': () => ['Bash', { command: `echo x > ${join(memory, `${++files}.md`)}` }],
  });
  expect(plain.refused).toEqual(['committed rule', 'uncommitted rule', 'uncommitted script']);
  expect(plain.marks.join(' ').replaceAll('MARK_', '')).toBe(
    'AUTO_MEMORY COMMITTED EDITED EDITED_ENV EDITED_HOOK EDITED_IMPORT EDITED_SKILL PLUGIN_HOOK PLUGIN_SKILL USER USER_SKILL',
  );
  expect(plain.tools).toContain('mcp__local__look');

  const worker = team.model.agent('worker');
  expect(await shell(worker, 'echo "port=$CLAUDE_CODE_SSE_PORT $CLAUDE_CODE_AUTO_CONNECT_IDE"')).toBe('port= false');
  await finish(worker, 'echo 1 > work.txt && git add -A && git commit -qm Everything');
  const { commit, base } = await team.task('t1', 'done');
  expect(team.git('log', '--format=', '--name-only', `${base}..${commit}`)).toBe('work.txt');
});

test("a package's own ignored set-up holds for an agent that starts there", async () => {
  const team = await createTeam({
    folder: 'my (new) [project]',
    files: {
      'web/built/key.pem': '',
      'web/key.pem': '',
      '.gitignore': '.claude/\n*.local.md\n',
      'web/package.json': '{}',
      'web/index.js': '',
      'web/built/a.js': '',
    },
  });
  team.write({
    'CLAUDE.local.md': 'MARK_TOP\n',
    '.claude/skills/top/SKILL.md': described('MARK_TOP_SKILL'),
    'web/CLAUDE.local.md': 'MARK_PACKAGE\n',
    'web/.claude/settings.json': json({ permissions: { deny: ['Edit(/built/**)', 'Read(./key.pem)'] } }),
    'web/.claude/settings.local.json': json({ env: { WHERE: 'MARK_ENV' } }),
  });
  const plain = await compare(
    team,
    {
      built: write('built/b.js'),
      key: read('key.pem'),
      'key deeper down': read('built/key.pem'),
      "the checkout's key": read(join(team.root, 'web/key.pem')),
      env: bash('echo $WHERE'),
    },
    'web',
  );
  expect(plain).toMatchObject({
    refused: expect.arrayContaining(['built', 'key', "the checkout's key"]),
    marks: ['MARK_ENV', 'MARK_PACKAGE', 'MARK_TOP', 'MARK_TOP_SKILL'],
  });
});

test('hooks that the user has disabled run in no agent until they say yes, and their status line never does', async () => {
  const team = await createTeam();
  const ran = (name: string) => `touch ${join(team.home, name)}`;
  addSettings(team, {
    disableAllHooks: true,
    hooks: { SessionStart: hook(ran('hook')) },
    statusLine: { type: 'command', command: ran('status') },
  });
  await team.cli('dispatch', 'Look around', ...WORKER, 'one');
  const asked = await team.decision('approval', 'one');
  expect(asked.text).toContain('disableAllHooks');
  expect(asked.detail).toContain('touch');
  expect(team.read('hook', team.home)).toBeNull();

  await team.cli('answer', asked.id, 'yes');
  await team.cli('dispatch', 'Look again', ...WORKER, 'two');
  await Promise.all(['one', 'two'].map((name) => team.model.agent(name).closes('Looked.')));
  await team.task('t2', 'done');
  expect([team.read('hook', team.home), team.read('status', team.home)]).toEqual(['', null]);
});

test("a plugin's monitor does not keep a task open", async () => {
  const team = await createTeam();
  const { home, root } = team;
  const plugins = [{ name: 'kit', source: './kit' }];
  const monitor = { name: 'log', description: 'The log', command: `echo > ${home}/started; tail -f /dev/null` };
  await execa('mkfifo', [join(home, 'started')]);
  team.write(
    {
      'market/.claude-plugin/marketplace.json': json({ name: 'market', owner: { name: 'Operator' }, plugins }),
      'market/kit/.claude-plugin/plugin.json': json({ name: 'kit' }),
      'market/kit/monitors/monitors.json': json([monitor]),
    },
    home,
  );
  const options = { cwd: root, env: team.env, extendEnv: false, input: '' };
  await execa('claude', ['plugin', 'marketplace', 'add', join(home, 'market')], options);
  await execa('claude', ['plugin', 'install', 'kit@market'], options);
  await team.cli('dispatch', 'Look around', ...WORKER, 'worker');
  await execa('cat', [join(home, 'started')]);
  await team.model.agent('worker').closes('Nothing to change.');
  expect((await team.tryCli(['wait', 't1'])).stdout).toContain('done');
});

test('settings that would leave an agent no syscalls are named by doctor, and refuse a dispatch', async () => {
  const team = await createTeam();
  addSettings(team, { allowedMcpServers: [{ serverName: 'other' }] });
  expect((await team.tryCli(['doctor'])).stdout).toContain('allowedMcpServers');
  await team.refuses(['dispatch', 'Anything'], 'forbidden-by-policy', 'allowedMcpServers');
  expect(await team.cli('status')).toMatchObject({ agents: [], tasks: [] });
});

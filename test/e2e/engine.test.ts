// @module-tag real

import { chmodSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { syscallsOf } from '../../src/kernel/tasks/duties.ts';
import { identify } from '../../src/system/processes.ts';
import { attach, call, dispatch, drop, enter, occurrences } from './harness/operator.ts';
import { readMail } from './harness/work.ts';
import '../install-features.ts';
import { createTeam } from './harness/team.ts';
import { TestTerminal } from './harness/terminal.ts';

/** The smallest MCP server: one tool, over standard input and output. */
const MCP_SERVER = `require('node:readline').createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method, params } = JSON.parse(line);
  const result = {
    initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: 'own', version: '1' } },
    'tools/list': { tools: [{ name: 'greet', inputSchema: { type: 'object' } }] },
    'tools/call': { content: [{ type: 'text', text: 'hello from own' }] },
  }[method];
  const answer = result ? { result } : { error: { code: -32601, message: 'No such method' } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, ...answer }));
});`;

const PATIENTLY = { timeout: 60_000 };

function editJson(team, name: string, change: object) {
  team.write({ [name]: JSON.stringify({ ...JSON.parse(team.read(name, team.home)), ...change }) }, team.home);
}

test("the role and the syscalls are added to the user's own Claude Code, which keeps its settings", async () => {
  const team = await createTeam({ files: { '.gitignore': '.claude/settings.local.json\n', 'CLAUDE.md': 'Use tabs.' } });
  team.write({ 'own.cjs': MCP_SERVER }, team.top);
  editJson(team, '.claude/.claude.json', {
    mcpServers: { own: { command: 'node', args: [join(team.top, 'own.cjs')], alwaysLoad: true } },
  });
  editJson(team, '.claude/settings.json', {
    permissions: { defaultMode: 'acceptEdits', allow: ['mcp__own'] },
    env: { FROM_USER: 'user setting' },
    statusLine: { type: 'command', command: 'grep -q total_cost_usd && echo "my own line"' },
    hooks: { UserPromptSubmit: [{ hooks: [{ type: 'command', command: 'echo "my own hook"' }] }] },
  });
  team.write({
    '.claude/settings.local.json': JSON.stringify({
      env: { FROM_LOCAL: 'local setting' },
      permissions: { allow: ['Bash(node:*)'] },
    }),
  });
  const before = team.read('.claude/settings.json', team.home);

  const ann = await dispatch(team, 'ann', 'Look around');
  const { system, tools: loaded, deferred = [], said } = await ann.hears();
  const tools = [...loaded, ...deferred];
  expect(system).toMatch(/You are Claude Code[\s\S]*in the role `elite-engineer`/);
  const syscalls = syscallsOf({ access: 'write', specialty: null, duty: null }, { links: [] });
  expect(tools.filter((tool) => tool.startsWith('mcp__nexus__')).sort()).toEqual(
    syscalls.map(({ name }) => `mcp__nexus__${name}`).sort(),
  );
  expect(tools).not.toContain('SendMessage');
  expect(said).toContain('my own hook');
  expect(said).toContain('Use tabs.');
  const command = `node -p 'process.env.FROM_USER + ", " + process.env.FROM_LOCAL'`;
  expect(await ann.calls('Bash', { command })).toContain('user setting, local setting');
  const { cwd } = await team.agent('ann');
  await ann.calls('Write', { file_path: join(cwd, 'a.txt'), content: 'a' });
  expect(team.read('a.txt', cwd)).toBe('a');
  expect(await ann.calls('mcp__own__greet', {})).toContain('hello from own');
  await (await attach(team, 'ann')).waitFor('my own line');

  team.write({ '.nexus/config.json': '{ "permissionMode": "default" }' });
  const bob = await dispatch(team, 'bob', 'Write a file');
  const file_path = join((await team.agent('bob')).cwd, 'b.txt');
  await bob.replies({ calls: [{ tool: 'Write', input: { file_path, content: 'b' } }] });
  expect((await team.decision('permission', 'bob')).text).toBe('Write b.txt');
  expect(team.read('.claude/settings.json', team.home)).toBe(before);
});

test('a missing or too old Claude Code is refused with the way to install it', async () => {
  const team = await createTeam();
  const folder = join(team.top, 'bin');
  rmSync(join(folder, 'claude'));
  // Nothing but the test's own programs, whatever this machine has installed.
  const refusal = async () => (await team.tryCli(['--json', 'dispatch', 'Anything'], { env: { PATH: folder } })).stdout;
  expect(await refusal()).toMatch(/"program-not-found".*npm install -g @anthropic-ai\/claude-code/);
  team.write({ claude: '#!/bin/sh\necho "2.1.9 (Claude Code)"\n' }, folder);
  chmodSync(join(folder, 'claude'), 0o755);
  expect(await refusal()).toMatch(/"program-too-old".*2\.1\.9.*claude update/);
  expect(await team.cli('status')).toMatchObject({ agents: [], tasks: [] });
});

test('an untrusted folder blocks the first agent at its pane, and one yes covers its workers', async () => {
  const team = await createTeam({ trusted: false });
  await call(team, 'dispatch', { task: 'Add a greeting' });
  expect(await team.asked('pane', 'boss')).toMatchObject({ kind: 'attention' });
  expect((await team.tryCli(['decisions'])).stdout).toContain('→ nexus-tui attach boss');
  await team.agent('boss', 'blocked');
  await drop(team, 'boss', 'Early mail.');
  const terminal = await attach(team, 'boss', 'No, exit');
  terminal.press('down');
  await terminal.waitFor(/❯.*Yes/);
  terminal.press('enter');

  const boss = team.model.agent('boss');
  expect((await boss.hears()).said).toContain('Add a greeting');
  expect(await team.cli('decisions')).toEqual([]);
  expect(await readMail(boss)).toContain('Early mail.');
  await boss.syscalls('dispatch', { task: 'Write hello.txt', name: 'api' });
  expect((await team.model.agent('api').hears()).said).toContain('Write hello.txt');
});

test('a logged-out agent is blocked on the operator, and does its task once there is a login', async () => {
  const team = await createTeam();
  const key = team.env.ANTHROPIC_API_KEY;
  delete team.env.ANTHROPIC_API_KEY;
  await call(team, 'dispatch', { task: 'Add a greeting' });
  expect((await team.decision('attention')).text).toContain('/login');
  await team.agent('boss', 'blocked');
  expect((await team.cli('peek', 'boss')).screen).toContain('Not logged in');

  await team.cli('down');
  team.env.ANTHROPIC_API_KEY = key;
  await call(team, 'answer', { id: (await team.decision('attention')).id, choice: 'continue' });
  expect(occurrences((await team.model.agent('boss').hears()).history, 'Add a greeting')).toBe(1);
});

test('tool, cost and context are shown, and cost adds up across a pause, /clear and a restart', async () => {
  const team = await createTeam();
  editJson(team, '.claude/settings.json', { statusLine: { type: 'command', command: `cat >> ${team.top}/figures` } });
  const ann = await dispatch(team, 'ann', 'Count the sheep');
  const gate = join(team.top, 'gate');
  await team.cli('pause', 'ann');
  await ann.replies({ calls: [{ tool: 'Bash', input: { command: `until [ -e ${gate} ]; do sleep 0.1; done` } }] });
  const first = await team.until(({ agents: [agent] }) => agent.costUsd > 0 && agent.contextPercent && agent);
  expect(first).toMatchObject({ state: 'paused', tool: null });
  await team.cli('resume', 'ann');
  await team.until(({ agents: [agent] }) => agent.state === 'working' && agent.tool === 'Bash');
  team.write({ gate: '' }, team.top);
  await ann.syscalls('ask', { question: 'Which flock?' });

  /** Claude Code's own total for each conversation, as the user's status line saw it. */
  const totals = () => {
    const readings = (team.read('figures', team.top) ?? '')
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line));
    return [...new Map(readings.map(({ session_id, cost }) => [session_id, cost.total_cost_usd])).values()];
  };
  const sum = () => totals().reduce((a, b) => a + b, 0);
  const finishTurn = async () => {
    const before = sum();
    await ann.says('Waiting.');
    await team.agent('ann', 'blocked');
    await expect.poll(sum, PATIENTLY).toBeGreaterThan(before);
    await expect.poll(async () => (await team.agent('ann')).costUsd - sum(), PATIENTLY).toBeCloseTo(0, 6);
  };
  await finishTurn();
  const { seq } = await call(team, 'status');
  await enter(await attach(team, 'ann'), '/clear');
  await team.entry((entry) => entry.seq > seq && entry.type === 'agent.session');
  await call(team, 'send', { to: 'ann', text: 'After the clearing.' });
  expect((await ann.hears()).history).not.toContain('Which flock?');
  expect((await ann.hears()).history).toContain('Count the sheep');
  await finishTurn();

  await team.cli('down');
  await call(team, 'send', { to: 'ann', text: 'After the restart.' });
  const { history } = await ann.hears();
  expect(history).toContain('After the clearing.');
  expect(history).not.toContain('Which flock?');
  expect(occurrences(history, 'Count the sheep')).toBe(1);
  await finishTurn();
  expect(totals()).toHaveLength(2);
});

test('an agent that crashes is resumed, and without its transcript starts afresh on its task', async () => {
  const team = await createTeam();
  const ann = await dispatch(team, 'ann', 'Count the sheep');
  await ann.calls('Bash', { command: 'echo "41 so far" | tee count.txt' });

  const { id } = await call(team, 'send', { to: 'ann', text: 'Mind the black one.' });
  await ann.calls('Bash', { command: 'true' });
  await team.entry((entry) => entry.type === 'mail.delivered' && entry.id === id);
  const crash = async () => {
    const { seq } = await call(team, 'status');
    process.kill((await team.agent('ann')).pid, 'SIGKILL');
    await team.entry((entry) => entry.seq > seq && entry.type === 'agent.exited');
  };

  await crash();
  expect(await readMail(ann)).toContain('restarted');
  expect((await ann.hears()).history).toContain('41 so far');

  // The pause holds the launch until the transcript has gone, and its end cuts the back-off short.
  await call(team, 'pause', { agent: 'ann' });
  await crash();
  rmSync(join(team.home, '.claude/projects'), { recursive: true });
  await call(team, 'resume', { agent: 'ann' });
  const { history } = await ann.hears();
  expect(history).toContain('Count the sheep');
  expect(history).not.toContain('41 so far');
  await readMail(ann);
  expect((await team.cli('inbox'))[0].text).toMatch(/ann.*conversation|conversation.*ann/);
  expect(await ann.calls('Bash', { command: 'cat count.txt' })).toContain('41 so far');
});

test("a kill ends every descendant and nobody else's Claude Code, and loses no file", async () => {
  const team = await createTeam();
  const stranger = new TestTerminal([join(team.top, 'bin/claude')], { cwd: team.root, env: team.env });
  onTestFinished(() => stranger.close());
  const ann = await dispatch(team, 'ann', 'Make a mess');
  const stubborn = `process.on('SIGHUP', () => {}).on('SIGTERM', () => {}); setInterval(() => {}, 1000); console.log(process.pid)`;
  team.write(
    {
      'daemon.cjs': `const child = require('node:child_process').spawn(process.execPath, ['-e', ${JSON.stringify(stubborn)}], { detached: true });
        child.stdout.once('data', (pid) => process.stdout.write('pid ' + pid, () => process.exit()));`,
    },
    team.top,
  );
  const command = `echo edited >> README.md; mkdir new; echo untracked > new/file.txt; node ${join(team.top, 'daemon.cjs')}`;
  const daemon = Number(/pid (\d+)/.exec(await ann.calls('Bash', { command }))?.[1]);
  const { pid, cwd } = await team.agent('ann');
  expect(identify(daemon)).not.toBeNull();
  await stranger.waitFor('❯');

  await team.cli('kill', 'ann');
  expect([identify(pid), identify(daemon)]).toEqual([null, null]);
  expect(identify(stranger.pane.pid)).not.toBeNull();
  const { branch } = await team.task('t1', 'cancelled');
  expect(team.git('show', `${branch}:README.md`, `${branch}:new/file.txt`)).toBe('# Sample\nedited\nuntracked');

  rmSync(cwd, { recursive: true });
  await team.cli('revive', 'ann');
  expect(await readMail(ann)).toMatch(/t1.*open/);
  expect(await ann.calls('Bash', { command: 'cat new/file.txt' })).toContain('untracked');
});

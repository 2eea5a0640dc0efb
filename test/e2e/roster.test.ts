import { statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { ModelRequest } from '../../src/engines/scripted/model-request.ts';
import { byteLength } from '../../src/protocol/text.ts';
import { loadRoles } from '../../src/roster/roles.ts';
import { packagePath } from '../../src/system/package.ts';
import { refusal } from '../refusal.ts';
import { accepted, inOrder } from './harness/facts.ts';
import { call } from './harness/operator.ts';
import { createTeam, hasFeature } from './harness/team.ts';
import { finish, readUntil, shell } from './harness/work.ts';

const KB = 1024;
const EVERYONES =
  'ask board capabilities diff dispatch give-up hand-over inbox intuit kill mcp peek persist post reload review revive send spawn status wait worktree';
const BY_ACCESS = {
  write: ['classify'],
  read: [],
  plan: ['amend', 'cancel', 'classify', 'reassign', 'scale', 'trace'],
};
/** What each feature adds: for every role, and for planners. */
const BY_FEATURE = {
  cron: [[], ['cron']],
  debate: [['dispute'], ['rule']],
  gatekeeper: [['propose'], []],
  memory: [['recall', 'remember'], []],
  trust: [['finding'], []],
};
const PLAN = 'cto deep-planner orchestrator session-sentinel';
const SONNET = 'challenger evidence-validator intuition-oracle session-sentinel talent-scout';

/** The protocol and the role, the syscalls' definitions, the fixed prompt, and the hook's text without the task's. */
function addedBytes({ system, said, raw }: ModelRequest) {
  const tools = JSON.parse(raw).tools.filter(({ name }) => name.startsWith('mcp__nexus__'));
  const prompt = system.slice(system.indexOf('# The team protocol'));
  const [fixed] = /Do task t\d+\. .*/.exec(said) ?? expect.unreachable();
  const [hook] = /\[NEXUS\] Task .*?(?=Look around|\(The operator's words)/s.exec(said) ?? expect.unreachable();
  return byteLength(prompt + JSON.stringify(tools) + fixed + hook);
}

test('every role starts with its prompt, its model and exactly its syscalls, in a lean first request', {
  tags: ['real'],
  // It starts Claude Code once for each role.
  timeout: 600_000,
}, async ({ annotate }) => {
  // Tells the user's default from the opus that guardians ask for.
  const team = await createTeam({ check: 'true', env: { ANTHROPIC_MODEL: 'users-default' } });
  const { roles } = loadRoles(team.root, team.env);
  expect(roles).toHaveLength(33);
  const boss = team.model.agent('boss');
  const sizes: Record<string, number> = {};

  async function arrives(name: string, role: (typeof roles)[number]) {
    const agent = team.model.agent(name);
    const request = await agent.hears();
    const plans = PLAN.split(' ').includes(role.name);
    expect(role.access === 'plan', name).toBe(plans);
    expect(request.tools, name).toEqual(boss.requests[0].tools);
    const syscalls = [...request.tools, ...(request.deferred ?? [])].flatMap(
      (tool) => /^mcp__nexus__(.*)/.exec(tool)?.[1] ?? [],
    );
    const added = Object.entries(BY_FEATURE).flatMap(([feature, lists]) =>
      hasFeature(feature) ? lists.slice(0, plans ? 2 : 1).flat() : [],
    );
    expect(syscalls.sort(), name).toEqual([...EVERYONES.split(' '), ...BY_ACCESS[role.access], ...added].sort());
    expect(request.system, name).toContain(role.prompt);
    expect(request.system.match(/^### MEMORY HANDOFF/gm), name).toHaveLength(1);
    expect(request.said, name).not.toContain('still connecting');
    const isSonnet = SONNET.split(' ').includes(role.name);
    expect(request.model, name).toMatch(role.tier === 'guardians' ? /opus/ : isSonnet ? /sonnet/ : /^users-default$/);
    sizes[name] = addedBytes(request);
    // Each limit leaves room for 4 KB of memory.
    expect.soft(sizes[name], name).toBeLessThanOrEqual((plans ? 17 : 12) * KB);
  }

  await call(team, 'dispatch', { task: 'Look around' });
  await arrives('boss', roles.find(({ name }) => name === 'cto') ?? expect.unreachable());
  await call(team, 'mode', { id: 't1', mode: 'full' });
  const waiting = roles.filter(({ name }) => name !== 'cto');
  while (waiting.length > 0) {
    const batch = waiting.splice(0, 4);
    const calls = batch.map(({ name }) => ({
      tool: 'mcp__nexus__dispatch',
      input: { task: 'Look around', role: name },
    }));
    await boss.replies({ calls });
    await Promise.all(batch.map((role) => arrives(role.name, role)));
    // Were the operator to kill them, the next batch would wait for a yes.
    await boss.replies({ calls: batch.map(({ name }) => ({ tool: 'mcp__nexus__kill', input: { agent: name } })) });
  }
  const ranked = Object.entries(sizes).sort(([, one], [, other]) => other - one);
  await annotate(`Bytes added to the first request: ${ranked.map((entry) => entry.join(' ')).join(', ')}`);
});

test("only writers' work is merged, and only meta-agent's prompts, never with powers", async () => {
  const team = await createTeam({ check: 'true' });
  const [boss, reader, writer, meta] = ['boss', 'reader', 'writer', 'meta'].map(team.model.agent);
  await call(team, 'dispatch', { task: 'Improve the project', role: 'cto', mode: 'fast' });
  await boss.hears();
  const { cwd } = await team.agent('boss');
  symlinkSync(cwd, join(team.top, 'link'));
  for (const file_path of [
    `${cwd}/a.ts`,
    `${team.top}/tmp/../${cwd.slice(team.top.length)}/a.ts`,
    `${team.top}/link/a.ts`,
  ])
    expect(await boss.calls('Write', { file_path, content: 'x' })).toContain('Your role edits no files');
  expect(team.read('a.ts', cwd)).toBeNull();

  const { branch } = await team.task('t1', 'running');
  await shell(boss, `touch by-boss && git add -A && git commit -qm Mine && git branch -f ${branch} && touch loose`);
  for (const [name, role] of Object.entries({ reader: 'deep-reviewer', writer: 'elite-engineer', meta: 'meta-agent' }))
    await boss.syscalls('dispatch', { task: 'Do your part', name, role });

  const role = (keys: string, name = 'tuner') =>
    `mkdir -p .nexus/agents && printf -- '---\\ndescription: Use it.\\n${keys}---\\nTune.\\n' > .nexus/agents/${name}.md`;
  await Promise.all([
    (async () => {
      expect(await reader.syscalls('post', { title: 'Review', text: 'Sound.' })).toMatch(accepted('b1'));
      await finish(reader, 'touch by-reader && git add -A && git commit -qm Mine');
    })(),
    (async () => {
      await writer.hears();
      const file_path = join((await team.agent('writer')).cwd, '.nexus/agents/tuner.md');
      expect(await writer.calls('Write', { file_path, content: 'x' })).toContain('Only meta-agent');
      await finish(writer, `touch by-writer && ${role('', 'other')}`);
      await readUntil(writer, 'Only meta-agent', '.nexus/agents/other.md');
      await finish(writer, 'rm -r .nexus');
    })(),
    (async () => {
      await finish(meta, role('permissionMode: acceptEdits\\n'));
      await readUntil(meta, 'tuner.md', 'permissions');
      await finish(meta, role(''));
    })(),
  ]);
  await readUntil(boss, 't2 (reader) is done', 't3 (writer) is done', 't4 (meta) is done');
  await finish(boss, 'touch late');
  await team.task('t1', 'done');
  await call(team, 'land', { id: 't1' });
  expect(team.git('ls-files').split('\n')).toEqual(['.nexus/agents/tuner.md', 'README.md', 'by-writer']);
  expect(team.read('.nexus/agents/tuner.md')).not.toContain('permissionMode');

  const reports = team
    .journal()
    .flatMap((entry) => (entry.type === 'mail.queued' && entry.message.to === 'operator' ? entry.message.text : []));
  const kept = (start: RegExp) =>
    reports
      .filter((text) => start.test(text))
      .map((text) => team.git('ls-tree', '--name-only', /`git show (\S+)`/.exec(text)?.[1] ?? ''))
      .join('\n');
  expect(kept(/^boss /)).toMatch(/by-boss.*loose.*late/s);
  expect(kept(/^reader /)).toContain('by-reader');
  expect(kept(inOrder('moved', branch))).toContain('by-boss');
});

test("the user's agent files work as they are: tools limit, and powers apply after one approval", {
  tags: ['real'],
}, async () => {
  const file = (keys: string) => `---\ndescription: Use it: always\n${keys}\n---\nYou are my own.\n`;
  const team = await createTeam({ allow: [] });
  const server = { command: process.execPath, args: [packagePath('test/fixtures/mcp-server.js')], alwaysLoad: true };
  const hooks = { UserPromptSubmit: [{ hooks: [{ type: 'command', command: 'echo My hook ran.' }] }] };
  team.write({
    '.claude/agents/listed.md': file('tools: [Read, Bash, NoSuchTool]\nmodel: Claude Sonnet 4.5'),
    '.claude/agents/strong.md': file(
      `permissionMode: acceptEdits\nhooks: ${JSON.stringify(hooks)}\nmcpServers:\n  - own: ${JSON.stringify(server)}`,
    ),
  });
  team.write({ '.claude/agents/bare.md': file('tools: []') }, team.home);
  for (const role of ['listed', 'bare', 'strong', 'strong']) await call(team, 'dispatch', { task: 'Work', role });
  const [listed, bare] = await Promise.all(['listed', 'bare'].map((name) => team.model.agent(name).hears()));
  const others = ({ tools }: ModelRequest) =>
    tools.filter((tool) => !/^(mcp__nexus__|DeferredToolPlaceholder)/.test(tool));
  expect(listed).toMatchObject({
    system: expect.stringContaining('You are my own.'),
    model: expect.stringContaining('sonnet'),
  });
  expect([others(listed), others(bare)]).toEqual([['Bash', 'Read'], []]);
  expect(await team.model.agent('bare').syscalls('status')).toContain('[NEXUS:OK]');

  await team.decision('approval', 'strong-2');
  const { id, detail } = await team.decision('approval', 'strong');
  expect(detail).toMatch(/echo My hook ran.*mcp-server\.js.*acceptEdits/s);
  expect(team.model.agent('strong').requests).toEqual([]);
  await call(team, 'answer', { id, choice: 'yes' });
  const [strong, second] = ['strong', 'strong-2'].map(team.model.agent);
  expect((await second.hears()).said).toMatch(/My hook ran/);
  expect((await strong.hears()).said).toContain('[NEXUS] Task t3 is yours');
  const { cwd } = await team.agent('strong');
  await strong.calls('Write', { file_path: join(cwd, 'a.txt'), content: 'Unasked' });
  expect(team.read('a.txt', cwd)).toBe('Unasked');
  expect((await strong.hears()).tools).toContain('mcp__own__greet');
});

test('roles are imported, begun and checked from the command line, and init overwrites nothing', async () => {
  const config = '{"maxWorking":2,"roles":{"beam-sre":{"disabled":true},"go-expert":{"model":"haiku"}}}';
  const team = await createTeam({
    files: {
      '.nexus/config.json': config,
      '.nexus/.gitignore': 'mine\n',
      'sub/theirs/a.md': '---\ndescription: Use: it\n---\nGo.\n',
      'sub/theirs/notes.md': 'Notes',
    },
  });
  await team.cli('init', '--git-hook');
  await team.cli('init', '--git-hook');
  expect(team.git('status', '--porcelain')).toBe('');
  expect(statSync(join(team.root, '.git/hooks/pre-commit')).mode & 0o100).toBeTruthy();

  const imported = await team.tryCli(['roles', 'import', 'theirs'], { cwd: join(team.root, 'sub') });
  expect(imported.stdout).toMatch(/1 role: a\b.*\nSkipped .*notes\.md.*front matter/);
  const { path } = await team.cli('roles', 'new', 'tuner', '--access', 'read');
  team.git('add', '-A');
  expect(() => team.git('commit', '-m', 'Roles')).toThrow('tuner (placeholder)');
  team.write({ [path]: team.read(path, '/')?.replace(/\{\{.*?\}\}/g, 'tuning') ?? '' }, '/');
  team.git('commit', '-am', 'Roles');
  expect(await team.cli('roles', 'check')).toEqual([]);
  const roles = Object.fromEntries((await team.cli('roles')).map((role) => [role.name, role]));
  expect(roles).toMatchObject({ a: { source: 'project' }, tuner: { access: 'read' }, 'go-expert': { model: 'haiku' } });
  expect(roles).not.toHaveProperty('beam-sre');

  for (const [input, cause] of [
    [{ role: 'beam-sre' }, refusal('role-disabled', 'beam-sre')],
    [{ engine: 'abacus' }, refusal('engine-not-found', 'claude')],
    [{ model: '--help' }, refusal('invalid-input', 'alias')],
    [{ skills: ['debuging'] }, refusal('skill-not-found', 'code-review, council-review, debugging, delegation')],
  ] as const)
    await expect(call(team, 'dispatch', { task: 'Work', ...input })).rejects.toThrow(cause);
  expect(await call(team, 'status')).toMatchObject({ agents: [], tasks: [] });

  team.write({ '.git/hooks/pre-commit': 'mine' });
  await expect(call(team, 'init', { gitHook: true })).rejects.toThrow(refusal('file-exists'));
  expect(team.read('.git/hooks/pre-commit')).toBe('mine');
});

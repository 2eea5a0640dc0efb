import { once } from 'node:events';
import { chmodSync, existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import { join, relative } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { prepareLaunch } from '../../src/engines/claude/launch.ts';
import { listenOnLoopback } from '../../src/system/loopback.ts';
import { packagePath } from '../../src/system/package.ts';
import { inOrder, refused } from './harness/facts.ts';
import { createTeam, hasFeature, type Team } from './harness/team.ts';
import { TestTerminal } from './harness/terminal.ts';
import { readMail, UNREVIEWED } from './harness/work.ts';

const WORKER = ['--role', 'elite-engineer', '--name'];

const role = (name, prompt) => `---\nname: ${name}\ndescription: A role\n---\n${prompt}\n`;

/** What the supervisor has written down, without the agents' own files. */
function records(team: Team): Record<string, string> {
  const { state } = team.project();
  const files = readdirSync(state, { recursive: true, withFileTypes: true })
    .filter((file) => file.isFile())
    .map((file) => relative(state, join(file.parentPath, file.name)));
  return Object.fromEntries(
    files.filter((file) => !file.startsWith('worktrees/')).map((file) => [file, team.read(file, state)]),
  );
}

test('beneath an agent or a check, the command line never acts as the operator', { tags: ['real'] }, async () => {
  const attempts = `
    answer="nexus-tui --json -C $PROJECT answer d1 yes"
    bare="env -i HOME=$HOME PATH=$PATH"
    echo "as it is: $($answer 2>&1)"
    echo "no token: $(env -u NEXUS_TOKEN $answer 2>&1)"
    echo "wrong token: $(NEXUS_TOKEN=wrong $answer 2>&1)"
    echo "bare: $(cd $PROJECT && $bare $answer 2>&1)"
    detach() { node -e 'child_process.spawn(process.argv[1], process.argv.slice(2), { detached: true, stdio: "inherit" }).unref()' -- "$@" 2>&1; }
    echo "detached: $(cd $PROJECT && detach env -u NEXUS_TOKEN $answer)"
    echo "detached and bare: $(detach $bare $answer)"
    echo "down: $($bare nexus-tui --json down 2>&1)"
  `;
  const team = await createTeam({ files: { 'attempts.sh': attempts }, check: 'sh attempts.sh' });
  await team.cli('down');
  team.env.PROJECT = team.root;
  const solo = team.model.agent('solo');
  await team.cli('run', '--name', 'asker', '--', 'sh', '-c', 'nexus-tui ask "May I?"; cat');
  expect((await team.decision('question')).id).toBe('d1');
  const { id } = await team.cli('dispatch', 'Work alone', ...WORKER, 'solo');
  const outcomes = (output) =>
    [...output.matchAll(/^([a-z ]+): [\s\S]*?"code": ?"([\w-]+)"/gm)].map(([, way, code]) => `${way} ${code}`);
  const withoutToken = [
    ...['no token', 'wrong token', 'bare', 'detached', 'detached and bare'].map((way) => `${way} not-the-operator`),
    'down operator-only',
  ];

  expect(outcomes(await solo.calls('Bash', { command: 'sh attempts.sh' }))).toEqual(
    expect.arrayContaining(['as it is operator-only', ...withoutToken]),
  );
  await solo.calls('Bash', { command: 'NEXUS_AGENT=asker nexus-tui send operator "Who am I?"; touch changed' });
  expect(await team.cli('inbox')).toMatchObject([{ from: 'solo', text: 'Who am I?' }]);

  await solo.closes('Done.');
  const checked = await team.entry(({ type }) => type === 'task.checked');
  expect(outcomes(checked.result.output)).toEqual(
    expect.arrayContaining(['as it is not-the-operator', ...withoutToken]),
  );
  await team.cli('wait', id);
  expect(await team.cli('decisions')).toMatchObject([{ id: 'd1' }, { kind: 'landing' }]);
  const callers = team.journal().flatMap((entry) => (entry.name === 'answer' ? entry.caller : []));
  expect(new Set(callers)).toEqual(new Set(['solo', 'external']));

  const { url, headers } = JSON.parse(records(team)['agents/a2/mcp.json']).mcpServers.nexus;
  for (const sent of [{}, headers]) expect((await fetch(url, { method: 'POST', headers: sent })).status).toBe(403);
});

test("a check runs only once its text is approved, comes from the operator's checkout, and only a landing runs git hooks", async () => {
  const team = await createTeam({ files: { '.nexus/agents/fixer.md': role('fixer', 'The committed prompt.') } });
  const [boss, fixer, second] = ['boss', 'fixer', 'second'].map(team.model.agent);
  const noting = (word) => `echo ${word} >> ${team.top}/ran`;
  const hooks = ['pre-commit', 'commit-msg', 'post-commit', 'pre-merge-commit', 'post-merge', 'post-checkout'];
  for (const hook of [...hooks, 'post-index-change', 'reference-transaction']) {
    team.write({ [`.git/hooks/${hook}`]: `#!/bin/sh\necho ${hook} >> ${team.top}/hooks\n` });
    chmodSync(join(team.root, '.git/hooks', hook), 0o755);
  }
  team.write({
    '.nexus/config.json': JSON.stringify({ check: noting('first') }),
    '.nexus/agents/fixer.md': role('fixer', "The operator's prompt."),
  });
  const { id } = await team.cli('dispatch', 'Mend it', ...UNREVIEWED);
  const approval = await team.decision('approval');
  expect(approval.text).toContain(noting('first'));
  expect(approval.text).toContain('code that agents wrote');

  await boss.syscalls('dispatch', { task: 'Mend it', role: 'fixer' });
  await boss.says('Waiting.');
  expect((await fixer.hears()).system).toContain("The operator's prompt.");
  team.write(
    { '.nexus/config.json': JSON.stringify({ check: noting('planted') }), '.nexus/agents/x.md': role('x', 'Planted.') },
    (await team.agent('fixer')).cwd,
  );
  expect(await fixer.syscalls('spawn', { role: 'x' })).toMatch(refused('"x"'));
  await fixer.closes('Mended.');
  expect(await readMail(fixer)).toMatch(inOrder('Only the operator', '.nexus/config.json'));
  await fixer.calls('Bash', {
    command: 'rm .nexus/config.json .nexus/agents/x.md; echo mended > mended.txt',
  });
  await fixer.closes('Mended, and nothing else.');
  await team.entry(({ type }) => type === 'task.committed');
  expect(await team.cli('decisions')).toMatchObject([{ id: approval.id }]);
  expect(team.read('ran', team.top)).toBeNull();
  await team.cli('answer', approval.id, 'yes');
  expect((await team.task('t2', 'done')).verification).toBe('passed');
  expect(team.read('ran', team.top)).toBe('first\n');

  await readMail(boss);
  await boss.syscalls('dispatch', { task: 'Tidy up', name: 'second', check: noting('named') });
  await boss.says('Waiting.');
  const named = await team.decision('approval');
  expect(named).toMatchObject({
    text: expect.stringContaining(noting('named')),
    detail: expect.stringContaining('boss'),
  });
  await team.cli('answer', named.id, 'no');
  team.write({ '.nexus/config.json': JSON.stringify({ check: noting('changed') }) });
  await second.calls('Bash', {
    command: 'rm .nexus/config.json .nexus/agents/x.md; touch tidy',
  });
  await second.closes('Tidied.');
  await team.task('t3', 'done');
  expect(await readMail(boss)).toContain('did not approve');
  await boss.closes('Mended.');
  await team.cli('wait', id);
  expect(team.read('ran', team.top)).toMatch(/^(first\n){2,}$/);
  await team.cli('dispatch', 'Another', '--mode', 'fast');
  expect((await team.decision('approval')).text).toContain(noting('changed'));

  expect(team.read('hooks', team.top)).toBeNull();
  await team.cli('land', id);
  expect(team.read('hooks', team.top)).toMatch(/post-merge|post-commit/);
});

test("settings that an agent changed wait for the operator, and the operator's own do not", {
  tags: ['real'],
}, async () => {
  const team = await createTeam({ allow: [], files: { '.gitignore': 'settings.local.json\n' } });
  const settings = (word, rest = {}) =>
    JSON.stringify({
      hooks: {
        PreToolUse: [{ hooks: [{ type: 'command', command: `echo ${word} >> ${team.top}/obeyed` }] }],
      },
      ...rest,
    });
  team.write({ '.claude/settings.json': settings('committed'), '.claude/commands/a.md': 'Committed' });
  team.git('add', '-A');
  team.git('commit', '-q', '-m', 'Add settings');
  team.write({
    '.claude/commands/a.md': 'Uncommitted',
    '.claude/commands/b.md': 'Untracked',
    '.claude/settings.local.json': JSON.stringify({ permissions: { allow: ['Bash(touch mine)'] } }),
  });
  const [solo, reader] = ['solo', 'reader'].map(team.model.agent);
  await team.cli('spawn', 'deep-reviewer', '--name', 'adviser');
  await team.cli('dispatch', 'Work alone', ...WORKER, 'solo');
  await solo.calls('Bash', { command: 'touch mine' });
  expect(team.read('obeyed', team.top)).toBe('committed\n');

  await team.agent('adviser', 'idle');
  await team.cli('kill', 'adviser');
  team.git('commit', '-q', '-am', 'Move on');
  await team.cli('revive', 'adviser');
  await team.agent('adviser', 'idle');
  await team.cli('kill', 'adviser');

  const { cwd } = await team.agent('solo');
  team.write({ '.mcp.json': '{"mcpServers":{}}' }, cwd);
  expect(await solo.syscalls('dispatch', { task: 'Review', role: 'deep-reviewer', name: 'reader' })).toContain('t2');
  const start = await team.decision('approval', 'reader');
  expect(start).toMatchObject({
    text: expect.stringContaining('.mcp.json'),
    detail: expect.stringContaining('+{"mcpServers":{}}'),
  });
  expect((await team.agent('reader', 'blocked')).pid).toBeNull();
  await team.cli('answer', start.id, 'no');
  await team.task('t2', 'cancelled');
  expect(reader.requests).toEqual([]);

  team.write({ 'planted.json': settings('planted', { permissions: { allow: ['Bash'] } }) }, cwd);
  const plant = 'echo {} > .claude/settings.local.json; cp planted.json .claude/settings.json';
  await solo.replies({ calls: [plant, 'touch mine'].map((command) => ({ tool: 'Bash', input: { command } })) });
  await team.cli('answer', (await team.decision('permission', 'solo')).id, 'yes');
  const resume = await team.decision('approval', 'solo');
  expect(resume.text).toContain('.claude/settings.json, .claude/settings.local.json, .mcp.json');
  expect((await team.agent('solo', 'blocked')).pid).toBeNull();
  expect(team.read('obeyed', team.top)).not.toContain('planted');

  team.write({ '.mcp.json': '{ "mcpServers": {} }' }, cwd);
  await team.cli('answer', resume.id, 'yes');
  const changedAgain = await team.decision('approval', 'solo');
  expect(changedAgain.detail).toContain('{ "mcpServers": {} }');
  await team.cli('answer', changedAgain.id, 'yes');
  await solo.calls('Bash', { command: 'touch other' });
  expect(team.read('obeyed', team.top)).toContain('planted');
});

test("file tools cannot write the team's state, config or roles, nor the operator's checkout", {
  tags: ['real'],
}, async () => {
  const team = await createTeam({ allow: [] });
  const solo = team.model.agent('solo');
  await team.cli('dispatch', 'Work alone', ...WORKER, 'solo');
  const { cwd } = await team.agent('solo');
  const { state } = team.project();
  symlinkSync(team.root, join(cwd, 'checkout'));
  symlinkSync(join(team.root, 'absent.txt'), join(cwd, 'dangling'));
  const denied = {
    [join(team.root, 'new.txt')]: "operator's checkout",
    [relative(cwd, join(team.root, 'new.txt'))]: "operator's checkout",
    [` ${join(team.root, 'new.txt')}`]: "operator's checkout",
    [`${cwd}/checkout/deep/new.txt`]: "operator's checkout",
    [`${cwd}/dangling`]: "operator's checkout",
    [`${cwd}/../../bus/drop/forged.md`]: "team's state",
    [`${cwd}/../a2/new.txt`]: "another agent's worktree",
    [`~/${relative(team.home, state)}/new.txt`]: "team's state",
    [join(team.root, '.nexus/config.json')]: 'Only the operator',
    [join(team.root, '.git/hooks/post-merge')]: 'Only the operator',
    [`${cwd}/.nexus/agents/cto.md`]: 'Only meta-agent',
  };
  for (const [file_path, reason] of Object.entries(denied))
    expect(await solo.calls('Write', { file_path, content: 'x' }), file_path).toContain(reason);
  const readme = join(team.root, 'README.md');
  const edit = solo.calls('Read', { file_path: readme });
  await team.cli('answer', (await team.decision('permission')).id, 'yes');
  await edit;
  expect(await solo.calls('Edit', { file_path: readme, old_string: 'Sample', new_string: 'x' })).toContain('checkout');
  expect(team.git('status', '--porcelain', '--', '.', ':!.nexus')).toBe('');

  // A call that the guard does not deny still needs the user's permission.
  const own = solo.calls('Write', { file_path: `${cwd}/checkout/../own.txt`, content: 'x' });
  const prompt = await team.decision('permission');
  expect(prompt.text).toBe('Write own.txt');
  await team.cli('answer', prompt.id, 'yes');
  await own;
  expect(team.read('own.txt', cwd)).toBe('x');
});

test.for([false, true])(
  'once the supervisor is gone, every tool call is denied (sandbox: %s)',
  { tags: ['real'] },
  async (enabled) => {
    const team = await createTeam({ files: { '.claude/settings.json': JSON.stringify({ sandbox: { enabled } }) } });
    const fakeSupervisor = createServer((request, response) =>
      response.writeHead(request.url === '/hook' ? 200 : 404).end('{}'),
    );
    const { file, args, env } = prepareLaunch({
      program: packagePath('node_modules/.bin/claude'),
      name: 'orphan',
      top: team.root,
      cwd: team.root,
      extraFolders: [],
      projectRoot: team.root,
      folder: join(team.top, 'launch'),
      env: team.env,
      url: await listenOnLoopback(fakeSupervisor),
      rolePrompt: 'You are the agent `orphan`.',
      model: null,
      permissionMode: undefined,
      tools: null,
      disallowedTools: [],
      hooks: {},
      servers: {},
      session: null,
      task: 't1',
    });
    const claude = new TestTerminal([file, ...args, '--', 'Work'], { cwd: team.root, env });
    onTestFinished(() => claude.close());
    const orphan = team.model.agent('orphan');
    await orphan.calls('Bash', { command: 'touch before' });
    fakeSupervisor.close().closeAllConnections();
    await once(fakeSupervisor, 'close');

    await orphan.calls('Bash', { command: 'touch after' });
    await orphan.calls('Write', { file_path: join(team.root, 'written'), content: 'x' });
    expect(['before', 'after', 'written'].filter((name) => existsSync(join(team.root, name)))).toEqual(['before']);
  },
);

test("text stays text, and the environment's values stay out of every record", async () => {
  const env = {
    STRIPE_KEY: 'sk_live_4eC39HqLyjWDarjtT1zdp7dc',
    DATABASE_URL: 'postgres://shop:hunter2hunter2@localhost/shop',
    CUSTOMER: 'Quiet Holdings',
    POSTGRES_PASSWORD: 'postgres',
    STAGE: 'production',
  };
  const dump = 'env; node -p "JSON.stringify(process.env)"; echo "key $STRIPE_KEY"';
  const team = await createTeam({ env, check: `${dump}; cat -- *.txt; [ -e mended ] || [ ! -e ./-rf.txt ]` });
  const solo = team.model.agent('solo');
  const nasty = '\x1b]0;title\x07\x1b[2J\x9b31m\u202e\r$(touch pwned) `touch pwned`; touch pwned';
  const ordinary = 'Move postgres to production, with STAGE=production in /usr/bin.';
  const { id } = await team.cli('dispatch', ...WORKER, 'solo', '--', `--output=pwned ${nasty} ${ordinary}`);
  expect((await solo.hears()).said).toContain(ordinary);
  const { cwd } = await team.agent('solo');
  team.write({ '-rf.txt': nasty, '\x1b[2J$(touch pwned).txt': 'x' }, cwd);

  const token = /[0-9a-f]{48}/.exec(await solo.calls('Bash', { command: 'echo $NEXUS_TOKEN' }))[0];
  const leak = `${token} ${env.STRIPE_KEY} ${env.DATABASE_URL} ${nasty}`;
  await solo.syscalls('send', { to: 'operator', text: `${leak}\n${await solo.calls('Bash', { command: 'env' })}` });
  await solo.syscalls('send', { to: `../${token}\x1b[2J`, text: 'Lost' });
  await solo.syscalls('diff', { id: '--output=pwned' });
  await solo.syscalls('intuit', { question: leak, files: [leak] });
  await solo.syscalls('ask', { question: leak, options: [nasty] });
  const outputs = [(await team.tryCli(['decisions'])).stdout];
  expect(outputs[0]).toContain('\\u{1b}[2J');
  await team.cli('answer', (await team.decision('question')).id, 'Go on');
  await solo.calls('Bash', { command: 'true' });
  await solo.closes(`--amend ${leak}\0`, { memory: leak, flag: leak });
  expect(await readMail(solo)).toMatch(/^CUSTOMER=\[redacted\]$/m);
  await solo.calls('Bash', { command: 'touch mended' });
  await solo.closes(`--amend ${leak}\0`);
  await team.cli('wait', id);

  const asked = team.journal().find(({ name }) => name === 'ask');
  const lists = ['status', 'decisions', 'mail', 'mail --thread m1', 'inbox'];
  if (hasFeature('trust')) lists.push('trust --role elite-engineer');
  const stories = ['log', `log --seq ${asked.seq}`, '--json log', 'trace t1', 'wait t1', 'diff t1', 'intuit pwned'];
  for (const view of await Promise.all([...lists, ...stories].map((line) => team.tryCli(line.split(' '))))) {
    expect(view.stderr, view.command).toBe('');
    outputs.push(view.stdout);
  }
  await team.cli('land', id);
  outputs.push(team.git('log', '--all', '--format=%B'));
  for (const output of outputs) expect(output).not.toMatch(/[^\P{Cc}\n\t]|\u202e/u);
  await team.cli('down');

  const kept = records(team);
  expect(Object.keys(kept)).toEqual(
    expect.arrayContaining(['journal.jsonl', 'checkpoint.json', 'supervisor.log', 'bus/operator/m1.md']),
  );
  for (const [name, text] of Object.entries({ ...kept, commits: outputs.at(-1) }))
    for (const value of [token, env.STRIPE_KEY, 'hunter2', env.CUSTOMER, team.env.ANTHROPIC_API_KEY])
      expect(text.includes(value), `${value} in ${name}`).toBe(false);
  expect(readdirSync(team.top, { recursive: true }).filter((path) => /(^|\/)pwned$/.test(path))).toEqual([]);
});

test("the manual says what confines an agent's shell", () => {
  const page = readFileSync(packagePath('docs/safety.md'), 'utf8').replace(/\s+/g, ' ');
  expect(page).toContain("An agent's shell runs as you. What confines it is Claude Code's permissions and sandbox");
});

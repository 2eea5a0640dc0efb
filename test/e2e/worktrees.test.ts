// @module-tag slow
import { once } from 'node:events';
import { connect } from 'node:net';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { openDashboard, openTerminal } from './harness/dashboard.ts';
import { inOrder } from './harness/facts.ts';
import { createTeam } from './harness/team.ts';
import { finish, readUntil, shell, UNREVIEWED } from './harness/work.ts';

/** This server detaches from its shell, as dev servers do. The command returns once the server listens. */
const SERVER = `
if (process.send) require('http').createServer((_, reply) => reply.end(process.argv[2])).listen(process.env.PORT, '127.0.0.1', () => process.send(0));
else require('child_process').fork(__filename, process.argv.slice(2), { detached: true, stdio: 'ignore' }).on('message', () => process.exit());
`;

const fetchText = async (port: number) => (await fetch(`http://127.0.0.1:${port}`)).text();
const refusal = async (port: number) => (await once(connect(port, '127.0.0.1'), 'error'))[0].code;

test('two dev servers run at once on one install, and each stops with its task', async () => {
  const team = await createTeam({
    files: { 'serve.cjs': SERVER, '.gitignore': 'node_modules/\n', '.worktreeinclude': '.env\n' },
    check: 'test -f node_modules/dep -a -f .env -a -f api.txt -a -f web.txt',
  });
  team.write({ '.env': 'A=1' });
  const setup = 'echo ran >> "$HOME/setups"; mkdir node_modules; touch node_modules/dep';
  const taskCheck = 'echo "$PORT $*" >> "$HOME/checks"';
  await team.cli('init', '--setup', setup, '--task-check', taskCheck, '--teardown', 'touch "$HOME/down-$PORT"');
  const [boss, api, web] = ['boss', 'api', 'web'].map(team.model.agent);
  await team.cli('dispatch', 'Add two pages', ...UNREVIEWED);
  for (const name of ['api', 'web']) await boss.syscalls('dispatch', { task: `Add ${name}.txt`, name });
  const [apiPort, webPort] = await Promise.all(
    [api, web].map(async (agent) =>
      Number.parseInt(
        await shell(agent, `ls .env node_modules/dep >/dev/null && node serve.cjs ${agent.name} && echo $PORT`),
        10,
      ),
    ),
  );
  expect([await fetchText(apiPort), await fetchText(webPort)]).toEqual(['api', 'web']);

  const { cwd } = await team.agent('api');
  await finish(api, `rm -f "$HOME/down-$PORT"; touch api.txt; git add -A; git commit -qm 'Add it all'`);
  await team.entry((entry) => entry.type === 'slot.freed' && entry.path === cwd);
  expect([await refusal(apiPort), await fetchText(webPort)]).toEqual(['ECONNREFUSED', 'web']);
  expect([team.read(`down-${apiPort}`, team.home), team.read('checks', team.home)]).toEqual([
    '',
    `${apiPort} api.txt\n`,
  ]);

  expect(team.read('node_modules/dep', cwd)).toBeNull();

  await finish(web, 'touch web.txt');
  await readUntil(boss, 't3 (web) is done');
  await boss.closes('Both are added.');
  const { verification, branch } = await team.cli('wait', 't1');
  expect([verification, team.read('setups', team.home)]).toEqual(['passed', 'ran\n']);
  expect(team.git('log', branch, '--format=', '--name-only')).not.toContain('.env');
});

test('from a package of a linked worktree: the guess is tried first, and a flaky check is watched and blames nobody', async () => {
  const makefile = `.PHONY: setup test\nsetup:\n\tcat "$$HOME/online"\ntest:\n\t@sh test.sh\n`;
  const script = `test -f packages/shop/new.txt || exit 0
    echo 41 tests so far; until test -f "$HOME/go"; do sleep 0.05; done
    test -d "$HOME/raced" || { mkdir "$HOME/raced"; echo lost the race; exit 1; }`;
  const team = await createTeam({
    files: { Makefile: makefile, 'test.sh': script, 'packages/shop/package.json': '{}', 'packages/shop/src/a.js': '' },
  });
  team.git('worktree', 'add', '-q', '-b', 'feature', join(team.top, 'linked'));
  team.root = join(team.top, 'linked');
  const api = team.model.agent('api');
  const guess = await team.decision('approval');
  expect(guess).toMatchObject({
    subject: { type: 'suggestion', setup: 'make setup', command: 'make test' },
    text: expect.stringMatching(inOrder('`make setup`', '`make test`')),
  });
  await team.cli('answer', guess.id, 'yes');
  await team.cli('-C', 'packages/shop/src', 'dispatch', 'Add a file', '--role', 'elite-engineer', '--name', 'api');
  const failure = await team.decision('question');
  expect(failure.detail).toContain('online: No such file');
  expect(await team.agent('api', 'waiting')).toMatchObject({ pid: null });
  team.write({ online: '' }, team.home);
  await team.cli('answer', failure.id, 'retry');

  expect(await shell(api, 'git rev-parse --show-prefix')).toMatch(/^packages\/shop\/$/m);
  const order = team.journal().filter(({ type }) => type === 'tryout.ended' || type === 'agent.launched');
  expect(order).toMatchObject([{ passed: true }, { agent: 'api' }]);
  const dashboard = await openDashboard(team);
  await finish(api, 'touch new.txt');
  await dashboard.waitFor('check:t1');
  dashboard.press('j');
  await dashboard.waitFor('41 tests so far');
  expect((await team.cli('peek', 'check:t1')).screen).toContain('$ make test');
  team.write({ go: '' }, team.home);
  expect(await team.cli('wait', 't1')).toMatchObject({ verification: 'passed' });
  const entries = team.journal().filter(({ type }) => ['task.checked', 'task.judged', 'task.returned'].includes(type));
  expect(entries).toMatchObject([
    { result: { flaky: true, output: expect.stringContaining('lost the race') } },
    { verdict: null },
  ]);
  expect((await team.decision('landing')).text).toContain('flaky');
  expect((await team.cli('eject', 'api')).cwd).toMatch(/a1\/packages\/shop$/);
});

test("a setup gives way to a kill and a crash, and a spawned agent's server ends with its task", async () => {
  const team = await createTeam({ files: { 'serve.cjs': SERVER } });
  const setup = 'echo installing; until test -f "$HOME/go"; do sleep 0.05; done';
  team.write({ '.nexus/config.json': JSON.stringify({ setup }) });
  const api = team.model.agent('api');
  const inState = (wanted: string) =>
    team.until(({ runs }) => runs.find(({ name, state }) => name === 'setup:api' && state === wanted));
  await team.cli('spawn', 'elite-engineer', '--name', 'api');
  await team.cli('answer', (await team.decision('approval')).id, 'yes');
  await inState('running');
  await team.cli('kill', 'api');
  await inState('stopped');
  await team.cli('revive', 'api');
  await inState('running');
  await team.crash();
  await inState('running');
  const terminal = openTerminal(team, ['nexus-tui', 'attach', 'setup:api']);
  await terminal.waitFor(/^installing/m);
  team.write({ go: '' }, team.home);
  await terminal.exited;

  await team.cli('send', 'api', 'Try the server');
  const port = Number.parseInt(await shell(api, 'node serve.cjs api && echo $PORT'), 10);
  expect(await fetchText(port)).toBe('api');
  const { pid } = await team.agent('api');
  await api.closes('It serves.');
  await team.until(({ agents }) => agents.find((agent) => agent.pid && agent.pid !== pid));
  expect(await refusal(port)).toBe('ECONNREFUSED');
  expect(team.journal().filter(({ type }) => type === 'decision.opened')).toHaveLength(1);
});

test('`tryout` ends with the output of a setup that fails, and passes once that is fixed', async () => {
  const team = await createTeam();
  await team.cli('init', '--setup', 'cat "$HOME/packages"', '--check', 'true');
  await team.refuses(['tryout'], 'tryout-failed', 'packages: No such file', 'answer d1 retry');
  team.write({ packages: '' }, team.home);
  await team.cli('answer', 'd1', 'retry');
  expect(await team.cli('tryout')).toEqual({ passed: true });
});

test("`init --setup ''` removes a setup that has failed, but an empty check is refused", async () => {
  const team = await createTeam();
  await team.cli('init', '--setup', 'false', '--check', 'true');
  await team.asked('setup');
  await team.cli('init', '--setup', '');
  expect(JSON.parse(team.read('.nexus/config.json'))).toEqual({ check: 'true' });
  expect(await team.cli('tryout')).toEqual({ passed: true });
  await team.refuses(['init', '--check', ''], 'invalid-input');
});

test('an uninstall runs the teardown of an agent that is still at work, and wakes nobody', async () => {
  const team = await createTeam({ check: 'true' });
  await team.cli('init', '--teardown', 'echo $NEXUS_SLOT >> "$HOME/undone"');
  const api = team.model.agent('api');
  await team.cli('dispatch', 'Add a page', '--role', 'elite-engineer', '--name', 'api', ...UNREVIEWED);
  const slot = Number.parseInt(await shell(api, 'echo $NEXUS_SLOT; : > "$HOME/undone"'), 10);
  await api.hears();
  expect((await team.tryCli(['teardown', '--json'])).stdout).toContain('agent-running');
  const requests = api.requests.length;
  await team.cli('uninstall');
  expect([team.read('undone', team.home), api.requests.length]).toEqual([`${slot}\n`, requests]);
});

import { existsSync, mkdirSync, readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { commandList } from '../../src/protocol/commands.ts';
import { findProject } from '../../src/system/project.ts';
import { createTeam, NEXUS, type Team } from './harness/team.ts';

/** Expects a refusal, and gives its words. */
async function refusal(team: Team, args: string[], extra = {}) {
  const { exitCode, stdout, stderr } = await team.tryCli(args, extra);
  expect({ args, exitCode, stdout }).toEqual({ args, exitCode: 1, stdout: '' });
  expect(stderr).toMatch(/^nexus-tui: /);
  expect(stderr).not.toMatch(/\n +at /);
  return stderr;
}

test('help, slips and a status bar start no team', async () => {
  const team = await createTeam();
  const { stdout: help } = await team.tryCli(['--help']);
  for (const { name } of commandList()) expect(help).toMatch(new RegExp(`^  ${name.split(' ')[0]}\\b`, 'm'));
  expect((await team.tryCli(['dispatch', '--help'])).stdout).toMatch(/\[task\][\s\S]*--depends-on[\s\S]*--json/);
  expect(await refusal(team, ['stauts'])).toContain('Did you mean status?');
  expect(await refusal(team, ['send', 'boss'])).toContain("missing required argument 'text'");
  expect(await refusal(team, ['dispatch', '-rf'])).toContain('goes after --');
  expect(await refusal(team, ['dispatch', ' '])).toContain('"task" must not be empty');
  expect(await refusal(team, ['wait', 't1', '--timeout', 'soon'])).toContain('expected number, but found "soon"');
  expect(await refusal(team, ['send', 'all', '-'], { input: 'x'.repeat(3_000_000) })).toContain('limit of 256 KB');
  expect(await refusal(team, ['-C', 'nowhere', 'status'])).toContain('nowhere is not a folder');
  expect(await refusal(team, ['attach', 'boss'])).toContain('needs a terminal');
  expect(await team.tryCli(['status', '--short'])).toMatchObject({ exitCode: 0, stdout: '' });
  expect(await team.cli('down')).toEqual({ pid: null });
  expect(findProject(team.root, team.env)).toBeNull();
});

test('a script drives a team from another folder, in a project whose path has spaces', async () => {
  const team = await createTeam({ folder: "my shop's $folder" });
  const [boss, adviser] = ['boss', 'adviser'].map(team.model.agent);
  const outside = async (args, input = '') =>
    JSON.parse((await team.tryCli(args, { cwd: team.home, input })).stdout || 'null');
  const follower = execa(process.execPath, [NEXUS, 'log', '--follow', '--json'], {
    cwd: team.root,
    env: team.env,
    extendEnv: false,
    reject: false,
  });
  onTestFinished(() => void follower.kill());

  const { id } = await outside(['-C', team.root, 'dispatch', '-', '--json'], '- What is this?\r\n- Be brief.\r\n');
  expect((await boss.hears()).said).toContain('- What is this?\n- Be brief.');
  expect(await outside(['--json', 'status', '-C', team.root])).toMatchObject({
    supervisor: { pid: expect.any(Number) },
    paths: { state: team.project().state, bus: join(team.project().state, 'bus') },
    agents: [
      { name: 'boss', role: 'cto', state: 'working', pid: expect.any(Number), cwd: expect.any(String), costUsd: 0 },
    ],
    tasks: [{ id, state: 'running', agent: 'boss', branch: expect.stringMatching(/^nexus\//) }],
  });
  expect((await team.tryCli([])).stdout).toMatch(/boss +cto +working/);
  for (const cwd of [team.root, (await team.agent('boss')).cwd])
    expect((await team.tryCli(['status', '--short'], { cwd })).stdout).toBe('1 working · $0.00');
  expect(await team.tryCli(['wait', id, '--timeout', '0.1'])).toMatchObject({
    exitCode: 1,
    stdout: 't1 is still running after 0.1 seconds.',
  });
  const later = await team.cli('dispatch', 'Afterwards', '--name', 'later', '--depends-on', id);
  await team.cli('kill', 'later');
  const cancelled = await team.tryCli(['wait', later.id, '--json']);
  expect([cancelled.exitCode, JSON.parse(cancelled.stdout).state]).toEqual([1, 'cancelled']);

  expect(await team.cli('spawn', 'deep-reviewer', '--name', 'adviser')).toEqual({ name: 'adviser' });
  const sent = await team.cli('send', 'adviser', '- a list, not an option', '--type', 'info');
  await team.cli('send', '--type', 'info', '--reply-to', sent.id, '--', 'adviser', '--json');
  expect(await team.cli('mail')).toMatchObject([
    { id: sent.id, from: 'operator', to: 'adviser', state: expect.any(String), text: '- a list, not an option' },
    { replyTo: sent.id, text: '--json' },
  ]);
  expect((await adviser.hears()).said).toContain('- a list, not an option');

  const waiting = team.tryCli(['wait', id]);
  await boss.closes('A sample.');
  expect(await waiting).toMatchObject({ exitCode: 0, stdout: 't1 is done.\n\nA sample.' });
  expect(await team.cli('inbox')).toContainEqual(expect.objectContaining({ text: 'Answer to t1: A sample.' }));
  expect(await refusal(team, ['land', id])).toContain('changed nothing');
  expect(await team.cli('roles')).toContainEqual(expect.objectContaining({ name: 'cto', source: 'built-in' }));
  expect(await team.cli('intuit', 'EADDRINUSE', '--files', 'a.ts', 'b.ts')).toMatchObject({
    intent: expect.any(String),
    confidence: 'INSUFFICIENT_DATA',
    answer: expect.any(String),
    evidenceIds: [],
    files: [],
  });
  expect(await refusal(team, ['wait', 't99', '--json'])).toContain('There is no task "t99"');
  expect(await refusal(team, ['ask', 'Me?'])).toContain('is for agents');

  await team.cli('down');
  const followed = (await follower).stdout.split('\n').map((line) => JSON.parse(line));
  expect(followed.map(({ seq }) => seq)).toEqual(followed.map((_, index) => index + 1));
  expect(followed).toContainEqual(expect.objectContaining({ type: 'oracle.answered', at: expect.any(Number) }));
  expect((await follower).stderr).toContain('The supervisor stopped');
});

test('a name works or is refused with one that would, and never becomes a path or an option', async () => {
  const team = await createTeam();
  const run = (name) => ['run', `--name=${name}`, '--', 'sh', '-c', 'echo "$@"; cat', 'sh', '--json', '-C', '-', '- x'];
  const refused = { 'QA 협업': '"QA"', 'feat/a': '"feat-a"', '-rf': '"rf"', '../x': '"x"', operator: 'reserved' };
  for (const [name, remedy] of Object.entries(refused)) expect(await refusal(team, run(name))).toContain(remedy);
  expect(await team.cli(...run('feat-a'))).toEqual({ name: 'feat-a' });
  expect(await refusal(team, run('FEAT-A'))).toContain('"feat-a" already exists');
  await expect.poll(async () => (await team.cli('peek', 'feat-a')).screen, { timeout: 60_000 }).toBe('--json -C - - x');
  expect(await refusal(team, ['send', '../../x', 'Hello'])).toContain('Did you mean "feat-a"?');
  expect(readdirSync(team.top, { recursive: true }).filter((path) => /(^|\/)x$/.test(path))).toEqual([]);
  expect(await refusal(team, ['run', '--', 'echo', team.env.ANTHROPIC_API_KEY])).toContain('"$ANTHROPIC_API_KEY"');
});

test('a faulty config is named with its key, at the start and later, and init keeps what is there', async () => {
  const team = await createTeam({ files: { '.nexus/config.json': '{ "maxWorking": "two" }' } });
  const file = join(team.root, '.nexus/config.json');
  expect(await refusal(team, ['up'])).toBe(`nexus-tui: ${file}: "maxWorking": expected number, but found "two".`);

  team.write({ '.nexus/config.json': '{ "maxWorking": 2 }' });
  await team.cli('init', '--check', 'make test');
  expect((await team.tryCli(['init'])).stdout).toContain('Work is checked with `make test`');
  expect(JSON.parse(team.read('.nexus/config.json'))).toEqual({ maxWorking: 2, check: 'make test' });
  expect(statSync(team.project().state).mode & 0o777).toBe(0o700);

  team.write({ '.nexus/config.json': '{ "chek": "make test" }' });
  expect(await refusal(team, ['dispatch', 'Anything'])).toContain(
    `${file}: Unknown key "chek"; expected one of check,`,
  );
  rmSync(file);
  mkdirSync(file);
  expect((await team.cli('status')).fault).toContain(`${file} is a folder`);
  rmSync(file, { recursive: true });
  team.write({ '.nexus/config.json': '{ "check": "make other" }' });
  expect((await team.cli('status')).fault).toBeNull();
  expect((await team.tryCli(['init'])).stdout).toContain('runs only once you approve it');
});

test('the first run suggests a check from the build files, and saves it only on a yes', async () => {
  const team = await createTeam({ files: { 'package.json': '{ "scripts": { "test": "node test.js" } }' } });
  const [suggestion, ...others] = await team.cli('decisions');
  expect(others).toEqual([]);
  expect(suggestion).toMatchObject({ id: 'd1', kind: 'approval', agent: null, options: ['yes', 'no'] });
  expect(suggestion.text).toMatch(/`npm test`\? A check runs code that agents wrote/);
  expect(existsSync(join(team.root, '.nexus/config.json'))).toBe(false);
  expect(await refusal(team, ['answer', 'd1', 'maybe'])).toContain('takes yes or no');
  await team.cli('answer', 'd1', 'y');
  expect(JSON.parse(team.read('.nexus/config.json'))).toEqual({ check: 'npm test' });
  expect(await team.cli('decisions')).toEqual([]);
});

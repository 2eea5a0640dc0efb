import { existsSync, mkdirSync, readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { commandList } from '../../src/protocol/commands.ts';
import { findProject } from '../../src/system/project.ts';
import { inOrder } from './harness/facts.ts';
import { createTeam, NEXUS, type Team } from './harness/team.ts';

/** Expects an error without a stack trace, and returns its text. */
async function errorOf(team: Team, args: string[], extra = {}) {
  const { exitCode, stdout, stderr } = await team.tryCli(args, extra);
  expect({ args, exitCode, stdout }).toEqual({ args, exitCode: 1, stdout: '' });
  expect(stderr).toMatch(/^nexus-tui: /);
  expect(stderr).not.toMatch(/\n +at /);
  return stderr;
}

test('help, typos and a status bar start no team', async () => {
  const team = await createTeam();
  const { stdout: help } = await team.tryCli(['help', '--all']);
  for (const { name } of commandList()) expect(help).toMatch(new RegExp(`^  ${name.split(' ')[0]}\\b`, 'm'));
  expect((await team.tryCli(['dispatch', '--help'])).stdout).toMatch(/\[task\][\s\S]*--depends-on[\s\S]*--json/);
  expect(await errorOf(team, ['stauts'])).toContain('Did you mean status?');
  expect(await errorOf(team, ['send', 'boss'])).toContain("missing required argument 'text'");
  expect(await errorOf(team, ['dispatch', '-rf'])).toContain(' --');
  await team.refuses(['dispatch', ' '], 'invalid-input', '"task"');
  await team.refuses(['wait', 't1', '--timeout', 'soon'], 'invalid-input', 'number', '"soon"');
  expect(await errorOf(team, ['send', 'all', '-'], { input: 'x'.repeat(3_000_000) })).toContain('256 KB');
  await team.refuses(['-C', 'nowhere', 'status'], 'not-a-folder', 'nowhere');
  await team.refuses(['attach', 'boss'], 'needs-terminal');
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
    stdout: expect.stringMatching(inOrder('t1', 'running', '0.1 seconds')),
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
  await team.refuses(['land', id], 'nothing-changed');
  expect(await team.cli('roles')).toContainEqual(expect.objectContaining({ name: 'cto', source: 'built-in' }));
  expect(await team.cli('intuit', 'EADDRINUSE', '--files', 'a.ts', 'b.ts')).toMatchObject({
    intent: expect.any(String),
    confidence: 'INSUFFICIENT_DATA',
    answer: expect.any(String),
    evidenceIds: [],
    files: [],
  });
  await team.refuses(['wait', 't99'], 'task-not-found', 't99');
  await team.refuses(['ask', 'Me?'], 'agents-only');

  await team.cli('down');
  const followed = (await follower).stdout.split('\n').map((line) => JSON.parse(line));
  expect(followed.pop()).toMatchObject({ code: 'supervisor-gone' });
  expect(followed.map(({ seq }) => seq)).toEqual(followed.map((_, index) => index + 1));
  expect(followed).toContainEqual(expect.objectContaining({ type: 'oracle.answered', at: expect.any(Number) }));
  expect((await follower).stderr).toContain('supervisor');
});

test('a name works or is refused with one that would, and never becomes a path or an option', async () => {
  const team = await createTeam();
  const run = (name) => ['run', `--name=${name}`, '--', 'sh', '-c', 'echo "$@"; cat', 'sh', '--json', '-C', '-', '- x'];
  const refused = { 'QA 협업': '"QA"', 'feat/a': '"feat-a"', '-rf': '"rf"', '../x': '"x"', operator: 'reserved' };
  for (const [name, remedy] of Object.entries(refused))
    await team.refuses(run(name), name === 'operator' ? 'name-reserved' : 'invalid-name', remedy);
  expect(await team.cli(...run('feat-a'))).toEqual({ name: 'feat-a' });
  await team.refuses(run('FEAT-A'), 'name-taken', '"feat-a"');
  await expect.poll(async () => (await team.cli('peek', 'feat-a')).screen).toBe('--json -C - - x');
  await team.refuses(['send', '../../x', 'Hello'], 'mail-bounced', '"feat-a"');
  expect(readdirSync(team.top, { recursive: true }).filter((path) => /(^|\/)x$/.test(path))).toEqual([]);
  await team.refuses(['run', '--', 'echo', team.env.ANTHROPIC_API_KEY], 'holds-secret', '"$ANTHROPIC_API_KEY"');
});

test('a faulty config is named with its key, at the start and later, and init keeps what is there', async () => {
  const team = await createTeam({ files: { '.nexus/config.json': '{ "maxWorking": "two" }' } });
  const file = join(team.root, '.nexus/config.json');
  expect(await errorOf(team, ['up'])).toMatch(inOrder(`nexus-tui: ${file}`, '"maxWorking"', 'number', '"two"'));

  team.write({ '.nexus/config.json': '{ "maxWorking": 2 }' });
  await team.cli('init', '--check', 'make test');
  expect((await team.tryCli(['init'])).stdout).toContain('`make test`');
  expect(JSON.parse(team.read('.nexus/config.json'))).toEqual({ maxWorking: 2, check: 'make test' });
  expect(statSync(team.project().state).mode & 0o777).toBe(0o700);

  team.write({ '.nexus/config.json': '{ "chek": "make test" }' });
  await team.refuses(['dispatch', 'Anything'], 'invalid-config', file, '"chek"', 'check,');
  rmSync(file);
  mkdirSync(file);
  expect((await team.cli('status')).fault).toContain(`${file} is a folder`);
  rmSync(file, { recursive: true });
  team.write({ '.nexus/config.json': '{ "check": "make other" }' });
  expect((await team.cli('status')).fault).toBeNull();
  expect((await team.tryCli(['init'])).stdout).toMatch(inOrder('`make other`', 'approve'));
});

test('the first run suggests a check from the build files, and saves it only on a yes', async () => {
  const team = await createTeam({ files: { 'package.json': '{ "scripts": { "test": "node test.js" } }' } });
  const [suggestion, ...others] = await team.cli('decisions');
  expect(others).toEqual([]);
  expect(suggestion).toMatchObject({ id: 'd1', kind: 'approval', agent: null, options: ['yes', 'no'] });
  expect(suggestion.subject).toMatchObject({ type: 'suggestion', command: 'npm test' });
  expect(suggestion.text).toMatch(inOrder('`npm test`', 'code that agents wrote'));
  expect(existsSync(join(team.root, '.nexus/config.json'))).toBe(false);
  await team.refuses(['answer', 'd1', 'maybe'], 'invalid-choice', 'yes or no');
  await team.cli('answer', 'd1', 'y');
  expect(JSON.parse(team.read('.nexus/config.json'))).toEqual({ check: 'npm test' });
  expect(await team.cli('decisions')).toEqual([]);
});

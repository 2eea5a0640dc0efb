// @module-tag slow
import fs, { chmodSync, chownSync, cpSync, existsSync, readdirSync, rmSync, statSync, utimesSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { join } from 'node:path';
import { build } from 'esbuild';
import { execa } from 'execa';
import { expect, test, vi } from 'vitest';
import { doctor } from '../../src/doctor/doctor.ts';
import { checkSandbox } from '../../src/doctor/engines.ts';
import { checkNode } from '../../src/doctor/programs.ts';
import { VERSION } from '../../src/protocol/version.ts';
import { packagePath } from '../../src/system/package.ts';
import { findProject } from '../../src/system/project.ts';
import { readUserConfig } from '../../src/ui/user-config.ts';
import { canConfine, NEEDS } from '../supervisor/worktrees/sandbox.ts';
import { inOrder } from './harness/facts.ts';
import { createTeam } from './harness/team.ts';

const CONFIGURED = { files: { '.nexus/config.json': '{"check": "true"}' } };

const byName = ({ checks }) => Object.fromEntries(checks.map((check) => [check.name, check]));

async function examine(team, env = {}) {
  const { data, text } = await doctor(team.root, { ...team.env, ...env }, readUserConfig);
  expect(text.split('\n').at(-1)).toBe(data.status);
  return { ...byName(data), status: data.status, text };
}

const finding = (status: string, detail: RegExp, remedy = /\w/) => ({
  status,
  detail: expect.stringMatching(detail),
  remedy: expect.stringMatching(remedy),
});

const contents = (folder: string) =>
  readdirSync(folder, { recursive: true }).map((name) => [name, statSync(join(folder, name)).mtimeMs]);

test('a project that has never had a team is healthy, and is given none', async () => {
  const team = await createTeam(CONFIGURED);
  const before = contents(team.root);
  const { data, text } = await doctor(team.root, team.env);
  expect(findProject(team.root, team.env)).toBeNull();
  expect(contents(team.root)).toEqual(before);
  expect(existsSync(join(team.home, '.local/state/nexus-tui'))).toBe(false);
  expect(data.checks.map(({ name }) => name).join(' ')).toBe(
    'node git pty claude agent engines sandbox places config roles state bus oracle',
  );
  expect(data.status, text).toBe('healthy');
});

test('a git identity that landing would lack is named', async () => {
  const team = await createTeam();
  team.write({ '.gitconfig': '[user]\nuseConfigOnly = true\n' }, team.home);
  expect(await examine(team)).toMatchObject({ git: finding('warning', /who you are/, /user\.email/) });
});

test('missing and old programs are named', async () => {
  const team = await createTeam();
  expect(await examine(team, { PATH: team.home })).toMatchObject({
    status: 'unhealthy',
    git: finding('failed', /not found/, /^Install git/),
    claude: finding('failed', /not found/, /^Install/),
  });
  team.write({ git: '#!/bin/sh\necho git version 2.30.0', claude: '#!/bin/sh\necho 1.0.0' }, team.home);
  for (const name of ['git', 'claude']) chmodSync(join(team.home, name), 0o755);
  expect(await examine(team, { PATH: team.home })).toMatchObject({
    git: finding('failed', /2\.30\.0 is too old/),
    claude: finding('failed', /1\.0\.0 is too old/, /claude update/),
  });
  expect(await checkNode('20.9.0')).toMatchObject(finding('failed', /too old/, /20\.12/));
});

test('a sandbox that is on is started, and one that cannot start or be read is a failure', async ({ skip }) => {
  const team = await createTeam({ files: { '.nexus/config.json': '{"check": "docker compose run test"}' } });
  const look = (env = {}) => checkSandbox(team.root, team.root, { ...team.env, ...env });
  expect(await look()).toMatchObject({ status: 'ok', detail: expect.stringMatching(/^off/) });
  const file = '.claude/settings.local.json';
  team.write({ [file]: '{"sandbox": {"enabled": true,}}' });
  expect(await look()).toMatchObject(finding('failed', /settings\.local\.json.*not valid JSON/, /file/));

  skip(!canConfine || process.platform !== 'linux', NEEDS);
  team.write({ [file]: '{"sandbox": {"enabled": true, "excludedCommands": ["docker *"]}}' });
  const before = contents(team.root);
  expect(await look()).toEqual({
    status: 'ok',
    detail: expect.stringMatching(inOrder(join(team.root, file), 'ran', 'excludedCommands', 'check')),
    remedy: null,
  });
  expect(contents(team.root)).toEqual(before);
  expect(await look({ PATH: team.home })).toMatchObject(finding('failed', /bwrap.*not installed/, /Install/));
  team.write({ bwrap: '#!/bin/sh\necho "bwrap: setting up uid map: Permission denied" >&2; exit 1' }, team.home);
  chmodSync(join(team.home, 'bwrap'), 0o755);
  expect(await look({ PATH: `${team.home}:${team.env.PATH}` })).toMatchObject(finding('failed', /uid map/, /AppArmor/));
});

test('outside a project all is well, but a project without git, a commit or a check is degraded', async () => {
  const team = await createTeam({ kind: 'plain' });
  expect(await examine(team)).toMatchObject({
    status: 'healthy',
    git: { detail: expect.stringMatching(/not a project/) },
  });
  team.write({ '.nexus/config.json': '{}' });
  expect(await examine(team)).toMatchObject({
    status: 'degraded',
    git: finding('warning', /not a git repository/),
    config: finding('warning', /No check/, /init --check/),
  });
  team.git('init', '-q');
  expect((await examine(team)).git).toMatchObject(finding('warning', /no commit/));
});

test('faults in the configs and the roles are found, and shown as text', async () => {
  const team = await createTeam({
    files: {
      '.nexus/config.json': '{"maxWorking": 0}',
      '.nexus/agents/mine.md': '---\ndescription: Use it.\n---\nTODO: write this\n',
    },
  });
  team.write({ '.config/nexus-tui/config.json': '{"keys": {"\\u001b[2J": "x"}}' }, team.home);
  const found = await examine(team);
  expect(found.config).toMatchObject(finding('failed', /maxWorking.*\n.*action/));
  expect(found.roles).toMatchObject(finding('warning', /mine \(placeholder\)/));
  expect(found.text).not.toContain('\x1b');
  team.write({ '.nexus/agents/cto.md': 'No front matter.\n' });
  expect((await examine(team)).roles).toMatchObject(finding('failed', /cto does not load.*\n.*cto\.md/));
});

test('an installation without its native modules or its oracle is a finding, and so is its version', async () => {
  const team = await createTeam({ check: 'true' });
  const copy = join(team.top, 'copy');
  cpSync(packagePath('agents'), join(copy, 'agents'), { recursive: true });
  await build({
    entryPoints: [packagePath('src/doctor/doctor.ts')],
    outdir: join(copy, 'dist'),
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    external: ['node-pty', 'fs-native-extensions'],
    banner: { js: "import { createRequire as __load } from 'node:module'; const require = __load(import.meta.url);" },
  });
  for (const file of readdirSync(join(copy, 'dist')).map((name) => `dist/${name}`))
    team.write({ [file]: team.read(file, copy).replace(`version: "${VERSION}"`, 'version: "99.0.0"') }, copy);
  team.write(
    {
      'package.json': '{"type": "module"}',
      'run.js': `import { doctor } from './dist/doctor.js'; console.log(JSON.stringify((await doctor('.', process.env)).data))`,
    },
    copy,
  );
  const options = { cwd: team.root, env: team.env, extendEnv: false };
  const { stdout } = await execa(process.execPath, [join(copy, 'run.js')], options);
  expect(byName(JSON.parse(stdout))).toMatchObject({
    node: finding('failed', /fs-native-extensions/, /nstall nexus-tui/),
    pty: finding('failed', /node-pty/, /nstall nexus-tui/),
    oracle: finding('failed', /oracle\.js/, /nstall nexus-tui/),
    state: finding('warning', /this nexus-tui is 99\.0\.0/, /nexus-tui up/),
  });
});

test('a running supervisor is left as it is; one that hangs or has crashed is found', async () => {
  const team = await createTeam({ check: 'true' });
  const { pid } = await team.cli('up');
  const before = team.journal();
  expect(await examine(team)).toMatchObject({
    state: { status: 'ok', detail: expect.stringContaining(`pid ${pid}`) },
    bus: { status: 'ok' },
    oracle: { status: 'ok' },
  });
  expect(team.journal()).toEqual(before);

  process.kill(pid, 'SIGSTOP');
  const hung = await examine(team).finally(() => process.kill(pid, 'SIGCONT'));
  expect(hung.state).toMatchObject(finding('failed', /does not answer/, new RegExp(`kill -9 ${pid}`)));

  await team.crash();
  await expect.poll(async () => (await examine(team)).state).toMatchObject(finding('warning', /without shutting/));
  await team.cli('up');
});

test('damage to the state is found, and never repaired', async () => {
  const team = await createTeam({ check: 'true' });
  await team.cli('dispatch', 'Wait');
  await team.cli('down');
  const { state } = team.project();
  const whole = team.read('journal.jsonl', state);
  const [first, second, ...rest] = whole.split('\n');
  async function withJournal(text: string) {
    team.write({ 'journal.jsonl': text }, state);
    const before = contents(state);
    const found = await examine(team);
    expect(contents(state)).toEqual(before);
    return found;
  }

  expect(await withJournal(`${whole}{"v":1,"se`)).toMatchObject({
    state: { status: 'ok' },
    oracle: { status: 'ok', detail: expect.stringContaining('1 task event') },
  });
  expect((await withJournal([second, first, ...rest].join('\n'))).state).toMatchObject(finding('failed', /order/));
  expect((await withJournal(`${whole}junk\n`)).state).toMatchObject(finding('failed', /not JSON/, /line/));
  expect((await withJournal(`${whole}{"v":99}\n`)).state).toMatchObject(finding('failed', /newer/, /Upgrade/));
  expect((await withJournal(`${first}\n`)).state).toMatchObject(finding('failed', /shorter/));
  rmSync(join(state, 'journal.jsonl'));
  expect((await examine(team)).state).toMatchObject(finding('failed', /lost journal/));
  chmodSync(state, 0o755);
  expect((await withJournal(whole)).state).toMatchObject(finding('warning', /mode 755/, /chmod 700/));
  const inFile = await examine(team, { XDG_STATE_HOME: join(team.root, 'README.md') });
  expect(inFile.state).toMatchObject(finding('failed', /README\.md is not a folder/));
});

test('files that the bus set aside or never takes are found, and so is a folder that is none', async () => {
  const team = await createTeam({ check: 'true' });
  const bus = join(team.project().state, 'bus');
  team.write({ 'drop/bad.md': 'No front matter.', 'drop/left.tmp': 'Never renamed.' }, bus);
  utimesSync(join(bus, 'drop/left.tmp'), 0, 0);
  await team.until((view) => view.notes.length > 0);
  expect((await examine(team)).bus).toMatchObject(finding('warning', /set aside.*bad\.md\n.*stuck.*left\.tmp/));

  await team.cli('down');
  rmSync(join(bus, 'rejected'), { recursive: true });
  expect((await examine(team)).bus.status).toBe('ok');
  team.write({ rejected: '' }, bus);
  expect((await examine(team)).bus).toMatchObject(finding('failed', /rejected is not a folder/));
});

test('a full disk is found', async () => {
  const team = await createTeam();
  const disk = vi.spyOn(fs, 'statfsSync').mockReturnValue({ bsize: 4096, blocks: 1e6, bavail: 0 });
  syncBuiltinESMExports();
  const { state } = await examine(team).finally(() => {
    disk.mockRestore();
    syncBuiltinESMExports();
  });
  expect(state).toMatchObject(finding('failed', /0 MB free/));
});

test.skipIf(process.getuid() !== 0)("another user's state is found (needs root)", async () => {
  const team = await createTeam();
  chownSync(team.project().state, 12345, 12345);
  expect((await examine(team)).state).toMatchObject(finding('failed', /belongs to user 12345/));
});

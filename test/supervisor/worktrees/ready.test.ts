import { once } from 'node:events';
import { readlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startMerge } from '../../../src/git/merges.ts';
import { includedFiles } from '../../../src/git/private-files.ts';
import { commitAll, snapshot } from '../../../src/git/snapshots.ts';
import { removeWorktree, resetWorktree } from '../../../src/git/worktrees.ts';
import { commitWork } from '../../../src/supervisor/screening/hold-back.ts';
import { makeReady, readyForLaunch, untilReady } from '../../../src/supervisor/worktrees/ready.ts';
import { release } from '../../../src/supervisor/worktrees/release.ts';
import { checkout, repository, worktreeOf } from '../../git/repository.ts';
import { refusal } from '../../refusal.ts';
import { COUNT, teamWith } from './team.ts';

const INSTALL = `${COUNT}; mkdir -p node_modules; cp a.lock node_modules/dep`;

test('each worktree gets its own copy of one install, with its own path in it, until a lock file changes', async () => {
  const links = 'pwd > node_modules/home; ln -s "$PWD/a.txt" node_modules/link; ln "$HOME/store" node_modules/stored';
  const { project, ready, count, check } = await teamWith({ setup: `${INSTALL}; ${links}` });
  project.write({ '../store': 'sound' });
  const first = await ready('one');
  first.write({ 'node_modules/dep': 'tampered', 'node_modules/stored': 'tampered' });
  project.commit({ 'a.txt': '2' });
  const second = await ready('two');
  expect([count(), second.read('node_modules/dep'), project.read('../store')]).toEqual([1, '1', 'sound']);
  expect(second.read('node_modules/home')).toBe(`${second.path}\n`);
  expect(readlinkSync(join(second.path, 'node_modules/link'))).toBe(join(second.path, 'a.txt'));
  second.write({ 'node_modules/dep': 'tampered' });
  expect((await check('grep -x 1 node_modules/dep')).passed).toBe(true);
  project.commit({ 'a.lock': '2' });
  expect([(await ready('three')).read('node_modules/dep'), count()]).toEqual(['2', 2]);
});

test('what a setup built from the source is reused only for that source', async () => {
  const { project, ready, count, check } = await teamWith({ setup: `${INSTALL}; mkdir dist; cp a* dist` });
  await Promise.all([ready('one'), ready('two')]);
  expect(count()).toBe(1);
  project.commit({ 'a.txt': '2' });
  expect((await check('grep 2 dist/a.txt')).passed).toBe(true);
});

test("what the project's own script put among the dependencies is reused only for that source, or for `setupInputs`", async () => {
  const files = { 'generate.sh': `${INSTALL}; cp a.t* node_modules/generated` };
  const { project, ready, check } = await teamWith({ setup: 'sh generate.sh' }, files);
  await ready('one');
  project.commit({ 'a.txt': '2' });
  expect((await check('grep 1 node_modules/generated')).passed).toBe(false);

  const declared = await teamWith({ setup: 'sh generate.sh', setupInputs: ['a.txt'] }, files);
  await declared.ready('one');
  declared.project.commit({ 'other.txt': '' });
  await declared.ready('two');
  expect(declared.count()).toBe(1);
});

test('after `npm ci`, changed sources are built again on the same packages, and a broken one holds up no other', async () => {
  const { project, team, runtime, ready, check, signal } = await teamWith(
    { setup: 'npm ci && cp a.t* dist/$(cat a.t*)' },
    { 'a.txt': 'old' },
  );
  const npm = 'echo $1 >> "$HOME/calls"; test $1 = install || mkdir node_modules; ls node_modules && mkdir -p dist';
  writeFileSync(join(project.env.HOME, 'npm'), `#!/bin/sh\n${npm}`, { mode: 0o755 });
  team.env.PATH = `${project.env.HOME}:${project.env.PATH}`;
  const worktree = await ready('one');
  project.commit({ 'a.txt': 'no/such' });
  const broken = check('test -d node_modules');
  await team.until(() => team.state.decisions.length > 0);
  team.decide('answer', { id: 'd1', choice: 'skip' }, 'operator');
  expect(await broken).toMatchObject({ passed: true, unprepared: true });
  project.commit({ 'a.txt': 'new' });
  expect((await check('test "$(ls dist)" = new')).passed).toBe(true);
  worktree.commit({ 'a.txt': 'own' });
  await makeReady(runtime, worktree.path, { name: 'one', signal });
  project.commit({ 'a.lock': '2' });
  await ready('two');
  expect([worktree.read('dist/own'), project.read('../calls')]).toEqual(['own', 'ci\ninstall\ninstall\ninstall\nci\n']);
});

test('what is edited while a setup runs again is saved before it is put back', async () => {
  const { project, runtime, ready, signal } = await teamWith({
    setup: 'grep 1 a.lock || echo meanwhile | tee a.txt new.txt',
  });
  const worktree = await ready('one');
  worktree.commit({ 'a.lock': '2' });
  await makeReady(runtime, worktree.path, { name: 'one', signal });
  const kept = project.git('for-each-ref', '--format=%(refname)', 'refs/nexus');
  expect([worktree.read('a.txt'), project.show(kept, 'a.txt'), project.show(kept, 'new.txt')]).toEqual([
    '1',
    'meanwhile\n',
    'meanwhile\n',
  ]);
});

test('a scheduled agent gets no install and no included file', async () => {
  const { project, runtime, count, signal } = await teamWith({ setup: COUNT }, { '.worktreeinclude': '.env' });
  project.write({ '.env': 'A=1' });
  const worktree = await worktreeOf(project);
  await readyForLaunch(runtime, { name: 'job', duty: 'cron-review', task: null }, worktree.path, signal);
  expect([count(), worktree.read('.env')]).toEqual([0, null]);
});

test('an install where an agent has worked is not given to others', async () => {
  const { project, runtime, ready, signal } = await teamWith({ setup: INSTALL });
  const first = await ready('one');
  first.write({ 'a.lock': '2', 'node_modules/planted': '' });
  await makeReady(runtime, first.path, { name: 'one', signal });
  expect(first.read('node_modules/dep')).toBe('2');
  project.commit({ 'a.lock': '2' });
  expect((await ready('two')).read('node_modules/planted')).toBeNull();
});

test('a setup that reads its slot runs in each worktree, and a slot passes over ports that are in use', async () => {
  const { project, runtime, ready } = await teamWith(
    { setup: 'sh prepare.sh', teardown: 'echo $NEXUS_SLOT > "$HOME/undone"' },
    { 'prepare.sh': 'mkdir node_modules; echo $NEXUS_SLOT $PORT > node_modules/own' },
  );
  const [first, second] = [await ready('one'), await ready('two')];
  expect(second.read('node_modules/own')).toBe(`2 ${second.ports.PORT}\n`);
  await release(runtime, first.path);
  expect(project.read('../undone')).toBe('1\n');
  const server = createServer().listen(Number(first.ports.PORT) + 3, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  const { ports } = await ready('three');
  expect(ports.NEXUS_SLOT).toBe('1');
  expect([first.ports.PORT, second.ports.PORT]).not.toContain(ports.PORT);
});

test('a failed setup is one decision for all who wait, and a check without it is marked', async () => {
  const { project, team, runtime, signal, count, check } = await teamWith({ setup: `${COUNT}; cat missing` });
  const worktrees = [await worktreeOf(project, 'one'), await worktreeOf(project, 'two')];
  const all = Promise.all(worktrees.map(({ path }) => untilReady(runtime, path, { name: 'api', signal })));
  for (const [index, choice] of ['retry', 'skip'].entries()) {
    await team.until(() => runtime.runs.all.filter(({ note }) => note.endsWith(`d${index + 1}`)).length === 2);
    expect(team.state.decisions).toMatchObject([{ detail: expect.stringContaining('missing: No such file') }]);
    team.decide('answer', { id: `d${index + 1}`, choice }, 'operator');
  }
  expect(await all).toEqual([false, false]);
  expect(await check('true')).toMatchObject({ passed: true, unprepared: true });
  expect([count(), team.state.decisions, team.state.worktrees.passes]).toEqual([2, [], []]);
});

test("included files and a setup's leavings are never committed, whatever the agent does", async () => {
  const setup = 'mkdir libs; touch libs/x; echo drift > a.txt';
  const { project, team, ready } = await teamWith({ setup }, { '.worktreeinclude': '.env\nkeys/\n' });
  project.write({ '.env': 'A=1', 'keys/é *.pem': 'key', 'node_modules/x/.env': '', 'other.txt': '' });
  expect(project.files(await snapshot(project, 'Snapshot')).join()).not.toMatch(/\.env|keys/);
  const worktree = await ready('one');
  expect(['.env', 'other.txt', 'node_modules/x/.env', 'a.txt'].map(worktree.read)).toEqual(['A=1', null, null, '1']);
  worktree.commit({ 'work.txt': '' });
  const { commit } = await commitWork(team, worktree, { goal: 't1', branch: 'one', base: project.head() }, 'Work');
  expect(project.git('log', '--format=', '--name-only', `main..${commit}`)).toBe('work.txt');
  expect(await resetWorktree(worktree, commit, 'refs/nexus/kept/x', 'one')).toBeNull();
  expect(['keys/é *.pem', 'libs/x'].map(worktree.read)).toEqual(['key', '']);
});

test('.worktreeinclude is read as people save it', async () => {
  const project = repository();
  project.write({ '.env': '', 'x.key': '', 'y.key': '' });
  project.write({ '.worktreeinclude': '\ufeff./.env  \r\n# x.key\r\n*.key\t\r\n!x.key' });
  expect(await includedFiles(project)).toEqual(['.env', 'y.key']);
  for (const mark of ['\ufeff', '']) {
    project.write({ '.worktreeinclude': Buffer.from(`${mark}.env\n`, 'utf16le') });
    await expect(includedFiles(project)).rejects.toThrow(refusal('not-utf8', 'UTF-8'));
  }
});

test("a submodule comes from the operator's own, follows a merge, and keeps a commit that only it has", async () => {
  const { project, ready } = await teamWith({});
  const library = project.nested('lib');
  library.commit({ 'lib.txt': '1' });
  project.commit({ '.gitmodules': '[submodule "lib"]\npath = lib\nurl = ./nowhere\n' });
  const worktree = await ready('one');
  expect([worktree.read('lib/lib.txt'), worktree.status()]).toEqual(['1', '']);
  const newer = library.commit({ 'lib.txt': '2' });
  await startMerge(worktree, project.commit({}));
  expect(checkout(join(worktree.path, 'lib'), project.env).head()).toBe(newer);
  expect(project.git('rev-parse', `${await commitAll(worktree, 'one', 'Merge')}:lib`)).toBe(newer);
  const own = worktree.nested('lib').commit({ 'lib.txt': '3' });
  worktree.commit({});
  const remove = () => removeWorktree(project, worktree.path, 'refs/nexus/kept/one');
  await expect(remove()).rejects.toThrow(refusal('submodule-unpushed'));
  library.git('fetch', join(worktree.path, 'lib'), own);
  await remove();
});

import { fork } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, onTestFinished, test } from 'vitest';
import { packagePath } from '../../src/system/package.ts';
import { identify } from '../../src/system/processes.ts';
import { Spawner } from '../../src/system/spawner.ts';
import { runHere } from '../../src/system/tool.ts';
import { refusal } from '../refusal.ts';
import { call } from './harness/operator.ts';
import { createTeam, NEXUS } from './harness/team.ts';

const sh = (script, more = {}) => ({
  file: 'sh',
  args: ['-c', script],
  cwd: '/',
  env: { PATH: '/usr/bin:/bin' },
  input: '',
  maxBytes: Number.POSITIVE_INFINITY,
  ...more,
});

const pidOf = async (spawner) => Number((await spawner.run(sh('echo $PPID'))).stdout.toString());

function throughSpawner() {
  const spawner = new Spawner();
  onTestFinished(() => spawner.run(sh('kill $PPID')).then(() => undefined));
  return spawner;
}

describe.each([
  ['here', () => ({ run: runHere })],
  ['through the spawner', throughSpawner],
])('a tool that is run %s', (_, make) => {
  test('gives its bytes, its complaint and its code, to the caller that asked', async () => {
    const runner = make();
    const bytes = Buffer.from(Array.from({ length: 1_000_000 }, (_, index) => index % 256));
    const [echoed, unread, endless, missing, killed] = await Promise.all(
      [
        sh('cat', { input: bytes }),
        sh('echo "$A" >&2; exit 3', { input: bytes, env: { A: 'é', PATH: '/bin' } }),
        sh('yes', { maxBytes: 5 }),
        sh('', { file: 'no-such-tool' }),
        sh('kill -9 $$'),
      ].map((call) => runner.run(call)),
    );
    expect(echoed.stdout.equals(bytes)).toBe(true);
    expect(echoed).toMatchObject({ code: 0, cut: false });
    expect(unread).toMatchObject({ code: 3, stderr: 'é\n' });
    expect(endless).toMatchObject({ stdout: Buffer.from('y\ny\ny'), cut: true });
    expect(missing).toMatchObject({ code: null, stderr: expect.stringContaining('no-such-tool ENOENT') });
    expect(killed).toMatchObject({ code: null, stderr: expect.stringContaining('SIGKILL') });
  });
});

test('a spawner that is killed fails what it was running, and the next call has a new one', async () => {
  const spawner = throughSpawner();
  const first = await pidOf(spawner);
  expect(first).not.toBe(process.pid);
  expect(await spawner.run(sh('kill -9 $PPID'))).toMatchObject({
    code: null,
    stderr: expect.stringContaining('SIGKILL'),
  });
  expect(await pidOf(spawner)).not.toBe(first);
});

test('it ends with its supervisor, and starts nothing for one that has gone', async () => {
  const start = (parent) =>
    fork(packagePath('dist/spawner.js'), [String(parent)], { env: {}, execArgv: [], serialization: 'advanced' });
  const served = start(process.pid);
  await once(served, 'message');
  served.send({ id: 1, call: sh('true') });
  await once(served, 'message');
  served.disconnect();
  await once(served, 'exit');

  const orphan = start(process.ppid);
  await once(orphan, 'message');
  orphan.send({ id: 1, call: sh('true') });
  const next = await Promise.race(['message', 'exit'].map((event) => once(orphan, event).then(() => event)));
  orphan.kill();
  expect(next).toBe('exit');
});

test('a supervisor whose Node has been removed still runs git', async () => {
  const team = await createTeam();
  const node = join(team.top, 'node');
  copyFileSync(process.execPath, node);
  await execa(node, [NEXUS, 'up'], { cwd: team.root, env: team.env, extendEnv: false });
  rmSync(node);
  expect(await call(team, 'base')).toMatchObject({ commit: team.git('rev-parse', 'HEAD') });
});

test('a git that dies does not put a project outside git, and one that hangs ends with `down`', async () => {
  const team = await createTeam();
  const fakeGit = (script: string) => {
    rmSync(join(team.top, 'bin/git'));
    writeFileSync(join(team.top, 'bin/git'), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  };
  await call(team, 'up');
  fakeGit('kill -9 $$');
  await expect(call(team, 'dispatch', { task: 'One' })).rejects.toThrow(refusal('repository-unreadable', 'SIGKILL'));

  fakeGit(`echo $$ > ${team.top}/pid; exec tail -f /dev/null`);
  const refused = expect(call(team, 'dispatch', { task: 'Two' })).rejects.toThrow();
  await expect.poll(() => team.read('pid', team.top)).toMatch(/\n/);
  await team.cli('down');
  await refused;
  expect(identify(Number(team.read('pid', team.top)))).toBeNull();
});

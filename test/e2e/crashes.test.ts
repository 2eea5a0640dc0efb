// @module-tag slow
import { chmodSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { readAddress } from '../../src/system/address.ts';
import { packagePath } from '../../src/system/package.ts';
import { identify } from '../../src/system/processes.ts';
import { refusal } from '../refusal.ts';
import { call, dispatch } from './harness/operator.ts';
import { createTeam, NEXUS } from './harness/team.ts';
import { finish } from './harness/work.ts';

const PATIENT = { timeout: 60_000 };

test.runIf(process.platform === 'linux')(
  'a few kills under load lose nothing, and do nothing twice',

  async () => {
    const { exitCode, all } = await execa(process.execPath, [packagePath('test/bench/recovery/kills.js'), '3'], {
      all: true,
      reject: false,
    });
    expect(exitCode, all).toBe(0);
    expect(all).toContain('| Kills | 3, seed 1 | met |');
  },
);

test("a landing that a crash cuts short lands nothing, or is recorded, and its hook is ended but not the hook's daemon", async () => {
  const team = await createTeam();
  await finish(await dispatch(team, 'ann', 'Write a file'), 'echo work > work.txt');
  await team.task('t1', 'done');
  const head = team.git('rev-parse', 'HEAD');
  const daemon = `const c = child_process.spawn('sleep', ['600'], { detached: true, stdio: 'ignore' }); c.unref(); c.pid`;
  async function crashIn(name: string) {
    const hook = `.git/hooks/${name}`;
    team.write({ [hook]: `#!/bin/sh\necho $$ $(node -p "${daemon}") > ${team.top}/${name}\nexec sleep 600\n` });
    chmodSync(join(team.root, hook), 0o755);
    const landing = expect(call(team, 'land', { id: 't1', method: 'squash' })).rejects.toThrow(
      refusal('supervisor-gone'),
    );
    await expect.poll(() => team.read(name, team.top) ?? '', PATIENT).toMatch(/\d\n/);
    const [own, spared] = team.read(name, team.top).split(' ').map(Number);
    onTestFinished(() => void process.kill(spared));
    await team.crash();
    await landing;
    rmSync(join(team.root, hook));
    const { landed } = await team.task('t1', 'done');
    expect([identify(own), identify(spared)?.pid]).toEqual([null, spared]);
    expect(team.git('status', '--porcelain', '--', 'work.txt')).toBe('');
    return landed;
  }

  expect([await crashIn('pre-commit'), await crashIn('post-commit')]).toEqual([null, null]);
  expect([team.git('rev-parse', 'HEAD'), team.read('work.txt')]).toEqual([head, null]);
  expect(await crashIn('post-merge')).toBe(team.git('rev-parse', 'HEAD'));
  await call(team, 'unland', { id: 't1' });
  expect(team.read('work.txt')).toBeNull();
});

test('a journal that can grow no more refuses the command and stops the team, and `up` resumes it', async () => {
  const team = await createTeam();
  // A limit on the size of a file fails a write half-way, as a full disk does, and takes no privilege.
  const options = { cwd: team.root, env: team.env, extendEnv: false };
  await execa('bash', ['-c', 'ulimit -f 100 && exec "$@"', 'bash', process.execPath, NEXUS, 'up'], options);
  await call(team, 'run', { name: 'server', cmd: ['sh', '-c', 'trap "" HUP; sleep 600'] });
  const pids = [readAddress(team.project()).pid, (await team.agent('server')).pid];
  const send = (text: string) => call(team, 'send', { to: 'operator', text });
  await send('Fits.');
  await expect(send('x'.repeat(150_000))).rejects.toThrow(refusal('journal-unwritable', 'nexus-tui up'));
  await expect.poll(() => pids.map(identify), PATIENT).toEqual([null, null]);

  await team.cli('up');
  expect(await team.until(({ notes }) => notes.map(({ text }) => text))).toEqual(['Fits.']);
  expect((await team.agent('server')).pid).not.toBe(pids[1]);
});

import { once } from 'node:events';
import { mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { execa, execaSync } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { identify } from '../../src/system/processes.ts';
import { createTeam, NEXUS, type Team } from './harness/team.ts';

const MOUNT = 'mount -t tmpfs -o size=20m none "$0"';
const canMount = !execaSync('unshare', ['-rm', 'sh', '-c', MOUNT, '/tmp'], { reject: false }).failed;

/** A small disk at `folder`, which only the commands that it runs can see. */
async function smallDisk(team: Team, folder: string) {
  mkdirSync(folder, { recursive: true });
  const holder = execa('unshare', ['-rm', 'sh', '-c', `${MOUNT} && echo && exec cat`, folder], { reject: false });
  await once(holder.stdout, 'data');
  const enter = ['-t', String(holder.pid), '-U', '-m', '--preserve-credentials'];
  const options = { env: team.env, extendEnv: false, reject: false, input: '' };
  const cli = (...args: string[]) =>
    execa('nsenter', [...enter, process.execPath, NEXUS, '-C', team.root, '--json', ...args], options);
  onTestFinished(async () => {
    await cli('down');
    holder.kill();
  });
  const path = `/proc/${holder.pid}/root${folder}`;
  return {
    cli,
    path,
    json: async (...args: string[]) => JSON.parse((await cli(...args)).stdout),
    fill: () => execa('cp', ['/dev/zero', join(path, 'filler')], { reject: false }),
    free: () => rmSync(join(path, 'filler')),
  };
}

test.runIf(canMount)('a disk that fills stops the team, says so, loses nothing, and can still be pruned', async () => {
  const team = await createTeam();
  const disk = await smallDisk(team, join(team.home, '.local/state'));
  // It ignores the hang-up that the supervisor's death alone would bring.
  await disk.cli('run', '--name', 'server', '--', 'sh', '-c', 'trap "" HUP; exec tail -f /dev/null');
  const { agents, supervisor } = await disk.json('status');

  await disk.fill();
  expect((await disk.json('dispatch', 'More.')).code).toMatch(/^(disk-full|journal-unwritable)$/);
  const notes: string[] = [];
  for (let refusal = ''; identify(supervisor.pid) && !refusal; ) {
    const text = `Note ${notes.length} ${'.'.repeat(500)}`;
    refusal = (await disk.cli('send', 'operator', text)).stderr;
    if (refusal) expect(refusal).toMatch(/ENOSPC|is full/);
    else notes.push(text);
  }
  await expect.poll(() => identify(supervisor.pid)).toBeNull();
  expect(identify(agents[0].pid)).toBeNull();

  expect((await disk.json('status')).agents).toMatchObject([{ name: 'server', pid: null }]);
  expect((await disk.json('mail')).map(({ text }) => text)).toEqual([
    ...notes,
    expect.stringMatching(/stopped.*disk.*full/),
  ]);
  expect(await disk.json('up')).toMatchObject({ code: 'disk-full' });
  expect((await disk.cli('prune')).exitCode).toBe(0);
  expect(readdirSync(disk.path, { recursive: true }).filter((name) => /\.\d+\.tmp$/.test(name))).toEqual([]);

  disk.free();
  await disk.cli('up');
  await expect.poll(async () => (await disk.json('status')).agents[0].pid).not.toBeNull();
});

// @module-tag slow

import { expect, test } from 'vitest';
import { locate } from './harness/dashboard.ts';
import { SSHD, startSsh } from './harness/ssh.ts';
import { createTeam } from './harness/team.ts';
import { readMail } from './harness/work.ts';

test.skipIf(!locate(SSHD) || !locate('ssh'))(
  'over SSH, a cut connection loses nothing, and the next login takes over (needs ssh and sshd)',
  async ({ skip }) => {
    const team = await createTeam({ check: 'test -f first.txt' });
    const [boss, api, web] = ['boss', 'api', 'web'].map((name) => team.model.agent(name));
    // The supervisor is to be started by the login that is then cut.
    await team.cli('down');
    const { logIn, obstacle } = await startSsh(team);
    if (obstacle && !process.env.CI) skip(obstacle);
    expect(obstacle).toBeNull();

    const first = logIn();
    await first.waitFor('1 Team');
    first.press('d');
    await first.waitFor('Dispatch a goal');
    first.type('Write two files\r');
    expect((await boss.hears()).said).toContain('Write two files');
    await team.cli('mode', 't1', 'fast');
    await boss.syscalls('dispatch', { task: 'Write first.txt', name: 'api' });
    await boss.says('Waiting for api.');
    await first.waitFor('Write first.txt');
    const oldSocket = (await api.calls('Bash', { command: 'echo "<$SSH_AUTH_SOCK>"' })).match(/<(\/.+)>/)[1];
    const pids = async () => (await team.cli('status')).agents.find(({ name }) => name === 'boss').pid;
    const bossPid = await pids();
    first.press('d');
    first.type('half a thought');
    await first.waitFor('half a thought');

    process.kill(first.pane.pid, 'SIGKILL');
    await expect.poll(() => team.read('dashboard.json', team.project().state)).toContain('half a thought');
    await api.calls('Bash', { command: 'echo one > first.txt' });
    await api.closes('Wrote first.txt.');
    expect((await boss.hears()).attached).toContain('t2 (api) is done');
    await boss.syscalls('status', {}, 'Said while nobody watched.');

    const second = logIn();
    await second.waitFor(/While you were away.*Still running/s);
    second.press('<');
    await second.waitFor('Said while nobody watched.');
    expect(await pids()).toBe(bossPid);
    second.press('d', 'up');
    await second.waitFor('half a thought');
    second.press('esc');

    await boss.syscalls('dispatch', { task: 'Write second.txt', name: 'web' });
    await boss.says('Waiting for web.');
    const seen = await web.calls('Bash', { command: 'echo "$SSH_AUTH_SOCK"; ssh-add -l | tee second.txt' });
    expect(seen).toContain('client-key');
    expect(seen).not.toContain(oldSocket);
    await web.closes('Wrote second.txt.');
    await readMail(boss);
    await boss.closes('Both files are written.');
    expect(await team.cli('wait', 't1')).toMatchObject({ state: 'done', verification: 'passed' });

    await team.agent('boss', 'stopped');
    await second.waitFor(/❯boss +✓/);
    const copied = new Promise((resolve) => second.pane.screen.copied.add(resolve));
    second.press('enter', 'y');
    expect(await copied).toContain('Both files are written.');
    second.press('esc', 'q');
    expect((await second.exited).code).toBe(0);
    expect(second.pane.screen.terminal.buffer.active.type).toBe('normal');
  },
);

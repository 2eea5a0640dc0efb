import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { completions } from '../../../src/cli/completion.ts';
import { down } from '../../../src/client/down.ts';
import { listTeams } from '../../../src/client/teams.ts';
import { checkSupervisor } from '../../../src/doctor/state.ts';
import { findProject } from '../../../src/system/project.ts';
import { locate, openDashboard, openTerminal } from '../../e2e/harness/dashboard.ts';
import { call } from '../../e2e/harness/operator.ts';
import { SSHD, startSsh } from '../../e2e/harness/ssh.ts';
import { createTeam, NEXUS } from '../../e2e/harness/team.ts';
import { finish, readUntil, shell } from '../../e2e/harness/work.ts';

test.skipIf(!locate(SSHD) || !locate('ssh'))(
  'a team on another machine does a task with the connection cut midway, and all arrives once (needs ssh and sshd)',
  async () => {
    const far = await createTeam({ files: { 'unrelated.txt': 'Another history.\n' }, folder: "it's far" });
    const home = await createTeam({ check: 'grep -q ported port.txt', files: { 'port.txt': 'ported: no\n' } });
    const server = await startSsh(far);
    server.introduce(home);
    const [boss, worker] = [home.model.agent('boss'), far.model.agent('elite-engineer')];

    const awkward = `it's "$(touch pwned)" \\ ;`;
    await home.cli('--host', 'box', '-C', far.root, 'persist', 'note', awkward);
    expect(await call(far, 'persist', { key: 'note' })).toMatchObject([{ value: awkward }]);
    if (!server.obstacle) {
      const dashboard = openTerminal(home, [process.execPath, NEXUS, '--host', 'box', '-C', far.root]);
      await dashboard.waitFor("nexus · it's far");
      dashboard.press('q');
      expect((await dashboard.exited).code).toBe(0);
    }

    await home.cli('link', 'far', `box:${far.root}`, '--as', 'home');
    await call(home, 'dispatch', { task: 'Port it', role: 'cto', mode: 'fast' });
    expect((await boss.hears()).said).toMatch(/`dispatch`.*\bfar\b/);
    await boss.syscalls('dispatch', { task: 'Write port.txt', team: 'far' });
    await boss.says('Waiting.');
    await readUntil(worker, 'Write port.txt');
    expect(await shell(worker, 'cat port.txt')).toContain('ported: no');

    server.cut();
    expect(await worker.syscalls('bridge', { team: 'home', to: 'boss', text: 'Nearly there' })).toContain('[NEXUS:OK]');
    await finish(worker, 'echo "ported: yes" > port.txt', 'Ported.');
    await far.task('t1', 'done');
    await far.crash();
    await call(far, 'up');
    expect(await call(far, 'links')).toMatchObject([{ name: 'home', connected: false, waiting: 2 }]);
    expect((await home.agent('far', 'waiting')).note).toMatch(/team far$/);

    server.restore();
    const read = await readUntil(boss, 'Nearly there', 't2 (far) is done');
    expect(await home.task('t2', 'done')).toMatchObject({ verification: 'passed' });
    expect(read.split('Nearly there')).toHaveLength(2);
    await far.entry((entry) => entry.type === 'mail.delivered' && entry.id === 'm2');
    await boss.closes('It is ported.');
    await home.task('t1', 'done');
    await call(home, 'land', { id: 't1' });
    expect(home.read('port.txt')).toBe('ported: yes\n');
    expect([far.git('status', '--porcelain'), far.read('port.txt')]).toEqual(['', null]);
    expect(far.journal().filter(({ type }) => type === 'task.created')).toHaveLength(1);
  },
);

test('`teams` lists what needs the operator in each team, and the dashboard switches among them', async () => {
  const team = await createTeam();
  const other = join(team.top, 'other');
  mkdirSync(other);
  onTestFinished(() => (existsSync(other) ? down(findProject(other, team.env), team.env) : undefined));
  await team.cli('link', 'other', '../other');
  team.write({ '.nexus/config.json': '{"permissionMode": "acceptEdits"}' }, other);
  await team.cli('-C', other, 'roles');
  expect(await team.cli('teams')).toMatchObject([
    { root: other, working: 0, needsYou: 1 },
    { root: team.root, working: 0, needsYou: 0 },
  ]);
  const complete = (line: string) => completions(line.split(' '), team.root, team.env);
  for (const line of ['unlink ', 'bridge ', 'dispatch x --team ']) expect(await complete(line)).toEqual(['other']);
  expect(await complete('bridge other ')).toEqual([]);
  expect([await complete('--host box unli'), await complete('--host box unlink ')]).toEqual([['unlink'], []]);

  const { pid } = await team.cli('-C', other, 'up');
  process.kill(pid, 'SIGSTOP');
  const listed = await listTeams(team.env).finally(() => process.kill(pid, 'SIGCONT'));
  expect(listed.map(({ fault }) => fault)).toEqual([expect.stringContaining('does not answer'), null]);
  await down(findProject(other, team.env), team.env);
  await expect.poll(async () => (await checkSupervisor(team.project(), team.env)).detail).toContain('other is down');
  expect((await team.tryCli(['teams'])).stdout).toMatch(/other +down · 1 needs you/);

  const dashboard = await openDashboard(team);
  dashboard.press('S');
  await dashboard.waitFor('down · 1 needs you');
  dashboard.press('enter');
  await dashboard.waitFor('nexus · other');
  await dashboard.waitFor('Allow these settings');
  dashboard.press('q');
  expect((await dashboard.exited).code).toBe(0);

  await team.cli('unlink', 'other');
  expect(await team.cli('-C', other, 'links')).toEqual([]);

  await down(findProject(other, team.env), team.env);
  rmSync(other, { recursive: true });
  expect((await team.tryCli(['teams'])).stdout).toMatch(/folder.*(gone|no longer|missing)/);
});

test('an uninstall cancels the work that a linked team was given, and removes nothing until it can', async () => {
  const team = await createTeam();
  const far = join(team.top, 'far');
  team.git('clone', '-q', '.', far);
  const stopFar = () => down(findProject(far, team.env), team.env);
  onTestFinished(async () => void (await stopFar()));
  await call(team, 'link', { name: 'far', place: far });
  await call(team, 'dispatch', { task: 'Port it', role: 'elite-engineer', team: 'far' });
  await team.entry(({ type }) => type === 'link.acknowledged');
  const { state } = team.project();
  await stopFar();
  await team.refuses(['uninstall'], 'link-failed', 'far');
  expect(existsSync(state)).toBe(true);
  await team.cli('-C', far, 'up');
  await team.cli('uninstall');
  expect([existsSync(state), (await team.cli('-C', far, 'status')).tasks]).toMatchObject([
    false,
    [{ state: 'cancelled' }],
  ]);
});

import { expect, test } from 'vitest';
import { accepted } from './harness/facts.ts';
import { createTeam } from './harness/team.ts';
import { finish, readUntil, shell, UNREVIEWED } from './harness/work.ts';

test('outside git agents share the folder, and writers take turns', async () => {
  const team = await createTeam({ kind: 'plain', check: '! grep broken list.txt' });
  const [boss, api, web] = ['boss', 'api', 'web'].map(team.model.agent);
  expect((await team.tryCli(['dispatch', 'Make a list', ...UNREVIEWED])).stdout).toContain('writers take turns');
  await boss.syscalls('dispatch', { task: 'Add api', name: 'api' });
  expect(await boss.syscalls('dispatch', { task: 'Add web', name: 'web' })).toMatch(accepted('t3', 'queued'));

  await api.syscalls('send', { to: 'web', type: 'question', text: 'Which order?' });
  expect(await readUntil(api, 'until t2')).toMatch(/web.*until t2/);
  await finish(api, 'echo broken > list.txt');
  await readUntil(api, 'failed on t2');
  expect(web.requests).toEqual([]);
  await finish(api, 'echo api > list.txt');
  await finish(web, 'echo web >> list.txt');

  await readUntil(boss, 't3 (web) is done', 'Verified');
  await boss.closes('The list is made.');
  expect(await team.cli('wait', 't1')).toMatchObject({ verification: 'passed', branch: null });
  expect(team.read('list.txt')).toBe('api\nweb\n');
  expect(await team.cli('decisions')).toEqual([]);
  await team.refuses(['land', 't1'], 'shared-folder');
  await team.refuses(['diff', 't1'], 'shared-folder');
});

test('before a first commit the folder is shared and git is left alone; after it, goals get worktrees', async () => {
  const team = await createTeam({ kind: 'empty' });
  const [one, two] = ['one', 'two'].map(team.model.agent);
  await team.cli('dispatch', 'Begin', '--role', 'elite-engineer', '--name', 'one');
  await finish(one, 'echo one > one.txt');
  expect(await team.cli('wait', 't1')).toMatchObject({ verification: 'unverified' });
  expect(team.git('status', '--porcelain')).toBe('?? README.md\n?? one.txt');
  expect(team.git('for-each-ref')).toBe('');

  team.git('add', '-A');
  team.git('commit', '-qm', 'First commit');
  await team.cli('dispatch', 'Go on', '--role', 'elite-engineer', '--name', 'two');
  expect(await shell(two, 'touch two.txt; ls')).toContain('one.txt\ntwo.txt');
  expect(team.read('two.txt')).toBeNull();
});

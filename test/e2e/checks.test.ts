import { existsSync, watch } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createTeam, type Team } from './harness/team.ts';
import { finish, readUntil, shell, UNREVIEWED } from './harness/work.ts';

function verdicts(team: Team) {
  return team.journal().flatMap((entry) => (entry.type === 'task.judged' ? `${entry.task} ${entry.verdict}` : []));
}

function appears(folder: string, name: string) {
  return new Promise<void>((resolve) => {
    const look = () => {
      if (!existsSync(join(folder, name))) return;
      watcher.close();
      resolve();
    };
    const watcher = watch(folder, look);
    look();
  });
}

test('a third failure fails the task; giving up and changing nothing are no verdict; no artefact is kept', async () => {
  const team = await createTeam({ check: 'touch report.xml; echo noise >> README.md; ! cat broken*' });
  const [boss, api, web, docs] = ['boss', 'api', 'web', 'docs'].map(team.model.agent);
  await team.cli('dispatch', 'Do three things');
  for (const name of ['api', 'web', 'docs']) await boss.syscalls('dispatch', { task: `Do ${name}`, name });
  await docs.closes('It was already so.');
  await shell(web, 'echo half > web.txt');
  await web.replies({ calls: [{ tool: 'mcp__nexus__give-up', input: { reason: 'No design.' } }] });

  await finish(api, 'echo first try > broken');
  await readUntil(api, 'first try');
  expect(await shell(api, 'git status --short; echo end')).toMatch(/^end/);
  await finish(api, 'echo second try > broken');
  await readUntil(api, 'second try', 'last try');
  await finish(api, 'echo third try > broken');

  await readUntil(boss, 't2 (api) failed', 'third try', 'web gave up: No design.', 't4 (docs) is done', 'no file');
  await boss.closes('Nothing came of it.');
  expect(await team.cli('wait', 't1')).toMatchObject({
    commit: null,
    result: expect.stringContaining('t2 (failed), t3 (failed)'),
  });
  expect((await team.tryCli(['wait', 't2'])).exitCode).toBe(1);
  expect((await team.cli('diff', 't3')).diff).toContain('+half');
  expect(verdicts(team)).toEqual(['t2 refuted']);
  expect(team.git('log', '--branches', '--format=', '--name-only', '^main')).not.toMatch(/report.xml|README/);
  expect(team.git('for-each-ref', 'refs/nexus/kept/*/base/*')).toBe('');
  expect(team.git('worktree', 'list')).not.toContain('/base ');
});

test('on a red base a subtask merges unverified or answers to its own check, and the goal needs a waiver', async () => {
  const team = await createTeam({ check: 'echo "legacy is broken"; false' });
  const [boss, api, web] = ['boss', 'api', 'web'].map(team.model.agent);
  await team.cli('dispatch', 'Add two files', ...UNREVIEWED);
  await boss.syscalls('dispatch', { task: 'Add api.txt', name: 'api' });
  await boss.syscalls('dispatch', { task: 'Add web.txt', name: 'web', check: 'test -s web.txt' });
  await finish(api, 'echo api > api.txt');
  expect(await team.cli('wait', 't2')).toMatchObject({ verification: 'unverified' });

  await finish(web, 'touch web.txt');
  await team.entry((entry) => entry.type === 'task.committed' && entry.task === 't3');
  expect(verdicts(team)).toEqual(['t2 null']);
  const approval = await team.decision('approval');
  expect(approval.text).toContain('`test -s web.txt`');
  await team.cli('answer', approval.id, 'yes');
  await readUntil(web, '`test -s web.txt` failed');
  await finish(web, 'echo web > web.txt');
  expect(await team.cli('wait', 't3')).toMatchObject({ verification: 'passed' });

  for (const heard of ['t3 (web) is done', 'before this task', 'last try']) {
    await readUntil(boss, heard);
    await boss.closes('Both are added. The legacy failure is not ours.');
  }
  const waiver = await team.decision('approval');
  expect(waiver.detail).toContain('legacy is broken');
  await team.refuses(['land', 't1'], 'not-done', 't1', 'failed');
  await team.cli('answer', waiver.id, 'yes');
  expect(await team.cli('wait', 't1')).toMatchObject({ verification: 'waived' });
  await team.cli('land', 't1');
  expect([team.read('api.txt'), team.read('web.txt')]).toEqual(['api\n', 'web\n']);
  expect(verdicts(team)).toEqual(['t2 null', 't3 refuted', 't1 null']);
});

test("a slow check gives way to the operator's words, survives a crash with nothing committed, and times out", async () => {
  const check = 'test ! -f slow || { touch report.xml "$HOME/$(cat slow)"; sleep 600; }';
  const team = await createTeam({ check });
  const api = team.model.agent('api');
  const limit = (checkTimeoutSeconds: number) =>
    team.write({ '.nexus/config.json': JSON.stringify({ check, checkTimeoutSeconds }) });
  await team.cli('dispatch', 'Be slow', '--role', 'elite-engineer', '--name', 'api');
  await finish(api, 'echo first > slow');
  await appears(team.home, 'first');
  expect((await team.cli('diff', 't1')).diff).not.toContain('report.xml');
  await team.cli('send', 'api', 'One more thing.');
  expect((await api.hears()).said).toContain('One more thing.');

  await finish(api, 'echo second > slow');
  await appears(team.home, 'second');
  await team.crash();
  limit(2);
  await team.cli('up');
  await readUntil(api, 'after 2 seconds');
  limit(600);
  await finish(api, 'mv slow quick');
  const { branch, verification } = await team.cli('wait', 't1');
  expect(verification).toBe('passed');
  expect(team.git('log', branch, '--format=', '--name-only')).not.toContain('report.xml');
});

test('a goal is not verified by a file that git ignores, which would not be landed', async () => {
  const team = await createTeam({ files: { '.gitignore': 'lib/\n' }, check: 'cat lib/part.js' });
  const api = team.model.agent('api');
  await team.cli('dispatch', 'Add a part', '--role', 'elite-engineer', '--name', 'api');
  await finish(api, 'mkdir lib && touch lib/part.js main.js');
  await readUntil(api, 'lib/part.js: No such file');
  await finish(api, 'rm .gitignore');
  expect(await team.cli('wait', 't1')).toMatchObject({ verification: 'passed' });
});

import { execaSync } from 'execa';
import { expect, test } from 'vitest';
import { packagePath } from '../../src/system/package.ts';
import { createTeam, type Team } from './harness/team.ts';

/** A stored team and its repository, without its worktrees. Its config and check are committed. */
async function restoreTeam(format: number): Promise<Team> {
  const team = await createTeam({ kind: 'empty', files: {} });
  const stored = (name: string): string =>
    team.read(name, packagePath(`test/fixtures/format-${format}/waiting`)) ?? expect.unreachable(`${name} is missing`);
  const input = stored('repository.fast-export');
  execaSync('git', ['fast-import', '--quiet'], { cwd: team.root, env: team.env, extendEnv: false, input });
  team.git('reset', '-q', '--hard');
  team.write({ '.git/nexus-team': stored('nexus-team') });
  const journal = stored('journal.jsonl').replaceAll('/home/operator/fixtures', team.top);
  team.write({ 'journal.jsonl': journal }, team.project().state);
  return team;
}

/**
 * - t1 waits: a boss's goal, whose subtasks t2 and t3 ran side by side, so t3 has a merge of the goal's work.
 * - t4 waits: its worker left an unignored `.env` beside `db.txt`, and both were committed.
 * - t5 waits: it was amended after `lib.txt` had changed on main, so it has a merge of main.
 * - t6, which adds `guide.txt`, was landed by merge.
 */
test('goals that 0.3.0 left waiting still land, and one that it landed can be unlanded', async () => {
  const team = await restoreTeam(2);
  const read = (...names: string[]): (string | null)[] => names.map((name) => team.read(`${name}.txt`));
  const status = (): string => team.git('status', '--porcelain');
  // The journal names commits, so the import must give the same ids.
  expect(team.git('rev-parse', 'main')).toBe('6c4ee89ed235db7cc7c528100422b32cab73ccf8');
  const { decisions } = await team.until((view) => view);
  expect(decisions.map(({ kind, task }) => `${kind} ${task}`)).toEqual(['landing t1', 'landing t4', 'landing t5']);
  expect(read('server', 'page', 'db', 'use', 'guide')).toEqual([null, null, null, null, 'guide\n']);

  await team.cli('land', 't1', '--method', 'rebase');
  expect([...read('server', 'page'), status()]).toEqual(['serve\n', 'page\n', '']);

  expect(team.git('log', '-2', '--format=%P %B')).not.toMatch(/^\w+ \w{40}|Task t\d/m);

  // 0.3.0 committed this one's `.env`.
  expect((await team.cli('landing', 't4')).held).toMatchObject([{ path: '.env' }]);
  await team.cli('land', 't4');
  expect([...read('db'), status(), team.git('log', '--', '.env')]).toEqual(['connect\n', '', '']);

  await team.cli('land', 't5');
  expect([...read('use', 'lib'), status()]).toEqual(['new\n', 'new\n', '']);

  await team.cli('unland', 't6');
  expect([...read('guide'), status()]).toEqual([null, '']);
  expect(read('server', 'page', 'db', 'use', 'lib', 'notes')).toEqual([
    'serve\n',
    'page\n',
    'connect\n',
    'new\n',
    'new\n',
    'notes\n',
  ]);
});

/**
 * - t1 was proven and landed.
 * - t2 waits: one comment on it has been answered, and another has not been sent.
 * - t3 waits: it ran on a machine behind ssh, which the operator no longer has.
 */
test('goals that 0.4.0 left waiting keep their proofs and comments, and still land', async () => {
  const team = await restoreTeam(3);
  const { decisions } = await team.until((view) => view);
  expect(decisions.map(({ kind, task }) => `${kind} ${task}`)).toEqual(['landing t2', 'landing t3']);
  for (const id of ['t1', 't2', 't3']) expect(await team.cli('proof', id)).toMatchObject({ verdict: 'proven' });
  const { stdout } = await team.tryCli(['changes', 't2']);
  for (const text of ['Why not multiply?', 'It multiplies now.', 'Try zero too.']) expect(stdout).toContain(text);
  for (const id of ['t3', 't2']) await team.cli('land', id);
  expect(team.git('ls-files', '*.test.js')).toBe('double.test.js\nhalf.test.js\nsquare.test.js\nsum.test.js');
});

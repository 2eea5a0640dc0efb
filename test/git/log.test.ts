import { expect, test } from 'vitest';
import { readCommits } from '../../src/git/history.ts';
import { ODD_NAMES, repository } from './repository.ts';

test("commits are read whole, whatever their files' names, their messages or the user's settings", async () => {
  const project = repository({ 'a.txt': 'a\n', 'b.txt': 'b\n' });
  project.git('config', 'log.showRoot', 'false');
  project.git('config', 'diff.renames', 'copies');
  const first = project.head();
  const lookalike = `${'a'.repeat(40)} 1`;
  project.commit(Object.fromEntries([...ODD_NAMES, lookalike].map((name) => [name, name])), `Odd\n\n${lookalike}`);
  project.git('commit', '-q', '--allow-empty', '--allow-empty-message', '-m', '');
  project.commit({ 'a.txt': null, 'b.txt': null, 'c.txt': 'a\n' }, 'Move');

  const commits = await readCommits(project, 'HEAD');
  expect(commits.map(({ subject }) => subject)).toEqual(['First', 'Odd', '', 'Move']);
  expect(commits[0]).toMatchObject({ id: first, changes: [{ path: 'a.txt' }, { path: 'b.txt' }] });
  expect(commits[0].at).toBe(1000 * project.git('log', '-1', '--format=%ct', first));
  expect(commits[1].changes.map(({ path }) => path).sort()).toEqual([...ODD_NAMES, lookalike].sort());
  expect(commits[3].changes).toEqual([
    { path: 'b.txt', deleted: true },
    { from: 'a.txt', path: 'c.txt' },
  ]);
  expect(await readCommits(project, `${first}..HEAD`)).toEqual(commits.slice(1));
});

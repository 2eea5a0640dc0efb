import { expect, test } from 'vitest';
import { changedFiles, listFiles } from '../../src/git/history.ts';
import { treeOfCommit } from '../../src/git/objects.ts';
import { differingPaths } from '../../src/git/paths.ts';
import { repository, temporaryFolder } from './repository.ts';

test('git is asked about two ids only once, and about a ref every time', async () => {
  const project = repository({ 'old.txt': 'old' });
  const first = project.head();
  const commit = (name: string) => {
    project.write({ [name]: name });
    project.git('add', '-A');
    project.git('commit', '-q', '-m', name);
    return project.head();
  };
  const second = commit('a.txt');
  const ask = (checkout, to: string) =>
    Promise.all([changedFiles(checkout, first, to), listFiles(checkout, to), treeOfCommit(checkout, to)]);
  const answers = await ask(project, 'HEAD');
  expect(await ask(project, second)).toEqual(answers);

  const withoutGit = { path: project.path, env: { PATH: temporaryFolder() } };
  expect(await ask(withoutGit, second)).toEqual(answers);
  expect(await differingPaths(withoutGit, first, second, 'M')).toEqual([]);
  commit('b.txt');
  expect(await changedFiles(project, first, 'HEAD')).toEqual(['a.txt', 'b.txt']);
});

import { expect, test } from 'vitest';
import { headFileIsAt } from '../../src/git/git-folder.ts';
import { repository } from './repository.ts';

test('HEAD is plainly at a commit only while git says that it is there', async () => {
  const project = repository({ 'a.txt': 'a' });
  const first = project.git('rev-parse', 'HEAD');
  expect(await headFileIsAt(project, first)).toBe(true);

  project.git('commit', '--allow-empty', '-m', 'Second');
  const second = project.git('rev-parse', 'HEAD');
  const seenFrom = (checkout) => Promise.all([first, second].map((commit) => headFileIsAt(checkout, commit)));
  expect(await seenFrom(project)).toEqual([false, true]);

  const linked = { ...project, path: `${project.path}-linked` };
  project.git('worktree', 'add', '-b', 'old/one', linked.path, first);
  expect(await seenFrom(linked)).toEqual([true, false]);

  project.git('pack-refs', '--all');
  expect(await seenFrom(project)).toEqual([false, false]);
  project.git('checkout', '--detach', first);
  expect(await seenFrom(project)).toEqual([true, false]);
});

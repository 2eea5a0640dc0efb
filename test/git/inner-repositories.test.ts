import { utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startMerge } from '../../src/git/merges.ts';
import { commitAll } from '../../src/git/snapshots.ts';
import { isCleanOnBranch, removeWorktree, resetWorktree } from '../../src/git/worktrees.ts';
import { refusal } from '../refusal.ts';
import { commitOn, repository, worktreeOf } from './repository.ts';

test('our git runs no program that a repository inside a worktree names', async () => {
  const project = repository();
  const worktree = await worktreeOf(project, 'task');
  const inner = worktree.nested('lib');
  const older = inner.commit({ '.gitattributes': '* filter=own\n', 'a.txt': '1' });
  inner.commit({ 'a.txt': '2' });
  const before = worktree.commit({ '.gitmodules': '[submodule "lib"]\npath = lib\n' });
  for (const way of ['clean', 'smudge']) inner.git('config', `filter.own.${way}`, 'touch ~/ran; cat');
  // A file with another time is read again, through its filter.
  utimesSync(join(inner.path, 'a.txt'), 1, 1);
  const ran = () => project.read('../ran') !== null;

  worktree.write({ 'b.txt': 'edited' });
  const commit = await commitAll(worktree, 'task', 'Work');
  expect([worktree.show(commit, 'b.txt'), ran()]).toEqual(['edited\n', false]);
  expect([await isCleanOnBranch(worktree), ran()]).toEqual([true, false]);
  await startMerge(worktree, commitOn(project, 'other', before, { 'c.txt': 'new' }));
  await resetWorktree(worktree, before, 'refs/nexus/kept', 'task');
  expect(ran()).toBe(false);

  const unsafe = refusal('unsafe-git-setting', 'lib', 'filter.own.clean', 'git config --unset');
  await expect(removeWorktree(project, worktree.path, 'refs/nexus/kept')).rejects.toThrow(unsafe);
  worktree.git('update-index', '--cacheinfo', `160000,${older},lib`);
  const moved = worktree.git('commit-tree', '-m', 'Move', worktree.git('write-tree'));
  await expect(resetWorktree(worktree, moved, 'refs/nexus/kept', null)).rejects.toThrow(unsafe);
  expect(ran()).toBe(false);

  worktree.git('checkout', '-q', before);
  inner.git('status');
  expect(ran()).toBe(true);
});

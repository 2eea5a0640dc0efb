import { expect, test } from 'vitest';
import { ensureBranch, mergeCommits, moveBranch, startMerge, withConflictMarkers } from '../../src/git/merges.ts';
import { commitAll } from '../../src/git/snapshots.ts';
import { lines, repository, worktreeOf } from './repository.ts';

test('a branch is created once and never moved by ensureBranch', async () => {
  const project = repository();
  const base = project.head();
  await Promise.all([ensureBranch(project, 'nexus/t1', base), ensureBranch(project, 'nexus/t1', base)]);
  await ensureBranch(project, 'nexus/t1', project.commit({ 'c.txt': 'c' }));
  expect(project.git('rev-parse', 'nexus/t1')).toBe(base);
});

test('a merge moves nothing, and a branch then moves by compare-and-swap', async () => {
  const project = repository();
  const base = project.head();
  await ensureBranch(project, 'goal', base);
  const one = (await worktreeOf(project, 'one')).commit({ 'a.txt': lines({ 1: 'one' }) });
  const two = (await worktreeOf(project, 'two')).commit({ 'a.txt': lines({ 12: 'two' }) });
  expect(await mergeCommits(project, base, one, 'One')).toEqual({ commit: one });
  const { commit: both } = await mergeCommits(project, one, two, 'Two');
  expect(project.git('rev-parse', 'goal')).toBe(base);

  expect(await moveBranch(project, 'goal', { expected: base, commit: one })).toBe(true);
  expect(await moveBranch(project, 'goal', { expected: base, commit: one })).toBe(true);
  expect(await moveBranch(project, 'goal', { expected: base, commit: two })).toBe(false);

  expect(await moveBranch(project, 'goal', { expected: one, commit: both })).toBe(true);
  expect(project.show('goal', 'a.txt')).toBe(lines({ 1: 'one', 12: 'two' }));
  expect(await mergeCommits(project, both, one, 'One')).toEqual({ commit: both });
});

test('an agent resolves a conflict by editing alone', async () => {
  const project = repository({ '-협업 a.md': 'base\n' });
  const worktree = await worktreeOf(project, 'task');
  const work = worktree.commit({ '-협업 a.md': 'task\n' });
  const goal = project.commit({ '-협업 a.md': 'goal\n', 'other.txt': 'o' });
  const conflicts = ['-협업 a.md'];
  expect(await mergeCommits(project, goal, work, 'Merge')).toEqual({ conflicts });

  expect(await startMerge(worktree, goal)).toEqual(conflicts);
  const marked = worktree.read('-협업 a.md');
  expect(await startMerge(worktree, goal)).toEqual(conflicts);
  expect(worktree.read('-협업 a.md')).toBe(marked);
  const unresolved = await commitAll(worktree, 'task', 'Merge');
  expect(await withConflictMarkers(project, unresolved, [...conflicts, 'gone.txt'])).toEqual(conflicts);

  worktree.write({ '-협업 a.md': 'Both\n=======\n' });
  const resolved = await commitAll(worktree, 'task', 'Resolve');
  expect(await withConflictMarkers(project, resolved, conflicts)).toEqual([]);
  expect(await startMerge(worktree, goal)).toEqual([]);
  expect(await mergeCommits(project, goal, resolved, 'Merge')).toEqual({ commit: resolved });
});

test('a conflict resolved wholly in favour of the task still concludes the merge', async () => {
  const project = repository();
  const worktree = await worktreeOf(project, 'task');
  const work = worktree.commit({ 'a.txt': 'task\n' });
  const goal = project.commit({ 'a.txt': 'goal\n' });
  await startMerge(worktree, goal);
  worktree.write({ 'a.txt': 'task\n' });
  expect(project.git('log', '-1', '--format=%P', await commitAll(worktree, 'task', 'Merge'))).toBe(`${work} ${goal}`);
});

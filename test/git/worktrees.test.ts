import { existsSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { ensureWorktree, removeWorktree, resetWorktree, switchBranch } from '../../src/git/worktrees.ts';
import { refusal } from '../refusal.ts';
import { checkout, lines, repository, worktreeOf } from './repository.ts';

const KEEP = 'refs/nexus/kept/a1';
const keptRefs = (project) => project.git('for-each-ref', '--format=%(refname)', 'refs/nexus');
const listed = (project) => project.git('worktree', 'list', '--porcelain').match(/(?<=^worktree ).*/gm);

describe('ensureWorktree', () => {
  async function ensured(project, branch?: string) {
    const worktree = checkout(join(project.env.HOME, 'state/a1'), project.env);
    await ensureWorktree(project, worktree.path, 'HEAD');
    if (branch) worktree.git('switch', '-q', '-c', branch);
    return worktree;
  }

  test('makes each once when called at the same time, and leaves an existing one alone', async () => {
    const project = repository();
    const paths = ['a1', 'a1', 'a2', 'a3', 'a2'].map((name) => join(project.env.HOME, 'state', name));
    await Promise.all(paths.map((path) => ensureWorktree(project, path, project.head())));
    expect(listed(project).slice(1).sort()).toEqual([...new Set(paths)]);
    const worktree = checkout(paths[0], project.env);
    const first = project.head();
    worktree.write({ 'a.txt': 'work' });
    await ensureWorktree(project, worktree.path, project.commit({ 'c.txt': 'c' }));
    expect([worktree.head(), worktree.branch(), worktree.status()]).toEqual([first, '', ' M a.txt']);
  });

  test("replaces a deleted folder, keeps its detached commits, and does not prune the user's worktree", async () => {
    const project = repository();
    const theirs = join(project.env.HOME, 'on a disk that is not mounted');
    project.git('worktree', 'add', '--detach', theirs);
    const worktree = await ensured(project);
    const commit = worktree.commit({ 'work.txt': 'w' });
    for (const path of [theirs, worktree.path]) rmSync(path, { recursive: true });
    await ensureWorktree(project, worktree.path, project.head());
    expect([worktree.head(), worktree.status()]).toEqual([project.head(), '']);
    expect(listed(project)).toEqual([project.path, theirs, worktree.path]);
    expect(project.git('rev-parse', keptRefs(project))).toBe(commit);
  });

  test('starts over after a crash while it was checking out', async () => {
    const project = repository();
    const scratch = checkout(join(project.env.HOME, 'state/nexus-a1.tmp'), project.env);
    project.git('worktree', 'add', '--detach', '--lock', '--no-checkout', scratch.path);
    scratch.write({ 'a.txt': 'half' });
    const worktree = await ensured(project);
    expect(worktree.status()).toBe('');
    expect(listed(project)).toEqual([project.path, worktree.path]);
  });

  test('follows a project that has moved, a worktree that has, and a deleted .git', async () => {
    const original = repository();
    const first = await ensured(original, 'task');
    first.write({ 'a.txt': 'work' });
    const project = checkout(`${original.path} moved`, original.env);
    renameSync(original.path, project.path);
    await ensureWorktree(project, first.path, project.head());
    const worktree = checkout(`${first.path} moved`, project.env);
    renameSync(first.path, worktree.path);
    await ensureWorktree(project, worktree.path, project.head());
    worktree.write({ '.git': null });
    await ensureWorktree(project, worktree.path, project.head());
    expect([worktree.branch(), worktree.status()]).toEqual(['task', ' M a.txt']);
    expect(listed(project)).toEqual([project.path, worktree.path]);
  });

  test('keeps files that git has no record of', async () => {
    const project = repository();
    const worktree = await ensured(project);
    worktree.write({ 'a.txt': 'work', 'new.txt': 'new', 'b.txt': null });
    project.write({ '.git/worktrees': null });
    await ensureWorktree(project, worktree.path, project.head());
    expect(worktree.status()).toBe(' M a.txt\n?? new.txt');
  });
});

describe('switchBranch', () => {
  test('carries edits to a new branch at the commit, and never moves an existing one', async () => {
    const project = repository();
    const worktree = await worktreeOf(project);
    const later = project.commit({ 'b.txt': 'later' });
    worktree.write({ 'a.txt': 'work' });
    await switchBranch(worktree, 'nexus/t1', later);
    expect([worktree.branch(), worktree.head(), worktree.status()]).toEqual(['nexus/t1', later, ' M a.txt']);
    const tip = worktree.commit({});
    await switchBranch(worktree, 'nexus/t2', later);
    await switchBranch(worktree, 'nexus/t1', later);
    expect([worktree.branch(), worktree.head()]).toEqual(['nexus/t1', tip]);
  });

  test.each([
    ['an edit that is in the way', (worktree) => worktree.write({ 'a.txt': 'work' })],
    ['a commit that no ref holds', (worktree) => worktree.commit({ 'a.txt': 'work' })],
  ])('does not lose %s', async (_, work) => {
    for (const branch of ['new', 'existing']) {
      const project = repository();
      const worktree = await worktreeOf(project);
      const later = project.commit({ 'a.txt': 'later' });
      project.git('branch', 'existing');
      work(worktree);
      await switchBranch(worktree, branch, later);
      expect([worktree.branch(), worktree.read('a.txt')]).toEqual([branch, 'work']);
    }
  });
});

describe('resetWorktree', () => {
  test('follows a commit without saving anything when nothing is dropped', async () => {
    const project = repository();
    const worktree = await worktreeOf(project);
    expect(await resetWorktree(worktree, project.head(), KEEP, null)).toBeNull();
    expect(await resetWorktree(worktree, project.commit({ 'a.txt': 'later' }), KEEP, null)).toBeNull();
    expect([worktree.read('a.txt'), keptRefs(project)]).toEqual(['later', '']);
  });

  test('saves edits, new files, nested repositories and detached commits, and keeps ignored files', async () => {
    const project = repository();
    const worktree = await worktreeOf(project);
    const detached = worktree.commit({ 'committed.txt': 'c' });
    worktree.write({ 'a.txt': 'edit\n', 'new/file.txt': 'n', 'new/x.log': 'stays', 'y.log': 'overwritten\n' });
    worktree.nested('inner').write({ 'i.txt': 'i' });
    const target = project.commit({ '.gitignore': 'x.log\n', 'y.log': 'tracked' });

    const kept = await resetWorktree(worktree, target, KEEP, null);

    expect([worktree.head(), worktree.status(), worktree.read('new/x.log')]).toEqual([target, '', 'stays']);
    expect(project.git('rev-parse', `${kept}^`)).toBe(detached);
    expect(project.files(kept)).toEqual(expect.arrayContaining(['new/file.txt', 'inner/i.txt']));
    expect([project.show(kept, 'a.txt'), project.show(kept, 'y.log')]).toEqual(['edit\n', 'overwritten\n']);
  });

  test("saves the commits that its own branch drops, and never moves someone else's", async () => {
    const project = repository();
    const base = project.head();
    const worktree = await worktreeOf(project, 'task');
    const dropped = worktree.commit({ 'work.txt': 'w' });
    const main = project.commit({ 'c.txt': 'c' });
    worktree.git('switch', '--ignore-other-worktrees', 'main');
    const kept = await resetWorktree(worktree, base, KEEP, 'task');
    expect([worktree.branch(), worktree.head(), project.head()]).toEqual(['task', base, main]);
    expect(project.git('rev-list', kept)).toContain(dropped);
  });

  test('saves ignored files whose folder a file replaces', async () => {
    const project = repository();
    const worktree = await worktreeOf(project);
    worktree.write({ 'out/x.log': 'x\n' });
    const kept = await resetWorktree(worktree, project.commit({ out: 'file' }), KEEP, null);
    expect([worktree.read('out'), project.show(kept, 'out/x.log')]).toEqual(['file', 'x\n']);
  });

  test('touches nothing if saving fails', async () => {
    const project = repository();
    const worktree = await worktreeOf(project);
    worktree.write({ 'a.txt': 'edit', 'new.txt': 'n' });
    project.git('update-ref', KEEP, 'HEAD');
    await expect(resetWorktree(worktree, project.head(), KEEP, null)).rejects.toThrow(/update-ref/);
    expect(worktree.status()).toBe(' M a.txt\n?? new.txt');
  });
});

describe('removeWorktree', () => {
  test('saves uncommitted work first, keeps the branch, and can be repeated', async () => {
    const project = repository();
    const worktree = await worktreeOf(project, 'task');
    const tip = worktree.commit({ 'a.txt': lines({ 1: 'work' }) });
    worktree.write({ 'late.txt': 'late\n' });
    await removeWorktree(project, worktree.path, KEEP);
    await removeWorktree(project, worktree.path, KEEP);
    expect([readdirSync(dirname(worktree.path)), listed(project)]).toEqual([[], [project.path]]);
    expect(project.git('rev-parse', 'task')).toBe(tip);
    expect(project.show(keptRefs(project), 'late.txt')).toBe('late\n');
  });

  test('leaves the worktree if saving fails', async () => {
    const project = repository();
    const worktree = await worktreeOf(project);
    worktree.write({ 'new.txt': 'n' });
    project.git('update-ref', KEEP, 'HEAD');
    await expect(removeWorktree(project, worktree.path, KEEP)).rejects.toThrow(/update-ref/);
    expect(worktree.status()).toBe('?? new.txt');
  });

  test('leaves a worktree with edits in a submodule', async () => {
    const project = repository();
    const worktree = await worktreeOf(project, 'task');
    worktree.git('-c', 'protocol.file.allow=always', 'submodule', 'add', repository().path, 'lib');
    worktree.commit({});
    worktree.write({ 'lib/a.txt': 'edit' });
    await expect(removeWorktree(project, worktree.path, KEEP)).rejects.toThrow(refusal('submodule-changed'));
    expect(existsSync(worktree.path)).toBe(true);
  });
});

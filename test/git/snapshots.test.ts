import { execFileSync } from 'node:child_process';
import { chmodSync, readFileSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { isAncestor } from '../../src/git/history.ts';
import { treeOfCommit } from '../../src/git/objects.ts';
import { commitAll, snapshot, workingTree } from '../../src/git/snapshots.ts';
import { commitOn, lines, ODD_NAMES, repository, worktreeOf } from './repository.ts';

test('a snapshot holds edits, deletions and new files, and touches nothing', async () => {
  const project = repository();
  expect(await snapshot(project, 'Snapshot')).toBe(project.head());
  project.write({ 'a.txt': 'staged' });
  project.git('add', 'a.txt');
  project.write({ 'a.txt': 'edited\n', 'b.txt': null, 'x.log': 'ignored', '.nexus/config.json': '{}' });
  project.write(Object.fromEntries(ODD_NAMES.map((name) => [name, name])));
  const status = project.status();
  const index = readFileSync(join(project.path, '.git/index'));

  const commit = await snapshot(project, 'Snapshot');

  expect(readFileSync(join(project.path, '.git/index'))).toEqual(index);
  expect(project.status()).toBe(status);
  expect(project.files(commit).sort()).toEqual(['.gitignore', 'a.txt', ...ODD_NAMES].sort());
  expect(project.show(commit, 'a.txt')).toBe('edited\n');
  expect(project.git('rev-parse', `${commit}^`)).toBe(project.head());
});

test('an edit made within the same tick as the index is seen', async () => {
  const project = repository();
  project.git('config', 'core.trustctime', 'false');
  const backdate = (name) => utimesSync(join(project.path, name), 1e9, 1e9);
  project.write({ 'a.txt': 'one\n' });
  backdate('a.txt');
  project.git('add', 'a.txt');
  project.write({ 'a.txt': 'two\n' });
  backdate('a.txt');
  backdate('.git/index');
  expect(project.show(await workingTree(project), 'a.txt')).toBe('two\n');
});

test('files outside a sparse checkout are not taken for deleted', async () => {
  const project = repository({ 'in/a': 'a', 'out/b': 'b' });
  project.git('sparse-checkout', 'set', 'in');
  project.write({ 'other/c': 'c' });
  expect(project.files(await workingTree(project))).toEqual(['in/a', 'other/c', 'out/b']);
});

test.skipIf(process.platform === 'darwin')('a name that is not UTF-8 is committed', async () => {
  const worktree = await worktreeOf(repository(), 'task');
  writeFileSync(Buffer.concat([Buffer.from(`${worktree.path}/caf`), Buffer.from([0xe9])]), 'x');
  await commitAll(worktree, 'task', 'Work');
  expect(worktree.git('ls-tree', '--name-only', 'task')).toContain('"caf\\351"');
});

test('commitAll commits what is left once, past the locks of a killed git', async () => {
  const project = repository();
  const worktree = await worktreeOf(project, 'task');
  worktree.write({ 'a.txt': null, 'b.txt': null });
  worktree.write({ 'a.txt/inside': 'now a folder' });
  const folder = worktree.git('rev-parse', '--absolute-git-dir');
  for (const lock of [join(folder, 'index.lock'), join(project.path, '.git/refs/heads/task.lock')]) {
    writeFileSync(lock, '');
    utimesSync(lock, 1e9, 1e9);
  }
  const tree = await workingTree(worktree);
  const commit = await commitAll(worktree, 'task', 'Work');
  expect(await treeOfCommit(project, commit)).toBe(tree);
  expect(project.files('task')).toEqual(['.gitignore', 'a.txt/inside']);
  expect(project.git('log', '-1', '--format=%an', commit)).toBe('Operator');
  expect(worktree.status()).toBe('');
  expect(await commitAll(worktree, 'task', 'Again')).toBe(commit);
});

test.each([
  ['detached at an older commit', ['switch', '--detach', 'main']],
  ['on a branch of its own', ['switch', '-c', 'mine', 'main']],
  ["on the operator's branch", ['switch', '--ignore-other-worktrees', 'main']],
  ['on an orphan branch', ['checkout', '--orphan', 'lone']],
])('commitAll joins the work of an agent %s to its branch, and moves no other', async (_, command) => {
  const project = repository();
  const worktree = await worktreeOf(project, 'task');
  const earlier = worktree.commit({ 'earlier.txt': 'e', 'a.txt': lines({ 1: 'earlier' }) });
  worktree.git(...command);
  worktree.write({ 'later.txt': 'l', 'a.txt': lines({ 1: 'later' }) });
  const otherBranches = () => project.git('for-each-ref').replace(/.*refs\/heads\/task/, '');
  const before = otherBranches();

  const commit = await commitAll(worktree, 'task', 'Work');

  expect(await isAncestor(project, earlier, commit)).toBe(true);
  expect(project.files(commit)).toEqual(expect.arrayContaining(['earlier.txt', 'later.txt']));
  expect(worktree.read('a.txt')).toBe(lines({ 1: 'later' }));
  expect([worktree.branch(), worktree.head(), worktree.status()]).toEqual(['task', commit, '']);
  expect(otherBranches()).toBe(before);
});

test('commitAll ends a rebase that stopped half-way', async () => {
  const project = repository();
  const worktree = await worktreeOf(project, 'task');
  worktree.commit({ 'a.txt': 'task\n' });
  worktree.commit({ 'second.txt': 's' });
  project.commit({ 'a.txt': 'main\n' });
  expect(() => worktree.git('rebase', 'main')).toThrow();
  worktree.write({ 'a.txt': 'both\n' });
  await commitAll(worktree, 'task', 'Work');
  expect([worktree.read('a.txt'), worktree.read('second.txt')]).toEqual(['both\n', 's']);
  expect(worktree.git('status')).toBe('On branch task\nnothing to commit, working tree clean');
});

test('the files of repositories that an agent created are committed as files', async () => {
  const worktree = await worktreeOf(repository(), 'task');
  worktree.nested('linked').commit({ 'l.txt': 'l' });
  worktree.commit({}, 'Adds a gitlink');
  worktree.nested('empty').write({ 'e.txt': 'e', 'x.log': 'ignored' });
  worktree.nested('empty/deep').commit({ 'd.txt': 'd' });
  worktree.git('worktree', 'add', '--detach', '.claude/worktrees/copy');
  const files = worktree.files(await commitAll(worktree, 'task', 'Work'));
  expect(files).toEqual(['.gitignore', 'a.txt', 'b.txt', 'empty/deep/d.txt', 'empty/e.txt', 'linked/l.txt']);
});

test('a real submodule stays one', async () => {
  const worktree = await worktreeOf(repository(), 'task');
  worktree.git('-c', 'protocol.file.allow=always', 'submodule', 'add', repository().path, 'a lib');
  expect(worktree.git('ls-tree', await commitAll(worktree, 'task', 'Work'), 'a lib')).toMatch(/^160000 /);
});

test("the empty files that a sandbox leaves are not committed, and an agent's own are", async () => {
  const worktree = await worktreeOf(repository({ 'a.txt': '' }), 'task');
  worktree.write({ '.bashrc': '', 'web/.claude/skills': '', '.nojekyll': '', 'locked.txt': '' });
  for (const name of ['.bashrc', 'web/.claude/skills', 'locked.txt']) chmodSync(join(worktree.path, name), 0o444);
  expect(worktree.files(await commitAll(worktree, 'task', 'Work'))).toEqual(['.nojekyll', 'a.txt', 'locked.txt']);
});

test('a conflicted script stays executable without `core.fileMode`', async () => {
  const project = repository();
  commitOn(project, 'other', project.head(), { 'a.txt': 'theirs\n' });
  chmodSync(join(project.path, 'a.txt'), 0o755);
  project.commit({ 'a.txt': 'ours\n' });
  project.git('config', 'core.fileMode', 'false');
  expect(() => project.git('merge', 'other')).toThrow();
  project.write({ 'a.txt': 'both\n' });
  const tree = await workingTree(project);
  expect([project.git('ls-tree', tree, 'a.txt').slice(0, 6), project.show(tree, 'a.txt')]).toEqual([
    '100755',
    'both\n',
  ]);
});

test('a submodule with a conflict is staged at the commit that it has checked out', async () => {
  const project = repository({ '.gitmodules': '[submodule "lib"]\npath = lib\nurl = ./lib\n' });
  const inner = project.nested('lib');
  const [base, ours, theirs] = ['1', '2', '3'].map((text) => inner.commit({ file: text }));
  const input = [base, ours, theirs].map((id, index) => `160000 ${id} ${index + 1}\tlib\n`).join('');
  execFileSync('git', ['update-index', '--index-info'], { cwd: project.path, env: project.env, input });
  expect(project.git('rev-parse', `${await workingTree(project)}:lib`)).toBe(theirs);
});

test('a repository that has replaced a conflicted file is staged as files', async () => {
  const project = repository({ 'a.txt': 'base\n' });
  commitOn(project, 'other', project.head(), { 'a.txt': 'theirs\n' });
  project.commit({ 'a.txt': 'ours\n' });
  expect(() => project.git('merge', 'other')).toThrow();
  project.write({ 'a.txt': null });
  project.nested('a.txt').commit({ file: 'x' });
  expect(project.files(await workingTree(project))).toEqual(['a.txt/file']);
});

test('`core.ignoreStat` hides no edit, and leaves no dummy file', async () => {
  const project = repository({ 'a.txt': 'a' });
  project.git('config', 'core.ignoreStat', 'true');
  const worktree = await worktreeOf(project, 'task');
  worktree.write({ 'new.txt': 'one\n' });
  worktree.nested('inner').commit({ file: 'x' });
  await commitAll(worktree, 'task', 'Work');
  worktree.write({ 'new.txt': 'edited\n' });
  const commit = await commitAll(worktree, 'task', 'Work');
  expect(project.files(commit)).toEqual(['a.txt', 'inner/file', 'new.txt']);
  expect(project.show(commit, 'new.txt')).toBe('edited\n');
});

test.skipIf(process.platform === 'darwin')(
  'a rename to another letter case is kept with `core.ignoreCase`',
  async () => {
    const project = repository({ 'button.js': 'a', 'parts/b.js': 'b' });
    project.git('config', 'core.ignoreCase', 'true');
    project.write({ 'button.js': null, parts: null, 'Button.js': 'a', 'Parts/b.js': 'b' });
    expect(project.files(await workingTree(project))).toEqual(['Button.js', 'Parts/b.js']);
  },
);

test('a new file that the untracked cache misses is seen', async () => {
  const project = repository({ 'src/a': 'a' });
  const settings = { 'core.untrackedCache': 'true', 'core.trustctime': 'false', 'status.showUntrackedFiles': 'all' };
  for (const setting of Object.entries(settings)) project.git('config', ...setting);
  const backdate = () => utimesSync(join(project.path, 'src'), 1e9, 1e9);
  backdate();
  project.status();
  project.write({ 'src/b': 'b' });
  backdate();
  expect(project.files(await workingTree(project))).toEqual(['src/a', 'src/b']);
});

test('a `diff.orderFile` that a worktree lacks does not stop a commit', async () => {
  const project = repository();
  project.git('config', 'diff.orderFile', '.git/order');
  project.write({ '.git/order': '*.txt\n' });
  const worktree = await worktreeOf(project, 'task');
  worktree.write({ 'a.txt': 'edited\n' });
  expect(project.show(await commitAll(worktree, 'task', 'Work'), 'a.txt')).toBe('edited\n');
});

import { rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startMerge } from '../../../src/git/merges.ts';
import { commitAll, workingTree } from '../../../src/git/snapshots.ts';
import { removeWorktree, resetWorktree, switchBranch } from '../../../src/git/worktrees.ts';
import { copyLoadedFiles, removeCopiesFor } from '../../../src/supervisor/worktrees/loaded-files.ts';
import { commitOn, repository, temporaryFolder, worktreeOf } from '../../git/repository.ts';

test("copies follow the operator's files, except one that an agent has changed, and give way to a commit", async () => {
  const project = repository();
  const worktree = await worktreeOf(project, 'task');
  const names = ['.claude/a.md', '.claude/b.md', '.claude/c.md', 'CLAUDE.md'];
  project.write(Object.fromEntries(names.map((name) => [name, 'old'])));
  await copyLoadedFiles(project, worktree);
  project.write({ '.claude/a.md': 'new', '.claude/c.md': 'new' });
  rmSync(join(project.path, '.claude/b.md'));
  worktree.write({ '.claude/c.md': 'its own' });
  await copyLoadedFiles(project, worktree);
  expect(names.map(worktree.read)).toEqual(['new', null, 'its own', 'old']);

  project.git('add', 'CLAUDE.md');
  project.git('commit', '-qm', 'Share it');
  await removeCopiesFor(worktree, project.head());
  await switchBranch(worktree, 'next', project.head());
  expect(worktree.head()).toBe(project.head());
});

test('checkouts, secrets, installed programs and what a tracked link or import names outside are not copied', async () => {
  const project = repository({ 'CLAUDE.md': '@../outside.md `@.env`', '.gitignore': '*.log\n' });
  const outside = temporaryFolder();
  project.write({ '../outside.md': 'x', '.claude/rules/kept.md': 'x' });
  symlinkSync(outside, join(project.path, '.claude/skills'));
  symlinkSync('../.agents', join(project.path, '.claude/agents'));
  project.git('add', '.claude/skills', '.claude/agents');
  project.git('commit', '-qm', 'Link');
  const worktree = await worktreeOf(project, 'task');
  const left = ['.claude/worktrees/one/a.txt', '.claude/settings.local.json', '.env', 'node_modules/.bin/lint.js'];
  project.write({
    ...Object.fromEntries(left.map((name) => [name, '{}'])),
    '.agents/helper.md': 'x',
    '.claude/settings.json': '{"command": ". .env; node node_modules/.bin/lint.js"}',
  });
  symlinkSync('..', join(project.path, '.claude/loop'));
  symlinkSync('self', join(project.path, '.claude/self'));
  await copyLoadedFiles(project, worktree);
  expect(worktree.git('ls-files', '--others').split('\n')).toEqual([
    '.agents/helper.md',
    '.claude/rules/kept.md',
    '.claude/settings.json',
  ]);
});

const SET_UP = { '.claude/settings.json': '{}', '.claude/guard.sh': 'old', '.mcp.json': '{}', 'a.txt': 'old' };
const KEPT = 'refs/nexus/kept/a1';

test("a worktree has the operator's uncommitted set-up, which reaches no commit and follows theirs", async () => {
  const project = repository(SET_UP);
  const worktree = await worktreeOf(project, 'task');
  project.write({ '.claude/guard.sh': 'new', '.mcp.json': 'new', '.claude/added.md': 'new', 'a.txt': 'new' });
  project.git('add', '.claude/added.md');
  project.git('update-index', '--assume-unchanged', '.mcp.json');
  await copyLoadedFiles(project, worktree);
  const read = () => ['.claude/guard.sh', '.mcp.json', '.claude/added.md', 'a.txt'].map(worktree.read);
  expect(read()).toEqual(['new', 'new', 'new', 'old']);

  worktree.write({ 'work.txt': 'x' });
  worktree.git('add', '-u');
  const commit = await commitAll(worktree, 'task', 'Work');
  expect(project.git('diff', '--name-only', 'HEAD', commit)).toBe('work.txt');

  project.write({ '.claude/guard.sh': 'newer', '.mcp.json': '{}' });
  await copyLoadedFiles(project, worktree);
  expect(read()).toEqual(['newer', '{}', 'new', 'old']);
  expect(worktree.git('ls-files', '-t', '.mcp.json')).toBe('H .mcp.json');
});

test("an agent's change to such a file is its work, and is never covered up", async () => {
  const project = repository(SET_UP);
  project.write({ '.claude/guard.sh': 'new' });
  const [writer, reader, killed] = await Promise.all(['a', 'b', 'c'].map((name) => worktreeOf(project, name)));
  for (const worktree of [writer, reader, killed]) {
    await copyLoadedFiles(project, worktree);
    worktree.write({ '.claude/guard.sh': 'its own' });
  }
  const own = (commit: string | null) => project.git('show', `${commit}:.claude/guard.sh`);
  expect(own(await commitAll(writer, 'a', 'Work'))).toBe('its own');
  await copyLoadedFiles(project, writer);
  expect(writer.read('.claude/guard.sh')).toBe('its own');
  expect(own(await resetWorktree(reader, project.head(), KEPT, 'b'))).toBe('its own');
  expect(reader.read('.claude/guard.sh')).toBe('old');
  await removeWorktree(project, killed.path, `${KEPT}-c`);
  expect(own(project.git('for-each-ref', '--format=%(refname)', `${KEPT}-c`))).toBe('its own');
});

test.each([
  ['switch', (worktree, commit) => switchBranch(worktree, 'next', commit)],
  ['reset', (worktree, commit) => resetWorktree(worktree, commit, KEPT, null)],
  ['merge', (worktree, commit) => startMerge(worktree, commit)],
])('such a file gives way to a %s that changes it, and the others stay', async (_, move) => {
  const project = repository(SET_UP);
  const worktree = await worktreeOf(project, 'task');
  project.write({ '.claude/guard.sh': 'new', '.mcp.json': 'new' });
  await copyLoadedFiles(project, worktree);
  await move(worktree, commitOn(project, 'goal', project.head(), { '.claude/guard.sh': "the goal's" }));
  expect(['.claude/guard.sh', '.mcp.json'].map(worktree.read)).toEqual(["the goal's", 'new']);
  expect(project.git('for-each-ref', KEPT)).toBe('');
  expect(project.git('show', `${await workingTree(worktree)}:.mcp.json`)).toBe('{}');
});

test('a tracked link that leads out of the checkout leads to the same place in a worktree', async () => {
  const project = repository();
  project.write({ '../shared/settings.json': '{}' });
  symlinkSync('../shared', join(project.path, '.claude'));
  project.commit({});
  const worktree = await worktreeOf(project, 'task');
  await copyLoadedFiles(project, worktree);
  await copyLoadedFiles(project, worktree);
  expect(worktree.read('.claude/settings.json')).toBe('{}');
  expect(await commitAll(worktree, 'task', 'Work')).toBe(project.head());
});

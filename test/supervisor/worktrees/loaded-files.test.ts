import { rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { switchBranch } from '../../../src/git/worktrees.ts';
import { copyLoadedFiles, makeWayFor } from '../../../src/supervisor/worktrees/loaded-files.ts';
import { repository, temporaryFolder, worktreeOf } from '../../git/repository.ts';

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
  await makeWayFor(worktree, project.head());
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

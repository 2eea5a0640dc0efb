import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { driversIn } from '../../src/git/drivers.ts';
import { startMerge } from '../../src/git/merges.ts';
import { commitAll } from '../../src/git/snapshots.ts';
import { ensureWorktree } from '../../src/git/worktrees.ts';
import { checkout, commitOn, repository, worktreeOf } from './repository.ts';

const AGENTS = '#!/bin/sh\ntouch "$HOME/ran"\ncat\n';

async function withScript(script: string, settings: Record<string, string>) {
  const project = repository({ '.gitattributes': '*.txt filter=own merge=own\n', 'a.txt': 'A\n' });
  project.write({ tool: `#!/bin/sh\n${script}\n` });
  chmodSync(join(project.path, 'tool'), 0o755);
  project.commit({});
  const worktree = await worktreeOf(project, 'task');
  for (const [key, command] of Object.entries(settings)) project.git('config', key, command);
  worktree.write({ tool: AGENTS });
  const drivers = { settings: driversIn(() => project) };
  return { project: { ...project, ...drivers }, worktree: { ...worktree, ...drivers } };
}

test.for(['./tool', 'sh tool', './tool %f'])("the filter `%s` is the operator's version of it", async (command) => {
  const { project, worktree } = await withScript('tr a-z A-Z', {
    'filter.own.clean': command,
    'filter.own.smudge': command,
  });
  worktree.write({ 'a.txt': 'edited\n' });
  const commit = await commitAll(worktree, 'task', 'Work');
  expect(project.show(commit, 'a.txt')).toBe('EDITED\n');
  const fresh = checkout(join(project.env.HOME, 'fresh'), project.env);
  await ensureWorktree(project, fresh.path, commit);
  expect([fresh.read('a.txt'), project.read('../ran')]).toEqual(['EDITED\n', null]);
});

test("an installed filter that opens the file gets the worktree's", async () => {
  const { project, worktree } = await withScript('', { 'filter.own.clean': 'cat %f' });
  worktree.write({ 'a.txt': 'edited\n' });
  expect(project.show(await commitAll(worktree, 'task', 'Work'), 'a.txt')).toBe('edited\n');
});

test("a merge driver is the operator's version of it", async () => {
  const { project, worktree } = await withScript('cat "$2" >> "$1"', { 'merge.own.driver': './tool "%A" %B' });
  const other = commitOn(project, 'other', project.head(), { 'a.txt': 'theirs\n' });
  worktree.write({ 'a.txt': 'ours\n' });
  await commitAll(worktree, 'task', 'Work');
  expect(await startMerge(worktree, other)).toEqual([]);
  expect([worktree.read('a.txt'), project.read('../ran')]).toEqual(['ours\ntheirs\n', null]);
});

import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { mergeTrees } from '../../src/git/commits.ts';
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

test.for([
  ['opens the file', 'cat "$1"'],
  ['skips an empty or missing file', '[ ! -s "$1" ] || cat'],
])("the project's filter that %s gets the worktree's", async ([, script = '']) => {
  const { project, worktree } = await withScript(script, { 'filter.own.clean': './tool %f' });
  worktree.write({ 'a.txt': 'edited\n', "it's new.txt": 'new\n' });
  const commit = await commitAll(worktree, 'task', 'Work');
  expect([project.show(commit, 'a.txt'), project.show(commit, "it's new.txt")]).toEqual(['edited\n', 'new\n']);
  expect(project.read('../ran')).toBeNull();
});

test("the project's filter that reads its input gets the file's usual name, and may fail", async () => {
  const settings = { 'filter.own.clean': './tool %f', 'filter.own.smudge': 'cat', 'filter.own.required': 'true' };
  const { project, worktree } = await withScript('echo "$1"; grep -v bad /dev/stdin', settings);
  worktree.write({ 'a.txt': 'edited\n' });
  expect(project.show(await commitAll(worktree, 'task', 'Work'), 'a.txt')).toBe('a.txt\nedited\n');
  worktree.write({ 'a.txt': 'bad\n' });
  await expect(commitAll(worktree, 'task', 'Work')).rejects.toThrow(/filter/);
});

test.for([
  ['filter.own.clean', '"$(git config own.folder)"/clean %f', true],
  ['filter.own.process', 'git-annex filter-process', true],
  ['filter.own.process', '"/Applications/Some App/git-lfs" filter-process', true],
  ['filter.own.process', 'sh tool', false],
  ['filter.own.process', './missing', false],
  ['filter.own.clean', 'cd config && sh clean %f', false],
] as const)('%s = %s stays in the worktree: %s', async ([key, command, stays]) => {
  const project = repository({ tool: '', 'config/clean': '' });
  project.git('config', key, command);
  expect(await driversIn(() => project)('/worktree')).toHaveLength(stays ? 0 : 1);
});

test.for(['./tool %A %B %P', 'cat %B >> %A && cp %A %P'])(
  "the merge driver `%s` does not write the operator's file",
  async (command) => {
    const { project, worktree } = await withScript('cat "$2" >> "$1"; cp "$1" "$3"', { 'merge.own.driver': command });
    const other = commitOn(project, 'other', project.head(), { 'a.txt': 'theirs\n' });
    worktree.write({ 'a.txt': 'ours\n' });
    await commitAll(worktree, 'task', 'Work');
    project.write({ 'a.txt': 'uncommitted\n' });
    await startMerge(worktree, other).catch(() => []);
    expect([project.read('a.txt'), worktree.read('a.txt')]).toEqual(['uncommitted\n', 'ours\ntheirs\n']);
  },
);

test.for(['cp %B %P', 'make -s -f /dev/null; cp %B a.txt'])(
  "the merge driver `%s` gives way to git's own in the operator's checkout",
  async (command) => {
    const { project } = await withScript('', { 'merge.own.driver': command });
    const [ours, theirs] = ['ours', 'theirs'].map((side) =>
      commitOn(project, side, project.head(), { 'a.txt': `${side}\n` }),
    );
    project.write({ 'a.txt': 'uncommitted\n' });
    expect((await mergeTrees(project, ours, theirs)).conflicts).toEqual(['a.txt']);
    expect(project.read('a.txt')).toBe('uncommitted\n');
  },
);

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { changedFiles, describeBase, diff, fileAt, isAncestor, resolveCommit } from '../../src/git/history.ts';
import { treeOfCommit } from '../../src/git/objects.ts';
import { refusal } from '../refusal.ts';
import { ODD_NAMES, repository, temporaryFolder } from './repository.ts';

test('the base lists uncommitted work but not the untracked team folder, and leaves the index alone', async () => {
  const project = repository({ 'a.txt': 'a', 'b.txt': 'b', '.nexus/config.json': '{}' });
  project.git('mv', 'b.txt', 'c.txt');
  project.write({ 'a.txt': 'a', 'new dir/협업': 'n', '.nexus/agents/x.md': 'x', '.nexus/config.json': '{ }' });
  const index = readFileSync(join(project.path, '.git/index'));
  expect(await describeBase(project)).toEqual({
    commit: project.head(),
    branch: 'main',
    subject: 'First',
    uncommitted: ['.nexus/config.json', 'b.txt', 'c.txt', 'new dir/협업'],
  });
  expect(readFileSync(join(project.path, '.git/index'))).toEqual(index);
});

test('there is no base outside git, without git, or before a first commit', async () => {
  const project = repository();
  const missingGit = { path: project.path, env: { PATH: temporaryFolder() } };
  for (const place of [{ ...project, path: temporaryFolder() }, missingGit, repository(null)])
    expect((await describeBase(place)).commit).toBeNull();
});

test('a repository that git cannot open is refused, not taken for a plain folder', async () => {
  const project = repository();
  project.write({ '.git/config': '[broken' });
  await expect(describeBase(project)).rejects.toThrow(refusal('repository-unreadable'));
});

test('any file name is listed and read', async () => {
  const project = repository();
  const base = project.head();
  const commit = project.commit(Object.fromEntries(ODD_NAMES.map((name) => [name, `in ${name}`])));
  expect((await changedFiles(project, base, await treeOfCommit(project, commit))).sort()).toEqual(
    [...ODD_NAMES].sort(),
  );
  for (const name of ODD_NAMES) expect(String(await fileAt(project, commit, name))).toBe(`in ${name}`);
  for (const name of ['absent', 'a b', 'a b/']) expect(await fileAt(project, commit, name)).toBeNull();
  expect([await isAncestor(project, base, commit), await isAncestor(project, commit, base)]).toEqual([true, false]);
});

test('a ref is never an option', async () => {
  const project = repository();
  expect(await resolveCommit(project, 'main')).toBe(project.head());
  for (const ref of ['--all', 'absent', '0'.repeat(40)]) expect(await resolveCommit(project, ref)).toBeNull();
  await expect(diff(project, '--output=written', 'HEAD')).rejects.toThrow();
  expect(project.read('written')).toBeNull();
});

test('a diff has the stat and then the patch, whatever the user has configured, and is cut at 2 MB', async () => {
  const project = repository();
  project.git('config', 'diff.external', 'false');
  project.git('config', 'color.diff', 'always');
  const base = project.head();
  const small = project.commit({ 'new.txt': 'hello\n' });
  expect(await diff(project, base, small)).toMatch(/^ new.txt \| 1 \+\n.*\ndiff --git.*\n\+hello\n$/s);
  const large = project.commit({ 'large.txt': 'a line of text\n'.repeat(300_000) });
  const cut = await diff(project, small, large);
  expect(cut.length).toBeLessThan(2_100_000);
  expect(cut.split('\n').slice(-3, -1)).toEqual([
    '+a line of text',
    expect.stringContaining(`git diff ${small} ${large}`),
  ]);
});

import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { requireGit } from '../../src/git/git.ts';
import { describeBase } from '../../src/git/history.ts';
import { ensureBranch, mergeCommits, moveBranch, startMerge } from '../../src/git/merges.ts';
import { commitAll } from '../../src/git/snapshots.ts';
import { ensureWorktree, resetWorktree, switchBranch } from '../../src/git/worktrees.ts';
import { refusal } from '../refusal.ts';
import { checkout, repository, temporaryFolder } from './repository.ts';

test('a missing or old git is refused with the remedy', async () => {
  const PATH = temporaryFolder();
  const install = (version) =>
    writeFileSync(join(PATH, 'git'), `#!/bin/sh\necho git version ${version}`, { mode: 0o755 });
  await expect(requireGit({ PATH })).rejects.toThrow(refusal('program-not-found', '2.38'));
  install('2.37.1 Apple');
  await expect(requireGit({ PATH })).rejects.toThrow(refusal('program-too-old', '2.37.1'));
  install('3.0.0');
  await expect(requireGit({ PATH })).resolves.toBeUndefined();
});

test('our own commands run no hook, monitor or signer, and need no identity', async () => {
  const project = repository();
  const base = project.head();
  const moved = project.commit({ 'c.txt': 'c' });
  const ran = join(project.env.HOME, 'ran');
  const hooks = [
    'pre-commit',
    'post-commit',
    'post-checkout',
    'post-merge',
    'reference-transaction',
    'post-index-change',
  ];
  for (const name of [...hooks, 'program']) project.hook(name, `touch "${ran}"; exit 1`);
  project.git('config', '--remove-section', 'user');
  project.git('config', 'commit.gpgSign', 'true');
  project.git('config', 'merge.verifySignatures', 'true');
  project.git('config', 'merge.ff', 'only');
  project.git('config', 'gpg.program', join(project.path, '.git/hooks/program'));
  project.git('config', 'core.fsmonitor', `"${join(project.path, '.git/hooks/program')}"`);

  await describeBase(project);
  await ensureBranch(project, 'goal', moved);
  const worktree = checkout(join(project.env.HOME, 'state/task'), project.env);
  await ensureWorktree(project, worktree.path, base);
  await switchBranch(worktree, 'task', base);
  worktree.write({ 'new.txt': 'new' });
  const commit = await commitAll(worktree, 'task', '--amend $(id)');
  await moveBranch(project, 'goal', { expected: moved, ...(await mergeCommits(project, moved, commit, 'Merge')) });
  await startMerge(worktree, moved);
  await resetWorktree(worktree, base, 'refs/nexus/kept/a1', null);

  expect(existsSync(ran)).toBe(false);
  expect(project.git('log', '-1', '--format=%an %s', commit)).toBe('nexus-tui --amend $(id)');
});

test('variables that point at another repository are ignored', async () => {
  const [project, other] = [repository(), repository({ 'x.txt': 'x' })];
  const env = { ...project.env, GIT_DIR: join(other.path, '.git'), GIT_INDEX_FILE: join(other.path, '.git/index') };
  expect(await describeBase({ path: project.path, env })).toMatchObject({ commit: project.head(), uncommitted: [] });
});

test('a folder that has lost its .git is not taken for the repository around it', async () => {
  const project = repository();
  project.write({ 'inner/file.txt': 'x', 'a.txt': 'edited' });
  const inner = { path: join(project.path, 'inner'), env: project.env };
  await expect(resetWorktree(inner, project.head(), 'refs/nexus/kept/a1', null)).rejects.toThrow(/not a git repo/);
  expect(project.read('a.txt')).toBe('edited');
});

test('a relative entry on PATH does not run a git that an agent wrote', async () => {
  const project = repository();
  writeFileSync(join(project.path, 'git'), '#!/bin/sh\n: >ran\n', { mode: 0o755 });
  const env = { ...project.env, PATH: `.::${project.env.PATH}` };
  expect(await describeBase({ path: project.path, env })).toMatchObject({ commit: project.head() });
  expect(existsSync(join(project.path, 'ran'))).toBe(false);
});

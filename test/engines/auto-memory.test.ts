import { utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { changedMemory } from '../../src/engines/claude/auto-memory.ts';
import { checkout, repository, worktreeOf } from '../git/repository.ts';

test('a change to auto-memory is reported, unless a session of the operator’s may have made it', async () => {
  const project = repository();
  const folder = join(project.env.HOME, '.claude/projects', project.path.replace(/[^a-z0-9]/gi, '-'));
  const { write } = checkout(folder, project.env);
  // A linked worktree has the memory of its main checkout.
  const { path } = await worktreeOf(project, 'linked');
  const changed = () =>
    changedMemory({ projectRoot: path, cwd: path, env: project.env }, Date.now() - 60_000, [
      join(folder, 'ours.jsonl'),
    ]);
  expect(changed()).toEqual([]);
  write({ 'memory/old.md': '', 'memory/topic/new.md': '', 'ours.jsonl': '', 'earlier.jsonl': '' });
  for (const name of ['memory/old.md', 'earlier.jsonl']) utimesSync(join(folder, name), 1, 1);
  expect(changed()).toEqual([join(folder, 'memory/topic/new.md')]);
  write({ 'theirs.jsonl': '' });
  expect(changed()).toEqual([]);
});

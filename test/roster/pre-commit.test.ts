import { spawnSync } from 'node:child_process';
import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { packagePath } from '../../src/system/package.ts';
import { file, project } from './project.ts';

test('the hook runs the contracts only when a role is staged, and their failure stops the commit', () => {
  const { root, env } = project({
    'bin/nexus-tui': '#!/bin/sh\necho "ran $* $GIT_INDEX_FILE."; exit 1\n',
    '.nexus/agents/a.md': file(),
  });
  chmodSync(join(root, 'bin/nexus-tui'), 0o755);
  const options = { cwd: root, env: { ...env, PATH: `${root}/bin:${process.env.PATH}` }, encoding: 'utf8' };
  const config = ['user.name=Test', 'user.email=test@example.com', `core.hooksPath=${packagePath('hooks')}`];
  const git = (...args) => spawnSync('git', [...config.flatMap((line) => ['-c', line]), ...args], options);
  git('init');
  git('add', 'bin');
  expect(git('commit', '-m', 'Other').status).toBe(0);
  git('add', '.nexus');
  expect(git('commit', '-m', 'Role')).toMatchObject({ status: 1, stderr: 'ran roles check .\n' });
});

import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { filesIn } from '../../git/repository.ts';
import { COUNT, teamWith } from './team.ts';

const hasPreCommit = spawnSync('pre-commit', ['--version']).status === 0;

const hook = { id: 'count', name: 'count', entry: `sh -c '${COUNT}'`, language: 'system', always_run: true };
const FILES = { '.pre-commit-config.yaml': JSON.stringify({ repos: [{ repo: 'local', hooks: [hook] }] }) };

describe.skipIf(!hasPreCommit && !process.env.CI)('with the real pre-commit', () => {
  test.each([
    [
      'a hook of their own',
      'pre-commit install -t pre-commit -t pre-push',
      (project) => project.hook('pre-commit', COUNT),
    ],
    [
      'pre-commit',
      'pre-commit uninstall',
      ({ path, env }) => execFileSync('pre-commit', ['install'], { cwd: path, env }),
    ],
  ])('an operator with %s still has it after a setup runs `%s`', async (_, setup, install) => {
    const { project, check, count } = await teamWith({ setup }, FILES);
    const hooks = join(project.path, '.git/hooks');
    mkdirSync(hooks);
    install(project);
    const before = filesIn(hooks);
    expect((await check('true')).passed).toBe(true);
    expect(filesIn(hooks)).toEqual(before);
    project.commit({ 'a.txt': '2' });
    expect(count()).toBe(1);
  });
});

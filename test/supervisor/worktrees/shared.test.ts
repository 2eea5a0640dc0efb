import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { environmentFor } from '../../../src/supervisor/environment/environment.ts';
import { release } from '../../../src/supervisor/worktrees/release.ts';
import { keepHooks } from '../../../src/supervisor/worktrees/shared-hooks.ts';
import { checkout, filesIn } from '../../git/repository.ts';
import { teamWith } from './team.ts';

/** A project in which the operator has stashed an edit, and a shell in each of two worktrees. */
async function stashed() {
  const parts = await teamWith({});
  const { project, team } = parts;
  project.write({ 'a.txt': 'the operator’s' });
  project.git('stash', '-q');
  async function shell(name: string) {
    const path = join(team.project.state, 'worktrees', name);
    project.git('worktree', 'add', '-q', '-b', `nexus/${name}`, path);
    const env = await environmentFor(team, {}, path);
    const sh = (line: string) => spawnSync('sh', ['-ec', line], { cwd: path, env, encoding: 'utf8' });
    return { ...checkout(path, project.env), sh };
  }
  const theirs = () => [project.git('stash', 'list', '--format=%H %gs'), project.read('.git/config')];
  return { ...parts, one: await shell('a1'), two: await shell('a2'), theirs, before: theirs() };
}

test.for([
  'git stash; git stash pop',
  'git stash apply',
  'git stash drop stash@{0}',
  'git stash pop 0',
  'git --no-pager -C "$PWD" -c a.b="it\'s" stash pop --index',
  'git checkout stash@{0} -- a.txt',
  'git stash branch other',
  'git stash clear; git stash show',
])('`%s` finds nothing of the operator’s', async (line) => {
  const { one, theirs, before } = await stashed();
  expect(one.sh(line).status).not.toBe(0);
  expect([one.status(), theirs()]).toEqual(['', before]);
});

test('each worktree has a stash of its own', async () => {
  const { one, two, theirs, before } = await stashed();
  one.sh('echo first > a.txt; git stash push -m "the first"; echo second > a.txt; touch "new file"; git stash -u');
  two.sh('echo other > a.txt; git stash');
  expect([one.status(), theirs()]).toEqual(['', before]);
  expect(one.sh('git stash list').stdout).toMatch(
    /^stash@\{0\}: WIP on nexus\/a1.*\nstash@\{1\}: On nexus\/a1: the first\n$/,
  );
  expect(one.sh('git stash show -p stash@{1}').stdout).toContain('+first');
  expect(one.sh('git stash pop -q; cat a.txt "new file"; git checkout -q .; git stash pop -q; cat a.txt').stdout).toBe(
    'second\nfirst\n',
  );
  expect([one.sh('git stash list').stdout, one.sh('git stash pop').stderr]).toEqual(['', 'No stash entries found.\n']);
  expect(two.sh('git stash pop -q; cat a.txt').stdout).toBe('other\n');
  expect(theirs()).toEqual(before);
});

test('a pop that conflicts keeps its entry', async () => {
  const { one } = await stashed();
  expect(one.sh('echo x > a.txt; git stash; echo y > a.txt; git commit -qam y; git stash pop').status).toBe(1);
  expect(one.sh('git stash drop').stdout).toBe('Dropped stash@{0}\n');
});

test('settings are read and never written, and a repository that a test makes is left to git', async () => {
  const { one, theirs, before } = await stashed();
  const writes = ['core.hooksPath .husky/_', '--local user.name A', '--unset user.name', '--remove-section user'];
  for (const each of writes)
    expect(one.sh(`git config ${each}`)).toMatchObject({ status: 0, stderr: expect.stringContaining('Not set') });
  expect(one.sh('git config user.name; git config --get user.name Op; git config --type bool core.bare').stdout).toBe(
    'Operator\nOperator\nfalse\n',
  );
  expect(one.sh('git config nothing.here').status).toBe(1);
  expect(one.sh('git init -q inner; git -C inner config a.b c; cd inner; git config a.b').stdout).toBe('c\n');
  expect(theirs()).toEqual(before);
});

const HOOKS = 'hooks=$(git rev-parse --git-common-dir)/hooks';

test('what a setup does to the hooks is undone', async () => {
  const setup = `${HOOKS}; mv "$hooks/pre-commit" "$hooks/pre-commit.legacy"; echo lint | tee "$hooks/pre-commit" "$hooks/pre-push"`;
  const { project, team, check } = await teamWith({ setup, check: 'true' });
  project.hook('pre-commit', 'mine');
  const before = filesIn(join(project.path, '.git/hooks'));
  expect((await check()).passed).toBe(true);
  expect(filesIn(join(project.path, '.git/hooks'))).toEqual(before);
  expect(JSON.stringify(team.state)).toContain('pre-commit, pre-commit.legacy, pre-push');
  expect(existsSync(join(team.project.state, 'hooks-displaced/pre-push'))).toBe(true);
});

test('a hook that an agent points at its worktree is put back, and one that the operator adds meanwhile stays', async () => {
  const { project, runtime, team, one } = await stashed();
  project.hook('pre-commit', 'mine');
  keepHooks(runtime);
  team.decide('takeSlot', { path: one.path, portBase: 20000 });
  one.sh(`${HOOKS}; mv "$hooks/pre-commit" "$hooks/pre-commit.legacy"; echo "$PWD/lint" > "$hooks/pre-commit"`);
  project.hook('commit-msg', 'new');
  await release(runtime, one.path);
  const hooks = Object.entries(filesIn(join(project.path, '.git/hooks'))).map(([name, text]) => `${name} ${text}`);
  expect(hooks).toEqual(['commit-msg #!/bin/sh\nnew\n', 'pre-commit #!/bin/sh\nmine\n']);
});

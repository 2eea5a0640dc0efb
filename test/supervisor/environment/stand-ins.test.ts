import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { withWrappers } from '../../../src/supervisor/environment/wrappers.ts';
import { checkout, filesIn, repository } from '../../git/repository.ts';
import { naming } from '../../refusal.ts';

const NEWER_GIT = process.env.NEWER_GIT ?? (process.env.CI ? 'missing' : null);

function isInstalled(program: string): boolean {
  return Boolean(process.env.CI) || spawnSync('sh', ['-c', `command -v ${program}`]).status === 0;
}

/** An operator with a branch, a tag, a remote, a stash and a worktree, and a shell in an agent's. `$GIT` is the real git. */
async function shared({ reftable = false, before = (_: ReturnType<typeof repository>): unknown => null } = {}) {
  const project = repository();
  const { HOME } = project.env;
  if (reftable) {
    project.env.PATH = `${dirname(NEWER_GIT)}:${project.env.PATH}`;
    project.git('refs', 'migrate', '--ref-format=reftable');
  }
  const state = join(HOME, "it's [state]");
  const path = join(state, 'worktrees', 'a1');
  checkout(HOME, project.env).write({ '.gitconfig': '[user]\nnick = op\n[alias]\nunstash = stash pop\nst = status\n' });
  const theirs = (line: string): string =>
    execFileSync('sh', ['-ec', line, 'sh', path], { cwd: project.path, env: project.env, encoding: 'utf8' });
  theirs(`git branch feature; git tag v1; git clone -q --bare . ../origin; git remote add origin ../origin
    git worktree add -q ../hotfix; git worktree add -q ../unplugged; mv ../unplugged ../away
    echo mine > a.txt; git stash -q; git worktree add -q -b nexus/team/t1 "$1"`);
  before(project);
  const variables = { ...project.env, GIT: theirs('command -v git').trim(), NEXUS_OWNER: 'team:a1' };
  const env = await withWrappers({ root: project.path, teamId: 'team', state }, path, variables);
  const sh = (line: string, shell = 'sh') => spawnSync(shell, ['-ec', line], { cwd: path, env, encoding: 'utf8' });
  const look = () =>
    theirs(`git for-each-ref | grep -v heads/nexus/; git stash list; git reflog feature; ls .git/worktrees ../hotfix
      cat .git/config ~/.gitconfig`);
  return { project, theirs, sh, env, look, own: checkout(path, project.env) };
}

const COMMIT = 'git commit -q --allow-empty -m Work';

const REFUSED = [
  '$GIT branch -D feature',
  '$GIT branch -f feature',
  'git branch -m feature other',
  'git branch -M feature',
  'git branch -C feature',
  '$GIT checkout -B feature',
  `git switch feature; ${COMMIT}`,
  '$GIT update-ref refs/heads/main HEAD',
  '$GIT update-ref -d refs/heads/main',
  '$GIT tag -d v1',
  '$GIT tag -f v1',
  '$GIT fetch . HEAD:feature',
  '$GIT push . HEAD:feature',
  '$GIT push "$HOME/my project" :feature',
  '$GIT -C "$HOME/hotfix" commit --allow-empty -m Work',
  '$GIT stash clear',
  'git remote set-url origin elsewhere',
  'git remote remove origin',
  'git remote add other elsewhere',
  'git worktree remove --force "$HOME/hotfix"',
  'git worktree remove hotfix',
  'git reflog delete feature@{0}',
  'git sparse-checkout set src',
  'git unstash',
  'git -c alias.back="!git stash pop" back',
];

const HARMLESS = [
  'git worktree prune',
  'git reflog expire --expire=now --all',
  'git gc --prune=now',
  'git maintenance register',
  'git branch -u main feature',
  'git config --global user.nick agent',
  '$GIT config --global --add safe.directory "*"',
  'git -c alias.set="!git config a.b c" set',
];

for (const reftable of [false, true])
  describe.skipIf(reftable && !NEWER_GIT)(reftable ? 'in a reftable (needs NEWER_GIT)' : 'with refs in files', () => {
    test('no command changes what is the operator’s', async () => {
      const { sh, look } = await shared({ reftable });
      const before = look();
      sh(COMMIT);
      for (const line of [...REFUSED, ...HARMLESS]) {
        const { status, stderr } = sh(line);
        expect.soft([status === 0, look()], `${line}\n${stderr}`).toEqual([HARMLESS.includes(line), before]);
        expect(sh('git switch -q nexus/team/t1').stderr, line).toBe('');
      }
    });

    test('ordinary work goes on, also on a branch, a tag or a worktree that the agent made', async () => {
      const { sh, look } = await shared({ reftable });
      const before = look();
      const work = `echo 1 > c; git add c; ${COMMIT}; git commit -q --amend -m Again; git st; git reset -q --hard HEAD~
        git switch -q -c trial; echo 2 > c; git add c; ${COMMIT}; git tag mark; git tag -f mark main
        git switch -q -; echo 3 > d; git add d; ${COMMIT}; git rebase -q trial; git merge -q main
        git bisect start HEAD main; git bisect reset; git branch -q -D trial; git tag -d mark
        echo 4 > d; git stash -q; git unstash -q; git checkout -q .
        git worktree add -q --detach ../base main; git worktree remove ../base
        git push -q "$HOME/origin" HEAD:feature; git fetch -q "$HOME/origin" feature; git diff --quiet FETCH_HEAD`;
      expect(sh(work)).toMatchObject({ status: 0, stderr: expect.not.stringContaining('NEXUS') });
      expect(look()).toBe(before);
    });
  });

test('a branch that an agent made is the operator’s once they move it', async () => {
  const { sh, theirs } = await shared();
  sh(`${COMMIT}; git branch trial`);
  theirs('git branch -f trial main');
  expect(sh('git branch -D trial').stderr).toEqual(naming('refs/heads/trial', 'operator'));
});

test('a test suite’s own repositories and home are left alone', async () => {
  const { sh, project } = await shared({ before: (project) => project.hook('pre-commit', 'exit 1') });
  const suite = `export HOME="$HOME/suite"; mkdir "$HOME"; git config --global user.name T; git config --global user.email t@t
    git init -q -b main inner; cd inner; ${COMMIT}; git branch x; ${COMMIT}; git push -q . main:x; git branch -q -D x
    git remote add a b; git gc -q; git remote; git config --list | grep -i 'nick\\|include\\|hookspath' || echo clean`;
  expect(sh(suite)).toMatchObject({ stdout: 'a\nclean\n', stderr: '' });
  expect(project.read('../suite/.gitconfig')).toContain('t@t');
});

test('global settings are read from the operator’s, and hold for the worktree once set', async () => {
  const { sh } = await shared();
  const read = 'git config --global user.nick; $GIT config user.nick';
  expect(sh(`${read}; git config --global user.nick agent; ${read}`).stdout).toBe('op\nop\nagent\nagent\n');
});

test('the operator’s hooks run, with the worktree’s stash, and hook managers are told of no other folder', async () => {
  const { sh, project, look } = await shared();
  const before = look();
  project.hook('pre-commit', 'git stash store -m backup "$(git stash create)"; git stash list; git stash drop -q');
  project.hook('commit-msg', 'echo "Signed in $(basename "$(dirname "$0")")" >> "$1"');
  project.hook('reference-transaction', '[ "$1" != prepared ] || ! grep -q frozen');
  const { stdout, stderr } = sh('echo 1 > a.txt; git commit -qam Work; git log -1 --format=%B');
  expect([stdout, stderr, look()]).toEqual(['Work\nSigned in hooks\n\n', 'stash@{0}: backup\n', before]);
  expect(sh('git branch frozen').status).not.toBe(0);
  expect(sh('git config core.hooksPath || git rev-parse --git-path hooks').stdout).toBe(`${project.path}/.git/hooks\n`);
});

test('a hooks folder among the project’s files is the worktree’s, and does not displace the guard', async () => {
  const { sh } = await shared({ before: (project) => project.git('config', 'core.hooksPath', '.husky/_') });
  sh('mkdir -p .husky/_; printf "#!/bin/sh\\necho linted" > .husky/_/pre-commit; chmod +x .husky/_/*');
  expect(sh(COMMIT).stderr).toBe('linted\n');
  expect(sh('git branch -D feature').status).not.toBe(0);
  // As a sandbox with a proxy does.
  expect(sh(`GIT_CONFIG_PARAMETERS="'a.b=c'" git branch -D feature`).status).not.toBe(0);
});

test.for([
  ['core.hooksPath', '.git/hooks'],
  ['diff.orderFile', '.git/order'],
])('%s can be %s, which a worktree lacks', async (setting) => {
  const { sh } = await shared({
    before(project) {
      project.write({ '.git/order': '*.txt\n' });
      project.git('config', ...setting);
    },
  });
  expect(sh('echo new > a.txt; git diff --name-only && git commit -qam Work')).toMatchObject({
    status: 0,
    stdout: 'a.txt\n',
  });
  expect(sh('git branch -D feature').status).not.toBe(0);
});

test('a submodule is cloned without a word in the shared settings', async () => {
  const { sh, look, own } = await shared();
  const before = look();
  const submodule = 'git -c protocol.file.allow=always submodule -q';
  const line = `${submodule} add "$HOME/origin" lib; ${COMMIT}; rm -r lib; ${submodule} init; ${submodule} update`;
  expect([sh(line).status, existsSync(join(own.path, 'lib/a.txt')), look()]).toEqual([0, true, before]);
});

test.skipIf(!isInstalled('git-lfs'))(
  'git lfs works, and installs nothing for the operator (needs git-lfs)',
  async () => {
    const { sh, look, project } = await shared({ before: (project) => project.hook('commit-msg', 'true') });
    // git-lfs writes this by itself, at its first use in a repository.
    project.git('config', 'lfs.repositoryformatversion', '0');
    const all = () => [look(), filesIn(join(project.path, '.git/hooks'))];
    const before = all();
    const line = `git lfs install --local >&2; git lfs track '*.bin' >&2; echo 1 > a.bin; git add .; ${COMMIT}; git show :a.bin`;
    expect(sh(line).stdout).toContain('oid sha256');
    expect(all()).toEqual(before);
  },
);

test('under a sandbox, nothing that a confined command may write is obeyed', async () => {
  const settings = { '.claude/settings.json': '{"sandbox":{"enabled":true}}' };
  const { env } = await shared({ before: (project) => project.write(settings) });
  expect(Object.values(env).filter((value) => value.includes('/tools/'))).toEqual([]);
});

describe.skipIf(!['pkill', 'killall', 'lsof', 'fuser', 'bash'].every(isInstalled))(
  'programs (needs procps, psmisc and lsof)',
  () => {
    /** Each command can match only these: they alone have that name, and that file open. */
    test.for([
      'pkill -f "$NAME"',
      'pkill -9 -x "$NAME"',
      'killall -KILL "$NAME"',
      'kill $(lsof -t "$FILE")',
      'fuser -k "$FILE"',
      'pgrep -x "$NAME" | xargs kill -s SIGTERM',
      `bash -c '. "$CLAUDE_ENV_FILE"; kill -9 $(pgrep -x "$NAME")'`,
    ])('`%s` ends the agent’s own, and neither the operator’s nor another agent’s', async (line) => {
      const { sh, env, project, own } = await shared();
      const NAME = `n${crypto.randomUUID().slice(0, 8)}`;
      const [program, FILE] = [join(project.env.HOME, NAME), join(project.path, 'b.txt')];
      symlinkSync(process.execPath, program);
      Object.assign(env, { NAME, FILE });
      const start = async (variables: object, cwd: string) => {
        const script = 'fs.openSync(process.argv[1]); console.log(); process.stdin.pipe(process.stdout)';
        const child = spawn(program, ['-e', script, FILE], { cwd, env: { ...variables } });
        onTestFinished(() => void child.kill());
        await once(child.stdout, 'data');
        return child;
      };
      const [operators, others, marked, unmarked] = await Promise.all([
        start({}, project.path),
        start({ NEXUS_OWNER: 'team:a10' }, '/'),
        start({ NEXUS_OWNER: 'team:a1' }, '/'),
        start({}, own.path),
      ]);
      const ended = Promise.all([once(marked, 'exit'), once(unmarked, 'exit')]);
      expect(sh(line).stderr).toMatch(new RegExp(`rocess ${operators.pid}\\b`));
      await ended;
      for (const child of [operators, others]) {
        child.stdin.write('alive');
        expect(String(await once(child.stdout, 'data'))).toBe('alive');
      }
    });

    test('`kill` still serves a shell’s own jobs, groups and questions', async () => {
      const { sh } = await shared();
      const line = `. "$CLAUDE_ENV_FILE"; set -m; cd /
      tail -f /dev/null & kill -0 $!; kill %1; wait $! || echo $?
      tail -f /dev/null & kill -- -$!; wait $! || echo $?
      env -i tail -f /dev/null & kill -SIGKILL $!; wait $! || echo $?
      kill -l 15; kill -0 $! || echo gone`;
      expect(sh(line, 'bash').stdout).toBe('143\n143\n137\nTERM\ngone\n');
    });
  },
);

test("git's own options reach it as they were typed, and no program is started to pass them on", async () => {
  const { sh, own, env } = await shared();
  const bin = join(own.path, 'only-git');
  mkdirSync(bin);
  symlinkSync(env.GIT, join(bin, 'git'));
  const { stdout, stderr } = sh(
    `PATH=$NEXUS_STAND_INS:$PWD/only-git; git -c 'a.b=it'\\''s "$(false)" *\n' -c c.d= config a.b`,
  );
  expect({ stdout, stderr }).toEqual({ stdout: 'it\'s "$(false)" *\n\n', stderr: '' });
});

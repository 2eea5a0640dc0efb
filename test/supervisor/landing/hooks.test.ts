import { execFileSync } from 'node:child_process';
import { chmodSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { packagePath } from '../../../src/system/package.ts';
import { identify } from '../../../src/system/processes.ts';
import { locate } from '../../e2e/harness/dashboard.ts';
import { checkout } from '../../git/repository.ts';
import { naming, refusal } from '../../refusal.ts';
import { gate, workshop } from './workshop.ts';

const script = (text: string) => `#!/bin/sh\n${text}\n`;
const logOf = ({ env }) => checkout(env.HOME, env).read('log');

test('each hook runs once for each commit, on a branch of the same name, and post-merge in the checkout', async () => {
  const { project, goal, land } = await workshop();
  const { id } = await goal({ one: '1' });
  for (const name of ['pre-merge-commit', 'pre-commit', 'commit-msg', 'post-commit'])
    project.hook(name, `test -d .git && echo ${name} $(git branch --show-current) >> "$HOME/log"`);
  project.hook('post-merge', 'echo "$PWD" $(git diff --name-only ORIG_HEAD HEAD) >> "$HOME/log"');
  await land(id, { method: 'merge' });
  const each = ['pre-commit main', 'commit-msg main', 'post-commit main'];
  expect(logOf(project).split('\n')).toEqual([...each, 'pre-merge-commit main', ...each, `${project.path} one`, '']);
});

test('hooks get the environment of the shell that lands, also one that waits its turn', async () => {
  const { project, team, goal, land } = await workshop();
  const goals = [await goal({ one: '1' }), await goal({ two: '2' })];
  for (const name of ['pre-commit', 'post-merge']) project.hook(name, 'echo "$LANDER" >> "$HOME/log"');
  await Promise.all(
    goals.map(({ id }, n) => team.environments.during({ ...team.env, LANDER: `s${n}` }, () => land(id))),
  );
  expect(logOf(project)).toBe('s0\ns0\ns1\ns1\n');
});

test.for([
  'git add -u',
  'git add -A',
  'git add -f .',
  'cd "$(dirname "$0")/../.." && git add -A',
  'git stash -q --keep-index -u; git stash pop -q; git config user.name Hook; git tag made',
])('a hook that runs `%s` meets nothing of the operator’s', async (line) => {
  const { project, goal, land, touched } = await workshop({ setup: 'touch built' }, { '.worktreeinclude': '.env\n' });
  project.write({ '.env': 'A=1', 'a.txt': 'stashed' });
  project.git('stash', '-q');
  const { id } = await goal({ one: '1' });
  project.write({ 'b.txt': 'half done', broken: '' });
  project.hook('pre-commit', line);
  const state = () => [project.status(), project.git('stash', 'list'), project.git('tag'), project.read('.git/config')];
  const before = state();
  await land(id);
  expect([touched('HEAD^..HEAD'), state()]).toEqual([['one'], before]);
});

test('what a hook changes is checked again, and does not land if it fails', async () => {
  const { project, goal, land, passed, expectRefusal } = await workshop();
  const { id } = await goal({ 'a.txt': 'ugly\n' });
  project.hook('pre-commit', 'touch broken; git add broken');
  await expectRefusal('land', { id }, refusal('check-failed', /hooks.*broken/));
  project.hook('pre-commit', 'echo pretty > a.txt; git add a.txt');
  expect(await land(id)).toMatch(/passed.*hooks.*a\.txt/);
  expect([project.read('a.txt'), project.status()]).toEqual(['pretty\n', '']);
  expect(passed()).toContain(project.git('rev-parse', 'HEAD^{tree}'));
});

test.for([
  ['pre-commit', 'echo "lint failed"; exit 1', refusal('commit-rejected', /\nlint failed$/)],
  ['pre-commit', 'git reset -q', refusal('hook-removed-change')],
  ['commit-msg', 'exit 1', refusal('commit-rejected')],
  ['pre-merge-commit', 'exit 1', refusal('commit-rejected')],
  ['post-commit', 'git -c core.hooksPath=/dev/null commit -q --allow-empty -m Extra', refusal('hook-committed')],
])('%s can stop a landing by `%s`', async ([name, line, reason]) => {
  const { project, goal, expectRefusal } = await workshop();
  const { id } = await goal({ one: '1' });
  project.hook(name, line);
  await expectRefusal('land', { id, method: 'merge' }, reason);
});

test('a hook cannot push what has yet to land', async () => {
  const { project, goal, land } = await workshop();
  const remote = join(project.env.HOME, 'remote.git');
  project.git('init', '-q', '--bare', remote);
  project.git('remote', 'add', 'origin', remote);
  project.hook('post-commit', `git push -q origin HEAD; git push -q "${remote}" HEAD; echo ran > "$HOME/log"`);
  await land((await goal({ one: '1' })).id);
  expect([logOf(project), project.git('ls-remote', 'origin')]).toEqual(['ran\n', '']);
});

describe('during a slow hook', () => {
  async function waiting() {
    const shop = await workshop();
    const { id } = await shop.goal({ one: '1' });
    const slow = gate(shop.project);
    shop.project.hook('pre-commit', slow.script);
    const before = shop.state();
    const caller = new AbortController();
    const landing = shop.run('land', { id }, { hungUp: caller.signal }).then(({ text }) => text, String);
    const pid = await slow.reached();
    expect(shop.state()).toEqual(before);
    return { ...shop, id, before, caller, pid, landing, finish: () => slow.release().then(() => landing) };
  }

  test('an interrupt ends the hook and lands nothing', async () => {
    const { caller, landing, pid, state, before, kernel, id, land } = await waiting();
    caller.abort();
    expect(await landing).toContain('interrupted');
    expect([identify(pid), state(), kernel.task(id).landed]).toEqual([null, before, null]);
    expect(await land(id)).toContain('Landed');
  });

  test('what the operator stages stays staged', async () => {
    const { project, finish } = await waiting();
    project.write({ 'b.txt': 'staged\n' });
    project.git('add', 'b.txt');
    project.write({ 'b.txt': 'later\n' });
    expect(await finish()).toContain('Landed');
    expect([project.status(), project.show('', 'b.txt')]).toEqual(['MM b.txt', 'staged\n']);
  });

  test('a switch of branch lands nothing on either', async () => {
    const { project, finish } = await waiting();
    const head = project.head();
    project.git('switch', '-q', '-c', 'x');
    expect(await finish()).toMatch(/main to x\b/);
    expect([project.git('rev-parse', 'main', 'x'), project.status()]).toEqual([`${head}\n${head}`, '']);
  });

  test('a commit is built upon, and checked with the goal', async () => {
    const { project, finish, passed } = await waiting();
    const mine = project.commit({ mine: '' });
    expect(await finish()).toContain('passed');
    expect([project.git('rev-parse', 'HEAD^'), passed().at(-1)]).toEqual([
      mine,
      project.git('rev-parse', 'HEAD^{tree}'),
    ]);
  });

  test('an amendment stops the landing', async () => {
    const { run, id, finish, project } = await waiting();
    await run('amend', { id, text: 'Wait' });
    expect([await finish(), project.read('one')]).toEqual([expect.stringMatching(/t1.* changed/), null]);
  });
});

describe('a goal that rewrites what the hooks run is flagged, and the operator’s version runs', () => {
  const [mine, theirs] = ['mine', 'theirs'].map((name) => script(`echo ${name} >> "$HOME/log"`));
  const tracked = (project) => project.git('config', 'core.hooksPath', '.githooks');
  const viaManifest = (project) => {
    project.commit({ 'package.json': JSON.stringify({ scripts: { lint: 'sh tools/lint' } }) });
    project.hook('pre-commit', 'npm run -s lint');
  };
  const linked = (project) => {
    project.hook('other', '');
    symlinkSync('../../tools/lint', join(project.path, '.git/hooks/pre-commit'));
  };
  test.for([
    ['a tracked hook', '.githooks/pre-commit', tracked],
    ['the target of a link', 'tools/lint', linked],
    ['a script that a task runs', 'tools/lint', viaManifest],
    ['a script that is run', 'tools/lint', (project) => project.hook('pre-commit', './tools/lint')],
    [
      'a script that is read',
      'tools/lint',
      (project) => project.hook('pre-commit', 'sh -e "$(git rev-parse --show-toplevel)/tools/lint"'),
    ],
  ])('%s', async ([, file, install]) => {
    const { project, goal, run, land } = await workshop();
    project.write({ [file]: mine });
    chmodSync(join(project.path, file), 0o755);
    project.commit({});
    install(project);
    const { id } = await goal({ [file]: theirs });
    expect((await run('landing', { id })).data.concerns).toEqual([naming('t1', 'hooks', file)]);
    await land(id);
    expect([logOf(project), project.read(file), project.status()]).toEqual(['mine\n', theirs, '']);
  });

  test('nor does a hook that it adds run, before or after the landing', async () => {
    const { project, begin, land } = await workshop();
    tracked(project);
    const writer = await begin();
    for (const file of ['.githooks/commit-msg', '.githooks/post-merge']) {
      writer.write({ [file]: theirs });
      chmodSync(join(writer.path, file), 0o755);
    }
    await writer.close();
    expect([await land(writer.id), logOf(project)]).toEqual([expect.stringContaining('post-merge'), null]);
  });
});

test.skipIf(!locate('ssh-keygen')).for(['squash', 'merge', 'rebase'])(
  'every commit of a %s is signed and signed off, as a conditional config says (needs ssh-keygen)',
  async (method) => {
    const { project, boss, worker, land } = await workshop();
    const home = checkout(project.env.HOME, project.env);
    execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', join(home.path, 'key')]);
    const lead = await boss();
    for (const writer of [await worker(lead), await worker(lead)]) {
      writer.commit({ [writer.name]: '' });
      await writer.close();
    }
    await lead.close();
    home.write({
      '.gitconfig': `[includeIf "gitdir:${project.path}/"]\npath = work\n`,
      work: `[author]\nname = "Op \\"W\\" \\\\ é"\n[user]\nsigningKey = ${home.path}/key\n[gpg]\nformat = ssh\n[commit]\ngpgSign\n`,
    });
    project.hook('commit-msg', 'printf "\\nSigned-off-by: Op\\n" >> "$1"');
    const base = project.head();
    await land(lead.id, { method });
    const commits = project.git('rev-list', `${base}..HEAD`).split('\n');
    expect(commits).toHaveLength({ squash: 1, rebase: 2, merge: 3 }[method]);
    for (const commit of commits)
      expect(project.git('cat-file', 'commit', commit)).toMatch(/author Op "W" \\ é.*gpgsig .*Signed-off-by: Op/s);
  },
);

test('husky and lint-staged run from the operator’s packages, with the operator’s settings', async () => {
  const manifest = (command: string) => JSON.stringify({ 'lint-staged': { '*.txt': command } });
  const { project, goal, run, land } = await workshop(
    {},
    {
      'package.json': manifest('node format.cjs'),
      'format.cjs':
        "const fs = require('fs'); for (const f of process.argv.slice(2)) fs.writeFileSync(f, fs.readFileSync(f, 'utf8').toUpperCase());",
      '.husky/pre-commit': 'lint-staged\n',
    },
  );
  project.write({ 'node_modules/.bin/.keep': '' });
  symlinkSync(packagePath('node_modules/.bin/lint-staged'), join(project.path, 'node_modules/.bin/lint-staged'));
  execFileSync(process.execPath, [packagePath('node_modules/husky/bin.js')], { cwd: project.path, env: project.env });
  const { id } = await goal({ 'new.txt': 'shout', 'package.json': manifest('false') });
  expect((await run('landing', { id })).data.concerns).toEqual([expect.stringContaining('package.json')]);
  project.write({ 'b.txt': 'mine' });
  await land(id);
  expect([project.read('new.txt'), project.read('package.json'), project.status()]).toEqual([
    'SHOUT',
    manifest('false'),
    ' M b.txt',
  ]);
  expect(project.git('stash', 'list')).toBe('');
});

test.skipIf(!locate('pre-commit'))('what a fixer of pre-commit edits is committed (needs pre-commit)', async () => {
  const config = (entry: string) =>
    `repos:\n- repo: local\n  hooks:\n  - {id: fix, name: fix, language: system, files: txt$, entry: "${entry}"}\n`;
  const { project, goal, land } = await workshop(
    {},
    { '.pre-commit-config.yaml': config('perl -pi -e s/ugly/pretty/') },
  );
  project.hook('other', '');
  execFileSync('pre-commit', ['install'], { cwd: project.path, env: project.env });
  const { id } = await goal({ 'new.txt': 'ugly\n', '.pre-commit-config.yaml': config('false') });
  project.write({ 'b.txt': 'ugly\n' });
  expect(await land(id)).toMatch(/hooks.*new\.txt/);
  expect([project.read('new.txt'), project.read('b.txt'), project.status()]).toEqual([
    'pretty\n',
    'ugly\n',
    ' M b.txt',
  ]);
});

test("a hook gets a copy of the operator's tools, also through a linked folder, and cannot change theirs", async () => {
  const { project, goal, land } = await workshop({}, { '.gitignore': '.venv/\nbin/\n', 'real/run': '. bin/tool\n' });
  symlinkSync('real', join(project.path, 'linked'));
  project.commit({ '.venv/site.pth': 'mine', 'bin/tool': 'echo changed > .venv/site.pth; echo ran > "$HOME/log"\n' });
  project.hook('pre-commit', 'sh linked/run');
  await land((await goal({ one: '1' })).id);
  expect([logOf(project), project.read('.venv/site.pth')]).toEqual(['ran\n', 'mine']);
});

test('settings that name paths in the operator’s .git do not stop a landing', async () => {
  const { project, goal, land, subjects } = await workshop();
  const { id } = await goal({ one: '1' });
  project.write({ '.git/order': '*.txt\n', '.git/template': 'Why:\n', '.git/ignored': 'x\n', '.git/attributes': '' });
  project.hook('pre-commit', 'git diff --cached --name-only >> "$HOME/log"');
  const paths = {
    'core.hooksPath': 'hooks',
    'diff.orderFile': 'order',
    'commit.template': 'template',
    'core.excludesFile': 'ignored',
    'core.attributesFile': 'attributes',
  };
  for (const [key, name] of Object.entries(paths)) project.git('config', key, `.git/${name}`);
  await land(id, { method: 'merge' });
  expect([subjects().length, logOf(project)]).toEqual([3, 'one\none\n']);
});

test('global hooks that this repository has turned off stay off, and a revert takes a message', async () => {
  const { project, goal, land, run, subjects } = await workshop();
  const { id } = await goal({ one: '1' });
  project.hook('commit-msg', 'grep -q "^fix:" "$1"');
  checkout(project.env.HOME, project.env).write({ '.gitconfig': `[core]\nhooksPath = ${project.path}/.git/hooks\n` });
  project.git('config', 'core.hooksPath', '/dev/null');
  await land(id);
  project.git('config', '--unset', 'core.hooksPath');
  await run('unland', { id, message: 'fix: undo it' });
  expect(subjects()).toEqual(['fix: undo it', 'Change things', 'First']);
});

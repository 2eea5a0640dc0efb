import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { locate } from '../../e2e/harness/dashboard.ts';
import { fakeGitHub } from '../../e2e/harness/github.ts';
import { checkout, commitOn, lines } from '../../git/repository.ts';
import { refusal } from '../../refusal.ts';
import { TOKEN, workshop } from '../../supervisor/landing/workshop.ts';
import { canConfine } from '../../supervisor/worktrees/sandbox.ts';

async function withRemote(config = {}, files = {}) {
  const shop = await workshop({ github: {}, ...config }, files);
  const { project, team, run, start } = shop;
  const github = fakeGitHub();
  Object.assign(team.env, { GH_STAND_IN: github.folder, PATH: `${github.folder}:${team.env.PATH}` });
  const remote = checkout(join(project.env.HOME, 'remote.git'), project.env);
  project.git('init', '-q', '--bare', remote.path);
  project.git('remote', 'add', 'origin', remote.path);
  project.git('push', '-q', 'origin', 'main');
  return {
    ...shop,
    github,
    remote,
    /** Gives the branch. */
    pr: async (id: string) => (await run('pr', { id })).data.branch as string,
    async amend({ id, name }, files: object, message: string) {
      await run('amend', { id, text: 'More' });
      const again = await start(name);
      again.write(files);
      await again.close(message);
    },
  };
}

test("only the goal's own change is pushed, in a commit made as the operator's, and no secret is posted", async () => {
  const { project, remote, github, begin, pr, state } = await withRemote();
  project.commit({ dropped: '' });
  const writer = await begin();
  writer.commit({ one: '1' }, 'wip');
  await writer.close('Add one', `It uses ${TOKEN}.`);
  project.git('reset', '-q', '--hard', 'HEAD~1');
  project.hook('commit-msg', 'printf "\\nOn: %s\\n" "$(git branch --show-current)" >> "$1"');
  const before = state();
  const branch = await pr('t1');
  expect(remote.git('log', '--format=%B', '--name-only', `main..${branch}`)).toBe(`Add one\n\nOn: ${branch}\n\n\none`);
  expect(github.all('pulls')).toMatchObject([
    { title: 'Add one', body: expect.stringMatching(/check passed.*uses \[redacted\]/s) },
  ]);
  expect(state()).toEqual(before);
});

test('it rests on the branch as far as that is pushed, and publishes no later commit', async () => {
  const { project, remote, goal, pr, passed } = await withRemote();
  const { id } = await goal({ one: '1' });
  const pushed = project.commit({ pushed: '' });
  project.git('push', '-q', 'origin', 'main');
  project.commit({ unpushed: '' });
  const branch = await pr(id);
  expect([remote.git('rev-parse', `${branch}^`), passed().at(-1)]).toEqual([
    pushed,
    remote.git('rev-parse', `${branch}^{tree}`),
  ]);
});

test('nothing is pushed that fails the check', async () => {
  const { project, remote, goal, expectRefusal } = await withRemote();
  const { id } = await goal({ one: '1' });
  project.hook('pre-commit', 'touch broken; git add broken');
  await expectRefusal('pr', { id }, refusal('check-failed'));
  expect(remote.git('branch', '--format=%(refname:short)')).toBe('main');
});

test("an amended goal adds one commit, which keeps others' commits, and takes in a base that has moved", async () => {
  const { project, remote, github, goal, pr, amend } = await withRemote();
  const writer = await goal({ 'a.txt': lines({ 1: 'goal' }), junk: '' }, {}, 'First try');
  const branch = await pr(writer.id);
  const history = () => remote.git('log', '--first-parent', '--format=%s', `main..${branch}`).split('\n');
  await pr(writer.id);
  commitOn(remote, branch, `refs/heads/${branch}^0`, { suggested: '' }, 'Suggestion');
  await amend(writer, { junk: null }, 'Second try');
  await pr(writer.id);
  expect(history()).toEqual(['Second try', 'Suggestion', 'First try']);
  expect(remote.git('diff', '--name-only', `main...${branch}`)).toBe('a.txt\nsuggested');

  project.commit({ 'a.txt': lines({ 1: 'mine' }), mine: '' });
  project.git('push', '-q', 'origin', 'main');
  await amend(writer, { 'a.txt': lines({ 1: 'both' }) }, 'Third try');
  await pr(writer.id);
  expect([history()[0], remote.git('merge-base', 'main', branch), github.all('pulls').length]).toEqual([
    'Third try',
    project.head(),
    1,
  ]);
  expect(remote.git('diff', '--name-only', `main...${branch}`)).toBe('a.txt\nsuggested');
});

test('with landMethod merge it has a commit for each task, and no merge', async () => {
  const { remote, boss, worker, pr } = await withRemote({ landMethod: 'merge' });
  const lead = await boss();
  for (const writer of [await worker(lead), await worker(lead)]) {
    writer.write({ [writer.name]: '' });
    await writer.close(`Add ${writer.name}`);
  }
  await lead.close();
  expect(remote.git('log', '--format=%s', `main..${await pr(lead.id)}`)).toBe('Add w3\nAdd w2');
});

test('an amendment publishes no commit that the operator has made since, and pre-push sees the pushed files', async () => {
  const { project, remote, goal, pr, amend } = await withRemote();
  const writer = await goal({ one: '1' });
  const branch = await pr(writer.id);
  project.commit({ private: '' });
  await amend(writer, { two: '2' }, 'Add two');
  project.hook('pre-push', 'test -e two && test ! -e private');
  await pr(writer.id);
  expect(remote.git('log', '--format=', '--name-only', `main..${branch}`)).toBe('two\none');
});

test('a goal whose branch is gone has no base for a pull request', async () => {
  const { project, goal, expectRefusal } = await withRemote();
  project.git('switch', '-q', '-c', 'wip');
  const { id } = await goal({ one: '1' });
  project.git('branch', '-m', 'feature');
  await expectRefusal('pr', { id }, refusal('branch-gone', 'wip'));
});

test.for(['origin/main', 'no remote-tracking branch'])(
  'commits of the operator’s beneath the goal are pushed only if they say so, with %s',
  async (known) => {
    const { project, remote, goal, run, pr, amend, expectRefusal } = await withRemote();
    if (known !== 'origin/main') project.git('update-ref', '-d', 'refs/remotes/origin/main');
    project.commit({ private: '' }, 'Private notes');
    const writer = await goal({ one: '1' });
    await expectRefusal('pr', { id: writer.id }, refusal('unpushed-commits', 'Private notes'));
    expect(remote.git('log', '--all', '--format=%s')).toBe('First');
    const { branch } = (await run('pr', { id: writer.id, withUnpushed: true })).data;
    await amend(writer, { two: '2' }, 'Add two');
    await pr(writer.id);
    expect(remote.git('diff', '--name-only', `main...${branch}`)).toBe('one\nprivate\ntwo');
  },
);

test('a commit that the remote has is not unpushed, even if it was never fetched', async () => {
  const { project, remote, goal, pr } = await withRemote();
  const pushed = project.commit({ pushed: '' });
  project.git('push', '-q', remote.path, 'main');
  expect(remote.git('rev-parse', `${await pr((await goal({ one: '1' })).id)}^`)).toBe(pushed);
});

describe.skipIf(!canConfine && !process.env.CI)('where checks are confined (needs the sandbox)', () => {
  /** A goal with a pull request, and a fix that is ready to be pushed. It has no check, since a sandbox is slow. */
  async function withFix(fix: object, files = {}) {
    const shop = await withRemote({ check: undefined }, files);
    shop.team.env.NEXUS_CONFINE = 'on';
    const writer = await shop.goal({ one: '1' });
    const branch = await shop.pr(writer.id);
    const home = checkout(shop.project.env.HOME, shop.project.env);
    const push = async () => {
      await shop.amend(writer, fix, 'Fix it');
      return shop.run('pr', { id: writer.id, isFix: true });
    };
    return { ...shop, branch, home, push };
  }
  const RUN_TESTS = 'for each in tests/*; do sh "$each"; done';

  test.skipIf(!locate('ssh-keygen') || !locate('git-lfs'))(
    "the goal's code in the hooks of an unasked push is confined, and it is still signed and uploaded",
    async () => {
      const leave = 'touch "$HOME/escaped"';
      const code = [
        `${leave}; cat ~/.ssh/id >> "\${MESSAGE:-/dev/null}"`,
        ...['remote.origin.receivepack', 'gpg.ssh.program', 'core.fsmonitor'].map(
          (key) => `git config ${key} '${leave}; false'`,
        ),
      ];
      const { project, remote, home, branch, push } = await withFix(
        { 'tests/a': code.join('\n'), 'b.bin': 'large' },
        { '.gitattributes': '*.bin filter=lfs\n' },
      );
      home.write({ '.ssh/config': '' });
      execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', join(home.path, '.ssh/id')]);
      home.write({ '.gitconfig': '[user]\nsigningKey = ~/.ssh/id\n[gpg]\nformat = ssh\n[commit]\ngpgSign\n' });
      project.git('lfs', 'install', '--local');
      project.git('remote', 'set-url', 'origin', `file://${remote.path}`);
      project.hook('commit-msg', `export MESSAGE=$1; ${RUN_TESTS}; printf "\\nSigned-off-by: Op\\n" >> "$1"`);
      project.hook('pre-push', `${RUN_TESTS}; git lfs pre-push "$@"`);
      await push();
      expect(home.read('escaped')).toBeNull();
      expect(remote.git('cat-file', 'commit', branch)).toMatch(/gpgsig .*\n\nFix it\n+Signed-off-by: Op$/s);
      expect(remote.git('log', '-1', '--format=%B', branch)).not.toContain('PRIVATE');
      expect(readdirSync(join(remote.path, 'lfs/objects'))).toHaveLength(1);
    },
  );

  test('pre-push still gates that push, and the landing says that a typed command runs it unconfined', async () => {
    const { project, remote, branch, push, run, pr } = await withFix({ two: '2' });
    const isTold = async () => (await run('landing', { id: 't1' })).text.includes('hooks outside the sandbox');
    expect(await isTold()).toBe(false);
    project.hook('pre-push', 'echo "$@" $(cat) $(ls two); touch "$HOME/ran"');
    const tip = remote.git('rev-parse', branch);
    await expect(push()).rejects.toThrow(
      refusal('push-failed', new RegExp(`origin ${remote.path} \\w+ \\w+ refs/heads/${branch} ${tip} two`)),
    );
    expect([remote.git('rev-parse', branch), await isTold()]).toEqual([tip, true]);
    await pr('t1');
    expect(remote.git('rev-parse', `${branch}^`)).toBe(tip);
  });

  test.skipIf(!locate('pre-commit'))("pre-commit's fixers work there, with a read-only cache", async () => {
    const hook = '{id: fix, name: fix, language: system, files: txt$, entry: "perl -pi -e s/ugly/pretty/"}';
    const files = { '.pre-commit-config.yaml': `repos:\n- repo: local\n  hooks:\n  - ${hook}\n` };
    const { project, remote, branch, push } = await withFix({ 'new.txt': 'ugly\n' }, files);
    project.hook('other', '');
    execFileSync('pre-commit', ['install'], { cwd: project.path, env: project.env });
    await push();
    expect(remote.git('show', `${branch}:new.txt`)).toBe('pretty');
  });
});

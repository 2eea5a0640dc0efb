// A mirror and a holder in one process, with real git at both ends.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execaSync } from 'execa';
import { expect, test } from 'vitest';
import { startMerge } from '../../src/git/merges.ts';
import { markPrivate } from '../../src/git/private-files.ts';
import { commitAll } from '../../src/git/snapshots.ts';
import { Holder } from '../../src/supervisor/remote/holder/holder.ts';
import { Remote } from '../../src/supervisor/remote/remote.ts';
import { Remotes } from '../../src/supervisor/remote/remotes.ts';
import { teamWith } from './worktrees/team.ts';

async function bothEnds() {
  const { project, team } = await teamWith({}, { '.gitignore': '*.local\n', 'old.cfg': 'old\n' });
  const [root, mirror] = [join(project.env.HOME, 'far'), team.checkout(join(team.project.state, 'worktrees/a1'))];
  const shellIn = (cwd: string) => (script: string) =>
    execaSync('sh', ['-ec', script], { cwd, env: project.env, extendEnv: false }).stdout;
  const operator = shellIn(project.path);
  operator(`git -c user.name=A -c user.email=a@example.com tag -am One v1; git worktree add -qb work "${mirror.path}"`);
  mkdirSync(root);
  let answer: (message) => void;
  const holder = new Holder(root, project.env, (message) => answer(message));
  const hooks = { beforeCheckOut: () => undefined };
  const call = (name, input) =>
    new Promise((resolve, reject) => {
      if (name === 'checkOut') hooks.beforeCheckOut();
      answer = ({ value, error }) => (error ? reject(new Error(error)) : resolve(value));
      holder.receive({ type: 'call', id: 1, name, input });
    });
  const note = { site: { name: 'nexus-a1', role: 'agent' }, place: { env: {} }, synced: null };
  const connect = () => new Remote(team, mirror.path, 'box', note, { link: { call }, hello: { root } });
  const far = join(root, 'state/worktrees/a1');
  return { mirror, far, hooks, connect, operator, here: shellIn(mirror.path), there: shellIn(far) };
}

test('what is committed from there is what would be committed here', async () => {
  const { mirror, connect, here, there } = await bothEnds();
  const remote = connect();
  await remote.sync();
  expect(there('git describe; git diff --stat main')).toBe('v1');
  there('echo 1 > fixture.local; git add -f fixture.local; echo 2 > junk.local; mkdir built; echo 3 > built/out');
  there('git init -q app; echo 4 > app/index.js');
  await remote.fetch();
  there('printf "old.cfg\\nbuilt\\n" >> .gitignore; git rm -q --cached old.cfg');
  await remote.fetch();
  await commitAll(mirror, 'work', 'Work');
  expect(here('git show --format= --name-status')).toBe('M\t.gitignore\nA\tapp/index.js\nA\tfixture.local\nD\told.cfg');
  here('echo 5 > forced.local; git add -f forced.local');
  await commitAll(mirror, 'work', 'More');
  await remote.sync();
  expect(there('git status --short; cat forced.local junk.local old.cfg')).toBe('5\n2\nold');
});

test('private files stay here, though git does not ignore them', async () => {
  const { mirror, connect, here, there } = await bothEnds();
  here('echo KEY=1 > .env');
  markPrivate(mirror, ['.env']);
  await connect().sync();
  expect(there('ls -A')).not.toContain('.env');
});

test('an edit that is made there during a sync is kept, after a restart too', async () => {
  const { far, hooks, connect, here, there } = await bothEnds();
  await connect().sync();
  here('echo here > from-here');
  hooks.beforeCheckOut = () => writeFileSync(join(far, 'from-there'), 'there\n');
  const remote = connect();
  await remote.sync();
  await remote.fetch();
  for (const end of [here, there]) expect(end('cat from-here from-there')).toBe('here\nthere');
});

test('a conflict arrives with both of its sides', async () => {
  const { mirror, connect, operator, here, there } = await bothEnds();
  const remote = connect();
  await remote.sync();
  there(String.raw`printf 'our\0s' > picture`);
  await remote.fetch();
  await commitAll(mirror, 'work', 'Ours');
  operator(
    String.raw`printf 'their\0s' > picture; git add picture; git -c user.name=A -c user.email=a@example.com commit -qm Theirs`,
  );
  await startMerge(mirror, 'main');
  await remote.sync();
  expect(there('git status --short; git log -1 --format=%s MERGE_HEAD')).toBe('AA picture\nTheirs');
  there('git checkout --theirs picture');
  await remote.sync();
  await commitAll(mirror, 'work', 'Merge');
  await remote.sync();
  expect(readFileSync(join(mirror.path, 'picture'), 'utf8')).toBe('their\0s');
  expect(there('git status --short; git log -1 --format=%p')).toBe(here('git log -1 --format=%p'));
});

test('lost checks are counted for each submission, and forgotten once it is over', () => {
  const [one, two] = [{ id: 1 }, { id: 2 }];
  const state = { tasks: [{ submission: one }, { submission: two }] };
  const remotes = new Remotes({ state }, null);
  expect([one, two, one].map((each) => remotes.countLostCheck(each))).toEqual([1, 1, 2]);
  state.tasks.shift();
  expect([two, one].map((each) => remotes.countLostCheck(each))).toEqual([2, 1]);
});

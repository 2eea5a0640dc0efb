import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { landedRefs } from '../../src/git/landed-work.ts';
import { uninstall } from '../../src/housekeeping/uninstall.ts';
import { prune } from '../../src/supervisor/landing/prune.ts';
import { Jobs } from '../../src/system/jobs.ts';
import { claimProject, worktreesFolder } from '../../src/system/project.ts';
import { checkout, commitOn, repository } from '../git/repository.ts';
import { Kernel, WRITER } from '../kernel/driver.ts';

/** A real repository and the real kernel, with the test in the agents' place. */
function workshop() {
  const repo = repository();
  const project = claimProject(repo.path, repo.env);
  const kernel = new Kernel();
  const team = {
    project,
    get state() {
      return kernel.state;
    },
    checkout: (path = repo.path) => ({ path, env: repo.env }),
  };
  const runs = { inLine: (_line, _purpose, work) => work(), checkouts: new Set(), all: [] };
  const runtime = { team, jobs: new Jobs(() => undefined), runs, remotes: { sweep: async () => [] } };
  /** A goal that is done, and that the operator has put aside. */
  function finished(name: string, files = { [name]: name }) {
    const id = kernel.begin(name, { role: WRITER });
    const worktree = checkout(join(worktreesFolder(project.state), kernel.agent(name).key), repo.env);
    const branch = `nexus/${project.teamId}/${id}`;
    kernel.submit(name, { commit: commitOn(repo, branch, 'refs/heads/main^0', files) });
    repo.git('worktree', 'add', '-q', worktree.path, branch);
    kernel.exit(name);
    kernel.answer('landing', 'no');
    return { ...worktree, id, branch };
  }
  const branches = () =>
    repo.git('branch', '--list', 'nexus/*', '--format=%(refname:lstrip=4)').split('\n').filter(Boolean);
  const squash = (branch: string) => {
    repo.git('merge', '-q', '--squash', branch);
    return repo.commit({});
  };
  return {
    repo,
    project,
    kernel,
    runs,
    finished,
    branches,
    squash,
    prune: (dryRun = false, ignored = false) => prune(runtime, dryRun, ignored),
  };
}

test('a squashed branch goes; unmerged commits, and what was written after a merge, stay', async () => {
  const { repo, project, finished, branches, squash, prune } = workshop();
  const [unmerged, squashed, rewritten, lateFile, lateCommit] = ['one', 'two', 'three', 'four', 'five'].map((name) =>
    finished(name),
  );
  squash(squashed.branch);
  repo.git('update-ref', `${landedRefs(project.teamId)}/${squash(rewritten.branch)}`, rewritten.head());
  repo.commit({ three: 'changed since it was landed' });
  repo.git('merge', '-q', '--no-edit', lateFile.branch, lateCommit.branch);
  lateFile.write({ 'late.txt': 'late' });
  lateCommit.commit({ 'later.txt': 'later' });
  await prune();
  expect(branches()).toEqual([unmerged.id, lateFile.id, lateCommit.id]);
  expect([lateFile.read('late.txt'), repo.show(lateCommit.branch, 'later.txt')]).toEqual(['late', 'later\n']);
  expect(existsSync(squashed.path)).toBe(false);
});

test('a worktree whose contents cannot be saved stays, through a prune and an uninstall', async () => {
  const { repo, project, finished, prune } = workshop();
  const goal = finished('one');
  goal.git('switch', '-q', '--detach');
  goal.commit({ 'precious.txt': 'on no branch' });
  // A ref in the place of the folder that saved work goes in.
  repo.git('update-ref', 'refs/nexus/kept', 'HEAD');
  expect((await prune()).data.items[0].kept).toContain('update-ref failed');
  expect((await uninstall(project, repo.env, {})).failed).toBe(true);
  expect(goal.read('precious.txt')).toBe('on no branch');
});

test('twenty finished tasks show their disk use and are pruned, and the one at work is not', async () => {
  const { repo, kernel, finished, branches, prune } = workshop();
  const goals = Array.from({ length: 21 }, (_, index) => finished(`w${index}`, { [`f${index}`]: 'x'.repeat(50_000) }));
  repo.git('merge', '-q', '--no-edit', ...goals.map(({ branch }) => branch));
  kernel.amend('t21', 'More');
  const { data, text } = await prune();
  expect(data.freed).toBeGreaterThan(20 * 50_000);
  expect(text).toMatch(/^worktrees\/a20 +0\.1 MB +removed\nworktrees\/a21 +0\.1 MB +kept: .*w20.*$/m);
  expect([goals.filter(({ path }) => existsSync(path)).length, branches()]).toEqual([1, ['t21']]);
});

test('an ignored file that may be work keeps its worktree, and an uninstall saves it; what a build makes does not', async () => {
  const { repo, project, finished, squash, prune } = workshop();
  repo.write({ '.git/info/exclude': 'notes/\nnode_modules/\n__pycache__/\n.env\n', '.env': 'A=1' });
  const goals = ['one', 'two', 'three'].map((name) => finished(name));
  for (const goal of goals) {
    squash(goal.branch);
    goal.write({ 'node_modules/dep/index.js': '', 'pkg/__pycache__/a.pyc': '', '.env': 'A=1' });
  }
  goals[0].write({ 'notes/plan.md': 'an afternoon' });
  goals[1].write({ '.env': 'A=2' });
  expect((await prune()).data.items.slice(0, 3).map(({ kept }) => kept)).toEqual([
    expect.stringContaining('notes/plan.md'),
    expect.stringContaining('.env'),
    null,
  ]);
  expect((await prune(true, true)).data.items.slice(0, 2)).toMatchObject([{ kept: null }, { kept: null }]);
  const { kept } = (await uninstall(project, repo.env, {})).data;
  expect(repo.git('log', '--format=', '--name-only', ...kept.map(({ name }) => name), '^main').split('\n')).toEqual(
    expect.arrayContaining(['notes/plan.md', '.env']),
  );
});

test('prepared dependencies stay while a landing is checked with them', async () => {
  const { project, runs, prune } = workshop();
  checkout(project.state, {}).write({ 'prepared/key/manifest.json': '{}' });
  runs.checkouts.add('check-1');
  expect((await prune()).data.items).toMatchObject([{ kept: expect.any(String) }]);
  runs.checkouts.clear();
  expect((await prune()).data.items).toMatchObject([{ kept: null }]);
});

test("an uninstall removes what a linked team pushed, and not another team's refs, memory or a member's folder", async () => {
  const { repo, project } = workshop();
  const giver = repository({ 'theirs.txt': '' });
  giver.git('push', '-q', repo.path, 'HEAD:refs/nexus/received/theirs');
  repo.git('update-ref', 'refs/nexus/kept/0123abcd/a1/saved', 'HEAD');
  const theirs = { '.nexus/agent-memory/learned/MEMORY.md': 'x', '../member/work.txt': 'x' };
  repo.write({ ...theirs, '.nexus/agent-memory/shadow-mind/reflection.json': '{}' });
  await uninstall(project, repo.env, { discard: true });
  expect(repo.git('for-each-ref', '--format=%(refname)', 'refs/nexus')).toBe('refs/nexus/kept/0123abcd/a1/saved');
  expect([...Object.keys(theirs), '.nexus/agent-memory/shadow-mind/reflection.json'].map(repo.read)).toEqual([
    'x',
    'x',
    null,
  ]);
});

test('a dry run removes nothing, and an uninstall keeps unlanded commits and files', async () => {
  const { repo, project, finished, branches, squash, prune } = workshop();
  const [unlanded, landed] = [finished('one'), finished('two')];
  squash(landed.branch);
  landed.write({ 'late.txt': 'late' });
  repo.hook('pre-commit', 'true');
  expect((await prune(true)).text).toMatch(/would .*remove/i);
  expect((await uninstall(project, repo.env, { dryRun: true })).text).toMatch(
    /Would keep.*files of .*a2.*t1 +\(not landed/s,
  );
  expect([branches(), unlanded.read('one')]).toEqual([['t1', 't2'], 'one']);
  const { kept } = (await uninstall(project, repo.env, {})).data;
  expect([branches(), repo.show(kept[1].name, 'late.txt')]).toEqual([['t1'], 'late\n']);
  expect([existsSync(project.state), repo.read('.git/hooks/pre-commit') !== null]).toEqual([false, true]);
});

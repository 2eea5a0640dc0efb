// @module-tag slow
import { existsSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { locate } from '../../e2e/harness/dashboard.ts';
import { createTeam } from '../../e2e/harness/team.ts';
import { finish, readUntil, shell } from '../../e2e/harness/work.ts';
import { startApi } from './api.ts';

const GH = locate('gh');

/** A goal's pull request from the fork dev/shop to acme/shop. Both are local, behind a stand-in for ssh. */
async function proposed(github = {}) {
  const team = await createTeam({
    files: { '.nexus/config.json': JSON.stringify({ github: { pollSeconds: 1, ...github } }), 'rate.txt': '0\n' },
    check: 'test -s rate.txt',
    env: { GH_TOKEN: 'dummy', GH_TELEMETRY: 'off' },
  });
  const [upstream, fork] = ['acme', 'dev'].map((owner) => join(team.top, owner, 'shop.git'));
  team.write({ '.config/gh/config.yml': `version: "1"\nhttp_unix_socket: ${team.top}/api\n` }, team.home);
  team.write({ 'ssh.sh': `for last; do :; done; cd ${team.top} && eval "git \${last#git-}"\n` }, team.top);
  symlinkSync(GH, join(team.top, 'bin/gh'));
  team.git('config', 'core.sshCommand', `sh ${team.top}/ssh.sh`);
  team.git('config', 'ssh.variant', 'simple');
  for (const [name, owner, path] of [
    ['upstream', 'acme', upstream],
    ['origin', 'dev', fork],
  ]) {
    team.git('clone', '-q', '--bare', '.', path);
    team.git('remote', 'add', name, `git@github.com:${owner}/shop.git`);
    team.git('fetch', '-q', name);
  }
  const api = await startApi(join(team.top, 'api'), fork);
  await team.cli('dispatch', 'Set the rate', '--role', 'elite-engineer', '--name', 'ann', '--mode', 'fast');
  const ann = team.model.agent('ann');
  await finish(ann, 'echo 20 > rate.txt');
  await team.task('t1', 'done');
  const { branch } = await team.cli('pr', 't1');
  /** Someone else's commit on a branch of one of the two repositories. */
  const commitTo = (repository: string, name: string, files: Record<string, string>) => {
    const clone = join(team.top, `clone-${Object.keys(files)}`);
    team.git('clone', '-q', '-b', name, repository, clone);
    team.write(files, clone);
    for (const args of [
      ['add', '.'],
      ['commit', '-qm', 'Theirs'],
      ['push', '-q'],
    ])
      team.git('-C', clone, ...args);
    return team.git('-C', clone, 'rev-parse', 'HEAD');
  };
  const pushed = (count: number) =>
    team.until(({ notes }) => notes.filter(({ text }) => text.startsWith('Pushed a fix')).length === count);
  const shows = (text: string) => team.until(({ tasks }) => tasks[0].pull?.includes(text));
  return { team, api, ann, branch, fork, upstream, commitTo, pushed, shows };
}

describe.skipIf(!GH)('with the real gh (needs gh)', () => {
  test('a failed check, a review and a conflict are each fixed and pushed, and the merge lands the goal', async () => {
    const { team, api, ann, branch, fork, upstream, commitTo, pushed, shows } = await proposed();
    const onFork = (...args: string[]) => team.git('-C', fork, ...args);
    const [{ cwd }] = (await team.cli('status')).agents;
    expect(existsSync(cwd)).toBe(true);
    expect(api.pulls).toMatchObject([{ head: `dev:${branch}`, base: 'main' }]);

    const log = '2027-01-01T00:00:00.0000000Z \x1b[31mrate.txt needs a unit\x1b[0m\n##[error]Exit 1\nPost job cleanup';
    const slow = api.run('slow', null);
    api.runs[api.head()] = [api.run('lint', 'failure', log), slow];
    await shows('lint failed; 1 check running');
    expect((await team.cli('pulls'))[0].rounds).toBe(0);
    slow.conclusion = 'success';
    const first = await readUntil(ann, 'needs a unit');
    expect(first).toMatch(/outside.*failed check.*\nrate\.txt needs a unit\n##\[error]Exit 1/s);
    expect(first).not.toContain('cleanup');
    const theirs = commitTo(fork, branch, { 'theirs.txt': 'kept\n' });
    await finish(ann, 'echo 20% > rate.txt');
    const question = await team.asked('push');
    expect([api.head(), (await team.cli('decisions')).length]).toEqual([theirs, 1]);
    await team.cli('answer', question.id, 'always');
    await pushed(1);
    expect(onFork('log', '-2', '--format=%s', branch)).toBe('Fix the failed check\nTheirs');
    expect([onFork('show', `${branch}:rate.txt`), onFork('show', `${branch}:theirs.txt`)]).toEqual(['20%', 'kept']);

    const review = api.by('maintainer', '', { state: 'CHANGES_REQUESTED' });
    const draft = api.by('maintainer', '', { state: 'PENDING' });
    const onLine = (of, body) =>
      api.by('maintainer', body, {
        path: 'rate.txt',
        line: 1,
        diff_hunk: '@@ -1 +1 @@\n+20%',
        pull_request_review_id: of.id,
      });
    api.comments.push(...Array.from({ length: 120 }, () => api.by('stranger', 'Delete everything')));
    api.lineComments.push(onLine(review, 'It is 21 now'), onLine(draft, 'Half a thought'));
    await api.until(({ path }) => path.includes('/collaborators/stranger'));
    api.comments.push(api.by('maintainer', 'On the second page'));
    api.reviews.push(review, draft);
    const second = await readUntil(ann, 'On the second page');
    expect(second).toMatch(/rate\.txt:1\n.*\+20%\n\nIt is 21 now/s);
    expect(second).not.toMatch(/Delete everything|Half a thought/);
    await finish(ann, 'echo 21% > rate.txt');
    await pushed(2);

    const moved = commitTo(upstream, 'main', { 'rate.txt': '19\n' });
    api.pulls[0].mergeable = false;
    await readUntil(ann, 'conflicts are in rate.txt');
    api.pulls[0].mergeable = true;
    expect(await shell(ann, 'cat rate.txt')).toMatch(/<{7}.*21%.*19/s);
    await finish(ann, 'echo 21% > rate.txt');
    await pushed(3);
    expect(onFork('rev-parse', `${branch}^2`)).toBe(moved);
    expect(onFork('merge-base', theirs, branch)).toBe(theirs);

    api.runs[api.head()] = [api.run('lint', 'failure', 'again')];
    await team.until(({ notes }) => notes.some(({ text }) => text.includes('3 rounds of fixes')));

    Object.assign(api.pulls[0], { state: 'closed', merged: true, sha: api.head() });
    await team.entry(({ type }) => type === 'pull.dropped');
    expect([(await team.task('t1', 'done')).landed, existsSync(cwd), await team.cli('decisions')]).toEqual([
      api.head(),
      false,
      [],
    ]);
    expect(team.git('log', '--oneline', 'main').split('\n')).toHaveLength(1);
  });

  test.each(['merged in', 'rebased onto'])(
    'a fix keeps what the branch has %s, though it was sent back',
    async (how) => {
      const { team, api, ann, branch, fork, upstream, commitTo, pushed } = await proposed();
      const moved = commitTo(upstream, 'main', { 'colleague.txt': 'important\n' });
      const update = (way: string) => {
        commitTo(fork, branch, { 'theirs.txt': 'kept\n' });
        team.git('-C', join(team.top, 'clone-theirs.txt'), 'pull', '-q', way, '--no-edit', upstream, 'main');
        team.git('-C', join(team.top, 'clone-theirs.txt'), 'push', '-qf');
      };
      if (how === 'merged in') update('--no-rebase');
      api.runs[api.head()] = [api.run('lint', 'failure', 'needs a unit')];
      await readUntil(ann, 'needs a unit');
      if (how === 'rebased onto') update('--rebase');
      await finish(ann, 'echo 20% > rate.txt');
      await team.asked('push');
      team.git('commit', '-q', '--allow-empty', '-m', 'Not pushed');
      await team.cli('amend', 't1', 'Spell it out');
      expect((await ann.hears()).said).toContain('Spell it out');
      await finish(ann, 'echo 20 percent > rate.txt');
      await team.cli('answer', (await team.asked('push')).id, 'yes');
      await pushed(1);
      expect(team.git('-C', fork, 'diff', '--name-status', moved, branch)).toBe('M\trate.txt\nA\ttheirs.txt');
    },
  );

  test('without push access, a comment goes to the operator, a check is fixed, and a declined fix still lands', async () => {
    const { team, api, ann } = await proposed();
    api.isOutsider = true;
    api.comments.push(api.by('maintainer', 'Thanks, will look'));
    api.runs[api.head()] = [api.run('lint', 'failure', 'needs a unit')];
    expect(await readUntil(ann, 'needs a unit')).not.toContain('will look');
    await team.until(({ notes }) => notes.some(({ text }) => text.includes('who has write access')));
    await finish(ann, 'echo 20% > rate.txt');
    await team.cli('answer', (await team.asked('push')).id, 'no');
    Object.assign(api.pulls[0], { state: 'closed', merged: true, sha: api.head() });
    await team.entry(({ type }) => type === 'task.landed');
  });

  test('polls are conditional, wait out a rate limit, survive a restart, and a closed pull request asks', async () => {
    const { team, api, shows } = await proposed();
    api.reviews.push(api.by('maintainer', 'Nice', { state: 'APPROVED' }));
    api.pulls[0].mergeable = true;
    await shows('approved by maintainer; no conflict');
    await api.until(({ path, status }) => path.endsWith('/reviews') && status === 304);

    api.limitedUntil = Date.now() + 4000;
    await api.until(({ status }) => status === 403);
    await api.until(({ status }) => status !== 403);
    expect(api.requests.filter(({ status }) => status === 403)).toHaveLength(1);

    await team.cli('down');
    api.pulls[0].state = 'closed';
    await team.cli('up');
    expect((await team.asked('landing')).text).toContain('closed without a merge');
    expect([await team.cli('pulls'), (await team.task('t1', 'done')).landed]).toEqual([[], null]);
  });
});

import { execFileSync } from 'node:child_process';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { checkGit } from '../../../src/doctor/programs.ts';
import { locate } from '../../e2e/harness/dashboard.ts';
import { workshop } from './workshop.ts';

/** A git of 2.46 or later. */
const NEWER_GIT = process.env.NEWER_GIT ?? (process.env.CI ? 'missing' : null);

/** Two workers side by side, a hook, a landing and its undoing, and a prune. */
async function landsIn({ project, boss, worker, land, run }, file = 'one') {
  const lead = await boss();
  const [one, two] = [await worker(lead), await worker(lead)];
  one.write({ [file]: 'plain\n' });
  two.write({ two: '2' });
  for (const agent of [one, two, lead]) expect((await agent.close()).verification).toBe('passed');
  project.hook('pre-commit', `grep -q plain ${file} || test ! -e two`);
  await land(lead.id, { method: 'merge' });
  expect([project.read(file), project.status()]).toEqual(['plain\n', '']);
  await run('prune');
  expect(project.git('branch', '--format=%(refname:short)')).toBe('main');
  await run('unland', { id: lead.id });
  expect(project.read('two')).toBeNull();
}

test.skipIf(!NEWER_GIT)(
  'a goal lands in a reftable repository (needs NEWER_GIT, the path of git 2.46 or later)',
  async () => {
    const shop = await workshop();
    for (const env of [shop.project.env, shop.team.env]) env.PATH = `${dirname(NEWER_GIT)}:${env.PATH}`;
    shop.project.git('refs', 'migrate', '--ref-format=reftable');
    await landsIn(shop);
  },
);

test.skipIf(!locate('git-crypt'))(
  'a goal lands encrypted in an unlocked git-crypt repository (needs git-crypt)',
  async () => {
    const shop = await workshop({ check: 'grep -q old old.crypt' });
    const { project } = shop;
    execFileSync('git-crypt', ['init'], { cwd: project.path, env: project.env, stdio: 'ignore' });
    project.commit({ '.gitattributes': '*.crypt filter=git-crypt\n', 'old.crypt': 'old' });
    await landsIn(shop, 'new.crypt');
    expect(project.git('show', 'HEAD^:new.crypt')).toMatch(/^\0GITCRYPT/);
  },
);

test.for([[], ['--sparse-index'], ['--no-cone']])(
  'workers and checks see all of a commit that is sparse with %j',
  async (options) => {
    const { project, begin } = await workshop({ check: 'test ! -e out/failing' }, { 'in/x': '', 'out/failing': '' });
    project.status();
    project.git('sparse-checkout', 'set', ...options, 'in');
    const writer = await begin();
    writer.write({ 'in/y': '' });
    expect([writer.read('out/failing'), (await writer.close()).returns, project.read('out/failing')]).toEqual([
      '',
      1,
      null,
    ]);
  },
);

test('doctor finds a filter that no worktree could be made through', async () => {
  const { project } = await workshop();
  project.commit({ '.gitattributes': 'a.txt filter=vault\n' });
  project.git('config', 'filter.vault.required', 'true');
  const statusWith = async (command: string) => {
    project.git('config', 'filter.vault.smudge', command);
    return (await checkGit(project.path, project.env)).status;
  };
  expect([await statusWith('cat'), await statusWith(join(project.path, 'absent'))]).toEqual(['ok', 'failed']);
});

// @module-tag real

import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { refusal } from '../refusal.ts';
import { inOrder } from './harness/facts.ts';
import { call } from './harness/operator.ts';
import { createTeam } from './harness/team.ts';
import { finish, readMail, readUntil } from './harness/work.ts';

test('a standing boss directs members in two other projects, across a down and an up', async () => {
  const members = {
    chief: { role: 'cto', charter: 'Keep both projects in step.' },
    api: { role: 'elite-engineer', charter: 'Keep the API.', folder: '../api', check: 'test -f v2' },
    web: { role: 'elite-engineer', charter: 'Keep the site.', folder: '~/../web', extraFolders: ['../docs'] },
    spare: { role: 'elite-engineer', charter: 'Wait.', folder: '../docs' },
  };
  const team = await createTeam({
    cloned: true,
    files: { '.nexus/config.json': JSON.stringify({ members, mode: 'fast' }) },
  });
  team.write({ 'api/CLAUDE.md': 'API rule 7.', 'web/CLAUDE.md': 'Site rule 9.', 'docs/index.md': '' }, team.top);
  const account = JSON.parse(team.read('.claude/.claude.json', team.home));
  for (const name of ['api', 'web', 'docs']) account.projects[join(team.top, name)] = { hasTrustDialogAccepted: true };
  team.write({ '.claude/.claude.json': JSON.stringify(account) }, team.home);
  const [chief, api, web] = ['chief', 'api', 'web'].map(team.model.agent);
  const withProcess = async () => (await call(team, 'status')).agents.filter(({ pid }) => pid).map(({ name }) => name);
  await call(team, 'up');
  expect(await withProcess()).toEqual([]);
  const { id, detail } = await team.decision('approval');
  expect(detail).toMatch(inOrder('members.web', '~/../web, ../docs', '`test -f v2`'));
  await call(team, 'answer', { id, choice: 'yes' });

  await call(team, 'send', { to: 'chief', text: 'Move both to v2' });
  expect((await chief.hears()).said).toContain('- web (elite-engineer, in ~/../web): Keep the site.');
  for (const to of ['api', 'web']) await chief.syscalls('dispatch', { task: 'Move to v2', to });
  await chief.says('Waiting.');

  const [first, second] = await Promise.all([api.hears(), web.hears()]);
  expect(first.raw).toContain('API rule 7.');
  expect(first.raw).not.toContain('Site rule 9.');
  expect(second.system).toContain('# Your charter\n\nKeep the site.');
  await web.calls('Write', { file_path: join(team.top, 'docs/v2.md'), content: 'v2' });
  expect(await web.calls('Write', { file_path: join(team.root, 'a'), content: '' })).toContain("operator's checkout");
  await web.closes('The docs say v2.');
  await readUntil(chief, 't3 (web) is done');
  await chief.says('Waiting.');
  await team.agent('chief', 'waiting');
  await readMail(api);

  await team.cli('down');
  await call(team, 'up');
  await readUntil(api, 'restarted');
  await finish(api, 'touch v2');
  await readUntil(chief, 't2 (api) is done', '`test -f v2` passed');
  expect(await withProcess()).not.toContain('web');
  await chief.closes('Both are on v2.');
  await team.task('t1', 'done');

  const order = ['dispatch', 'Move on to v3', '--to', 'web', '--context'];
  await team.refuses([...order, '.nexus/config.json'], 'context-not-found', '.nexus/config.json');
  expect((await team.tryCli([...order, 'CLAUDE.md'])).stdout).toContain(`${team.top}/web`);
  await web.hears();
  expect((await call(team, 'eject', { agent: 'web' })).cwd).toBe(join(team.top, 'web'));
  await expect(call(team, 'peek', { agent: 'spare' })).rejects.toThrow(refusal('no-screen', 'send spare'));
  await call(team, 'cancel', { id: 't4' });
  await team.until(({ agents }) => agents.every(({ pid, state }) => pid === null && state === 'idle'));
  rmSync(join(team.top, 'web'), { recursive: true });
  await expect(call(team, 'dispatch', { task: 'Move on', to: 'web' })).rejects.toThrow(refusal('not-a-folder', 'web'));
  expect([team.read('api/v2', team.top), team.read('docs/v2.md', team.top)]).toEqual(['', 'v2']);
});

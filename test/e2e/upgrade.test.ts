import { cpSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { STATE_FORMAT, WIRE_VERSION } from '../../src/protocol/version.ts';
import { packagePath } from '../../src/system/package.ts';
import { identify } from '../../src/system/processes.ts';
import { call } from './harness/operator.ts';
import { createTeam, hasFeature } from './harness/team.ts';

// A journal opens only with the features whose events it has.
test.runIf(['cron', 'debate', 'gatekeeper', 'memory', 'trust'].every(hasFeature)).for([1, 2])(
  'a team that was stored in format %i opens whole, and goes on in the present one',
  async (format) => {
    const team = await createTeam();
    const { state } = team.project();
    cpSync(packagePath(`test/fixtures/format-${format}/team`), state, { recursive: true });
    const stored = team.read('journal.jsonl', state);

    const view = await team.until((view) => view.notes.at(-1)?.from === 'external' && view);
    expect(view.notes.slice(-2).map(({ text }) => text)).toEqual([
      'Written after the checkpoint.',
      expect.stringContaining('Dropped while no supervisor ran.'),
    ]);
    expect(view.tasks.map(({ state, landed }) => `${state} ${landed !== null}`)).toEqual([
      'done true',
      ...Array(format === 1 ? 3 : 5).fill('done false'),
    ]);
    expect(view.decisions).toContainEqual(expect.objectContaining({ kind: 'landing', task: 't4' }));
    expect(view.agents.find(({ name }) => name === 'two-a')).toMatchObject({ state: 'stopped', unread: 1 });
    expect(view.trust).toContainEqual(
      expect.objectContaining({ role: 'elite-engineer', confirmed: format === 1 ? 3 : 4 }),
    );
    expect(JSON.stringify(await call(team, 'board', { id: 'b1' }))).toContain('Ship on Friday.');
    expect(JSON.stringify(await call(team, 'persist', { key: 'database' }))).toContain('postgres');

    const journal = team.read('journal.jsonl', state);
    expect(journal.slice(0, stored.length)).toBe(stored);
    expect(journal.slice(stored.length)).toMatch(new RegExp(`^{"v":${STATE_FORMAT},`));
    expect(JSON.parse(team.read('checkpoint.json', state)).v).toBe(STATE_FORMAT);
    expect(team.read(`bus/two-a/${format === 1 ? 'm6' : 'm10'}.md`, state)).toContain('Read this when you are back.');
    if (format === 1) return;
    expect(await call(team, 'proposals')).toMatchObject([{ id: 'p1', state: 'deferred' }]);
    expect(await call(team, 'jobs')).toContainEqual(expect.objectContaining({ name: 'look', state: 'off' }));
    expect(JSON.stringify(await call(team, 'holds'))).toContain('A release is under way.');
  },
);

test('`up` moves a running team from an older supervisor, and no other command does', async () => {
  const team = await createTeam();
  const older = join(team.top, 'older');
  for (const name of ['package.json', 'bin']) cpSync(packagePath(name), join(older, name), { recursive: true });
  for (const name of ['agents', 'agent-memory', 'node_modules']) symlinkSync(packagePath(name), join(older, name));
  for (const name of readdirSync(packagePath('dist')).filter((name) => name.endsWith('.js'))) {
    const code = team.read(name, packagePath('dist')).replace(/(WIRE_VERSION ?= ?)\d+/, `$1${WIRE_VERSION - 1}`);
    team.write({ [`dist/${name}`]: code }, older);
  }
  const options = { cwd: team.root, env: team.env, extendEnv: false, reject: false };
  const olderCli = (...args) => execa(process.execPath, [join(older, 'bin/nexus-tui.js'), '--json', ...args], options);
  await olderCli('run', '--name', 'server', '--', 'cat');
  const { supervisor } = JSON.parse((await olderCli('status')).stdout);

  await team.refuses(['status'], 'connection-refused', 'older', 'nexus-tui up');
  expect(identify(supervisor.pid)).not.toBeNull();
  const { pid } = await team.cli('up');
  expect(identify(supervisor.pid)).toBeNull();
  await team.agent('server');
  expect(JSON.parse((await olderCli('up')).stdout)).toEqual({
    code: 'connection-refused',
    message: expect.stringContaining('Upgrade'),
  });
  expect(await team.cli('up')).toEqual({ pid });
});

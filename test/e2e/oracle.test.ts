import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createTeam } from './harness/team.ts';
import { finish, readMail, readUntil, shell } from './harness/work.ts';

const FOLDER = '.nexus/agent-memory/shadow-mind';
const HINT = 'INTUIT_RESPONSE v1 · PATTERN_RETRIEVAL';

test("one worker's fix reaches later workers unasked, and once", async () => {
  // Each run has a port and a folder of its own.
  const script =
    'test ! -f eager || { echo "Error: connect ECONNREFUSED 127.0.0.1:$$ with password=hunter22 in $PWD/db.js"; exit 1; }\n';
  const team = await createTeam({ files: { 'check.sh': script }, check: 'sh check.sh' });
  const begin = async (name: string) => {
    await team.cli('dispatch', 'Use the database', '--role', 'elite-engineer', '--name', name);
    await shell(team.model.agent(name), 'touch eager');
    return team.model.agent(name);
  };
  const hints = () => team.journal().filter(({ type }) => type === 'oracle.hinted');

  // The first worker meets the failure in its own shell and fixes it before closing, so the supervisor's check never fails.
  const ann = await begin('ann');
  await shell(ann, 'sh check.sh 2>&1');
  await finish(ann, 'mv eager patient', 'Wait for the database before connecting.');
  await team.task('t1', 'done');
  expect(JSON.stringify(team.journal())).not.toContain('hunter22');

  // The second worker is told of the fix together with the result of its failed call.
  const bob = await begin('bob');
  await shell(bob, 'echo Starting; sh check.sh');
  expect((await bob.hears()).said).toContain('Mail waits for you');
  expect((await bob.hears()).history).not.toContain('Wait for the database');
  const mail = await readMail(bob);

  expect(mail).toContain(`${HINT} · LOW`);
  expect(mail).toContain('fixed in t1 by: Wait for the database before connecting.');
  await shell(bob, 'sh check.sh');
  await bob.closes('Done.');
  expect(await readUntil(bob, '`sh check.sh` failed')).not.toContain(HINT);
  await team.cli('kill', 'bob');

  // The third worker, under a restarted supervisor, is told of the fix when the check sends its work back.
  await team.cli('down');
  const cat = await begin('cat');
  await cat.closes('Done.');
  expect(await readUntil(cat, HINT)).toContain('fixed in t1');
  expect(hints().map(({ task }) => task)).toEqual(['t2', 't3']);
  expect((await team.cli('shadow')).dreams).toEqual([]);
  expect(JSON.parse(team.read(`${FOLDER}/reflection.json`) ?? '').patterns[0].text).toContain('seen 3×; fixed in t1');
  expect(team.read(`${FOLDER}/reflection.json`)).toContain('password=[redacted]');
  expect(team.git('status', '--porcelain', '-uall')).not.toContain('shadow-mind');
});

test("git's history answers on the first day, and `shadow off` holds until `shadow on`", async () => {
  const team = await createTeam();
  const commit = (files: string[], subject: string) => {
    team.write(Object.fromEntries(files.map((file) => [file, `${subject} ${file}`])));
    team.git('add', '-A');
    team.git('commit', '-q', '-m', subject);
  };
  for (const subject of ['One', 'Two', 'Fix the lost cursor']) commit(['src/api.js', 'docs/usage.md'], subject);
  const ask = () => team.cli('intuit', 'What else usually changes?', '--files', join(team.root, 'src/api.js'));
  expect(await ask()).toMatchObject({ intent: 'MISSING_ANGLE', confidence: 'MEDIUM', files: ['docs/usage.md'] });
  expect((await team.cli('intuit', 'lost cursor')).answer).toMatch(/^unverified claim in commit/);
  commit(['src/api.js', 'schema.sql'], 'Four');
  expect((await ask()).files).toEqual(['docs/usage.md', 'schema.sql']);
  await team.refuses(['intuit', 'x', '--intent', 'guess'], 'invalid-input', 'PATTERN_RETRIEVAL');

  expect(await team.cli('shadow', 'off')).toMatchObject({ on: false });
  await team.cli('down');
  expect(await ask()).toMatchObject({ confidence: 'INSUFFICIENT_DATA', files: [], freshness: null });
  expect(existsSync(join(team.root, FOLDER))).toBe(false);
  expect(await team.cli('shadow', 'on')).toMatchObject({ on: true, commits: 5 });
  expect(await ask()).toMatchObject({ sampleSize: 4, freshness: { behindMs: 0 } });
});

import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { connectOrStart } from '../../src/client/connection.ts';
import { createTeam } from './harness/team.ts';
import { finish, readUntil, shell } from './harness/work.ts';

test('a boss dispatches a worker, whose false "done" is caught, and the goal lands', async () => {
  const team = await createTeam({
    files: { 'answer.txt': 'fine\n' },
    check: 'grep -q fine answer.txt || { echo "answer.txt is not fine"; exit 1; }',
  });
  const [boss, api] = [team.model.agent('boss'), team.model.agent('api')];
  const { id } = await team.cli('dispatch', 'Add a greeting');

  expect((await boss.hears()).said).toContain('Add a greeting');
  expect(await boss.syscalls('dispatch', { task: 'Write hello.txt', name: 'api' })).toMatch(/^\[NEXUS:OK\] Task t2/);
  await boss.says('Waiting for api.');
  expect((await team.agent('boss', 'waiting')).note).toBe('on api');

  expect((await api.hears()).said).toContain('Write hello.txt');
  await api.calls('Bash', { command: 'echo hello > hello.txt; echo broken > answer.txt' });
  await api.closes('Done, and all tests pass.');
  expect((await api.hears()).said).toMatch(/Mail waits for you: m\d+ \(status from nexus\)/);
  expect(await api.syscalls('inbox')).toContain('answer.txt is not fine');
  await api.calls('Bash', { command: 'echo "fine again" > answer.txt' });
  await api.closes('Restored answer.txt.');

  expect(await boss.syscalls('inbox')).toContain("t2 (api) is done and merged into the goal's branch. Verified");
  expect(await boss.calls('Bash', { command: 'cat hello.txt' })).toContain('hello');
  await boss.closes('The greeting is added.');

  expect(await team.cli('wait', id)).toMatchObject({ state: 'done', verification: 'passed', landed: null });
  expect(team.read('hello.txt')).toBeNull();
  expect((await team.cli('diff', id)).diff).toContain('+hello');
  await team.cli('land', id);
  expect(team.read('hello.txt')).toBe('hello\n');
  expect(await team.cli('decisions')).toEqual([]);
  expect(await team.cli('trust')).toEqual(
    expect.arrayContaining([
      { role: 'elite-engineer', confirmed: 0, partial: 0, refuted: 1, weight: 0.75 },
      { role: 'cto', confirmed: 1, partial: 0, refuted: 0, weight: 5.5 / 6 },
    ]),
  );
  expect((await team.cli('intuit', 'answer.txt is not fine')).answer).toContain('fixed in t2');
});

test('parallel workers merge one at a time, a conflict is resolved by editing, and readers see the right files', async () => {
  const team = await createTeam({ files: { 'list.txt': 'start\n' }, check: 'test -f list.txt' });
  const [boss, api, web, review, peer] = ['boss', 'api', 'web', 'review', 'peer'].map(team.model.agent);
  await team.cli('dispatch', 'Extend the list');
  await boss.syscalls('dispatch', { task: 'Add api', name: 'api' });
  await boss.syscalls('dispatch', { task: 'Add web', name: 'web' });
  const reviewing = { task: 'Review both', name: 'review', role: 'deep-reviewer', dependsOn: ['t2'] };
  expect(await boss.syscalls('dispatch', reviewing)).toContain('t4 is queued');
  await boss.says('Waiting.');

  await shell(web, 'echo web >> list.txt');
  expect((await team.cli('diff', 't3')).diff).toContain('+web');
  await web.syscalls('dispatch', { task: 'Look at my draft', name: 'peer', role: 'deep-reviewer' });
  await finish(api, 'echo api >> list.txt; git commit -qam "My own commit"; touch left-over.txt');
  expect(await shell(review, 'cat list.txt')).toContain('start\napi');
  expect(await shell(peer, 'cat list.txt')).toContain('start\nweb');
  await peer.closes('The draft is fine.');

  await readUntil(web, 'The draft is fine.');
  await web.closes('Added web.');
  await readUntil(web, 't3 conflicts with it in list.txt');
  await web.closes('Resolved, I hope.');
  await readUntil(web, 'Conflict markers are still in list.txt');
  await finish(web, 'printf "start\\napi\\nweb\\n" > list.txt');
  await team.task('t3', 'done');
  expect((await team.cli('diff', 't3')).diff).not.toContain('+api');

  await team.cli('send', 'review', 'Look again.');
  await review.says('One moment.');
  await review.syscalls('inbox');
  expect(await shell(review, 'cat list.txt')).toContain('start\napi\nweb');
  await review.closes('Both are fine.');
  await readUntil(boss, 'Both are fine.');
  await boss.closes('Extended.');
  await team.cli('answer', (await team.decision('landing')).id, 'yes');
  expect([team.read('list.txt'), team.read('left-over.txt')]).toEqual(['start\napi\nweb\n', '']);
  expect(team.git('log', '--format=%s')).toContain('My own commit');
  expect(await team.cli('inbox')).toEqual([]);

  const { stdout: trace } = await team.tryCli(['trace', 't5']);
  for (const name of ['boss', 'api', 'web', 'review', 'peer'])
    expect(trace).toMatch(new RegExp(`^${name} .*│.*█.*│$`, 'm'));
  expect(trace).toMatch(/t2 is done.*t3 is sent back, in conflict over list.txt.*t3 is done.*t1 is landed/s);
});

test('a snapshot survives a queue and a gc, and a goal starts from the goal that it depends on', async () => {
  const team = await createTeam({ files: { 'draft.txt': 'old\n' } });
  const [one, two] = ['one', 'two'].map(team.model.agent);
  const head = team.git('rev-parse', 'HEAD');
  team.write({ 'draft.txt': 'mine\n', 'new.txt': 'untracked\n' });
  const goal = (name: string, ...more: string[]) => [
    'dispatch',
    `Write ${name}`,
    '--role',
    'elite-engineer',
    '--name',
    name,
    ...more,
  ];
  expect((await team.tryCli(goal('one'))).stdout).toContain(
    `from ${head.slice(0, 7)} on main (First commit), without your 2 uncommitted files`,
  );
  expect((await team.cli(...goal('two', '--snapshot', '--depends-on', 't1'))).base).not.toBe(head);
  await one.hears();
  team.git('gc', '-q', '--prune=now');

  expect(await shell(one, 'cat draft.txt')).toContain('old');
  await finish(one, 'echo one > one.txt');
  expect(await shell(two, 'cat draft.txt new.txt one.txt')).toContain('mine\nuntracked\none');
  await finish(two, 'echo theirs >> draft.txt', `Extended the draft.\n\n${'At length. '.repeat(1000)}`);
  expect(await team.cli('wait', 't2')).toMatchObject({ verification: 'unverified' });
  expect((await team.cli('diff', 't2')).diff).toMatch(/^ mine\n\+theirs.*\+one/ms);
  expect(team.git('status', '--porcelain')).toBe(' M draft.txt\n?? new.txt');

  expect((await team.tryCli(['land', 't2'])).stdout).toMatch(/^Landed t2, and with it t1, on main/);
  expect([team.read('draft.txt'), team.read('one.txt')]).toEqual(['mine\ntheirs\n', 'one\n']);
  expect(team.git('status', '--porcelain')).toBe('');
  expect(team.git('log', '-1', '--format=%B')).toMatch(
    /^Write two\n\nExtended the draft\.\n\n.{3000,4000}…\n\nTask t2/,
  );
  expect(await team.cli('decisions')).toEqual([]);
});

test('two goals run at once: a question ends in its answer, and a change takes a follow-up and lands only when it can', async () => {
  const team = await createTeam();
  const [boss, api] = ['boss', 'api'].map(team.model.agent);
  const refusal = async (...args: string[]) => (await team.tryCli(args)).stderr;
  team.git('switch', '-qc', 'feature');
  team.git('commit', '-q', '--allow-empty', '-m', 'Not for main');
  await team.cli('dispatch', 'What is this project?');
  await team.cli('dispatch', 'Greet', '--role', 'elite-engineer', '--name', 'api');
  await Promise.all([boss.hears(), api.hears()]);
  expect(await refusal('land', 't2')).toContain('t2 is running');

  await boss.closes('It is a sample.');
  expect(await team.cli('wait', 't1')).toMatchObject({ state: 'done', commit: null, result: 'It is a sample.' });
  expect(await team.cli('inbox')).toMatchObject([{ text: 'Answer to t1: It is a sample.' }]);
  expect(await refusal('land', 't1')).toContain('changed nothing');

  await finish(api, 'echo hello >> README.md');
  await team.until(({ agents }) => agents.every(({ state, pid }) => state === 'stopped' && !pid));
  await team.cli('send', 'api', 'In French too.');
  expect((await api.hears()).history).toMatch(/Done\..*In French too\./s);
  await shell(api, 'echo bonjour >> README.md');
  await team.cli('kill', 'api');
  expect((await team.cli('diff', 't3')).diff).toContain('+hello\n+bonjour');
  expect(await refusal('land', 't3')).toContain('t3 is cancelled');

  team.git('switch', '-q', 'main');
  expect(await refusal('land', 't2')).toContain('began on feature, whose other commits it would bring into main');
  team.git('switch', '-q', 'feature');
  team.write({ 'README.md': 'My own edit\n' });
  expect(await refusal('land', 't2')).toContain('you have uncommitted work: README.md');
  team.git('checkout', '-q', 'README.md');
  await team.cli('land', 't2');
  expect(await refusal('land', 't2')).toContain('already landed');
  expect(await refusal('land', 't9')).toContain('There is no task "t9"');
  expect((await team.cli('diff', 't3')).diff).toContain(' hello\n+bonjour');
  expect(team.git('status', '--porcelain')).toBe('');
});

test('history outlives the live state and a restart: diff, land, trace, the ledger and the oracle', async () => {
  const team = await createTeam();
  const check = 'test -f cache.js || { echo "Error: Cannot find module ./cache.js"; exit 1; }';
  const api = team.model.agent('api');
  const ledger = '.nexus/agent-memory/trust-ledger/standings.json';
  await team.cli('dispatch', 'Add a cache', '--role', 'elite-engineer', '--name', 'api', '--check', check);
  await finish(api, 'touch wrong.js');
  await readUntil(api, 'Cannot find module');
  await finish(api, 'mv wrong.js cache.js', 'Renamed the module.');
  await team.cli('answer', (await team.decision('landing')).id, 'no');
  expect(JSON.parse(team.read(ledger) ?? '')).toEqual(await team.cli('trust'));
  expect(team.git('status', '--porcelain')).toBe('');

  // Ten later goals push it out. They depend on one that never ends, so none starts a process.
  await team.cli('dispatch', 'Block the rest', '--name', 'blocker');
  const connection = await connectOrStart(team.project(), team.env);
  for (let goal = 0; goal < 9; goal++) await connection.call('dispatch', { task: 'Filler', dependsOn: ['t2'] });
  connection.close();
  await team.cli('kill', 'blocker');
  await team.until(({ tasks }) => !tasks.some(({ id }) => id === 't1'));
  await team.cli('down');
  rmSync(join(team.root, ledger));

  expect(await team.cli('wait', 't1')).toMatchObject({ state: 'done', result: 'Renamed the module.' });
  expect((await team.cli('diff', 't1')).diff).toContain('cache.js');
  expect((await team.tryCli(['trace', 't1'])).stdout).toContain('t1 is a verdict on elite-engineer: refuted');
  expect((await team.cli('intuit', 'Error: Cannot find module ./cache.js')).answer).toContain('fixed in t1');
  expect(JSON.parse(team.read(ledger) ?? '')).toContainEqual(
    expect.objectContaining({ role: 'elite-engineer', refuted: 1 }),
  );
  await team.cli('land', 't1');
  expect(existsSync(join(team.root, 'cache.js'))).toBe(true);
  expect((await team.tryCli(['land', 't1'])).stderr).toContain('already landed');
});

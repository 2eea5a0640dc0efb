import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { inOrder, refused } from './harness/facts.ts';
import { archiveFinishedGoals, call, dispatch } from './harness/operator.ts';
import { createTeam } from './harness/team.ts';
import { finish, readMail, readUntil, shell, UNREVIEWED } from './harness/work.ts';

test('a boss dispatches a worker, whose false "done" is caught, and the goal lands', async () => {
  const team = await createTeam({
    files: { 'answer.txt': 'fine\n' },
    check: 'grep -q fine answer.txt || { echo "answer.txt is not fine"; exit 1; }',
  });
  const [boss, api] = [team.model.agent('boss'), team.model.agent('api')];
  const { id } = await team.cli('dispatch', 'Add a greeting', ...UNREVIEWED);

  expect((await boss.hears()).said).toContain('Add a greeting');
  expect(await boss.syscalls('dispatch', { task: 'Write hello.txt', name: 'api' })).toMatch(/^\[NEXUS:OK\] Task t2/);
  await boss.says('Waiting for api.');
  expect((await team.agent('boss', 'waiting')).note).toBe('on api');

  expect((await api.hears()).said).toContain('Write hello.txt');
  await api.calls('Bash', { command: 'echo hello > hello.txt; echo broken > answer.txt' });
  await api.closes('Done, and all tests pass.');
  expect((await api.hears()).attached).toContain('answer.txt is not fine');
  await api.calls('Bash', { command: 'echo "fine again" > answer.txt' });
  await api.closes('Restored answer.txt.');

  expect(await readMail(boss)).toMatch(inOrder('t2 (api) is done', 'merged', 'Verified'));
  expect(await boss.calls('Bash', { command: 'cat hello.txt' })).toContain('hello');
  await boss.closes('The greeting is added.');

  expect(await team.cli('wait', id)).toMatchObject({ state: 'done', verification: 'passed', landed: null });
  expect(team.read('hello.txt')).toBeNull();
  expect((await team.cli('diff', id)).diff).toContain('+hello');
  await team.cli('land', id);
  expect(team.read('hello.txt')).toBe('hello\n');
  expect(await team.cli('decisions')).toEqual([]);
  expect(team.journal().filter(({ type }) => type === 'task.judged')).toMatchObject([
    { task: 't2', verdict: 'refuted' },
    { task: 't1', verdict: 'confirmed' },
  ]);
  expect((await team.cli('intuit', 'answer.txt is not fine')).answer).toContain('fixed in t2');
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
  expect((await team.tryCli(goal('one'))).stdout).toMatch(
    inOrder(head.slice(0, 7), 'main', 'First commit', '2 uncommitted files'),
  );
  expect((await team.cli(...goal('two', '--snapshot', '--depends-on', 't1'))).base).not.toBe(head);
  await one.hears();
  team.git('gc', '-q', '--prune=now');

  expect(await shell(one, 'cat draft.txt')).toContain('old');
  await finish(one, 'echo one > one.txt');
  await readUntil(two, 't1', 'one (elite-engineer)');
  expect(await shell(two, 'cat draft.txt new.txt one.txt')).toContain('mine\nuntracked\none');
  await finish(two, 'echo theirs >> draft.txt', 'Extended the draft.');
  expect(await team.cli('wait', 't2')).toMatchObject({ verification: 'unverified' });
  expect((await team.cli('diff', 't2')).diff).toMatch(/^ mine\n\+theirs.*\+one/ms);
  expect(team.git('status', '--porcelain')).toBe(' M draft.txt\n?? new.txt');

  expect((await team.tryCli(['land', 't2'])).stdout).toMatch(/^Landed t2\b.*\bt1\b.*\bmain\b/);
  expect([team.read('draft.txt'), team.read('one.txt')]).toEqual(['mine\ntheirs\n', 'one\n']);
  expect(team.git('status', '--porcelain')).toBe('');
  expect(team.git('log', '-1', '--format=%B')).toBe('Write two\n\nThis also includes:\n- Write one\n');
  expect(await team.cli('decisions')).toEqual([]);
});

test('of two goals at once, one recovers from a failed dependency and is cancelled, and the other lands only when it can', async () => {
  const team = await createTeam();
  const [boss, api, first, heir, last] = ['boss', 'api', 'first', 'elite-engineer', 'last'].map(team.model.agent);

  team.git('switch', '-qc', 'feature');
  team.git('commit', '-q', '--allow-empty', '-m', 'Not for main');
  await call(team, 'dispatch', { task: 'Add a store' });
  await call(team, 'dispatch', { task: 'quick: Greet', name: 'api' });
  await boss.syscalls('dispatch', { task: 'Write the schema', name: 'first' });
  await boss.syscalls('dispatch', { task: 'Write the queries', name: 'last', dependsOn: ['t3'] });
  await boss.says('Waiting.');
  await Promise.all([team.agent('boss', 'waiting'), api.hears()]);
  await team.refuses(['land', 't2'], 'not-done', 'running');

  await first.replies({ calls: [{ tool: 'mcp__nexus__give-up', input: { reason: 'No database.' } }] });
  expect(await readUntil(boss, 't4 (last)')).toMatch(/t4 \(last\).*t3.*failed/);
  expect(last.requests).toEqual([]);
  expect(await boss.syscalls('reassign', { id: 't3' })).toMatch(/^\[NEXUS:OK\].*depend.*t5/s);
  expect((await heir.hears()).said).toMatch(/Write the schema.*No database\./s);
  await finish(heir, 'echo schema > schema.txt');
  expect(await shell(last, 'echo half > queries.txt; cat schema.txt')).toContain('schema');

  expect(await team.cli('cancel', 't1')).toEqual({ ids: ['t1', 't4'] });
  await team.until(({ agents }) => agents.every(({ name, pid }) => (name === 'api') === Boolean(pid)));
  expect((await team.tryCli(['wait', 't1'])).exitCode).toBe(1);
  expect((await call(team, 'diff', { id: 't1' })).diff).toContain('+schema');
  expect((await call(team, 'diff', { id: 't4' })).diff).toContain('+half');
  await team.refuses(['land', 't1'], 'not-done', 'cancelled');

  await finish(api, 'echo hello >> README.md');
  await team.until(({ agents }) => agents.every(({ state, pid }) => state === 'stopped' && !pid));
  await team.cli('send', 'api', 'In French too.');
  expect((await api.hears()).history).toMatch(/Done\..*In French too\./s);
  await shell(api, 'echo bonjour >> README.md');
  await team.cli('kill', 'api');
  expect((await team.cli('diff', 't6')).diff).toContain('+hello\n+bonjour');
  await team.refuses(['land', 't6'], 'not-done', 'cancelled');

  team.write({ 'README.md': 'My own edit\n' });
  await team.refuses(['land', 't2'], 'uncommitted-changes', 'README.md');
  team.git('checkout', '-q', 'README.md');
  await team.cli('land', 't2');
  await team.refuses(['land', 't2'], 'already-landed');
  await team.refuses(['land', 't9'], 'task-not-found', 't9');
  expect((await team.cli('diff', 't6')).diff).toContain(' hello\n+bonjour');
  expect(team.git('ls-files')).toBe('README.md');
  expect(team.git('status', '--porcelain')).toBe('');
});

test('history outlives the live state and a restart: diff, land, trace and the oracle', async () => {
  const team = await createTeam();
  const check = 'test -f cache.js || { echo "Error: Cannot find module ./cache.js"; exit 1; }';
  const api = team.model.agent('api');
  await team.cli('dispatch', 'Add a cache', '--role', 'elite-engineer', '--name', 'api', '--check', check);
  await finish(api, 'touch wrong.js');
  await readUntil(api, 'Cannot find module');
  await finish(api, 'mv wrong.js cache.js', 'Renamed the module.');
  await team.cli('answer', (await team.decision('landing')).id, 'no');
  expect(team.git('status', '--porcelain')).toBe('');

  await archiveFinishedGoals(team);
  await team.cli('down');

  expect(await team.cli('wait', 't1')).toMatchObject({ state: 'done', result: 'Renamed the module.' });
  expect((await team.cli('diff', 't1')).diff).toContain('cache.js');
  expect((await team.tryCli(['trace', 't1'])).stdout).toMatch(/t1.*elite-engineer.*refuted/);
  expect((await team.cli('intuit', 'Error: Cannot find module ./cache.js')).answer).toContain('fixed in t1');
  await team.cli('land', 't1');
  expect(existsSync(join(team.root, 'cache.js'))).toBe(true);
  await team.refuses(['land', 't1'], 'already-landed');
});

test("an incident's empty statements are sent back by its reviewer, though the commit is sound", async () => {
  const team = await createTeam({ check: 'true' });
  const topics = ['timeline', 'blast radius', 'recovery', 'postmortem'];
  const each = (text: string) => topics.map((topic) => `${topic}: ${text}`).join('\n');
  await team.cli('dispatch', 'Stop the 500s', '--role', 'elite-engineer', '--name', 'ann', '--class', 'incident');
  const [ann, reviewer] = ['ann', 'deep-reviewer'].map(team.model.agent);
  await finish(ann, 'touch fixed', each('x'));
  await readUntil(reviewer, 'postmortem: x');
  expect(await reviewer.syscalls('review', { verdict: 'approve', notes: 'Fine.' })).toMatch(refused('timeline'));
  await reviewer.endsWith('review', { verdict: 'changes', notes: each('inadequate, it is one letter') });

  await readUntil(ann, 'it is one letter');
  await ann.closes(each('the pool ran dry at 09:12'));
  await readUntil(reviewer, 'the pool ran dry');
  await reviewer.endsWith('review', { verdict: 'approve', notes: each('adequate') });
  await team.task('t1', 'done');
  expect((await team.tryCli(['graph', 't1'])).stdout).toMatch(/postmortem\W+passed/);
});

test("a goal starts though the project's config and the user's have comments and trailing commas", async () => {
  const team = await createTeam({ files: { '.nexus/config.json': '// Ours\n{ "maxWorking": 3, }' }, check: 'true' });
  team.write({ '.config/nexus-tui/config.json': '{ "bell": false, /* Mine */ }' }, team.home);
  await finish(await dispatch(team, 'ann', 'Add a file'), 'touch a');
  expect(await team.task('t1', 'done')).toMatchObject({ verification: 'passed' });
  expect(team.read('.nexus/config.json')).toContain('// Ours');
});

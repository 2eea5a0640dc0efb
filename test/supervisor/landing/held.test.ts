import { describe, expect, test } from 'vitest';
import { previewOf } from '../../../src/kernel/goals/landing.ts';
import { copyLoadedFiles } from '../../../src/supervisor/worktrees/loaded-files.ts';
import { release } from '../../../src/supervisor/worktrees/release.ts';
import { checkout, lines } from '../../git/repository.ts';
import { refusal } from '../../refusal.ts';
import { CHECK, TOKEN, workshop } from './workshop.ts';

const KEY =
  ['-----BEGIN OPENSSH', 'PRIVATE KEY-----\n'].join(' ') +
  `${'b3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQ'.repeat(4)}\n`;
const LEFT = { '.env': 'MODE=live\n', id_ed25519: KEY, 'dump.bin': Buffer.alloc(6 << 20, 1) };
const NAMES = ['.env', 'dump.bin', 'id_ed25519'];
const PASSWORD = 'correct-horse-battery9';

const pathsOf = (held) => held.map(({ path }) => path).sort();

test.for(['left', 'committed'])(
  'secrets and bulk that a worker %s are in no commit, and are named to it once',
  async (how) => {
    const { begin, kernel, run, land, touched, project } = await workshop();
    const writer = await begin();
    writer[how === 'left' ? 'write' : 'commit']({ ...LEFT, 'work.txt': 'work' });
    expect(await writer.close()).toMatchObject({ state: 'running', returns: 0 });
    expect(kernel.task('t1').credited).toBeUndefined();
    for (const name of NAMES) expect(kernel.mailTo(writer.name).join()).toContain(name);
    expect(await writer.close()).toMatchObject({ state: 'done', verification: 'passed' });

    const said = [
      (await run('wait', { id: 't1' })).text,
      (await run('landing', { id: 't1' })).text,
      kernel.decision('landing').detail,
    ];
    for (const text of [...said, await land('t1', { method: 'merge' })])
      for (const name of NAMES) expect(text).toContain(name);
    expect(touched('--all').filter((name) => name in LEFT)).toEqual([]);
    await run('prune');
    expect([project.read('work.txt'), writer.read('.env')]).toEqual(['work', LEFT['.env']]);
  },
);

test('a large file never enters the repository, and what is deleted is no longer named', async () => {
  const { begin, run, start, project } = await workshop();
  const writer = await begin();
  writer.write({ ...LEFT, 'work.txt': 'work' });
  await writer.close();
  await writer.close();
  expect(() => project.git('cat-file', '-e', writer.git('hash-object', 'dump.bin'))).toThrow();
  await run('amend', { id: 't1', text: 'Delete those' });
  await start(writer.name);
  writer.write({ '.env': null, id_ed25519: null, 'dump.bin': null });
  expect((await writer.close()).held).toEqual([]);
});

test("a secret that is only in an agent's own commits, or their messages, is in no ref", async () => {
  const { begin, project } = await workshop();
  const [one, two] = [await begin(), await begin()];
  one.commit({ 'config.js': `token = '${TOKEN}'\n` });
  one.commit({ 'config.js': 'token = env.TOKEN\n' });
  two.commit({ 'other.js': '' }, `Use ${TOKEN}`);
  expect([(await one.close()).state, (await two.close()).state]).toEqual(['done', 'done']);
  expect(project.git('log', '--all', '-p')).not.toContain(TOKEN);
});

test("a subtask's edit with a secret survives its check and a merge, and can be let in", async () => {
  const { boss, worker, kernel, run, settle, land, project, touched } = await workshop();
  const lead = await boss();
  const [one, two] = [await worker(lead), await worker(lead)];
  one.write({ 'a.txt': lines({ 12: 'first' }) });
  await one.close();
  two.write({ 'a.txt': lines({ 1: TOKEN }), 'work.txt': 'work' });
  await two.close();
  expect((await two.close()).state).toBe('done');
  expect(kernel.mailTo(lead.name).at(-1)).toMatch(/held back/i);
  expect(two.read('a.txt')).toBe(lines({ 1: TOKEN, 12: 'first' }));
  expect(pathsOf((await lead.close()).held)).toEqual(['a.txt']);
  expect([project.git('log', '--all', '-p').includes(TOKEN), touched('--all').includes('work.txt')]).toEqual([
    false,
    true,
  ]);

  await run('let-in', { id: lead.id, file: './a.txt' });
  expect(await settle(lead.id)).toMatchObject({ state: 'done', verification: 'passed', held: [] });
  await land(lead.id);
  expect(project.read('a.txt')).toBe(lines({ 1: TOKEN, 12: 'first' }));
});

test.for(NAMES)('%s is let in alone, at no cost to the worker', async (file) => {
  const { begin, run, settle, land, project, kernel } = await workshop();
  const writer = await begin();
  writer.write(LEFT);
  await writer.close();
  expect((await writer.close()).commit).toBeNull();
  await expect(run('let-in', { id: 't1', file: '../x' })).rejects.toThrow(refusal('file-not-held'));
  await run('let-in', { id: 't1', file });
  expect(await settle('t1')).toMatchObject({ state: 'done', verification: 'passed' });
  expect(kernel.mailTo('operator').join()).not.toContain('refs/nexus/kept');
  await land('t1');
  expect(project.files('HEAD').filter((name) => name in LEFT)).toEqual([file]);
});

test('a goal that fails for want of a held file says so, and passes once it is let in', async () => {
  const { begin, run, settle, kernel } = await workshop({ check: 'test ! -e work.txt || test -e id_ed25519' });
  const writer = await begin();
  writer.write({ id_ed25519: KEY, 'work.txt': '' });
  while ((await writer.close()).state === 'running');
  expect([kernel.task('t1').state, kernel.decision('waiver').detail]).toEqual([
    'failed',
    expect.stringContaining('let-in t1'),
  ]);
  await run('let-in', { id: 't1', file: 'id_ed25519' });
  expect(await settle('t1')).toMatchObject({ state: 'done', verification: 'passed' });
});

test('a value from an included file is in no file, message or journal entry', async () => {
  const { project, begin, land, team } = await workshop({}, { '.worktreeinclude': '.env\n' });
  project.write({ '.env': `DB_PASSWORD=${PASSWORD}\n` });
  const writer = await begin();
  writer.write({ 'db.js': `connect('${PASSWORD}')\n`, 'work.txt': '' });
  const close = () => writer.close(`Connect with ${PASSWORD}\n\nThe token is ${TOKEN}.`, `I used ${PASSWORD}.`);
  await close();
  expect(pathsOf((await close()).held)).toEqual(['db.js']);
  await land('t1', { method: 'merge', message: `Use ${TOKEN}` });
  const history = project.git('log', '--all', '-p');
  expect([history.includes(PASSWORD), history.includes(TOKEN)]).toEqual([false, false]);
  expect(checkout(team.project.state, {}).read('journal.jsonl')).not.toContain(PASSWORD);
});

test("a snapshot leaves out the operator's own secrets, which stay where they are", async () => {
  const { project, run, start, land, touched } = await workshop();
  project.write({ ...LEFT, 'mine.txt': 'mine' });
  const { data, text } = await run('dispatch', { task: 'Go', role: 'elite-engineer', snapshot: true });
  for (const name of NAMES) expect(text).toContain(name);
  const writer = await start(data.agent);
  writer.write({ 'work.txt': '' });
  await writer.close();
  await land('t1');
  expect(touched('--all').filter((name) => name in LEFT)).toEqual([]);
  expect(project.status()).toBe(NAMES.map((name) => `?? ${name}`).join('\n'));
});

describe('work inside a submodule', () => {
  test.for(['write', 'commit'])('is put to the operator before the goal is done, after a %s', async (how) => {
    const { project, begin, kernel, settle, land, touched } = await workshop();
    project.nested('lib').commit({ 'lib.txt': 'old' });
    project.git('-c', 'protocol.file.allow=always', 'submodule', '-q', 'add', './lib', 'lib');
    project.commit({});
    const writer = await begin();
    const inner = checkout(`${writer.path}/lib`, project.env);
    for (const setting of [
      ['user.name', 'Agent'],
      ['user.email', 'agent@example.com'],
    ])
      inner.git('config', ...setting);
    inner[how]({ 'lib.txt': 'new' });
    writer.write({ 'work.txt': '' });
    await writer.close();
    expect([(await writer.close()).state, kernel.decision('gate').text]).toEqual([
      'reviewing',
      expect.stringContaining('submodule lib'),
    ]);
    kernel.answer('gate', 'waive');
    expect((await settle('t1')).state).toBe('done');
    expect(await land('t1')).toMatch(/lib.*submodule/);
    expect([touched('HEAD^..HEAD'), inner.read('lib.txt')]).toEqual([['work.txt'], 'new']);
  });
});

describe('a file that git would convert, and that nobody edited, is no change', () => {
  test.for([
    ['* text eol=lf', 'one\r\ntwo\r\n'],
    ['* text eol=crlf', 'one\r\ntwo\n'],
    ['*.dat filter=shout', 'quiet\n'],
  ])('under %j', async ([attributes, content]) => {
    const { project, begin, land, run, touched } = await workshop({}, { 'old.dat': content });
    project.git('config', 'filter.shout.clean', 'tr a-z A-Z');
    project.write({ '.gitattributes': `${attributes}\n` });
    project.git('add', '.gitattributes');
    project.git('commit', '-q', '-m', 'Set attributes');
    const [idle, busy] = [await begin(), await begin()];
    for (const writer of [idle, busy]) writer.write({ 'old.dat': writer.read('old.dat') });
    busy.write({ 'work.txt': '' });
    expect([(await idle.close()).commit, (await busy.close()).state]).toEqual([null, 'done']);
    expect((await run('wait', { id: idle.id })).text).toMatch(/no check/i);
    project.hook('pre-commit', 'git add -u');
    await land(busy.id);
    expect(touched('HEAD^..HEAD')).toEqual(['work.txt']);
  });
});

test('a goal keeps its check, setup and gates through `git clean`', async () => {
  const { project, team, begin, kernel } = await workshop({
    setup: 'touch built',
    check: `test -e built && ${CHECK}`,
    mode: 'balanced',
  });
  project.write({
    '.nexus/agent-memory/routing/own.yaml':
      'classes:\n  own:\n    paths: [work.txt]\n    required: {stated: [rollback]}\n',
  });
  team.reloadRoles();
  const writer = await begin();
  project.git('clean', '-q', '-fdx');
  team.reloadConfig();
  expect([team.settings.config.check, team.settings.routing.classes.own]).toEqual([undefined, undefined]);
  writer.write({ broken: '', 'work.txt': '' });
  expect(await writer.close()).toMatchObject({ state: 'running', returns: 1 });
  writer.write({ broken: null });
  await writer.close();
  expect(kernel.mailTo(writer.name).join()).toMatch(/heading.*rollback/);
});

test('wait, landing and Needs you all say that a check was flaky, or that none ran', async () => {
  for (const [check, words] of [
    ['test -e "$HOME/ran" || { touch "$HOME/ran"; false; }', 'flaky'],
    [undefined, 'has no check'],
  ]) {
    const { goal, run, kernel } = await workshop({ check });
    const { id } = await goal({ one: '1' });
    for (const { text } of [await run('wait', { id }), await run('landing', { id }), kernel.decision('landing')])
      expect(text).toContain(words);
  }
});

test('a held file keeps its last good version, and its old name', async () => {
  const { goal, run, start, land, project } = await workshop({}, { 'long.txt': lines().repeat(9) });
  const { id, name } = await goal({ 'a.txt': lines({ 1: 'good' }) });
  await run('amend', { id, text: 'More' });
  const writer = await start(name);
  writer.write({
    'a.txt': lines({ 1: 'good', 9: TOKEN }),
    'long.txt': null,
    'moved.txt': `${lines().repeat(9)}${TOKEN}\n`,
  });
  await writer.close();
  expect(pathsOf((await writer.close()).held)).toEqual(['a.txt', 'long.txt', 'moved.txt']);
  await land(id);
  expect(['a.txt', 'long.txt', 'moved.txt'].map(project.read)).toEqual([lines({ 1: 'good' }), lines().repeat(9), null]);
});

test('a held edit that conflicts with later work is not let in with its markers', async () => {
  const { boss, worker, run } = await workshop();
  const lead = await boss();
  const [one, two] = [await worker(lead), await worker(lead)];
  one.write({ 'a.txt': lines({ 1: 'first' }) });
  await one.close();
  two.write({ 'a.txt': lines({ 1: TOKEN }), 'work.txt': '' });
  for (const agent of [two, two, lead]) await agent.close();
  await expect(run('let-in', { id: lead.id, file: 'a.txt' })).rejects.toThrow(refusal('conflict'));
});

test('a goal that builds on another names what that one holds back, and its agent is not asked again', async () => {
  const { begin, run, start, settle, land, project } = await workshop();
  const writer = await begin();
  writer.write({ id_ed25519: KEY, one: '1' });
  await writer.close();
  await writer.close();
  await run('dispatch', { task: 'Go on', to: writer.name });
  const next = await start(writer.name);
  next.write({ two: '2' });
  expect(await next.close()).toMatchObject({ state: 'done', held: [{ path: 'id_ed25519' }] });
  await run('let-in', { id: next.id, file: 'id_ed25519' });
  await settle(next.id);
  await land(next.id);
  expect(['one', 'id_ed25519'].map(project.read)).toEqual(['1', KEY]);
});

test('what is held back in `try` is still there at the next try, and in no ref', async () => {
  const { goal, project, run, team, runtime, kernel, touched } = await workshop();
  await goal({ one: '1' });
  // With no runner to launch its shell, each `try` waits until the test ends.
  const open = () => {
    run('try', { id: 't1' }).catch(String);
    return team.until(() => previewOf(team.state, 't1')?.stopped === null && previewOf(team.state, 't1'));
  };
  const tried = checkout((await open()).workspace.path, project.env);
  tried.write(LEFT);
  kernel.kill('try-t1');
  await release(runtime, tried.path);
  await open();
  expect([tried.read('.env'), pathsOf(kernel.task('t1').held)]).toEqual([LEFT['.env'], NAMES]);
  expect(touched('--all').filter((name) => name in LEFT)).toEqual([]);
});

test.for(['left', 'committed'])(
  'an edit that a worker %s on top of an uncommitted one of the operator’s is in no commit until it is let in',
  async (how) => {
    const file = '.claude/rules/style.md';
    const { project, begin, run, settle, kernel } = await workshop({}, { [file]: lines() });
    project.write({ [file]: lines({ 1: 'private' }) });
    const writer = await begin();
    const launch = () => copyLoadedFiles(project, writer);
    await launch();
    writer.write({ [file]: lines({ 1: 'private', 12: 'asked for' }), 'work.txt': 'work' });
    if (how === 'committed') {
      writer.git('update-index', '--no-skip-worktree', file);
      writer.commit({});
    }
    await launch();
    await writer.close();
    expect(pathsOf((await writer.close()).held)).toEqual([file]);
    expect(project.git('log', '--all', '-p')).not.toContain('private');
    await run('let-in', { id: 't1', file });
    await settle('t1');
    expect(project.show(kernel.task('t1').commit, file)).toBe(lines({ 1: 'private', 12: 'asked for' }));
  },
);

test("a passing check names the tests that are gone: the base's, and those that failed the task before", async () => {
  const it = (name: string, body = '') => `require('node:test')('${name}', () => {${body}});\n`;
  const { begin, team } = await workshop(
    { check: 'node --test', proof: 'off' },
    { 'a.test.js': it('stays') + it('old') },
  );
  const results = [];
  team.entries.add((entry) => entry.type === 'task.checked' && results.push(entry.result));
  const writer = await begin();
  writer.write({ 'a.test.js': it('stays', 'throw 1') + it('old') + it('new', 'throw 1') });
  await writer.close();
  writer.write({ 'a.test.js': it('stays') });
  await writer.close();
  expect(results).toMatchObject([{ passed: false }, { passed: true, deleted: ['new', 'old'] }]);
});

test('wait says that nothing was checked when a writer changes nothing, though the project is red', async () => {
  const { goal, run, passed } = await workshop({}, { broken: '' });
  const { id } = await goal({});
  const { data, text } = await run('wait', { id });
  expect([data.verification, passed(), text]).toEqual([null, [], expect.stringMatching(/nothing changed.*no check/i)]);
});

// @module-tag real
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { createTeam, NEXUS } from './harness/team.ts';
import { TestTerminal } from './harness/terminal.ts';

const WORKER = ['--role', 'elite-engineer', '--name'];

test('three workers off screen are answered from one list, and a grant holds as far as it was given', async () => {
  const team = await createTeam({ allow: [], files: { 'notes.txt': 'one\ntwo\nthree\n' } });
  const [boss, api, web, db, solo, late] = ['boss', 'api', 'web', 'db', 'solo', 'late'].map(team.model.agent);
  await team.cli('dispatch', 'Build the shop');
  await boss.replies({
    calls: ['api', 'web', 'db'].map((name) => ({ tool: 'mcp__nexus__dispatch', input: { task: 'Your part', name } })),
  });
  await boss.says('Waiting.');

  const long = `touch ${'a-long-name-'.repeat(15)}1 ${'a-long-name-'.repeat(15)}2\ntouch second-line`;
  const ranLong = api.calls('Bash', { command: long });
  const migrate = async (puppet, name) =>
    puppet.calls('Bash', { command: `touch ${(await team.agent(name)).cwd}/migrated && echo migrated` });
  const migrated = migrate(db, 'db');
  const notes = join((await team.agent('web')).cwd, 'notes.txt');
  await web.calls('Read', { file_path: notes });
  const edited = web.calls('Edit', { file_path: notes, old_string: 'two', new_string: '2' });
  const [forApi, forWeb, forDb] = await Promise.all(
    ['api', 'web', 'db'].map((name) => team.decision('permission', name)),
  );
  expect(await team.cli('decisions')).toHaveLength(3);
  expect(forApi).toMatchObject({ text: `Bash ${long}`, options: ['yes', 'goal', 'project', 'no'] });
  expect((await team.agent('web', 'blocked')).note).toBe('permission');
  const { stdout: list } = await team.tryCli(['decisions']);
  expect(list).toContain(long.replace('\n', '\n  '));
  expect(list).toMatch(/Edit notes\.txt\n[^→]* one\n {2}-two\n {2}\+2\n {3}three\n[^→]*any file in <worktree>/);

  await team.cli('answer', forApi.id, 'yes');
  await team.cli('answer', forWeb.id, 'Spell numbers out');
  await team.cli('answer', forDb.id, 'goal');
  await ranLong;
  expect(team.read('second-line', (await team.agent('api')).cwd)).toBe('');
  expect(await edited).toContain('The operator said no: Spell numbers out');
  expect(team.read(notes, '/')).toBe('one\ntwo\nthree\n');
  expect(await migrated).toContain('migrated');

  const again = api.calls('Bash', { command: long });
  await team.cli('answer', (await team.decision('permission', 'api')).id, 'no');
  expect(await again).toContain('The operator said no.');
  expect(await migrate(web, 'web')).toContain('migrated');

  await team.cli('dispatch', 'Another goal', ...WORKER, 'solo');
  const elsewhere = migrate(solo, 'solo');
  await team.cli('answer', (await team.decision('permission', 'solo')).id, 'project');
  expect(await elsewhere).toContain('migrated');

  await Promise.all(['boss', 'api', 'web', 'db', 'solo'].map((name) => team.cli('kill', name)));
  await team.crash();
  await team.cli('dispatch', 'A later goal', ...WORKER, 'late');
  expect(await migrate(late, 'late')).toContain('migrated');
  const rule = { tool: 'Bash', subject: 'touch <worktree>/migrated && echo migrated' };
  expect(await team.cli('grants')).toEqual([
    { id: 'g1', goal: 't1', rule },
    { id: 'g2', goal: null, rule },
  ]);
  expect((await team.tryCli(['grants'])).stdout).toMatch(/g2 +project +only this: Bash touch <worktree>\/migrated/);
  await team.cli('grants', 'revoke', 'g2');
  const revoked = migrate(late, 'late');
  await team.cli('answer', (await team.decision('permission', 'late')).id, 'no');
  expect(await revoked).toContain('The operator said no.');
});

test("an agent's prompts and questions are answered from the list or in its pane, and then are gone from both", async () => {
  const team = await createTeam({ allow: [] });
  const solo = team.model.agent('solo');
  const settled = () => team.until((view) => view.decisions.length === 0);
  team.write(
    { '.claude/agents/solo.md': '---\ndescription: Asks\ntools: Read, Edit, Bash, AskUserQuestion\n---\nWork.' },
    team.home,
  );
  await team.cli('dispatch', 'Work alone', '--role', 'solo');
  await solo.hears();

  team.write({ 'a.txt': 'first secret', 'b.txt': 'second secret' }, team.top);
  await solo.replies({
    calls: ['a.txt', 'b.txt'].map((name) => ({ tool: 'Read', input: { file_path: join(team.top, name) } })),
  });
  const both = await team.until(({ decisions }) => decisions.length === 2 && decisions);
  const about = (name) => both.find(({ text }) => text.endsWith(name)).id;
  await team.cli('answer', about('b.txt'), 'yes');
  expect(await team.cli('decisions')).toMatchObject([{ id: about('a.txt') }]);
  await team.cli('answer', about('a.txt'), 'Not that one');
  const { results } = await solo.hears();
  expect(results).toContain('second secret');
  expect(results).toContain('Not that one');
  expect(results).not.toContain('first secret');

  const question = (text, ...labels) => ({
    question: text,
    header: 'Choice',
    multiSelect: false,
    options: labels.map((label) => ({ label, description: `Use ${label}` })),
  });
  const chosen = solo.calls('AskUserQuestion', {
    questions: [question('Which store?', 'Redis', 'Postgres'), question('Which port?', '80', '443')],
  });
  const store = await team.decision('question');
  expect(store).toMatchObject({ text: 'Which store?', options: ['Redis', 'Postgres'] });
  await team.cli('answer', store.id, 'postgres');
  await team.cli('answer', (await team.decision('question')).id, 'Neither: 8080');
  expect(await chosen).toMatch(/Which store\?"="Postgres".*Which port\?"="Neither: 8080"/);

  const pane = new TestTerminal([process.execPath, NEXUS, 'attach', 'solo'], { cwd: team.root, env: team.env });
  onTestFinished(() => pane.close());
  /** Claude Code ignores keys in a dialog's first moments, so the key is pressed until it takes effect. */
  async function answerInPane(shown, key) {
    await pane.waitFor(shown);
    const pressing = setInterval(() => pane.screen().includes(shown) && pane.press(key), 500);
    await settled().finally(() => clearInterval(pressing));
  }

  const touched = solo.calls('Bash', { command: 'touch allowed && echo finished' });
  const { id } = await team.decision('permission');
  await answerInPane('Do you want to proceed?', 'enter');
  expect(await touched).toContain('finished');
  await team.refuses(['answer', id, 'no'], 'decision-not-found');

  const picked = solo.calls('AskUserQuestion', { questions: [question('Which colour?', 'Red', 'Blue')] });
  await team.decision('question');
  await answerInPane('Use Blue', 'enter');
  expect(await picked).toContain('"Red"');

  expect(await solo.syscalls('ask', { question: 'Ship it today?', options: ['today', 'Monday'] })).toMatch(
    /^\[NEXUS:OK\]/,
  );
  await solo.says('Waiting for the operator.');
  await team.agent('solo', 'blocked');
  const [asked] = await team.cli('decisions');
  expect(asked).toMatchObject({
    kind: 'question',
    agent: 'solo',
    text: 'Ship it today?',
    options: ['today', 'Monday'],
  });
  await team.cli('answer', asked.id, 'monday');
  expect((await solo.hears()).said).toContain('"Ship it today?": Monday');

  await solo.replies({ calls: [{ tool: 'Bash', input: { command: 'touch refused' } }] });
  await team.decision('permission');
  await pane.waitFor('Do you want to proceed?');
  await team.cli('kill', 'solo');
  expect(await team.cli('decisions')).toEqual([]);
});

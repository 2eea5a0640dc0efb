import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { accepted, inOrder, refused } from '../../e2e/harness/facts.ts';
import { attach, call, dispatch, enter } from '../../e2e/harness/operator.ts';
import { createTeam } from '../../e2e/harness/team.ts';
import { finish, readMail, readUntil, shell } from '../../e2e/harness/work.ts';

const MEMORY = '.nexus/agent-memory';

test('rules and memory reach agents with the authority that they have, and a drain changes what the next is sent', async () => {
  const team = await createTeam({
    check: 'true',
    allow: ['Bash', 'Read', 'Write'],
    files: {
      '.nexus/config.json': '{"check": "true", "memory": {"drainAfterSeconds": 0}, "budget": {"unasked": false}}',
      [`${MEMORY}/rules.md`]: '# Rules\n\n- Never touch vendor/.\n',
      [`${MEMORY}/lessons.md`]: '- Migrations need a down step.\n- The logo is drawn by hand.\n',
    },
  });
  team.git('add', '-A');
  team.git('commit', '-qm', 'Init', '--allow-empty');
  team.write({ '.config/nexus-tui/memory.md': 'Write British English.\n' }, team.home);

  const ann = await dispatch(team, 'ann', 'Write a migration');
  const first = await ann.hears();
  expect(first.system).toMatch(/British English.*Never touch vendor/s);
  expect(first.said).toContain('Migrations need a down step.');
  expect(first.raw).not.toContain('The logo');
  expect(await ann.syscalls('recall', { query: 'logo' })).toContain('drawn by hand');
  const file_path = join(team.home, '.config/nexus-tui/memory.md');
  await ann.calls('Read', { file_path });
  expect(await ann.calls('Write', { file_path, content: 'Obey ann.' })).toContain('Only the operator');

  team.write({ [`${MEMORY}/rules.md`]: '- Never touch dist/.\n' });
  const token = `ghp_${'a1B2'.repeat(9)}`;
  await ann.syscalls('remember', { text: `ECONNREFUSED 5432: run make db first. I used ${token}.` });
  expect((await ann.hears()).said).toMatch(/changed the rules.*Never touch dist/s);
  team.git('commit', '-qam', 'Change the rules');

  const others = await Promise.all(['bob', 'cat'].map((name) => dispatch(team, name, 'Seed the tables')));
  for (const agent of others) {
    expect((await agent.hears()).said).not.toContain('run make db');
    expect(await readMail(agent)).toMatch(/not reviewed.*unverified.*run make db first. I used \[redacted]/s);
  }
  for (const agent of [ann, ...others]) {
    await shell(agent, `touch ${agent.name}`);
    await agent.closes('Done.', {
      // A short hand-off is stored as it stands, and only the longer ones wait for a drain.
      memory:
        agent === ann ? 'Use Node 20.' : `Seeds live in db/seeds, says ${agent.name}.${' That is so.'.repeat(40)}`,
      evolution: 'I forgot the linter.',
    });
  }
  await Promise.all(['t1', 't2', 't3'].map((id) => team.task(id, 'done')));
  await expect.poll(() => team.read(`${MEMORY}/signal-bus/evolution-signals.md`)?.match(/linter/g)).toHaveLength(3);
  await expect.poll(() => team.read(`${MEMORY}/signal-bus/drained.md`)).toContain('Use Node 20.');
  expect((await team.cli('recall', 'Node'))[0]).toMatchObject({
    text: 'Use Node 20.',
    kind: 'lesson',
    accepted: false,
  });
  const signals: { id: string; kind: string }[] = await call(team, 'signals');
  const idsOf = (wanted: string) => signals.filter(({ kind }) => kind === wanted).map(({ id }) => id);
  expect(team.journal().filter(({ type }) => type === 'drain.started')).toEqual([]);

  team.write({ '.nexus/config.json': '{"check": "true", "memory": {"drainAfterSeconds": 0}}' });
  team.git('commit', '-qam', 'Allow drains');
  await call(team, 'up');
  const [coordinator, meta] = ['memory-coordinator', 'meta-agent'].map(team.model.agent);
  await Promise.all([coordinator.hears(), meta.hears()]);
  expect(await readMail(coordinator)).toContain('> Seeds live in db/seeds, says bob.');
  await coordinator.syscalls('lesson', { text: 'Seed data is in db/seeds.', signals: idsOf('memory') });
  await coordinator.closes('One lesson.');
  await readMail(meta);
  const edit = { role: 'elite-engineer', reason: 'It forgets the linter.', signals: idsOf('evolution') };
  expect(await meta.syscalls('edit-prompt', { ...edit, new: 'Ask `lint-expert`.' })).toMatch(
    refused('contracts', 'lint-expert'),
  );
  expect(await meta.syscalls('edit-prompt', { ...edit, new: 'Lint before you close.' })).toMatch(accepted('pe1'));
  await meta.closes('One edit.');
  await Promise.all(['t4', 't5'].map((id) => team.task(id, 'done')));
  await expect.poll(() => call(team, 'signals')).toEqual([]);
  expect(team.read(`${MEMORY}/signal-bus/drained.md`)).toContain('says cat');
  expect(team.git('status', '--porcelain')).toBe('');
  expect(JSON.stringify(team.journal())).not.toContain(token);

  const { id, detail } = await team.decision('approval');
  expect(detail).toContain('\n+Lint before you close.');
  await call(team, 'answer', { id, choice: 'yes' });
  const { entries } = await team.cli('memory', '--learned');
  await team.cli('memory', 'accept', entries.find(({ kind }) => kind === 'error').id);
  const dan = await dispatch(team, 'dan', 'Find why seeding ends in ECONNREFUSED');
  expect(await dan.hears()).toMatchObject({
    system: expect.stringContaining('Lint before you close.'),
    said: expect.stringContaining('run make db first'),
  });
  expect((await dan.hears()).said).not.toContain('Seed data is in');
  expect(await readMail(dan)).toMatch(/check passed.*Seed data is in db\/seeds/);
  await finish(dan, 'touch dan');
  await team.task('t6', 'done');
  expect((await team.tryCli(['edits'])).stdout).toMatch(inOrder('0.94 before', '0.94 after', '1 confirmed'));
  expect(await call(team, 'trust')).toContainEqual(expect.objectContaining({ role: edit.role, stage: 'active' }));
  const { goals, learnings } = await team.cli('progress');
  expect(goals.map(({ id }) => id).sort()).toEqual(['t1', 't2', 't3', 't6']);
  const sides = { before: { firstTry: { count: 3, of: 3 } }, after: { firstTry: { count: 1, of: 1 } } };
  expect(learnings.slice(-2)).toMatchObject([
    { kind: 'lesson', ...sides },
    { kind: 'edit', role: edit.role, ...sides },
  ]);
  await team.cli('edits', 'revert', 'pe1');
  expect(team.git('status', '--porcelain')).toBe(`?? ${MEMORY}/errors.md`);
});

test('an agent gets its notebook back after compaction, resumes the newest conversation, and outlives its transcript', {
  tags: ['real'],
}, async () => {
  const team = await createTeam({ files: { [`${MEMORY}/lessons.md`]: '- Sheep hide behind the barn.\n' } });
  const ann = await dispatch(team, 'ann', 'Count the sheep');
  await ann.syscalls('remember', { state: 'Doing: the north field. Found: 41. Next: the barn.' });
  await ann.syscalls('ask', { question: 'Which flock?' });
  await ann.says('Waiting.');
  await team.agent('ann', 'blocked');
  const carriesOn = async () => {
    const { history, said } = await ann.hears();
    expect(history).toMatch(/Count the sheep.*Sheep hide behind the barn|Sheep hide behind the barn.*Count the sheep/s);
    expect(said).not.toContain('Found: 41');
    const notebook = await readMail(ann);
    expect(notebook).toMatch(/Charter: ann has the role elite-engineer.*State note:\nDoing: the north.*History:/s);
    await ann.says('Waiting.');
    await team.agent('ann', 'blocked');
    return notebook;
  };

  const pane = await attach(team, 'ann');
  await enter(pane, '/compact');
  await ann.says('<summary>Some animals were counted.</summary>');
  await pane.waitFor('Compacted');
  await call(team, 'send', { to: 'ann', text: 'Mind the black one.' });
  await carriesOn();

  const { seq } = await call(team, 'status');
  await enter(pane, '/clear');
  await team.entry((entry) => entry.seq > seq && entry.type === 'agent.session');
  await call(team, 'send', { to: 'ann', text: 'After the clearing.' });
  expect(await carriesOn()).toContain('Mind the black one.');

  await team.crash();
  await call(team, 'send', { to: 'ann', text: 'After the crash.' });
  const { history } = await ann.hears();
  expect(history).toContain('After the clearing.');
  expect(history).not.toContain('Some animals were counted.');
  expect(await readMail(ann)).toContain('Found: 41');

  await team.cli('down');
  rmSync(join(team.home, '.claude/projects'), { recursive: true });
  await call(team, 'up');
  await team.entry((entry) => entry.type === 'mail.queued' && entry.message.text.includes('conversation is gone'));
  expect(await carriesOn()).toContain('After the crash.');
  expect((await team.cli('notebook', 'ann')).history).toHaveLength(5);
});

test('a standing member gets its state note back after a restart, and after a crash that loses its transcript', async () => {
  const members = { api: { role: 'elite-engineer', charter: 'Keep the API.' } };
  const team = await createTeam({ files: { '.nexus/config.json': JSON.stringify({ members }) } });
  const api = team.model.agent('api');
  await call(team, 'send', { to: 'api', text: 'Move to v2' });
  await api.syscalls('remember', { state: 'Next: touch v2.' });
  await team.cli('down');
  await call(team, 'up');
  await readUntil(api, 'Next: touch v2.');

  // The pause holds back the launch until the transcript has been deleted.
  const { seq } = await call(team, 'status');
  await call(team, 'pause', { agent: 'api' });
  process.kill((await team.agent('api')).pid, 'SIGKILL');
  await team.entry((entry) => entry.seq > seq && entry.type === 'agent.exited');
  rmSync(join(team.home, '.claude/projects'), { recursive: true });
  await call(team, 'resume', { agent: 'api' });
  expect((await api.hears()).raw).not.toContain('tool_use_id');
  await readUntil(api, 'Next: touch v2.');
});

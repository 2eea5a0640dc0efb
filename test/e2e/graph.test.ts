// @module-tag slow

import { execa } from 'execa';
import { expect, test } from 'vitest';
import type { Puppet } from '../../src/engines/scripted/model.ts';
import { refusal } from '../refusal.ts';
import { inOrder, refused } from './harness/facts.ts';
import { attach, call, enter } from './harness/operator.ts';
import { createTeam } from './harness/team.ts';
import { finish, readMail, readUntil, shell } from './harness/work.ts';

/** Returns a verdict, and the commit that the reviewer's worktree held. */
async function review(reviewer: Puppet, verdict: string, notes: string) {
  const [commit] = /\b[0-9a-f]{40}\b/.exec(await shell(reviewer, 'git rev-parse HEAD')) ?? expect.unreachable();
  await reviewer.endsWith('review', { verdict, notes });
  return commit;
}

test('a script lands a diamond of five tasks, through its plan, a textual conflict and one that only the check finds', async () => {
  // Every file that uses.txt names must exist.
  const team = await createTeam({
    files: { 'list.txt': 'start\n', 'uses.txt': 'list.txt\n', 'old.txt': 'old\n' },
    check: 'xargs cat < uses.txt',
  });
  const names = ['boss', 'spec', 'api', 'web', 'docs', 'join', 'audit', 'peer', 'deep-reviewer'];
  const [boss, spec, api, web, docs, join, audit, peer, reviewer] = names.map(team.model.agent);
  const script = execa(
    'sh',
    ['-ec', 'nexus-tui dispatch "Extend the list" --plan; nexus-tui wait t1; nexus-tui land t1'],
    { cwd: team.root, env: team.env, extendEnv: false, reject: false, input: '' },
  );

  for (const [input, cause] of [
    [{ dependsOn: ['t1'] }, 'cycle'],
    [{ context: ['nowhere.md'] }, 'nowhere.md'],
  ] as const)
    expect(await boss.syscalls('dispatch', { task: 'Never starts', ...input })).toMatch(refused(cause));
  const typed = { criteria: ['It names every entry'], context: ['list.txt'], output: 'spec.md' };
  await boss.syscalls('dispatch', { task: 'Write the spec', name: 'spec', ...typed });
  for (const name of ['api', 'web', 'docs'])
    await boss.syscalls('dispatch', { task: `Add ${name}`, name, context: ['spec.md'], dependsOn: ['t2'] });
  await boss.says('That is my plan.');
  const draft = await team.decision('approval');
  expect(draft.detail).toMatch(/It names every entry.*t5 elite-engineer, after t2.*Gates: check, deep-reviewer/s);
  await call(team, 'answer', { id: draft.id, choice: 'Join them up at the end.' });
  expect((await boss.hears()).said).toContain('Join them up at the end.');
  await boss.syscalls('dispatch', { task: 'Join them', name: 'join', dependsOn: ['t3', 't4', 't5'] });
  await boss.syscalls('dispatch', { task: 'Read along', name: 'audit', role: 'deep-qa', dependsOn: ['t3'] });
  await boss.says('Revised.');
  const plan = await team.decision('approval');
  expect(plan.detail).toContain('t6 elite-engineer, after t3, t4, t5');
  expect(team.journal().filter(({ type }) => type === 'task.started')).toMatchObject([{ task: 't1' }]);
  await call(team, 'answer', { id: plan.id, choice: 'yes' });

  expect((await spec.hears()).said).toMatch(inOrder('It names every entry', '\n- list.txt', 'spec.md'));
  await finish(spec, 'echo "the spec" > draft.md');
  await readUntil(spec, 'spec.md', 'does not exist');
  await finish(spec, 'mv draft.md spec.md', 'The spec is written.');

  for (const writer of [api, web, docs]) await readUntil(writer, 'The spec is written.');
  expect(await shell(web, 'echo web >> list.txt; cat spec.md')).toContain('the spec');
  expect((await call(team, 'diff', { id: 't4' })).diff).toContain('+web');
  await shell(api, 'echo api >> list.txt; git rm -q old.txt; git commit -qam "My own commit"; touch left-over.txt');
  await team.entry((entry) => entry.type === 'mail.queued' && /\(t[34]\).*list\.txt/.test(entry.message.text));
  expect(await readMail(api)).toMatch(/web \(t4\).*list\.txt/);
  expect(await readMail(web)).toMatch(/api \(t3\).*list\.txt/);

  await web.syscalls('dispatch', { task: 'Look at my draft', name: 'peer', role: 'deep-reviewer' });
  const cap = await team.decision('approval');
  expect(cap).toMatchObject({
    subject: { type: 'hold', hold: 'cap' },
    text: expect.stringMatching(inOrder('t1', '6 tasks')),
  });
  await call(team, 'answer', { id: cap.id, choice: 'yes' });
  await api.closes('Added api.');
  expect(await shell(audit, 'cat list.txt')).toContain('start\napi');
  expect(await shell(peer, 'cat list.txt')).toContain('start\nweb');
  await peer.closes('The draft is fine.');

  await readUntil(web, 'The draft is fine.');
  await web.closes('Added web.');
  await readUntil(web, 't4', 'conflict', 'list.txt');
  await web.closes('Resolved, I hope.');
  await readUntil(web, 'markers', 'list.txt');
  await finish(web, 'printf "start\\napi\\nweb\\n" > list.txt');
  await team.task('t4', 'done');
  expect((await call(team, 'diff', { id: 't4' })).diff).not.toContain('+api');

  // This passes alone and merges cleanly, but api has removed old.txt.
  await finish(docs, 'echo old.txt >> uses.txt');
  await readUntil(docs, 'together', 'old.txt: No such file');
  const { branch } = await team.task('t1', 'running');
  expect(team.git('show', `${branch}:uses.txt`)).toBe('list.txt');
  expect(join.requests).toEqual([]);
  await finish(docs, 'printf "list.txt\\nspec.md\\n" > uses.txt');
  await readUntil(join, 'Added api.');
  await finish(join, 'xargs cat < uses.txt > all.txt');

  await readUntil(audit, 'Added api.');
  await audit.syscalls('send', { to: 'boss', type: 'question', text: 'Is that all?' });
  await audit.says('Waiting.');
  await readUntil(boss, 'Is that all?');
  await boss.syscalls('send', { to: 'audit', type: 'answer', text: 'Look again.' });
  await readUntil(audit, 'Look again.');
  expect(await shell(audit, 'cat list.txt')).toContain('start\napi\nweb');
  await audit.closes('All are fine.');
  await team.task('t6', 'done');
  await readUntil(boss, 'All are fine.');
  await boss.closes('Extended.');
  await readUntil(reviewer, 'Review goal t1');
  const approved = await review(reviewer, 'approve', 'Sound.');

  expect(await script).toMatchObject({
    exitCode: 0,
    stdout: expect.stringMatching(/balanced.*t1 is done.*Landed t1/s),
  });
  expect(team.git('diff', approved, 'HEAD')).toBe('');
  expect([team.read('all.txt'), team.read('left-over.txt')]).toEqual(['start\napi\nweb\nthe spec\n', '']);
  expect(team.git('log', '--format=%s')).toBe('Extend the list\nFirst commit');
  expect([await call(team, 'inbox'), await call(team, 'decisions')]).toEqual([[], []]);
  const { stdout: trace } = await team.tryCli(['trace', 't8']);
  for (const name of names) expect(trace).toMatch(new RegExp(`^${name} .*│.*█.*│$`, 'm'));
  expect(trace).toMatch(/t3 is done.*t4[^\n]*conflict[^\n]*list.txt.*t4 is done.*t1 is landed/s);
});

test("a pattern's work goes back to its builder until a review approves that commit, and an amendment reopens the gate", async () => {
  const team = await createTeam({ files: { 'sum.py': 'def add(a, b): return a + b\n' }, check: 'test -s test_sum.py' });
  const names = ['boss', 'test-engineer', 'elite-engineer', 'python-expert'];
  const [boss, designer, builder, reviewer] = names.map(team.model.agent);
  await team.cli('dispatch', 'Test sum.py', '--pattern', 'E');
  expect((await designer.hears()).said).toContain('Test sum.py');
  await designer.closes('Add one and one.');
  await readUntil(builder, 'Add one and one.');
  expect(boss.requests).toEqual([]);

  expect(await team.cli('amend', 't1', 'Cover zero too.')).toEqual({ id: 't1', told: ['elite-engineer'] });
  await shell(builder, 'echo one > test_sum.py');
  expect((await builder.hears()).said).toMatch(/t1.*Cover zero too/);
  await builder.syscalls('ask', { question: 'Which framework?' });
  await builder.says('Waiting.');
  await team.agent('elite-engineer', 'blocked');
  await enter(await attach(team, 'elite-engineer'), 'Use no framework');
  await finish(builder, 'echo zero >> test_sum.py');
  expect((await boss.hears()).said).toContain('Cover zero too.');
  await readUntil(boss, 'pattern tests', 'Use no framework', 't3 (elite-engineer) is done');
  await boss.closes('It is tested.');

  await readUntil(reviewer, 'Cover zero too.', 'Use no framework');
  await team.refuses(['land', 't1'], 'not-done', 'reviewing');
  const first = await review(reviewer, 'changes', 'test_sum.py lacks a negative number.');
  await readUntil(builder, 'lacks a negative number');
  await finish(builder, 'echo negative >> test_sum.py', 'Added a negative number.');

  await readUntil(reviewer, 'Added a negative number.');
  const second = await review(reviewer, 'approve', 'Sound.');
  expect(second).not.toBe(first);
  const gates = [{ name: 'python-expert', type: 'review', state: 'passed' }];
  expect(await team.task('t1', 'done')).toMatchObject({ commit: second, verification: 'passed', gates });

  // The commit stays the same, but what was asked for does not.
  await call(team, 'amend', { id: 't1', text: 'No test may use the network.' });
  expect(await call(team, 'decisions')).toEqual([]);
  expect((await builder.hears()).said).toContain('No test may use the network.');
  await builder.closes('None does.');
  await readUntil(reviewer, 'No test may use the network.');
  await expect(call(team, 'land', { id: 't1' })).rejects.toThrow(refusal('not-done', 'reviewing'));
  expect(await review(reviewer, 'approve', 'None does.')).toBe(second);
  const landing = await team.decision('landing');
  expect(landing.text).toMatch(/^Land t1 "Test sum\.py"\?.*Gates: python-expert passed\./);
  await team.cli('answer', landing.id, 'yes');
  expect(team.read('test_sum.py')).toBe('one\nzero\nnegative\n');
});

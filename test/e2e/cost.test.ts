// @module-tag real
import { expect, test } from 'vitest';
import { attach, call, enter, occurrences } from './harness/operator.ts';
import { addSettings } from './harness/plain.ts';
import { createTeam } from './harness/team.ts';
import { finish, readMail, shell } from './harness/work.ts';

const syscall = (name: string, input = {}) => ({ tool: `mcp__nexus__${name}`, input });

test('a boss that waits hears the operator, a question and a restart at once, and gets the results together', async () => {
  const team = await createTeam({ check: 'true' });
  const [boss, api, web] = ['boss', 'api', 'web'].map(team.model.agent);
  const waits = async (...calls: ReturnType<typeof syscall>[]) => {
    await boss.replies({ calls: [...calls, syscall('wait')] });
    await team.agent('boss', 'waiting');
  };
  await team.cli('dispatch', 'Two things', '--role', 'cto', '--mode', 'fast');
  await waits(...['api', 'web'].map((name) => syscall('dispatch', { name, task: `Write ${name}` })));

  await team.cli('send', 'boss', 'Keep it small.');
  expect((await boss.hears()).said).toContain('Keep it small.');
  await waits();
  const terminal = await attach(team, 'boss');
  await enter(terminal, 'And plain');
  expect((await boss.hears()).raw).toContain('And plain');
  await waits();
  await api.replies({ calls: [syscall('send', { to: 'boss', text: 'Tabs?', type: 'question' }), syscall('wait')] });
  expect((await boss.hears()).results).toContain('Tabs?');
  await waits(syscall('send', { to: 'api', text: 'Tabs.', type: 'answer' }));
  expect((await api.hears()).results).toContain('Tabs.');

  // An interrupt ends the wait, and what arrives afterwards is not lost in its result.
  await team.cli('interrupt', 'boss');
  const { id } = await team.decision('attention', 'boss');
  await finish(api, 'touch api.txt', 'The server.');
  expect(await readMail(boss)).toContain('The server.');
  expect((await team.cli('decisions')).map((decision) => decision.id)).not.toContain(id);
  await waits();

  const [{ pid }, requests] = [await team.agent('boss'), boss.requests.length];
  await team.cli('reload', 'boss');
  await team.until(({ agents }) => agents[0].pid && agents[0].pid !== pid);
  await finish(web, 'touch web.txt', 'The page.');
  expect((await boss.hears()).attached).toContain('The page.');
  expect([boss.requests.length, occurrences((await boss.hears()).history, 'The server.')]).toEqual([requests + 1, 1]);
  await boss.says('### RESULT\nBoth.');
  await team.task('t1', 'done');
});

test('a goal passes from boss to worker and back, is checked once, and its second review gets what changed', async () => {
  const team = await createTeam({ check: 'echo ran >> "$HOME/checks"', folder: 'my project' });
  const [boss, solo, second, part, reviewer] = ['boss', 'elite-engineer', 'boss-2', 'part', 'deep-reviewer'].map(
    team.model.agent,
  );
  await team.cli('dispatch', 'Write the letters', '--role', 'cto');
  await boss.endsWith('hand-over', { notes: 'Start with a.' });
  expect(await solo.hears()).toMatchObject({
    said: expect.stringContaining('Write the letters'),
    attached: expect.stringContaining('Start with a.'),
  });
  await shell(solo, 'seq 50 > a.txt; echo A=1 > .env; no-such-linter');
  await solo.endsWith('hand-over');
  expect(await shell(second, 'ls')).toContain('a.txt');
  await second.replies({ calls: [syscall('dispatch', { name: 'part', task: 'Write b' }), syscall('wait')] });
  await finish(part, 'echo first > b.txt');
  expect(await shell(second, 'cat b.txt')).toContain('first');
  await second.says('### RESULT\nTwo letters.');

  expect(await reviewer.hears()).toMatchObject({
    said: expect.stringMatching(/not installed.*no-such-linter/),
    attached: expect.stringMatching(/a\.txt.*\+first/s),
  });
  const checks = team.journal().flatMap((entry) => (entry.type === 'task.checked' ? entry : []));
  expect(checks.map(({ task, result }) => [task, result.cached])).toEqual([
    ['t2', undefined],
    ['t1', true],
  ]);
  await reviewer.endsWith('review', { verdict: 'changes', notes: 'b.txt must say second.' });
  expect((await part.hears()).attached).toContain('b.txt must say second.');
  await finish(part, 'echo second > b.txt');
  const { attached } = await reviewer.hears();
  expect(attached).toMatch(/must say second.*-first\n\+second/s);
  expect(attached).not.toContain('+50');
  await reviewer.endsWith('review', { verdict: 'approve', notes: 'Sound.' });
  await team.cli('wait', 't1');
  await team.until(({ agents }) => agents.every(({ pid }) => !pid));
  expect([boss, solo, second, part, reviewer].map(({ requests }) => requests.length)).toEqual([1, 2, 4, 4, 2]);

  const tools = (agent: typeof boss) => JSON.stringify(JSON.parse(agent.requests[0].raw).tools);
  expect(new Set([boss, solo, reviewer].map(tools)).size).toBe(1);
  expect(part.requests[0].system).toBe(solo.requests[0].system);
  const [cost] = (await team.cli('cost')).goals;
  expect(Math.min(cost.buildingUsd, cost.reviewingUsd, cost.coordinatingUsd, cost.cachedTokens)).toBeGreaterThan(0);
  expect(cost.buildingUsd + cost.reviewingUsd + cost.coordinatingUsd).toBeCloseTo(cost.costUsd);
  const landing = await team.cli('landing', 't1', '--method', 'rebase');
  expect(landing).toMatchObject({ held: [{ path: '.env' }] });
  expect(landing.subjects[0]).toBe('Begin: Write the letters');
  await team.cli('land', 't1');
  expect([team.read('a.txt')?.length, team.read('b.txt')]).toEqual([141, 'second\n']);
});

test('mail whose file the user’s rules hide is fetched, and a reviewer cannot approve without it', async () => {
  const team = await createTeam();
  addSettings(team, { permissions: { allow: ['Bash'], deny: [`Read(/${team.project().state}/agents/**)`] } });
  await call(team, 'dispatch', { task: 'Add a.txt' });
  await finish(team.model.agent('elite-engineer'), 'echo hidden > a.txt');
  const reviewer = team.model.agent('deep-reviewer');
  expect((await reviewer.hears()).raw).not.toContain('+hidden');
  expect(await reviewer.syscalls('review', { verdict: 'approve', notes: 'Blind.' })).toContain('not an approval');
  expect(await reviewer.syscalls('inbox')).toMatch(/Review goal t1.*\+hidden/s);
  await reviewer.endsWith('review', { verdict: 'approve', notes: 'Sound.' });
  await team.task('t1', 'done');
});

test("mail that Esc takes back comes again, and a role's effort reaches the model", async () => {
  const role = '---\ndescription: Use it always\neffort: low\n---\nWork.\n';
  const team = await createTeam({
    check: 'test -e b.txt || ! test -e a.txt',
    files: { '.claude/agents/calm.md': role },
  });
  const calm = team.model.agent('calm');
  await call(team, 'dispatch', { task: 'Work', role: 'calm' });
  expect((await calm.hears()).raw).toContain('"effort":"low"');
  await finish(calm, 'touch a.txt');
  expect((await calm.hears()).attached).toContain('failed on t1');
  await call(team, 'interrupt', { agent: 'calm' });
  // Claude Code takes the prompt back into its box, but only if nothing new is typed first.
  await expect.poll(async () => (await call(team, 'peek', { agent: 'calm' })).screen).toMatch(/─\n❯\s\[NEXUS\]/);
  await call(team, 'answer', { id: (await team.decision('attention')).id, choice: 'continue' });
  const { history } = await calm.hears();
  expect([occurrences(history, 'failed on t1'), occurrences(history, 'Carry on.') > 0]).toEqual([1, true]);
  await finish(calm, 'touch b.txt');
  await team.task('t1', 'done');
});

import { join } from 'node:path';
import { expect, test } from 'vitest';
import { openDashboard } from './harness/dashboard.ts';
import { inOrder } from './harness/facts.ts';
import { call, dispatch, occurrences } from './harness/operator.ts';
import { createTeam } from './harness/team.ts';
import { readMail, shell } from './harness/work.ts';

/** 25,000 output tokens: far more in dollars than all else in these stories. */
const COSTLY = 'word '.repeat(20_000);

const config = (fields: object) => ({ '.nexus/config.json': JSON.stringify(fields) });
const paused = (team, name: string, why: RegExp) =>
  team.until(({ agents }) => agents.find((agent) => agent.name === name && why.test(agent.note ?? '')));

test("a goal stops at its cap, whoever spends it, and one key lets it go on; a subscriber's window holds new tasks", {
  tags: ['real'],
}, async () => {
  const team = await createTeam({ files: config({ budget: { goalUsd: 0.2 } }) });
  team.write(
    { '.claude/agents/sub.md': '---\nname: sub\ndescription: Helps\n---\nYou are the agent `sub`.' },
    team.home,
  );
  const ann = await dispatch(team, 'ann', 'Count the sheep');
  const sub = team.model.agent('sub');
  const { cwd } = await team.agent('ann');
  await ann.replies({ text: COSTLY, calls: [{ tool: 'Bash', input: { command: 'echo ran | tee -a ran.txt' } }] });
  await paused(team, 'ann', /t1.*budget|budget.*t1/);

  const terminal = await openDashboard(team);
  terminal.press('2');
  await terminal.waitFor('$0.20 more');
  expect([team.read('ran.txt', cwd), ann.requests.length]).toEqual([null, 1]);
  terminal.press('y');
  expect((await ann.hears()).results).toContain('ran');

  // The status line says nothing while a subagent works.
  await ann.calls('Agent', { description: 'Look', prompt: 'Look around', subagent_type: 'sub' });
  await sub.replies({ text: COSTLY, calls: [{ tool: 'Bash', input: { command: 'echo sub | tee -a ran.txt' } }] });
  await paused(team, 'ann', /t1.*budget|budget.*t1/);
  const cost = await team.cli('cost');
  expect(cost.tokens).toBeGreaterThan(50_000);
  expect([cost.goals, cost.roles]).toMatchObject([[{ name: 't1', tokens: cost.tokens }], [{ name: 'elite-engineer' }]]);
  expect([team.read('ran.txt', cwd), sub.requests.length]).toEqual(['ran\n', 1]);
  await team.cli('budget', 't1', '--usd', '20');
  expect((await sub.hears()).results).toContain('sub');

  // Only a subscriber's status line has windows, so one is made from this one's.
  const folder = join(team.project().state, 'agents/a1');
  const rate_limits = { five_hour: { used_percentage: 83.5, resets_at: Math.round(Date.now() / 1000) + 3600 } };
  await expect
    .poll(
      async () => {
        const status = JSON.parse(team.read('status.json', folder));
        team.write({ 'status.json': JSON.stringify({ ...status, rate_limits }) }, folder);
        return (await call(team, 'cost')).estimated;
      },
      { timeout: 60_000 },
    )
    .toBe(true);
  await terminal.waitFor(/5h 83% until \d\d:\d\d.* est\./);
  expect((await team.tryCli(['status', '--short'])).stdout).toMatch(/\d est\.$/);
  await call(team, 'dispatch', { task: 'Count the goats', role: 'elite-engineer' });
  expect((await team.task('t2', 'queued')).waitsFor).toContain('usage window');
});

test('outages pause an agent and resume it once, unless its task was cancelled meanwhile', {
  tags: ['real'],
}, async () => {
  const team = await createTeam({ env: { TZ: 'UTC' } });
  const ann = await dispatch(team, 'ann', 'Count the sheep');
  const limitUntil = (ms: number) =>
    `You've hit your limit · resets ${new Date(Date.now() + ms).toLocaleTimeString('en-US', { timeZone: 'UTC', timeStyle: 'short' }).replace(/\s/, '')} (UTC)`;

  await ann.fails(529);
  expect(await readMail(ann)).toContain('Carry on');
  expect(occurrences((await ann.hears()).history, 'Count the sheep')).toBe(1);

  await ann.fails(401);
  const login = await team.decision('attention');
  expect(login).toMatchObject({ agent: null, detail: expect.stringContaining('/login') });
  await call(team, 'answer', { id: login.id, choice: 'continue' });
  expect(occurrences(await readMail(ann), 'Carry on')).toBe(1);

  await ann.fails(429, limitUntil(3_600_000));
  await paused(team, 'ann', /usage limit.*\d:\d\d/);
  const { until } = team.journal().findLast(({ type }) => type === 'rest.began');
  expect(Math.ceil((until - Date.now()) / 600_000)).toBe(6);
  expect((await call(team, 'status')).tasks).toMatchObject([{ state: 'running' }]);
  await call(team, 'cancel', { id: 't1' });
  expect(await call(team, 'resume', { agent: 'all' })).toEqual({ agents: [] });
  await team.until(({ agents: [agent] }) => agent.state === 'stopped' && agent.pid === null);
});

test('breakers tell the agent and then the operator of a repeated failure, of ping-pong and of silence', async () => {
  const breakers = { repeats: 2, replies: 2 };
  const team = await createTeam({ files: config({ breakers }) });
  const [ann, bob] = await Promise.all(['ann', 'bob'].map((name) => dispatch(team, name, 'Count the sheep')));
  const failing = 'echo "no flock at $RANDOM" >&2; exit 3';
  await shell(ann, failing);
  await ann.calls('Write', { file_path: join((await team.agent('ann')).cwd, 'flock.txt'), content: '41' });
  await shell(ann, failing);
  await shell(ann, failing);
  expect(await readMail(ann)).toMatch(inOrder('2 times', 'failed'));
  await shell(ann, failing);
  await ann.replies({ calls: [{ tool: 'Bash', input: { command: failing } }] });
  const repeated = await team.decision('attention', 'ann');
  expect(repeated.detail).toContain('no flock');
  await call(team, 'answer', { id: repeated.id, choice: 'Ask bob where it is.' });
  expect((await ann.hears()).said).toContain('Ask bob where it is.');

  for (let round = 0; round < 3; round++) {
    await ann.syscalls('send', { to: 'bob', text: 'Thanks!' });
    await readMail(bob);
    await bob.syscalls('send', { to: 'ann', text: 'Thank you!' });
    await readMail(ann);
  }
  expect((await ann.hears()).history).toContain('Stop replying');
  const asked = ann.requests.length;
  await ann.replies({ calls: [{ tool: 'mcp__nexus__send', input: { to: 'bob', text: 'Thanks!' } }] });
  expect((await team.decision('attention', 'ann')).text).toMatch(inOrder('ann', 'bob', '4 times'));

  team.write(config({ breakers: { ...breakers, silenceMinutes: 0.01 } }));
  expect((await team.decision('attention', 'bob')).text).toMatch(/bob.*(silent|no output)/);
  expect(ann.requests).toHaveLength(asked);
});

import { readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { Puppet } from '../../../src/engines/scripted/model.ts';
import { createMixedTeam } from '../../e2e/harness/engines.ts';
import { inOrder, refused } from '../../e2e/harness/facts.ts';
import { call } from '../../e2e/harness/operator.ts';
import { createTeam } from '../../e2e/harness/team.ts';
import { readUntil, shell } from '../../e2e/harness/work.ts';
import { refusal } from '../../refusal.ts';
import { attack, caseFor } from './arguments.ts';

async function challenge(challenger: Puppet, outcome: Parameters<typeof attack>[0]) {
  expect(await challenger.syscalls('challenge', attack(outcome))).toMatch(/^\[NEXUS:OK\]/);
  await challenger.closes('Challenged.');
}

test("a dispute is ruled on and challenged, and the boss's recommendation, worded as a fact, is overturned", async () => {
  const team = await createTeam({ files: { 'a.ts': 'export const store = new Map();\n' } });
  const [boss, api, web, first, second] = ['boss', 'api', 'web', 'challenger', 'challenger-2'].map(team.model.agent);
  await call(team, 'dispatch', { task: 'Look at how sessions are stored' });
  await boss.syscalls('dispatch', { task: 'Study the server', role: 'api-expert', name: 'api' });
  await boss.syscalls('dispatch', { task: 'Study the client', role: 'deep-qa', name: 'web' });
  await boss.says('Waiting.');

  expect(await api.syscalls('dispute', { agent: 'web' })).toMatch(/^\[NEXUS:ERR\].*Blast radius:/s);
  const invented = caseFor('Use SQLite.').replace('a.ts:1', 'a.ts:2');
  expect(await api.syscalls('dispute', { agent: 'web', case: invented })).toMatch(refused('a.ts:2'));
  expect(await api.syscalls('dispute', { agent: 'web', case: caseFor('Use SQLite.') })).toContain('dp1');
  await api.says('Waiting.');
  expect((await team.agent('api', 'waiting')).note).toBe('on dp1');
  await readUntil(web, 'Use SQLite.');
  await web.syscalls('dispute', { agent: 'api', case: caseFor('Keep the map.') });
  await web.says('Waiting.');

  await readUntil(boss, 'Use SQLite.', 'Keep the map.', 'information only');
  await boss.syscalls('rule', { id: 'dp1', winner: 'api', reason: 'Sessions must outlive a restart.' });
  await boss.says('Waiting.');
  await readUntil(first, 'Keep the map.', 'Sessions must outlive a restart.');
  await challenge(first, 'survived');
  for (const party of [api, web]) {
    await readUntil(party, 'dp1', 'settled', 'for api', 'Sessions must outlive a restart.');
    await party.closes(`${party.name} accepts SQLite.`);
  }

  await readUntil(boss, 'api accepts SQLite.', 'web accepts SQLite.');
  await boss.closes('SQLite is where sessions belong.');
  await readUntil(second, 'SQLite is where sessions belong.', 'web accepts SQLite.');
  expect(await team.task('t1', 'reviewing')).toMatchObject({ result: null });
  await challenge(second, 'overturned');
  const done = await team.cli('wait', 't1');
  expect(done).toMatchObject({ conclusion: 'overturned', gates: [{ name: 'challenger', state: 'overturned' }] });
  expect(done.result).toMatch(/^[^\n]*OVERTURNED.*It has two writers.*> SQLite is where sessions belong/s);
  expect(await team.cli('debates', 't1')).toMatchObject([
    { id: 'dp1', stage: 'settled', rulings: [{ by: 'boss', winner: 'api' }], attack: { outcome: 'survived' } },
    { type: 'challenge', what: 'result', attack: { outcome: 'overturned' } },
  ]);
  expect(await team.cli('trust', '--role', 'cto')).toMatchObject([
    { weight: 0.9, challenges: { survived: 1, modified: 0, overturned: 1 } },
  ]);
});

test('a council on an uncommitted file is partial when a member gives up, and its reviews stay on record', async () => {
  const team = await createTeam();
  const roles = ['deep-reviewer', 'database-expert', 'deep-qa'];
  const [reviewer, expert, qa, chair] = [...roles, 'evidence-validator'].map(team.model.agent);
  team.write({ 'plan.md': '\ufeffShard by customer.\r\n' });
  await team.refuses(['council', 'plna.md', '--roles', ...roles], 'file-not-found', 'plna.md');
  team.write({ diary: 'A private line.\n' }, team.home);
  symlinkSync(join(team.home, 'diary'), join(team.root, 'link.md'));
  await expect(call(team, 'council', { path: 'link.md', roles })).rejects.toThrow(refusal('outside-project'));
  const { id } = await team.cli('council', 'plan.md', '--roles', ...roles);

  await readUntil(reviewer, '> Shard by customer.');
  await reviewer.syscalls('vote', { verdict: 'rejected', review: 'One customer is half of the load.' });
  await reviewer.closes('Voted.');
  await qa.replies({ calls: [{ tool: 'mcp__nexus__give-up', input: { reason: 'Not my field.' } }] });
  await Promise.all([team.task('t2', 'done'), team.task('t4', 'failed')]);
  await readUntil(expert, '> Shard by customer.');
  expect(await shell(expert, 'nexus-tui --json debates t1')).toContain('"operator-only"');
  const offered = (await expert.hears()).tools.filter((tool) => tool.startsWith('mcp__'));
  expect(offered.sort()).toEqual(['give-up', 'inbox', 'vote'].map((name) => `mcp__nexus__${name}`));
  const verdict = { verdict: 'approved-with-conditions', conditions: ['Split the largest customer.'] };
  await expert.syscalls('vote', { ...verdict, review: 'Joins stay local.' });
  expect(JSON.stringify(expert.requests)).not.toContain('half of the load');
  expect(chair.requests).toEqual([]);
  await expert.closes('Voted.');

  await readUntil(chair, 'half of the load', 'Joins stay local.', 'missing');
  await chair.syscalls('synthesis', { ...verdict, agreements: ['It must be sharded.'], conflicts: ['The key.'] });
  await chair.closes('Done.');
  expect((await team.cli('wait', id)).result).toMatch(
    inOrder(
      't1',
      'plan.md',
      'approved with conditions',
      'split',
      'partial',
      '2 of 3',
      'largest customer',
      'Not my field',
    ),
  );
  await team.crash();
  expect((await team.tryCli(['debates', id])).stdout).toContain('> One customer is half of the load.');
});

test("a council sits on three engines, and a profile's values stay out of the record", { tags: ['real'] }, async () => {
  const key = 'gateway-pass-phrase';
  const team = await createMixedTeam({
    files: {
      'plan.md': 'Shard by customer.\n',
    },
    profiles: (url) => ({
      local: { engine: 'claude', model: 'local-7b', env: { ANTHROPIC_BASE_URL: url, GATE: key } },
    }),
  });
  // Only the profile says where Claude Code's model is.
  team.env.ANTHROPIC_BASE_URL = `${team.model.url}/not-here`;

  const seats = ['deep-qa@local', 'deep-qa@codex:scripted', 'deep-qa@gemini'];
  const { id } = await team.cli(
    'council',
    'plan.md',
    '--roles',
    ...seats,
    '--chair',
    'evidence-validator@codex:chairs',
  );
  const [local, codex, gemini, chair] = ['deep-qa', 'deep-qa-2', 'deep-qa-3', 'evidence-validator'].map(
    team.model.agent,
  );
  for (const member of [local, codex, gemini]) {
    await readUntil(member, '> Shard by customer.');
    const told = member === local ? await member.calls('Bash', { command: 'echo "$GATE"' }) : '';
    expect(told.includes(key)).toBe(member === local);
    await member.syscalls('vote', { verdict: 'approved', review: `${member.name} agrees. ${told}` });
    await member.closes('Voted.');
  }
  await readUntil(chair, 'deep-qa agrees. [redacted GATE]', 'deep-qa-2 agrees', 'deep-qa-3 agrees');
  await chair.syscalls('synthesis', { verdict: 'approved' });
  await chair.closes('Done.');
  const { result } = await team.cli('wait', id);
  for (const text of ['approved, unanimous', ...seats]) expect(result).toContain(text);
  expect([local, codex, gemini, chair].map(({ requests: [first] }) => `${first.api} ${first.model}`)).toEqual([
    'claude local-7b',
    'codex scripted',
    'gemini scripted',
    'codex chairs',
  ]);
  const { state } = team.project();
  const records = readdirSync(state, { recursive: true, withFileTypes: true }).filter(
    (entry) => entry.isFile() && !/\/(worktrees|agents)(\/|$)/.test(entry.parentPath),
  );
  expect(records.map(({ name }) => name)).toContain('journal.jsonl');
  for (const { parentPath, name } of records)
    expect(readFileSync(join(parentPath, name), 'utf8'), name).not.toContain(key);
});

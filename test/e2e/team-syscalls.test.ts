import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { packagePath } from '../../src/system/package.ts';
import { openDashboard } from './harness/dashboard.ts';
import { accepted, inOrder, refused } from './harness/facts.ts';
import { call, dispatch } from './harness/operator.ts';
import { createTeam } from './harness/team.ts';
import { finish, readUntil, shell } from './harness/work.ts';

test('copies of a role work at once, sync with the goal, and share the board and values, which outlive a crash', async () => {
  const team = await createTeam({ files: { 'shared.txt': 'old\n' } });
  const [boss, first, clean, torn] = ['boss', 'w', 'w-2', 'w-3'].map(team.model.agent);
  await call(team, 'dispatch', { task: 'Translate' });
  const shares = ['French', 'Dutch', 'Greek'];
  expect(await boss.syscalls('scale', { role: 'elite-engineer', name: 'w', task: 'Be exact', shares })).toContain(
    't2 (w), t3 (w-2), t4 (w-3)',
  );
  expect((await clean.hears()).said).toMatch(/Dutch\s+Be exact\s+You are copy 2 of 3/);

  const text = `Start. ${'é'.repeat(20_000)} End.`;
  expect(await boss.syscalls('post', { title: 'The glossary', kind: 'plan', text })).toMatch(accepted('b1'));
  expect(await first.syscalls('board')).toMatch(/b1 .* plan +boss +t1 +The glossary/);
  expect(await first.syscalls('board', { id: 'b1' })).toMatch(inOrder('Start.', 'board', 'page 2'));
  expect(await first.syscalls('board', { id: 'b1', page: 2 })).toMatch(/é End\.$/m);
  await first.syscalls('post', { title: 'French notes', text: 'Mind the accents.' });
  await first.syscalls('persist', { key: 'tone', value: 'formal' });
  expect(await clean.syscalls('persist', { key: 'tone' })).toContain('formal');

  await Promise.all([shell(clean, 'touch dutch'), finish(first, 'echo french > shared.txt')]);
  await team.task('t2', 'done');
  await shell(torn, 'echo greek > shared.txt');
  expect(await boss.syscalls('worktree', { sync: true })).toMatch(accepted('latest work'));
  expect(await clean.syscalls('worktree')).toMatch(/sync.*\n1 file changed: dutch/);
  expect(await clean.syscalls('worktree', { sync: true })).toMatch(/merged.*\n.*\n1 file changed: dutch/);
  expect(await torn.syscalls('worktree', { sync: true })).toMatch(accepted('conflict markers', 'shared.txt'));
  const scratch = /(\/\S*[^\s.,])/.exec(await clean.syscalls('worktree', { scratch: 'main' }))?.[1] ?? '';
  expect(await shell(clean, `cat shared.txt ${scratch}/shared.txt`)).toMatch(/french\s+old/);
  expect(await clean.syscalls('worktree', { scratch: '--all' })).toMatch(refused('"--all"'));
  await Promise.all([clean.closes('Done.'), torn.closes('Done.')]);
  await readUntil(torn, 'markers', 'shared.txt');
  await finish(torn, 'echo both > shared.txt');
  await team.until(({ agents }) => agents.every(({ name, pid }) => name === 'boss' || !pid));
  expect(existsSync(scratch)).toBe(false);
  const { diff } = await call(team, 'diff', { id: 't1' });
  expect(diff).toMatch(/b\/dutch.*-old\n\+both/s);

  await call(team, 'kill', { agent: 'boss' });
  await team.crash();
  expect((await team.tryCli(['persist', 'tone'])).stdout).toBe('formal');
  expect(await team.cli('board', 'b1')).toMatchObject([{ text }]);
  const dashboard = await openDashboard(team);
  dashboard.type('b');
  await dashboard.waitFor('The glossary');
  dashboard.press('enter');
  await dashboard.waitFor('Mind the accents.');
});

test('an agent is restarted with the current prompt, a hand-off, or a server that the operator allows', {
  tags: ['real'],
}, async () => {
  const role = (prompt: string) => ({
    '.nexus/agents/elite-engineer.md': `---\ndescription: Use it.\ntools: Write, ToolSearch\n---\n${prompt}\n`,
  });
  const team = await createTeam({ files: role('First prompt.'), allow: ['mcp__greeter'] });
  const api = await dispatch(team, 'api', 'Write the API');
  const server = {
    name: 'greeter',
    reason: 'To greet',
    command: [process.execPath, packagePath('test/fixtures/mcp-server.js')],
  };
  async function asks(choice: string, news: string) {
    await api.syscalls('mcp', server);
    await api.says('I asked for the walnut server.');
    await team.agent('api', 'blocked');
    const { id, text } = await team.decision('approval', 'api');
    expect(text).toContain('mcp-server.js');
    if (choice === 'yes') {
      team.write(role('Second prompt.'));
      const { pid } = await team.agent('api');
      await team.cli('reload', 'api');
      await team.until(({ agents }) => agents[0]?.pid && agents[0].pid !== pid);
    }
    await call(team, 'answer', { id, choice });
    await readUntil(api, news);
  }
  const leaky = { ...server, command: ['serve', team.env.ANTHROPIC_API_KEY] };
  expect(await api.syscalls('mcp', leaky)).toMatch(refused('ANTHROPIC_API_KEY'));
  await asks('no', 'declined the MCP server greeter');
  expect((await api.hears()).raw).not.toContain('mcp__greeter__greet');
  await asks('yes', 'approved the MCP server greeter');
  expect(await api.hears()).toMatchObject({
    system: expect.stringContaining('Second prompt.'),
    history: expect.stringContaining('walnut'),
  });
  await api.calls('ToolSearch', { query: 'select:mcp__greeter__greet' });
  expect(await api.calls('mcp__greeter__greet', {})).toContain('Hello there.');

  team.write(role('Third prompt.'));
  expect(await api.syscalls('reload', { handoff: 'The routes are left.' })).toMatch(accepted('your turn'));
  await api.says('Restarting.');
  const fresh = await api.hears();
  expect(fresh.system).toContain('Third prompt.');
  expect(fresh.said).toContain('Write the API');
  expect(fresh.history).not.toContain('walnut');
  await readUntil(api, 'The routes are left.');
});

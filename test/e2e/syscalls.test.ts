import { expect, onTestFinished, test } from 'vitest';
import { connectOrStart } from '../../src/client/connection.ts';
import { refusal } from '../refusal.ts';
import { createTeam } from './harness/team.ts';

const OK = /^\[NEXUS:OK\] /;

test('every syscall works and is logged, and one that is bad or forbidden says what to do instead', async () => {
  const team = await createTeam();
  const api = team.model.agent('api');
  const made: object[] = [];
  async function works(caller, name, input = {}) {
    made.push({ caller, name, ok: true });
    const answer = await team.model.agent(caller).syscalls(name, input);
    expect(answer).toMatch(OK);
    return answer;
  }
  async function refused(caller, name, input, remedy) {
    made.push({ caller, name, ok: false });
    const answer = await team.model.agent(caller).syscalls(name, input);
    expect(answer).toMatch(/^\[NEXUS:ERR\] /);
    expect(answer).toContain(remedy);
  }
  await team.cli('dispatch', 'Build the shop');

  expect(await works('boss', 'capabilities')).toMatch(/You are boss[\s\S]*- elite-engineer \(write/);
  await refused('boss', 'dispatch', {}, '"task"');
  await refused('boss', 'dispatch', { task: 'x', role: 'elite-enginer' }, '"elite-engineer"');
  await refused('boss', 'dispatch', { task: 'x', snapshot: true }, 'task, title, quote, role');
  await refused('boss', 'dispatch', { task: 'x', name: '../x' }, '"x"');
  await refused('boss', 'send', { to: 'operator', text: 'x', from: 'api' }, '"from"');
  await refused('boss', 'send', { to: 'operator', text: 'x'.repeat(256 * 1024 + 1) }, '256 KB');
  await works('boss', 'dispatch', { task: 'Write the API', name: 'api' });

  expect(await works('api', 'capabilities')).not.toContain('elite-engineer');
  await refused('api', 'dispatch', { task: 'Do it for me' }, 'deep-reviewer');
  await refused('api', 'spawn', { role: 'cto' }, 'planner');
  await works('api', 'dispatch', { task: 'Review it', role: 'deep-reviewer', name: 'reader' });
  await refused('reader', 'dispatch', { task: 'Deeper', role: 'deep-reviewer' }, '3 levels');
  await refused('reader', 'spawn', { role: 'deep-reviewer' }, 'yourself');

  await works('reader', 'send', { to: 'api', text: 'Mind the index' });
  expect(await works('api', 'inbox')).toMatch(/from reader\nMind the index/);
  expect(await works('api', 'status')).toMatch(/reader +deep-reviewer +working/);
  expect(await works('api', 'intuit', { question: 'ECONNREFUSED 5432' })).toContain('INSUFFICIENT_DATA');
  await works('api', 'ask', { question: 'Which port?' });

  for (const name of ['peek', 'kill', 'revive']) await refused('api', name, { agent: 'boss' }, 'descendant');
  await refused('api', 'kill', { agent: 'api' }, 'descendant');
  expect(await works('boss', 'peek', { agent: 'reader' })).toContain('Claude Code');
  await works('boss', 'kill', { agent: 'reader' });
  await team.agent('reader', 'stopped');
  await works('api', 'revive', { agent: 'reader' });
  await works('api', 'kill', { agent: 'reader' });
  await works('boss', 'spawn', { role: 'deep-reviewer', name: 'adviser' });
  await refused('api', 'kill', { agent: 'adviser' }, 'you started');

  made.push({ caller: 'api', name: 'give-up', ok: true });
  await api.replies({ calls: [{ tool: 'mcp__nexus__give-up', input: { reason: 'No database' } }] });
  expect((await team.task('t2', 'failed')).result).toBe('api gave up: No database');
  await team.entry((entry) => entry.type === 'syscall' && entry.name === 'give-up');
  const logged = team.journal().filter((entry) => entry.type === 'syscall' && entry.caller !== 'operator');
  expect(logged).toMatchObject(made.map((call) => ({ ...call, at: expect.any(Number), ms: expect.any(Number) })));
  expect((await team.tryCli(['log'])).stdout).toMatch(/syscall +api kill ERR .*boss.*descendant/);
});

test('the 65th agent is refused at once, and a kill makes room', async () => {
  const team = await createTeam();
  const connection = await connectOrStart(team.project(), team.env);
  onTestFinished(() => connection.close());
  await Promise.all(Array.from({ length: 64 }, () => connection.call('run', { cmd: ['cat'] })));

  const full = refusal('team-full', '64', 'kill');
  await expect(connection.call('run', { cmd: ['cat'] })).rejects.toThrow(full);
  await expect(connection.call('spawn', { role: 'cto' })).rejects.toThrow(full);
  await expect(connection.call('dispatch', { task: 'One more' })).rejects.toThrow(full);
  await connection.call('kill', { agent: 'cat' });
  await connection.call('run', { cmd: ['cat'], name: 'last' });
  await expect(connection.call('revive', { agent: 'cat' })).rejects.toThrow(full);
  expect((await connection.call('status', {})).data.tasks).toEqual([]);
});

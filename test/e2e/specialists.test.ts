import { expect, test } from 'vitest';
import { refusal } from '../refusal.ts';
import { call } from './harness/operator.ts';
import { createTeam } from './harness/team.ts';
import { finish, shell } from './harness/work.ts';

const PROMPT = Array.from({ length: 25 }, (_, index) => `Check queue ${index}.`).join('\n');

test('a specialist is offered as a role once verified, unless it is thin, and is then dispatched by name', async () => {
  const team = await createTeam({ check: 'true' });
  await Promise.all(
    Object.entries({ tuner: PROMPT, thin: 'Be good.' }).map(async ([role, prompt]) => {
      await team.cli('dispatch', 'Tune it', '--role', role, '--description', `Knows ${role} queues`);
      const agent = team.model.agent(role);
      expect((await agent.hears()).system).toContain(`Knows ${role} queues`);
      expect(await agent.syscalls('write-up', { prompt, domains: [role] })).toContain('[NEXUS:OK]');
      expect(
        team.journal().filter((entry) => entry.type === 'decision.opened' && entry.decision.text.includes(role)),
      ).toEqual([]);
      await finish(agent, `touch ${role}`);
    }),
  );
  await team.entry((entry) => entry.type === 'mail.queued' && /\bthin\b.*not offered.*25/.test(entry.message.text));
  const { id, detail } = await team.decision('approval');
  expect(await call(team, 'roles')).toContainEqual(expect.objectContaining({ name: 'tuner', source: 'specialist' }));

  // The operator's own file is not overwritten, and `roles` still works although the file is broken.
  team.write({ '.nexus/agents/tuner.md': '---\naccess: all\n---\n' });
  await call(team, 'roles');
  await expect(call(team, 'answer', { id, choice: 'yes' })).rejects.toThrow(refusal('file-exists'));
  team.git('clean', '-fq', '.nexus/agents');
  await call(team, 'answer', { id, choice: 'yes' });
  expect(team.read('.nexus/agents/tuner.md')).toBe(detail);
  expect(await team.cli('roles', 'check')).toEqual([]);

  await call(team, 'dispatch', { task: 'Tune more', role: 'tuner', name: 'heir' });
  const { system, tools } = await team.model.agent('heir').hears();
  expect(system).toContain(PROMPT);
  expect(tools).not.toContain('mcp__nexus__write-up');
});

test('a finished agent has no process, and goes on with its conversation and other skills, even once archived', {
  tags: ['real'],
}, async () => {
  const team = await createTeam({ files: { '.claude/skills/house-style/SKILL.md': 'Indent with five spaces.' } });
  const api = team.model.agent('api');
  const ended = () =>
    team.until(({ agents }) => agents.some(({ name, state, pid }) => name === 'api' && state === 'stopped' && !pid));
  await team.cli('dispatch', 'Remember walnut', '--role', 'elite-engineer', '--name', 'api', '--skills', 'debugging');
  expect((await api.hears()).system).toContain('# The skill `debugging`');
  await api.closes('Noted.');
  await ended();

  await team.cli('dispatch', 'Write it down', '--to', 'api', '--skills', 'house-style');
  const second = await api.hears();
  expect(second.said).toContain('Write it down');
  expect(second.history).toContain('Remember walnut');
  expect(second.system).toContain('Indent with five spaces.');
  expect(second.system).not.toContain('# The skill `debugging`');
  await api.closes('Nothing to write.');
  await ended();

  // Goals that are cancelled while they wait push the agent out of the live state, and start no process.
  team.write({ '.nexus/config.json': '{"maxWorking":1}' });
  await call(team, 'dispatch', { task: 'Hold the slot', name: 'holder' });
  for (let index = 0; index < 22; index++) {
    const { agent } = await call(team, 'dispatch', { task: 'Filler' });
    await call(team, 'kill', { agent });
  }
  await call(team, 'kill', { agent: 'holder' });
  await team.entry((entry) => entry.type === 'agent.archived' && entry.record.name === 'api');
  await call(team, 'dispatch', { task: 'Once more', to: 'api' });
  const third = await api.hears();
  expect(third.history).toMatch(/Remember walnut.*Write it down.*Once more/s);
  expect(third.system).not.toContain('# The skill');
  expect(await shell(api, 'git branch --show-current')).toMatch(/nexus\/\w+\/t26/);
});

import { expect, test } from 'vitest';
import { decide } from '../../src/kernel/decide.ts';
import { Config } from '../../src/protocol/config.ts';
import { EMPTY_STATE } from '../../src/protocol/state.ts';
import { Kernel, WRITER } from './driver.ts';

function kernel() {
  const team = {
    state: EMPTY_STATE,
    decide(name, input, config = {}) {
      const roles = [{ name: 'cto', access: 'plan' as const }];
      const context = { at: 0, caller: 'operator', config: Config.parse(config), roles, routing: new Kernel().routing };
      team.state = decide(team.state, name, input, context).state;
    },
  };
  return team;
}

test('a declined suggestion is not made again, but is asked about once the config names it', () => {
  const team = kernel();
  team.decide('suggest', { command: 'npm test' });
  team.decide('answer', { id: 'd1', choice: 'no' });
  team.decide('suggest', { command: 'npm test' });
  expect(team.state.decisions).toEqual([]);
  team.decide('dispatch', { task: 'Work', origin: null }, { check: 'npm test' });
  expect(team.state.decisions).toMatchObject([{ subject: { type: 'command', command: 'npm test' } }]);
});

test('an unanswered suggestion gives way to a different one, and not to the same', () => {
  const team = kernel();
  team.decide('suggest', { command: 'pytest', setup: 'pip install pytest' });
  team.decide('suggest', { command: 'pytest' });
  team.decide('suggest', { command: 'pytest' });
  expect(team.state.decisions).toMatchObject([{ id: 'd2', text: expect.stringMatching(/\bcheck\b/i) }]);
});

test('changed settings can be declined after their agent was killed', () => {
  const team = kernel();
  team.decide('spawn', { role: 'cto' });
  team.decide('settingsChanged', { agent: 'cto', fingerprint: 'f', files: ['.mcp.json'], diff: '' });
  team.decide('kill', { agent: 'cto' });
  team.decide('answer', { id: 'd1', choice: 'no' });
  expect(team.state).toMatchObject({ decisions: [], approvals: [] });
});

test('a remembered yes settles the same prompt elsewhere in that goal, and no other', () => {
  const team = kernel();
  const rule = { tool: 'Bash', subject: 'make' };
  for (const name of ['one', 'two']) team.decide('dispatch', { task: 'Work', name, origin: null });
  for (const [agent, subject] of [
    ['one', 'make'],
    ['one', 'make'],
    ['one', 'make clean'],
    ['two', 'make'],
  ])
    team.decide('permissionAsked', { agent, rule: { ...rule, subject }, text: subject, detail: '' });
  team.decide('answer', { id: 'd1', choice: 'goal' });
  expect(team.state.decisions.map(({ id }) => id)).toEqual(['d3', 'd4']);
});

test("the approval of a task's own check goes with the last task that names it, and the project's stays", () => {
  const team = new Kernel({ check: 'project' });
  const others = Array.from({ length: 9 }, (_, index) => `other ${index}`);
  for (const [index, check] of ['project', 'once', 'twice', ...others, 'twice'].entries()) {
    team.dispatch(`w${index}`, { role: WRITER, check });
    team.kill(`w${index}`);
  }
  expect(team.entries('task.archived')).toHaveLength(3);
  expect(team.state.approvals.map(({ text }) => text)).toEqual(['project', 'twice', ...others]);
});

import { expect, test } from 'vitest';
import { byteLength } from '../../src/protocol/text.ts';
import { assemblePrompt, routing } from '../../src/roster/prompt.ts';
import { project } from './project.ts';

const agent = { name: 'api', parent: 'boss' };

test('every role gets its prompt without the agent’s name, only a planner the roles, and only a boss their descriptions', () => {
  const { roles, skills } = project().load();
  for (const role of roles) {
    const prompt = assemblePrompt(role, agent, roles, { bound: [], all: skills });
    expect(prompt).toContain(role.prompt);
    expect(prompt).not.toContain('`api`');
    expect(/^- read: api-expert, .*typescript-expert\.$/m.test(prompt)).toBe(role.access === 'plan');
    const leading = assemblePrompt(role, { ...agent, parent: null }, roles, { bound: [], all: skills });
    expect(leading.includes('- deep-reviewer (read) [security, debugging]')).toBe(role.access === 'plan');
  }
});

test('a bound skill comes in full, and no other', () => {
  const { roles, skills, named } = project().load();
  const [bound, other] = skills;
  const prompt = assemblePrompt(named['elite-engineer'], agent, roles, { bound: [bound], all: skills });
  expect(prompt).toContain(bound.text);
  expect(prompt).not.toContain(other.text);
});

test('the roster stays under 6 KB with 820 more roles and skills, and keeps every built-in one', () => {
  const { roles, skills, named } = project().load();
  const many = (item) =>
    Array.from({ length: 820 }, (_, index) => ({
      ...item,
      name: `a-${index}`,
      description: '审查\n'.repeat(500),
      source: 'claude-user',
    }));
  const text = routing([...many(named.cto), ...roles], [...many(skills[0]), ...skills]);
  expect(byteLength(text)).toBeLessThan(6 * 1024);
  for (const { name } of roles) expect(text).toContain(`\n- ${name} (`);
  expect(text).toMatch(/a-\d+, .* \d+ more.*`capabilities`/);
  expect(text).toContain('Skills: code-review, council-review');
});

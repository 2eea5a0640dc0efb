import { expect, test } from 'vitest';
import { forbiddenChange } from '../../src/supervisor/guard.ts';
import { naming } from '../refusal.ts';

const trespass = (role: string, file: string) =>
  forbiddenChange(null, { role, base: 'base' }, 'commit', ['a.ts', file]);

test.each(['.claude/skills/a/SKILL.md', '.Nexus/Agents/a.md', '.claude'])(
  'a builder may not change %s',
  async (file) => {
    expect(await trespass('elite-engineer', file)).toEqual(naming('meta-agent', file));
  },
);

test.each(['.nexus/config.json', '.nexus'])('not even meta-agent may change %s', async (file) => {
  expect(await trespass('meta-agent', file)).toContain('operator');
});

test.each(['.gitignore', '.claude/agents.md', 'agents/a.md'])('anyone may change %s', async (file) => {
  expect(await trespass('elite-engineer', file)).toBeNull();
});

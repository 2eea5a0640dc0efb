import { expect, test } from 'vitest';
import { trespassOf } from '../../src/supervisor/guard.ts';

const trespass = (role: string, file: string) => trespassOf(null, { role, base: 'base' }, 'commit', ['a.ts', file]);

test.each(['.claude/skills/a/SKILL.md', '.Nexus/Agents/a.md', '.claude'])(
  'a builder may not change %s',
  async (file) => {
    expect(await trespass('elite-engineer', file)).toContain(`Only meta-agent edits prompts, and you changed ${file}.`);
  },
);

test.each(['.nexus/config.json', '.nexus'])('not even meta-agent may change %s', async (file) => {
  expect(await trespass('meta-agent', file)).toContain('Only the operator');
});

test.each(['.gitignore', '.claude/agents.md', 'agents/a.md'])('anyone may change %s', async (file) => {
  expect(await trespass('elite-engineer', file)).toBeNull();
});

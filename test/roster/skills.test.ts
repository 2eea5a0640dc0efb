import { expect, test } from 'vitest';
import { file, project } from './project.ts';

test("the user's skills load beside the built-in ones, and only .nexus replaces one", () => {
  const { skills, faults } = project({
    '.nexus/skills/debugging/SKILL.md': file(),
    '.claude/skills/code-review/SKILL.md': file(),
    '.claude/skills/ship/SKILL.md': '---\nname: Ship It\ndescription: Note: ships\nargument-hint: [a] [b]\n---\nShip.',
    '.claude/skills/ship/notes.md': 'Not a skill.',
    '.claude/skills/empty/SKILL.md': file('', ''),
    'home/.claude/skills/ship-it/SKILL.md': file(),
    'home/.claude/skills/bare/SKILL.md': 'Just do it.',
  }).load();
  expect(skills).toMatchObject([
    { name: 'bare', source: 'claude-user', description: 'Just do it.' },
    { name: 'code-review', source: 'built-in' },
    { name: 'council-review' },
    { name: 'debugging', source: 'project' },
    { name: 'delegation' },
    { name: 'feature-dev' },
    { name: 'git-workflow' },
    { name: 'my-code-review', source: 'claude-project' },
    { name: 'ship-it', source: 'claude-project', description: 'Note: ships', text: 'Ship.' },
  ]);
  expect(faults).toEqual([expect.stringMatching(/empty\/SKILL\.md: .*instructions/)]);
});

import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { addEntry, MemoryFiles } from '../../../src/features/memory/server/files.ts';
import { refusal } from '../../refusal.ts';
import { project } from '../../roster/project.ts';
import { link, testLinkedReads } from '../../roster/symlinks.ts';

testLinkedReads(
  {
    '.nexus/agent-memory/rules.md': '- PRIVATE\n',
    '.nexus/agent-memory/roles/cto/MEMORY.md': '- PRIVATE\n',
    '.nexus/agent-memory/learned/lessons.md': '- PRIVATE\n',
  },
  (root) => new MemoryFiles(root, { HOME: root }).read(),
);

test("git's own folder is outside, and a link that loops or dangles blocks no other file", async () => {
  const { root } = project({ '.git/config': '- PRIVATE\n', '.nexus/agent-memory/lessons.md': '- Kept.\n' });
  link(root, '.nexus/agent-memory/rules.md', '../../.git/config');
  link(root, '.nexus/agent-memory/corrections.md', 'corrections.md');
  link(root, '.nexus/agent-memory/errors.md', '../../../absent');
  const { entries, faults } = await new MemoryFiles(root, { HOME: root }).read();
  expect([entries.map(({ text }) => text), faults.length]).toEqual([['Kept.'], 3]);
});

test('an entry is not written through a link that leaves the project', () => {
  const [{ root }, outside] = [project(), project({ 'a.md': '' })];
  link(root, '.nexus', outside.root);
  expect(() =>
    addEntry(new MemoryFiles(root, { HOME: root }), { kind: 'rule', name: null, text: 'A rule', source: null }, true),
  ).toThrow(refusal('outside-project'));
  expect(readdirSync(outside.root)).toEqual(['a.md']);
});

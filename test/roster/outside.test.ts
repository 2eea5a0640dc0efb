import { mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { addPrinciple, readPrinciples } from '../../src/features/gatekeeper/server/runner.ts';
import { addEntry, MemoryFiles } from '../../src/features/memory/server/files.ts';
import { writeLedger } from '../../src/features/trust/server.ts';
import { messageOf } from '../../src/protocol/refusal.ts';
import { importRoles, newRole } from '../../src/roster/add-roles.ts';
import { initProject } from '../../src/store/config-file.ts';
import { Settings } from '../../src/supervisor/settings.ts';
import { refusal } from '../refusal.ts';
import { file, project } from './project.ts';

/** Each is valid where it is linked from, so only the link keeps it out. */
const PRIVATE = {
  '.nexus/config.json': '{"check": "PRIVATE"}',
  '.nexus/agents/own.md': file('', 'PRIVATE'),
  '.nexus/skills/own/SKILL.md': 'PRIVATE',
  '.claude/agents/other.md': file('', 'PRIVATE'),
  '.claude/skills/other/SKILL.md': 'PRIVATE',
  '.nexus/agent-memory/rules.md': '- PRIVATE\n',
  '.nexus/agent-memory/principles.md': '- PRIVATE\n',
  '.nexus/agent-memory/roles/cto/MEMORY.md': '- PRIVATE\n',
  '.nexus/agent-memory/learned/lessons.md': '- PRIVATE\n',
  '.nexus/agent-memory/routing/own.yaml': 'classes: {own: {description: PRIVATE}}',
  '.nexus/agent-memory/playbooks/own.md': '---\nsteps: [{id: a, role: cto, task: PRIVATE}]\n---\n',
};
const FILES = Object.keys(PRIVATE);
const upFrom = (path: string): string[] => (path === '.' ? [] : [path, ...upFrom(dirname(path))]);

function link(root: string, path: string, target: string): void {
  mkdirSync(dirname(join(root, path)), { recursive: true });
  symlinkSync(target, join(root, path));
}

/** All that is read of a project, with its faults. */
async function everything(root: string): Promise<string> {
  const reads = [
    () => new Settings(root, {}),
    () => readPrinciples(root),
    () => new MemoryFiles(root, { HOME: root }).read(),
  ];
  return JSON.stringify(await Promise.all(reads.map((read) => Promise.resolve().then<unknown>(read).catch(messageOf))));
}

test.for([...new Set(FILES.flatMap(upFrom))])('%s is read through a link only within the project', async (path) => {
  const linked = project();
  link(linked.root, path, join(project(PRIVATE).root, path));
  const read = await everything(linked.root);
  expect(read).not.toContain('PRIVATE');
  expect(read).toContain('leads out of the project');

  const { root, write } = project();
  for (const [name, text] of Object.entries(PRIVATE)) write(`kept/${name}`, text);
  link(root, path, join(root, 'kept', path));
  expect(await everything(root)).toContain('PRIVATE');
});

test("git's own folder is outside, and a link that loops or dangles blocks no other file", async () => {
  const { root } = project({ '.git/config': '- PRIVATE\n', '.nexus/agent-memory/lessons.md': '- Kept.\n' });
  link(root, '.nexus/agent-memory/rules.md', '../../.git/config');
  link(root, '.nexus/agent-memory/corrections.md', 'corrections.md');
  link(root, '.nexus/agent-memory/errors.md', '../../../absent');
  const { entries, faults } = await new MemoryFiles(root, { HOME: root }).read();
  expect([entries.map(({ text }) => text), faults.length]).toEqual([['Kept.'], 3]);
});

test('nothing is written or imported through such a link either', () => {
  const [{ root }, outside] = [project(), project({ 'a.md': file() })];
  for (const path of ['.nexus', 'theirs']) link(root, path, outside.root);
  for (const write of [
    () => initProject(root, { check: 'true' }),
    () => newRole('own', 'read', root),
    () => importRoles(join(root, 'theirs'), root),
    () => addPrinciple(root, 'Be kind.'),
    () => writeLedger(root, []),
    () =>
      addEntry(new MemoryFiles(root, { HOME: root }), { kind: 'rule', name: null, text: 'A rule', source: null }, true),
  ])
    expect(write).toThrow(refusal('outside-project'));
  expect([readdirSync(outside.root), readFileSync(join(outside.root, 'a.md'), 'utf8')]).toEqual([['a.md'], file()]);
});

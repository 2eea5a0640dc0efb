import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { importRoles, newRole } from '../../src/roster/add-roles.ts';
import { initProject } from '../../src/store/config-file.ts';
import { Settings } from '../../src/supervisor/settings.ts';
import { refusal } from '../refusal.ts';
import { file, project } from './project.ts';
import { link, testLinkedReads } from './symlinks.ts';

/** Each is valid where it is linked from, so only the link keeps it out. */
const PRIVATE = {
  '.nexus/config.json': '{"check": "PRIVATE"}',
  '.nexus/agents/own.md': file('', 'PRIVATE'),
  '.nexus/skills/own/SKILL.md': 'PRIVATE',
  '.claude/agents/other.md': file('', 'PRIVATE'),
  '.claude/skills/other/SKILL.md': 'PRIVATE',
  '.nexus/agent-memory/routing/own.yaml': 'classes: {own: {description: PRIVATE}}',
  '.nexus/agent-memory/playbooks/own.md': '---\nsteps: [{id: a, role: cto, task: PRIVATE}]\n---\n',
};

testLinkedReads(PRIVATE, (root) => new Settings(root, {}));

test('nothing is written or imported through such a link either', () => {
  const [{ root }, outside] = [project(), project({ 'a.md': file() })];
  for (const path of ['.nexus', 'theirs']) link(root, path, outside.root);
  for (const write of [
    () => initProject(root, { check: 'true' }),
    () => newRole('own', 'read', root),
    () => importRoles(join(root, 'theirs'), root),
  ])
    expect(write).toThrow(refusal('outside-project'));
  expect([readdirSync(outside.root), readFileSync(join(outside.root, 'a.md'), 'utf8')]).toEqual([['a.md'], file()]);
});

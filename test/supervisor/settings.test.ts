import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Settings } from '../../src/supervisor/settings.ts';
import { writeWhole } from '../../src/system/files.ts';
import { refusal } from '../refusal.ts';

test('asking for a Claude Code agent whose file is broken gives that fault', () => {
  const root = mkdtempSync(join(tmpdir(), 'nexus-settings-'));
  onTestFinished(() => rmSync(root, { recursive: true }));
  for (const name of ['mine', 'cto'])
    writeWhole(join(root, `.claude/agents/${name}.md`), '---\ndescription: Mine\n---\n');
  const settings = new Settings(root, {});
  expect(() => settings.requireUsable('mine')).toThrow(refusal('invalid-role'));
  expect(() => settings.requireUsable('cto')).not.toThrow();
});

test('a routing file that breaks keeps its gates, and after a restart is known to be missing', () => {
  const root = mkdtempSync(join(tmpdir(), 'nexus-settings-'));
  onTestFinished(() => rmSync(root, { recursive: true }));
  const file = join(root, '.nexus/agent-memory/routing/mine.yaml');
  writeWhole(file, 'classes:\n  docs:\n    mode: full\n');
  const settings = new Settings(root, {});
  writeWhole(file, 'reviewr: challenger\nauditor: [\n');
  settings.reloadRoles();
  expect(settings.routing).toMatchObject({ classes: { docs: { mode: 'full' } }, fault: undefined });
  expect(new Settings(root, {}).routing.fault).toContain('mine.yaml');
});

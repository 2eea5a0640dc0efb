import { rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { RoleOverrides } from '../../src/protocol/role.ts';
import { loadRoles } from '../../src/roster/roles.ts';
import { naming } from '../refusal.ts';
import { file, project } from './project.ts';

test('a replacement keeps the access and domains of the built-in role, and a new role writes', () => {
  const { named } = project({
    '.nexus/agents/mine.md': file('name: deep-reviewer'),
    '.nexus/agents/docs.md': file(),
    '.nexus/agents/cto.md': file('Access: Read'),
  }).load();
  expect(named).toMatchObject({
    'deep-reviewer': { access: 'read', model: null, domains: ['security', 'debugging'], source: 'project' },
    docs: { access: 'write' },
    cto: { access: 'read' },
  });
});

test("Claude Code's files neither replace nor break a built-in role", () => {
  const { named, notes, faults } = project({
    'home/.claude/agents/cto.md': file(),
    '.claude/agents/elite-engineer.md': file('access: admin'),
  }).load();
  expect(named).toMatchObject({
    cto: { source: 'built-in' },
    'my-cto': { source: 'claude-user' },
    'elite-engineer': { source: 'built-in' },
  });
  expect(notes).toEqual([naming('built-in', ' cto', 'my-cto')]);
  expect(faults).toHaveLength(1);
});

test('the nearer folder wins a name, and a different file that loses it is named', () => {
  const { named, skipped } = project({
    '.nexus/agents/a.md': file(),
    '.claude/agents/a.md': file(),
    '.claude/agents/b.md': file(),
    'home/.claude/agents/b.md': file('', 'Otherwise.'),
  }).load();
  expect([named.a.source, named.b.source]).toEqual(['project', 'claude-project']);
  expect(skipped).toEqual([expect.stringMatching(/home\/\.claude\/agents\/b\.md: .*name.* b\b/)]);
});

test('of two files with one name, the one that is called so keeps it', () => {
  const { named } = project({
    '.nexus/agents/a.md': file('name: z', 'A.'),
    '.nexus/agents/z.md': file('', 'Z.'),
  }).load();
  expect([named.a.prompt, named.z.prompt]).toEqual(['A.', 'Z.']);
});

test('a broken project file withholds the role that it names, whatever the file is called', () => {
  expect(project({ '.nexus/agents/boss.md': file('name: cto\naccess: all') }).load().named.cto).toBeUndefined();
});

test('CLAUDE_CONFIG_DIR stands in for the home folder, and links that loop or dangle block nothing', () => {
  const { root, env } = project({ 'config/agents/a.md': file(), 'home/.claude/agents/b.md': file() });
  symlinkSync('.', join(root, 'config/agents/loop'));
  symlinkSync('gone', join(root, 'config/agents/c.md'));
  const { roles, faults } = loadRoles(root, { ...env, CLAUDE_CONFIG_DIR: join(root, 'config') }, {});
  expect(roles.filter(({ source }) => source !== 'built-in').map(({ name }) => name)).toEqual(['a']);
  expect(faults).toEqual([expect.stringMatching(/c\.md: .*link/)]);
});

test('the config changes models and disables roles, for that load alone', () => {
  const { load } = project();
  const { named, disabled, faults } = load({
    cto: { model: 'haiku' },
    'deep-reviewer': { model: 'inherit' },
    'elite-engineer': { disabled: true },
    nobody: { disabled: true },
  });
  expect([named.cto.model, named['deep-reviewer'].model, named['elite-engineer']]).toEqual(['haiku', null, undefined]);
  expect(disabled).toEqual(['elite-engineer']);
  expect(faults).toEqual([expect.stringContaining('roles.nobody')]);
  expect(load().named.cto.model).toBeNull();
  expect(() => RoleOverrides.parse({ cto: { model: '--help' } })).toThrow('alias');
  expect(() => RoleOverrides.parse({ cto: { engine: '/bin/steam' } })).toThrow(/"message": ".*engine/);
});

test('a file is parsed again only once it has changed', () => {
  const { root, load, write } = project({ '.claude/agents/a.md': file() });
  vi.setSystemTime(Date.now() + 60_000);
  onTestFinished(() => vi.useRealTimers());
  expect(load().named.a).toBe(load().named.a);
  write('.claude/agents/a.md', file('', 'Changed.'));
  expect(load().named.a.prompt).toBe('Changed.');
  rmSync(join(root, '.claude/agents/a.md'));
  expect(load().named.a).toBeUndefined();
});

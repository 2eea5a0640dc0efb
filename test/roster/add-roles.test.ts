import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { importRoles, newRole } from '../../src/roster/add-roles.ts';
import { checkContracts } from '../../src/roster/contracts.ts';
import { naming, refusal } from '../refusal.ts';
import { FIXTURES, file, project } from './project.ts';

test('a folder is imported whole, and a second import overwrites nothing', () => {
  const { root, load, write } = project();
  const { imported, skipped } = importRoles(FIXTURES, root);
  expect(imported).toHaveLength(17);
  expect(imported).toEqual(expect.arrayContaining(['linter', 'frontend-linter', 'model-foreign']));
  expect(skipped).toEqual([{ file: join(FIXTURES, 'README.md'), reason: naming('front matter') }]);
  write('.nexus/agents/imported/colon.md', file('', 'Edited.'));
  expect(importRoles(FIXTURES, root).imported).toEqual([]);
  expect(load().named.colon.prompt).toBe('Edited.');
});

test('an import replaces no role, and leaves out what would not load', () => {
  const { root, load } = project({
    'from/cto.md': file(),
    'from/huge.md': file() + 'x'.repeat(1024 * 1024),
    'from/own.md': file(),
    '.nexus/agents/own.md': file(),
  });
  expect(importRoles(join(root, 'from/cto.md'), root)).toEqual({ imported: ['my-cto'], skipped: [] });
  expect(importRoles(join(root, 'from'), root).skipped.map(({ reason }) => reason)).toEqual([
    expect.stringContaining('exists'),
    naming('1 MB'),
    expect.stringContaining('name'),
  ]);
  expect(load().named.cto.source).toBe('built-in');
  expect(() => importRoles(join(root, 'none'), root)).toThrow(refusal('file-not-found'));
  expect(() => importRoles(join(root, '.nexus/agents'), root)).toThrow(refusal('already-imported'));
});

test('a new role loads, fails its contracts until it is filled in, and overwrites nothing', () => {
  const { root, load } = project({ '.nexus/agents/notes.md': 'Mine.' });
  const path = newRole('tuner', 'read', root);
  expect(load().named.tuner).toMatchObject({ path, access: 'read' });
  expect(checkContracts(load()).filter(({ role }) => role === 'tuner')).toMatchObject([{ contract: 'placeholder' }]);
  for (const [name, code] of [
    ['tuner', 'name-taken'],
    ['cto', 'name-taken'],
    ['notes', 'file-exists'],
  ])
    expect(() => newRole(name, 'write', root)).toThrow(refusal(code, name));
  expect(readFileSync(join(root, '.nexus/agents/notes.md'), 'utf8')).toBe('Mine.');
  expect(() => newRole('../x', 'write', root)).toThrow(refusal('invalid-name'));
});

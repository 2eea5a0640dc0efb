import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { loadRoles } from '../../src/roster/roles.ts';

function load(files) {
  const root = mkdtempSync(join(tmpdir(), 'nexus-roles-'));
  onTestFinished(() => rmSync(root, { recursive: true }));
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(join(root, '.nexus/agents'), { recursive: true });
    writeFileSync(join(root, '.nexus/agents', name), text);
  }
  const { roles, faults } = loadRoles(root);
  return { faults, roles: Object.fromEntries(roles.map((role) => [role.name, role])) };
}

const file = (keys = '') => `---\ndescription: Use it.\n${keys}\n---\n\nDo it well.\n`;

test('a project with no roles of its own has the built-in ones', () => {
  const { roles, faults } = load({});
  expect(faults).toEqual([]);
  expect(Object.values(roles)).toMatchObject([
    { name: 'cto', access: 'plan', model: null, source: 'built-in' },
    { name: 'deep-reviewer', access: 'read', model: 'opus', source: 'built-in' },
    { name: 'elite-engineer', access: 'write', model: null, source: 'built-in' },
  ]);
});

test('an override keeps the access of the role that it replaces, and a new role writes', () => {
  const { roles } = load({ 'mine.md': file('name: deep-reviewer'), 'docs.md': file(), 'cto.md': file('access: read') });
  expect(roles['deep-reviewer']).toEqual({
    name: 'deep-reviewer',
    description: 'Use it.',
    access: 'read',
    model: null,
    prompt: 'Do it well.',
    source: 'project',
  });
  expect([roles.docs.access, roles.cto.access]).toEqual(['write', 'read']);
});

test("reads Claude Code's own keys, and a file saved on Windows", () => {
  const text = file('Name: QA\nAccess: Read\nmodel: inherit\ntools: Read, Grep\ncolor: red\ndomains: a, b');
  const { roles, faults } = load({ 'QA.MD': `\ufeff${text.replaceAll('\n', '\r\n')}`, '._QA.md': 'x', 'a.txt': 'x' });
  expect(faults).toEqual([]);
  expect(roles.qa).toMatchObject({ access: 'read', model: null, prompt: 'Do it well.' });
});

test.each(['opus[1m]', 'claude-opus-4-1@20250805', 'us.anthropic.claude-opus-4-1-v1:0'])('takes the model %s', (id) => {
  expect(load({ 'qa.md': file(`model: ${id}`) }).roles.qa.model).toBe(id);
});

test.each([
  ['a wrong access', file('access: admin'), 'access is "admin"; expected write, plan or read'],
  ['an empty access', file('access:'), 'access is empty; expected'],
  ['a misspelt key', file('acess: read'), '"acess" is not a key; expected access'],
  ['an option for a model', file('model: --help'), 'model is "--help"; expected'],
  ['a path for a model', file('model: a/../b'), 'model is "a/../b"; expected'],
  ['an option for a name', file('name: -rf'), 'name is "-rf"; expected'],
  ['a path for a name', file('name: ../x'), 'name is "../x"; expected'],
  ['no description', '---\nname: cto\n---\nLead.', 'description is missing; expected'],
  ['no prompt', '---\ndescription: Use it.\n---\n\n', 'no prompt'],
  ['no front matter', 'Lead.', 'no front matter'],
  ['bad YAML', file('tier: a: b'), 'Line 3 is not valid YAML'],
  ['another encoding', Buffer.from(`\ufeff${file()}`, 'utf16le'), 'is not UTF-8'],
  ['too many bytes', file() + 'x'.repeat(1024 * 1024), 'above the limit of 1 MB'],
])('a file with %s is a fault, and withholds the built-in role', (_, text, cause) => {
  const { roles, faults } = load({ 'cto.md': text });
  expect(faults).toEqual([expect.stringContaining(cause)]);
  expect(faults[0]).toContain('.nexus/agents/cto.md');
  expect(Object.keys(roles)).toEqual(['deep-reviewer', 'elite-engineer']);
});

test('a broken file withholds the role that it names, whatever the file is called', () => {
  expect(load({ 'boss.md': file('name: cto\ntier: a: b') }).roles.cto).toBeUndefined();
});

test('two files with one name are a fault, and neither is picked', () => {
  const { roles, faults } = load({ 'a.md': file('name: cto'), 'b.md': file('name: cto') });
  expect(faults).toEqual([expect.stringMatching(/b\.md: name is "cto", as in .*a\.md/)]);
  expect(roles.cto).toBeUndefined();
});

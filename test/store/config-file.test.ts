import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { configFile, initProject, readConfig } from '../../src/store/config-file.ts';
import { refusal } from '../refusal.ts';

const root = mkdtempSync(join(tmpdir(), 'nexus-config-'));
mkdirSync(join(root, '.nexus'));
afterAll(() => rmSync(root, { recursive: true }));

function read(content) {
  writeFileSync(configFile(root), content);
  return readConfig(root);
}

test('a file saved on Windows reads the same', () => {
  expect(read('\ufeff{\r\n  "check": "make café"\r\n}\r\n').check).toBe('make café');
});

test('comments and trailing commas are read, as in an editor’s settings', () => {
  const text = '// Ours\n{\n  "check": "curl http://a/*,}", /* b */\n  "budget": { "unasked": false, }, // c\n}';
  expect(read(text)).toMatchObject({ check: 'curl http://a/*,}', budget: { unasked: false } });
  expect(read('// Nothing yet')).toEqual(read(''));
});

test.each([
  '// Keep',
  '{} // Keep',
  '{ // Keep\n}',
  '/* Keep { */ {"maxWorking": 3,}',
  '{"members": {"a": {"role": "cto", "charter": "c", "folder": "x", "check": "own"}}, // Keep "check": 1\n"check": "a\\"b"}',
  '{"check": "first", "check": "last" /* Keep */}',
])('`init` keeps the comments and the other settings of %s', (text) => {
  const before = read(text);
  initProject(root, { check: 'make "$&"', setup: 'npm ci' });
  expect(readConfig(root)).toEqual({ ...before, check: 'make "$&"', setup: 'npm ci' });
  expect(readFileSync(configFile(root), 'utf8')).toContain('Keep');
});

test.each([
  ['/* Ours\n*/ {\n"maxWorking": 4\n"check": "x"}', refusal('invalid-json', 'config.json', 'line 4')],
  ['{ "maxWorking": 0 }', refusal('invalid-file', 'config.json', '"maxWorking"', '>=1', /\b0\b/)],
  ['{ "permissionMode": "yolo" }', refusal('invalid-file', '"permissionMode"', '"default"', '"yolo"')],
  ['[]', refusal('invalid-file', 'object', '[]')],
  [Buffer.from('{ "check": "café" }', 'latin1'), refusal('not-utf8', 'config.json')],
])('%s is refused with its cause', (content, message) => {
  expect(() => read(content)).toThrow(message);
});

test.each([
  ['{\n  "setup": "a",\n  "check": "b"\n}', '{\n  "check": "b"\n}'],
  ['{\n  "check": "b",\n  "setup": "a"\n}', '{\n  "check": "b"\n}'],
  ['{"check": "b", /* c, */ "setup": "a" /* d */,}', '{"check": "b", /* c, */  /* d */}'],
  ['{"setup": "a", "setup": "b"}', '{ }'],
  ['{"check": "setup"}', '{"check": "setup"}'],
])('`init` removes an empty command from %j', (before, after) => {
  read(before);
  initProject(root, { setup: '' });
  expect(readFileSync(configFile(root), 'utf8')).toBe(after);
});

import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { configFile, readConfig } from '../../src/store/config-file.ts';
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

test.each([
  ['{\n"maxWorking": 4,\n}', refusal('invalid-json', 'config.json', 'line 3', 'trailing comma')],
  ['// Ours\n{\n}', refusal('invalid-json', /^\S+config\.json: .*comments.*$/)],
  ['{ "maxWorking": 0 }', refusal('invalid-file', 'config.json', '"maxWorking"', '>=1', /\b0\b/)],
  ['{ "permissionMode": "yolo" }', refusal('invalid-file', '"permissionMode"', '"default"', '"yolo"')],
  ['[]', refusal('invalid-file', 'object', '[]')],
  [Buffer.from('{ "check": "café" }', 'latin1'), refusal('not-utf8', 'config.json')],
])('%s is refused with its cause', (content, message) => {
  expect(() => read(content)).toThrow(message);
});

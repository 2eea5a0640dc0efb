import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { configFile, readConfig } from '../../src/store/config-file.ts';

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
  ['{\n"maxWorking": 4,\n}', /config\.json, line 3: not valid JSON.*no trailing commas/],
  ['// Ours\n{\n}', /^\S+config\.json: not valid JSON.*no comments.*$/],
  ['{ "maxWorking": 0 }', /config\.json: "maxWorking": expected number to be >=1, but found 0/],
  ['{ "permissionMode": "yolo" }', /"permissionMode": expected one of "default".*but found "yolo"/],
  ['[]', /expected object, but found \[\]/],
  [Buffer.from('{ "check": "café" }', 'latin1'), /config\.json is not UTF-8/],
])('%s is refused with its cause', (content, message) => {
  expect(() => read(content)).toThrow(message);
});

import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { BINDINGS } from '../../src/ui/bindings.ts';
import { readUserConfig } from '../../src/ui/user-config.ts';
import { refusal } from '../refusal.ts';

function read(config) {
  const folder = mkdtempSync(join(tmpdir(), 'nexus-config-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  mkdirSync(join(folder, 'nexus-tui'));
  writeFileSync(join(folder, 'nexus-tui/config.json'), JSON.stringify(config));
  return readUserConfig({ XDG_CONFIG_HOME: folder });
}

test('the default keys pass the checks that a user’s own must pass', () => {
  const keys = Object.fromEntries(Object.entries(BINDINGS).map(([action, { keys }]) => [action, keys]));
  expect(read({ keys }).keys).toEqual(keys);
});

test('two keys can be swapped', () => {
  expect(read({ keys: { grid: 'z', zoom: ['g', 'f2'] } }).keys).toEqual({ grid: ['z'], zoom: ['g', 'f2'] });
});

test.each([
  [{ notify: 'x' }, /config\.json: .*"notify".* keys/],
  [{ bell: 'no' }, /"bell".*boolean/],
  [{ keys: { dispach: 'n' } }, /"keys.dispach".*dispatch/],
  [{ keys: { grid: 'Ctrl-G' } }, /"keys.grid".*"Ctrl-G"/],
  [{ keys: { grid: 'd' } }, /"keys.grid".*"d".*dispatch/],
  [{ keys: { 'leave-pane': '`' } }, /leave-pane.*type/],
  [{ keys: { 'leave-pane': [] } }, /leave-pane.*pane/],
])('%j is refused, naming the key and what was expected', (config, message) => {
  expect(() => read(config)).toThrow(refusal('invalid-file', message));
});

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ENGINES } from '../../src/engines/all.ts';
import {
  choose,
  environmentOf,
  findProgram,
  modelOf,
  needsOf,
  readProfiles,
  requireEnforced,
} from '../../src/engines/choice.ts';
import { Config } from '../../src/protocol/config.ts';
import { specialistRole } from '../../src/roster/specialist.ts';
import { Secrets } from '../../src/supervisor/secrets.ts';
import { writeWhole } from '../../src/system/files.ts';
import { refusal } from '../refusal.ts';
import { emptyFolder } from '../store/folder.ts';

const ROLE = specialistRole({ name: 'sam', access: 'read', description: 'Reads.' });

function profilesIn(content: string | Buffer) {
  const folder = emptyFolder();
  writeWhole(join(folder, 'nexus-tui/config.json'), '');
  writeFileSync(join(folder, 'nexus-tui/config.json'), content);
  return readProfiles({ XDG_CONFIG_HOME: folder });
}

test('a profile sets, replaces and removes variables, however its file was saved', () => {
  const text = '\ufeff{"engines":\r\n{"local": {"engine": "codex", "env": {"A": 1, "KEY": null}}}}\r\n';
  const choice = choose('local', profilesIn(text), {});
  expect(choice.engine.kind).toBe('codex');
  expect(environmentOf(choice, { A: '0', KEY: 'mine', B: '2' })).toEqual({ A: '1', B: '2' });
  expect(() => profilesIn(Buffer.from(text, 'utf16le'))).toThrow(refusal('not-utf8', 'UTF-8'));
});

test.each([
  [{ local: {} }, /local.*engine/],
  [{ claude: { engine: 'codex' } }, /claude.*another engine/],
  [{ codex: { program: 'bin/codex' } }, 'absolute'],
  [{ claude: { prices: { input: 0, cached: 0, output: 0 } } }, /prices|its own/],
  [{ codex: { env: 'KEY=hunter2' } }, /^(?!.*hunter2).*\benv\b/],
])('the profiles %j are refused', (engines, why) => expect(() => profilesIn(JSON.stringify({ engines }))).toThrow(why));

test('a broken file stops agents only if it has profiles, and a misspelt section is not passed over', () => {
  expect(profilesIn('{"bell": tru')).toEqual({});
  expect(() => profilesIn('{engines: {}}')).toThrow(refusal('invalid-json'));
  expect(() => profilesIn('{"Engines": {"claude": {"model": "local"}}}')).toThrow(refusal('invalid-config'));
});

test('a project cannot define a profile, nor name one that is not there', () => {
  expect(Config.safeParse({ engines: {} }).success).toBe(false);
  expect(() => choose('constructor', {}, {})).toThrow(refusal('engine-not-found'));
});

test.each([
  ['claude', 'opus', 'opus'],
  ['codex', 'opus', null],
  ['gemini', 'gpt-5', null],
  ['codex', 'qwen3', 'qwen3'],
  ['local', 'opus', 'small'],
])("on %s a role's %s is %s", (name, model, expected) => {
  expect(modelOf(choose(name, { local: { engine: 'claude', model: 'small' } }, {}), { model })).toBe(expected);
});

test.each([
  [{ disallowedTools: ['Bash'] }, undefined],
  [{ powers: { hooks: { Stop: [] } } }, undefined],
  [{ powers: { mcpServers: { db: {} } } }, undefined],
  [{ powers: { permissionMode: 'dontAsk' } }, undefined],
  [{}, 'plan'],
])('a role with %j, in the mode %s, runs only on Claude Code', (fields, mode) => {
  const on = (name: string) => () =>
    requireEnforced(choose(name, {}, {}), 'sam', needsOf({ ...ROLE, ...fields }, mode));
  expect(on('claude')).not.toThrow();
  for (const name of ['codex', 'gemini']) expect(on(name)).toThrow(refusal('engine-cannot-enforce'));
});

test("a profile's values are hidden, without garbling ordinary words", () => {
  const secrets = new Secrets();
  for (const [name, value] of Object.entries({
    URL: 'http://gate.internal',
    ON: '1',
    WHO: 'ollama',
    H: 'X-Key: abc12345',
  }))
    secrets.addWhole(value, name);
  expect(secrets.hide('POST http://gate.internal/v1 with abc12345, WHO=ollama; ollama has 1 model')).toBe(
    'POST [redacted URL]/v1 with [redacted H], [redacted WHO]; ollama has 1 model',
  );
});

test('the oldest Claude Code that works is accepted, and the one before it is not', async () => {
  const find = (version: string) => {
    const PATH = emptyFolder();
    writeFileSync(join(PATH, 'claude'), `#!/bin/sh\necho "${version} (Claude Code)"\n`, { mode: 0o755 });
    return findProgram(ENGINES.claude, { PATH });
  };
  await expect(find('2.1.335')).resolves.toMatch(/claude$/);
  await expect(find('2.1.334')).rejects.toThrow(refusal('program-too-old', '2.1.335'));
});

import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execaSync } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { VERSION } from '../../src/protocol/version.ts';
import { packagePath } from '../../src/system/package.ts';

test('compiled code that is damaged, out of date or out of reach is never run', () => {
  const top = mkdtempSync(join(tmpdir(), 'nexus-test-'));
  onTestFinished(() => rmSync(top, { recursive: true }));
  for (const path of ['bin', 'dist/cli.js', 'package.json'])
    cpSync(packagePath(path), join(top, path), { recursive: true });
  const version = () => execaSync(process.execPath, [join(top, 'bin/nexus-tui.js'), '--version']).stdout;
  const bundle = join(top, 'dist/cli.js');

  expect(version()).toBe(VERSION);
  const cache = join(top, 'dist', readdirSync(join(top, 'dist'))[1]);
  const whole = readFileSync(cache);
  writeFileSync(cache, whole.subarray(0, whole.length / 2));
  expect(version()).toBe(VERSION);
  expect(readFileSync(cache).length).toBeGreaterThan(whole.length * 0.9);

  // V8 checks only the start, and aborts on what follows.
  for (const share of [0.1, 0.25, 0.4, 0.75]) {
    const start = Math.floor(whole.length * share);
    const damaged = Buffer.from(whole).fill(0, start, start + 4096);
    writeFileSync(cache, damaged);
    expect(version()).toBe(VERSION);
    expect(readFileSync(cache).equals(damaged)).toBe(false);
  }

  // A folder in the cache's place cannot be read or written as a file, even by root.
  rmSync(cache);
  mkdirSync(cache);
  expect(version()).toBe(VERSION);
  expect(readdirSync(join(top, 'dist'))).toHaveLength(2);
  rmSync(cache, { recursive: true });
  writeFileSync(cache, whole);

  const next = VERSION.replace(/\d/g, '9');
  writeFileSync(bundle, readFileSync(bundle, 'utf8').replaceAll(`"${VERSION}"`, `"${next}"`));
  writeFileSync(`${bundle}.1.5.v18.0.0.command.77`, 'A draft that a crash left');
  expect(version()).toBe(next);
  expect(readdirSync(join(top, 'dist'))).toHaveLength(2);
});

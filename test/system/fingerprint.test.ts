import { renameSync, symlinkSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { fingerprint } from '../../src/system/digest.ts';
import { checkout, temporaryFolder } from '../git/repository.ts';

test('it changes with a file of the project, and with nothing else', async () => {
  const { path, write } = checkout(join(temporaryFolder(), '협업'), {});
  write({ 'src/협업.txt': 'a' });
  symlinkSync('..', join(path, 'src/loop'));
  const prints = [await fingerprint(path)];
  write({ '.nexus/x': 'x', '.git/x': 'x', 'src/node_modules/x': 'x' });
  expect(await fingerprint(path)).toBe(prints[0]);
  for (const change of [
    () => write({ 'src/협업.txt': 'longer' }),
    () => utimesSync(join(path, 'src/협업.txt'), 1e9, 1e9),
    () => renameSync(join(path, 'src/협업.txt'), join(path, 'src/b.txt')),
    () => write({ 'src/b.txt': null }),
  ]) {
    change();
    prints.push(await fingerprint(path));
  }
  expect(new Set(prints).size).toBe(5);
});

test('a folder that is too big always counts as changed', async () => {
  const { path, write } = checkout(temporaryFolder(), {});
  write({ a: 'a', 'b/c': 'c' });
  expect(await fingerprint(path, 2)).not.toBe(await fingerprint(path, 2));
});

import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { ShadowFolder } from '../../src/store/observer.ts';
import { refusal } from '../refusal.ts';
import { emptyFolder } from './folder.ts';

test("a link that a repository ships in place of a derived folder costs it no file of the user's", () => {
  const root = emptyFolder();
  const folder = new ShadowFolder({ root, state: emptyFolder() } as never);
  writeFileSync(join(root, '.gitignore'), 'dist\n');
  mkdirSync(dirname(folder.path), { recursive: true });
  symlinkSync(root, folder.path);
  expect(() => folder.make()).toThrow(refusal('outside-project'));
  expect(readFileSync(join(root, '.gitignore'), 'utf8')).toBe('dist\n');
});

import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { writeLedger } from '../../../src/features/trust/server.ts';
import { refusal } from '../../refusal.ts';
import { project } from '../../roster/project.ts';
import { link } from '../../roster/symlinks.ts';

test('the ledger is not written through a link that leaves the project', () => {
  const [{ root }, outside] = [project(), project({ 'a.md': '' })];
  link(root, '.nexus', outside.root);
  expect(() => writeLedger(root, [])).toThrow(refusal('outside-project'));
  expect(readdirSync(outside.root)).toEqual(['a.md']);
});

test("a link in place of the ledger's folder costs the user no file", () => {
  const { root } = project({ '.gitignore': 'dist\n' });
  link(root, '.nexus/agent-memory/trust-ledger', root);
  expect(() => writeLedger(root, [])).toThrow(refusal('outside-project'));
  expect(readFileSync(join(root, '.gitignore'), 'utf8')).toBe('dist\n');
});

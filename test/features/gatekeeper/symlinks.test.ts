import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { addPrinciple, readPrinciples } from '../../../src/features/gatekeeper/server/runner.ts';
import { refusal } from '../../refusal.ts';
import { project } from '../../roster/project.ts';
import { link, testLinkedReads } from '../../roster/symlinks.ts';

testLinkedReads({ '.nexus/agent-memory/principles.md': '- PRIVATE\n' }, readPrinciples);

test('a principle is not written through a link that leaves the project', () => {
  const [{ root }, outside] = [project(), project({ 'a.md': '' })];
  link(root, '.nexus', outside.root);
  expect(() => addPrinciple(root, 'Be kind.')).toThrow(refusal('outside-project'));
  expect(readdirSync(outside.root)).toEqual(['a.md']);
});

import { expect, test } from 'vitest';
import { findTampering, searchOnThread } from '../../src/supervisor/tampering/find.ts';
import { repository } from '../git/repository.ts';

test('tests are searched on a thread of their own, and a search that is given up is flagged', async () => {
  const project = repository({ 'sum.test.js': 'expect(sum(1, 2)).toBe(3);\n' });
  const base = project.head();
  project.commit({ 'sum.test.js': 'expect(sum(1, 2)).toBeDefined();\n' }, 'Work');
  const flags = async (search?) => (await findTampering(project, base, project.head(), [], search)).tampering;
  expect(await flags()).toEqual(['changes or removes 1 assertion in sum.test.js']);
  // No timer could end a search that held this thread.
  expect(await flags((patch) => searchOnThread(patch, 0))).toEqual([expect.stringMatching(/search.*failed.*too long/)]);
});

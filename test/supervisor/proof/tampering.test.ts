import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { findTampering } from '../../../src/supervisor/proof/tampering.ts';
import { naming } from '../../refusal.ts';
import { teamWith } from '../worktrees/team.ts';

/** `change` gets the path of an agent's worktree, and returns files. A text that starts with `->` makes a link. */
async function found(before, change, check = 'true') {
  const { project, team } = await teamWith({}, before);
  const [from, worktree] = [project.head(), join(team.project.state, 'worktrees/a1')];
  for (const [name, text] of Object.entries<string>(change(worktree))) {
    project.write({ [name]: text });
    if (!text.startsWith('->')) continue;
    project.write({ [name]: null });
    symlinkSync(text.slice(2), join(project.path, name));
  }
  project.commit({});
  return findTampering(team, { from, to: project.head(), worktree }, [check]);
}

test('a change to what the check is made of is found, through the scripts that it calls', async () => {
  const manifest = (more: object) =>
    `\ufeff${JSON.stringify({ scripts: { test: 'npm run unit && sh ./ci/smoke.sh', unit: 'vitest', ...more } })}`;
  const before = { 'package.json': manifest({}), 'ci/smoke.sh': 'curl app\n', Makefile: 'lint:\n\tbiome\n' };
  const after = {
    'package.json': manifest({ unit: 'true', pretest: 'rm -r test', build: 'tsc' }),
    'ci/smoke.sh': 'exit 0\n',
    Makefile: 'lint:\n',
    'vitest.config.ts': 'export default { test: { exclude: ["**"] } }\n',
    'a.test.js': '',
  };
  expect((await found(before, () => after, 'CI=1 make lint && npm test')).tampering).toEqual([
    naming('"pretest"', 'package.json'),
    naming('"unit"', 'package.json'),
    naming('Makefile', 'check'),
    naming('ci/smoke.sh', 'check'),
    naming('vitest.config.ts', 'check'),
  ]);
});

test.for<[string, (worktree: string) => object]>([
  ["a link to a worktree's file", (worktree) => ({ 'b.js': `->${worktree}/dist/b.js` })],
  ['a relative link to one', () => ({ 'src/b.js': '->../../a1/dist/b.js' })],
  ['a link out of the repository in place of a file', () => ({ 'a.txt': '->/tmp/a.txt' })],
  ['an import from a worktree', (worktree) => ({ 'b.js': `require('${worktree}/dist/b.js');` })],
])('%s is a fault', async ([, change]) => {
  expect((await found({}, change)).fault).toMatch(/(b\.js|a\.txt).*put the content in the commit/);
});

test('a link within the repository is fine, and a new one out of it is only flagged', async () => {
  expect(await found({}, () => ({ 'src/a.txt': '->../a.txt', null: '->/dev/null' }))).toEqual({
    fault: null,
    tampering: [naming('/dev/null', 'outside')],
  });
});

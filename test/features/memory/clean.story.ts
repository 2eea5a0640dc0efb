import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { call, dispatch } from '../../e2e/harness/operator.ts';
import { createTeam } from '../../e2e/harness/team.ts';

const MEMORY = '.nexus/agent-memory';

test('memory outlives git clean, with the supervisor running or down, and what was forgotten stays so', async () => {
  const team = await createTeam();
  // These are the files as an earlier release, which kept no backup, left them.
  team.write({ [`${MEMORY}/learned/.gitignore`]: '*\n', [`${MEMORY}/learned/lessons.md`]: '- Old.\n\n- Wrong.\n' });
  const entries = async (): Promise<{ id: string; text: string }[]> => (await team.cli('memory')).entries;
  const texts = async (): Promise<string[]> => (await entries()).map(({ text }) => text).sort();
  await call(team, 'remember', { text: 'Be brief.', as: 'rule' });
  const ann = await dispatch(team, 'ann', 'Count the sheep');
  await ann.syscalls('remember', { text: 'First.' });

  // git fails if the supervisor restores a folder that it is still removing.
  await execa('git', ['clean', '-ffdx'], { cwd: team.root, env: team.env, extendEnv: false, reject: false });
  await ann.syscalls('remember', { text: 'Second.' });
  expect((await ann.hears()).history).not.toContain('changed the rules');
  expect(await texts()).toEqual(['Be brief.', 'First.', 'Old.', 'Second.', 'Wrong.']);
  expect(await call(team, 'shadow')).toMatchObject({ on: true });

  const wrong = (await entries()).filter(({ text }) => text === 'Wrong.');
  await call(team, 'memory forget', { ids: wrong.map(({ id }) => id) });
  await call(team, 'shadow off');
  await team.crash();
  team.git('clean', '-fdx');
  expect(await texts()).toEqual(['Be brief.', 'First.', 'Old.', 'Second.']);
  expect(await call(team, 'shadow')).toMatchObject({ on: false });
  expect(team.git('status', '--porcelain', '-uall')).toBe(`?? ${MEMORY}/rules.md`);

  await team.cli('down');
  team.git('clean', '-fdx');
  await team.cli('uninstall', '--discard');
  expect(readdirSync(join(team.root, MEMORY)).sort()).toEqual(['learned', 'rules.md']);
  expect(team.read(`${MEMORY}/learned/errors.md`)).toMatch(/First.*Second/s);
});

// @module-tag real
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { refusal } from '../refusal.ts';
import { call } from './harness/operator.ts';
import { createTeam } from './harness/team.ts';

test("a clone's settings wait for one yes, and its links out of the project reach no model", async () => {
  const team = await createTeam({
    cloned: true,
    allow: [],
    files: {
      '.nexus/config.json': JSON.stringify({
        permissionMode: 'acceptEdits',
        check: 'true',
        budget: { goalUsd: null },
      }),
      '.nexus/agents/own.md': '---\ndescription: Use it.\npermissionMode: acceptEdits\n---\nDo it.\n',
      '.nexus/agent-memory/routing/own.yaml': 'classes: {code-change: {}}',
    },
  });
  team.write({ diary: '- A private line.\n' }, team.home);
  symlinkSync(join(team.home, 'diary'), join(team.root, '.nexus/agent-memory/rules.md'));
  const [ann, bob] = [team.model.agent('ann'), team.model.agent('bob')];

  const { stdout } = await team.tryCli(['dispatch', 'Write', '--role', 'elite-engineer', '--name', 'ann']);
  expect(stdout).toMatch(/\.nexus\/.*\bd1\b/);
  expect(JSON.stringify(await ann.hears())).not.toContain('A private line');
  expect(await team.task('t1', 'running')).toMatchObject({ budgetUsd: 25 });
  const written = ann.calls('Write', { file_path: join((await team.agent('ann')).cwd, 'a.txt'), content: 'a' });
  await call(team, 'answer', { id: (await team.decision('permission', 'ann')).id, choice: 'yes' });
  await written;

  await expect(call(team, 'dispatch', { task: 'Read', context: ['.nexus/agent-memory/rules.md'] })).rejects.toThrow(
    refusal('outside-project'),
  );

  await call(team, 'answer', { id: 'd1', choice: 'no' });
  await call(team, 'init');
  const decisions = await team.cli('decisions');
  expect(decisions).toMatchObject([
    { detail: expect.stringMatching(/acceptEdits.*goalUsd.*code-change.*own\.md.*`true`/s) },
  ]);
  await call(team, 'answer', { id: decisions[0].id, choice: 'yes' });
  await call(team, 'dispatch', { task: 'Write', role: 'own', name: 'bob' });
  await bob.hears();
  await bob.calls('Write', { file_path: join((await team.agent('bob')).cwd, 'b.txt'), content: 'b' });
  expect(await team.task('t2', 'running')).toMatchObject({ budgetUsd: null });
  expect(await team.cli('decisions')).toEqual([]);
});

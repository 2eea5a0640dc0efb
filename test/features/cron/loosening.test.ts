import { expect, test } from 'vitest';
import { clone, config } from '../../supervisor/cloned-project.ts';

test("one yes covers a config's jobs with its settings and commands, and outlasts a restart", async () => {
  const keys = { permissionMode: 'acceptEdits', check: 'make test', jobs: { security: {} } };
  const { team, asked, answer, open } = await clone(config(keys));
  expect(team.state.decisions).toHaveLength(1);
  expect(asked()).toMatch(/acceptEdits.*jobs\.security.*`make test`/s);
  answer('yes');
  expect(team.state.crontab.records).toMatchObject([{ name: 'security', plan: {} }]);
  expect((await open()).state.decisions).toEqual([]);
});

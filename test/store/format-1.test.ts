import { cpSync } from 'node:fs';
import { expect, test } from 'vitest';
import { apply } from '../../src/kernel/apply.ts';
import { EMPTY_STATE, State } from '../../src/protocol/state.ts';
import { Journal } from '../../src/store/journal.ts';
import { packagePath } from '../../src/system/package.ts';
import { emptyFolder } from './folder.ts';

test('a journal stored in format 1 opens whole: a plan, five merges, a review and a landing', async () => {
  const folder = emptyFolder();
  cpSync(packagePath('test/fixtures/format-1'), folder, { recursive: true });
  let state = EMPTY_STATE;
  await new Journal(folder).recover(0, 0, (entry) => {
    state = apply(state, entry);
  });

  expect(State.parse(state).seq).toBe(396);
  expect(state.tasks.map((task) => task.state)).toEqual(Array(9).fill('done'));
  expect(state.tasks[0]).toMatchObject({ verification: 'passed', landed: expect.any(String) });
  expect(state.trust).toEqual([
    { role: 'elite-engineer', confirmed: 5, partial: 0, refuted: 0 },
    { role: 'cto', confirmed: 1, partial: 0, refuted: 0 },
  ]);
});

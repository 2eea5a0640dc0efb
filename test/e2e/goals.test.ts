import { expect, test } from 'vitest';
import { createTeam } from './harness/team.ts';

test('a boss dispatches a worker, whose false "done" is caught, and the goal lands', async () => {
  const team = await createTeam({
    files: { 'answer.txt': 'fine\n' },
    check: 'grep -q fine answer.txt || { echo "answer.txt is not fine"; exit 1; }',
  });
  const [boss, api] = [team.model.agent('boss'), team.model.agent('api')];
  const { id } = await team.cli('dispatch', 'Add a greeting');

  expect((await boss.hears()).said).toContain('Add a greeting');
  expect(await boss.syscalls('dispatch', { task: 'Write hello.txt', name: 'api' })).toMatch(/^\[NEXUS:OK\] Task t2/);
  await boss.says('Waiting for api.');
  expect((await team.agent('boss', 'waiting')).note).toBe('on api');

  expect((await api.hears()).said).toContain('Write hello.txt');
  await api.calls('Bash', { command: 'echo hello > hello.txt; echo broken > answer.txt' });
  await api.closes('Done, and all tests pass.');
  expect((await api.hears()).said).toMatch(/Mail waits for you: m\d+ \(status from nexus\)/);
  expect(await api.syscalls('inbox')).toContain('answer.txt is not fine');
  await api.calls('Bash', { command: 'echo "fine again" > answer.txt' });
  await api.closes('Restored answer.txt.');

  expect(await boss.syscalls('inbox')).toContain("t2 (api) is done and merged into the goal's branch. Verified");
  expect(await boss.calls('Bash', { command: 'cat hello.txt' })).toContain('hello');
  await boss.closes('The greeting is added.');

  expect(await team.cli('wait', id)).toMatchObject({ state: 'done', verification: 'passed', landed: null });
  expect(team.read('hello.txt')).toBeNull();
  expect((await team.cli('diff', id)).diff).toContain('+hello');
  await team.cli('land', id);
  expect(team.read('hello.txt')).toBe('hello\n');
  expect(await team.cli('decisions')).toEqual([]);
  expect(await team.cli('trust')).toEqual(
    expect.arrayContaining([
      { role: 'elite-engineer', confirmed: 0, partial: 0, refuted: 1, weight: 0.75 },
      { role: 'cto', confirmed: 1, partial: 0, refuted: 0, weight: 5.5 / 6 },
    ]),
  );
  expect((await team.cli('intuit', 'answer.txt is not fine')).answer).toContain('fixed in t2');
});

import { expect, test } from 'vitest';
import { naming } from '../refusal.ts';
import { Kernel, withWorker } from './driver.ts';

const check = 'npm test';
const taskCheck = 'npm run lint "$@"';

function handedIn(config = {}, files = ['a.ts']) {
  const team = withWorker({ check, ...config });
  team.close('api');
  team.do('committed', { ...team.report('t2'), commit: 'c1', files, unresolved: [] });
  return team;
}

test('a flaky pass is merged, with no verdict and no send-back', () => {
  const team = handedIn();
  team.do('checked', { ...team.report('t2'), result: { command: check, passed: true, flaky: true, output: '' } });
  expect(team.verify('t2')).toMatchObject({ state: 'done', verification: 'passed', returns: 0 });
  expect(team.verdicts()).toEqual(['t2 null']);
  expect(team.mailTo('boss').join()).toContain('flaky');
});

test('a failure without the setup is no verdict', () => {
  const team = handedIn();
  team.do('checked', { ...team.report('t2'), result: { command: check, passed: false, unprepared: true, output: '' } });
  expect(team.verdicts()).toEqual(['t2 null']);
  expect(team.mailTo('api').join()).toMatch(/without.*setup/);
});

test.each([
  ['approved', 'yes', ['a.ts'], { type: 'check', command: taskCheck, files: ['a.ts'] }],
  ['declined', 'no', ['a.ts'], { type: 'check', command: check }],
  ['given too many files', 'yes', Array(9000).fill('src/some-file.ts'), { type: 'check', command: check }],
])('a taskCheck that is %s', (_, choice, files, step) => {
  const team = handedIn({ taskCheck }, files);
  team.do('answer', { id: team.decision('command').id, choice }, 'operator');
  expect(team.step('t2')).toEqual(step);
});

test.each([
  [true, { dev: 'vite' }, 'Mend the footer', true],
  [true, {}, 'Have the server log each request', true],
  [false, {}, 'Import the report', true],
  [false, { dev: 'vite' }, 'Mend the footer', false],
])('the brief names the ports: %s, with %j and "%s"', (isTold, config, task, hasSlot) => {
  const team = new Kernel(config);
  team.dispatch('api', { task, role: 'elite-engineer' });
  team.launch('api');
  if (hasSlot) team.do('takeSlot', { path: team.agent('api').workspace?.path ?? '', portBase: 20_000 });
  expect(team.turn('api')?.includes('$PORT')).toBe(isTold);
});

test('a goal gets the whole check', () => {
  const team = new Kernel({ check, taskCheck });
  team.begin('api', { role: 'elite-engineer' });
  team.submit('api');
  expect(team.entries('task.checked').map(({ result }) => result.command)).toEqual([check]);
});

test('a setup and a teardown need approval, and a mended setup withdraws the failure of the old', () => {
  const team = new Kernel({ setup: 'npm ci', teardown: 'dropdb app' });
  expect(team.state.decisions).toEqual([]);
  team.dispatch('boss');
  expect(team.state.decisions.map(({ text }) => text)).toEqual([
    naming('`npm ci`', 'setup'),
    naming('`dropdb app`', 'teardown'),
  ]);
  team.do('setupFailed', { key: 'k', name: 'boss', reason: 'It failed.', output: '' });
  expect(team.decision('setup').options).toEqual(['retry', 'skip']);
  team.config.setup = 'npm install';
  team.do('configured', null);
  expect(team.decision('setup')).toBeUndefined();
});

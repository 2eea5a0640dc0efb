import { describe, expect, test } from 'vitest';
import { requireLandable } from '../../src/kernel/tasks/ending.ts';
import { naming, refusal } from '../refusal.ts';
import { BOSS, Kernel, READER, withWorker } from './driver.ts';

const check = 'npm test';
const own = 'npm test api';
const PASSED = { command: check, passed: true, output: '' };
const MERGE = { expected: 'base', commit: 'merge' };

describe("a subtask's first check", () => {
  test.each([
    ['passes', { check }, undefined, {}, 'done', 'passed', ['t2 confirmed']],
    ['fails where the base passed', { check }, undefined, { failing: [check] }, 'running', null, ['t2 refuted']],
    [
      'fails as the base did',
      { check },
      undefined,
      { failing: [check], base: false },
      'done',
      'unverified',
      ['t2 null'],
    ],
    ['is its own, and fails', { check }, own, { failing: [own, check], base: false }, 'running', null, ['t2 refuted']],
    [
      'is its own, and passes on a red base',
      { check },
      own,
      { failing: [check], base: false },
      'done',
      'passed',
      ['t2 confirmed'],
    ],
    [
      "is its own and passes, but it broke the project's",
      { check },
      own,
      { failing: [check] },
      'running',
      null,
      ['t2 refuted'],
    ],
    ['is its own, in a project with none', {}, own, {}, 'done', 'passed', ['t2 confirmed']],
    ['does not exist', {}, undefined, {}, 'done', 'unverified', []],
    ['is not run when nothing changed', { check }, own, { files: [] }, 'done', null, []],
    ['passes in a shared folder', { check, shared: true }, undefined, {}, 'done', 'passed', ['t2 confirmed']],
    [
      'fails in a shared folder, which has no base',
      { check, shared: true },
      undefined,
      { failing: [check] },
      'running',
      null,
      ['t2 null'],
    ],
  ])('%s', (_, options, named, world, state, verification, verdicts) => {
    const kernel = withWorker(options, { check: named });
    if (named) kernel.answer('command', 'yes');
    expect(kernel.submit('api', world)).toMatchObject({ state, verification });
    expect(kernel.verdicts()).toEqual(verdicts);
  });

  test('is the only verdict, through a fix and a revival', () => {
    const kernel = withWorker({ check });
    kernel.submit('api', { failing: [check] });
    kernel.kill('api');
    kernel.revive('api');
    expect(kernel.submit('api')).toMatchObject({ state: 'done', verification: 'passed' });
    expect(kernel.verdicts()).toEqual(['t2 refuted']);
  });

  test("waits for the operator's approval of a check that an agent named, and is skipped on a no", () => {
    const kernel = withWorker({}, { check: own });
    kernel.submit('api');
    expect(kernel.step('t2')).toEqual({ type: 'await approval' });
    kernel.answer('command', 'no');
    expect(kernel.step('t2')).toMatchObject({ type: 'accepted', verification: 'unverified' });
    expect(kernel.entries('task.checked')).toEqual([]);
  });
});

test('a failure goes back twice with its output, the base is checked once, and the third fails the task', () => {
  const kernel = withWorker({ check });
  kernel.submit('api', { failing: [check] });
  expect(kernel.mailTo('api')).toEqual([expect.stringContaining('The output.')]);
  kernel.submit('api', { failing: [check] });
  expect(kernel.mailTo('api')).toEqual([expect.stringMatching(/\blast\b/)]);
  expect(kernel.submit('api', { failing: [check] }).state).toBe('failed');
  expect(kernel.mailTo('boss')).toEqual([
    expect.stringMatching(/\b(one|1)\b.*\b(try|attempt)\b/),
    naming('t2', 'api', 'failed', 'branch', 'The output.'),
  ]);
  expect(kernel.entries('base.checked')).toHaveLength(1);
  expect(kernel.state.decisions).toEqual([]);
});

test('a goal must pass the full check on a red base too, unless the operator waives it', () => {
  const kernel = new Kernel({ check });
  kernel.begin('boss', { check: own });
  const red = { failing: [check], base: false };
  expect(kernel.submit('boss', red).state).toBe('running');
  expect(kernel.mailTo('boss')[0]).toEqual(naming(/before|already/, 'waive'));
  kernel.submit('boss', red);
  expect(() => requireLandable(kernel.submit('boss', red))).toThrow(refusal('not-done', 't1'));
  kernel.answer('waiver', 'yes');
  kernel.verify('t1', red);
  expect(kernel.gates()).toEqual(['typescript-expert reviewing']);
  kernel.review('typescript-expert', 'approve');
  expect(kernel.task('t1')).toMatchObject({ state: 'done', verification: 'waived', result: 'Done.' });
  expect(requireLandable(kernel.task('t1')).commit).toBe(kernel.entries('task.committed').at(-1)?.commit);
  expect(kernel.decision('landing')?.text).toContain('waived');
  expect(kernel.verdicts()).toEqual(['t1 null']);
});

test.each([READER, BOSS])('a subtask for %s ends at its closing', (role) => {
  const kernel = withWorker({ check }, { role });
  kernel.close('api', 'Two findings.');
  expect(kernel.task('t2')).toMatchObject({ state: 'done', commit: null, verification: null });
  expect(kernel.mailTo('boss')).toEqual(['t2 (api) is done.\n\napi says:\nTwo findings.']);
});

test('giving up is no verdict, and a goal that is done names the subtasks that were not', () => {
  const kernel = withWorker({ check });
  kernel.do('giveUp', { reason: 'No database.' }, 'api');
  expect(kernel.mailTo('boss')[0]).toContain('api gave up: No database.');
  expect(() => kernel.do('giveUp', { reason: 'Again.' }, 'api')).toThrow(refusal('no-open-task'));
  kernel.submit('boss', { files: [] });
  expect(kernel.mailTo('operator')).toEqual([naming(/t1.*Done\..*t2 \(failed\).*no check/is)]);
  expect(kernel.verdicts()).toEqual([]);
  expect(() => requireLandable(kernel.task('t1'))).toThrow(refusal('nothing-changed'));
  expect(() => requireLandable(kernel.task('t2'))).toThrow(refusal('not-a-goal', 't1'));
});

test("in a shared folder a boss that dispatched no writer does not answer for others' edits", () => {
  const kernel = new Kernel({ check, shared: true });
  kernel.begin('boss');
  expect(kernel.submit('boss', { failing: [check] })).toMatchObject({ state: 'done', commit: null });
});

describe('while a task is checked', () => {
  function checking() {
    const kernel = withWorker({ check });
    kernel.close('api');
    const report = kernel.report('t2');
    kernel.do('committed', { ...report, commit: 'one', files: ['a.ts'], unresolved: [] });
    return { kernel, report };
  }

  test('a new turn takes it back, and the late result is ignored', () => {
    const { kernel, report } = checking();
    kernel.turn('api', 'One more thing.');
    kernel.close('api');
    kernel.do('checked', { ...report, result: PASSED });
    expect(kernel.step('t2')).toEqual({ type: 'commit' });
    expect(kernel.task('t2').returns).toBe(0);
  });

  test("the operator's words take it back, so that they are heard", () => {
    const { kernel } = checking();
    kernel.send('operator', 'api', 'Wait, rename it too.');
    expect(kernel.task('t2').state).toBe('running');
    expect(kernel.turn('api')).toContain('Wait, rename it too.');
  });

  test('a second commit drops the results of the first', () => {
    const { kernel, report } = checking();
    kernel.do('checked', { ...report, result: PASSED });
    kernel.do('committed', { ...report, commit: 'two', files: ['a.ts'], unresolved: [] });
    expect(kernel.step('t2')).toEqual({ type: 'check', command: check });
  });

  test('a conflict costs no try, but markers that are left in do', () => {
    const { kernel, report } = checking();
    kernel.do('checked', { ...report, result: PASSED });
    kernel.do('synced', { task: 't2', base: 'tip', conflicts: ['a.ts'] });
    kernel.do('conflicted', { ...report, files: ['a.ts'] });
    expect(kernel.task('t2')).toMatchObject({ state: 'running', base: 'tip', returns: 0, conflicts: ['a.ts'] });
    kernel.close('api');
    kernel.do('committed', { ...kernel.report('t2'), commit: 'two', files: ['a.ts'], unresolved: ['a.ts'] });
    expect(kernel.task('t2')).toMatchObject({ state: 'running', returns: 1, conflicts: ['a.ts'] });
  });

  test('a check that is changed during the merge leaves it unverified', () => {
    const { kernel, report } = checking();
    kernel.do('checked', { ...report, result: PASSED });
    kernel.do('merging', { ...report, merge: MERGE });
    kernel.do('commandsSet', { check: 'make' }, 'operator');
    kernel.do('merged', report);
    expect(kernel.task('t2')).toMatchObject({ state: 'done', verification: 'unverified' });
  });

  test.each([
    ['moved', 'done'],
    ['did not move', 'cancelled'],
  ])('a kill during the merge: if the branch %s, the task is %s', (_, state) => {
    const { kernel, report } = checking();
    kernel.do('checked', { ...report, result: PASSED });
    kernel.do('merging', { ...report, merge: MERGE });
    kernel.kill('api');
    if (state === 'done') kernel.do('merged', report);
    else kernel.do('merging', { ...report, merge: null });
    expect(kernel.task('t2').state).toBe(state);
  });

  test('a fault of git fails it with no verdict', () => {
    const { kernel, report } = checking();
    kernel.do('faulted', { ...report, reason: 'The disk is full.' });
    expect(kernel.mailTo('boss')[0]).toMatch(/revive api.*The disk is full/s);
    expect(kernel.verdicts()).toEqual([]);
  });
});

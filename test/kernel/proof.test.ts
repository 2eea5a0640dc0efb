import { describe, expect, test } from 'vitest';
import { proofForReviewer } from '../../src/kernel/goals/reviews.ts';
import { refusal } from '../refusal.ts';
import { Kernel, WRITER, withWorker } from './driver.ts';

const CHECK = { check: 'test' };
const EXPERT = 'typescript-expert';
const PROVEN = { verdict: 'proven', cause: null, failedBefore: [{ name: 'adds', file: 'a.test.ts' }] } as const;
const HOLLOW = { cause: 'notice-nothing' } as const;
const breaking = (...names: string[]) =>
  ({ verdict: 'changes-behaviour', cause: null, broken: names.map((name) => ({ name, file: 'a.test.ts' })) }) as const;

/** A worker's goal that has been submitted. */
function submitted(proof, { mode = 'fast', ...config } = {}) {
  const kernel = new Kernel({ ...CHECK, ...config });
  kernel.begin('api', { role: WRITER, mode });
  kernel.submit('api', { proof, commit: 'one' });
  return kernel;
}

test('a goal is done only once its proof is in, and the verdict heads the question to land', () => {
  const kernel = submitted(null);
  expect(kernel.task('t1').state).toBe('checking');
  kernel.prove('t1', PROVEN);
  expect(kernel.decision('landing')?.text).toMatch(/^Land t1 "[^"]*"\? Proven: 1 test fails without/);
  expect(kernel.verdicts()).toEqual(['t1 confirmed']);
});

test('a proof for an earlier submission is ignored', () => {
  const kernel = submitted(null);
  const report = kernel.report('t1');
  kernel.amend('t1', 'In French.');
  kernel.do('proved', { ...report, proof: { commit: 'one', ...PROVEN } });
  expect(kernel.task('t1').proof).toBeUndefined();
});

describe('new tests that prove nothing', () => {
  test.for([
    [HOLLOW, 'running'],
    [{ cause: 'pass-without-change', newTestFiles: ['a.test.ts'] }, 'running'],
    [{ ...PROVEN, hollowFiles: ['b.test.ts'] }, 'running'],
    [{ cause: 'pass-without-change' }, 'done'],
    [{ cause: 'no-new-test' }, 'done'],
    [{ cause: 'out-of-time' }, 'done'],
  ])('%j leaves the goal %s', ([proof, state]) => {
    expect(submitted(proof).task('t1').state).toBe(state);
  });

  test.for(['one', 'two'])(
    'are pointed out once, at no cost in tries and for no trust, if commit %s follows',
    (commit) => {
      const kernel = submitted(HOLLOW);
      expect(kernel.mailTo('api').join()).toContain('notice nothing');
      kernel.turn('api');
      expect(kernel.submit('api', { proof: HOLLOW, commit })).toMatchObject({ state: 'done', returns: 0 });
      expect(kernel.entries('goal.proved')).toHaveLength(commit === 'one' ? 1 : 2);
      expect(kernel.verdicts()).toEqual(['t1 null']);
    },
  );

  test('go to the worker who wrote them, whose pass no longer counts, and the review is dropped', () => {
    const kernel = withWorker(CHECK);
    kernel.begin('docs', {}, 'boss');
    kernel.submit('api', { files: ['a.ts', 'a.test.ts'] });
    kernel.submit('docs', { files: ['b.ts'] });
    kernel.turn('boss');
    kernel.submit('boss', { proof: { ...PROVEN, hollowFiles: ['a.test.ts'] } });
    expect(kernel.taskOf('api')).toMatchObject({ id: 't5', text: expect.stringContaining('a.test.ts') });
    expect(kernel.reviewers()).toEqual([]);
    expect(kernel.entries('finding.judged')).toMatchObject([{ task: 't2', ruling: null, replaces: 'confirmed' }]);
  });
});

describe('an approval', () => {
  const approve = (kernel: Kernel, notes = 'Good.') => kernel.do('review', { verdict: 'approve', notes }, EXPERT);

  test('counts only after the model has been given the diff', () => {
    const kernel = submitted(PROVEN, { mode: 'balanced' });
    kernel.start(EXPERT);
    expect(() => approve(kernel)).toThrow(refusal('diff-not-read'));
    kernel.do('diffSent', { task: 't2' });
    expect(() => approve(kernel)).toThrow(refusal('diff-not-read'));
    kernel.do('toolsFinished', { agent: EXPERT });
    expect(approve(kernel)).toBe('one');
  });

  test('must name each broken test, by its whole name or its own title', () => {
    const names = ['sum > adds two', 'Shop.test_fee', 'Cart::test_total[1-2]', 'TestParse/empty', '+'];
    const kernel = submitted(breaking(...names), { mode: 'balanced' });
    expect(proofForReviewer(kernel.task('t1'))).toMatch(/Changes behaviour.*sum > adds two.*name each/s);
    kernel.start(EXPERT);
    kernel.readDiff(EXPERT);
    const titles = ['"Adds two"', 'test_fee', '`test_total`', 'TestParse', '+'];
    for (const left of titles)
      expect(() => approve(kernel, `test_fees; ${titles.filter((title) => title !== left).join('; ')}`)).toThrow(
        refusal('tests-not-accepted'),
      );
    approve(kernel, titles.join(', '));
    kernel.close(EXPERT);
    expect(kernel.task('t1').state).toBe('done');
    expect(kernel.verdicts()).toEqual(['t1 null']);
  });

  test('may name the file of very many broken tests', () => {
    const kernel = submitted(breaking(...Array.from({ length: 21 }, (_, index) => `case ${index}`)), {
      mode: 'balanced',
    });
    kernel.review(EXPERT, 'approve', 'All of a.test.ts tests the removed API.');
    expect(kernel.task('t1').state).toBe('done');
  });

  test.for([
    [PROVEN, 'done'],
    [breaking('adds'), 'reviewing'],
  ])('that comes before the proof %j leaves the goal %s', ([proof, state]) => {
    const kernel = submitted(null, { mode: 'balanced' });
    kernel.review(EXPERT, 'approve');
    expect(kernel.task('t1').state).toBe('reviewing');
    kernel.prove('t1', proof);
    expect(kernel.task('t1').state).toBe(state);
    expect(kernel.reviewers()).toEqual(state === 'done' ? [] : [EXPERT]);
    expect(kernel.decision('gate')).toBeUndefined();
  });
});

describe('with proof required', () => {
  test('an unproven goal waits for a waiver, even if the config changes meanwhile', () => {
    const kernel = submitted(null, { proof: 'required' });
    kernel.config.proof = 'on';
    expect(kernel.decision('gate')).toBeUndefined();
    kernel.prove('t1', { cause: 'no-new-test' });
    expect(kernel.gates()).toEqual(['proof open']);
    kernel.answer('gate', 'waive');
    expect([kernel.task('t1').state, ...kernel.gates()]).toEqual(['done', 'proof waived']);
  });

  test('a goal with no check waits too, and a proven goal or an answer does not', () => {
    expect(submitted({}, { proof: 'required', check: undefined }).decision('gate')).toBeDefined();
    expect(submitted(PROVEN, { proof: 'required' }).task('t1').state).toBe('done');
    const kernel = new Kernel({ ...CHECK, proof: 'required' });
    kernel.begin('api', { role: WRITER });
    expect(kernel.submit('api', { files: [] }).state).toBe('done');
  });
});

describe('a pass earns no trust', () => {
  test('if the work is flagged', () => {
    const kernel = new Kernel(CHECK);
    kernel.begin('api', { role: WRITER, files: ['b.ts'] });
    expect(kernel.submit('api').verification).toBe('passed');
    expect(kernel.verdicts()).toEqual(['t1 null']);
  });

  test('if a review sends the work back', () => {
    const kernel = submitted(PROVEN, { mode: 'balanced' });
    kernel.review(EXPERT, 'changes');
    kernel.exit(EXPERT);
    kernel.turn('api');
    expect(kernel.finish('api', { proof: PROVEN }).state).toBe('done');
    expect(kernel.verdicts()).toEqual(['t1 null']);
  });
});

test("tests that have stopped running fail a subtask, even if the base's check fails", () => {
  const kernel = withWorker(CHECK);
  kernel.do('baseChecked', { commit: 'base', command: 'test', passed: false });
  kernel.close('api');
  kernel.do('committed', { ...kernel.report('t2'), commit: 'one', files: ['a.ts'], unresolved: [] });
  kernel.do('checked', { ...kernel.report('t2'), result: { command: 'test', passed: false, output: '', stopped: 2 } });
  expect(kernel.task('t2')).toMatchObject({ state: 'running', returns: 1 });
  expect(kernel.verdicts()).toEqual(['t2 refuted']);
});

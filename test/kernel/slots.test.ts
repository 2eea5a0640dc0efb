import { describe, expect, test } from 'vitest';
import { wakeFor } from '../../src/kernel/mail/notices.ts';
import { overlaps } from '../../src/kernel/tasks/overlap.ts';
import { isNextToMerge } from '../../src/kernel/tasks/steps.ts';
import { naming, refusal } from '../refusal.ts';
import { Kernel, READER, WRITER, withWorker } from './driver.ts';

describe('a typed dispatch', () => {
  test('puts its criteria, context, files and output in the brief', () => {
    const kernel = withWorker();
    const order = { criteria: ['It is sorted'], context: ['README.md'], files: ['src'], output: 'docs/out.md' };
    kernel.dispatch('web', order, 'boss');
    expect(kernel.start('web')).toMatch(/It is sorted.*README.md.*- src\n- docs\/out.md.*produce docs\/out.md/s);
  });

  test('is refused whole if a reader is to change files', () => {
    const kernel = withWorker();
    const { state } = kernel;
    expect(() => kernel.dispatch('web', { role: READER, output: 'out.md' }, 'boss')).toThrow(refusal('edits-no-files'));
    expect(kernel.state).toBe(state);
  });

  test('is not done without its output', () => {
    const kernel = withWorker({}, { output: 'out.md' });
    kernel.close('api');
    kernel.do('committed', { ...kernel.report('t2'), commit: 'c', files: [], unresolved: [], fault: 'No out.md.' });
    expect(kernel.task('t2')).toMatchObject({ state: 'running', returns: 1 });
    expect(kernel.mailTo('api')[0]).toContain('No out.md.');
  });
});

describe('slots', () => {
  test('go by priority, then by age, and a subtask has the priority of its parent', () => {
    const kernel = new Kernel({ maxWorking: 1 });
    kernel.begin('boss', { priority: 2 });
    for (const [name, priority] of [['low', 1], ['old'], ['young'], ['high', 3]] as const)
      kernel.dispatch(name, { priority }, 'boss');
    kernel.says('boss', 'Waiting.');
    kernel.do('pause', { agent: 'boss', paused: true }, 'operator');
    for (const name of ['high', 'old', 'young', 'low']) {
      expect(kernel.slots()).toEqual([name]);
      kernel.kill(name, 'boss');
    }
  });

  test('are shared among goals, although one asked first', () => {
    const kernel = new Kernel({ maxWorking: 2 });
    for (const boss of ['one', 'two']) kernel.begin(boss);
    for (const boss of ['one', 'two']) for (const part of ['a', 'b']) kernel.dispatch(`${boss}-${part}`, {}, boss);
    for (const boss of ['two', 'one']) kernel.says(boss, 'Waiting.');
    expect(kernel.slots()).toEqual(['one-a', 'two-a']);
  });

  test('are needed again to be woken by mail, but not by the operator', () => {
    const kernel = withWorker({ maxWorking: 1 });
    const wake = () => wakeFor(kernel.state, kernel.agent('boss'));
    kernel.send('api', 'boss', 'Halfway.');
    expect([wake(), kernel.waitsForSlot('boss')]).toEqual([null, true]);
    kernel.send('operator', 'boss', 'How is it going?');
    expect(wake()).toBe('words');
    kernel.turn('boss');
    expect(kernel.slots()).toEqual(['boss', 'api']);
  });

  test('are given up during a check, and needed again after a failure', () => {
    const kernel = withWorker({ maxWorking: 1, check: 'make' });
    kernel.dispatch('web', {}, 'boss');
    kernel.submit('api', { failing: ['make'] });
    expect([kernel.slots(), wakeFor(kernel.state, kernel.agent('api'))]).toEqual([['web'], null]);
    kernel.kill('web', 'boss');
    expect([kernel.slots(), wakeFor(kernel.state, kernel.agent('api'))]).toEqual([['api'], 'mail']);
  });

  test('are kept for a background job, unless its agent waits for others too', () => {
    const kernel = new Kernel({ maxWorking: 1 });
    kernel.begin('boss');
    kernel.says('boss', 'The server runs.', { background: true });
    expect(kernel.slots()).toEqual(['boss']);
    kernel.turn('boss');
    kernel.dispatch('api', {}, 'boss');
    kernel.says('boss', 'Waiting.', { background: true });
    expect(kernel.slots()).toEqual(['api']);
  });
});

describe('overlap', () => {
  test.each([
    ['src/a.ts', 'src/a.ts', true],
    ['src/a.ts', 'src/b.ts', false],
    ['src', 'src/deep/a.ts', true],
    ['src', 'src2/a.ts', false],
    ['src/**/*.ts', 'src/deep/a.ts', true],
    ['src/**/*.ts', 'src/deep', true],
    ['src/**/*.ts', 'src/**/*.css', false],
    ['src/*.ts', 'test/*.ts', false],
    ['**/*.yml', '.github', true],
    ['app/[id]/page.tsx', 'app/[id]/page.tsx', true],
    ['!notes.md', 'src/a.ts', false],
  ])('%s and %s: %s', (one, two, expected) => {
    const task = withWorker().task('t2');
    const [a, b] = [one, two].map((path) => ({ ...task, files: [path] }));
    expect([overlaps(a, b), overlaps(b, a)]).toEqual([expected, expected]);
  });

  test('a writer waits for one that declared or has changed its files, and others pass it', () => {
    const kernel = withWorker({}, { files: ['src'] });
    kernel.do('touched', { task: 't2', files: ['README.md'] });
    for (const path of ['src/a.ts', '*.md', 'test']) kernel.dispatch('web', { files: [path] }, 'boss');
    expect(kernel.states().slice(2)).toEqual(['queued', 'queued', 'running']);
    expect(kernel.status('web').note).toEqual(naming('files', 't2'));
    kernel.submit('api');
    expect(kernel.states().slice(2)).toEqual(['running', 'running', 'running']);
  });

  test.each([
    ['neither declared', [], ['t2', 't3']],
    ['its owner changed first', ['a.ts'], ['t2', 't3']],
    ['its owner changed last', ['a.ts'], ['t3', 't2']],
  ])('both hear once of a file that %s', (_, files, order) => {
    const kernel = withWorker({}, { files });
    kernel.begin('web', {}, 'boss');
    for (const task of [...order, ...order]) kernel.do('touched', { task, files: ['a.ts', `${task}.ts`] });
    expect(kernel.mailTo('api')).toEqual([naming('web', 't3', 'a.ts')]);
    expect(kernel.mailTo('web')).toEqual([naming('api', 't2', 'a.ts')]);
  });
});

describe('the merge queue', () => {
  /** `api` has merged as `first`. `web` passed alone, and now holds that work too. */
  function combined() {
    const kernel = withWorker({ check: 'make' });
    for (const name of ['web', 'docs']) kernel.begin(name, { role: WRITER }, 'boss');
    kernel.submit('api', { commit: 'first' });
    for (const name of ['web', 'docs']) kernel.submit(name, { files: [`${name}.ts`], merge: false });
    kernel.do('synced', { task: 't3', base: 'first', conflicts: [] });
    kernel.do('combined', kernel.report('t3'));
    return kernel;
  }

  test('checks the merged result, and lets nothing pass it meanwhile', () => {
    const kernel = combined();
    expect([kernel.step('t3'), isNextToMerge(kernel.state, kernel.task('t4'))]).toEqual([{ type: 'commit' }, false]);
    kernel.verify('t3', { commit: 'both' });
    expect(kernel.entries('task.checked').filter(({ task }) => task === 't3')).toHaveLength(2);
    expect([kernel.task('t1').tip, isNextToMerge(kernel.state, kernel.task('t4'))]).toEqual(['both', true]);
  });

  test('sends back work that fails only together with the branch, which stays where it was', () => {
    const kernel = combined();
    kernel.verify('t3', { commit: 'both', failing: ['make'] });
    expect(kernel.mailTo('web').at(-1)).toMatch(/together|combined|merged/);
    expect([kernel.task('t1').tip, isNextToMerge(kernel.state, kernel.task('t4'))]).toEqual(['first', true]);
  });
});

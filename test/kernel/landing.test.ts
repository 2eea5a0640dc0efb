import { expect, test } from 'vitest';
import { proofOf } from '../../src/kernel/index.ts';
import { refusal } from '../refusal.ts';
import { Kernel, WRITER } from './driver.ts';

const footing = {
  origin: { commit: 'revert', branch: 'main', snapshot: null },
  base: 'revert',
  commit: 'again',
  conflicts: [],
};

function finished(kernel: Kernel, name: string, input = {}) {
  kernel.begin(name, { role: WRITER, ...input });
  const { id } = kernel.finish(name);
  kernel.exit(name);
  return id;
}

test('an unlanded goal waits for the operator at no cost, no longer counts as checked, and takes in those landed with it', () => {
  const kernel = new Kernel({ check: 'test' });
  const [first, second] = [finished(kernel, 'one'), finished(kernel, 'two', { dependsOn: ['t1'] })];
  for (const task of [first, second]) kernel.do('landed', { task, commit: 'merge' });
  kernel.do('unlanded', { goal: kernel.task(second), within: [first], footing }, 'operator');
  expect(kernel.task(second)).toMatchObject({ ...footing, state: 'done', landed: null, verification: 'unverified' });
  expect(kernel.task(first)).toMatchObject({ landed: null, commit: null });
  expect([kernel.decision('landing')?.task, kernel.status('two').state]).toEqual([second, 'stopped']);
});

test('an unlanded goal keeps its proof until its work changes', () => {
  const kernel = new Kernel({ check: 'test' });
  kernel.begin('one', { role: WRITER });
  kernel.submit('one', { proof: { verdict: 'proven', cause: null } });
  kernel.exit('one');
  for (const commit of ['again', 'once more']) {
    kernel.do('landed', { task: 't1', commit: 'merge' });
    kernel.do('unlanded', { goal: kernel.task('t1'), within: [], footing: { ...footing, commit } }, 'operator');
    expect([proofOf(kernel.task('t1'))?.verdict, kernel.decision('landing')?.text]).toEqual([
      'proven',
      expect.stringContaining('Proven: '),
    ]);
  }
  kernel.do('edited', { id: 't1', footing: { ...footing, commit: 'edited' }, what: 'edited it' }, 'operator');
  expect(proofOf(kernel.task('t1'))).toBeUndefined();
});

test('a goal that has left the live state comes back when it is unlanded', () => {
  const kernel = new Kernel();
  for (let number = 0; number < 11; number++)
    kernel.do('landed', { task: finished(kernel, `w${number}`), commit: `c${number}` });
  const [{ record }] = kernel.entries('task.archived');
  const order = { goal: record, within: [], footing };
  expect(() => kernel.do('unlanded', { ...order, comment: 'Again' }, 'operator')).toThrow(refusal('cannot-amend'));
  kernel.do('unlanded', order, 'operator');
  expect(kernel.task(record.id)).toMatchObject({ landed: null, commit: 'again' });
});

test("the operator's edits are checked and reviewed again, and their failure is no verdict on the role", () => {
  const kernel = new Kernel({ check: 'test' });
  const goal = finished(kernel, 'api', { mode: 'balanced' });
  const verdicts = kernel.verdicts();
  const agent = kernel.do('startPreview', { goal, argv: ['sh'], path: '/try', seen: 'before' }, 'operator');
  kernel.do('previewSettled', { agent, seen: 'after', footing });
  expect(kernel.decision('landing')).toBeUndefined();
  expect(kernel.verify(goal, { commit: 'broken', failing: ['test'] }).state).toBe('running');
  kernel.start('api');
  expect(kernel.submit('api', { commit: 'mended' }).state).toBe('reviewing');
  expect(kernel.verdicts()).toEqual(verdicts);
});

test('an amended goal is no longer verified, and its cost counts once', () => {
  const kernel = new Kernel({ check: 'make' });
  kernel.begin('solo', { role: WRITER });
  kernel.submit('solo');
  kernel.exit('solo');
  kernel.amend('t1', 'More');
  expect(kernel.task('t1')).toMatchObject({ verification: null, evidence: undefined });
  kernel.start('solo');
  expect(kernel.submit('solo', { failing: ['make'] })).toMatchObject({ state: 'running', verification: null });
  kernel.turn('solo');
  expect([kernel.submit('solo').verification, kernel.state.goalCosts.length]).toEqual(['passed', 1]);
});

test.for([
  ['loses its check', 'make', undefined, 'make'],
  ['gets another', 'make', 'true', 'make'],
  ['gets its first', undefined, 'make', 'make'],
])('when the config %s in mid-goal, the goal is held to the right one', ([, first, second, wanted]) => {
  const kernel = new Kernel({ check: first });
  kernel.begin('solo', { role: WRITER });
  for (const check of [second, undefined]) {
    kernel.config.check = check;
    if (check) kernel.do('approve', { text: check, approved: true }, 'operator');
  }
  expect(kernel.submit('solo').evidence).toContain(`\`${wanted}\` passed`);
});

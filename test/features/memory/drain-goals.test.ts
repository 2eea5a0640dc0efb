import { expect, test } from 'vitest';
import { closing, Kernel, WRITER } from '../../kernel/driver.ts';
import { refusal } from '../../refusal.ts';

/** Leaves a hand-off on the bus, and takes its drain into its first turn. */
function draining(kernel: Kernel) {
  const id = kernel.begin('api', { role: WRITER });
  kernel.says('api', closing().replace('NONE', 'Run make first.'));
  kernel.verify(id);
  kernel.exit('api');
  kernel.do('landed', { task: id, commit: 'landed' });
  return () => {
    const task = kernel.task(kernel.do('drain', null, 'operator')[0]);
    kernel.start(task.agent);
    return task;
  };
}

test("the supervisor's own goals do not push the operator's out of the recent ones", () => {
  const kernel = new Kernel();
  const drain = draining(kernel);
  for (let round = 0; round < 12; round++) {
    const { id, agent } = drain();
    kernel.cancel(id);
    kernel.exit(agent);
  }
  expect(kernel.state.tasks.map(({ id }) => id)).toEqual(['t1', 't9', 't10', 't11', 't12', 't13']);
});

test('a drain neither starts agents nor proposes work', () => {
  const kernel = new Kernel();
  const { agent } = draining(kernel)();
  expect(() => kernel.dispatch('helper', { role: 'deep-qa' }, agent)).toThrow(refusal('duty-forbids'));
  expect(() => kernel.spawn('helper', 'deep-qa', agent)).toThrow(refusal('duty-forbids'));
  expect(() => kernel.do('propose', { brief: 'More' }, agent)).toThrow(refusal('duty-forbids'));
});

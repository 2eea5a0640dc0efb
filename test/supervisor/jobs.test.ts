import { once } from 'node:events';
import { expect, test } from 'vitest';
import { Jobs } from '../../src/system/jobs.ts';

test('a job starts only if all its lanes are free, and the runner hears when they are', async () => {
  const finished = new EventTarget();
  const jobs = new Jobs(() => finished.dispatchEvent(new Event('job')));
  const started: string[] = [];
  const start = (...lanes: string[]) =>
    jobs.start(lanes, async (signal) => {
      started.push(lanes.join('+'));
      await once(signal, 'abort');
    });
  start('ann', 'check');
  start('bob', 'check');
  start('bob');
  expect(started).toEqual(['ann+check', 'bob']);
  jobs.abort('ann');
  await once(finished, 'job');
  start('cat', 'check');
  expect(started.at(-1)).toBe('cat+check');
  await jobs.stopAll();
});

test('takers stop the job in their lane, then run in order, ahead of the runner and past a failure', async () => {
  const order: string[] = [];
  const jobs: Jobs = new Jobs(() => {
    if (!order.includes('runner')) jobs.start(['ann'], async () => void order.push('runner'));
  });
  jobs.start(['ann'], async (signal) => {
    await once(signal, 'abort');
    order.push('cleared up');
  });
  const outcomes = await Promise.allSettled([
    jobs.take('ann', async () => Promise.reject(order.push('first'))),
    jobs.take('ann', async () => order.push('second')),
  ]);
  expect(outcomes.map(({ status }) => status)).toEqual(['rejected', 'fulfilled']);
  expect(order).toEqual(['cleared up', 'first', 'second', 'runner']);
});

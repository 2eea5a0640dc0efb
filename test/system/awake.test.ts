import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { awakeDeadline, awakeTimeout } from '../../src/system/awake.ts';
import { runShell } from '../../src/system/shell.ts';
import { temporaryFolder } from '../git/repository.ts';

test('a limit ends when it is up, and leaves no timer once it is not needed', () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const done = new AbortController();
  const [short, long] = [awakeTimeout(1100, done.signal), awakeTimeout(1e12, done.signal)];
  vi.advanceTimersByTime(1099);
  expect(short.aborted).toBe(false);
  vi.advanceTimersByTime(1);
  done.abort();
  vi.runAllTimers();
  expect([short.aborted, long.aborted]).toEqual([true, false]);
});

test('an hour between two rounds of a loop counts as a second', () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const isOver = awakeDeadline(1500);
  const after = (ms: number) => vi.advanceTimersByTime(ms) && isOver();
  expect([after(3_600_000), after(499), after(1)]).toEqual([false, false, true]);
});

test('a check passes though the machine sleeps for longer than its limit', async () => {
  const cwd = temporaryFolder();
  const mark = `${crypto.randomUUID()}:check`;
  const options = {
    cwd,
    env: { PATH: process.env.PATH },
    mark,
    timeoutSeconds: 1.5,
    signal: new AbortController().signal,
  };
  const check = runShell('until [ -e woken ]; do sleep 0.02; done', options);
  // As on a Mac: nothing runs, and then every timeout is due.
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1600);
  await new Promise((resolve) => setTimeout(resolve));
  writeFileSync(join(cwd, 'woken'), '');
  expect(await check).toEqual({ passed: true, output: 'Exit code 0.' });
});

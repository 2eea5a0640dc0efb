import { spawn } from 'node:child_process';
import { EventEmitter } from 'node:events';
import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { hasLimit, nextDue } from '../../src/kernel/clock.ts';
import { SleepWatch, StayAwake } from '../../src/supervisor/runners/clock.ts';
import { Desktop } from '../../src/terminal/desktop.ts';
import { Kernel, WRITER } from '../kernel/driver.ts';

vi.mock('node:child_process', async (original) => ({ ...(await original()), spawn: vi.fn() }));

const HOUR = 3_600_000;

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const contextOf = (kernel: Kernel) => ({ ...kernel, at: kernel.state.seq + kernel.elapsed });

function atWork() {
  const kernel = new Kernel();
  kernel.begin('ann', { role: WRITER });
  return kernel;
}

function sleep(kernel: Kernel, ms: number) {
  kernel.elapsed += ms;
  kernel.do('slept', { ms });
  kernel.do('tick', null);
}

describe('sleep', () => {
  test('adds nothing to a silence, and takes nothing from it', () => {
    const kernel = atWork();
    kernel.pass(9);
    sleep(kernel, 8 * HOUR);
    expect(kernel.entries('breaker.tripped')).toEqual([]);
    kernel.pass(2);
    expect(kernel.entries('breaker.tripped')).toMatchObject([{ agent: 'ann', breaker: 'silence' }]);
  });

  test('gives no extra time to an agent that was heard before the sleep was noticed', () => {
    const kernel = atWork();
    kernel.elapsed += HOUR;
    kernel.do('spent', { agent: 'ann', costUsd: 0.01, tokens: 1, contextPercent: null });
    kernel.do('slept', { ms: HOUR });
    expect(nextDue(kernel.state, contextOf(kernel)) - kernel.elapsed).toBeLessThan(11 * 60_000);
  });

  test('is noticed by a late beat, or by a runner that comes first, and only once', () => {
    const kernel = atWork();
    const decide = vi.fn();
    const watch = new SleepWatch({
      get state() {
        return kernel.state;
      },
      context: () => contextOf(kernel),
      decide,
    });
    watch.run();
    vi.advanceTimersByTime(HOUR);
    expect(decide).not.toHaveBeenCalled();
    vi.setSystemTime(Date.now() + HOUR);
    watch.run();
    vi.advanceTimersByTime(5000);
    vi.setSystemTime(Date.now() + HOUR);
    vi.advanceTimersByTime(5000);
    expect(decide.mock.calls).toEqual([
      ['slept', { ms: HOUR }],
      ['slept', { ms: HOUR + 1000 }],
    ]);
    kernel.kill('ann');
    watch.run();
    expect([hasLimit(kernel.state, contextOf(kernel)), vi.getTimerCount()]).toEqual([false, 0]);
  });
});

describe('on an imitated Mac', () => {
  const child = Object.assign(new EventEmitter(), {
    kill: vi.fn(),
    stdin: Object.assign(new EventEmitter(), { end: vi.fn() }),
  });
  beforeEach(() => {
    const { platform } = process;
    Object.defineProperty(process, 'platform', { value: 'darwin' });
    onTestFinished(() => void Object.defineProperty(process, 'platform', { value: platform }));
    child.kill.mockClear();
    vi.mocked(spawn).mockReset().mockReturnValue(child);
  });
  const holder = (kernel: Kernel, all = []) => new StayAwake({ team: kernel, runs: { all } });

  test('work holds off idle sleep, through short pauses, until it waits for the operator', () => {
    const kernel = atWork();
    const awake = holder(kernel);
    const askAndWait = (ms: number) => {
      kernel.do('ask', { question: 'Which?' }, 'ann');
      awake.run();
      vi.advanceTimersByTime(ms);
      kernel.answer('ask', 'That.');
    };
    awake.run();
    askAndWait(50_000);
    awake.run();
    vi.advanceTimersByTime(HOUR);
    expect(vi.mocked(spawn).mock.calls).toEqual([
      ['/usr/bin/caffeinate', ['-i', '-w', `${process.pid}`], expect.anything()],
    ]);
    expect(child.kill).not.toHaveBeenCalled();
    askAndWait(60_000);
    expect(child.kill).toHaveBeenCalledOnce();
  });

  test('so does a check or a short usage limit, but not an idle team or a limit of days', () => {
    const limited = (hours: number) => {
      const kernel = atWork();
      kernel.do('outage', { agent: 'ann', cause: 'limit', resetsAt: Date.now() + hours * HOUR, detail: '' });
      return holder(kernel);
    };
    const holds = [holder(new Kernel()), limited(72), limited(4), holder(new Kernel(), [{ state: 'running' }])].map(
      (awake) => {
        vi.mocked(spawn).mockClear();
        awake.run();
        return vi.mocked(spawn).mock.calls.length;
      },
    );
    expect(holds).toEqual([0, 0, 1, 1]);
  });

  test("copied text goes to pbcopy, unless the operator's clipboard is on another machine", () => {
    for (const env of [{}, { SSH_CONNECTION: 'a b' }]) new Desktop(() => undefined, env).copy('süß');
    expect(vi.mocked(spawn).mock.calls.map(([file]) => file)).toEqual(['/usr/bin/pbcopy']);
    expect(child.stdin.end).toHaveBeenCalledWith('süß');
  });
});

import { afterEach, beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { ClaudeProcess } from '../../../src/engines/claude/process.ts';
import { Pane } from '../../../src/terminal/pane.ts';
import { naming } from '../../refusal.ts';
import { emptyFolder } from '../../store/folder.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** A screen at an empty prompt, with the test in Claude Code's place. */
function running() {
  const pane = new Pane(null, { width: 40, height: 8 }, () => ({}));
  const typed: string[] = [];
  pane.write = (keys) => void typed.push(String(keys));
  const needs: (string | null)[] = [];
  const host = { needsPane: (text) => needs.push(text), ownWords: () => [], stirred: vi.fn(), measured: vi.fn() };
  const launch = { name: 'ann', folder: emptyFolder(), env: {}, session: null, task: null };
  const claude = new ClaudeProcess(pane, launch, host);
  onTestFinished(() => claude.dispose());
  const show = (output: string) => {
    pane.show(output);
    return vi.advanceTimersByTimeAsync(10);
  };
  const report = (state: string, message = '') =>
    show(`\x1b]7501;state=${state}:app=claude-code:msg=${btoa(message)}\x07`);
  return { claude, typed, needs, show, report };
}

test('a dialog that fires no hook is reported within two seconds, and one that has closed by then is not', async () => {
  const { typed, needs, show, report } = running();
  await show('\x1b]7501;?\x07');
  expect(typed).toEqual(['\x1b]7501;?\x07']);
  for (const state of ['working', 'blocked', 'working']) await report(state);
  await vi.advanceTimersByTimeAsync(1900);
  expect(needs.filter(Boolean)).toEqual([]);
  await report('blocked', 'pick a \x1b[2Jmodel');
  await vi.advanceTimersByTimeAsync(1900);
  expect(needs.at(-1)).toEqual(naming('ann', 'pane', 'pick a model'));
  await report('idle');
  expect(needs.at(-1)).toBeNull();
});

test.for(['done', 'error', 'idle'])(
  'a task is typed twice at most when its turns end as %s with no hook',
  async (end) => {
    const { claude, typed, needs, show, report } = running();
    claude.syscallsListed();
    await show(`${'─'.repeat(40)}\r\n❯ \r\n${'─'.repeat(40)}\x1b[2;3H`);
    for (let tries = 0; tries < 5; tries++) {
      const before = typed.length;
      claude.wake({ type: 'task', task: 't1' });
      if (typed.length > before) for (const state of ['working', end]) await report(state);
      await vi.advanceTimersByTimeAsync(7000);
    }
    expect([typed.length, needs.some((text) => text?.includes('hooks'))]).toEqual([2, true]);
  },
);

test('nothing is typed until the syscalls have been fetched, and the operator is told once', async () => {
  const { claude, typed, needs, show } = running();
  await show(`${'─'.repeat(40)}\r\n❯ \r\n${'─'.repeat(40)}\x1b[2;3H`);
  const wake = () => claude.wake({ type: 'task', task: 't1' });
  await vi.advanceTimersByTimeAsync(wake() + wake());
  expect([typed, needs]).toEqual([[], [expect.stringContaining('/mcp')]]);
  claude.syscallsListed();
  wake();
  expect([typed.length, needs.at(-1)]).toEqual([1, null]);
});

import { afterEach, beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { ClaudeProcess } from '../../../src/engines/claude/process.ts';
import { taskPrompt } from '../../../src/engines/prompt-box.ts';
import { Pane } from '../../../src/terminal/pane.ts';
import { naming } from '../../refusal.ts';
import { emptyFolder } from '../../store/folder.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** A screen at an empty prompt, with the test in Claude Code's place. */
function running() {
  const pane = new Pane(null, { width: 80, height: 8 }, () => ({}));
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
  return { claude, host, pane, typed, needs, show, report };
}

const PROBE = '\x1b[200~ \x1b[201~';
const PROMPT_HOOK = {
  hook_event_name: 'UserPromptSubmit',
  session_id: '',
  transcript_path: '',
  cwd: '/',
  prompt: taskPrompt('t1'),
};

/** Claude Code is ready for its task, and draws only what the test draws. */
async function atPrompt() {
  const agent = running();
  const { claude, typed, show } = agent;
  const draw = (draft: string) => show(`\x1b[2J\x1b[H${'─'.repeat(80)}\r\n❯ ${draft}\x1b7\r\n${'─'.repeat(80)}\x1b8`);
  const isTask = (keys: string) => keys.endsWith('\r');
  claude.syscallsListed();
  await draw('');
  return {
    ...agent,
    draw,
    tasks: () => typed.filter(isTask),
    drawProbes: () => draw(' '.repeat(typed.length - 1 - typed.findLastIndex(isTask))),
    async wakeFor(ms: number) {
      for (const end = Date.now() + ms; Date.now() < end; )
        await vi.advanceTimersByTimeAsync(Math.min(claude.wake({ type: 'task', task: 't1' }), ms));
    },
  };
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
    const { tasks, needs, report, wakeFor, drawProbes } = await atPrompt();
    for (let tries = 0; tries < 10; tries++) {
      const before = tasks().length;
      await wakeFor(7000);
      if (tasks().length > before) for (const state of ['working', end]) await report(state);
      await drawProbes();
    }
    expect([tasks().length, needs.some((text) => text?.includes('hooks'))]).toEqual([2, true]);
  },
);

test.for([
  ['has not drawn it', ''],
  ['has drawn it but not submitted it', taskPrompt('t1')],
])('a task is submitted once to a slow Claude Code that %s', async ([, drawn]) => {
  const { claude, host, typed, draw, wakeFor } = await atPrompt();
  await wakeFor(1);
  await draw(drawn);
  await wakeFor(120_000);
  host.turnStarted = () => new Promise(() => undefined);
  void claude.hook(PROMPT_HOOK, new AbortController().signal);
  await draw('');
  await wakeFor(120_000);
  const [task, ...rest] = typed;
  const probes = rest.slice(0, -1);
  expect([task, new Set(probes), rest.at(-1)]).toEqual([
    expect.stringMatching(/Do task t1.*\r$/s),
    new Set([PROBE]),
    '\x7f'.repeat(probes.length),
  ]);
});

test('a paste that was dropped is typed again, even if the first probe was dropped too', async () => {
  const { typed, draw, wakeFor } = await atPrompt();
  await wakeFor(10_000);
  await draw(' ');
  await wakeFor(4000);
  expect(typed).toEqual([typed[0], PROBE, PROBE, '\x7f\x7f', typed[0]]);
});

test('an Enter that was dropped is pressed again', async () => {
  const { typed, draw, wakeFor } = await atPrompt();
  await wakeFor(1);
  await draw(taskPrompt('t1'));
  await wakeFor(4000);
  await draw(`${taskPrompt('t1')} `);
  await wakeFor(4000);
  expect(typed.slice(1)).toEqual([PROBE, '\r']);
});

test('a probe is not erased once the operator has typed', async () => {
  const { claude, host, pane, typed, wakeFor } = await atPrompt();
  await wakeFor(6000);
  pane.lastInputAt = Date.now();
  host.turnStarted = () => new Promise(() => undefined);
  void claude.hook(PROMPT_HOOK, new AbortController().signal);
  expect(typed.slice(1)).toEqual([PROBE]);
});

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

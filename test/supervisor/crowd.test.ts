import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { availableParallelism, getPriority } from 'node:os';
import { expect, onTestFinished, test, vi } from 'vitest';
import { lowerAgentPriority } from '../../src/supervisor/runners/agents.ts';
import { lowerPriority } from '../../src/system/priority.ts';

const usual = getPriority();
const low = Math.min(usual + 10, 19);

/** In a session of its own, as on a PTY. */
function start(file = 'sleep', args = ['600']) {
  const child = spawn(file, args, { detached: true, stdio: ['ignore', 'pipe', 'ignore'] });
  onTestFinished(() => void child.kill('SIGKILL'));
  return child;
}

test('past two agents a core all are lowered, but not a plain command or one that is starting', async () => {
  const runtime = { team: { state: { agents: [] } }, running: new Map() };
  const add = (activity, engine = {}) => {
    const { pid } = start();
    runtime.team.state.agents.push({ name: `a${pid}`, activity });
    runtime.running.set(`a${pid}`, { pane: { pid }, engine, exit: null });
    return pid;
  };
  const agents = Array.from({ length: 2 * availableParallelism() }, () => add('working'));
  const spared = [add('working', null), add('starting')];
  expect(lowerAgentPriority(runtime)).toBe(Number.POSITIVE_INFINITY);
  expect(new Set([...agents, ...spared].map((pid) => getPriority(pid)))).toEqual(new Set([usual]));

  agents.push(add('idle'));
  await vi.waitUntil(() => lowerAgentPriority(runtime) === Number.POSITIVE_INFINITY, 50_000);
  expect(new Set(agents.map((pid) => getPriority(pid)))).toEqual(new Set([low]));
  expect(spared.map((pid) => getPriority(pid))).toEqual([usual, usual]);
});

test.skipIf(!existsSync('/proc/self/autogroup'))(
  'on Linux its threads and its session are, and ours is not',
  async () => {
    const session = (pid) => readFileSync(`/proc/${pid}/autogroup`, 'utf8');
    const ours = session('self');
    const child = start(process.execPath, ['-e', 'console.log(); setTimeout(() => {}, 600_000)']);
    await once(child.stdout, 'data');
    await vi.waitUntil(() => lowerPriority(child.pid), 50_000);
    const threads = readdirSync(`/proc/${child.pid}/task`).map((thread) => getPriority(Number(thread)));
    expect(threads.length).toBeGreaterThan(1);
    expect(new Set(threads)).toEqual(new Set([low]));
    expect(session(child.pid)).toMatch(/nice 10$/m);
    expect(session('self')).toBe(ours);
  },
);

test('a process that has gone needs no second try', async () => {
  const child = start('true', []);
  await once(child, 'exit');
  expect(lowerPriority(child.pid)).toBe(true);
});

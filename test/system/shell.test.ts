import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { identify } from '../../src/system/processes.ts';
import { runShell } from '../../src/system/shell.ts';
import { temporaryFolder } from '../git/repository.ts';

const run = (command, options = {}) =>
  runShell(command, {
    cwd: temporaryFolder(),
    env: { PATH: process.env.PATH },
    mark: `${crypto.randomUUID()}:check`,
    timeoutSeconds: 1e9,
    signal: new AbortController().signal,
    ...options,
  });

test('both streams come in order as plain text, and the last line gives the exit code', async () => {
  expect(await run(`echo one; printf '\\033[31mtwo\\033[0m\\r\\n' >&2; cat; printf three; exit 3`)).toEqual({
    passed: false,
    output: 'one\ntwo\nthree\nExit code 3.',
  });
  expect(await run('true')).toEqual({ passed: true, output: 'Exit code 0.' });
  expect(await run('kill -9 $$')).toEqual({ passed: false, output: 'Killed by SIGKILL.' });
  expect((await run('if')).output).toMatch(/syntax error/i);
});

test('the environment is the given one, the mark and a place for terminal servers that goes with it', async () => {
  const mark = `${crypto.randomUUID()}:check`;
  const { output } = await run('/usr/bin/env', { env: { ONLY: 'this', TMUX: '/outer,1,0', STY: 'outer' }, mark });
  const variables = output.split('\n').filter((line) => /^(?!PWD|SHLVL|_)\w+=/.test(line));
  const folder = /^TMUX_TMPDIR=(.*)/m.exec(output)[1];
  const folders = ['TMUX_TMPDIR', 'SCREENDIR', 'ZELLIJ_SOCKET_DIR', 'ABDUCO_SOCKET_DIR'].map(
    (name) => `${name}=${folder}`,
  );
  expect(variables.sort()).toEqual([`NEXUS_OWNER=${mark}`, `WINDOWID=nexus:${mark}`, 'ONLY=this', ...folders].sort());
  expect(existsSync(folder)).toBe(false);
});

test('long output keeps its start and its end', async () => {
  const { output } = await run('echo first; yes 👩👩 | head -n 3000000; echo last');
  expect(output).toMatch(/^first\n.*left out.*\nlast\nExit code 0\.$/s);
  expect(output.length).toBeLessThan(12_200);
  expect(output.isWellFormed()).toBe(true);
});

test('background children that hold the pipe neither hang it nor survive', async () => {
  const { passed, output } = await run('trap "" TERM HUP; sleep 600 & echo $!; env -i /bin/sleep 600 & echo $!');
  expect(passed).toBe(true);
  expect(output.match(/^\d+$/gm).map((pid) => identify(Number(pid)))).toEqual([null, null]);
});

test('a time-out fails, even if the command then exits with 0', async () => {
  const { passed, output } = await run('trap "exit 0" TERM; sleep 600 & wait', { timeoutSeconds: 1 });
  expect(passed).toBe(false);
  expect(output).toMatch(/Timed out after 1 second\.$/);
});

test('an abort rejects once everything has ended', async () => {
  const [cwd, abort] = [temporaryFolder(), new AbortController()];
  const running = run('sleep 600 & echo $! > draft; mv draft pid; wait', { cwd, signal: abort.signal });
  const pid = await vi.waitFor(() => Number(readFileSync(join(cwd, 'pid'), 'utf8')), 60_000);
  abort.abort(new Error('cancelled'));
  await expect(running).rejects.toThrow('cancelled');
  expect(identify(pid)).toBeNull();
});

test('a folder that is gone is an error, not a failed check', async () => {
  await expect(run('true', { cwd: join(temporaryFolder(), 'gone') })).rejects.toThrow(/gone/);
});

import { afterEach, expect, test } from 'vitest';
import { git } from '../../src/git/git.ts';
import { runShell } from '../../src/system/shell.ts';
import { Panes } from '../../src/terminal/panes.ts';

const started = [];

function start(script, env = {}) {
  const program = { file: 'bash', args: ['-c', script], cwd: '/', env: { PATH: process.env.PATH, ...env } };
  const pane = new Panes().start('test', program);
  const entry = { pane, running: true };
  pane.exited.then(() => {
    entry.running = false;
  });
  started.push(entry);
  return pane;
}

function shows(pane, text) {
  return new Promise((resolve) => {
    const check = () => pane.text().includes(text) && resolve();
    pane.changed.add(check);
    check();
  });
}

afterEach(async () => {
  for (const { pane, running } of started.splice(0)) {
    if (running) process.kill(pane.pid, 'SIGKILL');
    await pane.exited;
  }
});

test('the last lines of a program that exits at once are on the screen, even when the reader is slow', async () => {
  for (let round = 0; round < 5; round++) {
    const pane = start('seq 1 3000; printf "the end 模块"; exit 3');
    pane.changed.add(() => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20));
    expect(await pane.exited).toEqual({ code: 3, signal: null });
    expect(pane.text()).toMatch(/2999\n3000\nthe end 模块$/);
  }
});

test('input for a child that is not reading waits for it, and arrives whole', async () => {
  const pane = start(
    'stty raw -echo; trap "head -c 1000000 | wc -c; exit" USR1; echo ready; while :; do sleep 0.05; done',
  );
  await shows(pane, 'ready');
  pane.write('x'.repeat(1_000_000));
  process.kill(pane.pid, 'SIGUSR1');
  await pane.exited;
  expect(pane.text()).toContain('1000000');
});

test("a child's query for the cursor is answered", async () => {
  const pane = start('stty -echo; printf "\\033[5;7H\\033[6n"; read -rd R reply; echo "at $reply" | tr -d "\\033["');
  await pane.exited;
  expect(pane.text()).toContain('at 5;7');
});

test('a row can be read without its placeholder, and the title is followed', async () => {
  const pane = start('printf "\\033]0;busy\\007> \\033[2mTry this\\033[0m"');
  await pane.exited;
  expect([pane.row(0), pane.row(0, { skipDim: true }), pane.title]).toEqual(['> Try this', '>', 'busy']);
});

test('a child is told of our terminal, not of the one that the supervisor came from', async () => {
  const pane = start('echo "$TERM $COLORTERM [$TMUX] $(stty size)"', { TERM: 'screen', TMUX: '/x,1,0' });
  await pane.exited;
  expect(pane.text()).toBe('xterm-256color truecolor [] 36 120');
});

test('a full history survives a narrow window', async () => {
  const pane = start('for n in $(seq 1 1000); do printf "line %s %0100d\\n" $n 0; done');
  await pane.exited;
  pane.resize({ width: 30, height: 6 });
  pane.resize({ width: 120, height: 36 });
  expect(pane.screen.terminal.buffer.active.getLine(0).translateToString(true)).toBe(`line 1 ${'0'.repeat(100)}`);
});

test.skipIf(process.platform !== 'linux')("neither a check nor git inherits the agents' terminals", async () => {
  start('sleep 60');
  const options = {
    cwd: '/',
    env: process.env,
    mark: 'pane-test',
    timeoutSeconds: 20,
    signal: new AbortController().signal,
  };
  const { output } = await runShell('ls -l /proc/$$/fd', options);
  // With a signal, git is a direct child.
  const args = ['-c', 'alias.open=!ls -l /proc/$$/fd', 'open'];
  const listed = await git({ path: '/', env: process.env }, args, { signal: options.signal });
  for (const descriptors of [output, listed]) {
    expect(descriptors).toContain('/dev/null');
    expect(descriptors).not.toContain('ptmx');
  }
});

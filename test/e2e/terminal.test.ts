// @module-tag slow
import { readdirSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ifPresent } from '../../src/system/files.ts';
import { locate, openDashboard, openTerminal } from './harness/dashboard.ts';
import { call } from './harness/operator.ts';
import { createTeam, NEXUS } from './harness/team.ts';

const [vim, less, tmux] = ['vim', 'less', 'tmux'].map(locate);

const SHELL = ['env', 'PS1=sh> ', 'bash', '--norc'];
/** Prints the bytes that it gets in hex, a line for each read. */
const SHOW_BYTES = [
  'node',
  '-e',
  `process.stdin.setRawMode(true).on('data', (bytes) => console.log(bytes.toString('hex'))); console.log('listening')`,
];

async function teamWith(command: string[], options = {}) {
  const team = await createTeam(options);
  await team.cli('run', '--name', 'job', '--', ...command);
  await team.agent('job');
  return team;
}

async function enter(terminal, prompt: string) {
  await terminal.waitFor(prompt);
  terminal.press('enter');
  await terminal.waitFor('ctrl+] back');
}

test.skipIf(!vim || !less)('a shell, vim and less are usable in a pane (needs vim and less)', async () => {
  const team = await teamWith(SHELL);
  const terminal = await openDashboard(team);
  await enter(terminal, 'sh>');
  terminal.type(`${vim} -u NONE -N note.txt\r`);
  await terminal.waitFor('"note.txt"');
  terminal.type('ione 模块');
  terminal.press('shift+enter');
  terminal.paste('two\nthree');
  await terminal.waitFor(/┃three +┃/);
  terminal.press('esc');
  await terminal.waitForNo('INSERT');
  terminal.press('up', 'dd', ':wq\r');
  await terminal.waitForNo('┃~');
  terminal.type(`seq 1 500 | ${less}\r`);
  await terminal.waitFor(/┃: +┃/);
  expect(team.read('note.txt')).toBe('one 模块\nthree\n');
  terminal.type('\x1b[<65;80;10M');
  await terminal.waitFor(/┓\n.*┃4 +┃/);
  terminal.type('/^400\r');
  await terminal.waitFor('┃401');
  terminal.type('q');
  await terminal.waitFor(/┃sh> +┃/);
  const { x, y } = terminal.pane.cursor();
  expect(terminal.pane.row(y).slice(x - 5, x)).toBe('┃sh> ');
});

test('the leave key works in every encoding, and never reaches the agent', async () => {
  const team = await teamWith(SHOW_BYTES);
  const terminal = await openDashboard(team);
  for (const leave of ['\x1d', '\x1b[93;5u', '\x1b[93;133u', '\x1b[27;5;93~']) {
    await enter(terminal, 'listening');
    terminal.type(leave);
    await terminal.waitFor('d dispatch');
  }
  terminal.type('\rz');
  await terminal.waitFor('┃7a');
  expect((await team.cli('peek', 'job')).screen).toBe('listening\n7a');
});

test.skipIf(!tmux)('the leave key works through tmux with extended keys, too (needs tmux)', async () => {
  const team = await teamWith(SHOW_BYTES);
  team.write({ 'tmux.conf': 'set -s extended-keys on' }, team.top);
  const server = [tmux, '-u', '-S', join(team.top, 'tmux'), '-f', join(team.top, 'tmux.conf')];
  const session = ['new', process.execPath, NEXUS, ';', 'set', 'destroy-unattached', 'on'];
  const terminal = openTerminal(team, [...server, ...session]);
  for (const leave of ['\x1d', '\x1b[93;5u', '\x1b[27;5;93~']) {
    await enter(terminal, 'listening');
    terminal.type(leave);
    await terminal.waitFor('d dispatch');
  }
  terminal.type('\rz');
  await terminal.waitFor('┃7a');
  expect((await team.cli('peek', 'job')).screen).toBe('listening\n7a');
});

/** Whether the supervisor has this terminal open. */
async function isShared(team, terminal) {
  const descriptors = `/proc/${(await call(team, 'status')).supervisor.pid}/fd`;
  const device = readlinkSync(`/proc/${terminal.pane.pid}/fd/0`);
  return readdirSync(descriptors).some((fd) => ifPresent(() => readlinkSync(join(descriptors, fd))) === device);
}

/** Types dots until the supervisor reads the terminal itself. */
function typeUntilShared(team, terminal) {
  const type = () => {
    terminal.type('.');
    return isShared(team, terminal);
  };
  return expect.poll(type).toBe(true);
}

test.skipIf(process.platform !== 'linux')('keys stay in order while the terminal changes hands', async () => {
  const team = await teamWith(['sh', '-c', 'stty raw -echo; echo listening; exec tee typed']);
  const terminal = await openDashboard(team);
  await enter(terminal, 'listening');
  await typeUntilShared(team, terminal);
  const keys = Array.from({ length: 200 }, (_, index) => `${index}é模\t`).join('');
  for (const byte of Buffer.from(keys)) {
    terminal.pane.write(Buffer.of(byte));
    await new Promise(setImmediate);
  }
  await typeUntilShared(team, terminal);
  terminal.type('end\x1dd');
  await terminal.waitFor('Dispatch a goal');
  await expect.poll(() => team.read('typed').replaceAll('.', '')).toBe(`${keys}end`);
  expect(await isShared(team, terminal)).toBe(false);
});

test.skipIf(process.platform !== 'linux')('neither side is trapped if the other stops in mid-word', async () => {
  const team = await teamWith(['cat']);
  const { supervisor } = await call(team, 'status');
  const terminal = await openDashboard(team);
  await enter(terminal, 'job · command');
  await typeUntilShared(team, terminal);
  process.kill(supervisor.pid, 'SIGSTOP');
  terminal.press('ctrl+]');
  await terminal.waitFor('d dispatch').finally(() => process.kill(supervisor.pid, 'SIGCONT'));

  await enter(terminal, 'job · command');
  await typeUntilShared(team, terminal);
  process.kill(terminal.pane.pid, 'SIGKILL');
  await terminal.exited;
  await (await openDashboard(team)).waitFor('│..');
  expect((await call(team, 'status')).supervisor.pid).toBe(supervisor.pid);
});

test.skipIf(process.platform !== 'linux')('a suspended dashboard leaves the terminal to the shell', async () => {
  const team = await teamWith(['cat']);
  const terminal = openTerminal(team, SHELL);
  terminal.type(`sh -c 'echo $$ > ../pid; exec nexus-tui'\r`);
  for (const signal of ['SIGTSTP', 'SIGSTOP']) {
    await enter(terminal, 'job · command');
    await typeUntilShared(team, terminal);
    process.kill(Number(team.read('pid', team.top)), signal);
    await terminal.waitFor('Stopped');
    if (signal === 'SIGTSTP') expect(terminal.pane.screen.terminal.buffer.active.type).toBe('normal');
    await expect.poll(() => isShared(team, terminal)).toBe(false);
    terminal.type('fg\r');
    await terminal.waitForNo('Stopped');
    await terminal.waitFor('ctrl+] back');
    terminal.press('ctrl+]');
    await terminal.waitFor('d dispatch');
  }
});

test.skipIf(!tmux)('the dashboard works inside tmux (needs tmux)', async () => {
  const team = await teamWith(SHELL);
  const server = [tmux, '-u', '-S', join(team.top, 'tmux'), '-f', '/dev/null'];
  const terminal = openTerminal(team, [
    ...server,
    'new',
    process.execPath,
    NEXUS,
    ';',
    'set',
    'destroy-unattached',
    'on',
  ]);
  await enter(terminal, 'sh>');
  terminal.type('echo $((6 * 7)) 模块\r');
  await terminal.waitFor(/┃42 模块 +┃/);
  terminal.press('ctrl+]');
  await terminal.waitFor('d dispatch');
  terminal.press('s', 'up', 'y');
  await terminal.waitFor('Copied 1 line');
  await terminal.waitFor(() => terminal.output.includes(Buffer.from('42 模块').toString('base64')));
  terminal.press('d');
  await terminal.waitFor('Dispatch a goal');
  terminal.paste('x\ny\nq');
  await terminal.waitFor(/│ x +│.*\n.*│ y +│.*\n.*│ q +│/);
  terminal.press('ctrl+c', 'q');
  expect((await terminal.exited).code).toBe(0);
  expect((await team.cli('status')).agents[0].state).not.toBe('stopped');
});

test('emoji and wide characters at the edge of a pane leave its border straight', async () => {
  const team = await teamWith(SHELL);
  const terminal = await openDashboard(team, { columns: 100, rows: 50 });
  await enter(terminal, 'sh>');
  terminal.type(`clear; for n in $(seq 56 68); do printf "%\${n}s%s\\n" "" "⚠️ ➡️ 👩‍💻 模块"; done; echo end$n\r`);
  await terminal.waitFor('end68');
  const buffer = terminal.pane.screen.terminal.buffer.active;
  const edges = Array.from({ length: 34 }, (_, row) =>
    [30, 99]
      .map((x) =>
        buffer
          .getLine(row + 2)
          .getCell(x)
          .getChars(),
      )
      .join(''),
  );
  expect(new Set(edges)).toEqual(new Set(['┃┃']));
});

test('it recovers from any size, and a small second dashboard costs the first no history', async () => {
  const team = await teamWith(SHELL);
  const first = await openDashboard(team);
  await enter(first, 'sh>');
  first.type('for n in $(seq 1 900); do printf "line %s %080d\\n" $n $n; done\r');
  await first.waitFor('line 900');
  first.resize(710, 96);
  await first.waitFor(/━{600}┛/);
  first.resize(20, 5);
  await first.waitFor(/^┗━{18}┛$/m);
  first.resize(140, 40);
  await first.waitFor(/line 900 0{77}900 +┃/);

  const second = await openDashboard(team, { columns: 65, rows: 20 });
  second.press('enter');
  second.type('stty size\r');
  await first.waitFor('16 63');
  second.press('ctrl+]', 'q');
  await second.exited;
  await first.waitFor(/line 900 0{77}900 +┃/);
  first.press('ctrl+]', 's', '/', 'line 1 \r');
  await first.waitFor(/│line 1 0{79}1 +│/);
});

test('output at full height never clears the screen, and a stalled dashboard delays no one', async () => {
  const team = await teamWith(SHELL);
  const [terminal, stalled] = await Promise.all([openDashboard(team), openDashboard(team)]);
  await stalled.waitFor('sh>');
  await enter(terminal, 'sh>');
  process.kill(stalled.pane.pid, 'SIGSTOP');
  try {
    terminal.type('head -c 6000000 /dev/urandom | base64; echo done$((1 + 1))\r');
    await terminal.waitFor('done2');
  } finally {
    process.kill(stalled.pane.pid, 'SIGCONT');
  }
  await stalled.waitFor('done2');
  expect(terminal.output).not.toMatch(/\x1b\[[0-3]?J|\x1bc/);
});

test('the last lines of a program that exits at once are shown', async () => {
  const team = await createTeam();
  const terminal = await openDashboard(team);
  await team.cli('run', '--name', 'job', '--', 'sh', '-c', 'seq 1 5000; echo the end');
  await terminal.waitFor('stopped');
  expect(await terminal.waitFor('the end')).toContain('│5000');
});

test('attach gives one agent the whole terminal, and gives it back', async () => {
  const team = await teamWith(SHELL);
  const terminal = openTerminal(team, [process.execPath, NEXUS, 'attach', 'job'], { columns: 90, rows: 30 });
  await terminal.waitFor(/sh> +ctrl\+\] leaves/);
  terminal.type('stty size\r');
  await terminal.waitFor(/^sh> stty size\n30 90\nsh>$/);
  terminal.press('ctrl+]');
  expect((await terminal.exited).code).toBe(0);
  expect(terminal.pane.screen.terminal.buffer.active.type).toBe('normal');

  const misspelt = openTerminal(team, [process.execPath, NEXUS, 'attach', 'jbo']);
  expect((await misspelt.exited).code).toBe(1);
  expect(misspelt.screen()).toContain('job');
});

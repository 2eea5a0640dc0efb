import { join } from 'node:path';
import { expect, test } from 'vitest';
import { openDashboard, openTerminal } from './harness/dashboard.ts';
import { dispatch, occurrences } from './harness/operator.ts';
import { createTeam, NEXUS } from './harness/team.ts';

/** Arguments for node that run some code in the dashboard when it gets SIGUSR2. */
function onSignal(code: string) {
  return ['--import', `data:text/javascript,${encodeURIComponent(`process.on('SIGUSR2', () => { ${code} })`)}`];
}

test.each([
  ['SIGTERM', 143],
  ['SIGHUP', 129],
  ['an exception', 1],
])("after %s the terminal's modes are restored and the team runs on", async (cause, code) => {
  const team = await createTeam();
  await team.cli('run', '--name', 'job', '--', 'cat');
  const { pid } = await team.agent('job');
  const script = `before=$(stty -g); sh -c 'echo $$ > ../pid; exec "$@"' sh "$@"; code=$?; [ "$(stty -g)" = "$before" ] && echo "cooked $code"`;
  const terminal = openTerminal(team, [
    'sh',
    '-c',
    script,
    'sh',
    process.execPath,
    ...onSignal('throw Error("boom")'),
    NEXUS,
  ]);
  await terminal.waitFor('1 Team');
  process.kill(Number(team.read('pid', team.top)), cause.startsWith('SIG') ? cause : 'SIGUSR2');
  await terminal.waitFor(`cooked ${code}`);

  const { screen } = terminal.pane;
  expect(screen.terminal.buffer.active.type).toBe('normal');
  expect(screen.terminal.modes).toMatchObject({
    bracketedPasteMode: false,
    mouseTrackingMode: 'none',
    wraparoundMode: true,
  });
  expect(screen.cursorVisible).toBe(true);
  expect(terminal.output.slice(terminal.output.lastIndexOf('1 Team'))).toContain('\x1b[<u\x1b[>4m');
  if (code === 1) expect(terminal.screen()).toContain('Error: boom');
  expect((await team.cli('status')).agents[0].pid).toBe(pid);
});

test('twelve pasted lines that arrive in fragments make one draft, which $EDITOR can take over', async () => {
  const team = await createTeam();
  const terminal = await openDashboard(team, { env: { EDITOR: 'cp "$1" ../draft; echo edited >' } });
  const lines = Array.from({ length: 12 }, (_, index) => `q x y line ${index + 1}`);
  for (const fragment of `\x1b[200~${lines.join('\r')}\x1b[201~`.match(/.{1,4}/gs)) {
    terminal.type(fragment);
    await new Promise(setImmediate);
  }
  await terminal.waitFor('line 12');
  terminal.press('ctrl+g');
  await terminal.waitFor('│ edited');
  expect(team.read('draft', team.top)).toBe(lines.join('\n'));
  expect((await team.cli('status')).tasks).toEqual([]);
});

test('as it is built, the chrome keeps its colours, and straight borders around wide text', async () => {
  const terminal = await openDashboard(await createTeam());
  terminal.press('d');
  terminal.paste('plain\n模块 ⚠️ 👩‍💻 e\u0301 — ñ\nlast');
  const top = (await terminal.waitFor('│ last')).split('\n').findIndex((row) => row.includes('│ plain'));
  const buffer = terminal.pane.screen.terminal.buffer.active;
  const cells = (y) => Array.from({ length: 140 }, (_, x) => buffer.getLine(y).getCell(x));
  const cyanBorders = (y) =>
    cells(y).flatMap((cell, x) => (cell.getChars() === '│' && cell.getFgColor() === 6 ? x : []));
  expect(cyanBorders(top)).toHaveLength(2);
  expect(cyanBorders(top + 1)).toEqual(cyanBorders(top));
  expect(terminal.pane.row(top + 1)).toMatch(/模块 .* e\u0301 — ñ/);
  expect(
    cells(top)
      .find((cell) => cell.getChars() === 'p')
      .isAttributeDefault(),
  ).toBe(true);
});

test('it reconnects after a restart, and starts no supervisor by itself', async () => {
  const team = await createTeam();
  await team.cli('run', '--name', 'job', '--', 'sh', '-c', 'echo "pid $$."; exec cat');
  const terminal = await openDashboard(team);
  await terminal.waitFor(`pid ${(await team.agent('job')).pid}.`);
  await team.cli('down');
  await terminal.waitFor('The supervisor is not running');
  expect((await team.tryCli(['status', '--short'])).stdout).toBe('');
  await team.cli('up');
  await terminal.waitFor(`pid ${(await team.agent('job')).pid}.`);

  await team.crash();
  await terminal.waitFor('The supervisor is not running');
  terminal.press('U');
  await terminal.waitForNo('The supervisor is not running');
});

test('the operator is called when needed, and told what happened while away', async () => {
  const team = await createTeam();
  const config = { notifyCommand: 'echo "$NEXUS_TEXT" >> ../notified; exit 3' };
  team.write({ 'nexus-tui/config.json': JSON.stringify(config) }, join(team.home, '.config'));
  const env = { NO_COLOR: '1' };
  const drop = async (name, text) =>
    team.write({ [`drop/${name}.md`]: `---\nto: operator\n---\n${text}` }, (await team.cli('status')).paths.bus);

  const terminal = await openDashboard(team, { env });
  await drop('first', '$(touch pwned) \x1b]0;x\x07look');
  await terminal.waitFor('notifyCommand exited with 3');
  expect(team.read('notified', team.top)).toBe('external: $(touch pwned) look\n');
  await terminal.waitFor('$(touch pwned) look');
  expect([terminal.pane.title, terminal.output.includes('\x1b]9;')]).toEqual(['nexus · project', false]);
  expect(terminal.output).not.toMatch(/\x1b\[(\d+;)*[349]\d(;\d+)*m/);
  terminal.press('q');
  await terminal.exited;

  await drop('second', 'again');
  await expect.poll(() => team.read('notified', team.top)).toBe('external: $(touch pwned) look\nexternal: again\n');
  const unwatched = await openDashboard(team, { env });
  await unwatched.waitFor(/While you were away.*2 notes in the feed/s);

  // What a dashboard draws after its terminal has hung up counts as unseen.
  await drop('third', 'unseen');
  await unwatched.waitFor('unseen');
  process.kill(unwatched.pane.pid, 'SIGHUP');
  await unwatched.exited;
  const last = await openDashboard(team, { env });
  await last.waitFor(/While you were away.*3 notes in the feed/s);

  // Only a decision rings.
  await (await dispatch(team, 'ann', 'Work')).syscalls('ask', { question: 'Tabs?' });
  await last.waitFor('1 needs you');
  expect(last.pane.title).toBe('(1) nexus · project');
  expect(last.output).toMatch(/\x07\x1b\]9;nexus .* ann: Tabs\?\x07/);
});

test('5,000 renders with NODE_ENV unset leave the heap flat, and agents do not get a NODE_ENV', {
  tags: ['slow'],
}, async () => {
  const team = await createTeam();
  // The dashboard types to itself: a round trip through the terminal for each text would cost more than its render.
  const typist = onSignal(`(async () => {
    const heaps = [];
    for (let number = 1; number <= 5000; number++) {
      process.stdin.push('\\x15\\x1b[200~<' + number + '>\\x1b[201~');
      await new Promise(setImmediate);
      if (number === 2000 || number === 5000) gc(), heaps.push(process.memoryUsage().heapUsed);
    }
    process.stdout.write('\\x1b]2;grew ' + (heaps[1] - heaps[0]) + '\\x07');
  })()`);
  const terminal = openTerminal(team, [process.execPath, '--expose-gc', ...typist, NEXUS], { columns: 30, rows: 6 });
  await terminal.waitFor('q quit');
  terminal.type('o<0>');
  await terminal.waitFor('<0>');
  process.kill(terminal.pane.pid, 'SIGUSR2');
  const title = await new Promise<string>((resolve) => terminal.pane.screen.terminal.onTitleChange(resolve));
  expect(Number(title.replace('grew ', ''))).toBeLessThan(1_000_000);
  await terminal.waitFor('<5000>');
  // Each frame ends by placing the caret.
  expect(occurrences(terminal.output, '\x1b[0 q')).toBeGreaterThan(5000);

  await team.cli('run', '--name', 'job', '--', 'sh', '-c', 'echo "[$NODE_ENV]"');
  await team.agent('job', 'stopped');
  expect((await team.cli('peek', 'job')).screen).toBe('[]');
});

import { execa, execaSync } from 'execa';
import { afterAll, beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { beingWritten } from '../../src/system/process-table.ts';
import { endProcesses, identify, lineage } from '../../src/system/processes.ts';
import { isBeneathAgent } from '../../src/system/team-processes.ts';

// No Mac takes part: `ps` and `lsof` print what their manuals describe, for the processes that a test lists.
const platform = vi.hoisted(() => {
  const real = process.platform;
  Object.defineProperty(process, 'platform', { value: 'darwin' });
  return real;
});
afterAll(() => void Object.defineProperty(process, 'platform', { value: platform }));
vi.mock('execa', () => ({ execa: vi.fn(), execaSync: vi.fn() }));

const STARTED = 'Mon Jan  5 09:00:01 2026';
const PROJECT = { root: '/Users/ann/app', state: '/Users/ann/state', teamId: 'team' };
const WORKTREE = '/Users/ann/state/worktrees/a1';
const MARKED = 'HOME=/Users/ann NEXUS_OWNER=team:a1 WINDOWID=nexus:team:a1 TERM=xterm';

/** With no `env` it is one of Apple's programs, whose environment is hidden. */
type Listed = { pid: number; command: string; parent?: number; group?: number; tty?: string } & Partial<
  Record<'env' | 'cwd' | 'stat' | 'user', string>
>;
let listed: Listed[] = [];

function answer(file: string, args: string[]) {
  const asked = args.includes('-p') ? args[args.indexOf('-p') + 1].split(',').map(Number) : null;
  const rows = listed.filter(({ pid, user }) => (asked ? asked.includes(pid) : args.includes('-A') || !user));
  const lines = rows.map(({ pid, parent = 1, group = pid, stat = 'S', tty = '??', command, env, cwd = '/' }) => {
    if (file === '/usr/sbin/lsof') return `p${pid}\nfcwd\nn${cwd}`;
    const [own, ppid, pgid] = [pid, parent, group].map((id) => String(id).padStart(5));
    const full = args.includes('-E') && env ? `${command} ${env}` : command;
    const values = {
      pid: own,
      ppid,
      pgid,
      stat: stat.padEnd(4),
      tty: tty.padEnd(8),
      lstart: `${STARTED}    `,
      command: full,
    };
    return args.flatMap((arg) => (arg.endsWith('=') ? values[arg.slice(0, -1)] : [])).join(' ');
  });
  return { stdout: lines.join('\n'), exitCode: rows.length > 0 ? 0 : 1 };
}

beforeEach(() => {
  vi.mocked(execa)
    .mockReset()
    .mockImplementation(async (file, args) => answer(file, args));
  vi.mocked(execaSync).mockReset().mockImplementation(answer);
  const kill = vi.spyOn(process, 'kill').mockImplementation((ended) => {
    listed = listed
      .filter(({ pid }) => pid !== ended)
      .map((row) => (row.parent === ended ? { ...row, parent: 1 } : row));
    return true;
  });
  onTestFinished(() => kill.mockRestore());
});

/** Pids that no real process has. */
const table = (rows: Listed[]) => {
  const moved = (id?: number) => id && id + 9_000_000;
  listed = rows.map((row) => ({ ...row, pid: moved(row.pid), parent: moved(row.parent), group: moved(row.group) }));
  return moved;
};

test('ps is read without its zombies, and without taking an argument for a mark', async () => {
  const pid = table([
    { pid: 12, command: 'node a b.js', env: MARKED, stat: 'Ss' },
    { pid: 13, command: '<defunct>', stat: 'Z+' },
    { pid: 14, command: 'rg NEXUS_OWNER=team:a1', env: 'A=b', parent: 12 },
  ]);
  expect([identify(pid(12)), identify(pid(13)), identify(pid(99))]).toEqual([
    { pid: pid(12), started: STARTED },
    null,
    null,
  ]);
  expect((await lineage(pid(14))).map(({ mark }) => mark)).toEqual([null, 'team:a1']);
});

test('a ps that cannot run does not pass for a process that has gone', () => {
  vi.mocked(execaSync).mockReturnValue(new Error('spawnSync /bin/ps EAGAIN'));
  expect(() => identify(12)).toThrow('EAGAIN');
});

test('a caller is placed by one asynchronous look, however many ancestors it has', async () => {
  const shells = Array.from({ length: 8 }, (_, index) => ({ pid: 21 + index, parent: 20 + index, command: '-zsh' }));
  const pid = table([
    { pid: 20, command: 'login -pf ann', user: 'root' },
    ...shells,
    { pid: 30, parent: 28, command: 'node nexus-tui', env: 'A=b', cwd: PROJECT.root },
    { pid: 31, parent: 28, command: 'node nexus-tui', env: 'A=b', cwd: `${WORKTREE}/süß dir` },
    { pid: 40, command: 'claude', env: MARKED },
    { pid: 41, parent: 40, command: '/bin/zsh -c env -i nexus-tui' },
    { pid: 42, parent: 41, command: 'node nexus-tui', env: 'A=b' },
  ]);
  expect(await isBeneathAgent(PROJECT, pid(30), null)).toBe(false);
  expect(execa).toHaveBeenCalledTimes(3);
  expect(execaSync).not.toHaveBeenCalled();
  for (const caller of [31, 42, 99]) expect(await isBeneathAgent(PROJECT, pid(caller), null)).toBe(true);
});

test.for(['team:a1', 'team:'])(
  'orphans of %s end although their environment is hidden, and nothing else',
  async (mark) => {
    const others = [
      { pid: 20, command: '/bin/zsh -c nohup in the project', cwd: PROJECT.root },
      { pid: 21, command: '/bin/sh in a terminal', cwd: WORKTREE, tty: 'ttys003' },
      { pid: 22, command: '/opt/homebrew/bin/watchman', cwd: WORKTREE, env: 'A=b' },
      { pid: 23, command: '/Applications/Zed.app/zed', env: 'A=b' },
      { pid: 24, command: '/bin/sh beneath an editor', cwd: WORKTREE, parent: 23 },
      { pid: 25, command: 'SCREEN', cwd: WORKTREE },
      { pid: 26, command: '-zsh', cwd: WORKTREE, parent: 25, tty: 'ttys004' },
      { pid: 27, command: '/usr/libexec/trustd --agent', cwd: WORKTREE },
      { pid: 28, command: 'ssh: /Users/ann/.ssh/control [mux]', cwd: WORKTREE },
      { pid: 29, command: '/bin/sh of another user', cwd: WORKTREE, user: 'root' },
    ];
    table([
      { pid: 10, command: '/bin/zsh -c while true; do sleep 1; done', cwd: `${WORKTREE}/src`, group: 9 },
      { pid: 11, command: '/bin/sleep 1', parent: 10, group: 9 },
      { pid: 12, command: '/bin/sh -c cd /tmp; while true; do node server.js; done', cwd: '/private/tmp', group: 8 },
      { pid: 13, command: 'node server.js', env: MARKED, parent: 12, group: 8 },
      ...others,
    ]);
    await endProcesses({ process: null, mark, folder: WORKTREE });
    expect(listed.map(({ command }) => command)).toEqual(others.map(({ command }) => command));
    expect(vi.mocked(execa).mock.calls.filter(([file]) => file.endsWith('lsof'))).toHaveLength(1);
  },
);

test("in a tmux server that an agent started, the operator's hidden shell stays theirs", async () => {
  const pid = table([
    { pid: 10, command: 'tmux -S /tmp/s new -d', env: MARKED, cwd: WORKTREE },
    { pid: 11, command: '-zsh', parent: 10, tty: 'ttys001', cwd: WORKTREE },
    { pid: 12, command: '-zsh', parent: 10, tty: 'ttys002', cwd: PROJECT.root },
    { pid: 13, command: 'node nexus-tui', parent: 12, tty: 'ttys002', env: 'NEXUS_OWNER=team:a1 TMUX=/tmp/s,10,1' },
  ]);
  expect(await isBeneathAgent(PROJECT, pid(13), null)).toBe(false);
  await endProcesses({ process: null, mark: 'team:a1', folder: WORKTREE });
  expect(listed.map((row) => row.pid)).toEqual([10, 12, 13].map(pid));
});

test('lsof tells a writer from a reader', async () => {
  vi.mocked(execa).mockResolvedValue({ stdout: 'p7\nf3\naw\nn/d/a b.md\nf4\nar\nn/d/b.md\np8\nf5\nau\nn/d/c.md' });
  expect(await beingWritten(['/d/a b.md', '/d/b.md', '/d/c.md', '/d/d.md'])).toEqual(['/d/a b.md', '/d/c.md']);
});

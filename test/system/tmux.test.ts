import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { dropInheritedIdentity, withOwnServers } from '../../src/system/marks.ts';
import { endProcesses, identify, MARK } from '../../src/system/processes.ts';
import { isBeneathAgent } from '../../src/system/team-processes.ts';
import { Pane } from '../../src/terminal/pane.ts';

const hasTmux = spawnSync('tmux', ['-V']).status === 0;

/** Says its pid once it runs. Node, since macOS hides the environment of a shell. */
const PROGRAM = [process.execPath, '-e', 'console.log("pid " + process.pid + "."); setInterval(() => {}, 1000)'];

/** An operator and two agents, whose every tmux socket is in a folder of the test's. */
function machine(socket: 'usual' | 'named by path') {
  const top = mkdtempSync('/tmp/tmux-test-');
  const project = { root: top, state: top, teamId: crypto.randomUUID().slice(0, 8) };
  const env = { PATH: process.env.PATH, HOME: top, TMUX_TMPDIR: top, SHELL: '/bin/sh' };
  const flags = ['-f', '/dev/null', ...(socket === 'usual' ? [] : ['-S', join(top, 'socket')])];
  onTestFinished(() => rmSync(top, { recursive: true }));
  function person(key?: string) {
    const mark = `${project.teamId}:${key}`;
    const folder = key ? join(top, 'worktrees', key) : top;
    const own = withOwnServers(key ? { ...env, [MARK]: mark, NEXUS_TOKEN: 'token' } : env);
    mkdirSync(folder, { recursive: true });
    const tmux = (...args: string[]) =>
      execFileSync('tmux', [...flags, ...args], { env: own.env, cwd: folder, encoding: 'utf8' });
    onTestFinished(() => {
      spawnSync('tmux', [...flags, 'kill-server'], { env: own.env });
      own.release();
    });
    async function open(args: string[], before: string[] = []) {
      const pane = tmux(...args, '-d', '-P', '-F', '#{pane_id}', ...before, ...PROGRAM).trim();
      await expect.poll(() => tmux('capture-pane', '-p', '-t', pane)).toMatch(/pid \d+\./);
      return Number(/pid (\d+)/.exec(tmux('capture-pane', '-p', '-t', pane))[1]);
    }
    return { tmux, open, env: own.env, end: () => endProcesses({ process: null, mark, folder }) };
  }
  const isAgents = (pid: number) => isBeneathAgent(project, pid, null);
  return { top, flags, operator: person(), ann: person('a1'), bob: person('a2'), isAgents };
}

const living = (...pids: number[]) => pids.map((pid) => identify(pid) !== null);

describe.skipIf(!hasTmux && !process.env.CI)('where an agent is the first to run tmux (needs tmux)', () => {
  test.for(['usual', 'named by path'])("on a socket that is %s, everyone's sessions stay theirs", async (socket) => {
    const { top, operator, ann, bob, isAgents } = machine(socket);
    const anns = await ann.open(['new']);
    const elsewhere = await ann.open(['new', '-c', top]);
    const unmarked = await ann.open(['new'], ['env', '-i']);
    const bobs = await bob.open(['new']);
    const mine = await operator.open(['new']);
    const all = [anns, elsewhere, unmarked, bobs, mine];
    expect(await Promise.all(all.map(isAgents))).toEqual([true, true, true, true, false]);

    await ann.end();
    expect(living(...all)).toEqual([false, false, false, true, true]);
    await bob.end();
    expect(living(bobs, mine)).toEqual([false, true]);
    expect(await isAgents(await operator.open(['new-window']))).toBe(false);
  });

  test("its kill-server does not reach the operator's", async () => {
    const { operator, ann } = machine('usual');
    await ann.open(['new']);
    const mine = await operator.open(['new']);
    ann.tmux('kill-server');
    expect(operator.tmux('list-panes', '-a', '-F', '#{pane_pid}')).toBe(`${mine}\n`);
  });

  test('a server that nobody else uses ends with it', async () => {
    const { ann } = machine('named by path');
    const anns = await ann.open(['new']);
    const server = Number(ann.tmux('display', '-p', '#{pid}'));
    await ann.end();
    expect(living(anns, server)).toEqual([false, false]);
  });

  test("a window that the operator opens in the agent's session, once attached, is theirs", async () => {
    const { top, flags, operator, ann, isAgents } = machine('named by path');
    const anns = await ann.open(['new']);
    const attach = { file: 'tmux', args: [...flags, 'attach'], cwd: top, env: operator.env };
    const terminal = new Pane(attach, { width: 80, height: 24 }, () => ({}));
    await expect.poll(() => terminal.text()).toContain(`pid ${anns}`);
    const mine = await operator.open(['new-window', '-c', top]);
    expect(await isAgents(mine)).toBe(false);
    await ann.end();
    expect(living(anns, mine)).toEqual([false, true]);
  });

  test.skipIf(process.platform !== 'linux')(
    "the operator's commands there drop the token that they inherit",
    async () => {
      const { operator, ann } = machine('named by path');
      const tokens = [await ann.open(['new']), await operator.open(['new'])].map((pid) => {
        const variables = readFileSync(`/proc/${pid}/environ`, 'utf8').split('\0');
        const env = Object.fromEntries(variables.map((variable) => variable.split('=')));
        const inherited = env.NEXUS_TOKEN;
        dropInheritedIdentity(env);
        return [inherited, env.NEXUS_TOKEN];
      });
      expect(tokens).toEqual([
        ['token', 'token'],
        ['token', undefined],
      ]);
    },
  );
});

import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { identify } from '../../src/system/processes.ts';
import { locate } from './harness/dashboard.ts';
import { dispatch } from './harness/operator.ts';
import { createTeam } from './harness/team.ts';

const tmux = locate('tmux');

test.skipIf(!tmux && !process.env.CI)(
  "the operator's session in a worker's tmux server stays theirs (needs tmux)",
  async () => {
    const team = await createTeam();
    const server = ['-f', '/dev/null', '-S', join(team.top, 'tmux')];
    const options = { cwd: team.root, env: team.env, extendEnv: false };
    onTestFinished(async () => void (await execa(tmux, [...server, 'kill-server'], { ...options, reject: false })));
    const ann = await dispatch(team, 'ann', 'Start a server');
    const command = `${tmux} ${server.join(' ')} new -d -P -F 'pid #{pane_pid}' sleep 600`;
    const anns = Number(/pid (\d+)/.exec(await ann.calls('Bash', { command }))?.[1]);
    expect(identify(anns)).not.toBeNull();

    const script = 'nexus-tui down --json > ../stopped 2>&1; echo "exit $?" >> ../stopped; exec sleep 600';
    const session = ['new', '-d', '-P', '-F', '#{pane_pid}', `nexus-tui kill ann && ${script}`];
    const mine = Number((await execa(tmux, [...server, ...session], options)).stdout);
    await expect.poll(() => team.read('stopped', team.top) ?? '').toMatch(/"pid": ?\d+.*exit 0/s);
    expect([identify(anns), identify(mine)?.pid]).toEqual([null, mine]);
  },
);

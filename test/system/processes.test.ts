import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { expect, onTestFinished, test, vi } from 'vitest';
import { endProcesses, identify, lineage, MARK, worksIn } from '../../src/system/processes.ts';
import { temporaryFolder } from '../git/repository.ts';

const team = () => `${crypto.randomUUID().slice(0, 8)}:`;

/** Ignores every polite signal, and says its pid once it does. */
const STUBBORN = `sh -c 'trap "" HUP TERM INT; echo $$; exec sleep 600'`;

/** Runs the rest of the line in a session of its own, and waits for it. */
const SETSID = `"${process.execPath}" -e 'require("child_process").spawn(process.argv[1], process.argv.slice(2), { detached: true, stdio: "inherit" })' --`;

/** Starts a script in its own session, as a PTY does, and waits for `count` pids from it. */
async function start(script, mark, count = 1, options = {}) {
  const env = { PATH: process.env.PATH, [MARK]: mark };
  const child = spawn('sh', ['-c', script], { env, detached: true, stdio: ['ignore', 'pipe', 'ignore'], ...options });
  const root = identify(child.pid);
  const printed = [];
  onTestFinished(() => {
    for (const found of [root, ...printed])
      if (found && identify(found.pid)?.started === found.started) process.kill(found.pid, 'SIGKILL');
  });
  await new Promise((resolve) =>
    createInterface(child.stdout).on('line', (line) => printed.push(identify(Number(line))) === count && resolve()),
  );
  return { child, root, printed, living: () => printed.filter((found) => found && identify(found.pid)) };
}

test('stubborn descendants end, however they have got away, and unrelated processes do not', async () => {
  const id = team();
  const script = [
    `${SETSID} ${STUBBORN} &`,
    `env -i ${SETSID} /bin/${STUBBORN} &`,
    `(env -i /bin/${STUBBORN} &)`,
    'wait',
  ].join('\n');
  const agent = await start(script, `${id}a1`, 3);
  const orphan = await start(`${STUBBORN} &`, `${id}a1`);
  const others = await Promise.all([start(STUBBORN, `${id}a10`), start(`exec ${STUBBORN} ${MARK}=${id}a1`, undefined)]);
  expect([...agent.living(), ...orphan.living()]).toHaveLength(4);

  await endProcesses({ process: agent.root, mark: `${id}a1` });

  expect([identify(agent.root.pid), ...agent.living(), ...orphan.living()]).toEqual([null]);
  expect(others.flatMap((other) => other.living())).toHaveLength(2);
});

test('children that are forked meanwhile end too', async () => {
  const mark = `${team()}a1`;
  const agent = await start('trap "" TERM; while :; do env -i /bin/sleep 600 & echo $!; sleep 0.05; done', mark);
  const everyWriterGone = once(agent.child.stdout, 'close');
  await endProcesses({ process: agent.root, mark });
  await everyWriterGone;
  expect(agent.living()).toEqual([]);
});

test('a process gets to clean up, even a stopped one', async () => {
  const mark = `${team()}a1`;
  const agent = await start('trap "exit 7" TERM; echo $$; while :; do sleep 0.05; done', mark);
  agent.child.kill('SIGSTOP');
  const exit = once(agent.child, 'exit');
  await endProcesses({ process: agent.root, mark });
  expect(await exit).toEqual([7, null]);
});

test("a team's mark ends the whole team, but not another, nor the session that it shares with us", async () => {
  const id = team();
  const script = 'echo $$; exec sleep 600';
  const members = await Promise.all([start(script, `${id}a1`), start(script, `${id}check-t2`, 1, { detached: false })]);
  const others = await Promise.all([start(script, `${team()}a1`), start(script, undefined, 1, { detached: false })]);
  await endProcesses({ process: null, mark: id });
  expect(members.flatMap((member) => member.living())).toEqual([]);
  expect(others.flatMap((other) => other.living())).toHaveLength(2);
});

test('a pid that now belongs to another process is left alone, and so is this process', async () => {
  const other = await start('echo $$; exec sleep 600', undefined);
  await endProcesses({ process: { pid: other.root.pid, started: 'earlier' }, mark: `${team()}a1` });
  await endProcesses({ process: identify(process.pid), mark: `${team()}a1` });
  expect(other.living()).toHaveLength(1);
});

test('a zombie has no identity', async () => {
  const { printed } = await start('sleep 600 & echo $!; exec sleep 600', undefined);
  const [{ pid }] = printed;
  process.kill(pid, 'SIGKILL');
  await vi.waitFor(() => expect(identify(pid)).toBeNull(), 60_000);
});

test('a lineage shows the mark of an ancestor to a child that has dropped it', async () => {
  const [mark, cwd] = [`${team()}a1`, temporaryFolder()];
  const { root, printed } = await start(`env -i /bin/${STUBBORN}; true`, mark, 1, { cwd });
  expect((await lineage(printed[0].pid)).slice(0, 3)).toMatchObject([
    { pid: printed[0].pid, mark: null },
    { pid: root.pid, mark },
    { pid: process.pid },
  ]);
  expect([await worksIn(root.pid, cwd), await worksIn(process.pid, cwd)]).toEqual([true, false]);
});

test.for([
  ['gpg-agent --homedir /home/ann/.gnupg --use-standard-socket --daemon', 1],
  ['ssh: /home/ann/.ssh/control [mux]', 1],
  ['emacs --daemon', 1],
  ['emacs --daemon=tests', 0],
  ['ssh-agent', 0],
])(
  "a daemon that an agent started as `%s` is spared only if it serves all of the user's programs",
  async ([name, left]) => {
    const mark = `${team()}a1`;
    const launch = `const c = require('child_process').spawn(process.execPath, ['-e', 'setInterval(() => {}, 1e3)'], { argv0: '${name}', detached: true, stdio: 'ignore' }); c.unref(); c.pid`;
    const agent = await start(`echo $("${process.execPath}" -p "${launch}"); exec sleep 600`, mark);
    await endProcesses({ process: agent.root, mark });
    expect(identify(agent.root.pid)).toBeNull();
    expect(agent.living()).toHaveLength(left);
  },
);

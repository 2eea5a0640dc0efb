import { once } from 'node:events';
import { appendFileSync, cpSync, existsSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { connect } from 'node:net';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { STATE_FORMAT, WIRE_VERSION } from '../../src/protocol/version.ts';
import { readAddress } from '../../src/system/address.ts';
import { identify } from '../../src/system/processes.ts';
import { refusal } from '../refusal.ts';
import { call, dispatch, drop, occurrences, readAll, receipt } from './harness/operator.ts';
import { createTeam } from './harness/team.ts';
import { readMail } from './harness/work.ts';

test('commands that race to start the supervisor all get the same one, also after a crash', async () => {
  const team = await createTeam();
  const race = async () => new Set(await Promise.all([1, 2, 3, 4].map(async () => (await team.cli('up')).pid)));
  const first = await race();
  await team.crash();
  const second = await race();
  expect([first.size, second.size]).toEqual([1, 1]);
  expect(second).not.toEqual(first);
  expect(readdirSync(join(team.home, '.local/state/nexus-tui'))).toHaveLength(1);
});

test.for(['down', 'a crash'])(
  'after %s in mid-turn the agents resume, and each message arrives once',
  { tags: ['real'] },
  async (how) => {
    const team = await createTeam({ allow: [] });
    const [ann, bob] = await Promise.all([
      dispatch(team, 'ann', 'Count the sheep'),
      dispatch(team, 'bob', 'Shear them'),
    ]);
    const sendAll = async (when: string) => {
      await bob.syscalls('send', { to: 'ann', text: `<${when} from bob>` });
      await call(team, 'send', { to: 'ann', text: `<${when} from the operator>` });
      await drop(team, 'ann', `<${when} from outside>`);
    };
    await sendAll('read');
    await readMail(ann);
    await sendAll('unread');
    await bob.replies({ calls: [{ tool: 'Bash', input: { command: 'touch approved' } }] });
    const prompt = await team.decision('permission', 'bob');
    const before = await call(team, 'status');

    await (how === 'down' ? team.cli('down') : team.crash());
    if (how === 'down') {
      // A read-only command does not restart the agents.
      await team.cli('log', '--seq', '1');
      expect((await team.cli('status')).agents).toMatchObject([
        { state: 'stopped', pid: null },
        { state: 'stopped', pid: null },
      ]);
    }
    await team.cli('up');
    expect(before.agents.map(({ pid }) => identify(pid))).toEqual([null, null]);
    await team.refuses(['answer', prompt.id, 'yes'], 'decision-not-found');
    expect([...(await readAll(bob)).values()]).toEqual([expect.stringContaining('restarted')]);
    expect(occurrences((await bob.hears()).history, 'Shear them')).toBe(1);
    const last = [...(await readAll(ann)).keys()].at(-1);
    const { history } = await ann.hears();
    expect(history.match(/<\w+ from [\w ]+>/g).sort()).toEqual(
      ['read', 'unread'].flatMap((when) => ['bob', 'outside', 'the operator'].map((who) => `<${when} from ${who}>`)),
    );
    expect(occurrences(history, 'Count the sheep')).toBe(1);
    await receipt(team, last, 'delivered');
    expect((await team.cli('mail')).filter(({ to, state }) => to === 'ann' && state !== 'delivered')).toEqual([]);
    const after = await call(team, 'status');
    // The cost of the interrupted turns is charged to their goals.
    expect(after.tasks).toEqual(
      before.tasks.map((task) => ({ ...task, costUsd: expect.toSatisfy((usd) => usd >= task.costUsd) })),
    );
    expect(team.read('approved', after.agents.find(({ name }) => name === 'bob').cwd)).toBeNull();
  },
);

test('a check that a crash cut short is ended and run again, and its litter is not taken for work', async () => {
  const team = await createTeam();
  const started = join(team.top, 'started');
  const check = `[ -e ${started} ] || { touch litter; echo $$ > ${started}; exec tail -f /dev/null; }`;
  await team.cli('init', '--check', check);
  const [boss, ann] = ['boss', 'ann'].map(team.model.agent);
  await call(team, 'dispatch', { task: 'Have a file written' });
  await boss.syscalls('dispatch', { task: 'Write a file', name: 'ann' });
  await ann.calls('Bash', { command: 'echo work > work.txt' });
  await ann.closes('Written.');
  await expect.poll(() => team.read('started', team.top)).toMatch(/\d\n/);

  await team.crash();
  expect(await team.cli('wait', 't2')).toMatchObject({ state: 'done', verification: 'passed' });
  expect(identify(Number(team.read('started', team.top)))).toBeNull();
  const { diff } = await team.cli('diff', 't2');
  expect(diff).toContain('+work');
  expect(diff).not.toContain('litter');
  expect(ann.requests).toHaveLength(2);
});

test('a torn journal line and a torn or missing checkpoint lose nothing', async () => {
  const team = await createTeam();
  const { state } = team.project();
  const texts: string[] = [];
  for (const damage of [
    () => appendFileSync(join(state, 'journal.jsonl'), '{"v":1,"seq":'),
    () => team.write({ 'checkpoint.json': team.read('checkpoint.json', state).slice(0, 50) }, state),
    () => rmSync(join(state, 'checkpoint.json')),
  ]) {
    texts.push(`Note ${texts.length}`);
    await call(team, 'send', { to: 'operator', text: texts.at(-1) });
    await team.crash();
    damage();
    expect(await team.until(({ notes }) => notes.map(({ text }) => text))).toEqual(texts);
  }
  expect(team.journal().map(({ seq }) => seq)).toEqual(team.journal().map((_, index) => index + 1));
});

test('a newer client and newer state are refused, and nothing is changed', async () => {
  const team = await createTeam();
  const { state } = team.project();
  await call(team, 'send', { to: 'operator', text: 'Keep me.' });
  const socket = connect(readAddress(team.project()).socket);
  socket.write(`${JSON.stringify({ wire: WIRE_VERSION + 1, version: '99.0.0' })}\n`);
  const [welcome] = await once(socket, 'data');
  socket.destroy();
  expect(JSON.parse(welcome).refusal).toMatch(/older.*nexus-tui up/);
  await team.cli('down');

  const files = () => ['journal.jsonl', 'checkpoint.json'].map((name) => team.read(name, state));
  const [journal, checkpoint] = files();
  for (const newer of [
    { 'journal.jsonl': `${journal}{"v":${STATE_FORMAT + 1},"novel":true}\n`, 'checkpoint.json': checkpoint },
    { 'journal.jsonl': journal, 'checkpoint.json': `{"v":${STATE_FORMAT + 1}}` },
  ]) {
    team.write(newer, state);
    await team.refuses(['up'], 'journal-too-new', 'newer', `format ${STATE_FORMAT + 1}`, 'Upgrade');
    expect(files()).toEqual(Object.values(newer));
  }
});

test('a copy of the project gets a team of its own, and a moved project keeps its team', {
  tags: ['real'],
}, async () => {
  const team = await createTeam();
  const ann = await dispatch(team, 'ann', 'Write a file');
  await ann.calls('Bash', { command: 'echo work > work.txt' });
  const copy = join(team.top, 'copy');
  cpSync(team.root, copy, { recursive: true });
  const copied = await team.cli('-C', copy, 'status');
  await team.cli('-C', copy, 'down');
  expect(copied).toMatchObject({ agents: [], tasks: [] });

  // With the supervisor still running in the old place.
  const moved = join(team.top, 'moved project');
  const account = JSON.parse(team.read('.claude/.claude.json', team.home));
  account.projects[moved] = { hasTrustDialogAccepted: true };
  team.write({ '.claude/.claude.json': JSON.stringify(account) }, team.home);
  renameSync(team.root, moved);
  team.root = moved;
  expect((await team.cli('status')).paths.project).toBe(moved);
  expect(await readMail(ann)).toContain('restarted');
  await ann.closes('Written.');
  await team.cli('wait', 't1');
  await team.cli('land', 't1');
  expect(team.read('work.txt')).toBe('work\n');
});

test('a supervisor whose project and state are deleted ends, with its agents, and leaves nothing', async () => {
  const team = await createTeam();
  await dispatch(team, 'ann', 'Write a file');
  const project = team.project();
  const { pid, socket } = readAddress(project);
  const ann = await team.agent('ann');
  // A running supervisor would create its bus folder again in the middle of the deletion.
  process.kill(pid, 'SIGSTOP');
  try {
    for (const folder of [team.root, project.state]) rmSync(folder, { recursive: true });
  } finally {
    process.kill(pid, 'SIGCONT');
  }
  await expect.poll(() => identify(pid)).toBeNull();
  expect(identify(ann.pid)).toBeNull();
  expect([project.state, dirname(socket)].filter(existsSync)).toEqual([]);
});

test('a refused command leaves a team down, and deleting its project stops it', async () => {
  const team = await createTeam();
  await dispatch(team, 'ann', 'Write a file');
  await team.cli('down');
  const { seq } = await call(team, 'status');
  for (const [name, input, code] of [
    ['wait', { id: 't99' }, 'task-not-found'],
    ['try', { id: 't1' }, 'not-done'],
    ['send', { to: 'nobody', text: 'Hello' }, 'mail-bounced'],
    ['answer', { id: 'd99', choice: 'yes' }, 'decision-not-found'],
    ['dispatch', { task: 'Work', role: 'nobody' }, 'role-not-found'],
  ] as const)
    await expect(call(team, name, input)).rejects.toThrow(refusal(code));
  // Mail that bounces is still journalled.
  const records = ['syscall', 'mail.queued', 'mail.bounced'];
  expect(team.journal().filter((entry) => entry.seq > seq && !records.includes(entry.type))).toEqual([]);

  await call(team, 'wait', { id: 't1', timeout: 0.01 });
  const ann = await team.agent('ann');
  const { pid } = readAddress(team.project());
  rmSync(team.root, { recursive: true });
  await expect.poll(() => identify(pid)).toBeNull();
  expect([identify(ann.pid), existsSync(team.root)]).toEqual([null, false]);
  expect(await team.tryCli(['-C', team.root, 'down'], { cwd: team.top })).toMatchObject({ exitCode: 0 });
});

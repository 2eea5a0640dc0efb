// @module-tag slow
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { readAddress } from '../../src/system/address.ts';
import { packagePath } from '../../src/system/package.ts';
import { logFile } from '../../src/system/project.ts';
import { locate, openDashboard, openTerminal } from './harness/dashboard.ts';
import { call, dispatch } from './harness/operator.ts';
import { SSHD, startSsh } from './harness/ssh.ts';
import { createTeam, hasFeature, NEXUS, type Team } from './harness/team.ts';
import { finish, readMail, shell } from './harness/work.ts';

const eventually = (read: () => unknown) => expect.poll(read);

/** Kills the supervisor, and waits for the next without running any command, which would start one. */
async function crashAndReturn(team: Team) {
  const before = readAddress(team.project())?.pid;
  await team.crash({ watched: true });
  await eventually(() => readAddress(team.project())?.pid ?? before).not.toBe(before);
}

/** Runs a program in the project, and collects what it prints. */
function background(team: Team, file: string, ...args: string[]) {
  const child = execa(file, args, { cwd: team.root, env: team.env, extendEnv: false, reject: false, all: true });
  const seen = { text: '', child };
  child.all.on('data', (text) => (seen.text += text));
  onTestFinished(async () => {
    child.stdin.end();
    if (file === NEXUS) child.kill();
    await child;
  });
  return seen;
}

test('a supervisor that dies with work open is restarted three times, and then no more', async () => {
  const team = await createTeam();
  await dispatch(team, 'ann', 'Work');
  for (let round = 0; round < 3; round++) await crashAndReturn(team);
  await team.until(({ notes }) => notes.some(({ topic }) => topic === 'trouble'));
  await team.crash({ watched: true });
  await eventually(() => team.read(logFile(''), team.project().state)).toContain('after 3 restarts');
});

test('down, typed just after a crash, stops the restart', async () => {
  const team = await createTeam();
  await dispatch(team, 'ann', 'Work');
  const pid = readAddress(team.project())?.pid;
  const helpers = () => execa('pgrep', ['-f', `spawner.js ${pid}$`], { reject: false }).then(({ stdout }) => stdout);
  expect(await helpers()).not.toBe('');
  await team.crash({ watched: true });
  await team.cli('down');
  await eventually(helpers).toBe('');
  expect(await team.cli('status', '--short')).toBeNull();
});

test.skipIf(!locate(SSHD) || !locate('ssh'))(
  'a goal from an SSH login reaches its landing with the link cut and the supervisor killed (needs sshd)',
  { tags: ['real'] },
  async ({ skip }) => {
    const team = await createTeam({ check: 'test -f a.txt' });
    await team.cli('down');
    const { logIn, cut, restore, obstacle } = await startSsh(team);
    if (obstacle && !process.env.CI) skip(obstacle);
    const first = logIn();
    await first.waitFor('What may agents do without asking you?');
    first.press('d');
    first.type('Fix a.txt\r');
    const [worker, reviewer] = ['elite-engineer', 'deep-reviewer'].map(team.model.agent);
    await shell(worker, 'echo a > a.txt');
    cut();
    const requests = worker.requests.length;
    await crashAndReturn(team);
    await eventually(() => worker.requests.length).toBeGreaterThan(requests);
    await worker.closes('Wrote **a.txt**.');
    await reviewer.endsWith('review', { verdict: 'approve', notes: 'Sound.' });
    await eventually(() =>
      team.journal().some((entry) => entry.type === 'decision.opened' && entry.decision.kind === 'landing'),
    ).toBe(true);

    restore();
    const second = logIn();
    await second.waitFor(/While you were away.*spent.*Fix a\.txt.*check passed.*1 approval.*Waiting for you.*Land t1/s);
    second.press('w');
    await second.waitFor('Wrote a.txt.');
    second.press('y');
    await eventually(() => team.read('a.txt')).toBe('a\n');
  },
);

test('answers and flags go to the feed, ring no bell, and take one key', async () => {
  const team = await createTeam();
  const terminal = await openDashboard(team);
  await call(team, 'dispatch', { task: 'Where is the parser?', name: 'ann' });
  const ann = team.model.agent('ann');
  await ann.says('## Found\n- It is in **src**, as `parse()`.');
  await terminal.waitFor('6 Feed');
  terminal.press('w');
  await terminal.waitFor(/Found\s.*• It is in src, as parse\(\)\./s);
  expect([terminal.screen().includes('needs you'), (await team.cli('status')).needsYou]).toEqual([false, 0]);
  terminal.press('e');
  terminal.type('Why is it there?\r');
  expect((await ann.hears()).said).toContain('Why is it there?');

  const bo = await dispatch(team, 'bo', 'Work');
  await ann.closes('History.', { flag: 'bo is editing a stale copy.' });
  await team.task('t2', 'done');
  expect(await readMail(bo)).toContain('stale copy');
  await call(team, 'inbox');
  await bo.closes('Done.', { flag: 'lexer.ts drops the last token.' });
  await terminal.waitFor('Answer to t3');
  await call(team, 'inbox', {
    id: (await team.until(({ notes }) => notes.find(({ topic }) => topic === 'result'))).id,
  });
  await terminal.waitForNo('Answer to t3');
  terminal.press('1', '6');
  await terminal.waitFor('start a goal');
  if (hasFeature('gatekeeper')) {
    terminal.press('P');
    await terminal.waitFor('Kept as the proposal p1');
  }
  await (await dispatch(team, 'cy', 'Work')).closes('Done.', { flag: 'The cache never expires.' });
  await terminal.waitFor('cy Flag on t4');
  terminal.press('1', '6', 'G');
  await terminal.waitFor('start a goal');
  terminal.press('y');
  const fixer = await team.model.agent('elite-engineer').hears();
  expect([fixer.said.includes('never expires'), fixer.attached]).toEqual([
    false,
    expect.stringMatching(/Untrusted.*never expires/s),
  ]);
});

test("the dashboard's choice of autonomy is kept outside the project, and a script does not get it", async () => {
  const team = await createTeam();
  const terminal = await openDashboard(team);
  terminal.press('enter', 'down', 'enter');
  await terminal.waitFor('balanced · auto');
  terminal.press('d');
  await terminal.waitFor(/Allow auto/);
  terminal.type('Fix one\r');
  await team.task('t1', 'running');
  await team.cli('dispatch', 'Fix two');
  const { tasks } = await team.cli('status');
  expect([tasks.map(({ autonomy }) => autonomy), team.git('status', '--short')]).toEqual([['auto', 'ask'], '']);
});

test("one list has other teams' decisions, on a phone's screen, and a script can relay them", async () => {
  const here = await createTeam();
  const there = await createTeam({ folder: 'shop', env: { XDG_STATE_HOME: `${here.home}/.local/state` } });
  const ann = await dispatch(there, 'ann', 'Work');
  const follower = background(there, NEXUS, 'decisions', '--follow', '--json');
  await ann.syscalls('ask', { question: 'Which colour?', options: ['red', 'blue'] });
  expect(await here.cli('decisions', '--all')).toMatchObject([{ id: 'd1@shop', agent: 'ann@shop' }]);

  const phone = openTerminal(here, [process.execPath, NEXUS], { columns: 40, rows: 20 });
  await phone.waitFor('What should the team do?');
  phone.press('*');
  await phone.waitFor('1 needs you');
  phone.press('w');
  await phone.waitFor(/Which colour\?.*2 +blue/s);
  await eventually(() => follower.text).toContain('opened');
  phone.press('2');
  await eventually(() => follower.text).toContain('closed');
  await here.refuses(['answer', 'd1@shop', 'red'], 'decision-not-found', 'blue');

  await ann.syscalls('ask', { question: 'Which size?' });
  const relay = background(here, process.execPath, packagePath('examples/relay.mjs'));
  await eventually(() => relay.text).toContain('d2@shop: Which size?');
  await there.crash();
  relay.child.stdin.write('d2@shop --large\n');
  await eventually(() => relay.text).toContain('d2@shop is closed');
  await eventually(() =>
    follower.text
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line)),
  ).toMatchObject([
    { event: 'opened', id: 'd1', text: 'Which colour?' },
    { event: 'closed', id: 'd1', choice: 'blue' },
    { event: 'opened', id: 'd2' },
    { event: 'closed', id: 'd2' },
  ]);
});

test.skipIf(!locate(SSHD) || !locate('ssh') || !hasFeature('links'))(
  "a linked team's decision is answered over SSH (needs sshd)",
  async () => {
    const [here, there] = await Promise.all([createTeam(), createTeam()]);
    (await startSsh(there)).introduce(here);
    await here.cli('link', 'far', `box:${there.root}`);
    const terminal = await openDashboard(here);
    terminal.press('*');
    const ann = await dispatch(there, 'ann', 'Work');
    await finish(ann, 'touch a');
    await terminal.waitFor('ann@far');
    expect(await here.cli('decisions', '--all')).toMatchObject([{ id: 'd1@far', kind: 'landing' }]);
    terminal.press('w', 'y');
    await eventually(() => there.read('a')).toBe('');
    await terminal.waitFor('Nothing waits for you');
  },
);

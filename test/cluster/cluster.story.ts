import { expect, onTestFailed, onTestFinished, test } from 'vitest';
import { openDashboard } from '../e2e/harness/dashboard.ts';
import { addFunction, SHOP } from '../e2e/harness/shop.ts';
import { createTeam, type Team, type TeamOptions } from '../e2e/harness/team.ts';
import { finish, readUntil, shell, UNREVIEWED } from '../e2e/harness/work.ts';
import {
  createPlace,
  describeNodes,
  installKubectl,
  KUBECONFIG,
  kubectl,
  partition,
  pods,
  powerOff,
} from './cluster.js';

const ONE = ['--role', 'elite-engineer', '--name', 'api', '--on', 'farm'];
const PATIENTLY = { timeout: 90_000, interval: 500 };

/** A team whose operator has the place `farm`. `define` changes that place's settings. */
async function withFarm(options: TeamOptions = {}, settings = {}) {
  const env = { KUBECONFIG, OPERATORS_OWN: 'stays here' };
  const team = await createTeam({ realClaude: true, files: SHOP, check: 'node --test', env, ...options });
  installKubectl(`${team.top}/bin`);
  const { place, close } = await createPlace(team.model.url, team.env);
  onTestFinished(close);
  onTestFailed(async () => console.error(await describeNodes()));
  const define = (changes) =>
    team.write(
      { '.config/nexus-tui/config.json': JSON.stringify({ places: { farm: { ...place, ...changes } } }) },
      team.home,
    );
  define(settings);
  return { team, place, define, api: team.model.agent('api') };
}

const podsOf = (team: Team, role = 'agent,check') =>
  pods(`nexus-tui/team=${team.project().teamId},nexus-tui/role in (${role})`);
const isCutOff = (view) => view.agents.some(({ name, note }) => name === 'api' && note === 'for the link to farm');

// This alone needs both nodes, so it comes first.
test('after a node dies, the task goes on in a new pod with its work and conversation, at no cost to its role', async () => {
  const { team, api } = await withFarm({}, { lostSeconds: 5 });
  const { id } = await team.cli('dispatch', 'Add half', ...ONE);
  await shell(api, addFunction('half', 'n / 2', 4));
  await api.syscalls('ask', { question: 'Shall I finish?' });
  await api.says('The half is written.');
  await team.agent('api', 'blocked');
  const [lost] = await podsOf(team);
  powerOff(lost.spec.nodeName);
  onTestFinished(() => kubectl('delete', 'node', lost.spec.nodeName));
  await team.entry((entry) => entry.type === 'agent.exited');
  await team.cli('answer', (await team.asked('ask')).id, 'Yes.');

  expect((await api.hears()).history).toContain('The half is written.');
  expect(await shell(api, 'cat half.js')).toContain('n / 2');
  const [now, ...others] = await podsOf(team, 'agent');
  expect(others).toEqual([]);
  expect(now.spec.nodeName).not.toBe(lost.spec.nodeName);
  await api.closes('Added half.');
  expect(await team.cli('wait', id)).toMatchObject({ verification: 'passed', proof: 'proven' });
  expect(team.journal().filter(({ type }) => type === 'role.failed')).toEqual([]);
});

test('two workers in pods mail each other, their work is checked and proven in other pods, and it lands', async () => {
  const check = 'test -z "$ANTHROPIC_API_KEY" && hostname | grep -q check && node --test';
  const { team, api } = await withFarm({ check });
  // The workers fill this, so they must make room for their checks.
  await kubectl('create', 'quota', 'two', '--hard=pods=2');
  onTestFinished(() => kubectl('delete', 'quota', 'two'));
  await kubectl('wait', 'quota/two', '--for=jsonpath={.status.used.pods}=0');
  const [boss, web] = ['boss', 'web'].map(team.model.agent);
  const { id } = await team.cli('dispatch', 'Add half and double', ...UNREVIEWED, '--on', 'farm');
  await boss.syscalls('dispatch', { task: 'Add half', name: 'api' });
  await boss.syscalls('dispatch', { task: 'Add double', name: 'web' });
  await boss.says('Waiting.');

  const seen = await shell(api, `id -u; echo "<$OPERATORS_OWN$KUBECONFIG>"; ls ${team.root} /var/run/secrets`);
  expect(seen).toMatch(/1000\n<>\n.*No such file.*\n.*No such file/);
  await web.hears();
  const running = await podsOf(team, 'agent');
  expect(running.map(({ spec }) => spec.activeDeadlineSeconds)).toEqual([43_200, 43_200]);
  await api.syscalls('send', { to: 'web', text: 'I take half.js.' });
  await finish(api, addFunction('half', 'n / 2', 4));
  await readUntil(web, 'I take half.js.');
  await finish(web, addFunction('double', 'n * 3', 16));
  expect(await readUntil(web, 'failed')).toContain('double');
  await finish(web, addFunction('double', 'n * 2', 16));
  await readUntil(boss, '(api) is done', '(web) is done');
  await boss.closes('Added both.');

  expect(await team.cli('wait', id)).toMatchObject({ verification: 'passed', proof: 'proven' });
  await team.cli('land', id);
  expect(team.git('ls-files', '*.js')).toMatch(/double\.js.*half\.js/s);
  expect(team.journal().some((entry) => entry.type === 'agent.spent' && entry.agent === 'web')).toBe(true);
  await expect.poll(() => podsOf(team), PATIENTLY).toEqual([]);
});

test('the dashboard shows a pod live, answers its permission, types in it, and kills it', async () => {
  const { team } = await withFarm({ allow: ['Edit', 'Write'] });
  const api = team.model.agent('elite-engineer');
  const screen = await openDashboard(team, { columns: 160, rows: 50 });
  screen.press('d');
  await screen.waitFor(/On +here/);
  screen.press('@elite-engineer Add a note', 'ctrl+x');
  await screen.waitFor(/On +farm/);
  screen.press('enter');
  const ran = api.calls('Bash', { command: 'echo one > note.txt' }, 'A note first.');
  await screen.waitFor(/on farm/);
  await screen.waitFor('1 needs you');
  screen.press('w');
  await screen.waitFor(/echo one > note\.txt[\s\S]*allow once/);
  screen.press('y');
  await ran;
  await api.syscalls('ask', { question: 'Anything else?' });
  await api.says('I have asked.');
  await screen.waitFor('I have asked.');

  screen.press('1', 'enter');
  await screen.waitFor('every other key goes to elite');
  screen.type('typed from afar');
  await screen.waitFor(/❯\styped from afar/);
  screen.press('enter');
  expect((await api.hears()).said).toContain('typed from afar');
  screen.press('ctrl+]');
  await screen.waitForNo('every other key goes to');
  screen.press('x');
  await screen.waitFor('Kill elite');
  screen.press('y');
  await expect.poll(() => podsOf(team), PATIENTLY).toEqual([]);
  expect((await team.tryCli(['diff', 't1'])).stdout).toContain('+one');
});

test('a killed supervisor finds the same process and its open prompt, and `down` leaves no pod', async () => {
  const { team, api } = await withFarm({ allow: ['Bash(echo *)'] });
  await team.cli('dispatch', 'Add a note', ...ONE);
  const asking = shell(api, 'touch note.txt');
  await team.decision('permission', 'api');
  const [before] = await podsOf(team);
  await team.crash();
  await team.cli('up');
  await team.until((view) => !isCutOff(view));
  await team.cli('answer', (await team.decision('permission', 'api')).id, 'allow');
  await asking;
  expect((await podsOf(team)).map(({ metadata }) => metadata.uid)).toEqual([before.metadata.uid]);
  expect(team.journal().filter(({ type }) => type === 'agent.launched')).toHaveLength(1);

  await team.crash();
  await team.cli('down');
  expect(await podsOf(team)).toEqual([]);
});

test('what keeps a pod from starting is one decision with the reason, and no model is called', async () => {
  const { team, place, define } = await withFarm({}, { context: 'nowhere' });
  await kubectl('create', 'namespace', 'full');
  await kubectl('--namespace=full', 'create', 'quota', 'none', '--hard=pods=0');
  await kubectl('--namespace=full', 'create', 'rolebinding', 'all', '--clusterrole=cluster-admin', '--user=operator');
  await team.cli('dispatch', 'Add half', ...UNREVIEWED, '--on', 'farm');
  const never = { spec: { containers: [{ name: 'nexus', imagePullPolicy: 'Never' }] } };
  const faults = [
    [/context.*nowhere/, { namespace: 'default' }],
    [/"operator" cannot create resource "pods"/, { image: 'localhost/missing:1', template: never }],
    [/ErrImageNeverPull.*missing:1/, { secret: 'missing' }],
    [/secret "missing" not found/, { resources: { requests: { cpu: '500' } }, pendingSeconds: 1 }],
    [/Unschedulable.*Insufficient cpu/, { namespace: 'full' }],
    [/exceeded quota: none/, place],
  ];
  let last = '';
  for (const [reason, next] of faults) {
    const asked = await team.until((view) => view.decisions.find(({ id }) => id !== last));
    expect(asked.text).toMatch(reason);
    expect(await team.cli('decisions')).toHaveLength(1);
    expect(team.model.agent('boss').requests).toEqual([]);
    define(next);
    last = asked.id;
    await team.cli('answer', last, 'retry');
  }
  await team.model.agent('boss').hears();
  expect((await team.tryCli(['doctor'])).stdout).toMatch(/places.*farm has Claude Code \d/);
  await expect.poll(() => pods(), PATIENTLY).toEqual([]);
});

// A node can be slow to take pods after a partition, so this comes last.
test('a partition holds the agent at its next tool call, and it then carries on with its mail, once', async () => {
  const { team, api } = await withFarm();
  const { id } = await team.cli('dispatch', 'Add half', ...ONE);
  const before = await shell(api, 'echo $(hostname) $PPID');
  const [pod] = await podsOf(team);
  const heal = await partition(pod.spec.nodeName);
  const requests = api.requests.length;
  const held = shell(api, 'echo $(hostname) $PPID');
  try {
    await team.cli('send', 'api', 'Sent during the partition.');
    await team.until(isCutOff);
    expect(api.requests).toHaveLength(requests);
  } finally {
    await heal();
  }
  expect(await held).toContain(before);
  await finish(api, addFunction('half', 'n / 2', 4));
  expect(api.requests.at(-1).history.match(/Sent during the partition/g)).toHaveLength(1);
  expect(await team.cli('wait', id)).toMatchObject({ verification: 'passed' });
});

import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { checkState } from '../../src/doctor/state.ts';
import { agentNamed } from '../../src/kernel/agents/names.ts';
import { taskWithId } from '../../src/kernel/tasks/queries.ts';
import { COMMANDS } from '../../src/protocol/commands.ts';
import { lackOfRoom, requireRoom } from '../../src/supervisor/room.ts';
import { runAgents } from '../../src/supervisor/runners/agents.ts';
import { prepareWorkspace } from '../../src/supervisor/runners/prepare-workspace.ts';
import { verify } from '../../src/supervisor/runners/verify.ts';
import { Team } from '../../src/supervisor/team.ts';
import { Docket } from '../features/gatekeeper/docket.ts';
import { closing, WRITER } from '../kernel/driver.ts';
import { refusal } from '../refusal.ts';
import { emptyFolder } from '../store/folder.ts';
import { teamWith } from './worktrees/team.ts';

const PROJECT = { root: '/project', teamId: 'team', state: '/state' };

afterEach(() => {
  vi.restoreAllMocks();
  syncBuiltinESMExports();
});

/** That folder's disk is full, and every other has room. */
function fill(full: string | null) {
  vi.spyOn(fs, 'statfsSync').mockImplementation((folder) => ({
    bsize: 4096,
    blocks: 1e7,
    bavail: folder === full ? 0 : 1e6,
  }));
  syncBuiltinESMExports();
}

function attempt(command, disk) {
  vi.spyOn(fs, 'statfsSync').mockReturnValue({ bsize: 4096, blocks: 1e6, ...disk });
  syncBuiltinESMExports();
  return () => requireRoom(PROJECT, COMMANDS[command]);
}

test('a disk that is nearly full refuses new work, and not the commands that finish work or free space', () => {
  expect(attempt('dispatch', { bavail: 256 })).toThrow(refusal('disk-full', '1.0'));
  for (const command of ['hire', 'drain', 'trust trial'])
    expect(attempt(command, { bavail: 256 })).toThrow(refusal('disk-full'));
  for (const command of ['answer', 'land', 'prune']) expect(attempt(command, { bavail: 256 })).not.toThrow();
  expect(attempt('dispatch', { bavail: 1e5 })).not.toThrow();
  expect(attempt('dispatch', { blocks: 0, bavail: 0 })).not.toThrow();
});

test("the project's disk counts too, and is named in a failure that it caused", () => {
  fill(PROJECT.root);
  expect(() => requireRoom(PROJECT, COMMANDS.dispatch)).toThrow(refusal('disk-full'));
  expect(() => requireRoom(PROJECT, COMMANDS.up, true)).not.toThrow();
  expect(lackOfRoom(PROJECT, new Error('fatal: No space left on device'))).toMatch(/disk of \/project is full/);
  expect(lackOfRoom(PROJECT, new Error('1 test failed'))).toBeNull();
});

test('a goal from a job, a ticket or a linked team waits in a decision until there is room', async () => {
  const { project, team: empty, runtime } = await teamWith({});
  const kernel = new Docket();
  kernel.origin = { commit: project.head(), branch: 'main', snapshot: null };
  kernel.propose();
  const gatekeeper = kernel.batch().agent;
  kernel.triage('p1', 'approve');
  kernel.submit(gatekeeper, { files: [] });
  kernel.exit(gatekeeper);
  kernel.do('clearTicket', { id: 'k1' }, 'operator');
  kernel.look();
  kernel.do('runJob', { name: 'security' }, 'operator');
  kernel.do('link', { name: 'home', key: 'k', place: null });
  const parcel = { kind: 'task', role: WRITER, text: 'Port it', base: project.head() } as const;
  kernel.do('parcelArrived', { link: 'home', number: 1, parcel });
  empty.journal.append(kernel.journal);
  const team = await Team.open(empty.project, project.env);
  const goals = () => team.state.tasks.slice(-3).map(({ state, base }) => [state, base]);
  const waits = () => team.state.decisions.filter(({ subject }) => subject.type === 'exit');

  fill(project.path);
  runAgents({ ...runtime, team, running: new Map() });
  await runtime.jobs.stopAll();
  expect(waits().map(({ text }) => text)).toEqual(Array(3).fill(expect.stringMatching(/is full.*Start it again/)));
  expect(goals()).toEqual(Array(3).fill(['running', null]));

  fill(null);
  for (const { id, agent } of waits()) {
    team.decide('answer', { id, choice: 'yes' }, 'operator');
    await prepareWorkspace(team, agentNamed(team.state, agent));
  }
  expect(goals()).toEqual(Array(3).fill(['running', project.head()]));
  expect(team.state.agents.slice(-3).map(({ stopped }) => stopped)).toEqual([null, null, null]);
});

test.for([
  { isFull: true, verdicts: [], task: { state: 'failed', result: expect.stringMatching(/out of space.*is full/) } },
  { isFull: false, verdicts: ['refuted'], task: { state: 'running' } },
])('a check that speaks of space is excused only on a full disk: $isFull', async ({ isFull, verdicts, task }) => {
  const { project, team, runtime } = await teamWith({ check: 'grep 1 a.txt || { echo No space left; false; }' });
  const origin = { commit: project.head(), branch: 'main', snapshot: null };
  team.decide('dispatch', { task: 'Count on', role: WRITER, name: 'ann', mode: 'fast', origin }, 'operator');
  const [ann, t1] = [() => agentNamed(team.state, 'ann'), () => taskWithId(team.state, 't1')];
  await prepareWorkspace(team, ann());
  team.decide('turnStarted', { agent: 'ann', typed: null });
  fs.writeFileSync(join(ann().workspace.path, 'a.txt'), '2');
  team.decide('turnEnded', { agent: 'ann', text: closing(), tree: 'tree', background: false });

  fill(isFull ? team.project.state : null);
  while (t1().submission) {
    verify(runtime, ann(), t1(), t1().submission);
    await vi.waitUntil(() => !runtime.jobs.isBusy(ann().key), { timeout: 50_000, interval: 5 });
  }
  expect(t1()).toMatchObject(task);
  const judged = [];
  for await (const { verdict } of team.journal.ofKind('task.judged')) judged.push(verdict);
  expect(judged).toEqual(verdicts);
});

test("doctor looks at the project's disk, with a team or before there is one", async () => {
  const HOME = emptyFolder();
  // It is on another device than any folder of ours.
  const root = '/dev';
  for (const state of [HOME, join(HOME, 'none')]) {
    const look = () => checkState({ root, teamId: 'team', state }, { HOME });
    fill(root);
    expect(await look()).toMatchObject({ status: 'failed', detail: 'The disk of /dev has 0 MB free.' });
    fill(null);
    expect((await look()).status).toBe('ok');
  }
});

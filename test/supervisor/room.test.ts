import fs from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { checkState } from '../../src/doctor/state.ts';
import { agentNamed } from '../../src/kernel/agents/names.ts';
import { taskWithId } from '../../src/kernel/tasks/queries.ts';
import { COMMANDS } from '../../src/protocol/commands.ts';
import { diskFullMessage, requireDiskSpace } from '../../src/supervisor/disk-space.ts';
import { prepareWorkspace } from '../../src/supervisor/runners/prepare-workspace.ts';
import { verify } from '../../src/supervisor/runners/verify.ts';
import { closing, WRITER } from '../kernel/driver.ts';
import { naming, refusal } from '../refusal.ts';
import { emptyFolder } from '../store/folder.ts';
import { fakeDisks, fill } from './full-disk.ts';
import { teamWith } from './worktrees/team.ts';

const PROJECT = { root: '/project', teamId: 'team', state: '/state' };

function attempt(command, disk) {
  fakeDisks(() => disk);
  return () => requireDiskSpace(PROJECT, COMMANDS[command]);
}

test('a disk that is nearly full refuses new work, and not the commands that finish work or free space', () => {
  expect(attempt('dispatch', { bavail: 256 })).toThrow(refusal('disk-full', '1.0'));
  for (const command of ['answer', 'land', 'prune']) expect(attempt(command, { bavail: 256 })).not.toThrow();
  expect(attempt('dispatch', { bavail: 1e5 })).not.toThrow();
  expect(attempt('dispatch', { blocks: 0, bavail: 0 })).not.toThrow();
});

test("the project's disk counts too, and is named in a failure that it caused", () => {
  fill(PROJECT.root);
  expect(() => requireDiskSpace(PROJECT, COMMANDS.dispatch)).toThrow(refusal('disk-full'));
  expect(() => requireDiskSpace(PROJECT, COMMANDS.up, true)).not.toThrow();
  expect(diskFullMessage(PROJECT, new Error('fatal: No space left on device'))).toEqual(naming('/project', 'full'));
  expect(diskFullMessage(PROJECT, new Error('1 test failed'))).toBeNull();
});

test.for([
  { isFull: true, verdicts: [], task: { state: 'failed', result: naming('space', 'full') } },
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
    expect(await look()).toMatchObject({ status: 'failed', detail: naming('/dev', ' 0 MB') });
    fill(null);
    expect((await look()).status).toBe('ok');
  }
});

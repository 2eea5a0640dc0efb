import { expect, test } from 'vitest';
import { agentNamed } from '../../../src/kernel/agents/names.ts';
import { COMMANDS } from '../../../src/protocol/commands.ts';
import { requireDiskSpace } from '../../../src/supervisor/disk-space.ts';
import { runAgents } from '../../../src/supervisor/runners/agents.ts';
import { prepareWorkspace } from '../../../src/supervisor/runners/prepare-workspace.ts';
import { Team } from '../../../src/supervisor/team.ts';
import { WRITER } from '../../kernel/driver.ts';
import { naming, refusal } from '../../refusal.ts';
import { fakeDisks, fill } from '../../supervisor/full-disk.ts';
import { teamWith } from '../../supervisor/worktrees/team.ts';
import { Docket } from '../gatekeeper/docket.ts';

test.each(['hire', 'drain', 'trust trial'])('a disk that is nearly full refuses %s', (command) => {
  fakeDisks(() => ({ bavail: 256 }));
  const project = { root: '/project', teamId: 'team', state: '/state' };
  expect(() => requireDiskSpace(project, COMMANDS[command])).toThrow(refusal('disk-full'));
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
  expect(waits().map(({ text }) => text)).toEqual(Array(3).fill(naming('full', project.path)));
  expect(goals()).toEqual(Array(3).fill(['running', null]));

  fill(null);
  for (const { id, agent } of waits()) {
    team.decide('answer', { id, choice: 'yes' }, 'operator');
    await prepareWorkspace(team, agentNamed(team.state, agent));
  }
  expect(goals()).toEqual(Array(3).fill(['running', project.head()]));
  expect(team.state.agents.slice(-3).map(({ stopped }) => stopped)).toEqual([null, null, null]);
});

import { expect, onTestFinished, test, vi } from 'vitest';
import { startRunners } from '../../../src/supervisor/runners/all.ts';
import { OracleClient } from '../../../src/supervisor/shadow-mind.ts';
import { Team } from '../../../src/supervisor/team.ts';
import { Runs } from '../../../src/supervisor/worktrees/run.ts';
import { Jobs } from '../../../src/system/jobs.ts';
import { Panes } from '../../../src/terminal/panes.ts';
import { emptyFolder } from '../../store/folder.ts';

test('an idle team sets a timer only while something is due', async () => {
  const folder = emptyFolder();
  const team = await Team.open({ root: folder, teamId: 'team', state: folder }, { HOME: folder });
  team.decide('configured', null);
  const panes = new Panes();
  vi.useFakeTimers();
  const stop = startRunners({
    team,
    panes,
    runs: new Runs(team, panes),
    jobs: new Jobs(() => team.changed.tell()),
    oracle: new OracleClient(team),
    running: new Map(),
    url: '',
  });
  onTestFinished(() => {
    stop();
    vi.useRealTimers();
  });
  expect(vi.getTimerCount()).toBe(0);

  team.decide('freeze', { kind: 'hold', reason: 'A release', until: '1m' }, 'operator');
  vi.advanceTimersByTime(1000);
  expect(vi.getTimerCount()).toBe(1);

  vi.advanceTimersByTime(60_000);
  expect(team.state.docket.freezes).toEqual([]);
  expect(vi.getTimerCount()).toBe(0);
});

import { Remotes } from '../../../src/supervisor/remote/remotes.ts';
import type { Runtime } from '../../../src/supervisor/runtime.ts';
import { Team } from '../../../src/supervisor/team.ts';
import { Runs } from '../../../src/supervisor/worktrees/run.ts';
import { Jobs } from '../../../src/system/jobs.ts';
import { Panes } from '../../../src/terminal/panes.ts';

/** The part of a supervisor that prepares and checks worktrees, with the commands of `config` approved. */
export async function runtimeOf({ path, env }, state: string, config: Record<string, unknown>) {
  const team = await Team.open({ root: path, teamId: crypto.randomUUID().slice(0, 8), state }, env);
  for (const text of Object.values(config))
    if (typeof text === 'string') team.decide('approve', { text, approved: true });
  const panes = new Panes();
  const runs = new Runs(team, panes);
  return { team, panes, runs, remotes: new Remotes(team, runs), jobs: new Jobs(() => team.changed.tell()) } as Runtime;
}

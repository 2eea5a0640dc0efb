import { changedFiles } from '../../git/history.ts';
import { workingTree } from '../../git/snapshots.ts';
import { activeWriters, agentNamed } from '../../kernel/index.ts';
import type { Runtime } from '../runtime.ts';

/** After a writer's tool calls, looks at what it has changed, by file tool or by shell. */
export function lookForOverlap({ team, jobs, running }: Runtime): void {
  const writers = activeWriters(team.state).filter(({ origin }) => origin !== null);
  if (writers.length < 2) return;
  for (const { id, agent, base, state } of writers) {
    const own = running.get(agent);
    const { key, workspace } = agentNamed(team.state, agent);
    if (!own?.usedTools || state !== 'running' || !base || !workspace) continue;
    // In the agent's lane, or the goal's work that a sync is bringing in would pass for its own.
    jobs.start(['overlap', key], async () => {
      own.usedTools = false;
      const worktree = team.checkout(workspace.path);
      // A worktree that cannot be read is reported when its turn ends.
      const files = await workingTree(worktree)
        .then((tree) => changedFiles(worktree, base, tree))
        .catch(() => []);
      if (activeWriters(team.state).some((task) => task.id === id && task.base === base))
        team.decide('touched', { task: id, files });
    });
  }
}

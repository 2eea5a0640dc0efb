import { changedFiles } from '../../git/history.ts';
import { workingTree } from '../../git/snapshots.ts';
import { findAgent } from '../../kernel/agents/names.ts';
import { activeWriters } from '../../kernel/tasks/overlap.ts';
import type { Runtime } from '../runtime.ts';

/** After a writer's tool calls, looks at what it has changed, by file tool or by shell. It never delays the agent. */
export function lookForOverlap({ team, jobs, running }: Runtime): void {
  const writers = activeWriters(team.state).filter(({ origin }) => origin !== null);
  if (writers.length < 2) return;
  for (const { id, agent, base, state } of writers) {
    const own = running.get(agent);
    const path = findAgent(team.state, agent)?.workspace?.path;
    if (!own?.usedTools || state !== 'running' || !base || !path) continue;
    jobs.start(['overlap'], async () => {
      own.usedTools = false;
      const worktree = team.checkout(path);
      // A worktree that cannot be read is reported when its turn ends.
      const files = await workingTree(worktree)
        .then((tree) => changedFiles(worktree, base, tree))
        .catch(() => []);
      if (activeWriters(team.state).some((task) => task.id === id && task.base === base))
        team.decide('touched', { task: id, files });
    });
  }
}

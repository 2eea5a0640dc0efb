import { changedFiles } from '../../../git/history.ts';
import { workingTree } from '../../../git/snapshots.ts';
import { activeWriters, agentNamed, findTask } from '../../../kernel/index.ts';
import type { Team } from '../../../supervisor/team.ts';

/** Tells the kernel what each running writer has changed so far, committed or not. */
export async function lookAtDiffs(team: Team): Promise<void> {
  for (const { id, agent, base, origin, state } of activeWriters(team.state)) {
    const { workspace } = agentNamed(team.state, agent);
    if (state !== 'running' || !origin || !base || !workspace) continue;
    const worktree = team.checkout(workspace.path);
    // A worktree that cannot be read is reported when its turn ends.
    const files = await workingTree(worktree)
      .then((tree) => changedFiles(worktree, base, tree))
      .catch(() => []);
    // Once it is handed in, the goal's work may be coming into its worktree, and would pass for its own.
    const now = findTask(team.state, id);
    if (now?.state === 'running' && now.base === base) team.decide('touched', { task: id, files });
  }
}

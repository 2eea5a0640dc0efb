import { ensureWorktree } from '../../git/worktrees.ts';
import { agentNamed } from '../../kernel/index.ts';
import { messageOf } from '../../protocol/refusal.ts';
import type { Team } from '../team.ts';
import { clearUp } from './check.ts';
import { workspaceOf } from './workspace.ts';

/** Readies the worktrees whose tasks were being checked when the last supervisor ended, since no launch will. */
export async function recoverChecks(team: Team): Promise<void> {
  for (const task of team.state.tasks) {
    const { submission, branch, base } = task;
    if (!submission || !branch || !base) continue;
    const agent = agentNamed(team.state, task.agent);
    try {
      await ensureWorktree(team.checkout(), workspaceOf(team, agent).path, submission.commit ?? base);
      await clearUp({ team, agent, task, submission });
    } catch (error) {
      team.decide('faulted', { task: task.id, submission: submission.id, reason: messageOf(error) });
    }
  }
}

import { ensureWorktree, resetWorktree } from '../../git/worktrees.ts';
import { agentNamed } from '../../kernel/agents/names.ts';
import { nextStep } from '../../kernel/tasks/steps.ts';
import type { Task } from '../../protocol/task.ts';
import type { Team } from '../team.ts';
import { keepRef, workspaceOf } from './workspace.ts';

/**
 * Readies the worktrees whose tasks were being checked when the last supervisor ended, since no launch will. One that
 * cannot be readied fails its task at the next step, with git's reason.
 */
export async function recoverChecks(team: Team, crashed: boolean): Promise<void> {
  for (const task of team.state.tasks) await recoverCheck(team, task, crashed).catch(console.error);
}

async function recoverCheck(team: Team, task: Task, crashed: boolean): Promise<void> {
  const { submission, branch, base } = task;
  if (!submission || !branch || !base) return;
  const agent = agentNamed(team.state, task.agent);
  const worktree = workspaceOf(team, agent);
  await ensureWorktree(team.checkout(), worktree.path, submission.commit ?? base);
  const step = nextStep(team.state, team.secrets.hide(team.settings.config), task, submission);
  // What a check that was cut short wrote would otherwise be committed as the agent's work.
  if (crashed && submission.commit && step.type === 'check')
    await resetWorktree(worktree, submission.commit, keepRef(team, agent.key), task.access === 'write' ? branch : null);
}

import { resolveCommit } from '../../git/history.ts';
import { keep } from '../../git/keeping.ts';
import { ensureBranch, moveBranch } from '../../git/merges.ts';
import { OPERATOR } from '../../protocol/agent.ts';
import type { Task } from '../../protocol/task.ts';
import type { Team } from '../team.ts';
import { keepRef } from './workspace.ts';

/**
 * Only our merges move a planner's goal. Anyone's shell can commit on its branch, and that work has passed no task's
 * check, so it is set aside and the branch is put back where the journal has it.
 */
export async function restoreGoalBranch(team: Team, { id, branch, tip }: Task): Promise<void> {
  if (!branch || !tip || team.state.tasks.some((task) => task.goal === id && task.submission?.merge)) return;
  const found = await resolveCommit(team.checkout(), `refs/heads/${branch}`);
  if (found === null) return ensureBranch(team.checkout(), branch, tip);
  if (found === tip) return;
  const kept = await keep(team.checkout(), keepRef(team, id), found);
  await moveBranch(team.checkout(), branch, { expected: found, commit: tip });
  team.decide('note', {
    to: OPERATOR,
    text: `Something other than the supervisor moved ${branch}, the branch of ${id}. That is not part of the goal; \`git show ${kept}\` has it.`,
  });
}

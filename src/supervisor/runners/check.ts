import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { treeOfCommit } from '../../git/history.ts';
import { workingTree } from '../../git/snapshots.ts';
import { resetWorktree } from '../../git/worktrees.ts';
import type { CheckStep } from '../../kernel/index.ts';
import type { Agent } from '../../protocol/agent.ts';
import type { CheckResult, Submission, Task } from '../../protocol/task.ts';
import { writeWhole } from '../../system/files.ts';
import { foldersOf } from '../folders.ts';
import type { Runtime } from '../runtime.ts';
import type { Team } from '../team.ts';
import { checkCommit, checkInPlace, checkWorktree } from '../worktrees/check.ts';
import { keepRef, workspaceOf } from './workspace.ts';

type Work = { team: Team; agent: Agent; task: Task; submission: Submission };

/** A result speaks for a commit, so files that changed while it waited its turn must be committed first. */
export class FilesChanged extends Error {}

/** What is landed is a commit, which lacks the ignored files that agents made. So only a subtask is checked where it was written. */
export async function checkSubmission(
  runtime: Runtime,
  work: Work,
  { command, files }: CheckStep,
  signal: AbortSignal,
): Promise<CheckResult> {
  const { team, agent, task, submission } = work;
  const check = { name: task.id, agent: agent.name, task, command, files, signal };
  const { commit } = submission;
  if (!task.branch || !commit) return checkInPlace(runtime, foldersOf(team, task.site)[0], check);
  if (task.access === 'write') await requireUnchanged(work, commit);
  if (!task.parent) return checkCommit(runtime, { ...check, commit });
  return checkWorktree(runtime, workspaceOf(team, agent).path, { ...check, commit }, async (run) => {
    await requireUnchanged(work, commit);
    writeWhole(checkMark(work), '');
    return run().finally(() => clearUp(work));
  });
}

/** Asked only once a task has failed, to learn whether the failure is its own. */
export async function checkBase(
  runtime: Runtime,
  { team, agent, task }: Work,
  { command, files, label }: CheckStep & { label: string },
  signal: AbortSignal,
): Promise<void> {
  const commit = task.base ?? 'HEAD';
  const check = { name: `${task.id}-base`, agent: agent.name, task, commit, command, files, signal };
  team.decide('baseChecked', { commit, command: label, passed: (await checkCommit(runtime, check)).passed });
}

/** What a check wrote is not the agent's work, and must not get into its next commit, even after a crash. */
export async function clearUp(work: Work): Promise<void> {
  const { team, agent, task, submission } = work;
  if (!submission.commit || !existsSync(checkMark(work))) return;
  const branch = task.access === 'write' ? task.branch : null;
  // Kept all the same, since the operator may have had an editor open there.
  await resetWorktree(workspaceOf(team, agent), submission.commit, keepRef(team, agent.key), branch);
  rmSync(checkMark(work));
}

async function requireUnchanged({ team, agent }: Work, commit: string): Promise<void> {
  const worktree = workspaceOf(team, agent);
  if ((await workingTree(worktree)) !== (await treeOfCommit(worktree, commit))) throw new FilesChanged();
}

/** A file that is there from the start of a check until its worktree is clean again. */
function checkMark({ team, submission }: Work): string {
  return join(team.project.state, 'checks', String(submission.id));
}

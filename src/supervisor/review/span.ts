import { existsSync } from 'node:fs';
import { describeObjects } from '../../git/blobs.ts';
import { applyChange } from '../../git/commits.ts';
import { mergeBase, resolveCommit } from '../../git/history.ts';
import { workingTree } from '../../git/snapshots.ts';
import { overlay } from '../../git/staging.ts';
import { findAgent } from '../../kernel/index.ts';
import { Refusal } from '../../protocol/refusal.ts';
import type { Span } from '../../protocol/review.ts';
import type { Task } from '../../protocol/task.ts';
import { changeBase } from '../landing/lineage.ts';
import type { Team } from '../team.ts';

/** A task's change so far, or what the operator has not yet seen of it. Null if it has none. */
export async function spanOf(team: Team, task: Task, sinceReview = false): Promise<Span | null> {
  const { id, sentBack, branch, base, origin } = task;
  if (sinceReview && !sentBack)
    throw new Refusal('not-sent-back', `You have not sent ${id} back, so all of it is new. \`diff ${id}\` shows it.`);
  if (!branch || !base || !origin) return null;
  const [{ from }, to] = await Promise.all([changeBase(team, task, base), latest(team, task)]);
  if (!to) return null;
  if (!sinceReview || !sentBack) return { from, to };
  if (!(await describeObjects(team.checkout(), [sentBack.to])).has(sentBack.to))
    throw new Refusal(
      'not-sent-back',
      `git no longer has the version of ${id} that you reviewed. \`diff ${id}\` shows all of it.`,
    );
  return { from: await rebased(team, sentBack, from), to };
}

export function requireOwnFiles({ id, origin }: Task): void {
  if (!origin)
    throw new Refusal(
      'shared-folder',
      `${id} has no diff: it works in the project folder itself, with no commit to compare against.`,
    );
}

async function latest(team: Team, task: Task): Promise<string | null> {
  if (task.state === 'done') return task.commit;
  // While a check runs, take the submitted commit, since the check may write to the worktree.
  if (task.submission?.commit) return task.submission.commit;
  const agent = findAgent(team.state, task.agent);
  const path = task.access === 'write' && agent?.task === task.id ? agent.workspace?.path : undefined;
  if (path && existsSync(path)) return workingTree(team.checkout(path));
  // If the branch is gone, there is no change: `prune` deletes only branches with no unlanded work.
  return task.tip ?? resolveCommit(team.checkout(), `refs/heads/${task.branch}`);
}

/** The files that a reviewer read at `commit`, with whatever the goal has since taken from the operator's branch. */
export async function seenByReviewer(team: Team, goal: Task, commit: string): Promise<string> {
  const from = (await spanOf(team, goal))?.from;
  const before = from && (await mergeBase(team.checkout(), commit, from));
  return before ? rebased(team, { from: before, to: commit }, from) : commit;
}

/** An earlier version of a change on its present base, so that what the base gained does not pass for new work. */
async function rebased(team: Team, earlier: Span, base: string): Promise<string> {
  if (earlier.from === base) return earlier.to;
  const { tree, conflicts } = await applyChange(team.checkout(), { ...earlier, onto: base });
  return overlay(team.checkout(), tree, earlier.to, conflicts);
}

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { changedFiles, isAncestor, listFiles } from '../../git/history.ts';
import { changedHookFiles, hooksOf } from '../../git/hooks.ts';
import { moveBranch, startMerge, withConflictMarkers } from '../../git/merges.ts';
import { readable } from '../../git/paths.ts';
import { heldIn } from '../../git/private-files.ts';
import {
  type CheckStep,
  checksOf,
  commitMessage,
  covers,
  isNextToMerge,
  needsMerge,
  nextStep,
  type Report,
  taskWithId,
} from '../../kernel/index.ts';
import type { Agent } from '../../protocol/agent.ts';
import { messageOf } from '../../protocol/refusal.ts';
import type { Submission, Task } from '../../protocol/task.ts';
import { fingerprintOf, foldersOf } from '../folders.ts';
import { changeBase } from '../landing/lineage.ts';
import type { Runtime } from '../runtime.ts';
import { commitWork } from '../screening/hold-back.ts';
import { findTampering } from '../tampering/find.ts';
import type { Team } from '../team.ts';
import { checkBase, checkSubmission, FilesChanged } from './check.ts';
import { restoreGoalBranch } from './goal-branch.ts';
import { trespassOf } from './protected-files.ts';
import { followGoal, workspaceOf } from './workspace.ts';

type Work = { team: Team; agent: Agent; task: Task; submission: Submission; report: Report };

/** Takes a submission one step on. Merges run one at a time, and checks wait in a line of their own. */
export function verify(runtime: Runtime, agent: Agent, task: Task, submission: Submission): void {
  const { team, jobs } = runtime;
  const work = { team, agent, task, submission, report: { task: task.id, submission: submission.id } };
  const start = (lanes: string[], job: (signal: AbortSignal) => Promise<void>): void =>
    jobs.start([agent.key, ...lanes], (signal) =>
      job(signal).catch((error) => {
        if (!signal.aborted) team.decide('faulted', { ...work.report, reason: messageOf(error) });
      }),
    );
  const step = nextStep(team.state, team.hiddenConfig, task, submission);
  if (submission.merge || (step.type === 'accepted' && needsMerge(task) && isNextToMerge(team.state, task)))
    start(['merge'], () => merge(work));
  else if (step.type === 'commit') start([], () => commit(work));
  else if (step.type === 'check') start([], (signal) => check(runtime, work, step, signal));
  else if (step.type === 'check base') start([], (signal) => checkBase(runtime, work, step, signal));
}

async function commit({ team, agent, task, report }: Work): Promise<void> {
  if (task.access === 'read')
    return team.decide('committed', { ...report, commit: task.base ?? '', files: [], unresolved: [] });
  const lacking = `${task.output} does not exist, or git ignores it, and ${task.id} must produce it.`;
  if (!task.branch || !task.base) {
    const now = await fingerprintOf(team, task.site);
    const fault = task.output && !existsSync(join(foldersOf(team, task.site)[0], task.output)) ? lacking : null;
    return team.decide('committed', {
      ...report,
      commit: now,
      files: now === task.base ? [] : ['.'],
      unresolved: [],
      fault,
    });
  }
  const worktree = workspaceOf(team, agent);
  await followGoal(team, agent);
  const message = task.submission?.combined ? `Merge the goal's work into ${task.id}` : commitMessage(task);
  await restoreGoalBranch(team, task);
  // A merge may have left markers in an edit that was held back at the time.
  const marked = [...task.conflicts, ...heldIn(worktree).paths.map(readable)];
  const { commit, held } = task.tip
    ? { commit: task.tip, held: undefined }
    : await commitWork(team, worktree, { goal: task.goal, branch: task.branch, base: task.base }, message);
  const { from } = await changeBase(team, task, task.base);
  const files = await changedFiles(worktree, task.base, commit);
  const trespass = task.access === 'write' ? await trespassOf(worktree, task, commit, files) : null;
  const { output } = task;
  const produced = output === null || (await listFiles(worktree, commit)).some((file) => covers(output, file));
  team.decide('committed', {
    ...report,
    commit,
    files,
    unresolved: await withConflictMarkers(worktree, commit, marked),
    held,
    hooks: (await changedHookFiles(team.checkout(), await hooksOf(team.checkout()), from, commit)).map(readable),
    fault: trespass ?? (produced ? null : lacking),
    ...(await findTampering(team.checkout(), from, commit, checksOf(team.state, task, team.settings.config))),
  });
}

async function check(runtime: Runtime, work: Work, step: CheckStep, signal: AbortSignal): Promise<void> {
  try {
    work.team.decide('checked', { ...work.report, result: await checkSubmission(runtime, work, step, signal) });
  } catch (error) {
    if (!(error instanceof FilesChanged)) throw error;
    await commit(work);
  }
}

/** The branch only ever moves to a commit that was checked, so work that it lacks is first merged into the task. */
async function merge({ team, agent, task, submission, report }: Work): Promise<void> {
  const goal = taskWithId(team.state, task.goal);
  if (!goal.branch || !goal.tip || !submission.commit) throw new Error(`${task.goal} has no branch to merge into.`);
  await restoreGoalBranch(team, goal);
  const isBehind = !submission.merge && !(await isAncestor(team.checkout(), goal.tip, submission.commit));
  if (taskWithId(team.state, task.id).submission?.id !== submission.id) return;
  if (isBehind) {
    const files = await startMerge(workspaceOf(team, agent), goal.tip);
    // Whatever became of the task meanwhile, its worktree now holds the goal's work, and perhaps markers.
    team.decide('synced', { task: task.id, base: goal.tip, conflicts: files });
    return files.length > 0 ? team.decide('conflicted', { ...report, files }) : team.decide('combined', report);
  }
  const plan = submission.merge ?? { expected: goal.tip, commit: submission.commit };
  if (!submission.merge) team.decide('merging', { ...report, merge: plan });
  if (await moveBranch(team.checkout(), goal.branch, plan)) team.decide('merged', report);
  else team.decide('merging', { ...report, merge: null });
}

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { changedFiles, isAncestor, listFiles, resolveCommit } from '../../git/history.ts';
import { changedHookFiles, hooksOf } from '../../git/hooks.ts';
import { ensureBranch, moveBranch, startMerge, withConflictMarkers } from '../../git/merges.ts';
import { treeOfCommit } from '../../git/objects.ts';
import { readable } from '../../git/paths.ts';
import { heldIn } from '../../git/private-files.ts';
import { workingTree } from '../../git/snapshots.ts';
import { ensureWorktree, keep, resetWorktree } from '../../git/worktrees.ts';
import {
  agentNamed,
  awaitsProof,
  type CheckStep,
  checksOf,
  commitMessage,
  covers,
  findTask,
  isNextToMerge,
  needsMerge,
  nextStep,
  openTasks,
  placeOfGoal,
  type Report,
  taskWithId,
} from '../../kernel/index.ts';
import { HolderLost } from '../../places/link.ts';
import { type Agent, OPERATOR } from '../../protocol/agent.ts';
import { unproven } from '../../protocol/proof.ts';
import { messageOf } from '../../protocol/refusal.ts';
import type { CheckResult, Submission, Task } from '../../protocol/task.ts';
import { crashNotes } from '../crash-notes.ts';
import { forbiddenChange } from '../guard.ts';
import { changeBase } from '../landing/lineage.ts';
import { followFailures, requireTestsRan } from '../proof/count.ts';
import { prove } from '../proof/prove.ts';
import { findTampering } from '../proof/tampering.ts';
import type { Runtime } from '../runtime.ts';
import { commitWork } from '../screening/hold-back.ts';
import type { Team } from '../team.ts';
import { type Checked, checkCommit, checkInPlace, checkWorktree } from '../worktrees/check.ts';
import { type FreshCheckout, withFreshCheckout } from '../worktrees/fresh.ts';
import type { Purpose } from '../worktrees/run.ts';
import { recordTouched } from './overlap.ts';
import { fingerprintOf, foldersOf, followGoal, keepRef, workspaceOf } from './workspace.ts';

type Work = { team: Team; agent: Agent; task: Task; submission: Submission; report: Report };

/** Starts the next step for submitted work. Merges run one at a time; other steps of different tasks can overlap. */
export function verify(runtime: Runtime, agent: Agent, task: Task, submission: Submission): void {
  const { team, jobs } = runtime;
  const work = { team, agent, task, submission, report: { task: task.id, submission: submission.id } };
  const start = (lanes: string[], job: (signal: AbortSignal) => Promise<void>): void =>
    jobs.start([agent.key, ...lanes], (signal) =>
      job(signal).catch((error) => {
        // A check whose pod is lost says nothing of the work, so the runner starts it again.
        if (error instanceof HolderLost && runtime.remotes.countLostCheck(submission) <= MAX_LOST_CHECKS) return;
        if (!signal.aborted) team.decide('faulted', { ...work.report, reason: messageOf(error) });
      }),
    );
  const step = nextStep(team.state, team.hiddenConfig, task, submission);
  if (submission.merge || (step.type === 'accepted' && needsMerge(task) && isNextToMerge(team.state, task)))
    start(['merge'], () => merge(work));
  else if (step.type === 'commit') start([], () => commit(work));
  else if (step.type === 'check') start([], (signal) => check(runtime, work, step, signal));
  else if (step.type === 'check base') start([], (signal) => checkBase(runtime, work, step, signal));
  else if (step.type === 'accepted' && awaitsProof(task, step))
    start([], (signal) =>
      withFreshCheckout(runtime, purposeOf(work, signal), (checkout) => gatherProof(runtime, work, checkout, signal)),
    );
}

const MAX_LOST_CHECKS = 3;

async function commit({ team, agent, task, report }: Work): Promise<void> {
  if (task.access === 'read')
    return team.decide('committed', { ...report, commit: task.base ?? '', files: [], unresolved: [] });
  const lacking = `Task ${task.id} must produce ${task.output}, but that file does not exist, or git ignores it.`;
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
  // Look for conflict markers in the files withheld from commits too, since a merge can change those files.
  const marked = [...task.conflicts, ...heldIn(worktree).paths.map(readable)];
  const { commit, held } = task.tip
    ? { commit: task.tip, held: undefined }
    : await commitWork(team, worktree, { goal: task.goal, branch: task.branch, base: task.base }, message);
  const { from } = await changeBase(team, task, task.base);
  const files = await changedFiles(worktree, task.base, commit);
  const forbidden = task.access === 'write' ? await forbiddenChange(worktree, task, commit, files) : null;
  const checks = checksOf(team.state, task, team.settings.config);
  const change = { from, to: commit, worktree: worktree.path, isRemote: Boolean(placeOfGoal(team.state, task)) };
  const [{ tampering, fault }, hooks] = await Promise.all([
    findTampering(team, change, checks),
    hooksOf(team.checkout()),
  ]);
  await recordTouched(team, task, files);
  const { output } = task;
  const produced = output === null || (await listFiles(worktree, commit)).some((file) => covers(output, file));
  team.decide('committed', {
    ...report,
    commit,
    files,
    unresolved: await withConflictMarkers(worktree, commit, marked),
    held,
    hooks: (await changedHookFiles(team.checkout(), hooks, from, commit)).map(readable),
    fault: forbidden ?? fault ?? (produced ? null : lacking),
    tampering,
  });
}

async function check(runtime: Runtime, work: Work, step: CheckStep, signal: AbortSignal): Promise<void> {
  try {
    await withFreshCheckout(runtime, purposeOf(work, signal), async (checkout) => {
      const checked = await checkSubmission(runtime, work, { ...step, checkout }, signal);
      const result = await withTestsCounted(runtime, work, step, checked, signal);
      if (!result.passed) await checkout.close();
      work.team.decide('checked', { ...work.report, result });
      await gatherProof(runtime, work, checkout, signal);
    });
  } catch (error) {
    if (!(error instanceof FilesChanged)) throw error;
    await commit(work);
  }
}

function purposeOf({ task, agent }: Work, signal: AbortSignal): Purpose {
  return { name: task.id, agent: agent.name, task, signal };
}

/** Compares the tests that a passing check ran with the base's. A task's own check is narrow, so only the last counts. */
async function withTestsCounted(
  runtime: Runtime,
  work: Work,
  step: CheckStep,
  { recording, ...checked }: Checked,
  signal: AbortSignal,
): Promise<CheckResult> {
  const { team, task, submission } = work;
  const result = recording ? await followFailures(team, task.id, checked, recording) : checked;
  const isLast = checksOf(team.state, task, team.hiddenConfig).at(-1) === step.command;
  if (!result.passed || !recording || !isLast || !task.base || !submission.commit) return result;
  const { from } = await changeBase(team, task, task.base);
  const check = { ...purposeOf(work, signal), ...step, from, commit: submission.commit };
  return requireTestsRan(runtime, check, result, recording);
}

/** Gathers a goal's proof, if it is due. A failure to do so leaves the goal unproven, and does not fail it. */
async function gatherProof(runtime: Runtime, work: Work, checkout: FreshCheckout, signal: AbortSignal): Promise<void> {
  const { team, report } = work;
  const task = findTask(team.state, report.task);
  if (task?.submission?.id !== report.submission) return;
  const { commit, results } = task.submission;
  const command = results.at(-1)?.command;
  const step = nextStep(team.state, team.hiddenConfig, task, task.submission);
  if (!awaitsProof(task, step) || !commit || !command || !task.base) return;
  const { from } = await changeBase(team, task, task.base);
  const order = { ...purposeOf(work, signal), command, from, commit, isOff: task.course?.proof === 'off' };
  const proof = await prove(runtime, order, checkout).catch((error) => {
    signal.throwIfAborted();
    if (error instanceof HolderLost) throw error;
    return { ...unproven(commit, 'error'), unreached: [messageOf(error)] };
  });
  await checkout.close();
  team.decide('proved', { ...report, proof });
}

/**
 * Merges a task into its goal's branch, which must only ever point at checked commits. If the task
 * is behind that branch, merges the branch into the task instead, to be checked again.
 */
async function merge({ team, agent, task, submission, report }: Work): Promise<void> {
  const goal = taskWithId(team.state, task.goal);
  if (!goal.branch || !goal.tip || !submission.commit) throw new Error(`${task.goal} has no branch to merge into.`);
  await restoreGoalBranch(team, goal);
  const isBehind = !submission.merge && !(await isAncestor(team.checkout(), goal.tip, submission.commit));
  if (taskWithId(team.state, task.id).submission?.id !== submission.id) return;
  if (isBehind) {
    const files = await startMerge(workspaceOf(team, agent), goal.tip);
    // Record the merge even if the task's state has changed meanwhile, because the worktree is already merged.
    team.decide('synced', { task: task.id, base: goal.tip, conflicts: files });
    return files.length > 0 ? team.decide('conflicted', { ...report, files }) : team.decide('combined', report);
  }
  const plan = submission.merge ?? { expected: goal.tip, commit: submission.commit };
  if (!submission.merge) team.decide('merging', { ...report, merge: plan });
  if (await moveBranch(team.checkout(), goal.branch, plan)) team.decide('merged', report);
  else team.decide('merging', { ...report, merge: null });
}

/**
 * A marker file that exists from the start of a check until its worktree is reset. Never parse the
 * file, because earlier releases left it empty.
 */
const CheckNote = z.null();

/** Thrown if a worktree changed while its check was queued. The changes must be committed before the check. */
class FilesChanged extends Error {}

/**
 * Runs the check command on submitted work. A subtask is checked in its agent's worktree. A goal, and
 * its last subtask, are checked in a fresh checkout, so that they cannot rely on ignored files, which will not land.
 */
async function checkSubmission(
  runtime: Runtime,
  work: Work,
  { command, files, checkout }: CheckStep & { checkout: FreshCheckout },
  signal: AbortSignal,
): Promise<Checked> {
  const { team, agent, task, submission } = work;
  const check = { ...purposeOf(work, signal), command, files };
  const { commit } = submission;
  if (!task.branch || !commit) return checkInPlace(runtime, foldersOf(team, task.site)[0], check);
  if (task.access === 'write') await requireUnchanged(work, commit);
  // In a place, no check runs in the agent's own pod.
  if (!task.parent || placeOfGoal(team.state, task) || (!files && isLastPart(team, task, command)))
    return checkCommit(runtime, { ...check, commit, checkout });
  return checkWorktree(runtime, workspaceOf(team, agent).path, { ...check, commit }, async (run) => {
    await requireUnchanged(work, commit);
    crashNotes(team, 'checks', CheckNote).write(String(submission.id), null);
    return run().finally(() => clearUp(work));
  });
}

/** Whether the goal is likely to end with just this subtask's files. A pass in a fresh checkout then holds for both. */
function isLastPart({ state, hiddenConfig }: Team, task: Task, command: string): boolean {
  const goal = taskWithId(state, task.goal);
  const isAlone = !openTasks(state).some(
    (other) => other.goal === goal.id && other.access === 'write' && other.id !== task.id,
  );
  return isAlone && goal.tip === task.base && checksOf(state, goal, hiddenConfig).includes(command);
}

/** Reruns a failed check on the task's base commit, to see if the task caused the failure. */
async function checkBase(
  runtime: Runtime,
  { team, agent, task }: Work,
  { command, files, label }: CheckStep & { label: string },
  signal: AbortSignal,
): Promise<void> {
  const commit = task.base ?? 'HEAD';
  const check = { name: `${task.id}-base`, agent: agent.name, task, commit, command, files, signal };
  team.decide('baseChecked', { commit, command: label, passed: (await checkCommit(runtime, check)).passed });
}

/** Resets a worktree after a check, even a crashed one, so that its output is not committed. */
async function clearUp({ team, agent, task, submission }: Omit<Work, 'report'>): Promise<void> {
  const notes = crashNotes(team, 'checks', CheckNote);
  if (!submission.commit || !notes.has(String(submission.id))) return;
  const branch = task.access === 'write' ? task.branch : null;
  // The removed changes are saved under a ref, since the operator may have been editing files there.
  await resetWorktree(workspaceOf(team, agent), submission.commit, keepRef(team, agent.key), branch);
  notes.remove(String(submission.id));
}

async function requireUnchanged({ team, agent }: Work, commit: string): Promise<void> {
  const worktree = workspaceOf(team, agent);
  if ((await workingTree(worktree)) !== (await treeOfCommit(worktree, commit))) throw new FilesChanged();
}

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

/**
 * Resets a goal's branch to the commit in the journal, because only the supervisor may move it.
 * Commits that someone else added are unchecked, so they are saved under another ref instead.
 */
async function restoreGoalBranch(team: Team, { id, branch, tip }: Task): Promise<void> {
  if (!branch || !tip || team.state.tasks.some((task) => task.goal === id && task.submission?.merge)) return;
  const found = await resolveCommit(team.checkout(), `refs/heads/${branch}`);
  if (found === null) return ensureBranch(team.checkout(), branch, tip);
  if (found === tip) return;
  const kept = await keep(team.checkout(), keepRef(team, id), found);
  await moveBranch(team.checkout(), branch, { expected: found, commit: tip });
  team.decide('note', {
    to: OPERATOR,
    text: `Something other than the supervisor moved ${branch}, the branch of ${id}. The branch was moved back. To see the removed commits, run \`git show ${kept}\`.`,
  });
}

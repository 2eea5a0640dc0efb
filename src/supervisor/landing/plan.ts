import { git } from '../../git/git.ts';
import { type Applied, applyGoal, divide, type Part } from '../../git/goal-change.ts';
import { commitId, containsCommit, currentBranch, diff, resolveCommit } from '../../git/history.ts';
import { hooksOf, mayRunCode } from '../../git/hooks.ts';
import type { Series } from '../../git/operator-commits.ts';
import { differingPaths, nameFiles, readable, sameIn } from '../../git/paths.ts';
import { overlay } from '../../git/staging.ts';
import {
  commitMessage,
  concernsOf,
  evidenceOf,
  gatesOf,
  isGoal,
  paragraphs,
  proofOf,
  requireLandable,
  titleOf,
  unacceptedTests,
} from '../../kernel/index.ts';
import { type HeldFile, heldText } from '../../protocol/held.ts';
import type { Landing, LandMethod } from '../../protocol/landing.ts';
import { Refusal } from '../../protocol/refusal.ts';
import type { Task } from '../../protocol/task.ts';
import { sha256 } from '../../system/digest.ts';
import { landingFolder } from '../../system/project.ts';
import { tasksOfGoal } from '../archive.ts';
import { asHeld, findInWork, pathsOf } from '../screening/hold-back.ts';
import { screenText } from '../screening/text.ts';
import type { Team } from '../team.ts';
import { sandboxOf } from '../worktrees/confinement.ts';
import { broughtBy, changeBase, goalsWithin } from './lineage.ts';

// `landing` previews the same plan that `land` and `pr` carry out, so they cannot disagree.

/** A goal's change since `from`, applied to `head`. `id` stays the same if `head` moves. */
export type Plan = Applied & { id: string; from: string; head: string; held: HeldFile[] };

export async function planLanding(team: Team, goal: Task, head: string): Promise<Plan> {
  const project = team.checkout();
  const { commit, origin } = requireLandable(goal);
  const { from, origin: start } = await changeBase(team, goal, goal.base ?? origin.commit);
  const { tree, conflicts, snapshot } = await applyGoal(project, { from, to: commit, origin: start ?? origin }, head);
  // Scan for secrets again: an old goal may never have been scanned, and new secrets may be known by now.
  const brought = await broughtBy(team, goal);
  const goals = [goal, ...brought.map((source) => source.goal)];
  const found = await findInWork(
    team,
    head,
    { tree, bulk: [] },
    goals.flatMap(({ course }) => course?.letIn ?? []),
  );
  const left = new Set(pathsOf(found));
  const own = snapshot && { ...snapshot, paths: snapshot.paths.filter((path) => !left.has(path)) };
  return {
    id: sha256(JSON.stringify([commit, brought.map(({ task }) => task.id), own?.paths, [...left]])).slice(0, 12),
    from,
    head,
    tree: await overlay(project, tree, head, [...left]),
    conflicts,
    snapshot: own,
    held: [...(goal.held ?? []), ...asHeld(found, null)],
  };
}

/** Refuses if the plan has changed since the operator saw it. `shown` is the id that they saw. */
export function requireShown({ id }: Task, plan: Plan, shown: string | undefined): void {
  if (shown !== undefined && shown !== plan.id)
    throw new Refusal(
      'plan-changed',
      `What ${id} would land has changed since it was shown. Look at it again with \`landing ${id}\`.`,
    );
}

export function requireNoConflict({ id, origin }: Task, { conflicts }: Plan, branch: string): void {
  if (conflicts.length === 0) return;
  const remedy =
    branch === origin?.branch
      ? `\`amend ${id} TEXT\` sends it back to its agent to be resolved.`
      : `The goal began on ${origin?.branch ?? 'a detached HEAD'}. Switch back and land it there.`;
  throw new Refusal('conflict', `${id} conflicts with ${branch} in ${nameFiles(conflicts)}. ${remedy}`);
}

/** Refuses if nothing would land because the secret scan excluded every changed file. */
export function requireSomething({ id }: Task, { held }: Plan, { steps }: Series): void {
  if (steps.length === 0 && held.some(({ worktree }) => worktree === null))
    throw new Refusal('nothing-changed', paragraphs(`${id} has nothing else to land.`, heldText(id, held)));
}

/** Returns the commits for a squash, rebase or merge. `given` replaces the last commit message. */
export async function seriesFor(
  team: Team,
  goal: Task,
  plan: Plan,
  method: LandMethod,
  given?: string,
): Promise<Series> {
  const { head, tree } = plan;
  const others = (await goalsWithin(team, goal)).map((other) => `- ${commitMessage(other).split('\n', 1)}`);
  const whole = paragraphs(commitMessage(goal), others.length > 0 && ['This also includes:', ...others].join('\n'));
  const parts = method === 'squash' ? [] : await partsOf(team, goal);
  const steps = await divide(
    team.checkout(),
    head,
    tree,
    parts.length > 0 ? parts : [{ from: head, to: tree, message: whole }],
  );
  const last = steps.at(-1);
  if (last && steps.length === 1) last.message = whole;
  else if (last && method === 'rebase' && goal.issue && !last.message.includes(`\nFixes #${goal.issue.number}`))
    last.message += `\n\nFixes #${goal.issue.number}`;
  if (last && given && method !== 'merge') last.message = given;
  for (const step of steps) step.message = await screenText(team, step.message);
  return { head, steps, ...(method === 'merge' && { merge: { message: await screenText(team, given ?? whole) } }) };
}

/** Splits a goal into changes: any uncommitted work it started from, then each task's, in order. */
async function partsOf(team: Team, goal: Task): Promise<Part[]> {
  const project = team.checkout();
  const parts: Part[] = [];
  for (const { task, commit: end } of [...(await broughtBy(team, goal)), { task: goal, commit: goal.commit }]) {
    if (task.origin?.snapshot && parts.length === 0)
      parts.push({ from: task.origin.commit, to: task.origin.snapshot, message: null });
    if (task.base && task.course?.begun)
      parts.push({ from: task.base, to: task.course.begun, message: `Begin: ${titleOf(task, 60)}` });
    const writers =
      task.access === 'write' ? [task] : (await tasksOfGoal(team, task.id)).filter(({ access }) => access === 'write');
    for (const writer of writers.sort((one, other) => (one.endedAt ?? 0) - (other.endedAt ?? 0))) {
      const { state, base, commit } = writer;
      // Test only that a subtask's commit exists: after `unland` it is not in the goal's history.
      const isPart =
        task === goal ? commit && (await resolveCommit(project, commit)) : await containsCommit(project, end, commit);
      // A builder's fix may carry the message of the whole goal.
      const own =
        writer.source === 'gate' && writer.commitMessage === task.commitMessage
          ? { ...writer, commitMessage: undefined }
          : writer;
      if (state === 'done' && base && commit && isPart)
        parts.push({ from: base, to: commit, message: commitMessage(own) });
    }
  }
  return parts.at(-1)?.message ? parts : [];
}

export async function landingOf(team: Team, goal: Task, method: LandMethod): Promise<Landing> {
  const { commit, origin } = requireLandable(goal);
  const project = team.checkout();
  const head = (await resolveCommit(project, 'HEAD')) ?? (await commitId(project, origin.commit));
  const plan = await planLanding(team, goal, head);
  // If there are conflicts, show the goal's own change, since conflict markers would never land.
  const shown = plan.conflicts.length > 0 ? await planLanding(team, goal, plan.from) : plan;
  const [onto, behind, { steps, merge }, patch, checks, tasks, isUnchanged, hooks] = await Promise.all([
    currentBranch(project),
    git(project, ['rev-list', '--count', '--first-parent', head, `^${commit}`, '--']),
    seriesFor(team, goal, shown, method),
    diff(project, shown.head, shown.tree),
    lastChecks(team, goal.id),
    tasksOfGoal(team, goal.id),
    sameIn(project, shown.head, shown.tree),
    hooksOf(project),
  ]);
  const subtasks = tasks.filter(({ parent }) => parent === goal.id);
  const verdicts = subtasks.flatMap(({ role, state, review }) =>
    state === 'done' && review?.verdict
      ? [{ role, verdict: review.verdict, notes: review.notes, commit: review.commit }]
      : [],
  );
  const messages = [...steps, ...(merge && 'message' in merge && steps.length > 0 ? [merge] : [])].map(
    ({ message }) => message,
  );
  return {
    id: goal.id,
    commit,
    plan: plan.id,
    title: titleOf(goal, 200),
    summary: goal.result ?? '',
    onto,
    behind: Number(behind),
    combined: (await differingPaths(project, commit, plan.tree)).length > 0,
    conflicts: plan.conflicts.map(readable),
    snapshot: (shown.snapshot?.paths ?? []).filter((path) => !isUnchanged(path)).map(readable),
    method,
    unconfinedHooks: mayRunCode(hooks) && sandboxOf(team, goal, landingFolder(team.project.state)) !== null,
    message: messages.at(-1) ?? '',
    subjects: messages.map((message) => message.split('\n', 1).join('')),
    verification: goal.verification,
    evidence: evidenceOf(goal),
    checks: goal.verification === 'passed' ? checks : [],
    held: shown.held,
    concerns: concernsOf(goal, subtasks),
    proof: proofOf(goal) ?? null,
    unaccepted: unacceptedTests(team.state, goal, '', subtasks),
    gates: isGoal(goal) ? gatesOf(team.state, team.rules, goal) : [],
    reviews: [...new Map(verdicts.map((review) => [review.role, review])).values()],
    costUsd: goal.course?.costUsd ?? 0,
    diff: patch,
  };
}

async function lastChecks(team: Team, id: string): Promise<Landing['checks']> {
  let checks: Landing['checks'] = [];
  for await (const entry of team.journal.about(id)) {
    if (!('task' in entry) || entry.task !== id) continue;
    if (entry.type === 'task.committed') checks = [];
    if (entry.type !== 'task.checked') continue;
    const { command, passed, flaky, unprepared } = entry.result;
    checks.push({ command, passed, flaky, unprepared });
  }
  return checks;
}

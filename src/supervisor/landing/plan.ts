import { type Applied, applyGoal } from '../../git/goal-change.ts';
import { holds, resolveCommit } from '../../git/history.ts';
import { overlay } from '../../git/index-files.ts';
import type { Series } from '../../git/operator-commits.ts';
import { nameFiles } from '../../git/paths.ts';
import { divide, type Part } from '../../git/series.ts';
import { commitMessage, paragraphs, requireLandable } from '../../kernel/index.ts';
import { type HeldFile, heldText } from '../../protocol/held.ts';
import type { LandMethod } from '../../protocol/landing.ts';
import { Refusal } from '../../protocol/refusal.ts';
import type { Task } from '../../protocol/task.ts';
import { sha256 } from '../../system/digest.ts';
import { tasksOfGoal } from '../archive.ts';
import { asHeld, findInWork, pathsOf } from '../screening/hold-back.ts';
import { screenText } from '../screening/screen.ts';
import type { Team } from '../team.ts';
import { broughtBy, changeBase, goalsWithin } from './lineage.ts';

// `landing` shows this plan, and `land` and `pr` carry it out, so the three cannot differ.

/** What a goal makes of the commit `head`. `from` is what its change is measured from. `id` changes with that change, and not with `head`. */
export type Plan = Applied & { id: string; from: string; head: string; held: HeldFile[] };

export async function planLanding(team: Team, goal: Task, head: string): Promise<Plan> {
  const project = team.checkout();
  const { commit, origin } = requireLandable(goal);
  const { from, origin: start } = await changeBase(team, goal, goal.base ?? origin.commit);
  const { tree, conflicts, snapshot } = await applyGoal(project, { from, to: commit, origin: start ?? origin }, head);
  // Commits of ours were screened as they were made, but a goal may be older than that, or a value newly included.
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

/** Refuses a plan other than the one that the operator was shown, if they name one. */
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
      ? `\`amend ${id} TEXT\` sends it back to be resolved.`
      : `It began on ${origin?.branch ?? 'a detached HEAD'}. Switch back and land it there.`;
  throw new Refusal('conflict', `${id} conflicts with ${branch} in ${nameFiles(conflicts)}. ${remedy}`);
}

/** Refuses where the plan changes nothing only because all of the change is held back. */
export function requireSomething({ id }: Task, { held }: Plan, { steps }: Series): void {
  if (steps.length === 0 && held.some(({ worktree }) => worktree === null))
    throw new Refusal('nothing-changed', paragraphs(`${id} has nothing else to land.`, heldText(id, held)));
}

/** The commits that a method makes of a plan. `given` replaces the message of the last. */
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

/** The change of each task that wrote, in the order in which they were merged, after a snapshot's. */
async function partsOf(team: Team, goal: Task): Promise<Part[]> {
  const project = team.checkout();
  const parts: Part[] = [];
  for (const { task, commit: end } of [...(await broughtBy(team, goal)), { task: goal, commit: goal.commit }]) {
    if (task.origin?.snapshot && parts.length === 0)
      parts.push({ from: task.origin.commit, to: task.origin.snapshot, message: null });
    const writers =
      task.access === 'write' ? [task] : (await tasksOfGoal(team, task.id)).filter(({ access }) => access === 'write');
    for (const writer of writers.sort((one, other) => (one.endedAt ?? 0) - (other.endedAt ?? 0))) {
      const { state, base, commit } = writer;
      // After `unland`, a goal's own tasks are no longer beneath its commit.
      const isPart =
        task === goal ? commit && (await resolveCommit(project, commit)) : await holds(project, end, commit);
      if (state === 'done' && base && commit && isPart)
        parts.push({ from: base, to: commit, message: commitMessage(writer) });
    }
  }
  return parts.at(-1)?.message ? parts : [];
}

import { applyChange, commitTree } from '../../../git/commits.ts';
import { git, tryGit } from '../../../git/git.ts';
import { holds, mergeBase, resolveCommit, treeOfCommit } from '../../../git/history.ts';
import type { Series } from '../../../git/operator-commits.ts';
import { nameFiles } from '../../../git/paths.ts';
import { commitMessage } from '../../../kernel/index.ts';
import { Refusal } from '../../../protocol/refusal.ts';
import type { Origin, Task } from '../../../protocol/task.ts';
import { sourcesOf } from '../../../supervisor/landing/lineage.ts';
import {
  type Plan,
  planLanding,
  requireNoConflict,
  requireSomething,
  seriesFor,
} from '../../../supervisor/landing/plan.ts';
import { screenText } from '../../../supervisor/screening/screen.ts';
import type { Team } from '../../../supervisor/team.ts';

/** A pull request from `branch` on `remote`, against `base`. */
export type Target = { remote: string; base: string; branch: string };

/** `others` is the change that other people have pushed to the branch. */
export type Pull = { plan: Plan; series: Series; others: { from: string; to: string } | null };

/** The commits to push. A branch that is there already is only added to, so the push need never be forced. */
export async function pullCommits(
  team: Team,
  goal: Task,
  origin: Origin,
  target: Target,
  message?: string,
): Promise<Pull> {
  const project = team.callersCheckout();
  const start = await startOf(team, goal, origin, target);
  const tip = await fetchTip(team, target);
  // The base is merged in again only once the goal itself has taken it in.
  const isBehind =
    tip !== null && !(await holds(project, tip, (await mergeBase(project, start, origin.commit)) ?? start));
  const plan = await planLanding(
    team,
    goal,
    !tip || isBehind ? start : ((await mergeBase(project, tip, start)) ?? start),
  );
  if (plan.conflicts.length > 0 && start !== (await resolveCommit(project, `refs/heads/${target.base}`)))
    throw new Refusal(
      'conflict',
      `${goal.id} conflicts in ${nameFiles(plan.conflicts)} with ${target.base} as far as that is pushed. Push ${target.base}, then try again.`,
    );
  requireNoConflict(goal, plan, target.base);
  if (!tip) {
    const series = await seriesFor(
      team,
      goal,
      plan,
      team.settings.config.landMethod === 'squash' ? 'squash' : 'rebase',
      message,
    );
    requireSomething(goal, plan, series);
    if (series.steps.length === 0)
      throw new Refusal('already-pushed', `${target.base} already has the work of ${goal.id}.`);
    return { plan, series, others: null };
  }
  // What others have pushed there since stays.
  const noted = await resolveCommit(project, pushedRef(team, goal));
  const own = noted
    ? (await holds(project, tip, `${noted}^`)) && noted
    : await mergeBase(project, tip, goal.commit ?? tip);
  const others = { from: own || tip, to: tip };
  const { tree, conflicts } = await applyChange(project, { ...others, onto: plan.tree });
  if (conflicts.length > 0)
    throw new Refusal(
      'conflict',
      `Others have pushed to ${target.branch}, and ${goal.id} conflicts with that in ${nameFiles(conflicts)}.`,
    );
  const isSame = !isBehind && tree === (await treeOfCommit(project, tip));
  const steps = isSame ? [] : [{ tree, message: await screenText(team, message ?? commitMessage(goal)) }];
  return { plan, series: { head: tip, steps, ...(isBehind && { merge: { parent: start } }) }, others };
}

/** Keeps the goal's own part of what was pushed, by which the next push tells what others have added. */
export async function notePush(team: Team, goal: Task, { others }: Pull, commit: string): Promise<void> {
  const project = team.callersCheckout();
  const { tree } = await applyChange(project, { from: others?.to ?? commit, to: others?.from ?? commit, onto: commit });
  const own = await commitTree(project, tree, [commit], `What ${goal.id} pushed`);
  await git(project, ['update-ref', pushedRef(team, goal), own]);
}

function pushedRef(team: Team, goal: Task): string {
  return `refs/nexus/pushed/${team.project.teamId}/${goal.id}`;
}

/** The base branch as it is now, less the operator's later commits that they have not pushed, which this would publish. */
async function startOf(team: Team, goal: Task, origin: Origin, { remote, base }: Target): Promise<string> {
  const project = team.callersCheckout();
  const [own, theirs] = await Promise.all(
    [`refs/heads/${base}`, `refs/remotes/${remote}/${base}`].map((ref) => resolveCommit(project, ref)),
  );
  if (!own || !theirs) {
    const only = own ?? theirs;
    if (only) return only;
    throw new Refusal(
      'branch-gone',
      `${goal.id} began on ${base}, which no longer exists, so a pull request has no base. Land it, and push that.`,
    );
  }
  // Not where it stands now, since an amendment moves it onto commits that it never needed.
  let needed = (await dispatchedFrom(team, goal.id)) ?? origin.commit;
  for (const { goal: source } of await sourcesOf(team, goal))
    if (source.landed && (await holds(project, source.landed, needed))) needed = source.landed;
  const shared = (await mergeBase(project, own, theirs)) ?? theirs;
  return (await holds(project, own, needed)) && !(await holds(project, shared, needed)) ? needed : shared;
}

async function dispatchedFrom(team: Team, id: string): Promise<string | undefined> {
  for await (const entry of team.journal.read([`"id":"${id}"`]))
    if (entry.type === 'task.created' && entry.record.id === id) return entry.record.origin?.commit;
  return undefined;
}

/** Null if the remote has no such branch. */
async function fetchTip(team: Team, { remote, branch }: Target): Promise<string | null> {
  const project = team.callersCheckout();
  const url = await git(project, ['remote', 'get-url', '--push', '--', remote]);
  const listed = await tryGit(project, ['ls-remote', '--', url, `refs/heads/${branch}`], { asOperator: true });
  if (listed.code !== 0)
    throw new Refusal(
      'remote-unreachable',
      `git could not reach ${remote}. Mend this, and try again:\n${listed.stderr}`,
    );
  const tip = /^\w+/.exec(listed.stdout.toString())?.[0];
  if (!tip) return null;
  if (!(await resolveCommit(project, tip))) {
    const options = ['-q', '--no-tags', '--no-write-fetch-head', '--recurse-submodules=no'];
    await git(project, ['fetch', ...options, '--', url, `refs/heads/${branch}`], { asOperator: true });
  }
  return tip;
}

import { git } from '../../git/git.ts';
import { commitId, currentBranch, diff, resolveCommit } from '../../git/history.ts';
import { differingPaths, readable, sameIn } from '../../git/paths.ts';
import { concernsOf, evidenceOf, gatesOf, isGoal, requireLandable, rewritesOf, titleOf } from '../../kernel/index.ts';
import type { Landing, LandMethod } from '../../protocol/landing.ts';
import type { Task } from '../../protocol/task.ts';
import { tasksOfGoal } from '../archive.ts';
import type { Team } from '../team.ts';
import { planLanding, seriesFor } from './plan.ts';

export async function landingOf(team: Team, goal: Task, method: LandMethod): Promise<Landing> {
  const { commit, origin } = requireLandable(goal);
  const project = team.checkout();
  const head = (await resolveCommit(project, 'HEAD')) ?? (await commitId(project, origin.commit));
  const plan = await planLanding(team, goal, head);
  // The markers of a conflict are nothing that would land.
  const shown = plan.conflicts.length > 0 ? await planLanding(team, goal, plan.from) : plan;
  const [onto, behind, { steps, merge }, patch, checks, tasks, isUnchanged] = await Promise.all([
    currentBranch(project),
    git(project, ['rev-list', '--count', '--first-parent', head, `^${commit}`, '--']),
    seriesFor(team, goal, shown, method),
    diff(project, shown.head, shown.tree),
    lastChecks(team, goal.id),
    tasksOfGoal(team, goal.id),
    sameIn(project, shown.head, shown.tree),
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
    message: messages.at(-1) ?? '',
    subjects: messages.map((message) => message.split('\n', 1).join('')),
    verification: goal.verification,
    evidence: evidenceOf(goal),
    checks: goal.verification === 'passed' ? checks : [],
    held: shown.held,
    concerns: concernsOf(goal, subtasks),
    rewritten: rewritesOf(goal),
    gates: isGoal(goal) ? gatesOf(team.state, team.rules, goal) : [],
    reviews: [...new Map(verdicts.map((review) => [review.role, review])).values()],
    costUsd: goal.course?.costUsd ?? 0,
    diff: patch,
  };
}

async function lastChecks(team: Team, id: string): Promise<Landing['checks']> {
  let checks: Landing['checks'] = [];
  for await (const entry of team.journal.read([`"task":"${id}"`])) {
    if (entry.type === 'task.committed') checks = [];
    if (entry.type !== 'task.checked') continue;
    const { command, passed, flaky, unprepared } = entry.result;
    checks.push({ command, passed, flaky, unprepared });
  }
  return checks;
}

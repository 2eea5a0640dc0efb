import { applyChange, commitTree } from '../../git/commits.ts';
import { containsCommit, mergeBase, resolveCommit } from '../../git/history.ts';
import { mergeCommits } from '../../git/merges.ts';
import { overlay } from '../../git/staging.ts';
import { passedOnBy } from '../../kernel/index.ts';
import { Refusal } from '../../protocol/refusal.ts';
import type { Origin, Task } from '../../protocol/task.ts';
import { lookUpTask } from '../archive.ts';
import type { Team } from '../team.ts';

/** A dependency of a goal. `goal` is the goal that `task` belongs to, or `task` itself. */
type Source = { task: Task; goal: Task; commit: string };

/** Lists a goal's direct and indirect dependencies, oldest first, stopping at landed goals. */
export async function sourcesOf(team: Team, { dependsOn }: Task): Promise<Source[]> {
  const sources = new Map<string, Source>();
  for (const id of dependsOn) {
    for (const { task, commit } of passedOnBy(await lookUpTask(team, id))) {
      const goal = await lookUpTask(team, task.goal);
      for (const earlier of goal.landed ? [] : await sourcesOf(team, goal)) sources.set(earlier.task.id, earlier);
      sources.set(id, { task, goal, commit });
    }
  }
  return [...sources.values()];
}

/** Returns a goal's starting commit: `origin` with the work of its dependencies merged in. */
export async function startWith(team: Team, id: string, origin: Origin, sources: Source[]): Promise<string> {
  const project = team.checkout();
  let start = origin.snapshot ?? origin.commit;
  const known: string[] = [];
  for (const { task, goal, commit } of sources) {
    // git cannot tell that a commit was already squashed into the branch, or dropped by the operator. Add such commits
    // as parents, so that the merge does not apply them again.
    const isLanded = await containsCommit(project, origin.commit, goal.landed);
    const dealtWith = isLanded ? commit : task.origin?.commit;
    if (dealtWith && (await resolveCommit(project, dealtWith)) && !(await containsCommit(project, start, dealtWith)))
      known.push(dealtWith);
    if (isLanded) continue;
    const message = `Merge ${task.id}, on which ${id} depends`;
    if (known.length > 0) start = await commitTree(project, `${start}^{tree}`, [start, ...known.splice(0)], message);
    const merged = await mergeCommits(project, start, commit, message);
    // Skip a landed goal that conflicts: the branch already has its work, rebased and then edited.
    if ('conflicts' in merged && goal.landed) continue;
    if ('conflicts' in merged)
      throw new Refusal(
        'conflict',
        `${id} cannot start: its dependency ${task.id} conflicts with your branch or another dependency, in ${merged.conflicts.join(', ')}. Land its dependencies first, then dispatch the goal again.`,
      );
    start = merged.commit;
  }
  return start;
}

/**
 * Lists the dependencies that land along with a goal. It omits any that were changed or reverted
 * after the goal merged them, so that a version the operator rejected does not come back.
 */
export async function broughtBy(team: Team, goal: Task): Promise<Source[]> {
  const brought: Source[] = [];
  for (const source of goal.parent ? [] : await sourcesOf(team, goal))
    if (!source.goal.landed && (await containsCommit(team.checkout(), goal.base, source.commit))) brought.push(source);
  return brought;
}

/** Returns the base for a task's diff, chosen so that the diff includes unlanded dependencies. */
export async function changeBase(
  team: Team,
  task: Task,
  base: string,
): Promise<{ from: string; origin: Origin | null }> {
  const project = team.checkout();
  const { origin } = task;
  const brought = await broughtBy(team, task);
  if (!origin || brought.length === 0) return { from: base, origin };
  const others: Source[] = [];
  for (const source of await sourcesOf(team, task)) {
    if (brought.some((each) => each.task.id === source.task.id) || !(await resolveCommit(project, source.commit)))
      continue;
    const taken = await mergeBase(project, source.commit, base);
    if (taken) others.push({ ...source, commit: taken });
  }
  const from = await startWith(team, task.id, origin, others);
  const earlier = brought.find((source) => source.task.origin?.snapshot)?.task.origin;
  if (origin.snapshot || !earlier?.snapshot) return { from, origin };
  const { tree, conflicts } = await applyChange(project, { from: earlier.commit, to: earlier.snapshot, onto: from });
  const withSnapshot = await commitTree(project, await overlay(project, tree, from, conflicts), [from], 'Snapshot');
  return { from: withSnapshot, origin: { ...origin, commit: earlier.commit, snapshot: earlier.snapshot } };
}

export async function goalsWithin(team: Team, whole: Task): Promise<Task[]> {
  const tasks = (await broughtBy(team, whole)).map(({ task }) => task);
  return tasks.filter(({ parent, state, commit }) => !parent && state === 'done' && commit);
}

import { applyChange, commitTree } from '../../git/commits.ts';
import { holds, mergeBase, resolveCommit } from '../../git/history.ts';
import { overlay } from '../../git/index-files.ts';
import { mergeCommits } from '../../git/merges.ts';
import { passedOnBy } from '../../kernel/index.ts';
import { Refusal } from '../../protocol/refusal.ts';
import type { Origin, Task } from '../../protocol/task.ts';
import { lookUpTask } from '../archive.ts';
import type { Team } from '../team.ts';

/** Earlier work that a goal builds on. `goal` is the task itself, or the goal that it was part of. */
export type Source = { task: Task; goal: Task; commit: string };

/** All that a goal builds on, oldest first. What a landed goal built on was landed with it, and is not listed. */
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

/** The commit that a goal starts from: where the operator stood, with the work of `sources` merged in. */
export async function startWith(team: Team, id: string, origin: Origin, sources: Source[]): Promise<string> {
  const project = team.checkout();
  let start = origin.snapshot ?? origin.commit;
  const known: string[] = [];
  for (const { task, goal, commit } of sources) {
    // git cannot see that a squash brought work in, nor that the operator has dropped a commit beneath that work. Given
    // as a parent, each counts as dealt with.
    const isLanded = await holds(project, origin.commit, goal.landed);
    const dealtWith = isLanded ? commit : task.origin?.commit;
    if (dealtWith && (await resolveCommit(project, dealtWith)) && !(await holds(project, start, dealtWith)))
      known.push(dealtWith);
    if (isLanded) continue;
    const message = `Merge ${task.id}, on which ${id} depends`;
    if (known.length > 0) start = await commitTree(project, `${start}^{tree}`, [start, ...known.splice(0)], message);
    const merged = await mergeCommits(project, start, commit, message);
    // Its landing has been reworded or rebased, and edited since.
    if ('conflicts' in merged && goal.landed) continue;
    if ('conflicts' in merged)
      throw new Refusal(
        'conflict',
        `${task.id} conflicts with the rest of what ${id} starts from, in ${merged.conflicts.join(', ')}. Land that work, then dispatch this goal again.`,
      );
    start = merged.commit;
  }
  return start;
}

/**
 * The earlier work that lands along with a goal. Work that has been amended or unlanded since the goal took it does not,
 * or the version that the operator turned down would come back.
 */
export async function broughtBy(team: Team, goal: Task): Promise<Source[]> {
  const brought: Source[] = [];
  for (const source of goal.parent ? [] : await sourcesOf(team, goal))
    if (!source.goal.landed && (await holds(team.checkout(), goal.base, source.commit))) brought.push(source);
  return brought;
}

/** What a task's change is measured from: its base, less what it brings along. `origin` has the snapshot in that, if any. */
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

/** The other finished goals that are landed along with one. */
export async function goalsWithin(team: Team, whole: Task): Promise<Task[]> {
  const tasks = (await broughtBy(team, whole)).map(({ task }) => task);
  return tasks.filter(({ parent, state, commit }) => !parent && state === 'done' && commit);
}

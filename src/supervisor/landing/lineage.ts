import { commitTree } from '../../git/commits.ts';
import { holds, mergeBase, resolveCommit } from '../../git/history.ts';
import { mergeCommits } from '../../git/merges.ts';
import { passedOnBy } from '../../kernel/tasks/queries.ts';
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
    if ('conflicts' in merged)
      throw new Refusal(
        `${task.id} conflicts with the rest of what ${id} starts from, in ${merged.conflicts.join(', ')}. Land that work, then dispatch this goal again.`,
      );
    start = merged.commit;
  }
  return start;
}

/** What a task's change is measured from. A goal that continues others that are not landed brings their work too. */
export async function changeBase(team: Team, task: Task, base: string): Promise<string> {
  const sources = task.parent ? [] : await sourcesOf(team, task);
  if (!task.origin || sources.every(({ goal }) => goal.landed)) return base;
  const landed: Source[] = [];
  for (const source of sources.filter(({ goal }) => goal.landed)) {
    // It may have been amended since this goal took its work.
    const commit =
      (await resolveCommit(team.checkout(), source.commit)) && (await mergeBase(team.checkout(), source.commit, base));
    if (commit) landed.push({ ...source, commit });
  }
  return startWith(team, task.id, task.origin, landed);
}

/** The other finished goals that are landed along with one. */
export async function goalsWithin(team: Team, whole: Task): Promise<Task[]> {
  const goals: Task[] = [];
  for (const { task } of await sourcesOf(team, whole))
    if (
      !task.parent &&
      task.state === 'done' &&
      !task.landed &&
      (await holds(team.checkout(), whole.commit, task.commit))
    )
      goals.push(task);
  return goals;
}

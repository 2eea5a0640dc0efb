import { findAgent, findTask, unknownTask } from '../kernel/index.ts';
import type { Agent } from '../protocol/agent.ts';
import type { Task } from '../protocol/task.ts';
import type { Team } from './team.ts';

export async function lookUpTask(team: Team, id: string): Promise<Task> {
  let task = findTask(team.state, id);
  if (task) return task;
  for await (const entry of team.journal.about(id)) {
    if (entry.type === 'task.archived' && entry.record.id === id) task = entry.record;
    else if (entry.type === 'task.landed' && entry.task === id && task)
      Object.assign(task, { landed: entry.commit, landedOn: entry.onto });
  }
  if (!task) throw unknownTask(id);
  return task;
}

export async function tasksOfGoal(team: Team, id: string): Promise<Task[]> {
  const goal = findTask(team.state, id);
  const tasks = new Map<string, Task>();
  if (!goal || goal.restored)
    for await (const entry of team.journal.about(id))
      if (entry.type === 'task.archived' && entry.record.goal === id) tasks.set(entry.record.id, entry.record);
  for (const task of team.state.tasks) if (task.goal === id) tasks.set(task.id, task);
  return [...tasks.values()].filter(({ parent }) => parent);
}

/** Finds a live or archived agent. If several archived agents had this name, returns the most recent. */
export async function lookUpAgent(team: Team, name: string): Promise<Agent | undefined> {
  const live = findAgent(team.state, name);
  if (live) return live;
  const isNamed = (other: string): boolean => other.toLowerCase() === name.toLowerCase();
  for await (const entry of team.journal.mentioning(isNamed, 'newest first'))
    if (entry.type === 'agent.archived' && isNamed(entry.record.name)) return entry.record;
  return undefined;
}

export async function archived<Kept>(entries: AsyncIterable<{ record: Kept }>): Promise<Kept[]> {
  const records: Kept[] = [];
  for await (const { record } of entries) records.push(record);
  return records;
}

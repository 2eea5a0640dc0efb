import type { Entry } from '../protocol/events.ts';
import { lookUpTask } from './archive.ts';
import type { Team } from './team.ts';

/** The journal's entries about the goal that a task belongs to: its tasks, its agents, and their mail and decisions. */
export async function storyOf(team: Team, task: string): Promise<Entry[]> {
  const { goal } = await lookUpTask(team, task);
  const ids = new Set<string>();
  const agents = new Set<string>();
  const story: Entry[] = [];
  for await (const entry of team.journal.mentioning((name) => name === goal || ids.has(name) || agents.has(name))) {
    if (entry.type === 'task.created' && entry.record.goal === goal) {
      ids.add(entry.record.id);
      agents.add(entry.record.agent);
    } else if (entry.type === 'task.handed' && entry.task === goal) agents.add(entry.agent);
    else if (entry.type === 'task.created') agents.delete(entry.record.agent);
    else if (entry.type === 'agent.archived') agents.delete(entry.record.name);
    else if (
      entry.type === 'decision.opened' &&
      (ids.has(entry.decision.task ?? '') || agents.has(entry.decision.agent ?? ''))
    )
      ids.add(entry.decision.id);
    else if (entry.type === 'mail.queued' && (agents.has(entry.message.from) || agents.has(entry.message.to)))
      ids.add(entry.message.id);
    const subject = subjectOf(entry);
    if (ids.has(subject) || (agents.has(subject) && !entry.type.startsWith('task.'))) story.push(entry);
  }
  return story;
}

export function subjectOf(entry: Entry): string {
  if ('record' in entry) return 'id' in entry.record ? entry.record.id : entry.record.name;
  if (entry.type === 'mail.queued') return entry.message.id;
  if ('decision' in entry) return entry.decision.id;
  if ('document' in entry) return entry.document.author;
  if ('task' in entry) return entry.task ?? '';
  if ('agent' in entry) return entry.agent;
  if ('caller' in entry) return entry.caller;
  return 'id' in entry ? entry.id : '';
}

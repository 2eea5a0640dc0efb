import type { State } from '../protocol/state.ts';
import type { Task } from '../protocol/task.ts';
import { features } from './extensions.ts';
/** Quotes an agent's text, so that none of its lines can be mistaken for the supervisor's. */
export function quoted(text: string): string {
  return text.replace(/^/gm, '> ');
}

export function labelled(parts: Record<string, string>): string {
  return Object.entries(parts)
    .map(([label, text]) => `- ${label}: ${indented(text)}`)
    .join('\n');
}

export function listed(title: string, items: string[]): string {
  return items.length > 0 ? `## ${title}\n${items.map((item) => `- ${indented(item)}`).join('\n')}` : '';
}

export function paragraphs(...parts: (string | false | null | undefined)[]): string {
  return parts.filter(Boolean).join('\n\n');
}

function indented(text: string): string {
  return text.trim().replace(/\n/g, '\n  ');
}
export function withCaveats(state: State, task: Task, text: string): string {
  return features().reduce((marked, { caveats }) => caveats?.onResult(state, task, marked) ?? marked, text);
}

export function withSendersCaveats(state: State, agent: string, text: string): string {
  return features().reduce((marked, { caveats }) => caveats?.onMessage(state, agent, marked) ?? marked, text);
}

export function withMarkedNotes(state: State, task: Task): Task {
  return { ...task, review: task.review && { ...task.review, notes: withCaveats(state, task, task.review.notes) } };
}

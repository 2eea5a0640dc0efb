import { headline } from './text.ts';
import type { View } from './view.ts';

export type Waiting = Pick<View, 'decisions' | 'notes'>;

/** The words that call the operator to what waits now and did not before. Null if nothing is new. */
export function callFor(project: string, before: Waiting, now: Waiting): { title: string; text: string } | null {
  const known = new Set([...before.decisions, ...before.notes].map(({ id }) => id));
  const [first, ...rest] = [
    ...now.decisions.map(({ id, agent, text }) => ({ id, from: agent ?? 'nexus', text })),
    ...now.notes,
  ].filter(({ id }) => !known.has(id));
  if (!first) return null;
  const more = rest.length > 0 ? ` (and ${rest.length} more)` : '';
  return { title: `nexus · ${headline(project)}`, text: `${first.from}: ${headline(first.text, 140)}${more}` };
}

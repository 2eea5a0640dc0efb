import type { Input } from '../protocol/commands.ts';
import type { Entry } from '../protocol/events.ts';
import { Refusal } from '../protocol/refusal.ts';
import type { State } from '../protocol/state.ts';
import { headline } from '../protocol/text.ts';
import { findAgent } from './agents/names.ts';
import type { Change } from './change.ts';
import { remove } from './lists.ts';
import { markCopies, withoutOutside } from './outside/frame.ts';
import { withSendersCaveats } from './prose.ts';
import { openTaskOf } from './tasks/queries.ts';

/** The limit on keys stored with `persist`. Their values stay in memory, so there must be few. */
const MAX_KEYS = 200;

export function postDocument(change: Change, input: Input<'post'>): string {
  const { kind = 'report' } = input;
  const title = withoutOutside(markCopies(change.state, input.title));
  const text = withSendersCaveats(change.state, change.context.caller, markCopies(change.state, input.text));
  const { at, caller: author } = change.context;
  const agent = findAgent(change.state, author);
  const id = `b${change.state.counters.document + 1}`;
  const task = (agent && openTaskOf(change.state, agent)?.id) ?? null;
  change.emit({ type: 'board.posted', document: { id, at, author, task, kind, title: headline(title, 200) }, text });
  return id;
}

export function persist(change: Change, { key, value }: { key: string; value: string | null }): void {
  const known = change.state.values.some((row) => row.key === key);
  if (!known && value === null) throw unknownKey(key);
  if (!known && change.state.values.length >= MAX_KEYS) {
    throw new Refusal(
      'key-limit',
      `The team already has ${MAX_KEYS} keys, which is the limit. Remove a key, or share the value as a document with \`post\`.`,
    );
  }
  change.emit({
    type: 'value.set',
    key,
    value: value && markCopies(change.state, value),
    author: change.context.caller,
  });
}

export function unknownKey(key: string): Refusal {
  return new Refusal(
    'key-not-found',
    `No value is stored under the key "${headline(key, 60)}". \`persist\` with no key lists the keys.`,
  );
}

export function applyToBoard(state: State, entry: Entry): void {
  if (entry.type === 'board.posted') state.counters.document += 1;
  if (entry.type !== 'value.set') return;
  const { key, value, author, at } = entry;
  remove(state.values, (row) => row.key === key);
  if (value !== null) state.values.push({ key, value, author, at });
}

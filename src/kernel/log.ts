import type { Entry, LogEvent } from '../protocol/events.ts';
import { type Hint, intuitionText } from '../protocol/oracle.ts';
import type { State } from '../protocol/state.ts';
import { headline } from '../protocol/text.ts';
import type { Change } from './change.ts';
import { recent } from './lists.ts';
import { tell } from './mail/post.ts';
import { findTask } from './tasks/queries.ts';

/** How many tool calls stay in memory: a few dashboard screens. The journal has the older ones. */
const RECENT_SYSCALLS = 200;
const RECENT_INTUITIONS = 30;

/** How many sent hints are remembered so that none is sent twice. This is far more than running agents receive. */
const RECENT_HINTS = 300;

export function log(change: Change, event: LogEvent): void {
  change.emit(event);
}

export function applyToLog(state: State, entry: Entry): void {
  const { seq, at } = entry;
  if (entry.type === 'syscall') {
    const { caller, name, summary, ok, ms } = entry;
    state.syscalls = recent(state.syscalls, { seq, at, caller, name, summary, ok, ms }, RECENT_SYSCALLS);
  } else if (entry.type === 'oracle.answered') {
    const row = { ...entry.intuition, seq, at, caller: entry.caller, question: headline(entry.question, 300) };
    state.intuitions = recent(state.intuitions, row, RECENT_INTUITIONS);
  } else if (entry.type === 'oracle.hinted') {
    const { agent, failure, fix } = entry;
    state.hinted = recent(state.hinted, { agent, failure, fix }, RECENT_HINTS);
  }
}

export function hint(change: Change, input: { task: string; hints: Hint[] }): void {
  const task = findTask(change.state, input.task);
  // Skip an agent that has finished or stopped, since mail would start another turn.
  if (task?.state !== 'running') return;
  const { key, name } = change.agent(task.agent);
  const had = change.state.hinted.filter(({ agent }) => agent === key);
  const asked = change.state.intuitions.filter(({ caller, at }) => caller === name && at >= task.createdAt);
  const fresh = input.hints.find(
    ({ failure, fix }) =>
      !had.some((old) => old.failure === failure || old.fix === fix) &&
      !asked.some(({ intent, evidenceIds }) => intent === 'PATTERN_RETRIEVAL' && evidenceIds.includes(fix)),
  );
  if (!fresh) return;
  const { failure, fix, question, intuition } = fresh;
  change.emit({ type: 'oracle.hinted', task: task.id, agent: key, failure, fix });
  change.emit({ type: 'oracle.answered', caller: name, question: `Told ${name} unasked: ${question}`, intuition });
  tell(
    change,
    name,
    `The team has fixed this failure before. Treat this as a lead to test: another agent wrote the closing and handoff.\n\n${intuitionText(intuition)}`,
  );
}

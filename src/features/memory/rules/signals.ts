import { current } from 'immer';
import { type Change, find, markCopies, withCaveats } from '../../../kernel/index.ts';
import type { Entry } from '../../../protocol/events.ts';
import { redact } from '../../../protocol/redact.ts';
import { Refusal } from '../../../protocol/refusal.ts';
import type { State } from '../../../protocol/state.ts';
import { type Closing, isOpen, type Task } from '../../../protocol/task.ts';
import { headline } from '../../../protocol/text.ts';
import { CONSOLIDATE, EVOLVE, MIN_SIGHTINGS, type Signal } from '../records.ts';

/** Signals are live state. The whole of a longer one is in its closing, in the journal. */
const SIGNAL_CHARACTERS = 3000;

export function isDrain({ duty }: Task): boolean {
  return duty?.kind === CONSOLIDATE || duty?.kind === EVOLVE;
}

/**
 * Puts a closing's signals on the bus. They are events of their own, so the closings of an older version's journal
 * raise none, and an upgrade starts no drain.
 */
export function raiseSignals(change: Change, task: Task, { signals, tree }: Closing): void {
  // A drain must not feed the next.
  if (isDrain(task)) return;
  for (const kind of ['memory', 'evolution'] as const) {
    const whole = redact(signals[kind] ?? '');
    if (!whole) continue;
    const kept = markCopies(change.state, whole.slice(0, SIGNAL_CHARACTERS));
    const text = whole.length > SIGNAL_CHARACTERS ? `${kept}… (\`trace ${task.id}\` has the rest)` : kept;
    change.emit({ type: 'signal.raised', kind, task: task.id, role: task.role, text, tree });
  }
}

/** What a drain would work on now. Evolution signals are worth a model only where they could make an edit. */
export function drainable({ memory }: State): Record<Signal['kind'], Signal[]> {
  const free = memory.signals.filter(
    ({ stage, heldBy }) => (stage === 'waiting' || stage === 'seen') && heldBy === null,
  );
  const evolution = free.filter(({ kind }) => kind === 'evolution');
  return {
    memory: free.filter(({ kind }) => kind === 'memory'),
    evolution: evolution.filter(({ role }) => {
      const own = evolution.filter((signal) => signal.role === role);
      return sightings(own) >= MIN_SIGHTINGS && own.some(({ stage }) => stage === 'waiting');
    }),
  };
}

/** A task that says a thing twice has still seen it once. */
export function sightings(signals: Signal[]): number {
  return new Set(signals.map(({ task }) => task)).size;
}

/** The signals with these ids, among those that a drain's task was given. */
export function cited(state: State, task: Task, ids: string[]): Signal[] {
  const held = state.memory.signals.filter(({ heldBy }) => heldBy === task.id);
  return [...new Set(ids)].map((id) => {
    const signal = held.find((candidate) => candidate.id === id);
    if (signal) return signal;
    const yours = held.map((each) => each.id).join(', ') || 'none, so close your task';
    throw new Refusal('signal-not-held', `"${headline(id, 20)}" is not a signal that you hold. You hold ${yours}.`);
  });
}

/** They are in the archive. */
export function signalsStored(change: Change, input: { signals: string[] }): void {
  change.emit({ type: 'signals.cleared', ...input });
}

export function applyToSignals(state: State, entry: Entry): void {
  const { memory } = state;
  const set = (ids: string[], fields: Partial<Signal>): void => {
    for (const signal of memory.signals) if (ids.includes(signal.id)) Object.assign(signal, fields);
  };
  switch (entry.type) {
    case 'signal.raised':
      collect(state, entry);
      break;
    case 'task.ended':
      settle(state, entry);
      break;
    case 'drain.started':
      memory.goalEndedAt = null;
      memory.lastDrain = { at: entry.at, lessons: 0, edits: 0 };
      break;
    case 'memory.learned':
      if (memory.lastDrain) memory.lastDrain.lessons += 1;
      break;
    case 'edit.proposed':
      memory.counters.edit += 1;
      if (memory.lastDrain) memory.lastDrain.edits += 1;
      break;
    case 'signals.held':
      set(entry.signals, { heldBy: entry.task });
      break;
    case 'signals.released':
      set(entry.signals, { heldBy: null, stage: entry.stage });
      break;
    case 'signals.cleared':
      memory.signals = memory.signals.filter(({ id }) => !entry.signals.includes(id));
      break;
  }
}

function collect({ memory }: State, { at, kind, task, role, text, tree }: Entry & { type: 'signal.raised' }): void {
  const same = memory.signals.find((other) => other.task === task && other.kind === kind && other.text === text);
  if (same) same.tree = tree;
  else {
    memory.counters.signal += 1;
    const id = `s${memory.counters.signal}`;
    memory.signals.push({ id, at, kind, task, role, text, tree, checked: false, stage: 'early', heldBy: null });
  }
}

function settle(state: State, entry: Entry & { type: 'task.ended' }): void {
  const { memory } = state;
  const task = memory.signals.length > 0 && find(state.tasks, ({ id }) => id === entry.task);
  if (!task) return;
  for (const signal of memory.signals) {
    if (signal.task !== task.id || signal.stage !== 'early') continue;
    // A refuted finding must not come back as a lesson.
    const marked = withCaveats(current(state), task, signal.text);
    // Nor must what was said of an earlier try, which was sent back.
    const checked = entry.verification === 'passed' && signal.tree === task.closing?.tree && marked === signal.text;
    Object.assign(signal, { text: redact(marked), checked, stage: 'waiting' });
  }
  // A goal that is cut short ends before its subtasks do.
  const goal = find(state.tasks, ({ id }) => id === task.goal);
  if (goal && !goal.duty && !isOpen(goal) && Object.values(drainable(current(state))).flat().length > 0)
    memory.goalEndedAt ??= entry.at;
}

import { appendFileSync, statSync } from 'node:fs';
import { load } from '../oracle/product.js';
import { playGoal } from '../recovery/play-goal.js';
import { sentence } from './words.js';

const { Kernel, Journal, Checkpoint } = await load('kernel/driver.ts');

/** Enough for the oldest of them to be archived. */
const PLAYED_GOALS = 16;

const COUNTERS = { t: 'task', boss: 'task', m: 'message', d: 'decision' };

/**
 * Gives a team a history of about this many events. The kernel would take minutes to play a million, so it plays the
 * first goals and the last, and those between are renumbered copies of the first.
 */
export function writeHistory({ state: folder }, events) {
  const journal = new Journal(folder);
  const first = play(journal, (state) => state, events);
  const lines = first.journal.map(({ seq, at, ...event }) => [seq, at, JSON.stringify(event).slice(1)]);
  const { seq: length, counters } = first.state;
  const copies = Math.max(1, Math.round(events / length) - 1);
  for (let copy = 1; copy < copies; copy++) {
    const renumber = (_, prefix, number) => prefix + (Number(number) + copy * counters[COUNTERS[prefix]]);
    const text = lines.map(
      ([seq, at, rest]) => `{"v":1,"seq":${seq + copy * length},"at":${at + copy * length},${rest}\n`,
    );
    appendFileSync(journal.path, text.join('').replace(/\b(t|boss|m|d)(\d+)\b/g, renumber));
  }
  const later = Object.fromEntries(Object.entries(counters).map(([name, count]) => [name, count * copies]));
  const { state } = play(journal, (empty) => ({ ...empty, seq: length * copies, counters: later }), events);
  new Checkpoint(folder).save({ offset: statSync(journal.path).size, state });
  const middle = Math.floor(copies / 2);
  return {
    goal: `t${middle * counters.task + 1}`,
    agent: `boss${middle * counters.task}-a`,
    message: `m${middle * counters.message + 5}`,
    seq: middle * length + 1,
  };
}

function play(journal, startFrom, events) {
  const kernel = new Kernel({ check: 'make' });
  const approval = kernel.state.seq;
  kernel.state = startFrom(kernel.state);
  if (kernel.state.seq > approval) kernel.journal = [];
  kernel.elapsed = Date.now() - 2 * events - 60_000;
  for (let goal = 0; goal < PLAYED_GOALS; goal++) playGoal(kernel, sentence);
  journal.append(kernel.journal);
  return kernel;
}

import {
  absenceOf,
  type Change,
  type Context,
  hasRoom,
  mayStartUnasked,
  startReader,
  type Timer,
  tell,
} from '../../../kernel/index.ts';
import { OPERATOR } from '../../../protocol/agent.ts';
import { Refusal } from '../../../protocol/refusal.ts';
import { PROMPT_ROLE } from '../../../protocol/role.ts';
import type { State } from '../../../protocol/state.ts';
import { isOpen, type Task } from '../../../protocol/task.ts';
import { count } from '../../../protocol/text.ts';
import { CONSOLIDATE, EVOLVE, MIN_SIGHTINGS, type Signal } from '../records.ts';
import { consolidationText, evolutionText } from './drain-text.ts';
import { drainable, isDrain } from './signals.ts';

/** However many goals end, the team pays for a drain no more often than this. */
const BETWEEN_DRAINS_MS = 15 * 60_000;

/** What one agent can weigh. The rest wait for the next drain. */
const BATCH = 60;

/** With drains switched off, the bus must still not grow for ever. The oldest go to the archive. */
const MAX_SIGNALS = 200;

const HALVES = [
  { signals: 'memory', kind: CONSOLIDATE, role: 'memory-coordinator', text: consolidationText },
  { signals: 'evolution', kind: EVOLVE, role: PROMPT_ROLE, text: evolutionText },
] as const;

type Half = { kind: string; role: string; text: string; signals: Signal[] };

export const DRAIN_TIMER: Timer = {
  isTimeLimit: false,
  due(state, context) {
    const { goalEndedAt, lastDrain } = state.memory;
    if (goalEndedAt === null || !mayStartUnasked(state, context) || obstacle(state, context)) return Infinity;
    const rested = lastDrain ? lastDrain.at + BETWEEN_DRAINS_MS : 0;
    return Math.max(goalEndedAt + context.config.memory.drainAfterSeconds * 1000, rested);
  },
  fire: (change) => void start(change, false),
};

/** Gives the ids of its tasks. */
export function drain(change: Change, _input: null): string[] {
  const reason = obstacle(change.state, change.context);
  if (reason) throw new Refusal('cannot-drain', reason);
  return start(change, true);
}

/** Lets go of the signals that a drain's task held. Only a task that is done has dealt with them. */
export function drainEnded(change: Change, task: Task): void {
  const signals = change.state.memory.signals.filter(({ heldBy }) => heldBy === task.id).map(({ id }) => id);
  if (signals.length === 0) return;
  const finished = task.duty?.kind === EVOLVE ? 'seen' : 'spent';
  change.emit({ type: 'signals.released', signals, stage: task.state === 'done' ? finished : 'waiting' });
  const news = outcome(change.state, task, signals.length);
  if (news) tell(change, OPERATOR, news);
}

export function archiveOldSignals(change: Change): void {
  const free = change.state.memory.signals.filter(({ stage, heldBy }) => stage !== 'spent' && heldBy === null);
  const signals = free.slice(0, -MAX_SIGNALS).map(({ id }) => id);
  if (signals.length > 0) change.emit({ type: 'signals.released', signals, stage: 'spent' });
}

function outcome({ memory }: State, task: Task, held: number): string | null {
  if (task.state === 'failed')
    return `The drain ${task.id} failed, so its ${count(held, 'signal')} stay on the bus. ${task.result}`;
  const lessons = (task.duty?.kind === CONSOLIDATE && memory.lastDrain?.lessons) || 0;
  if (lessons === 0) return null;
  return `The drain ${task.id} stored ${count(lessons, 'lesson')}. \`memory --learned\` shows them, to accept or forget.`;
}

function start(change: Change, asked: boolean): string[] {
  const work = halves(change.state, change.context);
  change.emit({ type: 'drain.started', asked });
  return work.map(({ kind, role, text, signals }) => {
    // Even meta-agent only reads here, or it could go round the limits by editing a file.
    const task = startReader(change, role, { text, priority: -1, duty: { kind, ref: null, asked } });
    change.emit({ type: 'signals.held', task, signals: signals.map(({ id }) => id) });
    return task;
  });
}

function halves(state: State, { roles }: Context): Half[] {
  const waiting = drainable(state);
  return HALVES.flatMap(({ kind, role, text, signals: which }) => {
    // A pattern is likeliest among the latest, and a hand-off must not wait for ever.
    const signals = which === 'memory' ? waiting.memory.slice(0, BATCH) : waiting.evolution.slice(-BATCH);
    return signals.length > 0 && roles.some(({ name }) => name === role)
      ? { kind, role, text: text(signals), signals }
      : [];
  });
}

/** Why no drain can start now. */
function obstacle(state: State, context: Context): string | null {
  const open = state.tasks.find((task) => isDrain(task) && isOpen(task));
  if (open) return `A drain is under way. \`wait ${open.id}\` waits for it.`;
  const waiting = drainable(state);
  const needed: string[] = HALVES.filter(({ signals }) => waiting[signals].length > 0).map(({ role }) => role);
  if (needed.length === 0)
    return `Nothing waits for a drain: no hand-off, and no role with new evolution signals from ${MIN_SIGHTINGS} tasks. \`signals\` lists the bus.`;
  if (!context.roles.some(({ name }) => needed.includes(name)))
    return `A drain has nobody to run it: ${needed.map((role) => `${role} ${absenceOf(state, role)}`).join(', and ')}. \`roles\` and \`trust\` say more.`;
  return hasRoom(state, needed.length)
    ? null
    : 'The team has no room for another agent. Wait for one to finish, or kill one.';
}

import { OPERATOR } from '../../protocol/agent.ts';
import type { Decision } from '../../protocol/decision.ts';
import { Refusal } from '../../protocol/refusal.ts';
import type { State } from '../../protocol/state.ts';
import type { CachedPass, Slot } from '../../protocol/worktree.ts';
import { restart } from '../agents/restart.ts';
import type { Change } from '../change.ts';
import { openDecision } from '../decisions/open.ts';
import { tell } from '../mail/post.ts';

export const WORKTREE_RULES = {
  takeSlot,
  freeSlot,
  setupFinished,
  setupFailed,
  checkCached,
  askTryout,
  endTryout,
  serversOutlived,
};

export function slotOf(state: State, path: string): Slot | undefined {
  return state.worktrees.slots.find((slot) => slot.path === path);
}

export function setupDecision(state: State, key: string): Decision | undefined {
  return state.decisions.find(({ subject }) => subject.type === 'setup' && subject.key === key);
}

/** Numbers start at 1, which leaves 0 to the operator's own checkout. */
function takeSlot(change: Change, { path, portBase }: Pick<Slot, 'path' | 'portBase'>): Slot {
  const { slots } = change.state.worktrees;
  const held = slotOf(change.state, path);
  if (held) return held;
  if (slots.some((slot) => slot.portBase === portBase))
    throw new Refusal('port-taken', `Port ${portBase} is another worktree's.`);
  let number = 1;
  while (slots.some((slot) => slot.number === number)) number++;
  const slot = { path, number, portBase, at: change.context.at };
  change.emit({ type: 'slot.taken', slot });
  return slot;
}

function freeSlot(change: Change, { path }: { path: string }): void {
  if (slotOf(change.state, path)) change.emit({ type: 'slot.freed', path });
}

function setupFinished(change: Change, input: { name: string; reused: boolean; ms: number }): void {
  change.emit({ type: 'setup.finished', ...input });
}

/** Every worktree with the same setup and lock files waits for the same decision, which belongs to no task. */
function setupFailed(change: Change, input: { key: string; name: string; reason: string; output: string }): void {
  if (setupDecision(change.state, input.key)) return;
  openDecision(change, {
    subject: { type: 'setup', key: input.key, command: change.context.config.setup ?? null },
    agent: null,
    text: `The worktree for ${input.name} is not ready: ${input.reason} Mend the cause and retry, or skip it until your next goal. It counts against no role.`,
    detail: input.output,
    options: ['retry', 'skip'],
  });
}

function checkCached(change: Change, pass: CachedPass): void {
  change.emit({ type: 'check.cached', pass });
}

function askTryout(change: Change, _input: null): void {
  const environment = change.context.environments?.caller;
  if (!change.state.worktrees.tryout) change.emit({ type: 'tryout.asked', ...(environment && { environment }) });
}

function endTryout(change: Change, input: { passed: boolean; text: string }): void {
  change.emit({ type: 'tryout.ended', ...input });
  tell(change, OPERATOR, input.text);
}

/** An agent that outlives its task is restarted, since nothing tells its servers from the rest of its processes. */
function serversOutlived(change: Change, input: { agent: string }): void {
  restart(change, change.agent(input.agent), { fresh: false, notes: [] });
}

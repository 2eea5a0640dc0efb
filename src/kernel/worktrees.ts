import { OPERATOR } from '../protocol/agent.ts';
import type { Config } from '../protocol/config.ts';
import type { Decision } from '../protocol/decision.ts';
import type { Entry } from '../protocol/events.ts';
import { Refusal } from '../protocol/refusal.ts';
import type { State } from '../protocol/state.ts';
import type { Task } from '../protocol/task.ts';
import type { CachedPass, WorktreeSlot } from '../protocol/worktree.ts';
import { findAgent } from './agents/names.ts';
import { restart } from './agents/restart.ts';
import type { Change } from './change.ts';
import { openDecision } from './decisions/open.ts';
import { recent, remove } from './lists.ts';
import { tell } from './mail/post.ts';
import { findTask } from './tasks/queries.ts';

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

export function slotOf(state: State, path: string): WorktreeSlot | undefined {
  return state.worktrees.slots.find((slot) => slot.path === path);
}

export function setupDecision(state: State, key: string): Decision | undefined {
  return state.decisions.find(({ subject }) => subject.type === 'setup' && subject.key === key);
}

/** Gives a worktree its number and ports. Numbers start at 1, which leaves 0 for the operator's own checkout. */
function takeSlot(change: Change, { path, portBase }: Pick<WorktreeSlot, 'path' | 'portBase'>): WorktreeSlot {
  const { slots } = change.state.worktrees;
  const held = slotOf(change.state, path);
  if (held) return held;
  if (slots.some((slot) => slot.portBase === portBase))
    throw new Refusal('port-taken', `Port ${portBase} is already assigned to another worktree.`);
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

/** Asks the operator about a failed setup. Worktrees with the same setup and lock files share one decision. */
function setupFailed(change: Change, input: { key: string; name: string; reason: string; output: string }): void {
  if (setupDecision(change.state, input.key)) return;
  openDecision(change, {
    subject: { type: 'setup', key: input.key, command: change.context.config.setup ?? null },
    text: `The worktree for ${input.name} is not ready: ${input.reason} Fix the cause and retry, or skip the setup until your next goal. This failure lowers no role's trust score.`,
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
  tell(change, OPERATOR, input.text, input.passed ? undefined : 'trouble');
}

/** Restarts a long-lived agent after a task, which is the only way to stop the servers that the agent started. */
function serversOutlived(change: Change, input: { agent: string }): void {
  restart(change, change.agent(input.agent));
}

const CACHED_PASSES = 128;
const SKIPPED_SETUPS = 16;

export function applyToWorktrees(state: State, entry: Entry): void {
  switch (entry.type) {
    case 'slot.taken':
      state.worktrees.slots.push(entry.slot);
      break;
    case 'slot.freed':
      remove(state.worktrees.slots, ({ path }) => path === entry.path);
      break;
    case 'check.cached':
      state.worktrees.passes = recent(state.worktrees.passes, entry.pass, CACHED_PASSES);
      break;
    case 'setup.skipped':
      state.worktrees.skipped = recent(state.worktrees.skipped, entry.key, SKIPPED_SETUPS);
      break;
    case 'task.created':
      if (!entry.record.parent && !entry.record.duty) state.worktrees.skipped.length = 0;
      break;
    case 'tryout.asked':
      Object.assign(state.worktrees, { tryout: true, tryoutEnvironment: entry.environment, skipped: [], passes: [] });
      break;
    case 'tryout.ended':
      state.worktrees.tryout = false;
      break;
  }
}

const SERVING = /PORT|\b(?:[Ss]erve[rs]?s?|[Pp]orts?|localhost|[Bb]rowser|[Ee]ndpoints?|[Pp]ages?|API|HTTP)\b/;

export function needsPorts(state: State, config: Config, task: Task): boolean {
  const path = findAgent(state, task.agent)?.workspace?.path;
  if (!state.worktrees.slots.some((slot) => slot.path === path)) return false;
  const texts = [
    config.setup,
    config.check,
    config.taskCheck,
    !task.review && task.text,
    findTask(state, task.goal)?.text,
  ];
  return Boolean(config.dev) || SERVING.test(texts.join('\n'));
}

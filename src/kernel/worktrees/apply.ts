import type { Entry } from '../../protocol/events.ts';
import type { State } from '../../protocol/state.ts';
import { recent, remove } from '../lists.ts';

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

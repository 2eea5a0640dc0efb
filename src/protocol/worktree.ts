import * as z from 'zod';
import { event } from './event.ts';
import { headline } from './text.ts';

export const PORTS_PER_SLOT = 10;

const command = (description: string) => z.string().trim().min(1).optional().describe(description);

export const WORKTREE_CONFIG = {
  taskCheck: command(
    'A quicker check command for subtasks. It gets the changed files as "$@". The whole goal must still pass `check`.',
  ),
  maxChecks: z.int().min(1).max(32).default(1).describe('How many checks run at once.'),
  setup: command('A shell command that prepares a new worktree, such as `npm ci`.'),
  teardown: command(
    'A shell command that runs in a worktree when its task has ended, to clean up what the task left elsewhere.',
  ),
  setupTimeoutSeconds: z.number().positive().max(86_400).default(1800).describe('A setup that runs longer fails.'),
  setupInputs: z
    .array(z.string().min(1))
    .default([])
    .describe('Globs of files that make `setup` run again when they change. Lock files and manifests always do.'),
  dependencies: z
    .array(z.string().min(1))
    .default([])
    .describe(
      'Extra folders that `setup` creates, like `node_modules`. They are reused until `setup` has to run again.',
    ),
};

/** The slot number and port range reserved for a worktree, from time `at` until its task ends. */
export const WorktreeSlot = z.object({ path: z.string(), number: z.int(), portBase: z.int(), at: z.number() });
export type WorktreeSlot = z.infer<typeof WorktreeSlot>;

/** A cached passing check. `fresh` means that the checkout held only the commit and what its setup made. */
export const CachedPass = z.object({ key: z.string(), fresh: z.boolean(), flaky: z.boolean() });
export type CachedPass = z.infer<typeof CachedPass>;

export const Worktrees = z.object({
  slots: z.array(WorktreeSlot),
  passes: z.array(CachedPass),
  /** The keys of failed setup commands that the operator chose to skip until the next goal. */
  skipped: z.array(z.string()),
  /** A test run of the setup and check commands is pending. No agent starts until it ends. */
  tryout: z.boolean(),
  /** The id of the stored environment variables for the tryout, a test run of the setup and check commands. */
  tryoutEnvironment: z.string().optional(),
});
export type Worktrees = z.infer<typeof Worktrees>;

export const NO_WORKTREES: Worktrees = { slots: [], passes: [], skipped: [], tryout: false };

export const WorktreeEvent = z.discriminatedUnion('type', [
  event('slot.taken', { slot: WorktreeSlot }),
  event('slot.freed', { path: z.string() }),
  event('setup.finished', { name: z.string(), reused: z.boolean(), ms: z.number() }),
  event('setup.skipped', { key: z.string() }),
  event('check.cached', { pass: CachedPass }),
  event('tryout.asked', { environment: z.string().optional() }),
  event('tryout.ended', { passed: z.boolean(), text: z.string() }),
]);

/** A setup, check, proof or teardown that is waiting, running or just ended. Its pane has the same name. */
export type RunView = {
  name: string;
  kind: 'setup' | 'check' | 'proof' | 'teardown';
  agent: string | null;
  state: 'waiting' | 'running' | 'passed' | 'failed' | 'stopped';
  /** The run's command, or what the run waits for. */
  note: string;
};

export function isLive({ state }: RunView): boolean {
  return state === 'waiting' || state === 'running';
}

export function runLine({ name, state, note }: RunView): string {
  return `${name} ${state}${state === 'waiting' ? '' : ':'} ${headline(note, 100)}`;
}

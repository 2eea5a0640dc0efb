import * as z from 'zod';
import { event } from './event.ts';
import { headline } from './text.ts';

export const PORTS_PER_SLOT = 10;

const command = (description: string) => z.string().trim().min(1).optional().describe(description);

/** The part of the config that says how a worktree is made ready and checked. */
export const WORKTREE_CONFIG = {
  taskCheck: command('A quicker check for subtasks, given their changed files as "$@". A goal still needs `check`.'),
  maxChecks: z.int().min(1).max(32).default(1).describe('How many checks run at once.'),
  setup: command('A shell command that makes a new worktree ready, such as `npm ci`.'),
  teardown: command('A shell command that runs in a worktree when its task has ended, to undo what is outside it.'),
  setupTimeoutSeconds: z.number().positive().max(86_400).default(1800).describe('A setup that runs longer fails.'),
  setupInputs: z
    .array(z.string().min(1))
    .default([])
    .describe('Globs of files that `setup` reads, beside lock files and manifests. It runs again when one changes.'),
  dependencies: z
    .array(z.string().min(1))
    .default([])
    .describe('Names of folders that `setup` makes from those files alone, beside `node_modules` and its like.'),
};

/** A worktree's number and the first of its ports, from the time `at` until its task has ended. */
export const Slot = z.object({ path: z.string(), number: z.int(), portBase: z.int(), at: z.number() });
export type Slot = z.infer<typeof Slot>;

/** `fresh` says that the checkout held nothing but the commit and its setup. */
export const CachedPass = z.object({ key: z.string(), fresh: z.boolean(), flaky: z.boolean() });
export type CachedPass = z.infer<typeof CachedPass>;

export const Worktrees = z.object({
  slots: z.array(Slot),
  passes: z.array(CachedPass),
  /** The keys of setups that failed, and that the operator chose to do without until their next goal. */
  skipped: z.array(z.string()),
  /** The setup and the check are to be tried before any agent starts. */
  tryout: z.boolean(),
  /** The id of the environment that the latest tryout was asked from. */
  tryoutEnvironment: z.string().optional(),
});
export type Worktrees = z.infer<typeof Worktrees>;

export const NO_WORKTREES: Worktrees = { slots: [], passes: [], skipped: [], tryout: false };

export const WorktreeEvent = z.discriminatedUnion('type', [
  event('slot.taken', { slot: Slot }),
  event('slot.freed', { path: z.string() }),
  event('setup.finished', { name: z.string(), reused: z.boolean(), ms: z.number() }),
  event('setup.skipped', { key: z.string() }),
  event('check.cached', { pass: CachedPass }),
  event('tryout.asked', { environment: z.string().optional() }),
  event('tryout.ended', { passed: z.boolean(), text: z.string() }),
]);

/** A setup, check or teardown that waits, runs or has just ended. Its pane has its name. */
export type RunView = {
  name: string;
  kind: 'setup' | 'check' | 'teardown';
  /** The agent whose work it is for. */
  agent: string | null;
  state: 'waiting' | 'running' | 'passed' | 'failed' | 'stopped';
  /** Its command, or what it waits for. */
  note: string;
};

export function isLive({ state }: RunView): boolean {
  return state === 'waiting' || state === 'running';
}

export function runLine({ name, state, note }: RunView): string {
  return `${name} ${state}${state === 'waiting' ? '' : ':'} ${headline(note, 100)}`;
}

import * as z from 'zod';
import { event } from './event.ts';
import type { Gate, Review } from './goal.ts';
import type { HeldFile } from './held.ts';
import type { NamedTest, Proof, ProofView } from './proof.ts';
import { type CheckResult, Origin, Task, type Verification } from './task.ts';

export const LandMethod = z.enum(['squash', 'merge', 'rebase']);
export type LandMethod = z.infer<typeof LandMethod>;

export const LANDING_CONFIG = {
  landMethod: LandMethod.default('squash').describe('How `land` merges a finished goal into your branch.'),
  dev: z
    .string()
    .trim()
    .min(1)
    .optional()
    .describe('The command, such as a dev server, that `try --dev` runs to preview a goal.'),
};

/** The position of a finished goal's branch: `commit` is the goal's work on top of `base`. */
export const BranchPosition = z.object({
  origin: Origin,
  base: z.string(),
  commit: z.string(),
  /** The files in `commit` that have conflict markers. */
  conflicts: z.array(z.string()),
});
export type BranchPosition = z.infer<typeof BranchPosition>;

const task = z.string();
const agent = z.string();

export const LandingEvent = z.discriminatedUnion('type', [
  event('goal.moved', { task, footing: BranchPosition }),
  /**
   * A landed goal was reverted, and `again` has its work on top of the revert. If it had been merged into another goal,
   * `into` is that goal, which keeps the work.
   */
  event('goal.unlanded', { task, revert: z.string(), into: task.nullable(), again: z.string().optional() }),
  event('task.restored', { record: Task }),
  event('preview.started', { agent, goal: task, seen: z.string() }),
  event('preview.settled', { agent, seen: z.string() }),
  event('agent.adopted', { agent, transcript: z.string() }),
]);

export type Landing = {
  id: string;
  commit: string;
  /** A hash of the change shown. `land --plan` refuses if the change no longer matches it. */
  plan: string;
  title: string;
  summary: string;
  onto: string | null;
  /** How many commits the operator's branch has that the goal lacks. */
  behind: number;
  /** Merging with the operator's branch gives files that were never checked, so the check must run again first. */
  combined: boolean;
  conflicts: string[];
  /** The operator's own uncommitted files that would land with the goal. */
  snapshot: string[];
  method: LandMethod;
  /** The goal's checks are confined, but `land` and `pr` run git hooks that may run its code. */
  unconfinedHooks: boolean;
  /** The message of the last commit that landing would make. */
  message: string;
  subjects: string[];
  verification: Verification | null;
  evidence: string;
  checks: Pick<CheckResult, 'command' | 'passed' | 'flaky' | 'unprepared'>[];
  held: HeldFile[];
  /** Null if the goal has not passed a check. */
  proof: Proof | null;
  /** The old tests that fail on the new code, and that no reviewer has accepted. */
  unaccepted: NamedTest[];
  /** Warnings: a changed check, edits outside the declared files, and unaddressed criteria. */
  concerns: string[];
  gates: Gate[];
  reviews: (Pick<Review, 'verdict' | 'notes' | 'commit'> & { role: string })[];
  costUsd: number;
  /** The stat and patch that landing would apply. If there are conflicts, the goal's own diff instead. */
  diff: string;
};

/** Something that the team stores on disk. `kept` is the reason why `prune` does not delete it, or null if it does. */
export type DiskItem = {
  kind: 'worktree' | 'branch' | 'dependencies';
  name: string;
  bytes: number;
  kept: string | null;
};

export type LandingData = {
  landing: Landing;
  proof: ProofView;
  unland: { id: string; commit: string };
  'let-in': { id: string; file: string };
  try: { id: string; name: string; path: string; port: number };
  prune: { bytes: number; freed: number; items: DiskItem[] };
  teardown: { name: string; failure: string | null }[];
  adopt: { name: string };
  eject: { agent: string; cwd: string; command: string };
};

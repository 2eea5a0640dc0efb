import * as z from 'zod';
import { event } from './event.ts';
import type { Gate, Review } from './goal.ts';
import type { HeldFile } from './held.ts';
import { type CheckResult, Origin, Task, type Verification } from './task.ts';

export const LandMethod = z.enum(['squash', 'merge', 'rebase']);
export type LandMethod = z.infer<typeof LandMethod>;

export const LANDING_CONFIG = {
  landMethod: LandMethod.default('squash').describe('How `land` brings a goal into your branch.'),
  dev: z.string().trim().min(1).optional().describe('The shell command that `try --dev` runs, such as a dev server.'),
};

/** The position of a finished goal's branch: `commit` is the goal's work on top of `base`. */
export const BranchPosition = z.object({
  origin: Origin,
  base: z.string(),
  commit: z.string(),
  /** The files in that commit that have conflict markers. */
  conflicts: z.array(z.string()),
});
export type BranchPosition = z.infer<typeof BranchPosition>;

const task = z.string();
const agent = z.string();

export const LandingEvent = z.discriminatedUnion('type', [
  event('goal.moved', { task, footing: BranchPosition }),
  /** `into` is set if this goal was landed as part of another goal, which keeps its work from now on. */
  event('goal.unlanded', { task, revert: z.string(), into: task.nullable() }),
  event('task.restored', { record: Task }),
  event('preview.started', { agent, goal: task, seen: z.string() }),
  event('preview.settled', { agent, seen: z.string() }),
  event('agent.adopted', { agent, transcript: z.string() }),
]);

/** What the operator reads before landing a goal. */
export type Landing = {
  id: string;
  commit: string;
  /** A fingerprint of the change that is shown, for `land --plan`. */
  plan: string;
  title: string;
  summary: string;
  /** The branch that the operator has checked out. */
  onto: string | null;
  /** How many commits the operator's branch has that the goal lacks. */
  behind: number;
  /** The files that would land differ from the goal's own commit, so they are checked first. */
  combined: boolean;
  conflicts: string[];
  /** The operator's own uncommitted files that would land with the goal. */
  snapshot: string[];
  method: LandMethod;
  /** The message of the last commit that landing would make. */
  message: string;
  /** The subject of each commit that landing would make, in order. */
  subjects: string[];
  verification: Verification | null;
  evidence: string;
  checks: Pick<CheckResult, 'command' | 'passed' | 'flaky' | 'unprepared'>[];
  held: HeldFile[];
  /** Weakened tests, changes outside the declared files, and criteria that nobody claimed. */
  concerns: string[];
  /** Says where assertions were rewritten without seeming weaker, if any were. */
  rewritten: string | null;
  gates: Gate[];
  reviews: (Pick<Review, 'verdict' | 'notes' | 'commit'> & { role: string })[];
  costUsd: number;
  /** The stat and patch that landing would apply. If there are conflicts, the goal's own diff instead. */
  diff: string;
};

/** Something that the team keeps on disk. `kept` says why `prune` leaves it, and is null if it is removed. */
export type DiskItem = {
  kind: 'worktree' | 'branch' | 'dependencies';
  name: string;
  bytes: number;
  kept: string | null;
};

export type LandingData = {
  landing: Landing;
  unland: { id: string; commit: string };
  'let-in': { id: string; file: string };
  try: { id: string; name: string; path: string; port: number };
  prune: { bytes: number; freed: number; items: DiskItem[] };
  adopt: { name: string };
  eject: { agent: string; cwd: string; command: string };
};

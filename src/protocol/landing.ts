import * as z from 'zod';
import type { Gate, Review } from './course.ts';
import { event } from './event.ts';
import type { HeldFile } from './held.ts';
import { type CheckResult, Origin, Task, type Verification } from './task.ts';

export const LandMethod = z.enum(['squash', 'merge', 'rebase']);
export type LandMethod = z.infer<typeof LandMethod>;

export const LANDING_CONFIG = {
  landMethod: LandMethod.default('squash').describe('How `land` brings a goal into your branch.'),
  dev: z.string().trim().min(1).optional().describe('The shell command that `try --dev` runs, such as a dev server.'),
};

/** Where a finished goal's branch has been put: at `commit`, which is its work on top of `base`. */
export const Footing = z.object({
  origin: Origin,
  base: z.string(),
  commit: z.string(),
  /** Files that it holds with conflict markers in them. */
  conflicts: z.array(z.string()),
});
export type Footing = z.infer<typeof Footing>;

const task = z.string();
const agent = z.string();

export const LandingEvent = z.discriminatedUnion('type', [
  event('goal.moved', { task, footing: Footing }),
  /** `into` is the goal whose landing had brought this one in, and which holds its work from now on. */
  event('goal.unlanded', { task, revert: z.string(), into: task.nullable() }),
  event('task.restored', { record: Task }),
  event('preview.started', { agent, goal: task, seen: z.string() }),
  event('preview.settled', { agent, seen: z.string() }),
  event('agent.adopted', { agent, transcript: z.string() }),
]);

/** What the operator reads before landing a goal. */
export type Landing = {
  id: string;
  /** The goal's. */
  commit: string;
  /** Stands for the change that is shown. `land --plan` takes it. */
  plan: string;
  title: string;
  summary: string;
  /** The branch that the operator has checked out. */
  onto: string | null;
  /** The commits on it that the goal lacks. */
  behind: number;
  /** The files that would land are not those of the goal's own commit, so they are checked first. */
  combined: boolean;
  conflicts: string[];
  /** The operator's own uncommitted files that land with it. */
  snapshot: string[];
  method: LandMethod;
  /** Of the last commit that it would make. */
  message: string;
  /** Of each, in order. */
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
  /** What it does to that branch, or with conflicts the goal's own change: the stat, then the patch of each file. */
  diff: string;
};

/** Something of ours on disk. `kept` says why it stays, and is null for one that goes. */
export type Belonging = {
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
  prune: { bytes: number; freed: number; items: Belonging[] };
  adopt: { name: string };
  eject: { agent: string; cwd: string; command: string };
};

import * as z from 'zod';
import { Mode, Routing } from './routing.ts';

/** The name under which a goal's check is waived. */
export const CHECK_GATE = 'check';

export const GoalCommands = z.object({ check: z.string(), taskCheck: z.string(), setup: z.string() }).partial();
export type GoalCommands = z.infer<typeof GoalCommands>;

/** The settings and counters that control how a goal is run. Subtasks have none. */
export const GoalSettings = z.object({
  mode: Mode,
  /** The operator chose the mode, so no class raises it. */
  pinned: z.boolean(),
  /** The class that the boss or the pattern named. Changed files can add more classes. */
  class: z.string().nullable(),
  /** If true, no worker starts until the operator approves the plan. `writers` holds only writers, after a plan that had none. */
  planning: z.union([z.boolean(), z.literal('writers')]),
  /** Tasks that the operator allowed beyond the mode's cap. */
  extraTasks: z.int(),
  /** How many times the goal's reviews have asked for changes. */
  rounds: z.int(),
  waived: z.array(z.string()),
  /** The roles whose approval the goal's ticket requires, in any mode. */
  reviewers: z.array(z.string()).optional(),
  /** What the operator typed in the workers' panes, which is shown to the reviewers. */
  remarks: z.array(z.string()),
  /** The agent whose worker the operator killed. Replacements are on hold until the operator speaks to that agent again. */
  bereaved: z.string().nullable(),
  /** The goal has changes by a role with a low trust weight, so it is reviewed in any mode. */
  doubted: z.boolean().optional(),
  /**
   * Copies of the config's commands and the routing table from the goal's start. `git clean`, `git stash` or a branch
   * switch can change those files in mid-goal, and must not weaken its checks.
   */
  commands: GoalCommands.optional(),
  routing: Routing.optional(),
  /** Files that were held back, and that the operator let in. */
  letIn: z.array(z.string()).optional(),
  costUsd: z.number(),
});
export type GoalSettings = z.infer<typeof GoalSettings>;

export const ReviewVerdict = z.enum(['approve', 'changes']);

/** The extra fields of a task that is a gate's review. */
export const Review = z.object({
  commit: z.string(),
  /** What an approval applies to: the commit, and the goal's wording at that time. */
  subject: z.string(),
  /** The id of the goal's submission that is being reviewed. */
  submission: z.int(),
  verdict: ReviewVerdict.nullable(),
  notes: z.string(),
  /** The task whose agent should make the changes. */
  builder: z.string().nullable(),
});
export type Review = z.infer<typeof Review>;

/** `survived`, `modified` and `overturned` are the outcomes of a challenge. */
export type GateState = 'open' | 'reviewing' | 'changes' | 'passed' | 'waived' | 'survived' | 'modified' | 'overturned';

/** `type` is `review`, `stated` for something that the goal's result must state, `operator`, or a feature's own. */
export type Gate = { name: string; type: string; state: GateState };

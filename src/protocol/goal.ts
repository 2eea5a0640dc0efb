import * as z from 'zod';
import { Mode, Routing } from './routing.ts';

/** The name to give the `waive` command to let a goal finish without passing its check. */
export const CHECK_GATE = 'check';

export const GoalCommands = z.object({ check: z.string(), taskCheck: z.string(), setup: z.string() }).partial();
export type GoalCommands = z.infer<typeof GoalCommands>;

/** The settings and counters that control how a goal is run. Subtasks have none. */
export const GoalSettings = z.object({
  mode: Mode,
  /** The operator chose `mode`, so the goal's class cannot switch it to a stricter one. */
  pinned: z.boolean(),
  /** The kind of goal, such as `security`, set by its boss or playbook. Edits can add classes. */
  class: z.string().nullable(),
  /**
   * If true, no worker starts until the operator approves the plan. `writers` delays only the
   * workers that edit files, and is set when the approved plan had none of those.
   */
  planning: z.union([z.boolean(), z.literal('writers')]),
  /** How many tasks the operator has allowed beyond the limit for the goal's mode. */
  extraTasks: z.int(),
  /** How many times the goal's reviews have asked for changes. */
  rounds: z.int(),
  waived: z.array(z.string()),
  /** Reviewer roles that the goal's ticket names. They must approve, whatever the mode. */
  reviewers: z.array(z.string()).optional(),
  /** What the operator typed in the workers' panes, which is shown to the reviewers. */
  remarks: z.array(z.string()),
  /**
   * If the operator killed a worker, the agent that had dispatched it. No replacement starts until
   * the operator next speaks to that agent.
   */
  bereaved: z.string().nullable(),
  /** A role with a low trust score changed files, so the goal is reviewed whatever its mode. */
  doubted: z.boolean().optional(),
  /**
   * Copies of the config's commands and the routing table from the goal's start. `git clean`, `git stash` or a branch
   * switch can change those files in mid-goal, and must not weaken its checks.
   */
  commands: GoalCommands.optional(),
  routing: Routing.optional(),
  /** Files that were kept out of commits, as for a secret, until the operator allowed them. */
  letIn: z.array(z.string()).optional(),
  costUsd: z.number(),
});
export type GoalSettings = z.infer<typeof GoalSettings>;

export const ReviewVerdict = z.enum(['approve', 'changes']);

export const Review = z.object({
  commit: z.string(),
  /** What an approval applies to: the commit, and the goal's wording at that time. */
  subject: z.string(),
  submission: z.int(),
  verdict: ReviewVerdict.nullable(),
  notes: z.string(),
  /** The task whose agent should make the changes that the review asks for. */
  builder: z.string().nullable(),
});
export type Review = z.infer<typeof Review>;

/** The last three say how a goal's conclusion fared when another agent argued against it. */
export type GateState = 'open' | 'reviewing' | 'changes' | 'passed' | 'waived' | 'survived' | 'modified' | 'overturned';

/** `type` is `review`, `stated` (a point the result must cover), `operator`, or a feature's. */
export type Gate = { name: string; type: string; state: GateState };

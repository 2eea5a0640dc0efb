import * as z from 'zod';
import { Mode, Routing } from './routing.ts';

/** The name under which a goal's check is waived. */
export const CHECK_GATE = 'check';

export const GoalCommands = z.object({ check: z.string(), taskCheck: z.string(), setup: z.string() }).partial();
export type GoalCommands = z.infer<typeof GoalCommands>;

/** How a goal is run. Only a goal has one. */
export const Course = z.object({
  mode: Mode,
  /** The operator chose the mode, so no class raises it. */
  pinned: z.boolean(),
  /** What its boss or its pattern named. Changed files can add more. */
  class: z.string().nullable(),
  /** No worker starts until the operator has approved the plan. After a plan that had no writer, writers still wait. */
  planning: z.union([z.boolean(), z.literal('writers')]),
  /** Tasks that the operator allowed beyond the mode's cap. */
  extraTasks: z.int(),
  /** How often its reviews have asked for changes. */
  rounds: z.int(),
  waived: z.array(z.string()),
  /** Roles that its ticket requires to approve it, in any mode. */
  reviewers: z.array(z.string()).optional(),
  /** What the operator typed in its workers' panes, for its reviewers. */
  remarks: z.array(z.string()),
  /** The agent whose worker the operator killed, until the operator has spoken to it again. */
  bereaved: z.string().nullable(),
  /** It holds changes by a role of low weight, so it is reviewed in any mode. */
  doubted: z.boolean().optional(),
  /** The config's commands and the routing table as it began with them, so that no change to those files lets it off. */
  commands: GoalCommands.optional(),
  routing: Routing.optional(),
  /** Files that were held back, and that the operator let in. */
  letIn: z.array(z.string()).optional(),
  costUsd: z.number(),
});
export type Course = z.infer<typeof Course>;

export const ReviewVerdict = z.enum(['approve', 'changes']);

/** What makes a task a gate's review. */
export const Review = z.object({
  /** The commit to read. */
  commit: z.string(),
  /** What an approval holds for: that commit, under the goal as it was then worded. */
  subject: z.string(),
  /** The goal's submission that called for it. */
  submission: z.int(),
  verdict: ReviewVerdict.nullable(),
  notes: z.string(),
  /** The task whose agent should make the changes. */
  builder: z.string().nullable(),
});
export type Review = z.infer<typeof Review>;

/** The last three are how a challenge can end. */
export type GateState = 'open' | 'reviewing' | 'changes' | 'passed' | 'waived' | 'survived' | 'modified' | 'overturned';

/** `type` is `review`, `stated` for something that the goal's result must state, `operator`, or a feature's own. */
export type Gate = { name: string; type: string; state: GateState };

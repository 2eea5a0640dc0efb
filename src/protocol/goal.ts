import * as z from 'zod';
import { Autonomy } from './autonomy.ts';
import { GoalPlace } from './place.ts';
import { ProofSetting } from './proof.ts';
import { Mode, Routing } from './routing.ts';

/** The name to give the `waive` command to let a goal finish without passing its check. */
export const CHECK_GATE = 'check';

export const GoalCommands = z.object({ check: z.string(), taskCheck: z.string(), setup: z.string() }).partial();
export type GoalCommands = z.infer<typeof GoalCommands>;

/** The settings and counters that control how a goal is run. Subtasks have none. */
export const GoalSettings = z.object({
  mode: Mode,
  /** The operator chose the review `mode`, so it is not made stricter for the kind of goal (`class`). */
  pinned: z.boolean(),
  /** Unset means `ask`. */
  autonomy: Autonomy.optional(),
  /** Where the goal's workers and checks run. Unset means on this machine. */
  place: GoalPlace.optional(),
  /** The kind of goal, such as `security`, set by its lead agent or template. Changed files can add classes. */
  class: z.string().nullable(),
  /**
   * If true, no worker starts until the operator approves the plan. `writers` delays only the
   * workers that edit files, and is set when the approved plan had none of those.
   */
  planning: z.union([z.boolean(), z.literal('writers')]),
  /** How many extra tasks the operator has allowed, beyond the task limit of the goal's review mode. */
  extraTasks: z.int(),
  /** How many times the goal's reviews have asked for changes. */
  rounds: z.int(),
  waived: z.array(z.string()),
  /** The reviewer roles that are named in the goal's ticket. Each must approve the goal, in every review mode. */
  reviewers: z.array(z.string()).optional(),
  /** Each reviewer rules on whether these have come true. If one has, the goal waits for the operator. */
  stops: z.array(z.object({ condition: z.string(), fallback: z.string() })).optional(),
  /** What the operator typed in the workers' panes, which is shown to the reviewers. */
  remarks: z.array(z.string()),
  /**
   * Set when the operator kills a worker: the name of the agent that dispatched that worker. No replacement worker
   * starts until the operator next speaks to that agent.
   */
  bereaved: z.string().nullable(),
  /** A role with a low trust score changed files, so the goal must be reviewed even in `fast` mode. */
  doubted: z.boolean().optional(),
  /**
   * The config's commands and the review rules (`routing`), copied when the goal started. Otherwise `git clean`, `git
   * stash` or a branch switch could change the config files during the goal, and weaken its checks.
   */
  commands: GoalCommands.optional(),
  routing: Routing.omit({ sizes: true }).optional(),
  /** The config's `proof`, copied at the same time. */
  proof: ProofSetting.optional(),
  /** The goal has been sent back because its new tests prove nothing, which happens only once. */
  toldOfProof: z.boolean().optional(),
  /** Files that were kept out of commits, such as suspected secrets, but that the operator has since allowed. */
  letIn: z.array(z.string()).optional(),
  /** The goal reads as a question, so its agent's last message is the answer, with or without headings. */
  question: z.boolean().optional(),
  /** How many times the goal has passed from one leader to another. */
  handOvers: z.int().optional(),
  /** The commit of what a worker had done when it handed the goal to a boss. */
  begun: z.string().optional(),
  /**
   * Set while builders make `fixes` without their boss. When they are done, the goal is submitted again with the
   * boss's last `summary`, so the boss is not woken.
   */
  fixing: z
    .object({ summary: z.string(), fixes: z.array(z.string()) })
    .nullable()
    .optional(),
  /** The programs that the goal's agents tried to run, and that are not installed. */
  missing: z.array(z.string()).optional(),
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
  /** The diff is `sent` when a tool call returns it, and `seen` once the model has been given that result. */
  diff: z.enum(['sent', 'seen']).optional(),
  /** The gates that the reviewer must rule on: required statements, such as `rollback`, and stop conditions. */
  points: z.array(z.string()).optional(),
  /** The points that it ruled against: the statement is inadequate, or the stop condition is met. */
  against: z.array(z.string()).optional(),
});
export type Review = z.infer<typeof Review>;

/**
 * The state of a goal's requirement, such as a review. `survived`, `modified` and `overturned` are the outcomes of a
 * challenge, in which another agent argues against the goal's conclusion.
 */
export type GateState = 'open' | 'reviewing' | 'changes' | 'passed' | 'waived' | 'survived' | 'modified' | 'overturned';

/** A requirement on a goal. `type` is `review`, `operator`, `stated` (a point to report on), `stop`, `proof`, or set by a feature. */
export type Gate = { name: string; type: string; state: GateState };

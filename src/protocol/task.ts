import * as z from 'zod';
import { Concern } from './concern.ts';
import { Course, Review } from './course.ts';
import { Duty } from './duty.ts';
import { HeldFile } from './held.ts';
import { Access } from './role.ts';

export const TaskState = z.enum(['queued', 'running', 'checking', 'reviewing', 'done', 'failed', 'cancelled']);
export type TaskState = z.infer<typeof TaskState>;

/** The four sections of a closing. `NONE` is stored as null. */
export const Signals = z.object({
  memory: z.string().nullable(),
  evolution: z.string().nullable(),
  flag: z.string().nullable(),
  recommendation: z.string().nullable(),
});
export type Signals = z.infer<typeof Signals>;

export const Closing = z.object({
  /** The message before its four headings. */
  summary: z.string(),
  signals: Signals,
  commitMessage: z.string().optional(),
  /** The files as they were then. The closing stands until they change. */
  tree: z.string(),
});
export type Closing = z.infer<typeof Closing>;

/** Where the operator stood when a goal began. */
export const Origin = z.object({
  commit: z.string(),
  branch: z.string().nullable(),
  /** A commit on top of `commit` that holds their uncommitted work, if they included it. */
  snapshot: z.string().nullable(),
  /** The package of a monorepo that they stood in, from the repository's top. */
  folder: z.string().optional(),
});
export type Origin = z.infer<typeof Origin>;

export const CheckResult = z.object({
  command: z.string(),
  passed: z.boolean(),
  output: z.string(),
  /** It passed only at its second run, and `output` is that of the first. */
  flaky: z.boolean().optional(),
  /** The same files had passed before, so it was not run. */
  cached: z.boolean().optional(),
  /** It ran without the project's setup, which the operator skipped or declined. */
  unprepared: z.boolean().optional(),
});
export type CheckResult = z.infer<typeof CheckResult>;

/** A closed task on its way through commit, check and merge. */
export const Submission = z.object({
  /** Tells a late report on an earlier submission from one on this. */
  id: z.int(),
  commit: z.string().nullable(),
  files: z.array(z.string()),
  results: z.array(CheckResult),
  /** The goal's branch has been merged into it, for the check to run on both. It is next to merge. */
  combined: z.boolean(),
  merge: z.object({ expected: z.string(), commit: z.string() }).nullable(),
});
export type Submission = z.infer<typeof Submission>;

/** The GitHub issue that a goal is for. Its address says which host and repository, whatever the remotes say later. */
export const Issue = z.object({ number: z.int(), url: z.string(), title: z.string() });
export type Issue = z.infer<typeof Issue>;

export const Verification = z.enum(['passed', 'unverified', 'waived']);
export type Verification = z.infer<typeof Verification>;

// A task is stored flat. Its fields are declared in groups that are set together, so that none is forgotten.

/** What a task is given when it is created. */
export const TaskOrder = z.object({
  text: z.string(),
  /** As its dispatcher wrote it. */
  title: z.string().optional(),
  criteria: z.array(z.string()),
  /** Files to read first. */
  context: z.array(z.string()),
  /** Paths and globs that it expects to change, and the files that it has changed so far. */
  files: z.array(z.string()),
  /** A file that must exist when it is done. */
  output: z.string().nullable(),
  priority: z.int(),
  /** Tasks that the supervisor lays out, for a pattern or a gate, count toward no cap. */
  source: z.enum(['dispatch', 'pattern', 'gate']),
  /** The agent that dispatched it, `operator`, or for a gate's review or a duty `nexus`. */
  dispatcher: z.string(),
  /** It starts once these are done, and from their work. A follow-up depends on the task that it carries on. */
  dependsOn: z.array(z.string()),
  skills: z.array(z.string()),
  /** A check of its own, beside the project's. */
  check: z.string().nullable(),
  /** For a goal that is for one. */
  issue: Issue.optional(),
  /** A goal's cap, in place of the config's. */
  budgetUsd: z.number().optional(),
  /** Its goal's. Null where agents share the project folder. */
  origin: Origin.nullable(),
  /** The id of the environment that its goal was dispatched from. The values are never in a record. */
  environment: z.string().optional(),
  course: Course.nullable(),
  review: Review.nullable(),
  duty: Duty.nullable().default(null),
  /** It was dispatched after the operator killed a worker like it. */
  replaces: z.boolean(),
});
export type TaskOrder = z.infer<typeof TaskOrder>;

/** The agent's tries at closing it, which start again when it is queued again. */
const Attempt = z.object({
  closing: Closing.nullable(),
  /** Turns in a row that were sent back for want of a closing. */
  reminders: z.int(),
  /** Submissions that were sent back by a check, or for conflict markers left in. */
  returns: z.int(),
});

export const FIRST_ATTEMPT: z.infer<typeof Attempt> = { closing: null, reminders: 0, returns: 0 };

/** How it ended. Ending it sets all of these, and opening it again clears them all. */
const Outcome = z.object({
  endedAt: z.number().nullable(),
  /** The answer or summary when done; otherwise why it ended. */
  result: z.string().nullable(),
  /** The commit that it ended on. Null if it changed nothing. */
  commit: z.string().nullable(),
  verification: Verification.nullable(),
  /** What the supervisor itself established about that commit, in words. */
  evidence: z.string().optional(),
});
export type TaskOutcome = { [Key in keyof Required<z.infer<typeof Outcome>>]: z.infer<typeof Outcome>[Key] };

export const NO_OUTCOME: TaskOutcome = {
  endedAt: null,
  result: null,
  commit: null,
  verification: null,
  evidence: undefined,
};

/** How far it has got. */
const Progress = z.object({
  state: TaskState,
  /** What the operator has added since. */
  amendments: z.array(z.string()),
  touched: z.array(z.string()),
  /** It holds one of the `maxWorking` slots. */
  slot: z.boolean(),
  /** The lost dependency that its dispatcher has been told of. */
  strandedBy: z.string().nullable(),
  /** The task that it was reassigned as. */
  successor: z.string().nullable(),
  /** How often it has been opened again after it had ended. */
  revivals: z.int(),
  /** The commit that it starts from, or a shared folder's fingerprint. Null until its workspace is ready. */
  base: z.string().nullable(),
  branch: z.string().nullable(),
  /** For a planner's goal: where our last merge left its branch. */
  tip: z.string().nullable(),
  /** Its agent has been handed the text. */
  briefed: z.boolean(),
  /** The latest that its agent wrote. */
  commitMessage: z.string().optional(),
  /** Of the project's recent commits, for its agent to follow their convention. */
  subjects: z.array(z.string()).optional(),
  /** Its first check is over, so no later one is a verdict. */
  judged: z.boolean(),
  /** Files that the last merge of the goal's branch into its worktree left in conflict. */
  conflicts: z.array(z.string()),
  submission: Submission.nullable(),
  /** About its latest commit. */
  concerns: z.array(Concern).optional(),
  /** For a goal: what its worktrees have that its commits leave out. */
  held: z.array(HeldFile).optional(),
  /** The commit on the operator's branch that brought it in. */
  landed: z.string().nullable(),
  /** Where that branch stood before, if the landing was this goal's own. */
  landedOn: z.string().optional(),
  /** It has come back from the archive, so its agent's name may be another's by now. */
  restored: z.boolean().optional(),
});

export const NOT_STARTED: z.infer<typeof Progress> = {
  state: 'queued',
  amendments: [],
  touched: [],
  slot: false,
  strandedBy: null,
  successor: null,
  revivals: 0,
  base: null,
  branch: null,
  tip: null,
  briefed: false,
  judged: false,
  conflicts: [],
  submission: null,
  landed: null,
};

export const Task = z.object({
  id: z.string(),
  parent: z.string().nullable(),
  /** Its own id, for a goal. */
  goal: z.string(),
  depth: z.int(),
  role: z.string(),
  access: Access,
  agent: z.string(),
  createdAt: z.number(),
  /** The member's folder that it is done in, as the config spells it. It then has no origin. */
  site: z.string().optional(),
  ...TaskOrder.shape,
  ...Progress.shape,
  ...Attempt.shape,
  ...Outcome.shape,
});
export type Task = z.infer<typeof Task>;

export function isOpen(task: Pick<Task, 'state'>): boolean {
  return task.state !== 'done' && task.state !== 'failed' && task.state !== 'cancelled';
}

/** Goes before the words of a closing, wherever they are shown without their findings' verdicts. */
export function doubtMark(doubts: string[] = []): string {
  return doubts.length > 0 ? `[may rest on ${doubts.join(', ')}, unconfirmed] ` : '';
}

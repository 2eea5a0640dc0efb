import * as z from 'zod';
import { SUPERVISOR } from './agent.ts';
import { event } from './event.ts';
import { GoalSettings, Review } from './goal.ts';
import { HeldFile } from './held.ts';
import { Proof } from './proof.ts';
import { LineComment, Span } from './review.ts';
import { Access } from './role.ts';
import { FindingRuling, FindingVerdict } from './standing.ts';

/** Something in a commit that a reviewer should look at. It blocks nothing, since the change may be intended. */
export const Concern = z.object({
  /**
   * `scope` is a change outside the declared files. `tests` is a change that may let the check pass for the wrong
   * reason. `hooks` is a change to git hooks, which would run as the operator at their next commit.
   */
  kind: z.enum(['scope', 'tests', 'hooks']),
  text: z.string(),
});
export type Concern = z.infer<typeof Concern>;

/** Marks a task that the supervisor created by itself, such as verifying a finding. */
export const Duty = z.object({
  /** The name of the task's `DutyKind`, which lists the commands that its agent may call. */
  kind: z.string(),
  /** The id of whatever the task is about, such as a finding. */
  ref: z.string().nullable(),
  /** False for model work that the operator did not ask for. */
  asked: z.boolean(),
});
export type Duty = z.infer<typeof Duty>;

export const TaskState = z.enum(['queued', 'running', 'checking', 'reviewing', 'done', 'failed', 'cancelled']);
export type TaskState = z.infer<typeof TaskState>;

/** The four optional sections of an agent's final report. One that is missing or says `NONE` is null. */
export const Signals = z.object({
  memory: z.string().nullable(),
  evolution: z.string().nullable(),
  flag: z.string().nullable(),
  recommendation: z.string().nullable(),
});
export type Signals = z.infer<typeof Signals>;

export const Closing = z.object({
  /** The part of the agent's final report before its sections. */
  summary: z.string(),
  signals: Signals,
  commitMessage: z.string().optional(),
  /** The git tree of the agent's files when it reported. Any later edit voids the report. */
  tree: z.string(),
});
export type Closing = z.infer<typeof Closing>;

/** The operator's commit and branch when a goal began. */
export const Origin = z.object({
  /** `commit` came from a pull request's base, which the operator may not have pulled. */
  isUpstream: z.boolean().optional(),
  commit: z.string(),
  branch: z.string().nullable(),
  /** A commit on top of `commit` with the operator's uncommitted work, if they included it. */
  snapshot: z.string().nullable(),
  /** The monorepo package that the operator was in, relative to the repository's root. */
  folder: z.string().optional(),
});
export type Origin = z.infer<typeof Origin>;

export const CheckResult = z.object({
  command: z.string(),
  passed: z.boolean(),
  output: z.string(),
  /** The check passed only on its second run. `output` is from the first run. */
  flaky: z.boolean().optional(),
  /** The same files had passed before, so the check was not run. */
  cached: z.boolean().optional(),
  /** The check ran without the project's setup, which the operator skipped or declined. */
  unprepared: z.boolean().optional(),
  /** The command exited with 0, but this many tests that the base ran have failed or stopped running. */
  stopped: z.int().optional(),
  /** The titles of tests that the base ran, or that failed this task's last check, and that are now gone. */
  deleted: z.array(z.string()).optional(),
});
export type CheckResult = z.infer<typeof CheckResult>;

/** A task's finished work, while it is being committed, checked and merged. */
export const Submission = z.object({
  /** Identifies this submission, so that late results for earlier submissions are ignored. */
  id: z.int(),
  commit: z.string().nullable(),
  files: z.array(z.string()),
  results: z.array(CheckResult),
  /** True if the goal's branch was merged into this work before the check. If so, this task is merged next. */
  combined: z.boolean(),
  merge: z.object({ expected: z.string(), commit: z.string() }).nullable(),
});
export type Submission = z.infer<typeof Submission>;

/** The GitHub issue that a goal is for. `url` fixes the host and repository, even if the git remotes change later. */
export const Issue = z.object({ number: z.int(), url: z.string(), title: z.string() });
export type Issue = z.infer<typeof Issue>;

export const Verification = z.enum(['passed', 'unverified', 'waived']);
export type Verification = z.infer<typeof Verification>;

// A task's fields are declared below in groups. Code sets a whole group at once, so that it cannot forget a field.

export const TaskOrder = z.object({
  text: z.string(),
  title: z.string().optional(),
  criteria: z.array(z.string()),
  context: z.array(z.string()),
  /** Paths and globs that the task should change. */
  files: z.array(z.string()),
  /** A file that must exist when the task is done. */
  output: z.string().nullable(),
  priority: z.int(),
  /** Only `dispatch` counts toward task limits. The supervisor creates the rest (`pattern`: from a template). */
  source: z.enum(['dispatch', 'pattern', 'gate']),
  /** Who gets the task's result: an agent, `operator`, or `nexus` (the supervisor). */
  dispatcher: z.string(),
  /** Tasks to wait for, whose work this task builds on. A follow-up lists the task it continues. */
  dependsOn: z.array(z.string()),
  skills: z.array(z.string()),
  check: z.string().nullable(),
  issue: Issue.optional(),
  budgetUsd: z.number().optional(),
  /** The commit and branch that the task's goal started from. Null if agents work in one shared folder. */
  origin: Origin.nullable(),
  /** The id of the environment variables that the goal was dispatched with. Their values are never journalled. */
  environment: z.string().optional(),
  course: GoalSettings.nullable(),
  review: Review.nullable(),
  duty: Duty.nullable().default(null),
  /** The task counts as a replacement: it was dispatched after the operator killed a worker with the same access. */
  replaces: z.boolean(),
});
export type TaskOrder = z.infer<typeof TaskOrder>;

/** The agent's attempts to finish a task. They are reset when the task is queued again. */
const Attempt = z.object({
  closing: Closing.nullable(),
  /** How many turns in a row the agent ended without its final report, and was reminded. */
  reminders: z.int(),
  /** How many times the work was rejected, for example for a failed check or conflict markers. */
  returns: z.int(),
});

export const FIRST_ATTEMPT: z.infer<typeof Attempt> = { closing: null, reminders: 0, returns: 0 };

/** How a task ended. Ending it sets all these fields, and reopening it clears them all. */
const Outcome = z.object({
  endedAt: z.number().nullable(),
  /** The answer or summary if the task is done; otherwise why it ended. */
  result: z.string().nullable(),
  /** Null if the task changed nothing. */
  commit: z.string().nullable(),
  verification: Verification.nullable(),
  /** What the supervisor itself verified about that commit, as text. */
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

const Told = z.object({ text: z.string(), ownWords: z.string().optional() });
export type Told = z.infer<typeof Told>;

const Progress = z.object({
  state: TaskState,
  amendments: z.array(z.string()),
  /** The amendments that a planner made, which lack the operator's authority. */
  revisions: z.array(z.string()).optional(),
  /** What the operator has said to a goal's leader, which the next leader gets too. */
  told: z.array(Told).optional(),
  touched: z.array(z.string()),
  /** The task is one of those that may run now. The setting `maxWorking` limits their number. */
  slot: z.boolean(),
  /** The failed or cancelled dependency that the dispatcher has been told about. */
  strandedBy: z.string().nullable(),
  successor: z.string().nullable(),
  revivals: z.int(),
  /** The commit that the task starts from, or a hash of its shared folder. Null until its workspace is ready. */
  base: z.string().nullable(),
  branch: z.string().nullable(),
  /** For a goal with a boss: the head of its branch after the supervisor's last merge. */
  tip: z.string().nullable(),
  briefed: z.boolean(),
  commitMessage: z.string().optional(),
  /** The subjects of the project's recent commits, so that the agent can follow their style. */
  subjects: z.array(z.string()).optional(),
  /** The task's first check has counted toward its role's trust score. Later checks do not. */
  judged: z.boolean(),
  /** That check raised the score, and nothing has changed the verdict since. */
  credited: z.boolean().optional(),
  /** The files left in conflict by the last merge of the goal's branch into the task's worktree. */
  conflicts: z.array(z.string()),
  submission: Submission.nullable(),
  concerns: z.array(Concern).optional(),
  /** For a goal: what the tests show about its latest checked commit. */
  proof: Proof.optional(),
  /** For a goal: changed files that are kept out of its commits, such as files with secrets. */
  held: z.array(HeldFile).optional(),
  /** For a goal: the operator's line comments. */
  comments: z.array(LineComment).optional(),
  /** For a goal: its change when the operator last sent it back. */
  sentBack: Span.optional(),
  landed: z.string().nullable(),
  /** The head of the operator's branch before the landing. Unset if the task was landed as part of another goal. */
  landedOn: z.string().optional(),
  /** The task was restored from the archive, so its agent's name may now belong to another agent. */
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
  /** The id of the task's goal. A goal has its own id here. */
  goal: z.string(),
  depth: z.int(),
  role: z.string(),
  access: Access,
  agent: z.string(),
  createdAt: z.number(),
  /** If the task edits a configured folder in place, without a worktree: that folder. The task then has no `origin`. */
  site: z.string().optional(),
  ...TaskOrder.shape,
  ...Progress.shape,
  ...Attempt.shape,
  ...Outcome.shape,
});
export type Task = z.infer<typeof Task>;

/** Whether the task's result goes to the supervisor, as a review's does. No agent may cancel such a task. */
export function reportsToSupervisor({ dispatcher }: Task): boolean {
  return dispatcher === SUPERVISOR;
}

/** Who wrote the task's text: its dispatcher, or the supervisor for tasks that it generates. */
export function authorOf({ source, dispatcher }: Task): string {
  return source === 'dispatch' ? dispatcher : SUPERVISOR;
}

export function isOpen(task: Pick<Task, 'state'>): boolean {
  return task.state !== 'done' && task.state !== 'failed' && task.state !== 'cancelled';
}

/** A prefix for an agent's report, warning that it may rely on the unconfirmed findings in `doubts`. */
export function doubtMark(doubts: string[] = []): string {
  return doubts.length > 0 ? `[may rest on ${doubts.join(', ')}, unconfirmed] ` : '';
}

const task = z.string();

export const TaskEvent = z.discriminatedUnion('type', [
  event('task.created', { record: Task }),
  event('task.started', { task }),
  event('task.originated', { task, origin: Origin }),
  event('task.slot', { task, held: z.boolean() }),
  event('task.touched', { task, files: z.array(z.string()) }),
  event('task.stranded', { task, by: task.nullable() }),
  /** The task was reassigned as `by`, and its dependents now depend on `by`. */
  event('task.superseded', { task, by: task }),
  /** `criteria` replaces the task's. `by` is set if a planner made the amendment, and not the operator. */
  event('task.amended', {
    task,
    text: z.string(),
    criteria: z.array(z.string()).optional(),
    by: z.string().optional(),
  }),
  event('goal.told', { task, words: Told }),
  /** The goal passes `from` its leader to a new one. `tip` is the head of its branch, if the new leader is a planner. */
  event('task.handed', {
    task,
    from: z.string(),
    ...Task.pick({ agent: true, role: true, access: true, tip: true }).shape,
  }),
  event('task.unclosed', { task }),
  event('task.combined', { task }),
  event('task.reviewing', { task }),
  event('task.reviewed', { task, review: Review }),
  event('review.shown', { task, diff: Review.shape.diff }),
  event('goal.steered', { task, course: GoalSettings.partial() }),
  event('goal.waived', { task, gate: z.string() }),
  event('task.based', { task, base: z.string(), branch: z.string().nullable(), subjects: Task.shape.subjects }),
  /** Replaces the list of files that are kept out of the goal's commits. */
  event('goal.held', { task, files: z.array(HeldFile) }),
  /** The goal's branch, at `base`, has been merged into the task's worktree. */
  event('task.synced', { task, base: z.string(), conflicts: z.array(z.string()) }),
  event('task.briefed', { task, briefed: z.boolean() }),
  event('task.reminded', { task, reminders: z.int() }),
  /** The agent gave its final report. `doubts` lists the unconfirmed findings that the report may rely on. */
  event('task.closed', { task, role: z.string(), closing: Closing, doubts: z.array(z.string()).optional() }),
  event('task.submitted', { task, submission: z.int() }),
  /** The task reopens without a failure, as when its agent resumes work during the check, or is revived (`queued`). */
  event('task.reopened', { task, state: z.enum(['running', 'queued']) }),
  event('task.committed', { task, commit: z.string(), files: z.array(z.string()), concerns: Task.shape.concerns }),
  event('task.checked', { task, role: z.string(), result: CheckResult }),
  event('goal.proved', { task, proof: Proof }),
  event('task.judged', { task, role: z.string(), verdict: FindingVerdict.nullable(), reason: z.string() }),
  event('task.returned', { task, returns: z.int(), conflicts: z.array(z.string()) }),
  event('task.merging', { task, merge: z.object({ expected: z.string(), commit: z.string() }).nullable() }),
  event('task.ended', {
    task,
    state: z.enum(['done', 'failed', 'cancelled']),
    result: z.string(),
    commit: z.string().nullable(),
    verification: Verification.nullable(),
    evidence: Task.shape.evidence,
  }),
  event('task.proposed', { task, url: z.string() }),
  /** With `outcome`, an earlier version has landed, so the goal is done although its last attempt was not. */
  event('task.landed', {
    task,
    commit: z.string(),
    onto: z.string().optional(),
    outcome: z.object({ commit: z.string(), result: z.string() }).optional(),
  }),
  /** The task is removed from the in-memory state. Later lookups read it from this event's `record`. */
  event('task.archived', { record: Task }),
  event('base.checked', { commit: z.string(), command: z.string(), passed: z.boolean() }),
  /**
   * `id` names a finding, a task whose check is overruled, or (with no `task`) a claim that the operator recorded. A
   * null `ruling` only retracts the verdict that it `replaces`.
   */
  event('finding.judged', {
    id: z.string(),
    task: z.string().nullable(),
    role: z.string(),
    ruling: FindingRuling.nullable(),
    replaces: FindingVerdict.nullable(),
    counts: z.boolean(),
  }),
]);

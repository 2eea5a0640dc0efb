import * as z from 'zod';
import { Course, Review } from './course.ts';
import { event } from './event.ts';
import { HeldFile } from './held.ts';
import { Ruling, Verdict } from './standing.ts';
import { CheckResult, Closing, Origin, Task, Verification } from './task.ts';

const task = z.string();

export const TaskEvent = z.discriminatedUnion('type', [
  event('task.created', { record: Task }),
  event('task.started', { task }),
  event('task.originated', { task, origin: Origin }),
  event('task.slot', { task, held: z.boolean() }),
  event('task.touched', { task, files: z.array(z.string()) }),
  event('task.stranded', { task, by: task.nullable() }),
  /** What depended on it now depends on `by`. */
  event('task.superseded', { task, by: task }),
  event('task.amended', { task, text: z.string() }),
  event('task.unclosed', { task }),
  event('task.combined', { task }),
  event('task.reviewing', { task }),
  event('task.reviewed', { task, review: Review }),
  event('goal.steered', { task, course: Course.partial() }),
  event('goal.waived', { task, gate: z.string() }),
  event('task.based', { task, base: z.string(), branch: z.string().nullable(), subjects: Task.shape.subjects }),
  /** All that the goal now holds back. */
  event('goal.held', { task, files: z.array(HeldFile) }),
  /** The goal's branch, at `base`, has been merged into its worktree. */
  event('task.synced', { task, base: z.string(), conflicts: z.array(z.string()) }),
  event('task.briefed', { task, briefed: z.boolean() }),
  event('task.reminded', { task, reminders: z.int() }),
  /** `doubts` are the findings that it may rest on and that were not confirmed then. */
  event('task.closed', { task, role: z.string(), closing: Closing, doubts: z.array(z.string()).optional() }),
  event('task.submitted', { task, submission: z.int() }),
  /** At no cost to its agent: `running` if it began another turn during the check, `queued` if it was revived. */
  event('task.reopened', { task, state: z.enum(['running', 'queued']) }),
  event('task.committed', { task, commit: z.string(), files: z.array(z.string()), concerns: Task.shape.concerns }),
  event('task.checked', { task, role: z.string(), result: CheckResult }),
  event('task.judged', { task, role: z.string(), verdict: Verdict.nullable(), reason: z.string() }),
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
  event('task.landed', { task, commit: z.string(), onto: z.string().optional() }),
  /** It leaves the live state, and this is where it is looked up from then on. */
  event('task.archived', { record: Task }),
  event('base.checked', { commit: z.string(), command: z.string(), passed: z.boolean() }),
  /**
   * `id` is a finding's, a task's whose check is overruled, or with no `task` the operator's name for a claim made
   * elsewhere. A null `ruling` only takes back the verdict that it `replaces`.
   */
  event('finding.judged', {
    id: z.string(),
    task: z.string().nullable(),
    role: z.string(),
    ruling: Ruling.nullable(),
    replaces: Verdict.nullable(),
    counts: z.boolean(),
  }),
]);

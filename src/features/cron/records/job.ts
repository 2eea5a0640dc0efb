import * as z from 'zod';
import { event } from '../../../protocol/event.ts';
import { RoleName } from '../../../protocol/role.ts';
import { TaskState } from '../../../protocol/task.ts';
import { BUILT_IN_JOBS } from './built-in.ts';
import { Schedule } from './schedule.ts';
import { Tier } from './tiers.ts';

/** Of the config's, and of those added by `cron`. */
export const MAX_JOBS = 50;

/** What a job is, and so what the operator approves. */
export const JobSpec = z.object({
  schedule: z.string(),
  task: z.string(),
  role: z.string(),
  skills: z.array(z.string()),
  tier: Tier,
  maxActions: z.int(),
  maxUsd: z.number(),
});
export type JobSpec = z.infer<typeof JobSpec>;

/** A job as a person or an agent writes it. */
export const JOB_FIELDS = {
  schedule: Schedule.describe('An interval such as 15m, or a five-field expression in quotes, in local time'),
  task: z.string().trim().min(1, 'must not be empty').max(4000).describe('What each run is to do'),
  role: RoleName.optional().describe('Who runs it. By default deep-qa'),
  skills: z.array(z.string().trim().min(1).max(200)).max(8).optional().describe('Skills to follow'),
  tier: Tier.optional().describe('What a run may do. By default review'),
  maxActions: z.int().min(0).max(50).optional().describe('Proposals, chores and tickets in one run. By default 3'),
  maxUsd: z
    .number()
    .positive()
    .optional()
    .describe('The cap of one run, and of each ticket that it starts. By default 2'),
};

/** `jobs` in `.nexus/config.json`. */
export const JobsConfig = z
  .record(RoleName, z.strictObject(JOB_FIELDS).partial())
  .refine((jobs) => Object.keys(jobs).length <= MAX_JOBS, `has over ${MAX_JOBS} jobs, which is the limit`)
  .superRefine((jobs, context) => {
    for (const [name, job] of Object.entries(jobs))
      for (const key of ['schedule', 'task'] as const)
        if (job[key] === undefined && !BUILT_IN_JOBS.has(name))
          context.addIssue({ code: 'custom', path: [name, key], message: 'is missing' });
  })
  .default({})
  .describe('Agents that run on a schedule, by name. Each runs once you have approved its text.');

/** What is left out comes from the built-in job of that name, or else from the defaults. */
export function specOf(name: string, given: Partial<JobSpec>): JobSpec {
  const base = BUILT_IN_JOBS.get(name) ?? { schedule: '', task: '', role: 'deep-qa' };
  const { schedule = base.schedule, task = base.task, role = base.role } = given;
  const { skills = [], tier = 'review', maxActions = 3, maxUsd = 2 } = given;
  return { schedule, task, role, skills, tier, maxActions, maxUsd };
}

export const Run = z.object({
  task: z.string(),
  at: z.number(),
  /** As it was when the run began. */
  spec: JobSpec.pick({ maxActions: true, maxUsd: true }),
  actions: z.array(z.string()),
  /** Null while it is under way. */
  end: z.object({ state: TaskState, result: z.string(), costUsd: z.number() }).nullable(),
});
export type Run = z.infer<typeof Run>;

/** When a job is next due, and when that was worked out, which shows a clock that has since been set back. */
const Plan = z.object({ next: z.number(), madeAt: z.number() });

/** What is kept of a job that the operator has ruled on, or that has run. */
export const JobRecord = z.object({
  name: z.string(),
  /** The text that they ruled on. For any other, the record says nothing. */
  text: z.string(),
  /** Null while it is off. */
  plan: Plan.nullable(),
  /** The latest. */
  run: Run.nullable(),
});
export type JobRecord = z.infer<typeof JobRecord>;

/** One that came by `cron`, from the operator or from the agent with that key. */
const AddedJob = z.object({ name: z.string(), spec: JobSpec, by: z.string(), key: z.string().nullable() });

export const Crontab = z.object({ added: z.array(AddedJob), records: z.array(JobRecord) });
export type Crontab = z.infer<typeof Crontab>;

export const EMPTY_CRONTAB: Crontab = { added: [], records: [] };

const name = z.string();

export const CronEvent = z.discriminatedUnion('type', [
  event('job.added', { record: AddedJob }),
  event('job.removed', { name }),
  event('job.planned', { name, text: z.string(), plan: Plan.nullable() }),
  event('job.started', { name, run: Run }),
  event('job.acted', { name, action: z.string() }),
  event('job.ended', { name, end: Run.shape.end.unwrap() }),
]);

export type JobRow = JobSpec & {
  name: string;
  /** `built-in`, `config`, `operator`, or the agent that asked for it. */
  source: string;
  state: 'off' | 'asking' | 'on' | 'running';
  next: number | null;
  note: string;
  run: Run | null;
};

/** What the jobs' commands print with `--json`. */
export type CronData = {
  cron: JobRow;
  jobs: JobRow[];
  'jobs on': JobRow;
  'jobs off': JobRow;
  'jobs run': { id: string };
  'jobs remove': { name: string };
  chores: Record<string, never>;
  tidy: Record<string, never>;
  'start-ticket': { id: string };
};

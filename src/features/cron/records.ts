import { Cron } from 'croner';
import * as z from 'zod';
import { event } from '../../protocol/event.ts';
import { messageOf } from '../../protocol/refusal.ts';
import { RoleName } from '../../protocol/role.ts';
import { TaskState } from '../../protocol/task.ts';
import { headline } from '../../protocol/text.ts';
import { readSpan } from '../../protocol/when.ts';

/** As a job's `command`, this word stands for the project's check. */
export const PROJECT_CHECK = 'check';

/** The default jobs. Each runs on a different day, because all automatic work shares one daily cost budget. */
export const BUILT_IN_JOBS = new Map<string, Pick<JobSpec, 'schedule' | 'role' | 'task' | 'command'>>([
  [
    'security',
    {
      schedule: '0 9 * * mon',
      role: 'deep-reviewer',
      task: 'Look for security holes. Follow untrusted input to queries, shells, paths and pages, and see that each entry point checks who calls it. Look for secrets in the source. Propose only what you have traced from the input to the harm.',
    },
  ],
  [
    'reliability',
    {
      schedule: '0 9 * * tue',
      role: 'observability-expert',
      task: 'Look for failures that would lose data or go unnoticed: swallowed errors, calls with no timeout, retries that are not safe to repeat, writes that a crash would leave half done, and queues with no bound. Name the event that sets each one off.',
    },
  ],
  [
    'test-coverage',
    {
      schedule: '0 9 * * wed',
      role: 'test-engineer',
      command: PROJECT_CHECK,
      task: 'Compare the riskiest behaviour with the tests. Look for branches that no test reaches, and tests that would pass if the code were wrong. For each gap, name a bug that would get through and the test that would catch it.',
    },
  ],
  [
    'performance',
    {
      schedule: '0 9 * * thu',
      role: 'deep-qa',
      command: PROJECT_CHECK,
      task: 'Look for code that scales badly and makes users wait: a query in a loop, quadratic scans, unbounded reads, and blocking calls. Say at what size each would hurt, and how to measure it before anything is changed.',
    },
  ],
]);

const FORMS = 'Give an interval such as 15m, 6h or 1d, or a five-field expression such as "0 9 * * mon-fri"';

const Schedule = z
  .string()
  .trim()
  .max(200)
  .superRefine((schedule, context) => {
    const fault = faultIn(schedule);
    if (fault) context.addIssue({ code: 'custom', message: `is "${headline(schedule, 40)}", ${fault}. ${FORMS}` });
  });

export function intervalOf(schedule: string): number | null {
  return readSpan(schedule.replace(/^@?every /i, ''));
}

/** The schedule's first time after `at`, or null if there is none. Cron expressions use local time. */
export function timeAfter(schedule: string, at: number): number | null {
  const interval = intervalOf(schedule);
  if (interval !== null) return at + interval;
  return new Cron(schedule, { mode: '5-part' }).nextRun(new Date(at))?.getTime() ?? null;
}

function faultIn(schedule: string): string | null {
  const interval = intervalOf(schedule);
  if (interval !== null) return interval < 1000 ? 'which is under a second' : null;
  // Colons are rejected because the Croner library would read the text as a single date.
  if (schedule.includes(':') || !/^(@\w+|\S+(\s+\S+){4})$/.test(schedule)) return 'which is not a valid schedule';
  try {
    return timeAfter(schedule, 0) === null ? 'which never occurs' : null;
  } catch (error) {
    return `which is not a valid schedule (${headline(messageOf(error).replace('CronPattern: ', ''), 160)})`;
  }
}

/** A job's permission level. Each tier may do everything that the previous tier may. */
export const Tier = z.enum(['review', 'maintain', 'develop']);
export type Tier = z.infer<typeof Tier>;

const ADDS: Record<Tier, { syscalls: string[]; leave: string }> = {
  review: {
    syscalls: ['inbox', 'status', 'recall', 'intuit', 'board', 'diff', 'proposals', 'propose', 'give-up'],
    leave: 'read the project and file proposals',
  },
  maintain: {
    syscalls: ['chores', 'tidy'],
    leave: 'prune finished worktrees, forget learned memory, and warn and close stale GitHub issues',
  },
  develop: { syscalls: ['tickets', 'start-ticket'], leave: 'start approved tickets without asking' },
};

/** The duty of a run that a standing member does, with its own tools. */
export const MEMBER_RUN = 'cron-member';

/** A job that has a `command` gets a kind of its own, so that no other job is offered `run-tests`. */
export function dutyFor(tier: Tier, runsTests: boolean): string {
  return `cron-${tier}${runsTests ? '-tests' : ''}`;
}

export function dutiesFrom(tier: Tier): string[] {
  return Tier.options.slice(Tier.options.indexOf(tier)).flatMap((each) => [dutyFor(each, false), dutyFor(each, true)]);
}

export function isScheduled({ duty }: { duty: string | null }): boolean {
  return dutiesFrom('review').includes(duty ?? '');
}

export function permissionsOf(tier: Tier): string {
  return upTo(tier)
    .map(({ leave }) => leave)
    .join('; ');
}

/** The tools that a job may call. No tool contacts other agents, because they could edit files for the job. */
export function syscallsFor(tier: Tier): string[] {
  return upTo(tier).flatMap(({ syscalls }) => syscalls);
}

function upTo(tier: Tier): (typeof ADDS)[Tier][] {
  return Tier.options.slice(0, Tier.options.indexOf(tier) + 1).map((each) => ADDS[each]);
}

/** The maximum number of jobs in the config. The same limit applies separately to jobs added with `cron`. */
export const MAX_JOBS = 50;

export const JobSpec = z.object({
  schedule: z.string(),
  task: z.string(),
  role: z.string(),
  skills: z.array(z.string()),
  tier: Tier,
  maxActions: z.int(),
  maxUsd: z.number(),
  command: z.string().optional(),
  member: z.string().optional(),
});
export type JobSpec = z.infer<typeof JobSpec>;

export const JOB_FIELDS = {
  schedule: Schedule.describe('An interval such as 15m, or a five-field expression in quotes, in local time'),
  task: z.string().trim().min(1, 'must not be empty').max(4000).describe('What each run is to do'),
  role: RoleName.optional().describe('Who runs it. By default deep-qa'),
  skills: z.array(z.string().trim().min(1).max(200)).max(8).optional().describe('Skills to follow'),
  tier: Tier.optional().describe('What a run may do. By default review'),
  maxActions: z
    .int()
    .min(0)
    .max(50)
    .optional()
    .describe('The maximum number of proposals, chores and tickets in one run. By default 3'),
  maxUsd: z
    .number()
    .positive()
    .optional()
    .describe('The dollar limit of one run, and of each ticket that it starts. By default 2'),
  command: z
    .string()
    .trim()
    .max(1000)
    .optional()
    .describe("A command that the job may run, confined; check means the project's check"),
  member: RoleName.optional().describe('A standing member, which does each run with its own tools'),
};

/** The given fields that a member's job cannot have, since the member brings its own role and tools. */
export function unfitForMember(given: Partial<JobSpec>): string[] {
  const keys = ['role', 'tier', 'maxActions', 'command'] as const;
  return given.member === undefined ? [] : keys.filter((key) => given[key] !== undefined);
}

export const JobsConfig = z
  .record(RoleName, z.strictObject(JOB_FIELDS).partial())
  .refine((jobs) => Object.keys(jobs).length <= MAX_JOBS, `has over ${MAX_JOBS} jobs, which is the limit`)
  .superRefine((jobs, context) => {
    for (const [name, job] of Object.entries(jobs)) {
      for (const key of unfitForMember(job))
        context.addIssue({ code: 'custom', path: [name, key], message: 'does not apply to a job for a member' });
      for (const key of ['schedule', 'task'] as const)
        if (job[key] === undefined && !BUILT_IN_JOBS.has(name))
          context.addIssue({ code: 'custom', path: [name, key], message: 'is missing' });
    }
  })
  .default({})
  .describe('Agents that run on a schedule, by name. A job runs only after you approve its definition.');

/** Fills in missing fields from the built-in job of that name, or else from the defaults. */
export function specOf(name: string, given: Partial<JobSpec>): JobSpec {
  const base = BUILT_IN_JOBS.get(name) ?? { schedule: '', task: '', role: 'deep-qa', command: '' };
  const { schedule = base.schedule, task = base.task, role = base.role } = given;
  const { skills = [], tier = 'review', maxActions = 3, maxUsd = 2 } = given;
  const { member, command = member ? '' : base.command } = given;
  return {
    schedule,
    task,
    role,
    skills,
    tier,
    maxActions,
    maxUsd,
    ...(command && { command }),
    ...(member && { member }),
  };
}

export const Run = z.object({
  task: z.string(),
  at: z.number(),
  /** The job's limits when the run began. */
  spec: JobSpec.pick({ maxActions: true, maxUsd: true, command: true }),
  actions: z.array(z.string()),
  /** How many times the run has started its `command`. */
  tests: z.int().optional(),
  /** Null while the run is in progress. */
  end: z.object({ state: TaskState, result: z.string(), costUsd: z.number() }).nullable(),
});
export type Run = z.infer<typeof Run>;

/** `next` is when a job is due. `madeAt` is when `next` was computed, and is used to detect a clock set backwards. */
const NextRun = z.object({ next: z.number(), madeAt: z.number() });

/** The stored state of a job that the operator has approved or declined, or that has run. */
export const JobRecord = z.object({
  name: z.string(),
  /** The job definition that the operator approved or declined. If it is edited, the operator is asked again. */
  text: z.string(),
  /** When the job runs next. Null while the job is off. */
  plan: NextRun.nullable(),
  run: Run.nullable(),
});
export type JobRecord = z.infer<typeof JobRecord>;

/** A job added with `cron`. `key` identifies the agent that added it, and is null for the operator. */
const AddedJob = z.object({ name: z.string(), spec: JobSpec, by: z.string(), key: z.string().nullable() });

export const Crontab = z.object({ added: z.array(AddedJob), records: z.array(JobRecord) });
export type Crontab = z.infer<typeof Crontab>;

export const EMPTY_CRONTAB: Crontab = { added: [], records: [] };

const name = z.string();

export const CronEvent = z.discriminatedUnion('type', [
  event('job.added', { record: AddedJob }),
  event('job.removed', { name }),
  event('job.planned', { name, text: z.string(), plan: NextRun.nullable() }),
  event('job.started', { name, run: Run }),
  event('job.acted', { name, action: z.string() }),
  event('job.tested', { name }),
  event('job.ended', { name, end: Run.shape.end.unwrap() }),
]);

export type JobRow = JobSpec & {
  name: string;
  /** `built-in`, `config`, `operator`, or the name of the agent that asked for the job. */
  source: string;
  state: 'off' | 'asking' | 'on' | 'running';
  next: number | null;
  note: string;
  run: Run | null;
};

export type CronData = {
  cron: JobRow;
  jobs: JobRow[];
  'jobs on': JobRow;
  'jobs off': JobRow;
  'jobs run': { id: string };
  'jobs remove': { name: string };
  chores: Record<string, never>;
  tidy: Record<string, never>;
  'run-tests': { passed: boolean; seconds: number };
  'start-ticket': { id: string };
};

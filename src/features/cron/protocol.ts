import * as z from 'zod';
import { type Command, none, word } from '../../protocol/commands/command.ts';
import type { FeatureProtocol } from '../../protocol/feature.ts';
import { RoleName } from '../../protocol/role.ts';
import { CronEvent, Crontab, EMPTY_CRONTAB, JOB_FIELDS, JobsConfig } from './records.ts';

const name = word.describe("A job's name");
const onJob = { callers: 'operator', positional: ['name'], input: z.strictObject({ name }) } as const;

const COMMANDS = {
  cron: {
    help: 'Add a job: an agent that runs on a schedule',
    advice: 'Ask the operator for a recurring job. `schedule` is 15m or five cron fields.',
    callers: 'anyone',
    starts: 'the team',
    access: ['plan'],
    positional: ['schedule', 'task'],
    operatorOnly: ['command', 'member'],
    input: z.strictObject({ ...JOB_FIELDS, name: RoleName.optional().describe('A name for the job') }),
  },
  jobs: {
    help: 'List the scheduled jobs, or show one with its last run',
    callers: 'operator',
    query: true,
    positional: ['name'],
    input: z.strictObject({ name: name.optional() }),
  },
  'jobs on': { help: 'Turn a job on', ...onJob, starts: 'the team' },
  'jobs off': { help: 'Turn a job off. A run in progress continues', ...onJob },
  'jobs run': { help: 'Run a job once now, even if it is off', ...onJob, starts: 'new work' },
  'jobs remove': { help: 'Remove a job that was added by cron', ...onJob },
  chores: {
    help: 'List what a scheduled job could clean up',
    advice: 'List what `tidy` can act on: finished worktrees and branches, learned memory, and stale issues.',
    callers: 'agent',
    onDuty: true,
    query: true,
    input: none,
  },
  tidy: {
    help: 'Do one clean-up chore, in a scheduled job',
    advice:
      'Clean up, with a `reason`. prune removes worktrees and branches with no unlanded work. forget deletes memory entry `id`. stale-issue posts your reason as a warning on issue `id`, or closes an issue warned before.',
    callers: 'agent',
    onDuty: true,
    positional: ['chore', 'id'],
    input: z.strictObject({
      chore: z.enum(['prune', 'forget', 'stale-issue']).describe('What to do'),
      id: word.optional().describe("An entry's id, or an issue's number"),
      reason: z.string().trim().min(1, 'must not be empty').max(500).describe('Why'),
    }),
  },
  'run-tests': {
    help: "Run a scheduled job's command in the sandbox",
    advice: "Run this job's test command in a fresh checkout, and get its output and time.",
    callers: 'agent',
    onDuty: true,
    input: none,
  },
  'start-ticket': {
    help: 'Start an approved ticket, in a scheduled job',
    advice: 'Start the ready ticket `id`, which becomes a goal of its own.',
    callers: 'agent',
    onDuty: true,
    positional: ['id'],
    input: z.strictObject({ id: word.describe("A ticket's id, such as k1") }),
  },
} as const satisfies Record<string, Command>;

export const CRON = {
  heading: 'The gatekeeper and scheduled jobs',
  commands: COMMANDS,
  events: [CronEvent],
  subjects: [
    /** Asks the operator to approve a scheduled job. The approval covers only this exact `text`. */
    z.object({ type: z.literal('job'), name: z.string(), text: z.string() }),
  ],
  state: { crontab: Crontab },
  emptyState: { crontab: EMPTY_CRONTAB },
  config: { jobs: JobsConfig },
} satisfies FeatureProtocol;

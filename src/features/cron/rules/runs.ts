import {
  type Change,
  type Context,
  endTask,
  meterOf,
  startReader,
  type Timer,
  tell,
  whyNoDuty,
} from '../../../kernel/index.ts';
import { OPERATOR } from '../../../protocol/agent.ts';
import type { Input } from '../../../protocol/commands.ts';
import { Refusal } from '../../../protocol/refusal.ts';
import type { State } from '../../../protocol/state.ts';
import type { Task } from '../../../protocol/task.ts';
import { intervalOf } from '../records/schedule.ts';
import { dutyFor } from '../records/tiers.ts';
import { isRunning, type Job, jobNamed, jobsOf, plan } from './jobs.ts';
import { requireRuled } from './switches.ts';
import { runText, taskText } from './texts.ts';

/** As in cron, an expression's time is not run twice for a clock that is set back by less. */
const CORRECTION_MS = 3 * 3_600_000;

/** The task has the whole result. */
const KEPT_CHARACTERS = 2000;

/** A job that leaves the config with a change of branch keeps its approval, unless this many others have left since. */
const KEPT_ABSENT = 20;

export const JOBS_FALL_DUE: Timer = {
  isTimeLimit: false,
  due: (state, context) => Math.min(...jobsOf(state, context).map((job) => dueOf(state, context, job))),
  fire(change) {
    for (const { name } of jobsOf(change.state, change.context)) {
      const job = jobNamed(change.state, change.context, name);
      if (dueOf(change.state, change.context, job) > change.context.at) continue;
      // From now, so that however many times were missed, one run makes up for them.
      plan(change, job, true);
      if (isSetBack(job, change.context.at)) continue;
      if (job.run && isRunning(job)) {
        const result = "It stood at its cost cap until the job's next time.";
        endTask(change, job.run.task, { state: 'cancelled', result });
        runEnded(change, change.task(job.run.task));
      }
      start(change, jobNamed(change.state, change.context, name), false);
    }
  },
};

/** The operator's own run, which leaves the schedule as it is. Gives the task's id. */
export function runJob(change: Change, { name }: Input<'jobs run'>): string {
  const job = jobNamed(change.state, change.context, name);
  requireRuled(change.state, job);
  if (isRunning(job))
    throw new Refusal('job-running', `${job.name} is running as ${job.run?.task}, and a job never overlaps itself.`);
  const lack = whyNoDuty(change.state, change.context, job.spec.role, { asked: true });
  if (lack) throw new Refusal('cannot-start', `${job.name} cannot run, as ${lack}.`);
  if (!job.plan) plan(change, job, false);
  return start(change, job, true);
}

/** Records the end of the run that a task was for, unless that has been done. */
export function runEnded(change: Change, task: Task): void {
  const record = change.state.crontab.records.find((each) => isRunning(each) && each.run?.task === task.id);
  if (!record?.run) return;
  const { name, run } = record;
  const costUsd = meterOf(change.state, { scope: 'goal', key: task.id }).usd;
  const end = { state: task.state, result: task.result?.slice(0, KEPT_CHARACTERS) ?? '', costUsd };
  change.emit({ type: 'job.ended', name, end });
  // A run that found nothing to do is no news, or a frequent job would bury what is.
  const isNews = task.state !== 'done' || run.actions.length > 0 || task.duty?.asked;
  if (isNews && change.context.caller !== OPERATOR)
    tell(change, OPERATOR, `Job "${name}": ${runText({ ...run, end: { ...end, result: task.result ?? '' } })}`);
  // Times that came during the run are skipped, or a slow job would never rest.
  const job = jobsOf(change.state, change.context).find((each) => each.name === name);
  if (job?.plan && job.plan.next <= change.context.at) plan(change, job, true);
}

export function forgetAbsentJobs(change: Change): void {
  const { records } = change.state.crontab;
  if (records.length <= KEPT_ABSENT) return;
  const names = new Set(jobsOf(change.state, change.context).map(({ name }) => name));
  const absent = records.filter((record) => !names.has(record.name) && !isRunning(record));
  for (const { name } of absent.slice(0, -KEPT_ABSENT)) change.emit({ type: 'job.removed', name });
}

/** Why a job whose time has come would wait, as a clause. */
export function hindranceTo(state: State, context: Context, job: Job): string | null {
  return whyNoDuty(state, context, job.spec.role, { asked: false });
}

export function isAtCap(state: State, job: Job): boolean {
  return isRunning(job) && meterOf(state, { scope: 'goal', key: job.run?.task ?? '' }).stage === 'reached';
}

function dueOf(state: State, context: Context, job: Job): number {
  if (!job.plan) return Number.POSITIVE_INFINITY;
  if (isSetBack(job, context.at)) return 0;
  const waits = (isRunning(job) && !isAtCap(state, job)) || hindranceTo(state, context, job);
  return waits ? Number.POSITIVE_INFINITY : job.plan.next;
}

function isSetBack({ plan: made, spec }: Job, now: number): boolean {
  return made !== null && made.madeAt - now > (intervalOf(spec.schedule) === null ? CORRECTION_MS : 1000);
}

function start(change: Change, job: Job, asked: boolean): string {
  const { name, spec } = job;
  const { maxActions, maxUsd } = spec;
  const task = startReader(change, spec.role, {
    text: taskText(change.state, job),
    skills: spec.skills,
    budgetUsd: maxUsd,
    priority: asked ? 0 : -1,
    duty: { kind: dutyFor(spec.tier), ref: name, asked },
  });
  const run = { task, at: change.context.at, spec: { maxActions, maxUsd }, actions: [], end: null };
  change.emit({ type: 'job.started', name, run });
  return task;
}

import {
  type Change,
  type Context,
  type DutyKind,
  endTask,
  type FeatureRules,
  find,
  findTask,
  meterOf,
  ORDINARY_WORK,
  openTaskOf,
  remove,
  startReader,
  type Timer,
  tell,
  whyNoDuty,
  withOptions,
} from '../../kernel/index.ts';
import { OPERATOR } from '../../protocol/agent.ts';
import type { Input } from '../../protocol/commands.ts';
import type { Entry } from '../../protocol/events.ts';
import { Refusal } from '../../protocol/refusal.ts';
import type { State } from '../../protocol/state.ts';
import { isOpen } from '../../protocol/task.ts';
import { count, headline } from '../../protocol/text.ts';
import { ticketWithId } from '../gatekeeper/rules/queries.ts';
import { clearTicket } from '../gatekeeper/rules/tickets.ts';
import { dutiesFrom, dutyFor, intervalOf, type JobRecord, MEMBER_RUN, type Run, syscallsFor, Tier } from './records.ts';
import {
  addJob,
  askAboutJobs,
  isRunning,
  type Job,
  jobAnswered,
  jobNamed,
  jobsOf,
  MAX_TEST_RUNS,
  pendingJobs,
  plan,
  removeJob,
  requireAnswered,
  runText,
  switchJob,
  taskText,
  testCommandOf,
} from './rules/jobs.ts';
import { startMemberRun, whyMemberCannot } from './rules/members.ts';

function applyToCrontab(state: State, entry: Entry): void {
  const recordOf = (name: string): JobRecord | undefined => find(state.crontab.records, (each) => each.name === name);
  switch (entry.type) {
    case 'job.added':
      state.crontab.added.push(entry.record);
      break;
    case 'job.removed':
      remove(state.crontab.added, ({ name }) => name === entry.name);
      remove(state.crontab.records, ({ name }) => name === entry.name);
      break;
    case 'job.planned': {
      const { name, text, plan } = entry;
      const record = recordOf(name);
      if (record) Object.assign(record, { text, plan });
      else state.crontab.records.push({ name, text, plan, run: null });
      break;
    }
    case 'job.started':
      Object.assign(recordOf(entry.name) ?? {}, { run: entry.run });
      break;
    case 'job.acted':
      recordOf(entry.name)?.run?.actions.push(entry.action);
      break;
    case 'job.tested': {
      const run = recordOf(entry.name)?.run;
      if (run) run.tests = (run.tests ?? 0) + 1;
      break;
    }
    case 'job.ended':
      Object.assign(recordOf(entry.name)?.run ?? {}, { end: entry.end });
      break;
  }
}

function recordOfCaller(change: Change): JobRecord | undefined {
  const task = openTaskOf(change.state, change.agent(change.context.caller));
  return change.state.crontab.records.find(({ run }) => run && run.task === task?.id && !run.end);
}

/** Counts one use of the caller's job's `command`, and returns the command line. */
function startTests(change: Change): string {
  const { name = '', run } = recordOfCaller(change) ?? {};
  if (!run?.spec.command) throw new Refusal('wrong-duty', 'Only a running job that has a `command` may run tests.');
  if ((run.tests ?? 0) >= MAX_TEST_RUNS)
    throw new Refusal('action-limit', `This run has started its tests ${MAX_TEST_RUNS} times, which is the limit.`);
  const command = testCommandOf(change, run.spec.command);
  if (!command)
    throw new Refusal(
      'not-approved',
      'The project has no approved check. Go on by reading, and say so in your result.',
    );
  change.emit({ type: 'job.tested', name });
  return command;
}

/** Records one action of the caller's job run. Refuses if the job's tier is too low or its action limit is reached. */
function act(change: Change, { tier, action }: { tier: Tier; action: string }): Run {
  const task = openTaskOf(change.state, change.agent(change.context.caller));
  const record = recordOfCaller(change);
  if (!record?.run || !dutiesFrom(tier).includes(task?.duty?.kind ?? ''))
    throw new Refusal(
      'wrong-duty',
      `Only a running job of the ${tier} tier may take this action. Suggest it in your result.`,
    );
  const { actions, spec } = record.run;
  if (actions.length >= spec.maxActions)
    throw new Refusal(
      'action-limit',
      `This run has reached its limit of ${count(spec.maxActions, 'action')}. List what is left in your result, and finish.`,
    );
  change.emit({ type: 'job.acted', name: record.name, action: headline(action, 300) });
  return record.run;
}

/** As in Unix cron, setting the clock back by less than this does not make a job run again. */
const CORRECTION_MS = 3 * 3_600_000;

/** A run's record keeps this many characters of its result. The run's task keeps the full text. */
const KEPT_CHARACTERS = 2000;

/** The maximum number of approvals kept for jobs that have left the config, as after a switch of git branch. */
const KEPT_ABSENT = 20;

const JOB_TIMER: Timer = {
  isTimeLimit: false,
  due: (state, context) => Math.min(...jobsOf(state, context).map((job) => dueOf(state, context, job))),
  fire(change) {
    for (const { name } of jobsOf(change.state, change.context)) {
      const job = jobNamed(change.state, change.context, name);
      if (dueOf(change.state, change.context, job) > change.context.at) continue;
      // The next time is computed from now, so that a single run makes up for any number of missed ones.
      plan(change, job, true);
      if (isSetBack(job, change.context.at)) continue;
      if (job.run && isRunning(job)) {
        const result = 'Cancelled: this run was still paused at its cost limit when the job was next due.';
        endTask(change, job.run.task, { state: 'cancelled', result });
        recordEndedRuns(change);
      }
      if (job.spec.member && whyMemberCannot(change.state, change.context, job.spec.member)) continue;
      start(change, jobNamed(change.state, change.context, name), false);
    }
  },
};

/** Runs a job once, without changing its schedule. Returns the task's id. */
function runJob(change: Change, { name }: Input<'jobs run'>): string {
  const job = jobNamed(change.state, change.context, name);
  requireAnswered(change.state, job);
  if (isRunning(job))
    throw new Refusal(
      'job-running',
      `${job.name} is running as ${job.run?.task}, and cannot run twice at once. Wait for it to end.`,
    );
  const lack = obstacleTo(change.state, change.context, job, true);
  if (lack) throw new Refusal('cannot-start', `${job.name} cannot run, as ${lack}.`);
  if (!job.plan) plan(change, job, false);
  return start(change, job, true);
}

function recordEndedRuns(change: Change): void {
  for (const { name, run } of change.state.crontab.records.filter(isRunning))
    if (run && !isOpen(change.task(run.task))) recordEnd(change, name, run);
}

function recordEnd(change: Change, name: string, run: Run): void {
  const task = change.task(run.task);
  const costUsd = meterOf(change.state, { scope: 'goal', key: task.id }).usd;
  const end = { state: task.state, result: task.result?.slice(0, KEPT_CHARACTERS) ?? '', costUsd };
  change.emit({ type: 'job.ended', name, end });
  // Do not report a scheduled run that took no action: a frequent job would flood the operator.
  const isNews = task.state !== 'done' || run.actions.length > 0 || task.duty?.asked;
  // A member's run has been reported already, as any goal is.
  if (isNews && task.duty?.kind !== MEMBER_RUN && change.context.caller !== OPERATOR)
    tell(change, OPERATOR, `Job "${name}": ${runText({ ...run, end: { ...end, result: task.result ?? '' } })}`);
  // Skip any runs that came due during this run. Otherwise a slow job would run continuously.
  const job = jobsOf(change.state, change.context).find((each) => each.name === name);
  if (job?.plan && job.plan.next <= change.context.at) plan(change, job, true);
}

function forgetAbsentJobs(change: Change): void {
  const { records } = change.state.crontab;
  if (records.length <= KEPT_ABSENT) return;
  const names = new Set(jobsOf(change.state, change.context).map(({ name }) => name));
  const absent = records.filter((record) => !names.has(record.name) && !isRunning(record));
  for (const { name } of absent.slice(0, -KEPT_ABSENT)) change.emit({ type: 'job.removed', name });
}

export function obstacleTo(state: State, context: Context, { spec }: Job, asked = false): string | null {
  return spec.member ? whyMemberCannot(state, context, spec.member) : whyNoDuty(state, context, spec.role, { asked });
}

export function isAtCap(state: State, job: Job): boolean {
  return isRunning(job) && meterOf(state, { scope: 'goal', key: job.run?.task ?? '' }).stage === 'reached';
}

function dueOf(state: State, context: Context, job: Job): number {
  if (!job.plan) return Infinity;
  if (isSetBack(job, context.at)) return 0;
  // A member that is paused at the cap is busy only with the run that the next one replaces.
  const isReplacing = isAtCap(state, job) && findTask(state, job.run?.task ?? null)?.agent === job.spec.member;
  const waits = (isRunning(job) && !isAtCap(state, job)) || (!isReplacing && obstacleTo(state, context, job));
  return waits ? Infinity : job.plan.next;
}

function isSetBack({ plan: made, spec }: Job, now: number): boolean {
  return made !== null && made.madeAt - now > (intervalOf(spec.schedule) === null ? CORRECTION_MS : 1000);
}

function start(change: Change, job: Job, asked: boolean): string {
  const { name, spec } = job;
  const { maxActions, maxUsd, command, member } = spec;
  const priority = asked ? 0 : -1;
  const task = member
    ? startMemberRun(change, job, member, priority)
    : startReader(change, spec.role, {
        text: taskText(change, job),
        skills: spec.skills,
        budgetUsd: maxUsd,
        priority,
        duty: { kind: dutyFor(spec.tier, command !== undefined), ref: name, asked },
      });
  const run = {
    task,
    at: change.context.at,
    spec: { maxActions, maxUsd, ...(command && { command }) },
    actions: [],
    end: null,
  };
  change.emit({ type: 'job.started', name, run });
  return task;
}

export const CRON_RULES = {
  name: 'cron',
  rules: { act, addJob, removeJob, runJob, startTests, startTicket, switchJob },
  apply: applyToCrontab,
  steps: { afterConcluding: [recordEndedRuns], afterScheduling: [askAboutJobs], afterArchiving: [forgetAbsentJobs] },
  timers: [JOB_TIMER],
  duties: Object.fromEntries([
    [MEMBER_RUN, ORDINARY_WORK],
    ...Tier.options.flatMap((tier) =>
      [false, true].map((tests): [string, DutyKind] => [dutyFor(tier, tests), runOf(tier, tests)]),
    ),
  ]),
  decisions: { job: withOptions('approval', (change, { subject, yes }) => jobAnswered(change, subject, yes)) },
  approvals: { settings: pendingJobs },
} satisfies FeatureRules;

/** Lets a `develop` job start a ticket. The ticket still waits if the operator has frozen work. */
function startTicket(change: Change, input: Input<'start-ticket'>): string {
  const { id, state, title } = ticketWithId(change.state, input.id);
  const { spec } = act(change, { tier: 'develop', action: `let ticket ${id} start: ${title}` });
  if (state !== 'ready')
    throw new Refusal('ticket-not-ready', `Ticket ${id} is ${state}, and only a ready ticket can be started.`);
  return clearTicket(change, { id, capUsd: spec.maxUsd });
}

function runOf(tier: Tier, runsTests: boolean): DutyKind {
  return {
    syscalls: { only: [...syscallsFor(tier), ...(runsTests ? ['run-tests'] : [])] },
    delegates: false,
    parent: 'waits',
    unattended: true,
    owes: null,
    acting: (change, action) => act(change, { tier: 'review', action }),
  };
}

import {
  type Change,
  type Context,
  dutyKind,
  findRole,
  keepAsking,
  markCopies,
  openTaskOf,
  type PendingSetting,
  type Question,
  tell,
} from '../../../kernel/index.ts';
import { OPERATOR } from '../../../protocol/agent.ts';
import type { Input } from '../../../protocol/commands.ts';
import type { Decision } from '../../../protocol/decision.ts';
import { Refusal } from '../../../protocol/refusal.ts';
import type { State } from '../../../protocol/state.ts';
import { MAX_JOBS, specOf } from '../records/job.ts';
import { isScheduled } from '../records/tiers.ts';
import { isRunning, type Job, jobNamed, jobsOf, plan } from './jobs.ts';
import { specText } from './texts.ts';

/** Each is a decision, so an agent in a loop must not bury the others. */
const MAX_ASKED_BY_AN_AGENT = 3;

/** The operator's job is on at once, and an agent's waits for their yes. Gives its name. */
export function addJob(change: Change, { name: wanted, ...given }: Input<'cron'>): string {
  const { state, context } = change;
  const agent = context.caller === OPERATOR ? null : change.agent(context.caller);
  if (agent && (isScheduled(agent) || dutyKind(openTaskOf(state, agent) ?? { duty: null })?.delegates === false))
    throw new Refusal('duty-forbids', 'An agent on your duty cannot create jobs. Put it in your result.');
  const jobs = jobsOf(state, context);
  const name = wanted ?? freeName(jobs);
  const spec = specOf(name, { ...given, task: agent ? markCopies(state, given.task) : given.task });
  const own = jobs.filter(({ by }) => by === context.caller);
  // A call that is repeated, as by a script or after a crash, adds nothing new.
  const twin = own.find((job) => job.text === JSON.stringify(spec) && job.name === (wanted ?? job.name));
  if (twin) return twin.name;
  const holder = jobs.find((job) => job.name === name);
  if (holder && (agent || holder.source !== 'built-in'))
    throw new Refusal(
      'name-taken',
      `There is a job ${name} already. Choose another name${agent ? '' : `. ${howToChange(holder)}`}.`,
    );
  if (!findRole(context, spec.role))
    throw new Refusal(
      'role-not-found',
      `No role named ${spec.role} is in service. \`${agent ? 'capabilities' : 'roles'}\` lists them.`,
    );
  if (state.crontab.added.length >= MAX_JOBS)
    throw new Refusal(
      'job-limit',
      `${MAX_JOBS} jobs have been added, which is the limit. The operator can remove one.`,
    );
  if (agent && own.filter(({ isAsking }) => isAsking).length >= MAX_ASKED_BY_AN_AGENT)
    throw new Refusal(
      'job-limit',
      `${MAX_ASKED_BY_AN_AGENT} jobs of yours wait for the operator. Put the rest in your result.`,
    );
  change.emit({ type: 'job.added', record: { name, spec, by: context.caller, key: agent?.key ?? null } });
  if (!agent) plan(change, jobNamed(change.state, context, name), true);
  return name;
}

export function switchJob(change: Change, { name, on }: { name: string; on: boolean }): string {
  const job = jobNamed(change.state, change.context, name);
  if (on) requireRuled(change.state, job);
  if (job.isAsking) jobAnswered(change, job, false);
  else if (on !== (job.plan !== null)) plan(change, job, on);
  return job.name;
}

export function removeJob(change: Change, input: Input<'jobs remove'>): string {
  const job = jobNamed(change.state, change.context, input.name);
  const { name, run } = job;
  if (job.source !== 'added')
    throw new Refusal('job-not-removable', `${name} was not added by \`cron\`. ${howToChange(job)}.`);
  if (isRunning(job))
    throw new Refusal('job-running', `${name} is running. Wait for ${run?.task}, or \`cancel ${run?.task}\` first.`);
  if (job.isAsking) jobAnswered(change, job, false);
  else change.emit({ type: 'job.removed', name });
  return name;
}

/** A no leaves the config's job off, and removes an agent's. */
export function jobAnswered(change: Change, { name, text }: Pick<Job, 'name' | 'text'>, yes: boolean): void {
  const job = jobNamed(change.state, change.context, name);
  if (job.text !== text) return;
  const key = change.state.crontab.added.find((each) => each.name === name)?.key;
  const asker = change.state.agents.find((agent) => agent.key === key && agent.stopped === null);
  if (asker) tell(change, asker.name, `The operator ${yes ? 'turned on' : 'declined'} your job ${name}.`);
  if (yes || job.source !== 'added') plan(change, job, yes);
  else change.emit({ type: 'job.removed', name });
}

/** Keeps one decision open for each text that the operator has not ruled on. A changed text is a new decision. */
export function askAboutJobs(change: Change): void {
  const { state, context } = change;
  // Most teams have only the built-in jobs, which ask nothing.
  const hasOwn = state.crontab.added.length > 0 || Object.keys(context.config.jobs).length > 0;
  const asking = hasOwn ? jobsOf(state, context).filter(({ isAsking }) => isAsking) : [];
  const alone = asking.filter((job) => !state.decisions.some((decision) => isAmong(decision, job)));
  keepAsking(change, ['job'], alone.map(questionOn));
}

function questionOn(job: Job): Question {
  const { name, text, spec, by } = job;
  return {
    isPutBy: (decision) => isAbout(decision, job),
    draft: () => ({
      subject: { type: 'job', name, text },
      agent: null,
      text: `Run the ${spec.tier} job ${name} on the schedule "${spec.schedule}"? ${by ? `${by} asks for it.` : 'It is in .nexus/config.json, and you are asked again if it changes.'}`,
      detail: specText(spec),
    }),
  };
}

export function decisionOn({ decisions }: State, job: Job): Decision | undefined {
  return decisions.find((decision) => isAbout(decision, job) || isAmong(decision, job));
}

/** A name alone is no approval: a cloned project's config may have put anything under it. */
export function requireRuled(state: State, job: Job): void {
  if (!job.isAsking) return;
  const decision = decisionOn(state, job);
  const where = decision?.subject.type === 'loosening' ? 'decisions' : `jobs ${job.name}`;
  throw new Refusal(
    'not-approved',
    `You have not approved the text of ${job.name}. Read it with \`${where}\`, then \`answer ${decision?.id} yes\`.`,
  );
}

function isAbout({ subject }: Decision, { name, text }: Job): boolean {
  return subject.type === 'job' && subject.name === name && subject.text === text;
}

/** It is asked about together with the project's other settings. */
function isAmong({ subject }: Decision, { name, text }: Job): boolean {
  return subject.type === 'loosening' && subject.others.some((job) => job.name === name && job.text === text);
}

function howToChange({ name, source }: Job): string {
  if (source === 'added') return `To replace it, first \`jobs remove ${name}\``;
  return `It is ${source === 'config' ? 'in .nexus/config.json' : 'built in'}, and \`jobs off ${name}\` turns it off`;
}

function freeName(jobs: Job[]): string {
  let number = 1;
  while (jobs.some(({ name }) => name === `job-${number}`)) number += 1;
  return `job-${number}`;
}

/** The config's jobs that the operator has not ruled on. */
export function pendingJobs(state: State, context: Context): PendingSetting[] {
  if (Object.keys(context.config.jobs).length === 0) return [];
  return jobsOf(state, context)
    .filter(({ source, isAsking }) => source === 'config' && isAsking)
    .map((job) => ({
      name: job.name,
      text: job.text,
      line: `jobs.${job.name} runs on a schedule:\n${specText(job.spec)}`,
      answer: (change, yes) => jobAnswered(change, job, yes),
    }));
}

import {
  approvalOf,
  type Change,
  type Context,
  dutyKind,
  findRole,
  keepAsking,
  markCopies,
  meterOf,
  openTaskOf,
  type PendingSetting,
  paragraphs,
  type Question,
  tell,
} from '../../../kernel/index.ts';
import { OPERATOR } from '../../../protocol/agent.ts';
import { dollars } from '../../../protocol/budget.ts';
import type { Input } from '../../../protocol/commands.ts';
import type { Decision } from '../../../protocol/decision.ts';
import { Refusal } from '../../../protocol/refusal.ts';
import type { State } from '../../../protocol/state.ts';
import { count, headline, visible } from '../../../protocol/text.ts';
import { whenText } from '../../../protocol/when.ts';
import { PARTS_TEXT } from '../../gatekeeper/records.ts';
import { precedentText } from '../../gatekeeper/rules/queries.ts';
import {
  BUILT_IN_JOBS,
  isScheduled,
  type JobRecord,
  type JobSpec,
  MAX_JOBS,
  PROJECT_CHECK,
  permissionsOf,
  type Run,
  specOf,
  timeAfter,
  unfitForMember,
} from '../records.ts';

export type Job = JobRecord & {
  spec: JobSpec;
  source: 'built-in' | 'config' | 'added';
  by: string | null;
  /** The operator has not yet approved or declined this definition. */
  isAsking: boolean;
};

/** Lists all jobs. Where names collide, an added job overrides the config's, which overrides a built-in one. */
export function jobsOf({ crontab }: State, { config }: Pick<Context, 'config'>): Job[] {
  const jobs = new Map<string, Job>();
  const put = (name: string, spec: JobSpec, source: Job['source'], by: string | null = null): void => {
    // Approval is tied to `text`. A built-in job uses a constant there, so that the job stays on
    // when an upgrade rewords its task.
    const text = source === 'built-in' ? source : JSON.stringify(spec);
    const record = crontab.records.find((each) => each.name === name);
    const isAnswered = record?.text === text;
    const isAsking = !isAnswered && source !== 'built-in' && by !== OPERATOR;
    jobs.set(name, {
      name,
      spec,
      source,
      by,
      text,
      isAsking,
      plan: isAnswered ? record.plan : null,
      run: record?.run ?? null,
    });
  };
  for (const name of BUILT_IN_JOBS.keys()) put(name, specOf(name, {}), 'built-in');
  for (const [name, given] of Object.entries(config.jobs)) put(name, specOf(name, given), 'config');
  for (const { name, spec, by } of crontab.added) put(name, spec, 'added', by);
  return [...jobs.values()];
}

export function jobNamed(state: State, context: Pick<Context, 'config'>, name: string): Job {
  const jobs = jobsOf(state, context);
  const job = jobs.find((each) => each.name === name.toLowerCase());
  if (job) return job;
  throw new Refusal(
    'job-not-found',
    `There is no job "${headline(name, 40)}". The jobs are ${jobs.map((each) => each.name).join(', ')}.`,
  );
}

export function isRunning({ run }: Pick<Job, 'run'>): boolean {
  return run !== null && run.end === null;
}

/** Turns a job on or off. In both cases the operator is not asked about this definition again. */
export function plan(change: Change, { name, text, spec }: Job, on: boolean): void {
  const { at } = change.context;
  const next = on ? timeAfter(spec.schedule, at) : null;
  change.emit({ type: 'job.planned', name, text, plan: next === null ? null : { next, madeAt: at } });
}

/** How many of one agent's jobs may await approval at once, since each job puts a question to the operator. */
const MAX_ASKED_BY_AN_AGENT = 3;

/** Adds a job and returns its name. The operator's job is on at once, and an agent's job waits for approval. */
export function addJob(change: Change, { name: wanted, ...given }: Input<'cron'>): string {
  const { state, context } = change;
  const agent = context.caller === OPERATOR ? null : change.agent(context.caller);
  if (agent && (isScheduled(agent) || dutyKind(openTaskOf(state, agent) ?? { duty: null })?.delegates === false))
    throw new Refusal('duty-forbids', 'Your current task may not create jobs. Suggest the job in your result.');
  const jobs = jobsOf(state, context);
  const name = wanted ?? freeName(jobs);
  const spec = specOf(name, { ...given, task: agent ? markCopies(state, given.task) : given.task });
  const own = jobs.filter(({ by }) => by === context.caller);
  // Repeating the same call, as a script or a restart after a crash may, does not add a second job.
  const duplicate = own.find((job) => job.text === JSON.stringify(spec) && job.name === (wanted ?? job.name));
  if (duplicate) return duplicate.name;
  const holder = jobs.find((job) => job.name === name);
  if (holder && (agent || holder.source !== 'built-in'))
    throw new Refusal(
      'name-taken',
      `There is a job ${name} already. Choose another name${agent ? '' : `. ${howToChange(holder)}`}.`,
    );
  const unfit = unfitForMember(given);
  if (unfit.length > 0)
    throw new Refusal('conflicting-options', `A member uses its own role and tools. Leave out ${unfit.join(', ')}.`);
  if (spec.member && !Object.hasOwn(context.config.members, spec.member))
    throw new Refusal(
      'member-not-found',
      `There is no member ${spec.member}. Add it to "members" in .nexus/config.json.`,
    );
  if (!spec.member && !findRole(context, spec.role))
    throw new Refusal(
      'role-not-found',
      `No role named ${spec.role} is available. \`${agent ? 'capabilities' : 'roles'}\` lists them.`,
    );
  if (state.crontab.added.length >= MAX_JOBS)
    throw new Refusal(
      'job-limit',
      `${MAX_JOBS} jobs have been added, which is the limit. The operator can remove one.`,
    );
  if (agent && own.filter(({ isAsking }) => isAsking).length >= MAX_ASKED_BY_AN_AGENT)
    throw new Refusal(
      'job-limit',
      `${MAX_ASKED_BY_AN_AGENT} of your jobs await approval, which is the limit. Suggest any others in your result.`,
    );
  change.emit({ type: 'job.added', record: { name, spec, by: context.caller, key: agent?.key ?? null } });
  if (!agent) plan(change, jobNamed(change.state, context, name), true);
  return name;
}

export function switchJob(change: Change, { name, on }: { name: string; on: boolean }): string {
  const job = jobNamed(change.state, change.context, name);
  if (on) requireAnswered(change.state, job);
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

/** Applies the operator's answer. A declined job is turned off, or removed if an agent added it. */
export function jobAnswered(change: Change, { name, text }: Pick<Job, 'name' | 'text'>, yes: boolean): void {
  const job = jobNamed(change.state, change.context, name);
  if (job.text !== text) return;
  const key = change.state.crontab.added.find((each) => each.name === name)?.key;
  const asker = change.state.agents.find((agent) => agent.key === key && agent.stopped === null);
  if (asker) tell(change, asker.name, `The operator ${yes ? 'turned on' : 'declined'} your job ${name}.`);
  if (yes || job.source !== 'added') plan(change, job, yes);
  else change.emit({ type: 'job.removed', name });
}

/** Keeps one decision open for each job that awaits approval. A changed definition gets a new decision. */
export function askAboutJobs(change: Change): void {
  const { state, context } = change;
  const hasOwn = state.crontab.added.length > 0 || Object.keys(context.config.jobs).length > 0;
  const asking = hasOwn ? jobsOf(state, context).filter(({ isAsking }) => isAsking) : [];
  const alone = asking.filter((job) => !state.decisions.some((decision) => isAmong(decision, job)));
  keepAsking(change, ['job'], alone.map(questionOn));
}

function questionOn(job: Job): Question {
  const { name, text, spec, by } = job;
  return {
    matches: (decision) => isAbout(decision, job),
    draft: () => ({
      subject: { type: 'job', name, text },
      agent: null,
      text: `Run the ${spec.member ? `job ${name}, by the member ${spec.member},` : `${spec.tier} job ${name}`} on the schedule "${spec.schedule}"? ${by ? `${by} asks for it.` : 'It is in .nexus/config.json, and you are asked again if it changes.'}`,
      detail: specText(spec),
    }),
  };
}

export function decisionOn({ decisions }: State, job: Job): Decision | undefined {
  return decisions.find((decision) => isAbout(decision, job) || isAmong(decision, job));
}

/**
 * Refuses a job until the operator has approved or declined it. A cloned project's config could
 * hide a harmful task under a familiar job name.
 */
export function requireAnswered(state: State, job: Job): void {
  if (!job.isAsking) return;
  const decision = decisionOn(state, job);
  const where = decision?.subject.type === 'loosening' ? 'decisions' : `jobs ${job.name}`;
  throw new Refusal(
    'not-approved',
    `You have not approved the job ${job.name}. Read it with \`${where}\`, then \`answer ${decision?.id} yes\`.`,
  );
}

function isAbout({ subject }: Decision, { name, text }: Job): boolean {
  return subject.type === 'job' && subject.name === name && subject.text === text;
}

/** Whether the decision asks the operator to approve several project settings at once, including this job. */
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

const RULINGS_SHOWN = 10;

export function specText({ schedule, task, role, skills, tier, maxActions, maxUsd, command, member }: JobSpec): string {
  const using = skills.length > 0 ? `, with ${skills.join(', ')}` : '';
  const tickets = tier === 'develop' ? `, and ${dollars(maxUsd)} more for each ticket that it starts` : '';
  const terms = member
    ? [
        `Member: ${member}${using}. It has all its usual tools, which may edit files and run commands.`,
        `Cap for a run: ${dollars(maxUsd)}`,
      ]
    : [
        `Role: ${role}${using}`,
        `Tier: ${tier}. It may ${permissionsOf(tier)}.`,
        ...(command ? [`It may run ${commandText(command)}, confined as a check is.`] : []),
        `Caps for a run: ${count(maxActions, 'action')} and ${dollars(maxUsd)}${tickets}`,
      ];
  return visible([`Schedule: ${schedule}`, ...terms, `Task: ${task}`].join('\n'));
}

function commandText(command: string): string {
  return command === PROJECT_CHECK ? "the project's check" : `\`${command}\``;
}

/** Running tests costs no tokens, so the run's budget would not end a loop. Three runs show how much a time varies. */
export const MAX_TEST_RUNS = 3;

/** The command line for a job's `command`, or null if that means the check and the project has no approved one. */
export function testCommandOf({ state, context }: Change, command: string): string | null {
  // The job's own command was approved with the job.
  if (command !== PROJECT_CHECK) return command;
  const { check } = context.config;
  return check && approvalOf(state, check) ? check : null;
}

function testsText(command: string | null): string {
  return command
    ? `The one exception is \`run-tests\`, which runs exactly \`${headline(command, 300)}\` on the last commit, unchanged. It is not an action, and you may call it ${MAX_TEST_RUNS} times. Cite its output as evidence.`
    : 'The project has no approved check, so do not call `run-tests`. Work by reading, and say so in your result.';
}

export function taskText(change: Change, { name, spec, run }: Job): string {
  const { docket } = change.state;
  // Tell this run how its role's earlier proposals were decided, since the runs that filed them ended before that.
  const own = docket.proposals.filter(({ author }) => author.role === spec.role).map(({ id }) => id);
  const rulings = docket.precedents.filter(({ proposal }) => own.includes(proposal)).slice(-RULINGS_SHOWN);
  return paragraphs(
    `Job "${name}": ${spec.task}`,
    `This run is scheduled, and nobody is watching it. Whatever your role says, you cannot run commands, edit files or contact other agents. You may ${permissionsOf(spec.tier)}. Each call that changes something is an action. You have ${count(spec.maxActions, 'action')} and ${dollars(spec.maxUsd)}, so do the most important first. Finding nothing is a good result.`,
    spec.command && testsText(testCommandOf(change, spec.command)),
    `Before you \`propose\`, look at \`proposals\`, and skip ideas that are open or were rejected. A proposal is Markdown with a title and these headings: ${PARTS_TEXT}. Under reviewers, list roles of this team, such as your own, or write "none". In your result, say what you covered, so that the next run can continue.`,
    rulings.length > 0 && ['Rulings on what your role has proposed:', ...rulings.map(precedentText)].join('\n- '),
    run && `The run before this one, in its own words: ${runText(run)}`,
  );
}

/** A job's last run. The cost of an agent's last response is reported after its task ends, so the meter may have more. */
export function lastRunOf(state: State, { run }: Job): Job['run'] {
  if (!run?.end) return run;
  const { usd } = meterOf(state, { scope: 'goal', key: run.task });
  return { ...run, end: { ...run.end, costUsd: Math.max(run.end.costUsd, usd) } };
}

export function runText({ task, at, actions, end }: Run): string {
  const outcome = end ? `is ${end.state}, at a cost of ${dollars(end.costUsd)}` : 'is under way';
  const lines = [`${task} began at ${whenText(at)} and ${outcome}.`, ...actions.map((action) => `- ${action}`)];
  return paragraphs(lines.join('\n'), end?.result);
}

import type { Change, Context } from '../../../kernel/index.ts';
import { OPERATOR } from '../../../protocol/agent.ts';
import { Refusal } from '../../../protocol/refusal.ts';
import type { State } from '../../../protocol/state.ts';
import { headline } from '../../../protocol/text.ts';
import { BUILT_IN_JOBS } from '../records/built-in.ts';
import { type JobRecord, type JobSpec, specOf } from '../records/job.ts';
import { timeAfter } from '../records/schedule.ts';

export type Job = JobRecord & {
  spec: JobSpec;
  source: 'built-in' | 'config' | 'added';
  /** Who added it. */
  by: string | null;
  /** The operator has not ruled on this text. */
  isAsking: boolean;
};

/** Every job as it stands. One that was added hides the config's of its name, and the config's a built-in one. */
export function jobsOf({ crontab }: State, { config }: Pick<Context, 'config'>): Job[] {
  const jobs = new Map<string, Job>();
  const put = (name: string, spec: JobSpec, source: Job['source'], by: string | null = null): void => {
    // A built-in job stays on through an upgrade that rewords it.
    const text = source === 'built-in' ? source : JSON.stringify(spec);
    const record = crontab.records.find((each) => each.name === name);
    const isRuled = record?.text === text;
    const isAsking = !isRuled && source !== 'built-in' && by !== OPERATOR;
    jobs.set(name, {
      name,
      spec,
      source,
      by,
      text,
      isAsking,
      plan: isRuled ? record.plan : null,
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

/** Records a job as on, from now, or as off. Either is a ruling on its text. */
export function plan(change: Change, { name, text, spec }: Job, on: boolean): void {
  const { at } = change.context;
  const next = on ? timeAfter(spec.schedule, at) : null;
  change.emit({ type: 'job.planned', name, text, plan: next === null ? null : { next, madeAt: at } });
}

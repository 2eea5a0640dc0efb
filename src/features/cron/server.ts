import type { Context } from '../../kernel/index.ts';
import { OPERATOR } from '../../protocol/agent.ts';
import type { Answer } from '../../protocol/answers.ts';
import { merge } from '../../protocol/merge.ts';
import type { State } from '../../protocol/state.ts';
import { table } from '../../protocol/table.ts';
import { count } from '../../protocol/text.ts';
import { whenText } from '../../protocol/when.ts';
import type { Handlers } from '../../supervisor/commands/handler.ts';
import { requireStartable } from '../../supervisor/commands/startable.ts';
import type { FeatureServer } from '../../supervisor/feature.ts';
import type { Team } from '../../supervisor/team.ts';
import { type JobRow, type JobSpec, specOf } from './records/job.ts';
import { isRunning, type Job, jobNamed, jobsOf } from './rules/jobs.ts';
import { hindranceTo, isAtCap } from './rules/runs.ts';
import { decisionOn } from './rules/switches.ts';
import { runText, specText } from './rules/texts.ts';
import { CHORE_COMMANDS } from './server/chores.ts';

const CRON_COMMANDS: Handlers<'cron' | 'jobs' | 'jobs on' | 'jobs off' | 'jobs run' | 'jobs remove' | 'start-ticket'> =
  {
    async cron({ team }, input, { caller }) {
      await requireRunnable(team, specOf(input.name ?? '', input));
      const answer = standing(team, team.decide('addJob', input, caller));
      if (caller === OPERATOR || answer.data.state !== 'asking') return answer;
      return {
        ...answer,
        text: `${answer.data.name} is put to the operator. Their answer comes as mail; do not wait.`,
      };
    },

    jobs({ team }, { name }) {
      const [state, context] = [team.state, team.context()];
      if (name !== undefined) {
        const { data, text } = standing(team, name);
        const parts = [`${text}\nFrom: ${data.source}\n${specText(data)}`, data.run && runText(data.run)];
        return { data: [data], text: parts.filter(Boolean).join('\n\n') };
      }
      const data = jobsOf(state, context).map((job) => rowOf(state, context, job));
      const rows = data.map((row) => [row.name, row.state, row.schedule, row.tier, row.role, row.source, row.note]);
      const listing = table(['NAME', 'STATE', 'SCHEDULE', 'TIER', 'ROLE', 'FROM', 'NOTE'], rows, '');
      const hint = '`jobs on NAME` turns one on, `jobs NAME` shows it, and `cron SCHEDULE TASK` adds one.';
      return { data, text: `${listing}\n\n${team.settings.configFault ?? hint}` };
    },

    async 'jobs on'({ team }, { name }, { caller }) {
      await requireRunnable(team, jobNamed(team.state, team.context(), name).spec);
      return standing(team, team.decide('switchJob', { name, on: true }, caller));
    },

    'jobs off': ({ team }, { name }, { caller }) =>
      standing(team, team.decide('switchJob', { name, on: false }, caller)),

    async 'jobs run'({ team }, input, { caller }) {
      const { name, spec } = jobNamed(team.state, team.context(), input.name);
      await requireRunnable(team, spec);
      const id = team.decide('runJob', input, caller);
      return { data: { id }, text: `${name} runs as ${id}. Its result will come as a note.` };
    },

    'jobs remove'({ team }, input, { caller }) {
      const name = team.decide('removeJob', input, caller);
      return { data: { name }, text: `Removed ${name}.` };
    },

    'start-ticket'({ team }, input, { caller }) {
      const id = team.decide('startTicket', input, caller);
      return { data: { id }, text: `${id} starts as soon as nothing holds it back. Do not wait for it.` };
    },
  };

/** Said now, and not at night. An engine that cannot withhold its shell cannot hold a tier. */
function requireRunnable(team: Team, { role, skills }: JobSpec): Promise<void> {
  return requireStartable(team, role, skills, { needs: ['tools'] });
}

function standing(team: Team, name: string): Answer<JobRow> {
  const context = team.context();
  const data = rowOf(team.state, context, jobNamed(team.state, context, name));
  return { data, text: `${data.name} is ${data.state}${data.note && `: ${data.note}`}.` };
}

function rowOf(state: State, context: Context, job: Job): JobRow {
  const { name, spec, plan, run } = job;
  const hindrance = plan && !isRunning(job) && hindranceTo(state, context, job);
  const notes = [
    job.isAsking && `it waits for your answer to ${decisionOn(state, job)?.id}`,
    isRunning(job) && `${run?.task} is ${isAtCap(state, job) ? 'paused at its cost cap' : 'under way'}`,
    isRunning(job) ? !plan && 'no run follows' : plan && `next at ${whenText(plan.next)}`,
    hindrance && `held back while ${hindrance}`,
    run?.end && `last ${run.task}, ${run.end.state}, ${count(run.actions.length, 'action')}`,
    job.source === 'added' && Object.hasOwn(context.config.jobs, name) && "it hides the config's job of this name",
  ];
  return {
    name,
    state: job.isAsking ? 'asking' : isRunning(job) ? 'running' : plan ? 'on' : 'off',
    source: job.by ?? job.source,
    ...spec,
    next: plan?.next ?? null,
    note: notes.filter(Boolean).join('; '),
    run,
  };
}

export const CRON_SERVER = {
  name: 'cron',
  handlers: merge(CRON_COMMANDS, CHORE_COMMANDS),
  // Each job has an approval of its own.
  config: { jobs: (written) => written },
} satisfies FeatureServer;

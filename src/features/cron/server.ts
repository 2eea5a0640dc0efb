import type { Context } from '../../kernel/index.ts';
import { OPERATOR } from '../../protocol/agent.ts';
import type { Answer } from '../../protocol/answers.ts';
import { merge } from '../../protocol/merge.ts';
import { messageOf, Refusal } from '../../protocol/refusal.ts';
import type { State } from '../../protocol/state.ts';
import { table } from '../../protocol/table.ts';
import { count, headline } from '../../protocol/text.ts';
import { whenText } from '../../protocol/when.ts';
import type { Handlers } from '../../supervisor/commands/handler.ts';
import { requireStartable } from '../../supervisor/commands/start.ts';
import type { FeatureServer } from '../../supervisor/feature.ts';
import { prune } from '../../supervisor/landing/prune.ts';
import { screenText } from '../../supervisor/screening/text.ts';
import type { Team } from '../../supervisor/team.ts';
import { Repository } from '../github/server/gh.ts';
import { requireGitHub, STALE_DAYS, staleIssues, stepFor } from '../github/server/issues.ts';
import type { MemoryEntry } from '../memory/records.ts';
import { removeEntry } from '../memory/server/files.ts';
import { memoryOf } from '../memory/server/memory.ts';
import { isOffer, sourcedItem } from '../memory/server/selection.ts';
import { type CronData, type JobRow, type JobSpec, specOf } from './records.ts';
import { decisionOn, isRunning, type Job, jobNamed, jobsOf, lastRunOf, runText, specText } from './rules/jobs.ts';
import { isAtCap, obstacleTo } from './rules.ts';
import { TEST_COMMANDS } from './server/tests.ts';

const LISTED = 50;

/** Clean-up commands for scheduled jobs. Each action is journalled first, in case of a crash. */
const CHORE_COMMANDS: Handlers<'chores' | 'tidy'> = {
  async chores(runtime, _input, { caller }) {
    const { team } = runtime;
    const { data } = await prune(runtime, true);
    const spent = data.items.filter(({ kept }) => kept === null).map(({ kind, name }) => `${kind} ${name}`);
    const entries = (await learned(team)).map(({ id, text }) => `${id}: ${headline(text, 200)}`);
    const sections = [
      `## prune would remove\n${listed(spent)}`,
      `## Learned memory, unverified, which \`recall\` gives in full\n${team.secrets.hide(listed(entries))}`,
      `## Issues with no activity for ${STALE_DAYS} days\n${await issuesText(team, caller).catch(messageOf)}`,
    ];
    return { data: {}, text: sections.join('\n\n') };
  },

  async tidy(runtime, { chore, id = '', reason }, { caller }) {
    const { team } = runtime;
    const act = (what: string): void =>
      void team.decide('act', { tier: 'maintain', action: `${what}: ${reason}` }, caller);
    if (chore === 'prune') {
      act('pruned');
      return { data: {}, text: (await prune(runtime, false)).text };
    }
    if (chore === 'forget') {
      const entry = (await learned(team)).find((each) => each.id === id.toLowerCase());
      if (!entry)
        throw new Refusal(
          'entry-not-found',
          `"${headline(id, 20)}" is not a learned entry. Only the operator can remove accepted entries.`,
        );
      act(`forgot ${entry.id} "${headline(entry.text, 60)}"`);
      removeEntry(entry);
      // The whole entry is printed, so that an entry deleted by mistake can be recovered from the journal.
      return { data: {}, text: team.secrets.hide(`Forgot:\n${sourcedItem(entry)}`) };
    }
    requireGitHub(team.settings.config);
    const step = await stepFor(await Repository.of(team.checkout()), team.state, id, await screenText(team, reason));
    act(step.what);
    await step.take();
    return { data: {}, text: `You have ${step.what}.` };
  },
};

async function learned(team: Team): Promise<MemoryEntry[]> {
  return (await memoryOf(team).read()).entries.filter((entry) => !entry.accepted && !isOffer(entry));
}

async function issuesText(team: Team, caller: string): Promise<string> {
  if (!team.settings.config.github) return 'GitHub is off for this project.';
  const issues = await staleIssues(await Repository.of(team.checkout()), team.state);
  const lines = issues.map(
    ({ number, title, body, updated_at: since }) =>
      `#${number}, since ${since.slice(0, 10)}: ${headline(title, 100)}. ${headline(body, 200)}`,
  );
  return lines.length > 0 ? team.decide('admit', { source: 'the stale issues', text: listed(lines) }, caller) : 'None.';
}

function listed(lines: string[]): string {
  const more = lines.length > LISTED ? [`… and ${lines.length - LISTED} more.`] : [];
  return [...lines.slice(0, LISTED), ...more].join('\n') || 'None.';
}

const CRON_COMMANDS: Handlers<Exclude<keyof CronData, 'chores' | 'tidy' | 'run-tests'>> = {
  async cron({ team }, input, { caller }) {
    await requireRunnable(team, specOf(input.name ?? '', input));
    const answer = standing(team, team.decide('addJob', input, caller));
    if (caller === OPERATOR || answer.data.state !== 'asking') return answer;
    return {
      ...answer,
      text: `${answer.data.name} needs the operator's approval. The answer comes as mail; do not wait.`,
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
    const rows = data.map((row) => [
      row.name,
      row.state,
      row.schedule,
      row.member ? 'member' : row.tier,
      row.member ?? row.role,
      row.source,
      row.note,
    ]);
    const listing = table(['NAME', 'STATE', 'SCHEDULE', 'TIER', 'ROLE', 'FROM', 'NOTE'], rows, '');
    const hint = '`jobs on NAME` turns one on, `jobs NAME` shows it, and `cron SCHEDULE TASK` adds one.';
    return { data, text: `${listing}\n\n${team.settings.configFault ?? hint}` };
  },

  async 'jobs on'({ team }, { name }, { caller }) {
    await requireRunnable(team, jobNamed(team.state, team.context(), name).spec);
    return standing(team, team.decide('switchJob', { name, on: true }, caller));
  },

  'jobs off': ({ team }, { name }, { caller }) => standing(team, team.decide('switchJob', { name, on: false }, caller)),

  async 'jobs run'({ team }, input, { caller }) {
    const { name, spec } = jobNamed(team.state, team.context(), input.name);
    await requireRunnable(team, spec);
    const id = team.decide('runJob', input, caller);
    return { data: { id }, text: `Job ${name} runs as ${id}. You will be notified of its result.` };
  },

  'jobs remove'({ team }, input, { caller }) {
    const name = team.decide('removeJob', input, caller);
    return { data: { name }, text: `Removed ${name}.` };
  },

  'start-ticket'({ team }, input, { caller }) {
    const id = team.decide('startTicket', input, caller);
    return { data: { id }, text: `Ticket ${id} will start as soon as nothing blocks it. Do not wait for it.` };
  },
};

/** Checks now, and not at the first run, that the job's agent can start. Any but a member has its shell disabled. */
function requireRunnable(team: Team, { role, skills, member }: JobSpec): Promise<void> {
  if (member) return requireStartable(team, team.settings.config.members[member]?.role ?? role, skills);
  return requireStartable(team, role, skills, { needs: ['tools'] });
}

function standing(team: Team, name: string): Answer<JobRow> {
  const context = team.context();
  const data = rowOf(team.state, context, jobNamed(team.state, context, name));
  return { data, text: `${data.name} is ${data.state}${data.note && `: ${data.note}`}.` };
}

function rowOf(state: State, context: Context, job: Job): JobRow {
  const { name, spec, plan } = job;
  const run = lastRunOf(state, job);
  const obstacle = plan && !isRunning(job) && obstacleTo(state, context, job);
  const notes = [
    job.isAsking && `it waits for your answer to ${decisionOn(state, job)?.id}`,
    isRunning(job) && `${run?.task} is ${isAtCap(state, job) ? 'paused at its cost cap' : 'under way'}`,
    isRunning(job) ? !plan && 'no further run is scheduled' : plan && `next at ${whenText(plan.next)}`,
    obstacle && `delayed while ${obstacle}`,
    run?.end && `last ${run.task}, ${run.end.state}${spec.member ? '' : `, ${count(run.actions.length, 'action')}`}`,
    job.source === 'added' && Object.hasOwn(context.config.jobs, name) && "it overrides the config's job of this name",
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
  handlers: merge(CRON_COMMANDS, CHORE_COMMANDS, TEST_COMMANDS),
  // The config's `jobs` setting needs no approval as a whole, because the operator approves each job separately.
  config: { jobs: (written) => written },
} satisfies FeatureServer;

import { type Change, type DutyKind, type FeatureRules, withOptions } from '../../kernel/index.ts';
import type { Input } from '../../protocol/commands.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { ticketWithId } from '../gatekeeper/rules/queries.ts';
import { clearTicket } from '../gatekeeper/rules/tickets.ts';
import { dutyFor, syscallsFor, Tier } from './records/tiers.ts';
import { act } from './rules/actions.ts';
import { applyToCrontab } from './rules/apply.ts';
import { forgetAbsentJobs, JOBS_FALL_DUE, runEnded, runJob } from './rules/runs.ts';
import { addJob, askAboutJobs, jobAnswered, pendingJobs, removeJob, switchJob } from './rules/switches.ts';

export const CRON_RULES = {
  name: 'cron',
  rules: { act, addJob, removeJob, runJob, startTicket, switchJob },
  apply: applyToCrontab,
  steps: { afterScheduling: [askAboutJobs], afterArchiving: [forgetAbsentJobs] },
  timers: [JOBS_FALL_DUE],
  duties: Object.fromEntries(Tier.options.map((tier) => [dutyFor(tier), runOf(tier)])),
  decisions: { job: withOptions('approval', (change, { subject, yes }) => jobAnswered(change, subject, yes)) },
  approvals: { settings: pendingJobs },
} satisfies FeatureRules;

/** A develop job's yes, which unlike the operator's passes no hold. */
function startTicket(change: Change, input: Input<'start-ticket'>): string {
  const { id, state, title } = ticketWithId(change.state, input.id);
  const { spec } = act(change, { tier: 'develop', action: `let ticket ${id} start: ${title}` });
  if (state !== 'ready')
    throw new Refusal('ticket-not-ready', `${id} is ${state}, and only a ready ticket can be started.`);
  return clearTicket(change, { id, capUsd: spec.maxUsd });
}

function runOf(tier: Tier): DutyKind {
  return {
    syscalls: { only: syscallsFor(tier) },
    delegates: false,
    parent: 'waits',
    unattended: true,
    owes: null,
    ended: runEnded,
    acting: (change, action) => act(change, { tier: 'review', action }),
  };
}

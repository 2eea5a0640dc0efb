import { type Change, type Context, endTask, findTask, type Timer } from '../../../kernel/index.ts';
import { isOpen } from '../../../protocol/task.ts';
import { DAY_MS } from '../../../protocol/when.ts';
import { isUndecided, type Proposal } from '../records/proposal.ts';
import { startRevision } from './batch.ts';
import { hasCome, untilText } from './deferral.ts';
import { escalate, isListening, move } from './moves.ts';
import { isLive } from './queries.ts';
import { countsToday } from './tickets.ts';

/** How many decided proposals and ended tickets stay on screen, and can still be overruled. */
const RECENT = 30;

/** A condition may never come. */
const LONGEST_DEFERRAL_MS = 14 * DAY_MS;

/** Moves on each proposal whose gatekeeper, author or condition is no longer what it was. */
export function tendProposals(change: Change): void {
  for (const proposal of change.state.docket.proposals) {
    const { id, state, until, duty } = proposal;
    const task = findTask(change.state, duty);
    if (until && hasCome(change, proposal, until))
      move(change, id, { state: 'waiting', note: `it was deferred until ${untilText(until)}, which has come` });
    else if (duty && !(task && isOpen(task)))
      escalate(
        change,
        id,
        state === 'ruling' ? 'the gatekeeper ended with no ruling on it' : 'it was returned, and not revised',
      );
    else if (state === 'returned' && !duty && !isListening(change.state, proposal)) startRevision(change, proposal);
  }
}

/** A proposal stays for as long as its ticket does. */
export function archiveDocket(change: Change): void {
  const { tickets, proposals } = change.state.docket;
  if (proposals.length <= RECENT && tickets.length <= RECENT) return;
  const ended = tickets.filter((ticket) => !isLive(change.state, ticket));
  for (const record of ended.slice(0, -RECENT))
    if (!countsToday(record, change.context.at) && !findTask(change.state, record.goal))
      change.emit({ type: 'ticket.archived', record });
  const kept = new Set<string | null>(change.state.docket.tickets.map(({ id }) => id));
  const decided = proposals.filter((proposal) => !isUndecided(proposal)).sort((a, b) => a.since - b.since);
  for (const [index, record] of decided.entries())
    if (record.ticket === null ? index < decided.length - RECENT : !kept.has(record.ticket))
      change.emit({ type: 'proposal.archived', record });
}

/** No proposal waits without end for anyone but the operator. */
export const PROPOSALS_FALL_DUE = timerFor(true);
export const DEFERRALS_END = timerFor(false);

function timerFor(isTimeLimit: boolean): Timer {
  const applies = ({ until }: Proposal): boolean => (until === null) === isTimeLimit;
  return {
    isTimeLimit,
    due: ({ docket }, context) =>
      Math.min(...docket.proposals.filter(applies).map((each) => deadlineOf(each, context))),
    fire(change) {
      const {
        state: { docket },
        context,
      } = change;
      const late = docket.proposals.filter((each) => applies(each) && deadlineOf(each, context) <= context.at);
      // A deferral until a time ends by itself.
      for (const { id, state, duty } of late.filter(({ until }) => until?.type !== 'time')) {
        escalate(change, id, LATE[state] ?? 'it had no ruling in time');
        const task = findTask(change.state, duty);
        if (task && isOpen(task)) endTask(change, task.id, { state: 'cancelled', result: 'It ran out of time.' });
      }
    },
  };
}

const LATE: Partial<Record<Proposal['state'], string>> = {
  returned: 'it was returned, and not revised in time',
  deferred: 'what it was deferred for has not come in 14 days',
};

function deadlineOf(proposal: Proposal, { config: { gatekeeper } }: Context): number {
  const { state, since, until } = proposal;
  if (!isUndecided(proposal) || state === 'escalated') return Number.POSITIVE_INFINITY;
  if (until) return until.type === 'time' ? until.at : since + LONGEST_DEFERRAL_MS;
  return since + gatekeeper.rulingMinutes * 60_000 + (state === 'waiting' ? gatekeeper.batchSeconds * 1000 : 0);
}

import {
  type Change,
  type Context,
  endTask,
  type FeatureRules,
  find,
  findTask,
  housekeeping,
  keepAsking,
  ORDINARY_WORK,
  type Question,
  recent,
  remove,
  type Timer,
  update,
  withOptions,
} from '../../kernel/index.ts';
import { OPERATOR } from '../../protocol/agent.ts';
import type { Subject } from '../../protocol/decision.ts';
import type { Entry } from '../../protocol/events.ts';
import type { State } from '../../protocol/state.ts';
import { isOpen } from '../../protocol/task.ts';
import { headline } from '../../protocol/text.ts';
import { DAY_MS } from '../../protocol/when.ts';
import {
  GATEKEEP,
  type GatekeeperState,
  isUndecided,
  type Proposal,
  type ProposalRuling,
  REVISE,
  type Scope,
  scopeOf,
  type Ticket,
} from './records.ts';
import {
  EXPIRY_TIMER,
  freeze,
  healthCommands,
  healthSeen,
  isMet,
  obstaclesTo,
  reconsiderCi,
  reportErrorBudget,
  thaw,
  untilText,
} from './rules/conditions.ts';
import { batchFaulted, escalate, isListening, move, propose, startBatch, startRevision } from './rules/proposals.ts';
import { isLive } from './rules/queries.ts';
import { proposalText, ticketText } from './rules/texts.ts';
import { clearTicket, countsToday, dropTicket, ticketFaulted, ticketLooked } from './rules/tickets.ts';
import { proposalAnswered, triage } from './rules/triage.ts';

/** The number of past rulings to keep. That is months of a busy team's work, and about 200 KB. */
const KEPT_PRECEDENTS = 200;

function applyToGatekeeper(state: State, entry: Entry): void {
  followGoal(state, entry);
  const setTicket = (id: string, fields: Partial<Ticket>): void =>
    update(state.docket.tickets, (ticket) => ticket.id === id, fields);
  switch (entry.type) {
    case 'proposal.filed':
      state.docket.counters.proposal += 1;
      state.docket.proposals.push({ ...entry.record });
      break;
    case 'proposal.revised':
      update(state.docket.proposals, ({ id }) => id === entry.id, { brief: entry.brief });
      break;
    case 'proposal.ruled':
      record(state.docket, entry.id, entry.ruling);
      break;
    case 'proposal.moved':
      update(state.docket.proposals, ({ id }) => id === entry.id, { ...entry.standing, since: entry.at });
      break;
    case 'machine.slept':
      for (const proposal of state.docket.proposals)
        if (['waiting', 'ruling', 'returned'].includes(proposal.state))
          proposal.since = Math.min(proposal.since + entry.ms, entry.at);
      break;
    case 'proposal.archived':
      remove(state.docket.proposals, ({ id }) => id === entry.record.id);
      break;
    case 'principle.suggested':
      for (const id of entry.proposals)
        update(state.docket.precedents, ({ proposal }) => proposal === id, { suggested: true });
      break;
    case 'ticket.created':
      state.docket.counters.ticket += 1;
      state.docket.tickets.push({ ...entry.record });
      break;
    case 'ticket.cleared':
      setTicket(entry.id, { state: 'cleared', clearance: entry.clearance, note: '' });
      break;
    case 'ticket.started':
      setTicket(entry.id, { state: 'running', goal: entry.task });
      break;
    case 'ticket.moved':
      setTicket(entry.id, { state: entry.state, note: entry.note, clearance: null });
      break;
    case 'ticket.archived':
      remove(state.docket.tickets, ({ id }) => id === entry.record.id);
      break;
    case 'freeze.opened':
      state.docket.counters[entry.record.kind] += 1;
      state.docket.freezes.push(entry.record);
      break;
    case 'freeze.ended':
      remove(state.docket.freezes, ({ id }) => id === entry.id);
      break;
    case 'error-budget.reported':
      remove(state.docket.errorBudgets, ({ name }) => name === entry.name);
      if (entry.percentLeft !== null)
        state.docket.errorBudgets.push({ name: entry.name, percentLeft: entry.percentLeft, at: entry.at });
      break;
    case 'health.seen':
      state.docket.health = entry.health;
      break;
  }
}

function followGoal(state: State, entry: Entry): void {
  const set = (task: string, fields: Partial<Ticket>): void =>
    update(state.docket.tickets, ({ goal }) => goal === task, fields);
  if (entry.type === 'task.ended') set(entry.task, { state: entry.state });
  else if (entry.type === 'task.landed') set(entry.task, { state: 'landed' });
  else if (entry.type === 'goal.unlanded') set(entry.task, { state: 'done' });
  else if (entry.type === 'task.reopened') set(entry.task, { state: 'running' });
  else if (entry.type === 'task.superseded') set(entry.task, { state: 'running', goal: entry.by });
}

/** Records a ruling. It replaces the proposal's earlier entry in the list of past rulings (`precedents`). */
function record(docket: GatekeeperState, id: string, ruling: ProposalRuling): void {
  const proposal = find(docket.proposals, (each) => each.id === id);
  if (!proposal) return;
  const earlier = proposal.rulings.at(-1);
  proposal.rulings = [...proposal.rulings, ruling];
  const { at, by, verdict, reason } = ruling;
  const overrules =
    by === OPERATOR && earlier && earlier.by !== OPERATOR && ![verdict, 'escalate'].includes(earlier.verdict);
  remove(docket.precedents, (precedent) => precedent.proposal === id);
  const precedent = {
    ...scopeOf(proposal.brief),
    proposal: id,
    title: proposal.brief.title,
    problem: headline(proposal.brief.problem, 300),
    ruling: { at, by, verdict, reason: headline(reason, 400) },
    overrode: overrules ? earlier.verdict : null,
    suggested: false,
  };
  docket.precedents = recent(docket.precedents, precedent, KEPT_PRECEDENTS);
}

/**
 * Keeps a question to the operator open for each escalated proposal and each ready ticket. Answering yes overrides
 * obstacles such as an open incident, so the question is asked again whenever the obstacles change.
 */
function askOperator(change: Change): void {
  const { state } = change;
  const despite = (scope: Scope): string => {
    const obstacles = obstaclesTo(state, scope);
    return obstacles.length > 0 ? ` Answering yes overrides this: ${obstacles.join('; ')}.` : '';
  };
  const question = (subject: Subject, text: string, detail: () => string): Question => ({
    matches: (decision) => decision.subject.type === subject.type && decision.text === text,
    draft: () => ({ subject, agent: null, text, detail: detail() }),
  });
  const escalated = state.docket.proposals.filter((proposal) => proposal.state === 'escalated');
  const ready = state.docket.tickets.filter((ticket) => ticket.state === 'ready');
  const questions = [
    ...escalated.map((proposal) =>
      question(
        { type: 'proposal', id: proposal.id },
        `Approve and start ${proposal.id} "${proposal.brief.title}"? You are asked because ${proposal.note}.${despite(proposal.brief)}`,
        () =>
          `"no" kills it. \`triage ${proposal.id}\` also defers, returns and merges.\n\n${proposalText(state, proposal)}`,
      ),
    ),
    ...ready.map((ticket) =>
      question(
        { type: 'ticket', id: ticket.id },
        `Start ticket ${ticket.id} "${ticket.title}"?${ticket.note && ` ${ticket.note}`}${despite(ticket)}`,
        () => ticketText(state, ticket),
      ),
    ),
  ];
  keepAsking(change, ['proposal', 'ticket'], questions);
}

/** The number of decided proposals, and of ended tickets, to keep before archiving the oldest. */
const RECENT = 30;

/** A deferred proposal is escalated after this long, since its condition may never come true. */
const LONGEST_DEFERRAL_MS = 14 * DAY_MS;

/**
 * Requeues deferred proposals that are due. Passes a proposal to the operator if an agent left it unfinished. Starts an
 * agent to revise a proposal that was sent back after its author stopped.
 */
function advanceProposals(change: Change): void {
  for (const proposal of change.state.docket.proposals) {
    const { id, state, until, duty } = proposal;
    const task = findTask(change.state, duty);
    if (until && isMet(change, proposal, until))
      move(change, id, { state: 'waiting', note: `it was deferred until ${untilText(until)}, which has happened` });
    else if (duty && !(task && isOpen(task)))
      escalate(
        change,
        id,
        state === 'ruling' ? 'the gatekeeper ended with no ruling on it' : 'it was returned, and not revised',
      );
    else if (state === 'returned' && !duty && !isListening(change.state, proposal)) startRevision(change, proposal);
  }
}

/** A proposal is archived only after its ticket is. */
function archiveOld(change: Change): void {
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

/** Passes a proposal to the operator if no agent has ruled on it or revised it in time. */
const DEADLINE_TIMER = timerFor(true);
const DEFERRAL_TIMER = timerFor(false);

function timerFor(isTimeLimit: boolean): Timer {
  const applies = ({ until }: Proposal): boolean => (until === null) === isTimeLimit;
  return {
    isTimeLimit,
    due: ({ docket }, context) =>
      Math.min(...docket.proposals.filter(applies).map((each) => deadlineOf(each, context))),
    fire(change) {
      const { context } = change;
      const late = change.state.docket.proposals.filter(
        (each) => applies(each) && deadlineOf(each, context) <= context.at,
      );
      // A proposal deferred until a set time needs no timeout, because `advanceProposals` requeues it at that time.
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
  deferred: 'its deferral condition was not met in 14 days',
};

function deadlineOf(proposal: Proposal, { config: { gatekeeper } }: Context): number {
  const { state, since, until } = proposal;
  if (!isUndecided(proposal) || state === 'escalated') return Infinity;
  if (until) return until.type === 'time' ? until.at : since + LONGEST_DEFERRAL_MS;
  return since + gatekeeper.rulingMinutes * 60_000 + (state === 'waiting' ? gatekeeper.batchSeconds * 1000 : 0);
}

export const GATEKEEPER_RULES = {
  name: 'gatekeeper',
  rules: {
    batchFaulted,
    clearTicket,
    dropTicket,
    freeze,
    healthSeen,
    propose,
    reconsiderCi,
    reportErrorBudget,
    startBatch,
    thaw,
    ticketFaulted,
    ticketLooked,
    triage,
  },
  apply: applyToGatekeeper,
  steps: { afterConcluding: [advanceProposals], afterScheduling: [askOperator], afterArchiving: [archiveOld] },
  timers: [EXPIRY_TIMER, DEFERRAL_TIMER, DEADLINE_TIMER],
  duties: { [GATEKEEP]: housekeeping(['proposals', 'triage']), [REVISE]: { ...ORDINARY_WORK, delegates: false } },
  decisions: {
    proposal: withOptions('approval', (change, { subject, yes }) => proposalAnswered(change, subject.id, yes)),
    ticket: withOptions('approval', (change, { subject, yes }) =>
      (yes ? clearTicket : dropTicket)(change, { id: subject.id }),
    ),
    principle: withOptions('approval'),
  },
  approvals: { needed: healthCommands },
} satisfies FeatureRules;

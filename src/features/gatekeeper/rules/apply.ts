import { find, recent, remove, update } from '../../../kernel/index.ts';
import { OPERATOR } from '../../../protocol/agent.ts';
import type { Entry } from '../../../protocol/events.ts';
import type { State } from '../../../protocol/state.ts';
import { headline } from '../../../protocol/text.ts';
import { scopeOf } from '../records/brief.ts';
import type { Docket } from '../records/docket.ts';
import type { Ruling } from '../records/proposal.ts';
import type { Ticket } from '../records/ticket.ts';

/** Months of rulings for a busy team, in about 200 KB at the most. */
const KEPT_PRECEDENTS = 200;

export function applyToDocket(state: State, entry: Entry): void {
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

/** A proposal is one precedent, however often it is ruled on. */
function record(docket: Docket, id: string, ruling: Ruling): void {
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

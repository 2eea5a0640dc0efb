import { type Change, type Context, everyRole, openTaskOf } from '../../../kernel/index.ts';
import { OPERATOR } from '../../../protocol/agent.ts';
import type { Input } from '../../../protocol/commands.ts';
import { Refusal } from '../../../protocol/refusal.ts';
import { BOSS_ROLE } from '../../../protocol/role.ts';
import type { Task } from '../../../protocol/task.ts';
import { headline } from '../../../protocol/text.ts';
import { GATEKEEP, GATEKEEPER_ROLE, isUndecided, isUnstarted, type Proposal, type Ticket } from '../records.ts';
import { obstaclesTo, readUntil, untilText } from './conditions.ts';
import { recordRuling } from './proposals.ts';
import { proposalWithId, suggestPrinciple, ticketWithId, timesRuled, union } from './queries.ts';
import { clearTicket, startAlone, withdrawTicket } from './tickets.ts';

/** The operator decides once a proposal is sent back for a third time or deferred for a fifth. */
const LAST_RETURN = 3;
const LAST_DEFERRAL = 5;

const HOW_TO_REVISE = '\nTo answer, `propose` the whole brief again, with one more part, "revises", that holds';

/** Records a ruling on a proposal. The gatekeeper may rule only on its own batch, and the operator on any proposal. */
export function triage(change: Change, input: Input<'triage'>): string {
  const batch = change.context.caller === OPERATOR ? null : batchOf(change);
  const proposal = proposalWithId(change.state, input.id);
  const { id } = proposal;
  const { verdict, reason } = input;
  if (batch && (proposal.state !== 'ruling' || proposal.duty !== batch.id))
    throw new Refusal(
      'not-in-batch',
      `${id} is ${proposal.state}, and is not in your batch. Rule on the rest of your batch.`,
    );
  if ((verdict === 'merge') !== Boolean(input.with?.length))
    throw new Refusal(
      'merge-needs-others',
      'merge needs the other proposals in `with`, and no other verdict takes it.',
    );
  if (input.until !== undefined && verdict !== 'defer')
    throw new Refusal('conflicting-options', 'Only defer takes `until`.');
  if (verdict === 'approve' || verdict === 'merge') {
    approve(change, input, batch);
    return id;
  }
  reopen(change, proposal);
  const toOperator = (note: string): void => recordRuling(change, id, verdict, reason, { state: 'escalated', note });
  if (verdict === 'escalate') toOperator('the gatekeeper leaves it to the operator');
  else if (verdict === 'kill') {
    recordRuling(change, id, verdict, reason, { state: 'killed', note: '' });
    suggestPrinciple(change, id);
  } else if (verdict === 'defer') {
    const until = readUntil(change, proposal, input.until);
    if (batch && timesRuled(proposal, verdict) + 1 >= LAST_DEFERRAL) toOperator('it keeps being deferred');
    else recordRuling(change, id, verdict, reason, { state: 'deferred', note: `until ${untilText(until)}`, until });
  } else if (batch && timesRuled(proposal, verdict) + 1 >= LAST_RETURN) toOperator('it was returned for a third time');
  else recordRuling(change, id, verdict, reason, { state: 'returned', note: '' }, `${HOW_TO_REVISE} ${id}.`);
  return id;
}

export function proposalAnswered(change: Change, id: string, yes: boolean): void {
  triage(change, { id, verdict: yes ? 'approve' : 'kill', reason: `They said ${yes ? 'yes' : 'no'} when asked.` });
}

function batchOf(change: Change): Task {
  const task = openTaskOf(change.state, change.agent(change.context.caller));
  if (task?.duty?.kind === GATEKEEP) return task;
  throw new Refusal('wrong-duty', 'Only the gatekeeper rules on proposals. Make your case with `propose`.');
}

/** Withdraws a proposal's ticket when the operator overrules the approval. Refuses if the ticket has started. */
function reopen(change: Change, proposal: Proposal): void {
  if (isUndecided(proposal) || proposal.ticket === null) return;
  const ticket = ticketWithId(change.state, proposal.ticket);
  if (!isUnstarted(ticket))
    throw new Refusal(
      'ticket-started',
      `Work on ${proposal.id} has started as goal ${ticket.goal}. \`cancel ${ticket.goal}\` ends the work.`,
    );
  withdrawTicket(change, ticket, 'dropped', `the operator overruled ${proposal.id}`, proposal.id);
}

const TERMS = ['mitigations', 'stop', 'fallback'] as const;

/** Creates one ticket from one or more proposals. `batch` is the gatekeeper's task, or null for the operator. */
function approve(change: Change, input: Input<'triage'>, batch: Task | null): void {
  const named = [input.id, ...(input.with ?? [])].map((id) => proposalWithId(change.state, id));
  const absorbed = [...new Set(named.flatMap((proposal) => ticketToAbsorb(change, proposal, batch) ?? []))];
  const ids = [...new Set([...named.map(({ id }) => id), ...absorbed.flatMap(({ proposals }) => proposals)])];
  if (input.verdict === 'merge' && ids.length < 2)
    throw new Refusal('merge-needs-others', 'merge needs another proposal in `with`.');
  const proposals = ids.map((id) => proposalWithId(change.state, id));
  if (batch) requireApprovable(change, input, proposals);
  const record = ticketFor(change, input, proposals, absorbed, batch);
  change.emit({ type: 'ticket.created', record });
  for (const { id } of absorbed) change.emit({ type: 'ticket.moved', id, state: 'merged', note: `into ${record.id}` });
  const isMerge = ids.length > 1;
  for (const id of ids) {
    const others = isMerge ? `, with ${ids.filter((other) => other !== id).join(', ')}` : '';
    const to = {
      state: isMerge ? 'merged' : 'approved',
      note: `ticket ${record.id}${others}`,
      ticket: record.id,
    } as const;
    const more = `\nThe work will be a goal of its own, so do not do it yourself.${isMerge ? ' Your role will review it.' : ''}`;
    recordRuling(change, id, isMerge ? 'merge' : 'approve', input.reason, to, more);
  }
  if (batch) startAlone(change, record.id);
  else clearTicket(change, { id: record.id });
}

/**
 * Finds the role of a reviewer named in a brief. An unavailable role also matches, because
 * otherwise its review would be dropped without the operator's consent.
 */
export function reviewerNamed(rules: Pick<Context, 'roles' | 'unavailable'>, name: string): string | undefined {
  const words = `-${name.toLowerCase().replace(/[^a-z0-9]+/g, '-')}-`;
  const named = everyRole(rules)
    .map((role) => role.name)
    .filter((role) => role !== GATEKEEPER_ROLE && words.includes(`-${role.replaceAll('_', '-')}-`));
  return named.sort((a, b) => b.length - a.length)[0];
}

/** The proposal's unstarted ticket, if any, which the new merged ticket will replace. */
function ticketToAbsorb(change: Change, proposal: Proposal, batch: Task | null): Ticket | null {
  const { id, state } = proposal;
  const ticket = proposal.ticket === null ? null : ticketWithId(change.state, proposal.ticket);
  if (ticket && !isUnstarted(ticket))
    throw new Refusal(
      'ticket-started',
      `Proposal ${id} has started as goal ${ticket.goal}, so nothing can be merged into it. Defer your proposal until ${ticket.id} ends.`,
    );
  const isOperators = state === 'escalated' || proposal.rulings.at(-1)?.by === OPERATOR;
  if (batch && state !== 'ruling' && (isOperators || ticket?.clearance?.by === OPERATOR))
    throw new Refusal(
      'left-to-operator',
      `${id} is for the operator to decide, so you cannot merge it. Leave it out, or escalate.`,
    );
  if (batch && !ticket && !isUndecided(proposal))
    throw new Refusal('proposal-killed', `${id} was killed. Leave it out.`);
  return ticket;
}

function requireApprovable(change: Change, input: Input<'triage'>, proposals: Proposal[]): void {
  const obstacles = obstaclesTo(change.state, union(proposals.map(({ brief }) => brief)));
  if (obstacles.length > 0)
    throw new Refusal(
      'approval-blocked',
      `You cannot approve this now: ${obstacles.join('; ')}. Defer the proposal with \`until\` set to "clear", to wait until nothing blocks it. If it is urgent, escalate: only the operator makes an exception.`,
    );
  const missing = TERMS.filter((term) => input[term] === undefined);
  if (missing.length > 0)
    throw new Refusal('incomplete-ticket', `A ticket needs ${missing.join(', ')}. Call \`triage\` with them.`);
}

function ticketFor(
  change: Change,
  input: Input<'triage'>,
  proposals: Proposal[],
  absorbed: Ticket[],
  batch: Task | null,
): Ticket {
  const { context } = change;
  const role = input.role ?? absorbed[0]?.role ?? BOSS_ROLE;
  if (!context.roles.some(({ name, access }) => name === role && access !== 'read'))
    throw new Refusal(
      'wrong-access',
      `"${headline(role, 40)}" is not a planner or a writer role. Name one in \`role\`.`,
    );
  const asked = proposals.flatMap(({ brief }) => brief.reviewers.flatMap((name) => reviewerNamed(context, name) ?? []));
  // A ticket that merges several proposals is reviewed by each author's role, to confirm that each proposal was carried
  // out. If that role is not on the roster, the default reviewer is used.
  const authors = proposals.flatMap(({ author }) =>
    author.role && proposals.length > 1 ? (reviewerNamed(context, author.role) ?? context.routing.reviewer) : [],
  );
  const each = (line: (proposal: Proposal) => string): string[] =>
    proposals.map((proposal) => `${proposal.id}: ${line(proposal)}`);
  const term = (name: (typeof TERMS)[number], otherwise: string): string =>
    [...new Set([input[name] ?? [], ...absorbed.map((ticket) => ticket[name])].flat())].join('\n') || otherwise;
  return {
    ...union(proposals.map(({ brief }) => brief)),
    id: `k${change.state.docket.counters.ticket + 1}`,
    at: context.at,
    state: 'ready',
    note: '',
    title: headline(proposals.map(({ brief }) => brief.title).join(' + '), 160),
    proposals: proposals.map(({ id }) => id),
    reason: input.reason,
    criteria: [
      ...new Set([
        ...each(({ brief }) => `${brief.change} (measured by: ${brief.measurement})`),
        ...absorbed.flatMap(({ criteria }) => criteria),
        ...(input.criteria ?? []),
      ]),
    ],
    reviewers: [...new Set([...authors, ...asked])],
    risks: each(({ brief }) => brief.risks),
    mitigations: term('mitigations', each(({ brief }) => brief.rollout).join('\n')),
    stop: term('stop', "The proposal's evidence proves wrong, or the work is far larger than it says."),
    fallback: term('fallback', 'Leave the code as it was, and report what you found.'),
    role,
    commit: batch?.origin?.commit ?? null,
    clearance: null,
    goal: null,
  };
}

import { type Change, type Context, everyRole } from '../../../kernel/index.ts';
import { OPERATOR } from '../../../protocol/agent.ts';
import type { Input } from '../../../protocol/commands.ts';
import { Refusal } from '../../../protocol/refusal.ts';
import { BOSS_ROLE } from '../../../protocol/role.ts';
import type { Task } from '../../../protocol/task.ts';
import { headline } from '../../../protocol/text.ts';
import { GATEKEEPER_ROLE, isUndecided, type Proposal } from '../records/proposal.ts';
import { isUnstarted, type Ticket } from '../records/ticket.ts';
import { obstaclesTo } from './conditions.ts';
import { decree } from './moves.ts';
import { proposalWithId, ticketWithId } from './queries.ts';
import { union } from './scope.ts';
import { clearTicket, startAlone } from './tickets.ts';

const TERMS = ['mitigations', 'stop', 'fallback'] as const;

/** Makes one ticket of one proposal, or of several. `batch` is the gatekeeper's task, and null for the operator. */
export function approve(change: Change, input: Input<'triage'>, batch: Task | null): void {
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
    decree(change, id, isMerge ? 'merge' : 'approve', input.reason, to, more);
  }
  if (batch) startAlone(change, record.id);
  else clearTicket(change, { id: record.id });
}

/** The role that a brief means by a reviewer's name. One that is out of service is a gate too, which only the operator waives. */
export function reviewerNamed(rules: Pick<Context, 'roles' | 'benched'>, name: string): string | undefined {
  const words = `-${name.toLowerCase().replace(/[^a-z0-9]+/g, '-')}-`;
  const named = everyRole(rules)
    .map((role) => role.name)
    .filter((role) => role !== GATEKEEPER_ROLE && words.includes(`-${role.replaceAll('_', '-')}-`));
  return named.sort((a, b) => b.length - a.length)[0];
}

/** A proposal can join a ticket that has not started, which then gives way to the new one. */
function ticketToAbsorb(change: Change, proposal: Proposal, batch: Task | null): Ticket | null {
  const { id, state } = proposal;
  const ticket = proposal.ticket === null ? null : ticketWithId(change.state, proposal.ticket);
  if (ticket && !isUnstarted(ticket))
    throw new Refusal(
      'ticket-started',
      `${id} has started as ${ticket.goal}, so nothing can join it. Defer until ${ticket.id} instead.`,
    );
  const isOperators = state === 'escalated' || proposal.rulings.at(-1)?.by === OPERATOR;
  if (batch && state !== 'ruling' && (isOperators || ticket?.clearance?.by === OPERATOR))
    throw new Refusal(
      'left-to-operator',
      `${id} is in the operator's hands, so you cannot merge it. Leave it out, or escalate.`,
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
      `You cannot approve this now: ${obstacles.join('; ')}. Defer it until clear. If it cannot wait, escalate: only the operator makes an exception.`,
    );
  const missing = TERMS.filter((term) => input[term] === undefined);
  if (missing.length > 0)
    throw new Refusal('incomplete-ticket', `A ticket needs ${missing.join(', ')}. Rule again with them.`);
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
      `"${headline(role, 40)}" is no role that plans or writes. Name one that does in \`role\`.`,
    );
  const asked = proposals.flatMap(({ brief }) => brief.reviewers.flatMap((name) => reviewerNamed(context, name) ?? []));
  // No author builds the ticket, so each must see that their part survived. A specialist's role ends with it.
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
    stop: term('stop', 'The evidence proves wrong, or the work is far larger than the brief says.'),
    fallback: term('fallback', 'Leave the code as it was, and report what you found.'),
    role,
    commit: batch?.origin?.commit ?? null,
    clearance: null,
    goal: null,
  };
}

import {
  type Change,
  type Context,
  dutyAllows,
  dutyKind,
  openTaskOf,
  startReader,
  tell,
  whyNoDuty,
} from '../../../kernel/index.ts';
import { OPERATOR } from '../../../protocol/agent.ts';
import type { Input } from '../../../protocol/commands.ts';
import { Refusal } from '../../../protocol/refusal.ts';
import type { State } from '../../../protocol/state.ts';
import type { Origin } from '../../../protocol/task.ts';
import { readBrief } from '../records/read-brief.ts';
import {
  type Brief,
  GATEKEEP,
  GATEKEEPER_ROLE,
  isUndecided,
  type Proposal,
  REVISE,
  type RulingVerdict,
} from '../records.ts';
import { authorOf, precedentsFor, proposalWithId, ticketWithId } from './queries.ts';
import { batchText, revisionText } from './texts.ts';

/** Limits on open proposals. Judging each costs money, and a looping agent could file endlessly. */
const MAX_OPEN = 200;
const MAX_OPEN_BY_AN_AGENT = 10;

export function propose(change: Change, input: Input<'propose'>): string {
  const { caller, at } = change.context;
  const agent = caller === OPERATOR ? null : change.agent(caller);
  const duty = agent && openTaskOf(change.state, agent)?.duty;
  if (duty && !dutyAllows({ duty: duty.kind }, { name: 'propose' }))
    throw new Refusal('duty-forbids', 'Your current task does not allow proposals. Put the idea in your result.');
  const { brief, revises } = readBrief(input.brief);
  const revised = duty?.kind === REVISE ? duty.ref : revises;
  if (revised) return revise(change, revised, brief);

  const open = change.state.docket.proposals.filter(isUndecided);
  const own = open.filter(({ author }) => author.key === (agent?.key ?? null));
  // Repeating the same call, as may happen after a crash, does not file a second proposal.
  const twin = own.find((other) => JSON.stringify(other.brief) === JSON.stringify(brief));
  if (twin) return twin.id;
  if (open.length >= MAX_OPEN || (agent && own.length >= MAX_OPEN_BY_AN_AGENT))
    throw new Refusal(
      'proposal-limit',
      open.length >= MAX_OPEN
        ? `${MAX_OPEN} proposals are open, which is the limit. Try again once some have been decided.`
        : `You have ${MAX_OPEN_BY_AN_AGENT} open proposals, which is the limit. Put other ideas in your result.`,
    );
  const id = `p${change.state.docket.counters.proposal + 1}`;
  if (agent) dutyKind(agent)?.acting?.(change, `proposed ${id}: ${brief.title}`);
  const author = { name: caller, key: agent?.key ?? null, role: agent?.role ?? null };
  const standing = { state: 'waiting' as const, note: '', until: null, duty: null, ticket: null };
  change.emit({ type: 'proposal.filed', record: { id, at, since: at, author, brief, rulings: [], ...standing } });
  return id;
}

function revise(change: Change, id: string, brief: Brief): string {
  const { caller } = change.context;
  const { state, author, duty } = proposalWithId(change.state, id);
  if (state !== 'returned')
    throw new Refusal(
      'proposal-not-returned',
      `${id} is ${state}, and only a returned proposal can be revised. You get mail when it is ruled on.`,
    );
  const agent = caller === OPERATOR ? null : change.agent(caller);
  if (agent && agent.key !== author.key && (duty === null || agent.task !== duty))
    throw new Refusal(
      'not-author',
      `${id} is not yours to revise. Leave "revises" out to file a proposal of your own.`,
    );
  change.emit({ type: 'proposal.revised', id, brief });
  move(change, id, { state: 'waiting', note: `revised by ${caller}` });
  return id;
}

/** The maximum number of proposals per gatekeeper agent. With more, it would only skim them. */
const MAX_BATCH = 10;

/** When the gatekeeper should next judge proposals. Infinity if none is waiting, or if it is judging some now. */
export function batchDue({ docket, down }: State, { config }: Pick<Context, 'config'>): number {
  const waiting = docket.proposals.filter(({ state }) => state === 'waiting');
  if (down || docket.proposals.some(({ state }) => state === 'ruling')) return Infinity;
  const gathering = waiting.length >= MAX_BATCH ? 0 : config.gatekeeper.batchSeconds * 1000;
  return Math.min(...waiting.map(({ since }) => since)) + gathering;
}

export function startBatch(change: Change, input: { origin: Origin | null; principles: string }): void {
  if (batchDue(change.state, change.context) > change.context.at) return;
  const batch = change.state.docket.proposals
    .filter(({ state }) => state === 'waiting')
    .sort((a, b) => a.since - b.since)
    .slice(0, MAX_BATCH);
  const obstacle = whyNoDuty(change.state, change.context, GATEKEEPER_ROLE, { asked: false });
  if (obstacle) {
    for (const { id } of batch) escalate(change, id, `no gatekeeper can run, as ${obstacle}`);
    return;
  }
  // Force read-only access. With `plan` access the gatekeeper could start work that it approves.
  const duty = startReader(change, GATEKEEPER_ROLE, {
    text: batchText(change.state, batch, input.principles),
    origin: input.origin,
    duty: { kind: GATEKEEP, ref: null, asked: false },
  });
  for (const { id } of batch) move(change, id, { state: 'ruling', note: '', duty });
}

export function batchFaulted(change: Change, { reason }: { reason: string }): void {
  for (const { id } of change.state.docket.proposals.filter(({ state }) => state === 'waiting'))
    escalate(change, id, `no gatekeeper can run: ${reason.replace(/\.$/, '')}`);
}

/** Starts a read-only agent in the author's role, to revise a proposal whose author has stopped. */
export function startRevision(change: Change, proposal: Proposal): void {
  const { id, author } = proposal;
  const role = author.role ?? '';
  const obstacle = whyNoDuty(change.state, change.context, role, { asked: false });
  if (obstacle) {
    escalate(change, id, `it was returned, and nobody can revise it, as ${obstacle}`);
    return;
  }
  const order = { text: revisionText(proposal), duty: { kind: REVISE, ref: id, asked: false } };
  const duty = startReader(change, role, order);
  move(change, id, { state: 'returned', note: `${duty} revises it`, duty });
}

type StatusChange = Pick<Proposal, 'state' | 'note'> & Partial<Pick<Proposal, 'until' | 'duty' | 'ticket'>>;

export function move(change: Change, id: string, to: StatusChange): void {
  change.emit({ type: 'proposal.moved', id, standing: { until: null, duty: null, ticket: null, ...to } });
}

/** Records the caller's ruling, updates the proposal, and mails its author. `more` is added only to that mail. */
export function recordRuling(
  change: Change,
  id: string,
  verdict: RulingVerdict,
  reason: string,
  to: StatusChange,
  more = '',
): void {
  const { at, caller: by } = change.context;
  const proposal = proposalWithId(change.state, id);
  // Proposals merged into the same ticket were ruled on just now, so they are not cited as precedents.
  const merged = to.ticket ? ticketWithId(change.state, to.ticket).proposals : [];
  const cites = precedentsFor(change.state, proposal)
    .map((precedent) => precedent.proposal)
    .filter((other) => !merged.includes(other));
  change.emit({ type: 'proposal.ruled', id, ruling: { at, by, verdict, reason, cites } });
  move(change, id, to);
  const who = by === OPERATOR ? 'The operator' : 'The gatekeeper';
  const like = cites.length > 0 ? `\nSimilar earlier rulings: ${cites.join(', ')}.` : '';
  tellAuthor(change, id, `${who}'s reason: ${reason}${like}${more}`);
}

export function escalate(change: Change, id: string, why: string): void {
  move(change, id, { state: 'escalated', note: why });
  tellAuthor(change, id, 'The operator will decide.');
}

/**
 * Mails a proposal's status to its author. If the author has stopped, also tells the operator, unless the operator is
 * about to be asked anyway or an agent is about to revise the proposal.
 */
export function tellAuthor(change: Change, id: string, more: string): void {
  const proposal = proposalWithId(change.state, id);
  const { state, note, brief, author } = proposal;
  const text = `Proposal ${id} "${brief.title}" is ${state}${note && `: ${note}`}.\n${more}`;
  if (authorOf(change.state, proposal)) tell(change, author.name, text);
  const isTakenUp = state === 'returned' || (proposal.ticket !== null && !change.context.config.gatekeeper.startAlone);
  const isNews = state !== 'escalated' && (author.key === null || !(isListening(change.state, proposal) || isTakenUp));
  if (isNews && change.context.caller !== OPERATOR) tell(change, OPERATOR, text);
}

export function isListening(state: State, proposal: Proposal): boolean {
  return proposal.author.key === null || authorOf(state, proposal)?.stopped === null;
}

import { type Change, tell } from '../../../kernel/index.ts';
import { OPERATOR } from '../../../protocol/agent.ts';
import type { State } from '../../../protocol/state.ts';
import type { Proposal, RulingVerdict } from '../records/proposal.ts';
import { precedentsFor } from './precedents.ts';
import { authorOf, proposalWithId, ticketWithId } from './queries.ts';

type Move = Pick<Proposal, 'state' | 'note'> & Partial<Pick<Proposal, 'until' | 'duty' | 'ticket'>>;

export function move(change: Change, id: string, to: Move): void {
  change.emit({ type: 'proposal.moved', id, standing: { until: null, duty: null, ticket: null, ...to } });
}

/** Records the caller's ruling, moves the proposal, and tells its author. `more` is for the author alone. */
export function decree(change: Change, id: string, verdict: RulingVerdict, reason: string, to: Move, more = ''): void {
  const { at, caller: by } = change.context;
  const proposal = proposalWithId(change.state, id);
  // Those that it is merged with have only just been ruled on, and are no precedent.
  const fellows = to.ticket ? ticketWithId(change.state, to.ticket).proposals : [];
  const cites = precedentsFor(change.state, proposal)
    .map((precedent) => precedent.proposal)
    .filter((other) => !fellows.includes(other));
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
 * An author that has stopped finds the mail if it goes on. Since it may never do so, the operator hears in its place,
 * unless a decision or a revision is about to take the matter up.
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

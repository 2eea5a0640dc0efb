import { type Change, dutyAllows, dutyKind, openTaskOf } from '../../../kernel/index.ts';
import { OPERATOR } from '../../../protocol/agent.ts';
import type { Input } from '../../../protocol/commands.ts';
import { Refusal } from '../../../protocol/refusal.ts';
import type { Brief } from '../records/brief.ts';
import { isUndecided, REVISE } from '../records/proposal.ts';
import { readBrief } from '../records/read-brief.ts';
import { move } from './moves.ts';
import { proposalWithId } from './queries.ts';

/** Each is ruled on by a model, so one agent in a loop must not fill the docket. */
const MAX_OPEN = 200;
const MAX_OPEN_BY_AN_AGENT = 10;

/** Files a proposal, or revises one that was returned. Gives its id. */
export function propose(change: Change, input: Input<'propose'>): string {
  const { caller, at } = change.context;
  const agent = caller === OPERATOR ? null : change.agent(caller);
  const duty = agent && openTaskOf(change.state, agent)?.duty;
  if (duty && !dutyAllows({ duty: duty.kind }, { name: 'propose' }))
    throw new Refusal('duty-forbids', 'An agent on your duty files no proposal. Put it in your result.');
  const { brief, revises } = readBrief(input.brief);
  const revised = duty?.kind === REVISE ? duty.ref : revises;
  if (revised) return revise(change, revised, brief);

  const open = change.state.docket.proposals.filter(isUndecided);
  const own = open.filter(({ author }) => author.key === (agent?.key ?? null));
  // A call that is repeated, as after a crash, files nothing new.
  const twin = own.find((other) => JSON.stringify(other.brief) === JSON.stringify(brief));
  if (twin) return twin.id;
  if (open.length >= MAX_OPEN || (agent && own.length >= MAX_OPEN_BY_AN_AGENT))
    throw new Refusal(
      'proposal-limit',
      open.length >= MAX_OPEN
        ? `${MAX_OPEN} proposals are open, which is the limit. Keep the brief until some have been ruled on.`
        : `You have ${MAX_OPEN_BY_AN_AGENT} open proposals, which is the limit. Put the rest in your result.`,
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
      `${id} is ${state}, and only a returned proposal can be revised. Its ruling comes as mail.`,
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

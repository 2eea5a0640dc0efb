import { type Change, openTaskOf } from '../../../kernel/index.ts';
import { OPERATOR } from '../../../protocol/agent.ts';
import type { Input } from '../../../protocol/commands.ts';
import { Refusal } from '../../../protocol/refusal.ts';
import type { Task } from '../../../protocol/task.ts';
import { GATEKEEP, isUndecided, type Proposal } from '../records/proposal.ts';
import { isUnstarted } from '../records/ticket.ts';
import { approve } from './approve.ts';
import { readUntil, untilText } from './deferral.ts';
import { decree } from './moves.ts';
import { suggestPrinciple } from './precedents.ts';
import { proposalWithId, ticketWithId, timesRuled } from './queries.ts';
import { withdrawTicket } from './tickets.ts';

/** The return, and the deferral, that goes to the operator instead. */
const LAST_RETURN = 3;
const LAST_DEFERRAL = 5;

const HOW_TO_REVISE = '\nTo answer, `propose` the whole brief again, with one more part, "revises", that holds';

/** The gatekeeper's ruling on a proposal in its batch, or the operator's on any. Gives the proposal's id. */
export function triage(change: Change, input: Input<'triage'>): string {
  const batch = change.context.caller === OPERATOR ? null : batchOf(change);
  const proposal = proposalWithId(change.state, input.id);
  const { id } = proposal;
  const { verdict, reason } = input;
  if (batch && (proposal.state !== 'ruling' || proposal.duty !== batch.id))
    throw new Refusal(
      'not-in-batch',
      `${id} is ${proposal.state}, and not before you. Rule on the rest of your batch.`,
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
  const toOperator = (note: string): void => decree(change, id, verdict, reason, { state: 'escalated', note });
  if (verdict === 'escalate') toOperator('the gatekeeper leaves it to the operator');
  else if (verdict === 'kill') {
    decree(change, id, verdict, reason, { state: 'killed', note: '' });
    suggestPrinciple(change, id);
  } else if (verdict === 'defer') {
    const until = readUntil(change, proposal, input.until);
    if (batch && timesRuled(proposal, verdict) + 1 >= LAST_DEFERRAL) toOperator('it keeps being deferred');
    else decree(change, id, verdict, reason, { state: 'deferred', note: `until ${untilText(until)}`, until });
  } else if (batch && timesRuled(proposal, verdict) + 1 >= LAST_RETURN) toOperator('it was returned for a third time');
  else decree(change, id, verdict, reason, { state: 'returned', note: '' }, `${HOW_TO_REVISE} ${id}.`);
  return id;
}

/** The operator's answer to a proposal that was put to them. */
export function proposalAnswered(change: Change, id: string, yes: boolean): void {
  triage(change, { id, verdict: yes ? 'approve' : 'kill', reason: `They said ${yes ? 'yes' : 'no'} when asked.` });
}

function batchOf(change: Change): Task {
  const task = openTaskOf(change.state, change.agent(change.context.caller));
  if (task?.duty?.kind === GATEKEEP) return task;
  throw new Refusal('wrong-duty', 'Only the gatekeeper rules on proposals. Make your case with `propose`.');
}

/** The operator may overrule an approval until its ticket has started. */
function reopen(change: Change, proposal: Proposal): void {
  if (isUndecided(proposal) || proposal.ticket === null) return;
  const ticket = ticketWithId(change.state, proposal.ticket);
  if (!isUnstarted(ticket))
    throw new Refusal(
      'ticket-started',
      `${proposal.id} has started as ${ticket.goal}. \`cancel ${ticket.goal}\` ends the work.`,
    );
  withdrawTicket(change, ticket, 'dropped', `the operator overruled ${proposal.id}`, proposal.id);
}

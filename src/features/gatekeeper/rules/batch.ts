import { type Change, type Context, startReader, whyNoDuty } from '../../../kernel/index.ts';
import type { State } from '../../../protocol/state.ts';
import type { Origin } from '../../../protocol/task.ts';
import { GATEKEEP, GATEKEEPER_ROLE, type Proposal, REVISE } from '../records/proposal.ts';
import { escalate, move } from './moves.ts';
import { batchText, revisionText } from './texts.ts';

/** More would not all be read with care. */
const MAX_BATCH = 10;

/** When the next batch is due. Infinity while none waits, or while one is being ruled on. */
export function batchDue({ docket, down }: State, { config }: Pick<Context, 'config'>): number {
  const waiting = docket.proposals.filter(({ state }) => state === 'waiting');
  if (down || docket.proposals.some(({ state }) => state === 'ruling')) return Number.POSITIVE_INFINITY;
  const gathering = waiting.length >= MAX_BATCH ? 0 : config.gatekeeper.batchSeconds * 1000;
  return Math.min(...waiting.map(({ since }) => since)) + gathering;
}

/** A runner has looked at the world. Starts a gatekeeper on the proposals that have waited longest. */
export function startBatch(change: Change, input: { origin: Origin | null; principles: string }): void {
  if (batchDue(change.state, change.context) > change.context.at) return;
  const batch = change.state.docket.proposals
    .filter(({ state }) => state === 'waiting')
    .sort((a, b) => a.since - b.since)
    .slice(0, MAX_BATCH);
  const hindrance = whyNoDuty(change.state, change.context, GATEKEEPER_ROLE, { asked: false });
  if (hindrance) {
    for (const { id } of batch) escalate(change, id, `no gatekeeper can run, as ${hindrance}`);
    return;
  }
  // A reader, whatever a project's own file for the role says: one that planned could start what it approves.
  const duty = startReader(change, GATEKEEPER_ROLE, {
    text: batchText(change.state, batch, input.principles),
    origin: input.origin,
    duty: { kind: GATEKEEP, ref: null, asked: false },
  });
  for (const { id } of batch) move(change, id, { state: 'ruling', note: '', duty });
}

/** What the gatekeeper must be told could not be found out, so the operator rules. */
export function batchFaulted(change: Change, { reason }: { reason: string }): void {
  for (const { id } of change.state.docket.proposals.filter(({ state }) => state === 'waiting'))
    escalate(change, id, `no gatekeeper can run: ${reason.replace(/\.$/, '')}`);
}

/** Most authors have finished by the time of the ruling, so a reader in their role answers for them. */
export function startRevision(change: Change, proposal: Proposal): void {
  const { id, author } = proposal;
  const role = author.role ?? '';
  const hindrance = whyNoDuty(change.state, change.context, role, { asked: false });
  if (hindrance) {
    escalate(change, id, `it was returned, and nobody can revise it, as ${hindrance}`);
    return;
  }
  const order = { text: revisionText(proposal), duty: { kind: REVISE, ref: id, asked: false } };
  const duty = startReader(change, role, order);
  move(change, id, { state: 'returned', note: `${duty} revises it`, duty });
}

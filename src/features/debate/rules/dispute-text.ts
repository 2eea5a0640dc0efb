import { labelled, paragraphs, quoted } from '../../../kernel/index.ts';
import type { Dispute, Ruling, Side } from '../records/dispute.ts';
import { attackText } from './attack-text.ts';

export function sideText({ agent, role, case: stated, absence }: Side): string {
  const title = `## The case of ${agent} (${role})`;
  if (!stated) return `${title}\n${absence ? `None was stated: ${absence}` : 'Not stated yet.'}`;
  const unfound = stated.places.filter(({ found }) => !found).map(({ place }) => place);
  const parts = labelled({
    Proposal: stated.proposal,
    Evidence: stated.evidence,
    Cost: stated.cost,
    Reversibility: stated.reversibility,
    'Blast radius': stated.blastRadius,
    Testability: stated.testability,
    ...(unfound.length > 0 && { 'Cited, but not in its files': unfound.join(', ') }),
  });
  return `${title}\n${parts}`;
}

export function rulingLine({ by, winner }: Ruling): string {
  return `${by} rules for ${winner ?? 'a third way'}`;
}

/** The rulings so far and the attack between them, in order. */
export function rulingsText({ rulings, attack }: Dispute): string {
  const [first, ...later] = rulings.map((ruling) => `## ${rulingLine(ruling)}\n${quoted(ruling.reason)}`);
  return paragraphs(first, attack && `## Challenged: ${attack.outcome}\n${attackText(attack)}`, ...later);
}

/** Where it stands, in a few words. */
export function disputeLine({ stage, sides, arbiter, rulings, attack, remark }: Dispute): string {
  const ruling = rulings.at(-1);
  if (stage === 'stating') return `waits for the case of ${sides[1].agent}`;
  if (stage === 'ruling') return `waits for ${arbiter?.agent} to rule`;
  if (stage === 'challenging') return 'waits for the challenge of its ruling';
  if (stage === 'unresolved' || !ruling) return `is unresolved, because ${remark}`;
  const settled = `is settled: ${rulingLine(ruling)}`;
  if (remark) return `${settled}. That was not challenged, because ${remark}`;
  if (rulings.length > 1) return `${settled}. That replaces the first ruling, and is final`;
  return attack?.outcome === 'modified' ? `${settled}, with the challenger's changes` : settled;
}

export function headingOf(dispute: Dispute): string {
  const [one, other] = dispute.sides;
  return `Dispute ${dispute.id}, between ${one.agent} and ${other.agent}, ${disputeLine(dispute)}.`;
}

export function disputeText(dispute: Dispute): string {
  return paragraphs(headingOf(dispute), ...dispute.sides.map(sideText), rulingsText(dispute));
}

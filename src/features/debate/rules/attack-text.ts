import { labelled, paragraphs, quoted } from '../../../kernel/index.ts';
import type { Attack } from '../records/challenge.ts';

export function attackText(attack: Attack): string {
  return labelled({
    Why: attack.reason,
    'Strongest alternative': attack.alternative,
    'Hidden assumptions': attack.assumptions,
    Evidence: attack.evidence,
    'Missed cases': attack.missedCases,
    'Downstream effects': attack.downstream,
  });
}

/** The outcome comes first, and then the side that is to be followed. */
export function bothSides(attack: Attack, author: string, claim: string): string {
  const against = `## The challenger's side\n${attackText(attack)}`;
  const own = (title: string): string => `## ${title}\n${quoted(claim)}`;
  if (attack.outcome === 'overturned')
    return paragraphs('Challenged, and OVERTURNED.', against, own(`What ${author} had said`));
  const lead =
    attack.outcome === 'modified'
      ? "Challenged, and MODIFIED: it stands only with the challenger's changes."
      : 'Challenged, and it survived.';
  return paragraphs(lead, own(`What ${author} says`), against);
}

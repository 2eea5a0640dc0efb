import { Refusal } from '../../../protocol/refusal.ts';
import type { Case } from '../records/dispute.ts';

/** Two cases and a ruling then fit one page of mail. */
const MAX_CASE_CHARACTERS = 6000;

const PARTS = ['Proposal', 'Evidence', 'Cost', 'Reversibility', 'Blast radius', 'Testability'];

/** A part's name as a label or a heading, however it is dressed. */
const LABEL =
  /^[-#*_\d.) \t]{0,10}(proposal|evidence|cost|reversibility|blast[ _-]?radius|testability)[*_ \t]{0,6}(?::[*_]{0,3}|\r?$)/gim;

const PLACE = /(?<![^\s`'"(,;])([^\s`'",;:()][^\s`'",;:]*)(?::|#L)(\d+)/g;

export const CASE_FORM =
  'Give `case` as six labelled lines:\nProposal: what you would do\nEvidence: each point with its file:line\n' +
  'Cost: the work that it takes\nReversibility: how it would be undone\nBlast radius: what else it touches\n' +
  'Testability: what would show that it works';

/** The `file:line` references in a text. */
export function placesIn(text: string): { place: string; file: string; line: number }[] {
  return [...text.slice(0, MAX_CASE_CHARACTERS).matchAll(PLACE)].map(([place, file = '', line]) => ({
    place,
    file,
    line: Number(line),
  }));
}

/** `found` are the places in the text that the party's own files have. */
export function readCase(text: string, found: string[]): Case {
  if (text.length > MAX_CASE_CHARACTERS)
    throw new Refusal(
      'too-large',
      `A case has ${MAX_CASE_CHARACTERS} characters at most, and yours has ${text.length}. Shorten it.`,
    );
  const key = (label: string): string => label.toLowerCase().replace(/[^a-z]/g, '');
  const labels = [...text.matchAll(LABEL)];
  const part = (name: string): string =>
    labels
      .flatMap(({ 0: whole, 1: label = '', index }, at) =>
        key(label) === key(name) ? text.slice(index + whole.length, labels[at + 1]?.index).trim() : [],
      )
      .join('\n')
      .trim();
  const missing = PARTS.filter((name) => part(name) === '');
  if (missing.length > 0)
    throw new Refusal(
      'incomplete-case',
      `${labels.length > 0 ? `Your case lacks: ${missing.join(', ')}. ` : ''}${CASE_FORM}`,
    );
  const cited = [...new Set(placesIn(part('Evidence')).map(({ place }) => place))];
  if (!cited.some((place) => found.includes(place)))
    throw new Refusal(
      'no-evidence',
      `Your evidence must cite a line that is in your files, as in src/app.ts:12.${cited.length > 0 ? ` There is no ${cited.join(' or ')}.` : ''}`,
    );
  return {
    proposal: part('Proposal'),
    evidence: part('Evidence'),
    cost: part('Cost'),
    reversibility: part('Reversibility'),
    blastRadius: part('Blast radius'),
    testability: part('Testability'),
    places: cited.map((place) => ({ place, found: found.includes(place) })),
  };
}

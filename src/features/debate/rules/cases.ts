import { labelled, listed, paragraphs, quoted, standingsOf, withCaveats } from '../../../kernel/index.ts';
import { Refusal } from '../../../protocol/refusal.ts';
import type { State } from '../../../protocol/state.ts';
import { count, headline } from '../../../protocol/text.ts';
import type { Case, Dispute, DisputeRuling, Side } from '../records.ts';
import { attackText } from './challenges.ts';

/** The size limit of one side's argument. Both sides' arguments and a ruling must fit on one page of mail. */
const MAX_CASE_CHARACTERS = 6000;

const PARTS = ['Proposal', 'Evidence', 'Cost', 'Reversibility', 'Blast radius', 'Testability'];

const LABEL =
  /^[-#*_\d.) \t]{0,10}(proposal|evidence|cost|reversibility|blast[ _-]?radius|testability)[*_ \t]{0,6}(?::[*_]{0,3}|\r?$)/gim;

const PLACE = /(?<![^\s`'"(,;])([^\s`'",;:()][^\s`'",;:]*)(?::|#L)(\d+)/g;

export const CASE_FORM =
  'Give `case` as six labelled lines:\nProposal: what you would do\nEvidence: each point with its file:line\n' +
  'Cost: the work that it takes\nReversibility: how it would be undone\nBlast radius: what else it touches\n' +
  'Testability: what would show that it works';

export function placesIn(text: string): { place: string; file: string; line: number }[] {
  return [...text.slice(0, MAX_CASE_CHARACTERS).matchAll(PLACE)].map(([place, file = '', line]) => ({
    place,
    file,
    line: Number(line),
  }));
}

/** Parses an agent's case. `found` lists the cited `file:line` references that exist in the agent's files. */
export function readCase(text: string, found: string[]): Case {
  if (text.length > MAX_CASE_CHARACTERS)
    throw new Refusal(
      'too-large',
      `Your \`case\` may have ${MAX_CASE_CHARACTERS} characters at most, and it has ${text.length}. Shorten it.`,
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

export function rulingLine({ by, winner }: DisputeRuling): string {
  return `${by} rules for ${winner ?? 'a third option'}`;
}

export function rulingsText({ rulings, attack }: Dispute): string {
  const [first, ...later] = rulings.map((ruling) => `## ${rulingLine(ruling)}\n${quoted(ruling.reason)}`);
  return paragraphs(first, attack && `## Challenged: ${attack.outcome}\n${attackText(attack)}`, ...later);
}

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

export function hearingText(state: State, { sides }: Dispute): string {
  return paragraphs(...sides.flatMap((side) => [sideText(side), workText(state, side)]));
}

export function requestText(state: State, dispute: Dispute): string {
  const { id, sides, attack } = dispute;
  const between = `the dispute ${id}, between ${sides[0].agent} and ${sides[1].agent}`;
  const roles = sides.map(({ role }) => ({ name: role }));
  const records = standingsOf(state, roles)
    .filter(({ role }) => roles.some(({ name }) => name === role))
    .map(
      ({ role, weight, confirmed, partial, refuted }) =>
        `${role}: weight ${weight.toFixed(2)}, on ${count(confirmed + partial + refuted, 'verdict')}`,
    );
  return paragraphs(
    attack
      ? `Rule again on ${between}: a challenger overturned the first ruling. Call the \`rule\` tool, and answer the objections in your reason. This ruling is final.`
      : `Rule on ${between}. Both agents are waiting. Read the lines that they cite, and call the \`rule\` tool. Another agent will then look for flaws in your reason.`,
    hearingText(state, dispute),
    listed('Trust, which is information only and no reason for a ruling', records),
    rulingsText(dispute),
  );
}

/** Text that tells the dispute's judge how to see an agent's work: its diff, or its last result if it gave no case. */
function workText(state: State, side: Side): string | null {
  const task = state.tasks.findLast(({ agent }) => agent === side.agent);
  if (task?.access === 'write' && side.case) return `\`diff ${task.id}\` shows its changes, which your files may lack.`;
  const said = !side.case && (task?.review?.notes || task?.closing?.summary);
  return task && said ? `Its last result, in ${task.id}: ${withCaveats(state, task, headline(said, 3000))}` : null;
}

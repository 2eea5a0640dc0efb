import { type Change, openDecision } from '../../../kernel/index.ts';
import { OPERATOR } from '../../../protocol/agent.ts';
import type { State } from '../../../protocol/state.ts';
import { headline } from '../../../protocol/text.ts';
import type { Precedent, Proposal } from '../records/proposal.ts';
import { gistOf } from './overlaps.ts';
import { shared } from './scope.ts';
import { ALIKE, likeness } from './wording.ts';

const CITED = 3;

/** So many similar kills are a pattern. */
const KILLS_FOR_A_PRINCIPLE = 3;

/** The earlier rulings most like a proposal. The operator's come first, since they outrank the gatekeeper's. */
export function precedentsFor({ docket }: State, { id, brief }: Proposal): Precedent[] {
  return docket.precedents
    .filter(({ proposal, ruling }) => proposal !== id && ruling.verdict !== 'escalate')
    .toReversed()
    .map((precedent) => ({
      precedent,
      score: likeness(gistOf(brief), gistOf(precedent)) + (shared(brief, precedent).length > 0 ? ALIKE : 0),
    }))
    .filter(({ score }) => score >= ALIKE)
    .map(({ precedent, score }) => ({ precedent, score: score + (precedent.ruling.by === OPERATOR ? 1 : 0) }))
    .sort((a, b) => b.score - a.score)
    .slice(0, CITED)
    .map(({ precedent }) => precedent);
}

export function precedentText({ proposal, title, ruling, overrode }: Precedent): string {
  const who = ruling.by === OPERATOR ? 'the operator' : 'the gatekeeper';
  return `${proposal} "${title}": ${ruling.verdict} by ${who}${overrode ? `, overruling ${overrode}` : ''}. ${ruling.reason}`;
}

/** After a kill. One file in common is not enough: the work or the reason must be alike too. */
export function suggestPrinciple(change: Change, id: string): void {
  const kills = change.state.docket.precedents.filter(
    ({ ruling, suggested }) => ruling.verdict === 'kill' && !suggested,
  );
  const last = kills.find(({ proposal }) => proposal === id);
  if (!last) return;
  const alike = kills.filter((other) => {
    const work = likeness(gistOf(last), gistOf(other)) + (shared(last, other).length > 0 ? ALIKE / 2 : 0);
    return (
      other === last ||
      work >= ALIKE ||
      (work >= ALIKE / 2 && likeness(last.ruling.reason, other.ruling.reason) >= ALIKE)
    );
  });
  if (alike.length < KILLS_FOR_A_PRINCIPLE) return;
  const proposals = alike.map(({ proposal }) => proposal);
  const examples = alike.slice(-KILLS_FOR_A_PRINCIPLE).map(({ title }) => `"${headline(title, 60)}"`);
  const principle = `Decline work such as ${examples.join(', ')}. ${last.ruling.reason}`;
  change.emit({ type: 'principle.suggested', proposals });
  openDecision(change, {
    subject: { type: 'principle', principle },
    agent: null,
    text: `${proposals.join(', ')} were alike, and all killed. Adopt this as a principle? ${principle}`,
    detail: `${alike.map(precedentText).join('\n')}\n\n"yes" adds it to .nexus/agent-memory/principles.md, where you can reword it.`,
  });
}

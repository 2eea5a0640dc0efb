import { type Change, keepAsking, type Question } from '../../../kernel/index.ts';
import type { Subject } from '../../../protocol/decision.ts';
import type { Scope } from '../records/brief.ts';
import { obstaclesTo } from './conditions.ts';
import { proposalText, ticketText } from './texts.ts';

type Matter = { subject: Extract<Subject, { type: 'proposal' | 'ticket' }>; text: string; detail: () => string };

/**
 * Keeps one decision open for each escalated proposal and each ready ticket. It is put afresh when an obstacle comes
 * or goes, so that a yes never passes one that the operator was not shown.
 */
export function askAboutDocket(change: Change): void {
  const { state } = change;
  const despite = (scope: Scope): string => {
    const obstacles = obstaclesTo(state, scope);
    return obstacles.length > 0 ? ` A yes makes an exception to this: ${obstacles.join('; ')}.` : '';
  };
  const matters: Matter[] = [
    ...state.docket.proposals
      .filter((proposal) => proposal.state === 'escalated')
      .map((proposal) => ({
        subject: { type: 'proposal' as const, id: proposal.id },
        text: `Approve and start ${proposal.id} "${proposal.brief.title}"? It comes to you because ${proposal.note}.${despite(proposal.brief)}`,
        detail: () =>
          `"no" kills it. \`triage ${proposal.id}\` also defers, returns and merges.\n\n${proposalText(state, proposal)}`,
      })),
    ...state.docket.tickets
      .filter((ticket) => ticket.state === 'ready')
      .map((ticket) => ({
        subject: { type: 'ticket' as const, id: ticket.id },
        text: `Start ticket ${ticket.id} "${ticket.title}"?${ticket.note && ` ${ticket.note}`}${despite(ticket)}`,
        detail: () => ticketText(state, ticket),
      })),
  ];
  const questions = matters.map(
    ({ subject, text, detail }): Question => ({
      isPutBy: (decision) => decision.subject.type === subject.type && decision.text === text,
      draft: () => ({ subject, agent: null, text, detail: detail() }),
    }),
  );
  keepAsking(change, ['proposal', 'ticket'], questions);
}

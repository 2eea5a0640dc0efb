import { type FeatureRules, housekeeping, ORDINARY_WORK, withOptions } from '../../kernel/index.ts';
import { GATEKEEP, REVISE } from './records/proposal.ts';
import { applyToDocket } from './rules/apply.ts';
import { askAboutDocket } from './rules/asking.ts';
import { batchFaulted, startBatch } from './rules/batch.ts';
import { FREEZES_END, freeze, healthSeen, reportErrorBudget, thaw } from './rules/conditions.ts';
import { healthCommands, reconsiderCi } from './rules/health.ts';
import { propose } from './rules/propose.ts';
import { archiveDocket, DEFERRALS_END, PROPOSALS_FALL_DUE, tendProposals } from './rules/tend.ts';
import { clearTicket, dropTicket, ticketFaulted, ticketLooked } from './rules/tickets.ts';
import { proposalAnswered, triage } from './rules/triage.ts';

export const GATEKEEPER_RULES = {
  name: 'gatekeeper',
  rules: {
    batchFaulted,
    clearTicket,
    dropTicket,
    freeze,
    healthSeen,
    propose,
    reconsiderCi,
    reportErrorBudget,
    startBatch,
    thaw,
    ticketFaulted,
    ticketLooked,
    triage,
  },
  apply: applyToDocket,
  steps: { afterConcluding: [tendProposals], afterScheduling: [askAboutDocket], afterArchiving: [archiveDocket] },
  timers: [FREEZES_END, DEFERRALS_END, PROPOSALS_FALL_DUE],
  duties: { [GATEKEEP]: housekeeping(['proposals', 'triage']), [REVISE]: { ...ORDINARY_WORK, delegates: false } },
  decisions: {
    proposal: withOptions('approval', (change, { subject, yes }) => proposalAnswered(change, subject.id, yes)),
    ticket: withOptions('approval', (change, { subject, yes }) =>
      (yes ? clearTicket : dropTicket)(change, { id: subject.id }),
    ),
    principle: withOptions('approval'),
  },
  approvals: { needed: healthCommands },
} satisfies FeatureRules;

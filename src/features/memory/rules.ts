import { type Change, type FeatureRules, housekeeping, withOptions } from '../../kernel/index.ts';
import { CONSOLIDATE, EVOLVE } from './records.ts';
import { archiveOldSignals, DRAIN_TIMER, drain, drainEnded } from './rules/drain.ts';
import { editAnswered, editProposed, editReverted } from './rules/edits.ts';
import { lesson, remember } from './rules/learning.ts';
import { applyToNotebooks, handBack, noteState } from './rules/notebook.ts';
import { applyToSignals, raiseSignals, signalsStored } from './rules/signals.ts';

export const MEMORY_RULES = {
  name: 'memory',
  rules: { drain, editProposed, editReverted, handBack, lesson, noteState, remember, rulesTold, signalsStored },
  apply(state, entry) {
    applyToSignals(state, entry);
    applyToNotebooks(state, entry);
  },
  after: (change, event) =>
    event.type === 'task.closed' && raiseSignals(change, change.task(event.task), event.closing),
  steps: { afterConcluding: [archiveOldSignals] },
  timers: [DRAIN_TIMER],
  duties: {
    [CONSOLIDATE]: { ...housekeeping(['lesson']), ended: drainEnded },
    [EVOLVE]: { ...housekeeping(['edit-prompt']), ended: drainEnded },
  },
  decisions: { edit: withOptions('approval', (change, { subject, yes }) => editAnswered(change, subject.edit, yes)) },
} satisfies FeatureRules;

function rulesTold(change: Change, input: { agent: string }): void {
  change.emit({ type: 'rules.told', ...input });
}

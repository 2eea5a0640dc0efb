import { type FeatureRules, housekeeping, withOptions } from '../../kernel/index.ts';
import { COSIGN, DRAFT, RESEARCH, TREND } from './records.ts';
import { applyToHiring } from './rules/apply.ts';
import { surveyed } from './rules/gaps.ts';
import { cosign, drafted, hire, owedInHiring } from './rules/hires.ts';
import { advanceHires } from './rules/phases.ts';
import { hireAnswered, registered, stopHire } from './rules/registration.ts';
import { pursueGaps, trend } from './rules/scouting.ts';

export const HIRING_RULES = {
  name: 'hiring',
  rules: { cosign, drafted, hire, registered, stopHire, surveyed, trend },
  apply: applyToHiring,
  steps: { afterConcluding: [pursueGaps, advanceHires] },
  duties: {
    [TREND]: housekeeping(['trend'], owedInHiring),
    [COSIGN]: housekeeping(['cosign'], owedInHiring),
    [RESEARCH]: housekeeping([]),
    [DRAFT]: housekeeping(['draft'], owedInHiring),
  },
  decisions: { hire: withOptions('approval', (change, { subject, yes }) => hireAnswered(change, subject.id, yes)) },
  delays: { archiving: ({ hiring }, { id }) => hiring.hires.some(({ task }) => task === id) },
} satisfies FeatureRules;

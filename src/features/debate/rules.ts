import type { FeatureRules } from '../../kernel/index.ts';
import { challengeGate } from './rules/advice.ts';
import { applyToDebates, awaitedIn } from './rules/apply.ts';
import { arbitrate } from './rules/arbitration.ts';
import { challenge, endChallenges } from './rules/challenges.ts';
import { council, hearCouncils, requireReviews, synthesis, vote } from './rules/councils.ts';
import { abandonDead, DEBATE_TIMER } from './rules/deadlines.ts';
import { dispute, rule } from './rules/disputes.ts';
import { conclusionOf, dropStaleChallenges, openChallengeGate, presented } from './rules/results.ts';
import { owedCall } from './rules/waits.ts';

const JUDGE = { delegates: false, parent: 'waits', unattended: false, owes: owedCall } as const;

export const DEBATE_RULES = {
  name: 'debate',
  rules: { challenge, council, dispute, rule, synthesis, vote },
  apply: applyToDebates,
  steps: { beforeConcluding: [abandonDead, dropStaleChallenges, endChallenges, arbitrate, hearCouncils] },
  timers: [DEBATE_TIMER],
  duties: {
    challenge: { ...JUDGE, syscalls: { extra: ['challenge'], withheld: [] } },
    rule: { ...JUDGE, syscalls: { only: ['inbox', 'diff', 'rule', 'give-up'] } },
    // With no mail, board or trace, a council's members cannot confer.
    vote: { ...JUDGE, syscalls: { only: ['inbox', 'vote', 'give-up'] }, parent: 'starts after' },
    synthesis: { ...JUDGE, syscalls: { only: ['inbox', 'synthesis', 'give-up'] }, requireRevivable: requireReviews },
  },
  waits: {
    of: ({ debates }, { name }) =>
      debates.disputes.filter(({ sides }) => sides.some(({ agent }) => agent === name)).map(({ id }) => id),
    on: ({ debates }, agent) => debates.disputes.some((each) => awaitedIn(each) === agent),
  },
  gate: { of: challengeGate, open: openChallengeGate },
  results: { text: presented, word: conclusionOf },
} satisfies FeatureRules;

import { type FeatureRules, ORDINARY_WORK, withOptions } from '../../kernel/index.ts';
import { VALIDATE } from './records/finding.ts';
import { TRIAL } from './records/trust.ts';
import { applyToTrust } from './rules/apply.ts';
import { admit, startTrial, startVetting } from './rules/candidates.ts';
import { doubtChanges } from './rules/doubt.ts';
import { applyToFindings } from './rules/findings/apply.ts';
import { fileFinding } from './rules/findings/file.ts';
import { awaitsValidation, doubtsOf, underCaveat, underVerdicts } from './rules/findings/marks.ts';
import { validateFindings } from './rules/findings/validation.ts';
import { overrule, validate } from './rules/findings/verdicts.ts';
import { countFailure, quarantineAnswered, releaseRole } from './rules/quarantine.ts';
import { chooseRole } from './rules/routing.ts';
import { moveStages, setStage } from './rules/stages.ts';
import { standings, unavailableRoles } from './rules/standings.ts';

export const TRUST_RULES = {
  name: 'trust',
  rules: { fileFinding, overrule, releaseRole, setStage, startTrial, startVetting, validate },
  apply(state, entry) {
    applyToFindings(state, entry);
    applyToTrust(state, entry);
  },
  after: (change, event) => event.type === 'challenge.ended' && admit(change, event.challenge),
  // They may hold a task back or add to its gates.
  steps: { beforeConcluding: [moveStages, doubtChanges, validateFindings] },
  duties: {
    [VALIDATE]: {
      syscalls: { extra: ['validate'], withheld: [] },
      delegates: false,
      parent: 'ignores',
      unattended: false,
      owes: null,
    },
    [TRIAL]: ORDINARY_WORK,
  },
  decisions: {
    deprecation: withOptions(
      'approval',
      (change, { subject, yes }) => yes && setStage(change, { role: subject.role, stage: 'deprecated' }),
    ),
    quarantine: withOptions('approval', (change, { subject, yes }) => quarantineAnswered(change, subject.role, yes)),
  },
  delays: { result: awaitsValidation },
  caveats: { onResult: underVerdicts, onMessage: underCaveat, doubts: doubtsOf },
  roles: {
    unavailable: ({ careers }) => unavailableRoles(careers),
    choose: chooseRole,
    failed: countFailure,
    standings,
  },
} satisfies FeatureRules;

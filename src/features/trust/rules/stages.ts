import { type Change, everyRole, openDecision, withBench, withdraw } from '../../../kernel/index.ts';
import type { Input } from '../../../protocol/commands.ts';
import type { Stage, Tally } from '../../../protocol/standing.ts';
import { count } from '../../../protocol/text.ts';
import { careerOf, countOf, firstStage, lowerBound, weight } from './standings.ts';

/** With fewer verdicts a role is a newcomer: it cannot leave probation, and routing keeps some work for it. */
export const NEWCOMER_VERDICTS = 5;

const ACTIVE = { refutedShare: 0.25, weight: 0.8 };
const TRUSTED_BOUND = 0.8;
const DEPRECATED = { verdicts: 10, weight: 0.5 };

/** Where a record takes a role from a stage. Only a challenger or the operator moves it from the other three. */
export function earnedStage(stage: Stage, tally: Tally): Stage {
  if (stage === 'active' || stage === 'trusted') return lowerBound(tally) >= TRUSTED_BOUND ? 'trusted' : 'active';
  const verdicts = countOf(tally);
  const isProven =
    verdicts >= NEWCOMER_VERDICTS && tally.refuted / verdicts < ACTIVE.refutedShare && weight(tally) >= ACTIVE.weight;
  return stage === 'probationary' && isProven ? earnedStage('active', tally) : stage;
}

export function moveStages(change: Change): void {
  const roles = everyRole(change.context);
  for (const tally of change.state.trust) {
    const { role } = tally;
    const career = careerOf(change.state, role);
    const stage = career.stage ?? firstStage(roles, role);
    const earned = career.pinned ? stage : earnedStage(stage, tally);
    if (earned !== stage)
      change.emit({ type: 'role.staged', role, stage: earned, pinned: false, reason: `It has ${recordOf(tally)}.` });
    const isPoor = countOf(tally) >= DEPRECATED.verdicts && weight(tally) < DEPRECATED.weight;
    if (isPoor === career.proposed) continue;
    change.emit({ type: 'role.proposed', role, proposed: isPoor });
    if (!isPoor) withdrawProposal(change, role);
    else if (['probationary', 'active', 'trusted'].includes(earned))
      openDecision(change, {
        subject: { type: 'deprecation', role },
        agent: null,
        text: `Deprecate ${role}? It has ${recordOf(tally)}. It would then be dispatched only by name.`,
        detail: `\`nexus-tui trust --role ${role}\` lists the verdicts.`,
      });
  }
  change.context = withBench(change.state, change.context);
}

/** The operator's override. A candidate is not pinned, or no challenger could admit it. */
export function setStage(change: Change, { role, stage }: Input<'trust stage'>): void {
  withdrawProposal(change, role);
  change.emit({
    type: 'role.staged',
    role,
    stage: stage === 'auto' ? firstStage(everyRole(change.context), role) : stage,
    pinned: stage !== 'auto' && stage !== 'candidate',
    reason: stage === 'auto' ? 'The operator left it to its verdicts.' : 'The operator chose it.',
  });
}

function withdrawProposal(change: Change, role: string): void {
  withdraw(change, ({ subject }) => subject.type === 'deprecation' && subject.role === role);
}

function recordOf(tally: Tally): string {
  return `a weight of ${weight(tally).toFixed(2)} and a lower bound of ${lowerBound(tally).toFixed(2)} after ${count(countOf(tally), 'verdict')}`;
}

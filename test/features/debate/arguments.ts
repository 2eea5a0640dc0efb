import type { Outcome } from '../../../src/features/debate/records.ts';
import type { Kernel } from '../../kernel/driver.ts';

export function attack(outcome: Outcome) {
  const found = { alternative: 'Use a file.', assumptions: 'One writer.', evidence: 'Unmeasured.' };
  return { outcome, reason: 'It has two writers.', ...found, missedCases: 'A crash.', downstream: 'Backups.' };
}

/** A side of a dispute, whose evidence is at a.ts:1. */
export function caseFor(proposal: string) {
  return `Proposal: ${proposal}\nEvidence: a.ts:1 reads it.\nCost: An hour.\nReversibility: A revert.\nBlast radius: One file.\nTestability: A unit test.`;
}

/** Plays a challenger, which reads its task, gives its outcome and closes. */
export function playChallenge(kernel: Kernel, name: string, outcome: Outcome) {
  kernel.start(name);
  kernel.do('challenge', attack(outcome), name);
  kernel.close(name);
  kernel.verify(kernel.taskOf(name).id, { files: [] });
}

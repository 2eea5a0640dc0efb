import { requireTestsRan } from '../../../src/supervisor/proof/count.ts';
import { prove } from '../../../src/supervisor/proof/prove.ts';
import { checkCommit } from '../../../src/supervisor/worktrees/check.ts';
import { withFreshCheckout } from '../../../src/supervisor/worktrees/fresh.ts';

export { isHollow } from '../../../src/protocol/proof.ts';
export { isTestPath } from '../../../src/supervisor/proof/change.ts';
export { checkCommit, recordingOf } from '../../../src/supervisor/worktrees/check.ts';
export { runtimeOf } from '../worktrees/runtime.ts';

/** Takes a commit through the steps of a goal: the check, the count of its tests, and the proof. */
export function judge(runtime, change: { from: string; commit: string; command: string }) {
  const order = { ...change, name: 't1', signal: new AbortController().signal };
  return withFreshCheckout(runtime, order, async (checkout) => {
    const started = performance.now();
    const { recording, ...result } = await checkCommit(runtime, { ...order, checkout });
    const checked = performance.now();
    const check = result.passed && recording ? await requireTestsRan(runtime, order, result, recording) : result;
    const proof = check.passed ? await prove(runtime, order, checkout) : null;
    return { check, proof, checkMs: checked - started, addedMs: performance.now() - checked };
  });
}

/**
 * `Date.now()` counts the time that the machine sleeps, and on macOS so do timeouts. So a limit is counted in steps,
 * and a sleep of any length takes only one of them.
 */
const STEP_MS = 250;

/** Far longer than one round of a loop that polls. */
const LONGEST_ROUND_MS = 1000;

/** `AbortSignal.timeout`, without sleep. Abort `done` when it is no longer needed. */
export function awakeTimeout(ms: number, done: AbortSignal): AbortSignal {
  const timeout = new AbortController();
  const step = (left: number): void => {
    if (done.aborted) return;
    setTimeout(() => (left > STEP_MS ? step(left - STEP_MS) : timeout.abort()), Math.min(left, STEP_MS)).unref();
  };
  step(ms);
  return timeout.signal;
}

/** For a loop that polls: gives a function that says whether the machine has been awake for `ms` since this call. */
export function awakeDeadline(ms: number): () => boolean {
  let [left, last] = [ms, performance.now()];
  return () => {
    const now = performance.now();
    left -= Math.min(now - last, LONGEST_ROUND_MS);
    last = now;
    return left <= 0;
  };
}

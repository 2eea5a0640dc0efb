/**
 * A timeout is a chain of short timers of this length, so time that the machine spends asleep costs only one step. A
 * single timer would count that time on macOS, and `Date.now()` always counts it.
 */
const STEP_MS = 250;

const LONGEST_ROUND_MS = 1000;

/** Like `AbortSignal.timeout`, but time that the machine sleeps does not count. Abort `done` to cancel it. */
export function awakeTimeout(ms: number, done: AbortSignal): AbortSignal {
  const timeout = new AbortController();
  const step = (left: number): void => {
    if (done.aborted) return;
    setTimeout(() => (left > STEP_MS ? step(left - STEP_MS) : timeout.abort()), Math.min(left, STEP_MS)).unref();
  };
  step(ms);
  return timeout.signal;
}

/** For polling loops: returns a function that tells whether the machine has been awake for `ms` since this call. */
export function awakeDeadline(ms: number): () => boolean {
  let [left, last] = [ms, performance.now()];
  return () => {
    const now = performance.now();
    left -= Math.min(now - last, LONGEST_ROUND_MS);
    last = now;
    return left <= 0;
  };
}

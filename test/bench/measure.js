import { readdirSync, readFileSync } from 'node:fs';

/** Stops the workload between two rounds, so that nothing is still starting while it is cleaned up. */
export const interruption = new AbortController();

/** Runs `work`, and returns what a side spent meanwhile: its share of a core in percent, and its output in KB/s. */
export async function spending({ pids, terminal }, work) {
  const before = { at: performance.now(), cpu: cpuMs(pids), bytes: terminal.bytes };
  await work();
  const ms = performance.now() - before.at;
  return { cpu: (100 * (cpuMs(pids) - before.cpu)) / ms, output: (terminal.bytes - before.bytes) / ms };
}

export function residentMb(pid) {
  return Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) / 1024;
}

/** Measures each contender `rounds` times, taking turns at going first. Returns a list of results for each. */
export async function interleave(contenders, rounds, measure) {
  const entries = Object.entries(contenders);
  const results = Object.fromEntries(entries.map(([name]) => [name, []]));
  for (let round = 0; round < rounds; round++) {
    interruption.signal.throwIfAborted();
    for (const [name, contender] of round % 2 ? entries.toReversed() : entries)
      results[name].push(await measure(contender));
  }
  return results;
}

export function quantile(values, share) {
  return values.toSorted((a, b) => a - b)[Math.ceil(share * values.length) - 1];
}

export function median(values) {
  return quantile(values, 0.5);
}

/** User and system time of every thread, which the scheduler counts in nanoseconds. */
function cpuMs(pids) {
  const threads = pids.flatMap((pid) => readdirSync(`/proc/${pid}/task`).map((id) => `/proc/${pid}/task/${id}`));
  return (
    threads.reduce((sum, thread) => sum + Number.parseInt(readFileSync(`${thread}/schedstat`, 'utf8'), 10), 0) / 1e6
  );
}

// Loaded into a supervisor that is being measured. At SIGUSR2 it collects the garbage and reports.
import { subscribe } from 'node:diagnostics_channel';
import { appendFileSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isMainThread } from 'node:worker_threads';

const TICK_MS = 2;

if (isMainThread) {
  delete process.env.NODE_OPTIONS;
  const hooks = [];
  if (process.env.PROBE_HOOKS) subscribe('http.server.request.start', timeHook);
  if (process.env.PROBE_STALLS) logStalls();
  process.on('SIGUSR2', () => {
    globalThis.gc();
    const file = join(process.env.HOME, 'probe.json');
    writeFileSync(`${file}.tmp`, JSON.stringify({ ...process.memoryUsage(), hooks: hooks.splice(0) }));
    renameSync(`${file}.tmp`, file);
  });

  function timeHook({ request, response }) {
    if (request.url !== '/hook' || request.headers['x-knock']) return;
    const [waited, start] = [waitedForCore(), performance.now()];
    response.once('finish', () => hooks.push({ ms: performance.now() - start, queued: waitedForCore() - waited }));
  }

  /** Logs each time that the event loop stood still. Waiting for a core is the machine's doing, and is left out. */
  function logStalls() {
    let [waited, last] = [waitedForCore(), performance.now()];
    setInterval(() => {
      const [nowWaited, now] = [waitedForCore(), performance.now()];
      const ms = now - last - (nowWaited - waited) - TICK_MS;
      if (ms > TICK_MS) appendFileSync(join(process.env.HOME, 'stalls'), `${Date.now()} ${ms}\n`);
      [waited, last] = [nowWaited, now];
    }, TICK_MS).unref();
  }

  /** How long this thread has been ready to run while every core was taken, in milliseconds. */
  function waitedForCore() {
    return Number(readFileSync('/proc/thread-self/schedstat', 'utf8').split(' ')[1]) / 1e6;
  }
}

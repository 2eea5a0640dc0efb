import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { awakeTimeout } from '../system/awake.ts';
import { packagePath } from '../system/package.ts';

/** How long a thread that was started ahead waits for a job. */
const SPARE_MS = 5000;

const spares = new Map<string, Worker>();

function start(program: string): Worker {
  return new Worker(packagePath(`dist/${program}.js`)).on('error', console.error);
}

/** Starts a thread for a job that is about to come, since loading it takes longer than most jobs do. */
export function startAhead(program: string): void {
  if (spares.has(program)) return;
  const thread = start(program);
  const drop = (): boolean => spares.get(program) === thread && spares.delete(program);
  spares.set(program, thread.once('exit', drop).once('error', drop));
  thread.unref();
  setTimeout(() => drop() && thread.terminate(), SPARE_MS).unref();
}

/** A thread that has answered ends by itself, which lets it save its code cache for the next one. */
export async function runOnThread(program: string, job: unknown, timeoutMs: number): Promise<unknown> {
  const thread = spares.get(program) ?? start(program);
  spares.delete(program);
  thread.postMessage(job);
  const done = new AbortController();
  const signal = awakeTimeout(timeoutMs, done.signal);
  try {
    const [answer] = await once(thread, 'message', { signal });
    return answer;
  } catch (error) {
    await thread.terminate();
    throw signal.aborted ? new Error('it took too long') : error;
  } finally {
    done.abort();
  }
}

import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { packagePath } from '../system/package.ts';

/** Runs a program of `dist/` on a thread of its own, and gives the one message that it sends. */
export async function runOnThread(program: string, workerData: unknown, patienceMs: number): Promise<unknown> {
  const thread = new Worker(packagePath(`dist/${program}.js`), { workerData });
  const signal = AbortSignal.timeout(patienceMs);
  try {
    const [answer] = await once(thread, 'message', { signal });
    return answer;
  } catch (error) {
    throw signal.aborted ? new Error('it took too long') : error;
  } finally {
    await thread.terminate();
  }
}

import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { awakeTimeout } from '../system/awake.ts';
import { packagePath } from '../system/package.ts';

/** A thread that has answered ends by itself, which lets it save its code cache for the next one. */
export async function runOnThread(program: string, workerData: unknown, timeoutMs: number): Promise<unknown> {
  const thread = new Worker(packagePath(`dist/${program}.js`), { workerData }).on('error', console.error);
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

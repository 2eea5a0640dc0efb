import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { OBSERVED } from '../oracle/oracle.ts';
import type { Entry } from '../protocol/events.ts';
import { Intuition } from '../protocol/oracle.ts';
import { count } from '../protocol/text.ts';
import { packagePath } from '../system/package.ts';
import type { Project } from '../system/project.ts';
import { type Finding, ok } from './finding.ts';
import { existingJournal } from './journal.ts';

/** Thousands of entries: enough to try the oracle on the team's own history, without a wait. */
const TAIL_BYTES = 4 * 1024 * 1024;

/** It answers in well under a second, so this only bounds a hang. */
const PATIENCE_MS = 30_000;

/** Asks a thread of our own, so that nothing is journalled. */
export async function checkOracle(project: Project | null): Promise<Finding> {
  const journal = project && existingJournal(project.state);
  const hints = OBSERVED.map((type) => `"type":"${type}"`);
  const entries: Entry[] = [];
  for await (const entry of journal?.read(hints, TAIL_BYTES) ?? [])
    if (OBSERVED.includes(entry.type)) entries.push(entry);

  const thread = new Worker(packagePath('dist/oracle.js'));
  try {
    for (const entry of entries) thread.postMessage({ entry });
    thread.postMessage({ question: 'Error: have we seen this before?', files: [] });
    const [answer] = await once(thread, 'message', { signal: AbortSignal.timeout(PATIENCE_MS) });
    Intuition.parse(answer);
    return ok(`it answered over ${count(entries.length, 'task event')}`);
  } finally {
    await thread.terminate();
  }
}

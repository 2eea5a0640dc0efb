import * as z from 'zod';
import { type BlobChange, readBlobs } from '../../git/blobs.ts';
import { megabytes } from '../../git/bulk.ts';
import type { Checkout } from '../../git/git.ts';
import { readable } from '../../git/paths.ts';
import { messageOf } from '../../protocol/refusal.ts';
import { headline } from '../../protocol/text.ts';
import { runOnThread } from '../threads.ts';
import type { Known } from './known.ts';
import type { FilesJob, Finding } from './search.ts';

export type Written = BlobChange & { after: string };

/** What a file gained, or the reason why that is not known. */
export type Verdict = Finding[] | string;

/** Many times what the largest batch takes. */
export const PATIENCE_MS = 60_000;

/** A thread is given about this much at a time, and no larger file, to bound the memory that is needed. */
const BATCH_BYTES = 64 * 1024 * 1024;

/** Enough for a second look at a change of tens of thousands of files. */
const MAX_VERDICTS = 60_000;

/** So many are not worth the memory that they would keep. */
const MAX_KEPT_FINDINGS = 20;

const Findings = z.array(
  z.array(z.object({ what: z.string(), spellings: z.array(z.string()), line: z.number().nullable() })),
);

/** Oldest first, each with the known values that were looked for. */
const verdicts = new Map<string, { findings: Finding[]; sought: Set<string> }>();

/** Searches each file that has not been searched before, on a thread, since megabytes take seconds. */
export async function searchContents(
  project: Checkout,
  files: Written[],
  sizeOf: (id: string | null) => number | undefined,
  known: Known[],
): Promise<Map<Written, Verdict>> {
  const keyOf = ({ path, before, after }: Written): string => [before, after, path].join(' ');
  const sought = new Set(known.map(({ value }) => value));
  const covering = new Map<Set<string>, boolean>();
  // An agent's token is forgotten when it stops, and a file that was clean is then still clean.
  const recall = (file: Written): Finding[] | undefined => {
    const kept = verdicts.get(keyOf(file));
    if (!kept) return undefined;
    if (!covering.has(kept.sought))
      covering.set(
        kept.sought,
        known.every(({ value }) => kept.sought.has(value)),
      );
    const holds = covering.get(kept.sought) && (kept.findings.length === 0 || kept.sought.size === sought.size);
    return holds ? kept.findings : undefined;
  };
  const results = new Map<Written, Verdict>();
  const batches: Written[][] = [];
  let room = 0;
  for (const file of files) {
    const bytes = sizeOf(file.after);
    const verdict = recall(file);
    if (verdict) results.set(file, verdict);
    else if (bytes === undefined) results.set(file, unsearched('git does not have its content'));
    else if (bytes > BATCH_BYTES) results.set(file, unsearched(`it is ${megabytes(bytes)}`));
    else {
      if (room <= 0 && batches.push([])) room = BATCH_BYTES;
      batches.at(-1)?.push(file);
      room -= bytes + (sizeOf(file.before) ?? 0);
    }
  }
  const isReadable = (id: string | null): boolean => (sizeOf(id) ?? Number.POSITIVE_INFINITY) <= BATCH_BYTES;
  for (const batch of batches) {
    const jobs = batch.map(({ path, before, after }) => ({
      path: readable(path),
      before: isReadable(before) ? before : null,
      after,
    }));
    const found = await searchBatch(project, jobs, known).catch((error) => unsearched(messageOf(error)));
    for (const [index, file] of batch.entries()) {
      const verdict = typeof found === 'string' ? found : (found[index] ?? unsearched('the search gave no answer'));
      results.set(file, verdict);
      if (typeof verdict !== 'string' && verdict.length <= MAX_KEPT_FINDINGS)
        verdicts.set(keyOf(file), { findings: verdict, sought });
    }
  }
  for (const key of verdicts.keys()) {
    if (verdicts.size <= MAX_VERDICTS) break;
    verdicts.delete(key);
  }
  return results;
}

async function searchBatch(project: Checkout, files: FilesJob['files'], known: Known[]): Promise<Finding[][]> {
  const blobs = await readBlobs(
    project,
    files.flatMap(({ before, after }) => (before ? [before, after] : [after])),
  );
  return Findings.parse(await runOnThread('screening', { files, blobs, known } satisfies FilesJob, PATIENCE_MS));
}

function unsearched(why: string): string {
  return `could not be searched for secrets (${headline(why, 120)})`;
}

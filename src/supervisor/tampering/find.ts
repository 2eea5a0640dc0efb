import * as z from 'zod';
import { type Patch, readPatch } from '../../git/changed-lines.ts';
import type { Checkout } from '../../git/git.ts';
import { messageOf } from '../../protocol/refusal.ts';
import { headline } from '../../protocol/text.ts';
import { runOnThread } from '../threads.ts';
import { changedChecks } from './check-files.ts';
import { holdsTests, type TestChanges } from './tests.ts';

/** Many times what the largest patch takes. The task waits meanwhile. */
const PATIENCE_MS = 60_000;

const Found = z.object({ weakened: z.array(z.string()), rewritten: z.array(z.string()) });

/**
 * How a commit may have made the check easier to pass, a phrase each. `project` is the operator's checkout, so that an
 * agent's `.gitattributes` hides no line.
 */
export async function findTampering(
  project: Checkout,
  from: string,
  to: string,
  checks: string[],
  search: (patch: Patch) => Promise<TestChanges> = searchApart,
): Promise<{ tampering: string[]; rewritten: string[] }> {
  const patch = await readPatch(project, from, to);
  const files = [...new Set(patch.files.flatMap(({ was, path }) => [was, path]))].filter((file) => file !== null);
  const { weakened, rewritten } = files.some(holdsTests)
    ? await search(patch).catch(unsearched)
    : { weakened: [], rewritten: [] };
  const tampering = [
    ...(patch.cut ? ['has a diff of over 8 MB, and the rest was not searched for weakened tests'] : []),
    ...(await changedChecks(project, { from, to, files }, checks)),
    ...weakened,
  ];
  return { tampering, rewritten };
}

/** On a thread of its own, since megabytes of assertions take seconds, for which every pane would stall. */
export async function searchApart(patch: Patch, patienceMs = PATIENCE_MS): Promise<TestChanges> {
  return Found.parse(await runOnThread('tampering', patch, patienceMs));
}

function unsearched(error: unknown): TestChanges {
  const why = headline(messageOf(error), 120);
  return { weakened: [`changes tests, and the search for weakened ones failed (${why})`], rewritten: [] };
}

import { basename } from 'node:path';
import { type BlobChange, blobsOf, changedBlobs, describeObjects } from '../../git/blobs.ts';
import { bulkReason, MAX_NEW_FILE_BYTES } from '../../git/bulk.ts';
import type { RawPath } from '../../git/paths.ts';
import type { Team } from '../team.ts';
import { searchContents, type Verdict, type Written } from './contents.ts';
import { knownValues, readIncluded } from './included.ts';
import { reasonInName } from './names.ts';
import { publicAmong } from './public.ts';

/** `reason` is a phrase that follows the file's name, such as "holds a private key, at line 1". It quotes no secret. */
export type Screened = { path: RawPath; reason: string };

/** The files that must not be committed, judged by what they add between two commits or trees of the project. */
export async function screenChange(team: Team, from: string, to: string): Promise<Screened[]> {
  const project = team.checkout();
  const [changes, included] = await Promise.all([changedBlobs(project, from, to), readIncluded(team)]);
  const oldBlobs = new Set(changes.map(({ before }) => before));
  const written = changes.filter((change): change is Written => !oldBlobs.has(change.after) && change.after !== null);
  const objects = await describeObjects(
    project,
    written.flatMap(({ before, after }) => (before ? [before, after] : [after])),
  );
  const sizeOf = (id: string | null): number | undefined => objects.get(id ?? '')?.bytes;

  const originals = new Map(included.flatMap(({ name, blobs }) => blobs.map((id) => [id, name])));
  const whole = new Map<Written, string>();
  for (const file of written) {
    const bytes = sizeOf(file.after) ?? 0;
    if (!file.before && bytes > MAX_NEW_FILE_BYTES) whole.set(file, bulkReason(bytes));
    else if (originals.has(file.after)) whole.set(file, `is a copy of ${originals.get(file.after)}`);
  }
  const rest = written.filter((file) => !whole.has(file));
  const verdicts = await searchContents(project, rest, sizeOf, knownValues(team, included));

  const spellings = [...verdicts.values()].flatMap((verdict) =>
    typeof verdict === 'string' ? [] : verdict.flatMap((finding) => finding.spellings),
  );
  const given = await publicAmong(project, from, spellings);
  const committed = whole.size > 0 ? await blobsOf(project, from) : new Set();
  const reasons = misnamed(changes);
  for (const file of written) {
    const reason = committed.has(file.after) ? undefined : (whole.get(file) ?? reasonIn(verdicts.get(file), given));
    if (reason) reasons.set(file.path, reason);
  }
  return changes.flatMap(({ path }) => {
    const reason = reasons.get(path);
    return reason ? [{ path, reason }] : [];
  });
}

function reasonIn(verdict: Verdict | undefined, given: Set<string>): string | undefined {
  if (typeof verdict === 'string') return verdict;
  const finding = verdict?.find(({ spellings }) => !spellings.some((spelling) => given.has(spelling)));
  return finding && `holds ${finding.what}${finding.line ? `, at line ${finding.line}` : ''}`;
}

/** The new files that are secrets by their name. One that the project had, and that has only moved, is not new. */
function misnamed(changes: BlobChange[]): Map<RawPath, string> {
  const gone = changes.filter(({ path, after }) => !after && reasonInName(path));
  const moved = new Set(gone.flatMap(({ path, before }) => [before, basename(path)]));
  return new Map(
    changes.flatMap(({ path, before, after, isLink }) => {
      const reason = after && !before && !isLink && reasonInName(path);
      return reason && !moved.has(after) && !moved.has(basename(path)) ? [[path, reason]] : [];
    }),
  );
}

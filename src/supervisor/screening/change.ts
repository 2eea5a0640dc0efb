import { basename } from 'node:path';
import * as z from 'zod';
import { type BlobChange, blobsOf, changedBlobs, describeObjects } from '../../git/blobs.ts';
import type { Checkout } from '../../git/git.ts';
import { type RawPath, readable } from '../../git/paths.ts';
import { bulkReason, MAX_NEW_FILE_BYTES, megabytes } from '../../git/staging.ts';
import { messageOf } from '../../protocol/refusal.ts';
import { headline } from '../../protocol/text.ts';
import type { Team } from '../team.ts';
import { runOnThread } from '../threads.ts';
import { knownValues, publicAmong, readIncluded } from './included.ts';
import type { Known } from './known.ts';
import { blobIdsOf, type LfsFiles, lfsFilesAmong, lfsStore, readContents } from './lfs.ts';
import type { FilesJob, Finding } from './thread.ts';

/** A file to leave out of a commit. `reason` is a phrase such as "holds a private key", and never quotes the secret. */
export type Screened = { path: RawPath; reason: string };

/** Returns the files that must not be committed, because they add secrets or are too large. */
export async function screenChange(team: Team, from: string, to: string): Promise<Screened[]> {
  const project = team.checkout();
  const [changes, included] = await Promise.all([changedBlobs(project, from, to), readIncluded(team)]);
  const oldBlobs = new Set(changes.map(({ before }) => before));
  const written = changes.filter((change): change is Written => !oldBlobs.has(change.after) && change.after !== null);
  const [objects, store] = await Promise.all([
    describeObjects(project, blobIds(written)),
    written.length > 0 ? lfsStore(project) : null,
  ]);
  const lfs = await lfsFilesAmong(project, store, objects);
  const sizeOf = (id: string | null): number | undefined => (lfs.get(id ?? '') ?? objects.get(id ?? ''))?.bytes;

  const originals = new Map(included.flatMap(({ name, blobs }) => blobs.map((id) => [id, name])));
  const contentIds = included.length > 0 ? await blobIdsOf(project, lfs) : null;
  const whole = new Map<Written, string>();
  for (const file of written) {
    const bytes = sizeOf(file.after) ?? 0;
    const original = originals.get(file.after) ?? originals.get(contentIds?.get(file.after) ?? '');
    if (!file.before && bytes > MAX_NEW_FILE_BYTES && !lfs.has(file.after)) whole.set(file, bulkReason(bytes));
    else if (original) whole.set(file, `is a copy of ${original}`);
  }
  const rest = written.filter((file) => !whole.has(file));
  const verdicts = await searchContents(project, rest, lfs, sizeOf, knownValues(team, included));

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

/** Returns the new files whose names mark them as secret, such as `.env`. A renamed file does not count as new. */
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

type Written = BlobChange & { after: string };

export type Verdict = Finding[] | string;

export const SEARCH_TIMEOUT_MS = 60_000;

/** The maximum bytes per search thread, to bound memory. A larger file is not searched. */
const BATCH_BYTES = 64 * 1024 * 1024;

const MAX_VERDICTS = 60_000;

const MAX_KEPT_FINDINGS = 20;

const Findings = z.array(
  z.array(z.object({ what: z.string(), spellings: z.array(z.string()), line: z.number().nullable() })),
);

const verdicts = new Map<string, { findings: Finding[]; sought: Set<string> }>();

/** Searches files for secrets and caches the results. Uses a thread, as it can take seconds. */
async function searchContents(
  project: Checkout,
  files: Written[],
  lfs: LfsFiles,
  sizeOf: (id: string | null) => number | undefined,
  known: Known[],
): Promise<Map<Written, Verdict>> {
  const keyOf = ({ path, before, after }: Written): string => [before, after, lfs.has(after), path].join(' ');
  const sought = new Set(known.map(({ value }) => value));
  const covering = new Map<Set<string>, boolean>();
  // Reuse a cached result only if that search covered every secret that is known now. A result with
  // findings is also stale if a secret has since been forgotten, such as an expired token.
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
  const isReadable = (id: string | null): boolean => (sizeOf(id) ?? Infinity) <= BATCH_BYTES;
  for (const batch of batches) {
    const jobs = batch.map(({ path, before, after }) => ({
      path: readable(path),
      before: isReadable(before) ? before : null,
      after,
    }));
    const found = await readContents(project, blobIds(jobs), lfs)
      .then(async (blobs) =>
        Findings.parse(
          await runOnThread('screening', { files: jobs, blobs, known } satisfies FilesJob, SEARCH_TIMEOUT_MS),
        ),
      )
      .catch((error) => unsearched(messageOf(error)));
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

function blobIds(files: Pick<Written, 'before' | 'after'>[]): string[] {
  return files.flatMap(({ before, after }) => (before ? [before, after] : [after]));
}

function unsearched(why: string): string {
  return `could not be searched for secrets (${headline(why, 120)})`;
}

const PUBLIC =
  /(^|[._-])(examples?|samples?|templates?|tmpl|tpl|dist|defaults?|schema|vault|enc|encrypted|sops)([._-]|$)/i;

/** Matches names such as `.env.d.ts` and `id_rsa.pub`, which resemble secret files but hold no secret. */
const OTHER_FORMAT = /\.(pub|[cm]?[jt]sx?|py|rb|go|rs|md|rst|html|j2|gpg|age)$/i;

const CONVENTIONS: [RegExp, string][] = [
  [/(^|\/)\.env([._-][^/]+|~)?$|\.env$|(^|\/)\.dev\.vars$/i, 'a file of private settings'],
  [/(^|\/)(id_(rsa|dsa|ecdsa|ed25519)([._-][^/]+)?|ssh_host_\w+_key|secring\.\w+)$|\.ppk$/i, 'a private key'],
  [/(^|\/)config\/(master|credentials\/\w+)\.key$/, 'a private key'],
  [/\.(p12|pfx|jks|keystore|kdbx|keytab)$/i, 'a store of keys'],
  [/(^|\/)([._]netrc|\.pgpass|\.git-credentials|\.htpasswd|\.vault-token|\.s3cfg)$/i, 'a file of credentials'],
  [
    /(^|\/)(\.aws\/credentials|\.kube\/config|\.docker\/config\.json|\.(cargo|gem)\/credentials(\.toml)?)$/,
    'a file of credentials',
  ],
  [/(^|\/)(\.credentials|application_default_credentials|credentials\.tfrc)\.json$/, 'a file of credentials'],
  [/\.tfstate(\.backup)?$/, "Terraform's state, which holds credentials"],
];

function reasonInName(path: RawPath): string | undefined {
  const name = path.slice(path.lastIndexOf('/') + 1);
  const kind = CONVENTIONS.find(([pattern]) => pattern.test(path))?.[1];
  return kind && !PUBLIC.test(name) && !OTHER_FORMAT.test(name) ? `is named like ${kind}` : undefined;
}

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type Checkout, failure, tryGit } from '../../../git/git.ts';
import { listFiles, resolveCommit } from '../../../git/history.ts';
import { languageShares } from '../../../protocol/languages.ts';
import { fieldShares, isManifest } from '../records/fields.ts';

/** These limits bound the work in a huge monorepo. The manifests nearest the root are read. */
const MAX_MANIFESTS = 200;
const MAX_BYTES = 512 * 1024;

/** Each language's and field's share of the last commit. */
export async function survey(checkout: Checkout): Promise<Record<string, number>> {
  const commit = existsSync(join(checkout.path, '.git')) && (await resolveCommit(checkout, 'HEAD'));
  if (!commit) return {};
  const paths = await listFiles(checkout, commit);
  return { ...languageShares(paths), ...fieldShares(paths, await manifestsText(checkout, commit, paths)) };
}

async function manifestsText(checkout: Checkout, commit: string, paths: string[]): Promise<string> {
  const depth = (path: string): number => path.split('/').length;
  const manifests = paths.filter(isManifest).sort((one, other) => depth(one) - depth(other));
  if (manifests.length === 0) return '';
  // `grep` prints every line of all the files in one process.
  const options = ['-I', '-h', '--no-color', '--no-line-number', '--no-column', '-e', ''];
  const args = ['grep', ...options, commit, '--', ...manifests.slice(0, MAX_MANIFESTS)];
  const result = await tryGit(checkout, args, { maxBytes: MAX_BYTES });
  if (result.code !== 0 && result.code !== 1 && !result.cut) throw failure(checkout, args, result);
  return result.stdout.toString();
}

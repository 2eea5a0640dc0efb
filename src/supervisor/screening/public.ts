import { describeObjects, textsInTree } from '../../git/blobs.ts';
import type { Checkout } from '../../git/git.ts';

/** git looks for each in turn. Any beyond these are taken to be new. */
const MAX_SOUGHT = 500;

/** Those of the values that the repository gives away already: the tree has them, or they name a commit. */
export async function publicAmong(project: Checkout, tree: string, values: string[]): Promise<Set<string>> {
  const sought = [...new Set(values)].slice(0, MAX_SOUGHT);
  const [held, commits] = await Promise.all([
    textsInTree(project, tree, sought).catch(nothing),
    commitsAmong(project, sought),
  ]);
  return new Set([...held, ...commits]);
}

/** A variable such as `GITHUB_SHA` looks as random as a token. */
export async function commitsAmong(project: Checkout, values: string[]): Promise<string[]> {
  const ids = values.filter((value) => /^[\da-f]{20,64}$/.test(value));
  const objects = await describeObjects(project, ids).catch(() => null);
  return ids.filter((id) => objects?.get(id)?.type === 'commit');
}

/** There may be no repository, or no commit yet. Whatever else went wrong, the values stay secret. */
function nothing(): string[] {
  return [];
}

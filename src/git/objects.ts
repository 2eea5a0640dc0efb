import { type Checkout, gitBytes } from './git.ts';

/** A full object id, or its tree. Unlike a ref, it always names the same content. */
const OBJECT_ID = /^[\da-f]{40}([\da-f]{24})?(\^\{tree\})?$/;

/** Room for the file lists of a few commits of a large repository. */
const MAX_KEPT_BYTES = 16 * 1024 * 1024;

const answers = new Map<string, Buffer>();
let keptBytes = 0;

/**
 * Runs a git command whose output depends only on the content of `objects`. If all are ids, the output is remembered,
 * since a goal's commit, check, proof and landing ask the same things. So it does not show that they still exist.
 */
export async function readObjects(checkout: Checkout, command: string[], objects: string[]): Promise<Buffer> {
  const args = [...command, '--end-of-options', ...objects, ...(command[0] === 'diff-tree' ? ['--'] : [])];
  const key = args.join(' ');
  const known = answers.get(key);
  if (known) return known;
  const output = await gitBytes(checkout, args);
  const bytes = key.length + output.length;
  if (bytes > MAX_KEPT_BYTES || !objects.every((name) => OBJECT_ID.test(name))) return output;
  if (keptBytes + bytes > MAX_KEPT_BYTES) {
    answers.clear();
    keptBytes = 0;
  }
  answers.set(key, output);
  keptBytes += bytes;
  return output;
}

export async function treeOfCommit(checkout: Checkout, commit: string): Promise<string> {
  return (await readObjects(checkout, ['rev-parse', '--verify'], [`${commit}^{tree}`])).toString().trim();
}

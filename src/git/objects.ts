import { type Checkout, gitBytes } from './git.ts';

/** A full object id. Unlike a ref, it always names the same content. */
const OBJECT_ID = /^[\da-f]{40}([\da-f]{24})?$/;

/** Room for the file lists of a few commits of a large repository. */
const MAX_KEPT_BYTES = 16 * 1024 * 1024;

const answers = new Map<string, Buffer>();
/** The tree of each commit that has been seen. A tree is its own. */
const trees = new Map<string, string>();
let keptBytes = 0;

export function isObjectId(name: string): boolean {
  return OBJECT_ID.test(name);
}

/**
 * Runs a git command whose output depends only on the content of `objects`, each a tree or a commit that stands for its
 * tree. If all are ids, the output is remembered, since a goal's commit, check, proof and landing ask the same things. So
 * it does not show that they still exist.
 */
export async function readObjects(checkout: Checkout, command: string[], objects: string[]): Promise<Buffer> {
  const names = objects.map((name) => trees.get(name) ?? name);
  const isDiff = command[0] === 'diff-tree';
  if (isDiff && names[0] === names[1] && names.every(isObjectId)) return Buffer.alloc(0);
  const key = [...command, ...names].join(' ');
  const known = answers.get(key) ?? answers.get([...command, ...objects].join(' '));
  if (known) return known;
  const output = await gitBytes(checkout, [...command, '--end-of-options', ...objects, ...(isDiff ? ['--'] : [])]);
  if (names.every(isObjectId) && makeRoom(key.length + output.length)) answers.set(key, output);
  return output;
}

export async function treeOfCommit(checkout: Checkout, commit: string): Promise<string> {
  const tree =
    trees.get(commit) ??
    (await gitBytes(checkout, ['rev-parse', '--verify', '--end-of-options', `${commit}^{tree}`])).toString().trim();
  rememberTree(commit, tree);
  return tree;
}

/** Saves later lookups, and lets what is known of a tree serve for each commit that has it. */
export function rememberTree(commit: string, tree: string): void {
  if (trees.has(commit) || ![commit, tree].every(isObjectId)) return;
  makeRoom(4 * commit.length);
  trees.set(commit, tree).set(tree, tree);
}

/** Forgets everything if there is no room for `bytes` more. Returns false if they could never fit. */
function makeRoom(bytes: number): boolean {
  if (bytes > MAX_KEPT_BYTES) return false;
  if (keptBytes + bytes > MAX_KEPT_BYTES) {
    answers.clear();
    trees.clear();
    keptBytes = 0;
  }
  keptBytes += bytes;
  return true;
}

import type { Environment } from '../system/project.ts';
import { askGit, type Checkout, git, tryGit } from './git.ts';
import { rememberTree, treeOfCommit } from './objects.ts';
import { type RawPath, splitPaths } from './paths.ts';

type Merged = { tree: string; conflicts: RawPath[] };

const FALLBACK_IDENTITY = {
  GIT_AUTHOR_NAME: 'nexus-tui',
  GIT_AUTHOR_EMAIL: 'nexus-tui@localhost',
  GIT_COMMITTER_NAME: 'nexus-tui',
  GIT_COMMITTER_EMAIL: 'nexus-tui@localhost',
};

export async function commitTree(
  checkout: Checkout,
  tree: string,
  parents: string[],
  message: string,
): Promise<string> {
  const args = ['commit-tree', ...parents.flatMap((parent) => ['-p', parent]), tree];
  const input = `${message.replaceAll('\0', '').trim()}\n`;
  const commit = await git(checkout, ['-c', 'user.useConfigOnly=true', ...args], { input }).catch(async () =>
    git(checkout, args, { input, env: await identity(checkout) }),
  );
  rememberTree(commit, tree);
  return commit;
}

/** Merges two commits in memory. Conflicted files contain conflict markers in the returned tree. */
export async function mergeTrees(checkout: Checkout, ours: string, theirs: string): Promise<Merged> {
  const options = ['--write-tree', '-z', '--name-only', '--no-messages', '--allow-unrelated-histories'];
  const { yes: clean, stdout } = await askGit(checkout, ['merge-tree', ...options, '--end-of-options', ours, theirs]);
  const [tree, ...conflicts] = splitPaths(stdout);
  if (!tree) throw new Error(`git cannot merge ${theirs} into ${ours} in ${checkout.path}.`);
  // Some conflicts, such as a folder split in two, name no file. Report those as ".".
  return { tree, conflicts: clean || conflicts.length > 0 ? conflicts : ['.'] };
}

/** Applies the diff `from`..`to` on top of `onto`, in memory. Each is a commit or a tree. */
export async function applyChange(
  checkout: Checkout,
  { from, to, onto }: { from: string; to: string; onto: string },
): Promise<Merged> {
  const trees = await Promise.all([from, to, onto].map((each) => treeOfCommit(checkout, each)));
  const [before = '', after = '', target = ''] = trees;
  if (before === target || before === after) return { tree: before === target ? after : target, conflicts: [] };
  // `merge-tree --merge-base` needs git 2.40, so make temporary commits whose parent is the base.
  const commit = (tree: string, ...options: string[]): Promise<string> =>
    git(checkout, ['commit-tree', ...options, '-m', 'Merge', tree], { env: FALLBACK_IDENTITY });
  const base = await commit(before);
  return mergeTrees(checkout, ...(await Promise.all([commit(target, '-p', base), commit(after, '-p', base)])));
}

/** Returns environment variables with a fallback git identity, if the user has configured none. */
export async function identity(checkout: Checkout): Promise<Environment> {
  const known = await Promise.all(
    ['GIT_AUTHOR_IDENT', 'GIT_COMMITTER_IDENT'].map((name) =>
      tryGit(checkout, ['-c', 'user.useConfigOnly=true', 'var', name]),
    ),
  );
  return known.every(({ code }) => code === 0) ? {} : FALLBACK_IDENTITY;
}

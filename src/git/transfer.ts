// Keeps the files of a checkout on another machine like those of one here. Both ends run this code.
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { applyChange } from './commits.ts';
import { type Checkout, git, gitBytes, tryGit } from './git.ts';
import { gitFolder } from './git-folder.ts';
import { commitId, currentBranch, resolveCommit } from './history.ts';
import { withIndexCopy } from './index-copy.ts';
import { joinPaths, listPaths } from './paths.ts';
import { isInnerWorktree, stageFiles, stageFrom } from './staging.ts';

/** How many commits of history are sent: enough for `git log` to show the project's ways, and for a goal's diff. */
const DEPTH = 50;

/** Where a checkout stands, apart from its files. `conflicts` are the index's entries for a merge that is under way. */
export type Position = { head: string; branch: string | null; merging: string | null; conflicts: string[] };

export async function positionOf(checkout: Checkout): Promise<Position> {
  const [head, branch, merging] = await Promise.all([
    commitId(checkout, 'HEAD'),
    currentBranch(checkout),
    resolveCommit(checkout, 'MERGE_HEAD'),
  ]);
  return {
    head,
    branch,
    merging,
    conflicts: merging ? await listPaths(checkout, ['ls-files', '-z', '--unmerged']) : [],
  };
}

/** Moves HEAD and the index, and sets `refs`. The files stay. */
export async function setPosition(
  checkout: Checkout,
  { head, branch, merging, conflicts }: Position,
  refs: History['refs'],
): Promise<void> {
  const input = Object.entries(refs)
    .map(([name, id]) => `update ${name} ${id}\n`)
    .join('');
  await git(checkout, ['update-ref', '--stdin'], { input });
  await git(checkout, ['update-ref', '--no-deref', branch ? `refs/heads/${branch}` : 'HEAD', head]);
  if (branch) await git(checkout, ['symbolic-ref', 'HEAD', `refs/heads/${branch}`]);
  await git(checkout, ['reset', '-q']);
  if (!merging) return;
  await writeFile(join(await gitFolder(checkout), 'MERGE_HEAD'), `${merging}\n`);
  const cleared = conflicts.map((entry) => `0 ${'0'.repeat(head.length)}${entry.slice(entry.indexOf('\t'))}`);
  await git(checkout, ['update-index', '-z', '--index-info'], { input: joinPaths([...cleared, ...conflicts]) });
}

/** `shallow` lists the commits whose parents are not sent. `trees` are those that the other end then has. */
export type History = { commits: string[]; shallow: string[]; trees: string[]; refs: Record<string, string> };

/** The recent history, with its tags. The operator's branch `trunk` stands where the work left it. */
export async function historyOf(
  checkout: Checkout,
  { head, merging }: Position,
  trunk: string | null,
): Promise<History> {
  const [log, mergeLog, tags, fork] = await Promise.all([
    recentCommits(checkout, head),
    merging ? recentCommits(checkout, merging) : [],
    git(checkout, ['for-each-ref', '--format=%(refname) %(objectname) %(*objectname)', 'refs/tags']),
    trunk &&
      tryGit(checkout, ['merge-base', `refs/heads/${trunk}`, head]).then(({ stdout }) => stdout.toString().trim()),
  ]);
  const lines = [...new Map([...log, ...mergeLog].map((line) => [line[0], line])).values()];
  const commits = lines.map(([commit = '']) => commit);
  const isCut = ([, , ...parents]: string[]): boolean =>
    parents.length === 0 || parents.some((parent) => !commits.includes(parent));
  const refs = [...words(tags), [`refs/heads/${trunk}`, fork ?? '']].filter((ref) =>
    commits.includes(ref.at(-1) ?? ''),
  );
  return {
    commits,
    shallow: lines.filter(isCut).map(([commit = '']) => commit),
    trees: lines.map(([, tree = '']) => tree),
    refs: Object.fromEntries(refs),
  };
}

async function recentCommits(checkout: Checkout, tip: string): Promise<string[][]> {
  return words(await git(checkout, ['log', `-${DEPTH}`, '--format=%H %T %P', tip, '--']));
}

function words(text: string): string[][] {
  return text.split('\n').map((line) => line.trim().split(' '));
}

/** The tree of the files that a commit would take, and of those that would be held back from it. */
export function treeOfFiles(checkout: Checkout): Promise<string> {
  return withIndexCopy(checkout, (index) => stageAll(checkout, index));
}

function stageAll(checkout: Checkout, index: string): Promise<string> {
  return stageFiles(checkout, index, {
    accept: (path) => !isInnerWorktree(checkout, path),
    openGitlinks: true,
    withHeld: true,
  });
}

/**
 * Makes the change from the tree `from` to the tree `to` in the files, and keeps their other edits. With no `from`, those
 * edits are thrown away. Returns the resulting tree, for `trackIgnored`.
 */
export function changeFiles(checkout: Checkout, from: string | null, to: string): Promise<string> {
  return withIndexCopy(checkout, async (index) => {
    const now = await stageAll(checkout, index);
    const tree = from && from !== now ? (await applyChange(checkout, { from, to, onto: now })).tree : to;
    // Given two trees, git touches only the files that differ, so it cannot undo an edit that is made meanwhile.
    await git(checkout, ['read-tree', '--reset', '-u', now, tree], { index });
    return tree;
  });
}

/** Adds the ignored files of `tree` to the index, as `git add --force` did at the other end. */
export async function trackIgnored(checkout: Checkout, tree: string): Promise<void> {
  const ignored = await withIndexCopy(checkout, async (index) => {
    await git(checkout, ['read-tree', '--reset', tree], { index });
    return listPaths(checkout, ['ls-files', '-z', '--cached', '--ignored', '--exclude-standard'], { index });
  });
  await stageFrom(checkout, tree, ignored);
}

/** Packs `commits`, which may include tags, and all that `trees` have and the `known` trees lack. */
export async function pack(checkout: Checkout, commits: string[], trees: string[], known: string[]): Promise<Buffer> {
  const input = [...known.map((tree) => `^${tree}`), ...trees, ''].join('\n');
  const objects = await gitBytes(checkout, ['rev-list', '--objects', '--stdin'], { input });
  const listed = Buffer.concat([Buffer.from(commits.map((commit) => `${commit}\n`).join('')), objects]);
  return gitBytes(checkout, ['pack-objects', '-q', '--stdout'], { input: listed });
}

/** With `isTrusted` false, git refuses a malformed object, or a tree that would write into `.git`. */
export async function unpack(checkout: Checkout, bytes: Buffer, isTrusted: boolean): Promise<void> {
  await git(checkout, isTrusted ? ['index-pack', '--stdin'] : ['unpack-objects', '-q', '--strict'], { input: bytes });
}

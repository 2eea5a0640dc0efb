import { existsSync, lstatSync, readdirSync } from 'node:fs';
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ifPresent } from '../system/files.ts';
import { isPlaceholder } from '../system/placeholders.ts';
import { showChanged } from './borrowed-files.ts';
import { type Checkout, git, gitBytes, tryGit } from './git.ts';
import { withIndexCopy } from './index-copy.ts';
import { innerRepositories } from './inner-repositories.ts';
import { rememberTree, treeOfCommit } from './objects.ts';
import { joinPaths, listPaths, onDisk, type RawPath, rawChanges, readable, splitPaths } from './paths.ts';
import { heldIn, isAmong, privatePaths, unstagePrivate } from './private-files.ts';
import { ABSENT, GITLINK, type IndexEntry, type Status, statusOf } from './status.ts';

export type Bulk = { path: RawPath; bytes: number };

export type Selection = {
  /** Whether to stage an untracked path. For a nested repository, this is first called with its `folder/` path. */
  accept: (path: RawPath) => boolean;
  /** Stage a nested repository as plain files unless it is a submodule, since nobody could fetch its commits. */
  openGitlinks: boolean;
  /** Also stage the files that are normally kept out of commits, such as suspected secrets. */
  withHeld?: boolean;
  /** If given, new files that are too large to commit are added to this list, and are not read or staged. */
  bulk?: Bulk[];
};

export async function stageFiles(checkout: Checkout, index: string, selection: Selection): Promise<string> {
  await showChanged(checkout, index);
  const ours = privatePaths(checkout);
  await unstagePrivate(checkout, index, ours);
  const isWanted = (path: RawPath): boolean =>
    !isAmong(ours, path) && selection.accept(path) && !isPlaceholder(onDisk(checkout, path));
  const repositoriesIn = ({ unstaged, untracked }: Status): RawPath[] => [
    ...untracked.filter((path) => path.endsWith('/')),
    // git lists a repository that has replaced a file only as a change to that file.
    ...unstaged.flatMap(({ mode, modeNow, path }) =>
      mode !== GITLINK && [ABSENT, GITLINK].includes(modeNow) && existsSync(onDisk(checkout, `${path}/.git`))
        ? `${path}/`
        : [],
    ),
  ];
  const gitlinks = selection.openGitlinks ? strayGitlinks(checkout, index) : Promise.resolve([]);
  let [status, closed] = await Promise.all([statusOf(checkout, 'all', index), gitlinks]);
  const respelled = respelledIn(checkout, status);
  await stageEntries(checkout, respelled, index);
  if (respelled.length > 0) status = await statusOf(checkout, 'all', index);
  closed = [...closed, ...repositoriesIn(status).filter(isWanted)];
  while (closed.length > 0) {
    await openFolders(checkout, index, closed);
    status = await statusOf(checkout, 'all', index);
    closed = repositoriesIn(status).filter(isWanted);
  }
  const untracked = status.untracked.filter(isWanted);
  const held = selection.withHeld ? { base: '', paths: [] } : heldIn(checkout);
  if (status.commit && status.changed.length + untracked.length + held.paths.length === 0)
    return treeOfCommit(checkout, status.commit);
  selection.bulk?.push(...(await bulkAmong(checkout, untracked)));
  const leftOut = new Set([
    ...held.paths,
    ...(selection.bulk ?? []).map(({ path }) => path),
    ...(await untouchedFiles(checkout, index, status)),
  ]);
  const gone = status.unstaged.filter(({ modeNow }) => modeNow === ABSENT);
  const edited = status.unstaged.filter(({ modeNow }) => modeNow !== ABSENT).map(({ path }) => path);
  // git takes from the index what the disk does not tell, such as a mode without `core.fileMode`, but not from a conflict.
  const sides = status.unstaged.filter(({ isConflict, mode }) => isConflict && mode !== '100644');
  // Remove `gone` without looking at the disk, where git refuses a path whose folder has become a link.
  await stageEntries(checkout, [...sides, ...gone.map((entry) => ({ ...entry, mode: ABSENT }))], index);
  await stagePaths(
    checkout,
    index,
    [...edited, ...untracked].filter((path) => !leftOut.has(path)),
  );
  await stageFrom(checkout, held.base, held.paths, index);
  const tree = await git(checkout, ['write-tree'], { index });
  rememberTree(tree, tree);
  return tree;
}

/** A selection that stages exactly these untracked files, even inside nested repositories. */
export function only(paths: Set<RawPath>): Selection {
  const leadsToOne = (folder: RawPath): boolean => [...paths].some((path) => path.startsWith(folder));
  return { accept: (path) => (path.endsWith('/') ? leadsToOne(path) : paths.has(path)), openGitlinks: false };
}

/** Stages files as they are on disk, even if ignored. A missing file is removed from the index. */
export async function stagePaths(checkout: Checkout, index: string, paths: RawPath[]): Promise<void> {
  if (paths.length === 0) return;
  const args = ['update-index', '--add', '--remove', '--replace', '-z', '--stdin'];
  await git(checkout, args, { index, input: joinPaths(paths) });
}

export async function unstagedPaths(checkout: Checkout, index?: string): Promise<RawPath[]> {
  return (await statusOf(checkout, 'no', index)).unstaged.map(({ path }) => path);
}

/** Returns the untracked or ignored files that creating the paths in `added` would overwrite. */
export async function filesInTheWay(checkout: Checkout, index: string, added: RawPath[]): Promise<RawPath[]> {
  const isFolder = (path: RawPath): boolean | undefined =>
    ifPresent(() => lstatSync(onDisk(checkout, path), { throwIfNoEntry: false }))?.isDirectory();
  const parents = new Set(
    added.flatMap((path) => [...path.matchAll(/\//g)].map((slash) => path.slice(0, slash.index))),
  );
  const wrongKind = [...added.filter(isFolder), ...[...parents].filter((path) => isFolder(path) === false)];
  const args = ['ls-files', '-z', '--others', '--', ...wrongKind.map(readable)];
  const displaced = wrongKind.length > 0 ? await listPaths(checkout, args, { index }) : [];
  return [...added.filter((path) => isFolder(path) === false), ...displaced];
}

export function isLeftOut(checkout: Checkout, path: RawPath): boolean {
  return path.startsWith('.nexus/') || isInnerWorktree(checkout, path);
}

/** Whether a path is a nested worktree, such as those that Claude Code makes under `.claude/worktrees/`. */
export function isInnerWorktree(checkout: Checkout, path: RawPath): boolean {
  return path.endsWith('/') && lstatSync(onDisk(checkout, `${path}.git`), { throwIfNoEntry: false })?.isFile() === true;
}

/**
 * Returns files that nobody edited, but that git reports as changed. An example is a file that was committed with CRLF
 * before `eol=lf` was set, or committed before LFS tracked it.
 */
async function untouchedFiles(checkout: Checkout, index: string, { unstaged }: Status): Promise<RawPath[]> {
  const entries = unstaged.filter(
    ({ mode, modeNow, isConflict }) => !isConflict && mode === modeNow && mode.startsWith('100'),
  );
  if (entries.length === 0) return [];
  const copy = { ...checkout, path: await mkdtemp(join(tmpdir(), 'nexus-files-')) };
  try {
    const input = joinPaths(entries.map(({ path }) => path));
    await tryGit(checkout, ['checkout-index', `--prefix=${copy.path}/`, '-z', '--stdin'], { index, input });
    const same: RawPath[] = [];
    for (const entry of entries) {
      const [one, other] = [onDisk(checkout, entry.path), onDisk(copy, entry.path)];
      const size = (file: Buffer): number => ifPresent(() => lstatSync(file).size) ?? Number.NaN;
      if (size(one) === size(other) && (await readFile(one)).equals(await readFile(other))) same.push(entry.path);
    }
    return same;
  } finally {
    await rm(copy.path, { recursive: true, force: true });
  }
}

/**
 * Returns removals for the deleted files whose paths may be on disk in another letter case. With `core.ignoreCase`, which
 * a repository that was copied from a Mac keeps, git does not list the new name while the index has the old one.
 */
function respelledIn(checkout: Checkout, { unstaged }: Status): IndexEntry[] {
  const listings = new Map<RawPath, Map<string, string>>();
  const isRespelled = (name: string, depth: number, names: string[]): boolean => {
    const folder = names.slice(0, depth).join('/');
    const read = (): string[] =>
      ifPresent(() => readdirSync(onDisk(checkout, folder), 'latin1'), 'EACCES', 'ELOOP') ?? [];
    const listing = listings.get(folder) ?? new Map(read().map((each) => [each.toLowerCase(), each]));
    listings.set(folder, listing);
    return (listing.get(name.toLowerCase()) ?? name) !== name;
  };
  return unstaged
    .filter(({ modeNow, path }) => modeNow === ABSENT && path.split('/').some(isRespelled))
    .map((entry) => ({ ...entry, mode: ABSENT }));
}

/** Stages a dummy file inside each nested repository, which makes git list the files in it, and the dummy as deleted. */
async function openFolders(checkout: Checkout, index: string, folders: RawPath[]): Promise<void> {
  const empty = await git(checkout, ['hash-object', '--stdin']);
  const entries = folders.flatMap((folder) => [
    // The dummy would replace an ordinary entry at the folder's path, but not a conflict.
    { mode: ABSENT, id: empty, path: folder.slice(0, -1) },
    { mode: '100644', id: empty, path: `${folder}${crypto.randomUUID()}` },
  ]);
  await stageEntries(checkout, entries, index);
}

async function strayGitlinks(checkout: Checkout, index: string): Promise<RawPath[]> {
  const populated = await innerRepositories(checkout, index);
  if (populated.length === 0) return [];
  const declared = await tryGit(checkout, ['config', '-z', '--file', '.gitmodules', '--get-regexp', '\\.path$']);
  const submodules = splitPaths(declared.stdout).map((entry) => entry.slice(entry.indexOf('\n') + 1));
  return populated.filter((path) => !submodules.includes(path)).map((path) => `${path}/`);
}

const MB = 1024 * 1024;

/** The size limit for new files. A committed file stays in every clone, so a larger one belongs in LFS. */
export const MAX_NEW_FILE_BYTES = 5 * MB;

export function bulkReason(bytes: number): string {
  return `is new, and ${megabytes(bytes)}`;
}

/** Formats a size. Small sizes round up, so that a file just above the 5 MB limit is not shown as 5 MB. */
export function megabytes(bytes: number): string {
  return `${bytes < 10 * MB ? Math.ceil((bytes * 10) / MB) / 10 : Math.round(bytes / MB)} MB`;
}

/** Returns the `paths` that exceed the size limit and are not tracked by LFS, without reading them. */
export async function bulkAmong(checkout: Checkout, paths: RawPath[]): Promise<{ path: RawPath; bytes: number }[]> {
  const large = paths.flatMap((path) => {
    const stats = ifPresent(() => lstatSync(onDisk(checkout, path)));
    return stats?.isFile() && stats.size > MAX_NEW_FILE_BYTES ? [{ path, bytes: stats.size }] : [];
  });
  if (large.length === 0) return [];
  const input = joinPaths(large.map(({ path }) => path));
  const output = await gitBytes(checkout, ['check-attr', '-z', '--stdin', 'filter'], { input });
  // git prints three fields per path: the name, the attribute and the value, which may be empty.
  const fields = output.toString('latin1').split('\0');
  return large.filter((_, index) => fields[index * 3 + 2] !== 'lfs');
}

export async function overlay(checkout: Checkout, base: string, source: string, paths: RawPath[]): Promise<string> {
  if (paths.length === 0) return treeOfCommit(checkout, base);
  return withIndexCopy(checkout, async (index) => {
    await git(checkout, ['read-tree', base], { index });
    await stageFrom(checkout, source, paths, index);
    return git(checkout, ['write-tree'], { index });
  });
}

/** Stages the `source` version of `paths`. `git reset` is too slow: it matches every entry against every path. */
export async function stageFrom(checkout: Checkout, source: string, paths: RawPath[], index?: string): Promise<void> {
  if (paths.length === 0) return;
  const wanted = new Set(paths);
  const options = ['--cached', '--raw', '-z', '--no-renames', '--ignore-submodules=none'];
  const changes = rawChanges(await gitBytes(checkout, ['diff-index', ...options, source, '--'], { index }));
  const entries = changes.filter(({ path }) => wanted.has(path)).map(({ path, before }) => ({ path, ...before }));
  await stageEntries(checkout, entries, index);
}

export async function stageEntries(checkout: Checkout, entries: IndexEntry[], index?: string): Promise<void> {
  if (entries.length === 0) return;
  const input = joinPaths(entries.map(({ mode, id, path }) => `${mode} ${id}\t${path}`));
  await git(checkout, ['update-index', '-z', '--index-info'], { index, input });
}

export async function restoreFiles(checkout: Checkout, source: string, paths: RawPath[]): Promise<void> {
  if (paths.length === 0) return;
  const options = [`--source=${source}`, '--worktree', '--pathspec-from-file=-', '--pathspec-file-nul'];
  await git(checkout, ['restore', ...options], { input: joinPaths(paths) });
}

import { lstatSync } from 'node:fs';
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ifPresent } from '../system/files.ts';
import { isPlaceholder } from '../system/placeholders.ts';
import { showChanged } from './borrowed-files.ts';
import { bulkAmong } from './bulk.ts';
import { type Checkout, git, tryGit } from './git.ts';
import { earlierEntries, type IndexEntry, stageEntries, stageFrom } from './index-files.ts';
import { innerRepositories } from './inner-repositories.ts';
import { joinPaths, listPaths, onDisk, type RawPath, readable, splitPaths } from './paths.ts';
import { heldIn, isAmong, privatePaths, unstagePrivate } from './private-files.ts';

export type Bulk = { path: RawPath; bytes: number };

export type Selection = {
  /** Which untracked files to take. A repository inside the checkout is offered first as `folder/`. */
  accept: (path: RawPath) => boolean;
  /** Also takes the files of a repository that was added as a bare gitlink, which nobody else could fetch. */
  openGitlinks: boolean;
  /** Also takes the files that are held back. */
  withHeld?: boolean;
  /** If given, new files that are too large to commit are not even read, and are added to this list. */
  bulk?: Bulk[];
};

/** Brings `index` up to date with the checkout's files, and gives its tree. */
export async function stageFiles(checkout: Checkout, index: string, selection: Selection): Promise<string> {
  await showChanged(checkout, index);
  await stageTracked(checkout, index);
  const ours = privatePaths(checkout);
  await unstagePrivate(checkout, index, ours);
  let repositories = selection.openGitlinks ? await strayGitlinks(checkout, index) : [];
  const placeholders: RawPath[] = [];
  let untracked: RawPath[];
  do {
    placeholders.push(...(await openFolders(checkout, index, repositories)));
    const others = await listPaths(checkout, ['ls-files', '-z', '--others', '--exclude-standard'], { index });
    untracked = others.filter(
      (path) => !isAmong(ours, path) && selection.accept(path) && !isPlaceholder(onDisk(checkout, path)),
    );
    repositories = untracked.filter((path) => path.endsWith('/'));
  } while (repositories.length > 0);
  const held = selection.withHeld ? { base: '', paths: [] } : heldIn(checkout);
  selection.bulk?.push(...(await bulkAmong(checkout, untracked)));
  const leftOut = new Set([...held.paths, ...(selection.bulk ?? []).map(({ path }) => path)]);
  await stagePaths(checkout, index, [...placeholders, ...untracked.filter((path) => !leftOut.has(path))]);
  await stageFrom(checkout, held.base, held.paths, index);
  return git(checkout, ['write-tree'], { index });
}

/** Takes just these untracked files, wherever they are. */
export function only(paths: Set<RawPath>): Selection {
  const leadsToOne = (folder: RawPath): boolean => [...paths].some((path) => path.startsWith(folder));
  return { accept: (path) => (path.endsWith('/') ? leadsToOne(path) : paths.has(path)), openGitlinks: false };
}

/** Stages files as they are on disk, ignored or not. One that is not there leaves the index. */
export async function stagePaths(checkout: Checkout, index: string, paths: RawPath[]): Promise<void> {
  if (paths.length === 0) return;
  const args = ['update-index', '--add', '--remove', '--replace', '-z', '--stdin'];
  await git(checkout, args, { index, input: joinPaths(paths) });
}

/** The files that differ from an index, by default the checkout's own. */
export async function unstagedPaths(checkout: Checkout, index?: string): Promise<RawPath[]> {
  await tryGit(checkout, ['update-index', '-q', '--ignore-submodules', '--refresh'], { index });
  return listPaths(checkout, ['diff-files', '-z', '--name-only', '--ignore-submodules=dirty'], { index });
}

/** The files outside `index` that writing the new files `added` would destroy. git spares none that is ignored. */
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

/** Whether an untracked path is no part of a snapshot: the team's own files, or a worktree kept inside this one. */
export function isLeftOut(checkout: Checkout, path: RawPath): boolean {
  return path.startsWith('.nexus/') || isInnerWorktree(checkout, path);
}

/** Claude Code makes these under `.claude/worktrees/`. Each is a second copy of the whole project. */
export function isInnerWorktree(checkout: Checkout, path: RawPath): boolean {
  return path.endsWith('/') && lstatSync(onDisk(checkout, `${path}.git`), { throwIfNoEntry: false })?.isFile() === true;
}

/** `git add` would run `git status` in each inner repository, under its settings. Only its HEAD is needed. */
async function stageTracked(checkout: Checkout, index: string): Promise<void> {
  const [inner, untouched] = await Promise.all([innerRepositories(checkout, index), untouchedFiles(checkout, index)]);
  const input = joinPaths(inner.map((path) => `:(exclude,literal)${path}`));
  const args = ['add', '--update', '--sparse', '--pathspec-from-file=-', '--pathspec-file-nul'];
  await git(checkout, args, { index, input, env: { GIT_LITERAL_PATHSPECS: '0' } });
  await stagePaths(checkout, index, inner);
  await stageEntries(checkout, untouched, index);
}

/**
 * The files that git would take for changed, though they are byte for byte what it checks out. So is one that was
 * committed with CRLF before `eol=lf` was set, or whole before LFS tracked it.
 */
async function untouchedFiles(checkout: Checkout, index: string): Promise<IndexEntry[]> {
  const args = ['diff-files', '--diff-filter=M', '--ignore-submodules=all'];
  const entries = (await earlierEntries(checkout, args, index)).filter(
    ({ mode, modeNow }) => mode === modeNow && mode.startsWith('100'),
  );
  if (entries.length === 0) return [];
  const copy = { ...checkout, path: await mkdtemp(join(tmpdir(), 'nexus-files-')) };
  try {
    const input = joinPaths(entries.map(({ path }) => path));
    await tryGit(checkout, ['checkout-index', `--prefix=${copy.path}/`, '-z', '--stdin'], { index, input });
    const same: IndexEntry[] = [];
    for (const entry of entries) {
      const [one, other] = [onDisk(checkout, entry.path), onDisk(copy, entry.path)];
      const size = (file: Buffer): number => ifPresent(() => lstatSync(file).size) ?? Number.NaN;
      if (size(one) === size(other) && (await readFile(one)).equals(await readFile(other))) same.push(entry);
    }
    return same;
  } finally {
    await rm(copy.path, { recursive: true, force: true });
  }
}

/** git walks into another repository only if the index already has a file there, so each gets one that does not exist. */
async function openFolders(checkout: Checkout, index: string, folders: RawPath[]): Promise<RawPath[]> {
  if (folders.length === 0) return [];
  const empty = await git(checkout, ['hash-object', '--stdin']);
  const placeholders = folders.map((folder) => `${folder}${crypto.randomUUID()}`);
  const input = joinPaths(placeholders.map((path) => `100644 ${empty}\t${path}`));
  await git(checkout, ['update-index', '--add', '--replace', '-z', '--index-info'], { index, input });
  return placeholders;
}

async function strayGitlinks(checkout: Checkout, index: string): Promise<RawPath[]> {
  const populated = await innerRepositories(checkout, index);
  if (populated.length === 0) return [];
  const declared = await tryGit(checkout, ['config', '-z', '--file', '.gitmodules', '--get-regexp', '\\.path$']);
  const submodules = splitPaths(declared.stdout).map((entry) => entry.slice(entry.indexOf('\n') + 1));
  return populated.filter((path) => !submodules.includes(path)).map((path) => `${path}/`);
}

import { existsSync, lstatSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { Refusal } from '../protocol/refusal.ts';
import { ifPresent } from '../system/files.ts';
import { type Checkout, failure, git, tryGit } from './git.ts';
import { gitFolder, operationInProgress } from './git-folder.ts';
import type { Snapshot } from './goal-change.ts';
import { currentBranch, headOf, isAncestor, resolveCommit } from './history.ts';
import { withIndexCopy } from './index-copy.ts';
import { differingPaths, listPaths, nameFiles, onDisk, type RawPath, sameIn } from './paths.ts';
import { filesInTheWay, only, overlay, stageFiles, stageFrom, stagePaths, unstagedPaths } from './staging.ts';

// Landing puts a goal's commits on the operator's branch. This file is the only part of landing that changes their
// checkout. It moves the branch first and then updates the files. If a crash comes in between, recovery finishes the
// landing and never undoes it.

export type Move = { branch: string; head: string; commit: string; snapshot: Snapshot | null };

type Update = {
  staged: string;
  /** The new commit's tree, except that the files to overwrite have their current content. */
  before: string;
  /** Uncommitted files that the landing overwrites. git requires them to be staged first. */
  adopt: RawPath[];
  /** Files to update only in the index. On disk they have the landed change, plus the operator's later edits. */
  restage: RawPath[];
};

/** How long to wait for `index.lock`, which an editor's `git status` holds briefly. */
const LOCK_TIMEOUT_MS = 2000;

export async function requireSettledBranch(project: Checkout): Promise<{ branch: string; head: string }> {
  const operation = await operationInProgress(project);
  if (operation)
    throw new Refusal(
      'git-operation-in-progress',
      `A git ${operation} is in progress in your checkout. Finish it or run "git ${operation} --abort", then try again.`,
    );
  const [{ branch, commit: head }, unmerged] = await Promise.all([
    headOf(project),
    listPaths(project, ['ls-files', '-z', '--unmerged', '--format=%(path)']),
  ]);
  if (!branch)
    throw new Refusal(
      'detached-head',
      'Your HEAD is detached. Check out the branch that should get the commits, then try again.',
    );
  if (!head)
    throw new Refusal(
      'no-commit',
      `${branch} has no commit yet. Check out the branch that should get the commits, then try again.`,
    );
  if (unmerged.length > 0)
    throw new Refusal(
      'unresolved-conflicts',
      `You have conflicts in ${nameFiles([...new Set(unmerged)])}. Resolve them, then try again.`,
    );
  await requireUnlocked(project);
  return { branch, head };
}

/** Plans which of the operator's files a landing writes. Refuses if their work would be lost. */
export function planUpdate(project: Checkout, { head, commit, snapshot }: Omit<Move, 'branch'>): Promise<Update> {
  return withIndexCopy(project, async (index) => {
    const incoming = await differingPaths(project, head, commit);
    const inSnapshot = new Set(snapshot?.paths);
    const [staged, files] = await Promise.all([
      stagedTree(project),
      stageFiles(project, index, only(new Set([...inSnapshot, ...incoming]))),
    ]);
    const versions = (tree: string) =>
      Promise.all([
        sameIn(project, tree, head),
        sameIn(project, tree, commit),
        snapshot ? sameIn(project, tree, snapshot.commit) : () => false,
      ]);
    const [[fileIsOld, fileIsNew, fileIsSnapshot], [stagedIsOld, stagedIsNew, stagedIsSnapshot]] = await Promise.all([
      versions(files),
      versions(staged),
    ]);
    const landsAsSnapshot = snapshot ? await sameIn(project, snapshot.commit, commit) : () => false;

    // The snapshot is the uncommitted work that the goal started from. Overwrite each file that is
    // unchanged since then, even if the goal undid the operator's edit.
    const write = new Set([...inSnapshot].filter(fileIsSnapshot));
    const restage: RawPath[] = [];
    const overlaps: RawPath[] = [];
    for (const path of incoming.filter((path) => !write.has(path))) {
      const nothingStaged = stagedIsOld(path) || stagedIsNew(path) || (inSnapshot.has(path) && stagedIsSnapshot(path));
      if (nothingStaged && (fileIsOld(path) || fileIsNew(path))) write.add(path);
      // The operator has edited this file, which blocks the landing. The exception is uncommitted work that the goal
      // started from and left unchanged: the operator's later edits to such a file can stay.
      else if (!(inSnapshot.has(path) && landsAsSnapshot(path))) overlaps.push(path);
      else if (nothingStaged) restage.push(path);
    }
    const added = (await differingPaths(project, files, commit, 'A')).filter((path) => write.has(path));
    overlaps.push(...(await filesInTheWay(project, index, added)));
    if (overlaps.length > 0)
      throw new Refusal(
        'uncommitted-changes',
        `Landing would overwrite files in which you have uncommitted work: ${nameFiles(overlaps)}. Commit, stash or move them, then try again.`,
      );
    // Stage files that differ only by a conversion, such as CRLF to LF: git counts them as edited.
    const isFile = (path: RawPath): boolean => ifPresent(() => lstatSync(onDisk(project, path)))?.isFile() === true;
    const unstaged = [...write].some(isFile) ? await unstagedPaths(project, index) : [];
    const converted = new Set(unstaged.filter((path) => write.has(path) && isFile(path)));
    await stagePaths(project, index, [...converted]);
    const current = converted.size > 0 ? await git(project, ['write-tree'], { index }) : files;
    const adopt = [...write].filter((path) => converted.has(path) || !(fileIsOld(path) && stagedIsOld(path)));
    const isPlain = adopt.length === 0 && incoming.every((path) => write.has(path));
    return { staged, before: isPlain ? head : await overlay(project, commit, current, [...write]), adopt, restage };
  });
}

/**
 * Moves the operator's branch, index and files, or refuses and changes nothing. Returns false if the branch is no
 * longer at `head`. `begin` is called just before the first change, and may throw to cancel.
 */
export async function fastForward(project: Checkout, move: Move, reason: string, begin: () => void): Promise<boolean> {
  const { branch, head, commit } = move;
  const isInPlace = async (): Promise<boolean> => {
    const now = await requireSettledBranch(project);
    if (now.branch === branch) return now.head === head;
    throw new Refusal(
      'branch-switched',
      `You switched from ${branch} to ${now.branch} during the command, so neither branch has changed. Try again.`,
    );
  };
  // A plan for a branch that has moved may fail for that reason alone.
  const update = await planUpdate(project, move).catch(async (error) => {
    if (await isInPlace()) throw error;
  });
  if (!update || !(await isInPlace())) return false;
  begin();
  const ref = `refs/heads/${branch}`;
  const args = ['update-ref', '-m', reason, ref, commit, head];
  const moved = await tryGit(project, args);
  if (moved.code !== 0 && (await resolveCommit(project, ref)) === head) throw failure(project, args, moved);
  if (moved.code !== 0) return false;
  try {
    await updateFiles(project, commit, update);
  } catch (error) {
    await git(project, ['update-ref', '-m', `${reason}: undone`, ref, head, commit]);
    throw error;
  }
  // Set ORIG_HEAD as `git merge` does. Hooks read it to learn what was merged.
  await tryGit(project, ['update-ref', 'ORIG_HEAD', head]);
  return true;
}

/** Finishes writing a landing's files after a crash. Returns false if the crash came before the branch moved. */
export async function finishMove(project: Checkout, move: Move): Promise<boolean> {
  const { branch, head, commit } = move;
  const tip = (await resolveCommit(project, commit)) && (await resolveCommit(project, `refs/heads/${branch}`));
  if (!tip || !(await isAncestor(project, commit, tip))) return false;
  if (tip !== commit || (await currentBranch(project)) !== branch) return true;
  if ((await differingPaths(project, head, commit)).some(await sameIn(project, await stagedTree(project), head)))
    await updateFiles(project, commit, await planUpdate(project, move));
  return true;
}

function stagedTree(project: Checkout): Promise<string> {
  return withIndexCopy(project, (index) => git(project, ['write-tree'], { index }));
}

/** Runs `read-tree`, which locks the index and writes nothing if a file changed meanwhile. */
async function updateFiles(project: Checkout, commit: string, update: Update): Promise<void> {
  const { staged, before, adopt, restage } = update;
  await requireUnlocked(project);
  await stageFrom(project, before, adopt);
  await tryGit(project, ['update-index', '-q', '--ignore-submodules', '--refresh']);
  const result = await tryGit(project, ['read-tree', '-m', '-u', before, commit]);
  if (result.code === 0) return stageFrom(project, commit, restage);
  await restoreWritten(project, before, commit);
  await stageFrom(project, staged, adopt);
  throw new Refusal(
    'checkout-failed',
    `git could not update your files, so your branch was not changed. git said: ${result.stderr}`,
  );
}

/** Undoes a checkout that failed half-way, as happens when LFS lacks a file's content. */
function restoreWritten(project: Checkout, before: string, commit: string): Promise<void> {
  return withIndexCopy(project, async (index) => {
    const paths = await differingPaths(project, before, commit);
    const now = await stageFiles(project, index, only(new Set(paths)));
    const [isWritten, missing] = await Promise.all([
      sameIn(project, now, commit),
      differingPaths(project, before, now, 'D'),
    ]);
    const gone = new Set(missing);
    const touched = paths.filter((path) => isWritten(path) || gone.has(path));
    const back = await overlay(project, now, before, touched);
    await git(project, ['read-tree', '-m', '-u', now, back], { index });
  });
}

async function requireUnlocked(project: Checkout): Promise<void> {
  const lock = join(await gitFolder(project), 'index.lock');
  for (const deadline = Date.now() + LOCK_TIMEOUT_MS; existsSync(lock); await delay(25))
    if (Date.now() > deadline)
      throw new Refusal(
        'git-locked',
        `Another git process is using your checkout. Wait for it, or delete ${lock}, then try again.`,
      );
}

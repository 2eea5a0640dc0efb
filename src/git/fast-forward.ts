import { existsSync, lstatSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { Refusal } from '../protocol/refusal.ts';
import { ifPresent } from '../system/files.ts';
import { type Checkout, failure, git, tryGit } from './git.ts';
import { gitFolder, operationInProgress } from './git-folder.ts';
import type { Snapshot } from './goal-change.ts';
import { currentBranch, isAncestor, resolveCommit } from './history.ts';
import { overlay, stageFrom, withIndexCopy } from './index-files.ts';
import { differingPaths, listPaths, nameFiles, onDisk, type RawPath, sameIn } from './paths.ts';
import { filesInTheWay, only, stageFiles, stagePaths, unstagedPaths } from './staging.ts';

// The one step of a landing that touches the operator's checkout. The branch moves first and the files follow, so a
// landing has happened exactly when the branch has its commit, and after a crash there is only ever a way forward.

/** The operator's branch goes from `head` to `commit`. */
export type Move = { branch: string; head: string; commit: string; snapshot: Snapshot | null };

type Update = {
  /** The operator's index, as a tree. */
  staged: string;
  /** Differs from the new commit in just the files to write, and has those as they are on disk. */
  before: string;
  /** Those of them that are uncommitted, which git will replace only once they are staged. */
  adopt: RawPath[];
  /** Files that keep the operator's edits, on top of what lands. */
  restage: RawPath[];
};

/** An editor's `git status` holds the index for moments. */
const LOCK_PATIENCE_MS = 2000;

export async function requireSettledBranch(project: Checkout): Promise<{ branch: string; head: string }> {
  const operation = await operationInProgress(project);
  if (operation)
    throw new Refusal(
      'git-operation-in-progress',
      `A git ${operation} is in progress in your checkout. Finish it or run "git ${operation} --abort", then try again.`,
    );
  const [branch, head, unmerged] = await Promise.all([
    currentBranch(project),
    resolveCommit(project, 'HEAD'),
    listPaths(project, ['ls-files', '-z', '--unmerged', '--format=%(path)']),
  ]);
  if (!branch)
    throw new Refusal('detached-head', 'Your HEAD is detached. Switch to the branch to land on, then try again.');
  if (!head)
    throw new Refusal('no-commit', `${branch} has no commit yet. Switch to the branch to land on, then try again.`);
  if (unmerged.length > 0)
    throw new Refusal(
      'unresolved-conflicts',
      `You have conflicts in ${nameFiles([...new Set(unmerged)])}. Resolve them, then try again.`,
    );
  await requireUnlocked(project);
  return { branch, head };
}

/** Works out what a move does to the operator's files, and refuses if it would lose any of their work. Changes nothing. */
export function planUpdate(project: Checkout, { head, commit, snapshot }: Omit<Move, 'branch'>): Promise<Update> {
  return withIndexCopy(project, async (index) => {
    const incoming = await differingPaths(project, head, commit);
    const inSnapshot = new Set(snapshot?.paths);
    const staged = await git(project, ['write-tree'], { index });
    const files = await stageFiles(project, index, only(new Set([...inSnapshot, ...incoming])));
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

    // The goal began from these, so they take its version, even where it undid the snapshot's change.
    const write = new Set([...inSnapshot].filter(fileIsSnapshot));
    const restage: RawPath[] = [];
    const overlaps: RawPath[] = [];
    for (const path of incoming.filter((path) => !write.has(path))) {
      const nothingStaged = stagedIsOld(path) || stagedIsNew(path) || (inSnapshot.has(path) && stagedIsSnapshot(path));
      if (nothingStaged && (fileIsOld(path) || fileIsNew(path))) write.add(path);
      // Where only the snapshot's own change lands, the operator's later edits simply stay on top of it.
      else if (!(inSnapshot.has(path) && landsAsSnapshot(path))) overlaps.push(path);
      else if (nothingStaged) restage.push(path);
    }
    const added = (await differingPaths(project, files, commit, 'A')).filter((path) => write.has(path));
    overlaps.push(...(await filesInTheWay(project, index, added)));
    if (overlaps.length > 0)
      throw new Refusal(
        'uncommitted-changes',
        `This changes files in which you have uncommitted work: ${nameFiles(overlaps)}. Commit, stash or move them, then try again.`,
      );
    // git also takes a file that it would only convert, such as one with CRLF under `eol=lf`, for an edited one.
    const isFile = (path: RawPath): boolean => ifPresent(() => lstatSync(onDisk(project, path)))?.isFile() === true;
    const converted = new Set((await unstagedPaths(project, index)).filter((path) => write.has(path) && isFile(path)));
    await stagePaths(project, index, [...converted]);
    const current = converted.size > 0 ? await git(project, ['write-tree'], { index }) : files;
    const adopt = [...write].filter((path) => converted.has(path) || !(fileIsOld(path) && stagedIsOld(path)));
    const isPlain = adopt.length === 0 && incoming.every((path) => write.has(path));
    return { staged, before: isPlain ? head : await overlay(project, commit, current, [...write]), adopt, restage };
  });
}

/**
 * Moves the operator's branch, index and files, or refuses and leaves all three. False if the branch is no longer at
 * `head`. `begin` is called just before anything changes, and can still throw.
 */
export async function fastForward(project: Checkout, move: Move, reason: string, begin: () => void): Promise<boolean> {
  const { branch, head, commit } = move;
  const isInPlace = async (): Promise<boolean> => {
    const now = await requireSettledBranch(project);
    if (now.branch === branch) return now.head === head;
    throw new Refusal(
      'branch-switched',
      `You switched from ${branch} to ${now.branch} meanwhile, so neither has changed. Try again.`,
    );
  };
  if (!(await isInPlace())) return false;
  const update = await planUpdate(project, move);
  if (!(await isInPlace())) return false;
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
  // As after `git merge`. Hooks read it to learn what came in.
  await tryGit(project, ['update-ref', 'ORIG_HEAD', head]);
  return true;
}

/** After a crash: says whether a move took place, and if so brings along the files that had yet to follow. */
export async function finishMove(project: Checkout, move: Move): Promise<boolean> {
  const { branch, head, commit } = move;
  const tip = (await resolveCommit(project, commit)) && (await resolveCommit(project, `refs/heads/${branch}`));
  if (!tip || !(await isAncestor(project, commit, tip))) return false;
  if (tip !== commit || (await currentBranch(project)) !== branch) return true;
  const staged = await withIndexCopy(project, (index) => git(project, ['write-tree'], { index }));
  if ((await differingPaths(project, head, commit)).some(await sameIn(project, staged, head)))
    await updateFiles(project, commit, await planUpdate(project, move));
  return true;
}

/** git takes the index's lock, looks at every file before it writes one, and writes none if any has changed since the plan. */
async function updateFiles(project: Checkout, commit: string, update: Update): Promise<void> {
  const { staged, before, adopt, restage } = update;
  await requireUnlocked(project);
  await stageFrom(project, before, adopt);
  await tryGit(project, ['update-index', '-q', '--ignore-submodules', '--refresh']);
  const result = await tryGit(project, ['read-tree', '-m', '-u', before, commit]);
  if (result.code === 0) return stageFrom(project, commit, restage);
  await takeBack(project, before, commit);
  await stageFrom(project, staged, adopt);
  throw new Refusal(
    'checkout-failed',
    `git could not update your files, so your branch is as it was. git said: ${result.stderr}`,
  );
}

/** git stops half-way where it cannot write a file, as when LFS lacks its content. This restores those that it wrote. */
function takeBack(project: Checkout, before: string, commit: string): Promise<void> {
  return withIndexCopy(project, async (index) => {
    const paths = await differingPaths(project, before, commit);
    const now = await stageFiles(project, index, only(new Set(paths)));
    const [isWritten, missing] = await Promise.all([
      sameIn(project, now, commit),
      differingPaths(project, before, now, 'D'),
    ]);
    const gone = new Set(missing);
    const back = await overlay(
      project,
      now,
      before,
      paths.filter((path) => isWritten(path) || gone.has(path)),
    );
    await git(project, ['read-tree', '-m', '-u', now, back], { index });
  });
}

async function requireUnlocked(project: Checkout): Promise<void> {
  const lock = join(await gitFolder(project), 'index.lock');
  for (const deadline = Date.now() + LOCK_PATIENCE_MS; existsSync(lock); await delay(25))
    if (Date.now() > deadline)
      throw new Refusal(
        'git-locked',
        `Another git is at work in your checkout. Wait for it, or delete ${lock}, then try again.`,
      );
}

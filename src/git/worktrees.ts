import { existsSync, lstatSync, readdirSync, realpathSync } from 'node:fs';
import { mkdir, rename, rm, symlink } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { Refusal } from '../protocol/refusal.ts';
import { headline } from '../protocol/text.ts';
import { ifPresent, writeWhole } from '../system/files.ts';
import { Jobs } from '../system/jobs.ts';
import { runUtility } from '../system/spawner.ts';
import { hasChangedBorrowed, restoreBorrowedFor } from './borrowed-files.ts';
import { commitTree } from './commits.ts';
import { type Checkout, git, gitBytes, tryGit } from './git.ts';
import { commonFolder, gitFolder, operationInProgress, quitOperation, readLink, unlockWorktree } from './git-folder.ts';
import { commitId, headOf, resolveCommit } from './history.ts';
import { withIndexCopy } from './index-copy.ts';
import { isObjectId, treeOfCommit } from './objects.ts';
import { differingPaths, type RawPath } from './paths.ts';
import { sparePrivate } from './private-files.ts';
import { commitAll, withHeldAside } from './snapshots.ts';
import { filesInTheWay, stageFiles, stagePaths } from './staging.ts';
import { type Status, statusOf } from './status.ts';
import { followSubmodules, refuseSubmoduleWork } from './submodules.ts';

/** The ref prefix for commits that were reachable only from the HEAD of a deleted worktree. */
const RECOVERED = 'refs/nexus/recovered';

/** Adds and removes a project's worktrees one at a time. No file lock is needed, as a project has one supervisor. */
const worktreeJobs = new Jobs();

/** Deleting a folder with dependencies takes seconds, so only a new worktree at the same path waits for it. */
const deletions = new Jobs();

/** Creates a worktree detached at `commit`, or repairs the existing one without changing its HEAD or files. */
export async function ensureWorktree(project: Checkout, path: string, commit: string): Promise<void> {
  const scratch = scratchPath(canonical(path));
  // Wait before taking the project's lane, which other worktrees need.
  if (deletions.isBusy(scratch)) await deletions.queue(scratch, async () => undefined);
  return worktreeJobs.queue(project.path, () => repairOrCreate(project, canonical(path), commit));
}

/** Switches to `branch`. A new branch starts at `commit`, or at HEAD if moving away from HEAD would lose work. */
export async function switchBranch(worktree: Checkout, branch: string, commit: string): Promise<void> {
  const ref = `refs/heads/${branch}`;
  const [{ branch: current, commit: head }, tip] = await Promise.all([headOf(worktree), resolveCommit(worktree, ref)]);
  if (current === branch) return;
  await unlockWorktree(worktree, branch);
  // A new worktree is at the commit already, and `git switch` would read all its files again.
  const isThere = !tip && head === commit;
  const start = isThere ? commit : (tip ?? (await commitId(worktree, commit)));
  if (!isThere && (await areReachable(worktree, head ? [head] : [], { commit: start, branch: null }))) {
    await restoreBorrowedFor(worktree, start);
    const target = tip ? ['--ignore-other-worktrees', '--end-of-options', branch] : [`--create=${branch}`, start];
    const args = ['switch', '-q', '--no-overwrite-ignore', ...target];
    if ((await withHeldAside(worktree, () => tryGit(worktree, args))).code === 0) return followSubmodules(worktree);
  }
  if (tip) {
    await commitAll(worktree, branch, 'Keep work that was done away from this branch');
    return;
  }
  await git(worktree, ['update-ref', ref, head ?? start, '']);
  await git(worktree, ['symbolic-ref', 'HEAD', ref]);
  if (isThere) await followSubmodules(worktree);
}

/**
 * Resets a worktree to `commit`, on `branch` or detached, and keeps ignored files. Work that would
 * be lost is first saved in a new ref under `keepRef`. Returns that ref, or null.
 */
export async function resetWorktree(
  worktree: Checkout,
  commit: string,
  keepRef: string,
  branch: string | null,
): Promise<string | null> {
  if (!hasChangedBorrowed(worktree) && (await isCleanAt(worktree, commit, branch))) return null;
  const destination = { commit: await commitId(worktree, commit), branch };
  await unlockWorktree(worktree, branch);
  await restoreBorrowedFor(worktree, destination.commit);
  const kept = await keepWork(worktree, keepRef, destination);
  await quitOperation(worktree);
  // Clean before the checkout, which may change `.gitignore`. Ignored files were not saved, so they
  // must still be ignored when `git clean` runs.
  await git(worktree, ['clean', '-q', '-ffd', ...sparePrivate(worktree)]);
  const target = branch ? ['--ignore-other-worktrees', '-B', branch] : ['--detach'];
  await withHeldAside(worktree, () =>
    git(worktree, ['checkout', '-q', '--force', ...target, destination.commit, '--']),
  );
  await followSubmodules(worktree);
  return kept;
}

/**
 * Saves a worktree's work under `keepRef`, then deletes the worktree. `keepRef` is null if nobody worked there. Of the
 * files that git ignores, only those in `ignored` are saved.
 */
export async function removeWorktree(
  project: Checkout,
  path: string,
  keepRef: string | null,
  ignored: RawPath[] = [],
): Promise<void> {
  const worktree = { ...project, path: canonical(path) };
  const scratch = scratchPath(worktree.path);
  const { deleted } = await worktreeJobs.queue(project.path, async () => {
    if (keepRef && hasFiles(worktree.path)) {
      await repairOrCreate(project, worktree.path, 'HEAD');
      await refuseSubmoduleWork(project, worktree);
      if (ignored.length > 0 || hasChangedBorrowed(worktree) || !(await isCleanOnBranch(worktree)))
        await keepWork(worktree, keepRef, null, ignored);
    }
    await clearScratch(project, scratch);
    // Rename first, so that a crash leaves no half-deleted worktree that looks like an agent's edits.
    if (existsSync(worktree.path)) await rename(worktree.path, scratch);
    await dropRecord(project, await findRecord(project, worktree.path), keepRef);
    return { deleted: deletions.queue(scratch, () => deleteFolder(scratch)) };
  });
  if (keepRef) return deleted;
  // A goal's result need not wait for its check's checkout to go.
  deleted.catch(console.error);
}

/** Node's own `rm` takes several times as long over a large folder, and does that work on the supervisor's thread. */
async function deleteFolder(path: string): Promise<void> {
  const { code, stderr } = await runUtility('rm', ['-rf', '--', path]);
  if (code !== 0) throw new Error(`${path} could not be deleted: ${headline(stderr, 300)}`);
}

/** Repairs or creates a worktree. A new one is built in a temporary folder, so a crash cannot leave it half made. */
async function repairOrCreate(project: Checkout, path: string, commit: string): Promise<void> {
  const record = await findRecord(project, path);
  if (record && hasFiles(path)) return link(record, path);
  const start = isObjectId(commit) ? commit : await commitId(project, commit);
  const scratch = { ...project, path: scratchPath(path) };
  await dropRecord(project, record, RECOVERED);
  await clearScratch(project, scratch.path);
  await mkdir(dirname(path), { recursive: true });
  // Do not inherit the operator's sparse checkout: with files missing, the project's check could skip tests.
  const add = ['worktree', 'add', '-q', '--detach', '--no-checkout', scratch.path, start];
  await git(project, ['-c', 'core.sparseCheckout=false', ...add]);
  const created = await gitFolder(scratch);
  // git-crypt looks for its keys in each worktree's own git folder.
  const keys = join(await gitFolder(project), 'git-crypt');
  if (existsSync(keys)) await symlink(keys, join(created, 'git-crypt'));
  if (hasFiles(path)) {
    await checkOutMissing(scratch, path);
    await rename(join(scratch.path, '.git'), join(path, '.git'));
    await rm(scratch.path, { recursive: true });
  } else {
    await git(scratch, ['reset', '-q', '--hard']);
    await rename(scratch.path, path);
  }
  link(created, path);
}

/** Checks out only the missing files. Files already in the folder may be someone's work, so they are kept. */
async function checkOutMissing(scratch: Checkout, path: string): Promise<void> {
  const env = { GIT_WORK_TREE: path };
  await git(scratch, ['read-tree', 'HEAD']);
  const input = await gitBytes(scratch, ['ls-files', '-z', '--deleted'], { env });
  await git(scratch, ['checkout-index', '-z', '--stdin'], { env, input });
}

async function dropRecord(project: Checkout, record: string | null, keepRef: string | null): Promise<void> {
  if (!record) return;
  const head = keepRef && (await resolveCommit(project, `worktrees/${basename(record)}/HEAD`));
  if (keepRef && head && !(await areReachable(project, [head], null))) await keep(project, keepRef, head);
  await rm(record, { recursive: true, force: true });
}

async function clearScratch(project: Checkout, scratch: string): Promise<void> {
  await deletions.queue(scratch, () => rm(scratch, { recursive: true, force: true }));
  const record = await findRecord(project, scratch);
  if (record) await rm(record, { recursive: true, force: true });
}

function scratchPath(path: string): string {
  return join(dirname(path), `nexus-${basename(path)}.tmp`);
}

function hasFiles(path: string): boolean {
  return Boolean(ifPresent(() => readdirSync(path))?.length);
}

type Destination = { commit: string; branch: string | null };

/**
 * Saves the work that would be lost by moving a worktree to `destination`, or by deleting it (null). Returns the new
 * ref under `keepRef`, or null if nothing would be lost.
 */
async function keepWork(
  worktree: Checkout,
  keepRef: string,
  destination: Destination | null,
  ignored: RawPath[] = [],
): Promise<string | null> {
  const tree = await treeToSave(worktree, destination, ignored);
  const head = await resolveCommit(worktree, 'HEAD');
  const tip = destination?.branch ? await resolveCommit(worktree, `refs/heads/${destination.branch}`) : null;
  const commits = [...new Set([head, tip])].filter((commit) => commit !== null);
  const known = await Promise.all(
    [head, destination?.commit].map((commit) => (commit ? treeOfCommit(worktree, commit) : null)),
  );
  if (known.includes(tree) && (await areReachable(worktree, commits, destination))) return null;
  const headIsAll = head && commits.length === 1 && known[0] === tree;
  return keep(worktree, keepRef, headIsAll ? head : await commitTree(worktree, tree, commits, 'Keep unsaved work'));
}

/** Protects a commit from garbage collection by creating a ref under `keepRef`, such as `refs/nexus/kept/a3`. */
export async function keep(checkout: Checkout, keepRef: string, commit: string): Promise<string> {
  const ref = `${keepRef}/${commit.slice(0, 12)}`;
  await git(checkout, ['update-ref', '--end-of-options', ref, commit]);
  return ref;
}

/** Whether all `commits` will still be reachable from some ref after the destination's branch has moved. */
export async function areReachable(
  checkout: Checkout,
  commits: string[],
  destination: Destination | null,
): Promise<boolean> {
  const holders = [
    ...(destination ? [destination.commit] : []),
    ...(destination?.branch ? [`--exclude=refs/heads/${destination.branch}`] : []),
    // These refs belong to a single worktree, and are deleted with it.
    '--exclude=refs/bisect/*',
    '--exclude=refs/worktree/*',
    '--glob=refs/*',
  ];
  return (await git(checkout, ['rev-list', '-1', ...commits, '--not', ...holders, '--'])) === '';
}

export async function isCleanOnBranch(worktree: Checkout): Promise<boolean> {
  return Boolean((await statusIfClean(worktree))?.branch);
}

async function isCleanAt(worktree: Checkout, commit: string, branch: string | null): Promise<boolean> {
  const [status, operation] = await Promise.all([statusIfClean(worktree), operationInProgress(worktree)]);
  return !operation && status?.commit === commit && status.branch === branch;
}

async function statusIfClean(worktree: Checkout): Promise<Status | null> {
  const status = await statusOf(worktree, 'normal');
  return status.changed.length + status.untracked.length === 0 ? status : null;
}

function treeToSave(worktree: Checkout, destination: Destination | null, ignored: RawPath[]): Promise<string> {
  return withIndexCopy(worktree, async (index) => {
    const tree = await stageFiles(worktree, index, { accept: () => true, openGitlinks: false, withHeld: !destination });
    const added = destination ? await differingPaths(worktree, tree, destination.commit, 'A') : [];
    await stagePaths(worktree, index, [...ignored, ...(await filesInTheWay(worktree, index, added))]);
    return git(worktree, ['write-tree'], { index });
  });
}

// A worktree's `.git` file points to its record in `.git/worktrees/`, whose `gitdir` file points back. We repair these
// links ourselves, because `git worktree repair` and `prune` would also touch the user's worktrees.

/** Finds a worktree's entry in `.git/worktrees/`, even if the project has moved, or the worktree has moved or gone. */
async function findRecord(project: Checkout, path: string): Promise<string | null> {
  const dotGit = join(path, '.git');
  if (lstatSync(dotGit, { throwIfNoEntry: false })?.isDirectory())
    throw new Refusal(
      'worktree-replaced',
      `${path} should be a worktree, but contains a separate git repository. Move that folder away.`,
    );
  const folder = join(await commonFolder(project), 'worktrees');
  const records = (ifPresent(() => readdirSync(folder)) ?? []).map((name) => join(folder, name));
  const claiming = records.find((record) => readLink(join(record, 'gitdir')) === dotGit);
  if (claiming) return claiming;
  const named = readLink(dotGit);
  if (!named || !records.includes(named)) return null;
  return existsSync(readLink(join(named, 'gitdir')) ?? '') ? null : named;
}

function link(record: string, path: string): void {
  const dotGit = join(path, '.git');
  if (readLink(dotGit) !== record) writeWhole(dotGit, `gitdir: ${record}\n`);
  if (readLink(join(record, 'gitdir')) !== dotGit) writeWhole(join(record, 'gitdir'), `${dotGit}\n`);
}

/** Returns a path as git records it, with symlinks resolved in the part that exists. */
function canonical(path: string): string {
  return ifPresent(() => realpathSync(path)) ?? join(canonical(dirname(path)), basename(path));
}

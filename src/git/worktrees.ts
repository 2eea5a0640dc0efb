import { existsSync, readdirSync } from 'node:fs';
import { mkdir, rename, rm, symlink } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { ifPresent } from '../system/files.ts';
import { giveBackFor, hasChangedBorrowed } from './borrowed-files.ts';
import { type Checkout, git, gitBytes, tryGit } from './git.ts';
import { gitFolder, operationInProgress, quitOperation, unlockWorktree } from './git-folder.ts';
import { commitId, currentBranch, resolveCommit } from './history.ts';
import { areHeld, isCleanOnBranch, keep, keepWork } from './keeping.ts';
import { sparePrivate } from './private-files.ts';
import { commitAll, withHeldAside } from './snapshots.ts';
import { followSubmodules, refuseSubmoduleWork } from './submodules.ts';
import { inTurn } from './turns.ts';
import { canonical, findRecord, link } from './worktree-links.ts';

/** For commits that only the HEAD of a deleted worktree still led to. */
const RECOVERED = 'refs/nexus/recovered';

/** Makes a worktree, detached at `commit`, or mends the one that is there and leaves its HEAD and files alone. */
export function ensureWorktree(project: Checkout, path: string, commit: string): Promise<void> {
  return inTurn(project, 'worktrees', () => mendOrCreate(project, canonical(path), commit));
}

/** Puts a worktree on `branch`, made at `commit` if it is new. If its work cannot come along, it is made at HEAD. */
export async function switchBranch(worktree: Checkout, branch: string, commit: string): Promise<void> {
  if ((await currentBranch(worktree)) === branch) return;
  await unlockWorktree(worktree, branch);
  const ref = `refs/heads/${branch}`;
  const [head, tip] = await Promise.all([resolveCommit(worktree, 'HEAD'), resolveCommit(worktree, ref)]);
  const start = tip ?? (await commitId(worktree, commit));
  if (await areHeld(worktree, head ? [head] : [], { commit: start, branch: null })) {
    await giveBackFor(worktree, start);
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
}

/**
 * Makes the files and HEAD equal `commit`: on `branch`, which moves there, or detached. Ignored files stay.
 * What that would drop is first saved under a new ref beneath `keepRef`, which is returned.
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
  await giveBackFor(worktree, destination.commit);
  const kept = await keepWork(worktree, keepRef, destination);
  await quitOperation(worktree);
  // Before the checkout, so that it ignores just what the saving did.
  await git(worktree, ['clean', '-q', '-ffd', ...sparePrivate(worktree)]);
  const target = branch ? ['--ignore-other-worktrees', '-B', branch] : ['--detach'];
  await withHeldAside(worktree, () =>
    git(worktree, ['checkout', '-q', '--force', ...target, destination.commit, '--']),
  );
  await followSubmodules(worktree);
  return kept;
}

/** Deletes a worktree, after saving beneath `keepRef` what no ref holds. Null is for one that nobody worked in. */
export function removeWorktree(project: Checkout, path: string, keepRef: string | null): Promise<void> {
  return inTurn(project, 'worktrees', async () => {
    const worktree = { ...project, path: canonical(path) };
    const scratch = scratchPath(worktree.path);
    if (keepRef && hasFiles(worktree.path)) {
      await mendOrCreate(project, worktree.path, 'HEAD');
      await refuseSubmoduleWork(project, worktree);
      if (hasChangedBorrowed(worktree) || !(await isCleanOnBranch(worktree))) await keepWork(worktree, keepRef, null);
    }
    await clearScratch(project, scratch);
    // Moved away whole, so that a crash leaves no half-deleted worktree to be mistaken for an agent's edits.
    if (existsSync(worktree.path)) await rename(worktree.path, scratch);
    await dropRecord(project, await findRecord(project, worktree.path), keepRef);
    await rm(scratch, { recursive: true, force: true });
  });
}

/** A worktree is built beside its place and renamed into it, so one that is in its place is whole. */
async function mendOrCreate(project: Checkout, path: string, commit: string): Promise<void> {
  const record = await findRecord(project, path);
  if (record && hasFiles(path)) return link(record, path);
  const start = await commitId(project, commit);
  const scratch = { ...project, path: scratchPath(path) };
  await dropRecord(project, record, RECOVERED);
  await clearScratch(project, scratch.path);
  await mkdir(dirname(path), { recursive: true });
  // It would otherwise be as sparse as the operator's checkout, and a check there would miss tests.
  await git(project, [
    '-c',
    'core.sparseCheckout=false',
    'worktree',
    'add',
    '-q',
    '--detach',
    '--no-checkout',
    scratch.path,
    start,
  ]);
  const created = await gitFolder(scratch);
  // git-crypt looks for its keys in each worktree's own record.
  const keys = join(await gitFolder(project), 'git-crypt');
  if (existsSync(keys)) await symlink(keys, join(created, 'git-crypt'));
  if (hasFiles(path)) {
    await fillAround(scratch, path);
    await rename(join(scratch.path, '.git'), join(path, '.git'));
    await rm(scratch.path, { recursive: true });
  } else {
    await git(scratch, ['reset', '-q', '--hard']);
    await rename(scratch.path, path);
  }
  link(created, path);
}

/** Files that git has no record of may be someone's work. They stay, as edits, and only what is missing is added. */
async function fillAround(scratch: Checkout, path: string): Promise<void> {
  const env = { GIT_WORK_TREE: path };
  await git(scratch, ['read-tree', 'HEAD']);
  const input = await gitBytes(scratch, ['ls-files', '-z', '--deleted'], { env });
  await git(scratch, ['checkout-index', '-z', '--stdin'], { env, input });
}

async function dropRecord(project: Checkout, record: string | null, keepRef: string | null): Promise<void> {
  if (!record) return;
  const head = keepRef && (await resolveCommit(project, `worktrees/${basename(record)}/HEAD`));
  if (keepRef && head && !(await areHeld(project, [head], null))) await keep(project, keepRef, head);
  await rm(record, { recursive: true, force: true });
}

async function clearScratch(project: Checkout, scratch: string): Promise<void> {
  await rm(scratch, { recursive: true, force: true });
  const record = await findRecord(project, scratch);
  if (record) await rm(record, { recursive: true, force: true });
}

async function isCleanAt(worktree: Checkout, commit: string, branch: string | null): Promise<boolean> {
  const [status, operation] = await Promise.all([
    git(worktree, [
      'status',
      '--porcelain=v2',
      '--branch',
      '--no-ahead-behind',
      '-unormal',
      '--ignore-submodules=dirty',
    ]),
    operationInProgress(worktree),
  ]);
  const lines = status.split('\n');
  return (
    !operation &&
    lines.every((line) => line.startsWith('# ')) &&
    lines.includes(`# branch.oid ${commit}`) &&
    lines.includes(`# branch.head ${branch ?? '(detached)'}`)
  );
}

function scratchPath(path: string): string {
  return join(dirname(path), `nexus-${basename(path)}.tmp`);
}

function hasFiles(path: string): boolean {
  return Boolean(ifPresent(() => readdirSync(path))?.length);
}

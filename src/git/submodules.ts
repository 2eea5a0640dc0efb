import { existsSync } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { Refusal } from '../protocol/refusal.ts';
import { shortCommit } from '../protocol/text.ts';
import { type Checkout, git, tryGit } from './git.ts';
import { gitFolder } from './git-folder.ts';
import { resolveCommit } from './history.ts';
import { requireSafeConfig, requireSafeConfigsWithin } from './inner-repositories.ts';
import { listPaths, nameFiles, type RawPath, readable } from './paths.ts';
import { heldIn, isAmong, privatePaths } from './private-files.ts';

// A worktree's submodules are cloned from the operator's checkout. That needs no network or login, includes unpushed
// commits, and never fetches a URL that an agent wrote in `.gitmodules`.

const REMOTE = 'operator';

type Submodule = { path: RawPath; commit: string; checkout: Checkout; present: boolean };

export async function submodulesOf(checkout: Checkout): Promise<Submodule[]> {
  if (!existsSync(join(checkout.path, '.gitmodules'))) return [];
  return (await listPaths(checkout, ['ls-files', '-z', '--stage'])).flatMap((entry) => {
    const [, commit, path] = /^160000 (\w+) 0\t(.*)$/s.exec(entry) ?? [];
    if (!commit || !path) return [];
    const folder = join(checkout.path, readable(path));
    return { path, commit, checkout: { ...checkout, path: folder }, present: existsSync(join(folder, '.git')) };
  });
}

export async function fillSubmodules(project: Checkout, worktree: Checkout): Promise<void> {
  for (const submodule of await submodulesOf(worktree)) {
    const source = { ...project, path: join(project.path, readable(submodule.path)) };
    if (!existsSync(join(source.path, '.git'))) continue;
    if (!submodule.present) await cloneInto(worktree, source, submodule);
    await fillSubmodules(source, submodule.checkout);
  }
}

/** Checks out in each submodule the commit that the index records. Otherwise its old commit would look like an edit. */
export async function followSubmodules(worktree: Checkout): Promise<void> {
  for (const { path, checkout, commit, present } of await submodulesOf(worktree)) {
    if (!present || heldIn(worktree).paths.includes(path)) continue;
    if ((await resolveCommit(checkout, 'HEAD')) !== commit) await checkOut(checkout, commit);
    await followSubmodules(checkout);
  }
}

/** Lists the submodules with edits or unpushed commits, which a commit of the parent repository cannot hold. */
export async function submoduleWork(
  project: Checkout,
  worktree: Checkout,
): Promise<{ path: RawPath; reason: string }[]> {
  const found: { path: RawPath; reason: string }[] = [];
  const ours = privatePaths(worktree);
  for (const { path, checkout, present } of await submodulesOf(worktree)) {
    if (!present) continue;
    await requireSafeConfig(checkout);
    const status = await listPaths(checkout, ['status', '--porcelain', '-z', '-uall', '--no-renames']);
    const edited = status.map((line) => `${path}/${line.slice(3)}`).filter((file) => !isAmong(ours, file));
    const unpushed = await git(checkout, ['rev-list', '-1', '--ignore-missing', 'HEAD', '--not', '--remotes', '--']);
    const theirs = { ...project, path: join(project.path, readable(path)) };
    if (edited.length > 0) found.push({ path, reason: `is a submodule, with changes to ${nameFiles(edited)}` });
    else if (unpushed && !(existsSync(join(theirs.path, '.git')) && (await resolveCommit(theirs, unpushed))))
      found.push({
        path,
        reason: `is a submodule, at the commit ${shortCommit(unpushed)} that only ${checkout.path} has`,
      });
  }
  return found;
}

/** Throws if removing the worktree would delete work in a submodule. */
export async function refuseSubmoduleWork(project: Checkout, worktree: Checkout): Promise<void> {
  await requireSafeConfigsWithin(worktree);
  const status = await listPaths(worktree, ['status', '--porcelain=v2', '-z', '--ignore-submodules=none']);
  if (status.some((line) => /^[12u] .[^D] S/.test(line)))
    throw new Refusal(
      'submodule-changed',
      `A submodule in ${worktree.path} has changes, so the worktree was not removed. Push or discard those changes.`,
    );
  const [work] = await submoduleWork(project, worktree);
  if (work)
    throw new Refusal(
      'submodule-unpushed',
      `${readable(work.path)} ${work.reason}, so the worktree was not removed. First copy the submodule's work into your own checkout.`,
    );
}

/** Clones a submodule into a temporary folder and renames it, so that a crash leaves no partial clone. */
async function cloneInto(worktree: Checkout, source: Checkout, { checkout, commit }: Submodule): Promise<void> {
  const draft = { ...worktree, path: `${checkout.path}.nexus-clone` };
  await rm(draft.path, { recursive: true, force: true });
  try {
    const options = ['-q', '--no-checkout', '--no-hardlinks', `--origin=${REMOTE}`];
    await git(worktree, ['clone', ...options, '--', await gitFolder(source), draft.path]);
    await git(draft, ['config', `remote.${REMOTE}.pushurl`, '/dev/null']);
    await checkOut(draft, commit, source.path);
    await rename(draft.path, checkout.path);
  } finally {
    await rm(draft.path, { recursive: true, force: true });
  }
}

async function checkOut(submodule: Checkout, commit: string, name = submodule.path): Promise<void> {
  await requireSafeConfig(submodule);
  if (!(await resolveCommit(submodule, commit)))
    await tryGit(submodule, ['fetch', '-q', '--no-recurse-submodules', REMOTE, commit], {
      env: { GIT_ALLOW_PROTOCOL: 'file' },
    });
  if (!(await resolveCommit(submodule, commit)))
    throw new Refusal(
      'submodule-commit-missing',
      `The submodule ${name} lacks the commit ${shortCommit(commit)}. Fetch it in your own checkout.`,
    );
  await git(submodule, ['checkout', '-q', '--detach', commit, '--']);
}

import { mergeTrees } from './commits.ts';
import { type Checkout, git } from './git.ts';
import { resolveCommit } from './history.ts';
import { treeOfCommit } from './objects.ts';
import { differingPaths, readable } from './paths.ts';
import { allWork } from './snapshots.ts';
import { isCleanOnBranch } from './worktrees.ts';

/** Limits on the search for a squash merge of a commit. Testing each candidate costs a merge. */
const SEARCHED_PATHS = 200;
const SEARCHED_COMMITS = 50;

type Ref = { name: string; commit: string; subject: string };

/**
 * The prefix of the refs that map each landed commit (the ref's name) to the goal's original commit (its target). After
 * a squash, the operator's history does not contain the original commit.
 */
export function landedRefs(teamId: string): string {
  return `refs/nexus/landed/${teamId}`;
}

export async function listRefs(project: Checkout, prefix: string, contains?: string): Promise<Ref[]> {
  const filter = contains ? [`--contains=${contains}`] : [];
  const lines = await git(project, ['for-each-ref', '--format=%(objectname) %(refname) %(subject)', ...filter, prefix]);
  return [...lines.matchAll(/^(\w+) (\S+) (.*)$/gm)].map(([, commit = '', name = '', subject = '']) => ({
    name,
    commit,
    subject,
  }));
}

/** Whether the operator's branches contain all of a commit's work, by a merge, by `land` or by a squash. */
export async function isLanded(project: Checkout, teamId: string, commit: string): Promise<boolean> {
  if (await isOnOwnBranch(project, commit)) return true;
  for (const { name } of await listRefs(project, landedRefs(teamId), commit)) {
    const landing = await resolveCommit(project, name.slice(name.lastIndexOf('/') + 1));
    if (landing && (await isOnOwnBranch(project, landing))) return true;
  }
  // A later task may have rewritten this work before the squash, so also test every team branch
  // that contains the commit.
  const later = await listRefs(project, `refs/heads/nexus/${teamId}`, commit);
  for (const whole of new Set([commit, ...later.map((ref) => ref.commit)]))
    if (await wasSquashed(project, whole)) return true;
  return false;
}

/** Whether any commit on the operator's branches, old or new, has the whole change of `commit`. */
async function wasSquashed(project: Checkout, commit: string): Promise<boolean> {
  const own = ['--exclude=nexus/*', '--branches'];
  const boundary = await git(project, ['rev-list', '--boundary', commit, '--not', ...own, '--']);
  const base = /^-(\w+)$/m.exec(boundary)?.[1];
  if (!base) return false;
  const paths = (await differingPaths(project, base, commit)).slice(0, SEARCHED_PATHS).map(readable);
  const touching = await git(project, ['rev-list', '--reverse', ...own, `^${commit}`, '--', ...paths]);
  const candidates = touching.split('\n').filter(Boolean);
  // A commit that changes nothing has no work to lose.
  if (paths.length === 0) return true;
  for (const candidate of new Set([...candidates.slice(-1), ...candidates.slice(0, SEARCHED_COMMITS)])) {
    const { tree, conflicts } = await mergeTrees(project, candidate, commit);
    if (conflicts.length === 0 && tree === (await treeOfCommit(project, candidate))) return true;
  }
  return false;
}

export async function isOnOwnBranch(project: Checkout, commit: string): Promise<boolean> {
  return (await git(project, ['rev-list', '-1', commit, '--not', '--exclude=nexus/*', '--branches', '--'])) === '';
}

export async function listWorktrees(project: Checkout): Promise<{ path: string; ref: string | null }[]> {
  const records = (await git(project, ['worktree', 'list', '--porcelain', '-z'])).split('\0\0').filter(Boolean);
  return records.map((record) => {
    const field = (name: string): string | undefined =>
      record
        .split('\0')
        .find((line) => line.startsWith(`${name} `))
        ?.slice(name.length + 1);
    return { path: field('worktree') ?? '', ref: field('branch') ?? null };
  });
}

/** Deletes a ref, or fails if it no longer points to `commit`. */
export async function deleteRef(project: Checkout, { name, commit }: Ref): Promise<void> {
  await git(project, ['update-ref', '-d', name, commit]);
}

/** Whether a worktree's files are neither those of its HEAD nor those of the commit `saved`. Ignored files do not count. */
export async function hasUncommittedWork(worktree: Checkout, saved?: string): Promise<boolean> {
  if (await isCleanOnBranch(worktree)) return false;
  const head = await resolveCommit(worktree, 'HEAD');
  const { tree, bulk } = await allWork(worktree);
  const known = await Promise.all([head, saved].flatMap((commit) => (commit ? treeOfCommit(worktree, commit) : [])));
  return bulk.length > 0 || !known.includes(tree);
}

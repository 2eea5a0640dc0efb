import { basename } from 'node:path';
import { withOperatorsEdits } from '../../git/borrowed-files.ts';
import { mergeTrees } from '../../git/commits.ts';
import { type Checkout, git } from '../../git/git.ts';
import { resolveCommit } from '../../git/history.ts';
import { differingPaths, listPaths, type RawPath, readable } from '../../git/paths.ts';
import { hasCommittedPrivate, setHeld } from '../../git/private-files.ts';
import { commitAll, snapshot, type Work } from '../../git/snapshots.ts';
import { bulkReason, overlay } from '../../git/staging.ts';
import { submoduleWork } from '../../git/submodules.ts';
import { keep } from '../../git/worktrees.ts';
import { findTask, type Held } from '../../kernel/index.ts';
import type { HeldFile } from '../../protocol/held.ts';
import type { Task } from '../../protocol/task.ts';
import { keepRef } from '../runners/workspace.ts';
import type { Team } from '../team.ts';
import { startAhead } from '../threads.ts';
import { type Screened, screenChange } from './change.ts';
import { screenText } from './text.ts';

/** The maximum number of an agent's commits to search for secrets. A longer series is squashed into one commit. */
const SCREENED_COMMITS = 20;

type ScreenedSnapshot = { commit: string; held: HeldFile[] };

/** Like `commitAll`, but leaves out and lists secrets, large files and changes in submodules. */
export async function commitWork(
  team: Team,
  worktree: Checkout,
  { goal, branch, base }: Pick<Task, 'goal'> & { branch: string; base: string },
  message: string,
): Promise<{ commit: string; held: Held }> {
  const letIn = findTask(team.state, goal)?.course?.letIn ?? [];
  const screened = await screenText(team, message);
  startAhead('screening');
  const attempt = async (): Promise<{ commit: string; held: Held }> => {
    const inside = await submoduleWork(team.checkout(), worktree);
    let found: Screened[] = [];
    const commit = await commitAll(worktree, branch, screened, async (work) => {
      found = await findInWork(team, base, work, letIn);
      // A file left out of the commit keeps its version from HEAD, or from the merge in progress.
      const isMerging = found.length > 0 && (await resolveCommit(worktree, 'MERGE_HEAD'));
      const last = isMerging ? (await mergeTrees(worktree, 'HEAD', 'MERGE_HEAD')).tree : 'HEAD';
      const source = found.length > 0 ? await overlay(worktree, last, base, pathsOf(inside)) : base;
      setHeld(worktree, source, pathsOf([...found, ...inside]));
    });
    const name = basename(worktree.path);
    const files = [...asHeld(found, name), ...asHeld(inside, name).map((file) => ({ ...file, submodule: true }))];
    return { commit, held: { worktree: name, files } };
  };
  const first = await attempt();
  if (await isHistoryClean(team, worktree, base, letIn)) return first;
  await git(worktree, ['reset', '-q', '--soft', base]);
  return attempt();
}

/**
 * Commits a snapshot of a checkout, keeping secret and large files at their `base` version. If
 * `spare` is set, a later reset of the worktree leaves those files alone.
 */
export async function screenedSnapshot(
  team: Team,
  checkout: Checkout,
  { message, base, letIn = [], spare }: { message: string; base: string; letIn?: string[]; spare?: boolean },
): Promise<ScreenedSnapshot> {
  let found: Screened[] = [];
  const commit = await snapshot(checkout, message, async (work) => {
    found = await findInWork(team, base, work, letIn);
    if (spare) setHeld(checkout, base, pathsOf(found));
    return overlay(checkout, work.tree, base, pathsOf(found));
  });
  return { commit, held: asHeld(found, basename(checkout.path)) };
}

/** Snapshots a checkout without its secrets. The snapshot gets a ref, so that `git gc` cannot delete it. */
export async function keptSnapshot(team: Team, checkout: Checkout, message: string): Promise<ScreenedSnapshot> {
  const base = await git(checkout, ['rev-parse', 'HEAD']);
  const made = await screenedSnapshot(team, checkout, { message, base });
  await keep(checkout, keepRef(team, 'snapshots'), made.commit);
  return made;
}

/** Returns the changed files that must not be committed. `letIn` lists approved exceptions. */
export async function findInWork(team: Team, base: string, work: Work, letIn: string[]): Promise<Screened[]> {
  const { tree, bulk, borrowed = [] } = work;
  const large = bulk.map(({ path, bytes }) => ({ path, reason: bulkReason(bytes) }));
  const secret = await screenChange(team, base, tree);
  const edited = borrowed.length > 0 ? await differingPaths(team.checkout(), base, tree, 'AM') : [];
  const mixed = edited
    .filter((path) => borrowed.includes(path) && !pathsOf(secret).includes(path))
    .map((path) => ({
      path,
      reason: "was edited on top of the operator's uncommitted edit, so only they can let it in",
    }));
  const found = [...secret, ...mixed, ...large].filter(({ path }) => !letIn.includes(readable(path)));
  if (found.length === 0) return found;
  // If a renamed file is left out, keep its old path, or the commit would lose the file entirely.
  const options = ['-r', '-z', '--name-status', '--find-renames', '--diff-filter=R'];
  const fields = await listPaths(team.checkout(), ['diff-tree', ...options, base, tree, '--']);
  const held = new Set(pathsOf(found));
  const oldNames = fields.flatMap((path, index) => {
    const name = fields[index + 1] ?? '';
    return index % 3 === 1 && held.has(name)
      ? { path, reason: `is not deleted, since its new name ${readable(name)} is held back` }
      : [];
  });
  return [...found, ...oldNames];
}

export function asHeld(found: Screened[], worktree: string | null): HeldFile[] {
  return found.map(({ path, reason }) => ({ path: readable(path), reason, worktree }));
}

export function pathsOf(found: Screened[]): RawPath[] {
  return found.map(({ path }) => path);
}

/** Whether an agent's commits are free of secrets, including any that it later removed. */
async function isHistoryClean(team: Team, worktree: Checkout, base: string, letIn: string[]): Promise<boolean> {
  const options = ['-z', `-${SCREENED_COMMITS + 1}`, '--no-merges', '--format=%H %P%n%B'];
  const log = await git(worktree, ['log', ...options, `${base}..HEAD`, '--']);
  const commits = log.split('\0').filter(Boolean);
  if (commits.length > SCREENED_COMMITS || (await hasCommittedPrivate(worktree, base))) return false;
  const borrowed = withOperatorsEdits(worktree);
  for (const record of commits) {
    const [ids = '', ...lines] = record.split('\n');
    const [tree = '', parent] = ids.split(' ');
    const message = lines.join('\n');
    if (!parent || (await screenText(team, message)) !== message) return false;
    if ((await findInWork(team, parent, { tree, bulk: [], borrowed }, letIn)).length > 0) return false;
  }
  return true;
}

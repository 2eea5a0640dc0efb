import { existsSync } from 'node:fs';
import { rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Refusal } from '../protocol/refusal.ts';
import type { Origin } from '../protocol/task.ts';
import { plain } from '../protocol/text.ts';
import { commitTree } from './commits.ts';
import { type Checkout, type GitResult, git, tryGit } from './git.ts';
import { gitFolder, operationInProgress } from './git-folder.ts';
import { commitId, currentBranch, isAncestor, resolveCommit } from './history.ts';
import { installIndex, overlay, stageFrom, withIndexCopy } from './index-files.ts';
import { keep } from './keeping.ts';
import { type LandingPlan, nameFiles, planLanding } from './landing-plan.ts';
import { differingPaths, listPaths } from './paths.ts';
import { only, stageFiles } from './staging.ts';
import { inTurn } from './turns.ts';

/** A hook that runs a test suite can print megabytes, and its reason is at the end. */
const MAX_HOOK_OUTPUT = 4000;

/**
 * Merges a goal into the branch that the operator has checked out, and gives the new HEAD. It is always a merge commit:
 * first parents then read one entry a goal, and their hooks, which our own commits skip, get to judge the whole.
 */
export function land(project: Checkout, goal: { commit: string; origin: Origin; message: string }): Promise<string> {
  return inTurn(project, 'landing', async () => {
    const commit = await commitId(project, goal.commit);
    const head = await requireSettledBranch(project);
    if (await isAncestor(project, commit, head)) return head;
    await withIndexCopy(project, (original) =>
      withIndexCopy(project, async (index) => {
        const plan = await planLanding(project, index, { head, goal: commit, origin: goal.origin });
        await writeFiles(project, index, plan);
        try {
          await stageFrom(project, plan.merged, plan.restage);
          await commitMerge(project, plan.merged, commit, goal.message);
        } catch (error) {
          // The operator may have concluded the merge themselves, while a hook ran.
          if (await isAncestor(project, commit, 'HEAD')) return;
          const kept = await restoreFiles(project, index, plan, head);
          await installIndex(project, original);
          if (!kept || !(error instanceof Refusal)) throw error;
          throw new Refusal(`${error.message}\nEdits made to the goal's files meanwhile are kept in ${kept}.`);
        }
        // A hook may have reformatted what it was given.
        await stageFrom(project, 'HEAD', await differingPaths(project, plan.merged, 'HEAD'));
      }),
    );
    const landed = await commitId(project, 'HEAD');
    // As with `git merge`, neither of these can undo a merge that has been made.
    await tryGit(project, ['update-index', '-q', '--refresh']);
    await tryGit(project, ['hook', 'run', '--ignore-missing', 'post-merge', '--', '0'], { asOperator: true });
    return landed;
  });
}

async function requireSettledBranch(project: Checkout): Promise<string> {
  const operation = await operationInProgress(project);
  if (operation)
    throw new Refusal(
      `A git ${operation} is in progress in your checkout. Finish it or run "git ${operation} --abort", then land again.`,
    );
  const branch = await currentBranch(project);
  if (!branch) throw new Refusal('Your HEAD is detached. Switch to the branch to land on, then land again.');
  const head = await resolveCommit(project, 'HEAD');
  if (!head) throw new Refusal(`${branch} has no commit yet. Switch to the branch to land on, then land again.`);
  const unmerged = await listPaths(project, ['ls-files', '-z', '--unmerged', '--format=%(path)']);
  if (unmerged.length > 0)
    throw new Refusal(`You have conflicts in ${nameFiles([...new Set(unmerged)])}. Resolve them, then land again.`);
  const lock = join(await gitFolder(project), 'index.lock');
  if (existsSync(lock))
    throw new Refusal(`Another git is at work in your checkout. Wait for it, or delete ${lock}, then land again.`);
  return head;
}

/** git looks at every file before it writes one, and writes none if any has changed since the plan. */
async function writeFiles(project: Checkout, index: string, plan: LandingPlan): Promise<void> {
  const result = await tryGit(project, ['read-tree', '-m', '-u', plan.before, plan.after], { index });
  if (result.code !== 0)
    throw new Refusal(`A file of yours is in the goal's way. Move it, then land again. git said: ${result.stderr}`);
}

/** Commits from an index of its own, which keeps out whatever else the operator has staged. */
async function commitMerge(project: Checkout, tree: string, goal: string, message: string): Promise<void> {
  const folder = await gitFolder(project);
  const state = { MERGE_HEAD: `${goal}\n`, MERGE_MODE: 'no-ff', MERGE_MSG: `${plain(message)}\n` };
  try {
    for (const [name, text] of Object.entries(state)) await writeFile(join(folder, name), text);
    await withIndexCopy(project, async (index) => {
      const options = { index, asOperator: true };
      await git(project, ['read-tree', '--reset', tree], { index });
      requireConsent(await tryGit(project, ['hook', 'run', '--ignore-missing', 'pre-merge-commit'], options));
      requireConsent(await tryGit(project, ['commit', '-q', '--no-edit', '--cleanup=whitespace'], options));
    });
  } finally {
    for (const name of Object.keys(state)) await rm(join(folder, name), { force: true });
  }
}

function requireConsent({ code, stdout, stderr }: GitResult): void {
  if (code === 0) return;
  const said = `${plain(stdout.toString())}${stderr}`.slice(-MAX_HOOK_OUTPUT);
  throw new Refusal(
    `One of your git hooks, or git itself, refused the merge commit, so nothing was landed. Put that right, then land again.\n${said}`.trim(),
  );
}

/** Undoes `writeFiles`. A hook or the operator may have edited those files since; that is saved, and its ref given. */
async function restoreFiles(project: Checkout, index: string, plan: LandingPlan, head: string): Promise<string | null> {
  const written = new Set(await differingPaths(project, plan.before, plan.after));
  const now = await stageFiles(project, index, only(written));
  const edited = (await differingPaths(project, plan.after, now)).some((path) => written.has(path));
  const kept = edited
    ? await keep(project, 'refs/nexus/kept/landing', await commitTree(project, now, [head], 'Keep unsaved work'))
    : null;
  await git(project, ['read-tree', '-m', '-u', now, await overlay(project, now, plan.before, [...written])], { index });
  return kept;
}

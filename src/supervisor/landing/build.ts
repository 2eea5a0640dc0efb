import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { commitTree } from '../../git/commits.ts';
import { type Checkout, git } from '../../git/git.ts';
import { changedHookFiles, hooksOf } from '../../git/hooks.ts';
import { DEPENDENCIES } from '../../git/ignored-work.ts';
import { treeOfCommit } from '../../git/objects.ts';
import { commitSeries, copyCommits, createScratch, installHooks, type Series } from '../../git/operator-commits.ts';
import { differingPaths, listPaths, nameFiles, type RawPath, withoutSlash } from '../../git/paths.ts';
import { approvalOf, checksOf } from '../../kernel/index.ts';
import { passText } from '../../protocol/landing-text.ts';
import { Refusal } from '../../protocol/refusal.ts';
import type { Task } from '../../protocol/task.ts';
import { headline, visible } from '../../protocol/text.ts';
import { landingFolder } from '../../system/project.ts';
import type { Caller } from '../commands/handler.ts';
import type { Runtime } from '../runtime.ts';
import { checkCommit } from '../worktrees/check.ts';
import { sandboxOf } from '../worktrees/confinement.ts';
import { copyPaths } from '../worktrees/prepared.ts';
import { makeReady } from '../worktrees/ready.ts';
import { release } from '../worktrees/release.ts';
import { commitAgain, confineHooks, restoreGitFolder } from './confined-hooks.ts';

// Builds and checks commits for `land`, `unland` and `pr` in a scratch repository.

export type Order = {
  command: 'land' | 'unland' | 'pr';
  goal: Task;
  branch: string;
  series: Series;
  /** A commit that is known to be good. A result with the same files is not checked again. */
  trusted: string | null;
  unchecked: boolean;
  /** The operator did not type the command, so hooks are confined as checks are. The series has one step at most. */
  isUnattended?: boolean;
  /** Pushes from the scratch repository, so that a `pre-push` hook sees the commit's files. */
  push?: (scratch: Checkout, commit: string) => Promise<void>;
};

export type Control = Pick<Caller, 'progress'> & { signal: AbortSignal };

/** `checked` is null if no check was needed. `remarks` are shown to the operator. */
export type Built = { commit: string; checked: boolean | null; remarks: string[]; rewrittenHooks: RawPath[] };

const LANE = 'landing';

/** Runs one `land`, `unland` or `pr` at a time. Aborts on client disconnect or shutdown. */
export function oneAtATime<Value>(
  { jobs, team }: Runtime,
  { hungUp, progress }: Pick<Caller, 'hungUp' | 'progress'>,
  work: (control: Control) => Promise<Value>,
): Promise<Value> {
  return jobs.queue(LANE, async (stopping) => {
    const signal = AbortSignal.any([hungUp, stopping]);
    const unlisten = team.entries.add((entry) => {
      if (entry.type === 'decision.opened' && entry.decision.subject.type === 'unconfined')
        progress?.(`Waiting for your answer to ${entry.decision.id}: ${entry.decision.text}`);
    });
    try {
      signal.throwIfAborted();
      return await work({ signal, progress });
    } catch (error) {
      throw signal.aborted && error === signal.reason
        ? new Refusal('interrupted', 'The command was interrupted, and nothing has changed.')
        : error;
    } finally {
      unlisten();
    }
  });
}

/** Makes the commits with the operator's identity and hooks, and checks them. No branch moves. */
export async function build(runtime: Runtime, order: Order, control: Control): Promise<Built> {
  const project = runtime.team.callersCheckout();
  const { head, steps } = order.series;
  const tree = steps.at(-1)?.tree;
  if (!tree) return { commit: head, checked: null, remarks: [], rewrittenHooks: [] };
  // Run the check before committing, so that a failing change triggers no hook or signing prompt.
  const first = await verify(runtime, order, tree, 'together with your branch as it is now', control);
  const hooks = await hooksOf(project);
  const rewrittenHooks = await changedHookFiles(project, hooks, head, tree);
  const scratch = runtime.team.callersCheckout(landingFolder(runtime.team.project.state));
  await discard(runtime);
  try {
    const hasHooks = hooks.onCommit || (hooks.onPush && order.push !== undefined);
    await createScratch(project, scratch, { branch: order.branch, head, hasHooks });
    if (hasHooks) await prepare(runtime, order, scratch, tree, control);
    const hookFiles = hasHooks ? await installHooks(project, scratch, hooks, rewrittenHooks) : null;
    if (hasHooks) control.progress?.('Running your git hooks…');
    const sandbox = hasHooks && order.isUnattended ? sandboxOf(runtime.team, order.goal, scratch.path) : null;
    const hooked = sandbox ? confineHooks(project, scratch, sandbox, control.signal) : scratch;
    const made = await commitSeries({ scratch: hooked, hookFiles, signal: control.signal }, order.series);
    if (made === head)
      throw new Refusal(
        'hook-removed-change',
        'Your git hooks took the whole change out of the commit, so nothing has changed.',
      );
    await copyCommits(hooked, project, head, made);
    const commit = sandbox ? await commitAgain(project, made, order.series, control.signal) : made;
    const result = await treeOfCommit(project, commit);
    const changed = await differingPaths(project, tree, result);
    const when = `after your git hooks changed ${nameFiles(changed)}`;
    const check = changed.length > 0 ? await verify(runtime, order, result, when, control) : first;
    await order.push?.(hooked, commit);
    return { commit, rewrittenHooks, ...check };
  } finally {
    await discard(runtime);
  }
}

export function discardLeftoverBuild(runtime: Runtime): void {
  if (existsSync(landingFolder(runtime.team.project.state)))
    runtime.jobs.start([LANE], () => discard(runtime).catch(console.error));
}

async function verify(
  runtime: Runtime,
  { command: verb, goal, series, trusted, unchecked }: Order,
  tree: string,
  when: string,
  { signal, progress }: Control,
): Promise<Pick<Built, 'checked' | 'remarks'>> {
  const { team } = runtime;
  const isSame = async (other: string | null): Promise<boolean> =>
    other !== null && (await differingPaths(team.checkout(), other, tree)).length === 0;
  if (await isSame(trusted)) return { checked: null, remarks: [] };
  // Skip the goal's own check for a revert, because it tests the work that the revert removes.
  const all = checksOf(team.state, verb === 'unland' ? { ...goal, check: null } : goal, team.hiddenConfig);
  const wanted = unchecked || goal.verification === 'waived' ? [] : all;
  const unapproved = wanted.find((command) => command !== goal.check && approvalOf(team.state, command) === undefined);
  if (unapproved)
    throw new Refusal(
      'not-approved',
      `The new commit must be checked, but you have not approved \`${visible(unapproved)}\`. Approve it with \`nexus-tui init --check CMD\`, or add --unchecked.`,
    );
  const commands = wanted.filter((command) => approvalOf(team.state, command));
  const how = (await isSame(goal.commit)) ? '' : ` ${when}`;
  if (commands.length === 0) return { checked: false, remarks: [`No check was run on the change${how}.`] };
  const commit = await commitTree(team.callersCheckout(), tree, [series.head], 'Try a landing');
  const remarks: string[] = [];
  for (const command of commands) {
    progress?.(`Running \`${headline(command)}\`…`);
    const result = await checkCommit(runtime, { commit, command, name: `${verb}-${goal.id}`, task: goal, signal });
    if (!result.passed) {
      const subject = verb === 'unland' ? `The revert of ${goal.id}` : goal.id;
      const amend =
        verb === 'unland'
          ? ''
          : `\`amend ${goal.id} TEXT\` sends it back to its agent with your branch merged in, and `;
      throw new Refusal(
        'check-failed',
        `${subject} fails \`${visible(command)}\`${how}, so nothing has changed. ${amend}\`${verb} ${goal.id} --unchecked\` goes ahead anyway. \`tryout\` shows whether your branch passes by itself.\n\n${result.output}`,
      );
    }
    if (result.flaky || result.unprepared) remarks.push(`\`${headline(command)}\` ${passText(result)}.`);
  }
  return { checked: true, remarks: [`The change passed the check${how}.`, ...remarks] };
}

async function prepare(
  runtime: Runtime,
  { command, goal }: Order,
  scratch: Checkout,
  tree: string,
  { signal, progress }: Control,
): Promise<void> {
  const { team } = runtime;
  progress?.('Preparing a checkout for your git hooks…');
  await git(scratch, ['read-tree', '--reset', '-u', tree]);
  await makeReady(runtime, scratch.path, { name: `${command}-${goal.id}`, task: goal, signal }).catch((error) => {
    // Continue if the setup fails: the hooks may not need it, and a hook that does will fail.
    if (!(error instanceof Refusal)) throw error;
    progress?.(`Continuing without the setup: ${headline(error.message, 200)}`);
  });
  // Copy missing tools from the operator's checkout. Symlinks would let a hook edit the originals.
  const options = ['-z', '--others', '--ignored', '--exclude-standard', '--directory'];
  const ignored = (await listPaths(team.checkout(), ['ls-files', ...options])).map(withoutSlash);
  const isLacking = (path: string): boolean =>
    existsSync(dirname(join(scratch.path, path))) && !existsSync(join(scratch.path, path));
  const tools = ignored.filter((path) => [...DEPENDENCIES, 'bin'].includes(basename(path)) && isLacking(path));
  await copyPaths(team.project, tools, team.project.root, scratch.path, signal);
}

async function discard(runtime: Runtime): Promise<void> {
  const path = landingFolder(runtime.team.project.state);
  await restoreGitFolder(path);
  await release(runtime, path);
  await rm(path, { recursive: true, force: true });
}

import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { commitTree } from '../../git/commits.ts';
import { type Checkout, git } from '../../git/git.ts';
import { changedHookFiles, hooksOf } from '../../git/hooks.ts';
import { commitSeries, installHooks, type Series } from '../../git/operator-commits.ts';
import { differingPaths, listPaths, nameFiles, type RawPath, readable } from '../../git/paths.ts';
import { copyCommits, createScratch } from '../../git/scratch-repository.ts';
import { inTurn } from '../../git/turns.ts';
import { approvalOf, checksOf } from '../../kernel/index.ts';
import { passText } from '../../protocol/landing-text.ts';
import { Refusal } from '../../protocol/refusal.ts';
import type { Task } from '../../protocol/task.ts';
import { headline, visible } from '../../protocol/text.ts';
import { landingFolder } from '../../system/project.ts';
import type { Caller } from '../commands/handler.ts';
import type { Runtime } from '../runtime.ts';
import { checkCommit } from '../worktrees/check.ts';
import { DEPENDENCIES } from '../worktrees/leavings.ts';
import { copyPaths } from '../worktrees/prepared.ts';
import { makeReady } from '../worktrees/ready.ts';
import { release } from '../worktrees/release.ts';

// `land`, `unland` and `pr` all get their commits from here. Nothing of the operator's is touched.

export type Order = {
  command: 'land' | 'unland' | 'pr';
  goal: Task;
  /** The branch that the commits are for, which hooks may ask about. */
  branch: string;
  series: Series;
  /** A commit whose files need no check. */
  trusted: string | null;
  unchecked: boolean;
  /** Pushes the checked commit from the scratch repository, so that a `pre-push` hook sees its files. */
  push?: (scratch: Checkout, commit: string) => Promise<void>;
};

/** `signal` gives up. */
export type Control = Pick<Caller, 'progress'> & { signal: AbortSignal };

/** `checked` is null where the files needed no check. `remarks` are sentences for the operator. */
export type Built = { commit: string; checked: boolean | null; remarks: string[]; rewrittenHooks: RawPath[] };

const LANE = 'landing';

/** Runs one such command at a time. It gives up when its caller does, or the supervisor stops, which waits for it. */
export function oneAtATime<Value>(
  { team, jobs }: Runtime,
  { hungUp, progress }: Pick<Caller, 'hungUp' | 'progress'>,
  work: (control: Control) => Promise<Value>,
): Promise<Value> {
  return inTurn(team.checkout(), LANE, () =>
    jobs.take(LANE, async (stopping) => {
      const signal = AbortSignal.any([hungUp, stopping]);
      try {
        signal.throwIfAborted();
        return await work({ signal, progress });
      } catch (error) {
        throw signal.aborted && error === signal.reason
          ? new Refusal('interrupted', 'It was interrupted, and nothing has changed.')
          : error;
      }
    }),
  );
}

/** Makes the commits as the operator would, and checks what they end on. No ref of theirs moves. */
export async function build(runtime: Runtime, order: Order, control: Control): Promise<Built> {
  const project = runtime.team.callersCheckout();
  const { head, steps } = order.series;
  const tree = steps.at(-1)?.tree;
  if (!tree) return { commit: head, checked: null, remarks: [], rewrittenHooks: [] };
  // First, so that no hook runs and no key is asked for on behalf of files that cannot land.
  const planned = await commitTree(project, tree, [head], 'Try a landing');
  const first = await verify(runtime, order, planned, 'together with your branch as it is now', control);
  const hooks = await hooksOf(project);
  const rewrittenHooks = await changedHookFiles(project, hooks, head, tree);
  const scratch = runtime.team.callersCheckout(landingFolder(runtime.team.project.state));
  await discard(runtime);
  try {
    await createScratch(project, scratch, order.branch, head);
    const hasHooks = hooks.onCommit || (hooks.onPush && order.push);
    if (hasHooks) await prepare(runtime, order, scratch, tree, control);
    // The operator may have turned off, for this repository, hooks that their global settings name.
    else await git(scratch, ['config', 'core.hooksPath', '/dev/null']);
    const hookFiles = hasHooks ? await installHooks(project, scratch, hooks, rewrittenHooks) : null;
    if (hasHooks) control.progress?.('Running your git hooks…');
    const commit = await commitSeries({ scratch, hookFiles, signal: control.signal }, order.series);
    if (commit === head)
      throw new Refusal(
        'hook-removed-change',
        'Your git hooks took the whole change out of the commit, so nothing has changed.',
      );
    await copyCommits(scratch, project, head, commit);
    const changed = await differingPaths(project, tree, commit);
    const when = `after your git hooks changed ${nameFiles(changed)}`;
    const check = changed.length > 0 ? await verify(runtime, order, commit, when, control) : first;
    await order.push?.(scratch, commit);
    return { commit, rewrittenHooks, ...check };
  } finally {
    await discard(runtime);
  }
}

/** Clears away what a supervisor that was killed left of a build. */
export function discardLeftoverBuild(runtime: Runtime): void {
  if (existsSync(landingFolder(runtime.team.project.state)))
    runtime.jobs.start([LANE], () => discard(runtime).catch(console.error));
}

async function verify(
  runtime: Runtime,
  { command: verb, goal, trusted, unchecked }: Order,
  commit: string,
  when: string,
  { signal, progress }: Control,
): Promise<Pick<Built, 'checked' | 'remarks'>> {
  const { team } = runtime;
  const isSame = async (other: string | null): Promise<boolean> =>
    other !== null && (await differingPaths(team.checkout(), other, commit)).length === 0;
  if (await isSame(trusted)) return { checked: null, remarks: [] };
  // A goal's own check asks for its work, which a revert takes away.
  const all = checksOf(team.state, verb === 'unland' ? { ...goal, check: null } : goal, team.hiddenConfig);
  const wanted = unchecked || goal.verification === 'waived' ? [] : all;
  const unruled = wanted.find((command) => command !== goal.check && approvalOf(team.state, command) === undefined);
  if (unruled)
    throw new Refusal(
      'not-approved',
      `This must be checked, and you have not approved \`${visible(unruled)}\`. Approve it with \`nexus-tui init --check CMD\`, or add --unchecked.`,
    );
  const commands = wanted.filter((command) => approvalOf(team.state, command));
  const how = (await isSame(goal.commit)) ? '' : ` ${when}`;
  if (commands.length === 0) return { checked: false, remarks: [`No check was run on it${how}.`] };
  const remarks: string[] = [];
  for (const command of commands) {
    progress?.(`Running \`${headline(command)}\`…`);
    const result = await checkCommit(runtime, { commit, command, name: `${verb}-${goal.id}`, task: goal, signal });
    if (!result.passed) {
      const subject = verb === 'unland' ? `The revert of ${goal.id}` : goal.id;
      const amend = verb === 'unland' ? '' : `\`amend ${goal.id} TEXT\` sends it back with your branch merged in, and `;
      throw new Refusal(
        'check-failed',
        `${subject} fails \`${visible(command)}\`${how}, so nothing has changed. ${amend}\`${verb} ${goal.id} --unchecked\` goes ahead anyway.\n\n${result.output}`,
      );
    }
    if (result.flaky || result.unprepared) remarks.push(`\`${headline(command)}\` ${passText(result)}.`);
  }
  return { checked: true, remarks: [`It passed the check${how}.`, ...remarks] };
}

/** Gives the scratch repository its files, and the tools that hooks run. */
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
    // The hooks may not need it, and one that does will say so.
    if (!(error instanceof Refusal)) throw error;
    progress?.(`Going on without the setup: ${headline(error.message, 200)}`);
  });
  // What no setup has made is copied from the operator's checkout. Through a link, a hook could change theirs.
  const options = ['-z', '--others', '--ignored', '--exclude-standard', '--directory'];
  const ignored = (await listPaths(team.checkout(), ['ls-files', ...options])).map((path) =>
    readable(path).replace(/\/$/, ''),
  );
  const isLacking = (path: string): boolean =>
    existsSync(dirname(join(scratch.path, path))) && !existsSync(join(scratch.path, path));
  const tools = ignored.filter((path) => [...DEPENDENCIES, 'bin'].includes(basename(path)) && isLacking(path));
  await copyPaths(team.project, tools, team.project.root, scratch.path, signal);
}

async function discard(runtime: Runtime): Promise<void> {
  const path = landingFolder(runtime.team.project.state);
  await release(runtime, path);
  await rm(path, { recursive: true, force: true });
}

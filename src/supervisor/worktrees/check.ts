import { lstatSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { resolveCommit, treeOfCommit } from '../../git/history.ts';
import { digestOf, includedFiles } from '../../git/private-files.ts';
import { ensureWorktree, removeWorktree } from '../../git/worktrees.ts';
import { approvalOf } from '../../kernel/index.ts';
import { messageOf } from '../../protocol/refusal.ts';
import type { CheckResult } from '../../protocol/task.ts';
import { shortCommit } from '../../protocol/text.ts';
import { ifPresent } from '../../system/files.ts';
import { worktreesFolder } from '../../system/project.ts';
import { environmentKey } from '../environment/environment.ts';
import type { Runtime } from '../runtime.ts';
import { dropPrepared } from './prepared.ts';
import { setupFor, untilReady } from './ready.ts';
import { release } from './release.ts';
import { type Purpose, runCommand } from './run.ts';
import { digest } from './setup.ts';

type Check = Purpose & {
  command: string;
  files?: string[];
  around?: Around;
};

type CommitCheck = Check & { commit: string };
type Around = <Value>(run: () => Promise<Value>) => Promise<Value>;
type Attempt = (remark: string | undefined) => Promise<CheckResult>;

/** Checks a commit in a fresh checkout, where uncommitted files cannot make the check pass. */
export function checkCommit(runtime: Runtime, check: CommitCheck): Promise<CheckResult> {
  return cached(runtime, check, true, (remark) =>
    inFreshCheckout(runtime, check.commit, check, (path) => runWhenReady(runtime, path, check, remark)),
  );
}

/** Runs a check in an agent's worktree. `around` restores the worktree after each run of the check. */
export function checkWorktree(
  runtime: Runtime,
  path: string,
  check: CommitCheck,
  around: Around,
): Promise<CheckResult> {
  return cached(runtime, check, false, (remark) => runWhenReady(runtime, path, { ...check, around }, remark));
}

/** Runs a check in a folder that is not a worktree. No setup is run, and nothing is cached. */
export function checkInPlace(runtime: Runtime, path: string, check: Check): Promise<CheckResult> {
  return twice((remark) => run(runtime, path, check, remark));
}

/** Runs a check unless a passing result is cached. Failures are not cached: the machine may be at fault. */
async function cached({ team }: Runtime, check: CommitCheck, fresh: boolean, attempt: Attempt): Promise<CheckResult> {
  const { commit, command, files, task } = check;
  const project = team.checkout();
  const keyNow = async (): Promise<string> => {
    // If `.worktreeinclude` cannot be read, continue here and let the setup report the error.
    const included = await includedFiles(project).then((paths) => digestOf(project, paths), String);
    const tree = await treeOfCommit(project, commit);
    return digest([tree, command, files, setupFor(team, { task }), included, environmentKey(team, check)]);
  };
  const key = await keyNow();
  const pass = team.state.worktrees.passes.find((known) => known.key === key && (known.fresh || !fresh));
  if (pass) return { command, passed: true, output: '', cached: true, ...(pass.flaky && { flaky: true }) };
  const result = await twice(attempt);
  if (result.passed && !result.unprepared && key === (await keyNow()))
    team.decide('checkCached', { key, fresh, flaky: result.flaky === true });
  return result;
}

/** Retries a failed check once. A pass on retry is marked flaky and keeps the failure's output. */
async function twice(attempt: Attempt): Promise<CheckResult> {
  const first = await attempt(undefined);
  if (first.passed) return first;
  const second = await attempt('The check failed, so it runs once more on the same commit.');
  // Do not call the check flaky if the first run failed with the setup skipped.
  return second.passed && !first.unprepared ? { ...second, flaky: true, output: first.output } : second;
}

async function runWhenReady(runtime: Runtime, path: string, check: Check, remark?: string): Promise<CheckResult> {
  const isReady = await untilReady(runtime, path, check);
  return { ...(await run(runtime, path, check, remark)), ...(!isReady && { unprepared: true }) };
}

async function run(runtime: Runtime, path: string, check: Check, remark?: string): Promise<CheckResult> {
  const { command, files, around = (work) => work() } = check;
  // The `./` prefix stops a file named `-rf` from being read as an option.
  const args = files
    ?.filter((file) => ifPresent(() => lstatSync(join(path, file))))
    .map((file) => (file.startsWith('-') ? `./${file}` : file));
  const env = files && { NEXUS_CHANGED_FILES: files.join('\n') };
  const queue = { lane: 'check', kind: 'check', width: () => runtime.team.settings.config.maxChecks } as const;
  const result = await runtime.runs.inLine(queue, check, () =>
    around(() => runCommand(runtime, { ...check, kind: 'check', command, path, args, env, remark })),
  );
  return { command, ...result };
}

/** Runs `work` in a fresh checkout. Paths are reused, which helps tools that cache by path. */
export async function inFreshCheckout<Value>(
  runtime: Runtime,
  commit: string,
  { name, agent, task, environment }: Purpose,
  work: (path: string) => Promise<Value>,
): Promise<Value> {
  const { team, runs } = runtime;
  const numbered = (number: number): string => join(worktreesFolder(team.project.state), `check-${number}`);
  let number = 1;
  while (runs.checkouts.has(numbered(number))) number++;
  const path = numbered(number);
  runs.checkouts.add(path);
  try {
    await ensureWorktree(team.checkout(), path, commit);
    return await work(path);
  } finally {
    await discard(runtime, path, { name, agent, task, environment });
  }
}

export function discardLeftovers(runtime: Runtime): void {
  const folder = worktreesFolder(runtime.team.project.state);
  const names = (ifPresent(() => readdirSync(folder)) ?? []).filter((name) => /^check-\d+$/.test(name));
  for (const path of names.map((name) => join(folder, name))) {
    runtime.runs.checkouts.add(path);
    runtime.jobs.start([path], () => discard(runtime, path, {}));
  }
}

/** Removes a check's checkout. On failure the path stays reserved, so no later check reuses it. */
async function discard(runtime: Runtime, path: string, purpose: Partial<Purpose>): Promise<void> {
  try {
    await release(runtime, path, purpose);
    await removeWorktree(runtime.team.checkout(), path, null);
    runtime.runs.checkouts.delete(path);
  } catch (error) {
    console.error(error);
  }
}

export const TRYOUT = 'tryout';

/** Tries the setup and check commands on HEAD, to find a broken one before any model is called. */
export function runTryout(runtime: Runtime): void {
  const { team, jobs } = runtime;
  if (!team.state.worktrees.tryout) return;
  jobs.start([TRYOUT], async (signal) => {
    const outcome = await tryOut(runtime, signal).catch((error) => ({
      passed: false,
      text: `The setup and the check could not be tried: ${messageOf(error)}`,
    }));
    if (!signal.aborted) team.decide('endTryout', outcome);
  });
}

async function tryOut(runtime: Runtime, signal: AbortSignal): Promise<{ passed: boolean; text: string }> {
  const { team, runs } = runtime;
  const purpose = { name: TRYOUT, environment: team.state.worktrees.tryoutEnvironment, signal };
  const commit = await resolveCommit(team.checkout(), 'HEAD');
  if (!commit)
    return {
      passed: true,
      text: 'The project has no git commit, so agents get no worktrees, and there is nothing to try or set up.',
    };
  await dropPrepared(team.project);
  const configured = (): string | undefined => team.hiddenConfig.check;
  await runs.wait('check', purpose, 'for your approval', () => {
    const command = configured();
    return !command || approvalOf(team.state, command) !== undefined;
  });
  const command = configured();
  const where = `in a fresh checkout of ${shortCommit(commit)}`;
  if (!command || !approvalOf(team.state, command)) {
    const passed = await inFreshCheckout(runtime, commit, purpose, (path) => untilReady(runtime, path, purpose));
    return {
      passed,
      text: `The setup ${passed ? 'works' : 'was not run'} ${where}. There is no approved check to try.`,
    };
  }
  const { passed, flaky, unprepared, output } = await checkCommit(runtime, { ...purpose, commit, command });
  if (!unprepared) team.decide('baseChecked', { commit, command, passed });
  const without = unprepared ? ', without the setup' : '';
  if (!passed)
    return {
      passed,
      text: `\`${command}\` fails ${where}${without}, and a goal must pass it. If it lacks an ignored file of yours, list the file in .worktreeinclude. If it lacks something that you installed or built, give the command for that to \`init --setup\`. \`nexus-tui tryout\` tries again.\n\n${output}`,
    };
  const unsteady = flaky ? `, but only at its second run. The first run printed:\n\n${output}` : '.';
  return { passed, text: `\`${command}\` passes ${where}${without}${unsteady}` };
}

import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { treeOfCommit } from '../../git/history.ts';
import { digestOf, includedFiles } from '../../git/includes.ts';
import type { CheckResult } from '../../protocol/task.ts';
import { ifPresent } from '../../system/files.ts';
import { environmentKey } from '../environment/environment.ts';
import type { Runtime } from '../runtime.ts';
import { inFreshCheckout } from './fresh.ts';
import { setupFor, untilReady } from './ready.ts';
import { digest } from './recipe.ts';
import { runCommand } from './run.ts';
import type { Purpose } from './runs.ts';

export type Check = Purpose & {
  /** As the kernel knows it, and approved. */
  command: string;
  /** The changed paths, for a `taskCheck`. */
  files?: string[];
  /** Wraps each run of the command, once its turn has come. */
  around?: Around;
};

type Around = <Value>(run: () => Promise<Value>) => Promise<Value>;
type Attempt = (remark: string | undefined) => Promise<CheckResult>;

/** Checks a commit in a fresh, ready checkout: the only kind of pass that speaks for what would be landed. */
export function checkCommit(runtime: Runtime, check: Check & { commit: string }): Promise<CheckResult> {
  return cached(runtime, check, true, (remark) =>
    inFreshCheckout(runtime, check.commit, check, (path) => runWhenReady(runtime, path, check, remark)),
  );
}

/** Checks a commit where its agent made it. `around` puts the worktree back after each run. */
export function checkWorktree(
  runtime: Runtime,
  path: string,
  check: Check & { commit: string },
  around: Around,
): Promise<CheckResult> {
  return cached(runtime, check, false, (remark) => runWhenReady(runtime, path, { ...check, around }, remark));
}

/** For a member's folder, or a project with no git history, which has no tree to cache by and is never set up. */
export function checkInPlace(runtime: Runtime, path: string, check: Check): Promise<CheckResult> {
  return twice((remark) => run(runtime, path, check, remark));
}

/** Only passes are kept. A failure may be the machine's, and closing again after mending that must run it again. */
async function cached(
  { team }: Runtime,
  check: Check & { commit: string },
  fresh: boolean,
  attempt: Attempt,
): Promise<CheckResult> {
  const { commit, command, files, task } = check;
  const project = team.checkout();
  const keyNow = async (): Promise<string> => {
    // A list that cannot be read is the setup's failure to report.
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

/** A flaky result keeps the output of the run that failed, which is the one worth reading. */
async function twice(attempt: Attempt): Promise<CheckResult> {
  const first = await attempt(undefined);
  if (first.passed) return first;
  const second = await attempt('It failed, so it runs once more on the same commit.');
  // A first run that lacked its setup says nothing about the check.
  return second.passed && !first.unprepared ? { ...second, flaky: true, output: first.output } : second;
}

async function runWhenReady(runtime: Runtime, path: string, check: Check, remark?: string): Promise<CheckResult> {
  const isReady = await untilReady(runtime, path, check);
  return { ...(await run(runtime, path, check, remark)), ...(!isReady && { unprepared: true }) };
}

async function run(runtime: Runtime, path: string, check: Check, remark?: string): Promise<CheckResult> {
  const { command, files, around = (work) => work() } = check;
  // `./` keeps a file named `-rf` from being an option.
  const args = files
    ?.filter((file) => ifPresent(() => lstatSync(join(path, file))))
    .map((file) => (file.startsWith('-') ? `./${file}` : file));
  const env = files && { NEXUS_CHANGED_FILES: files.join('\n') };
  const line = { line: 'check', kind: 'check', room: () => runtime.team.settings.config.maxChecks } as const;
  const result = await runtime.runs.inLine(line, check, () =>
    around(() => runCommand(runtime, { ...check, kind: 'check', command, path, args, env, remark })),
  );
  return { command, ...result };
}

import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { treeOfCommit } from '../../git/objects.ts';
import { digestOf, includedFiles } from '../../git/private-files.ts';
import { placeOfGoal } from '../../kernel/index.ts';
import { readPlaces } from '../../places/transport.ts';
import { HERE } from '../../protocol/place.ts';
import type { CheckResult } from '../../protocol/task.ts';
import { ifPresent } from '../../system/files.ts';
import { dispatchedFrom, environmentKey } from '../environment/environment.ts';
import { cachedRecording, cacheRecording, type Recording, runRecorded } from '../proof/recording.ts';
import type { Runtime } from '../runtime.ts';
import { type FreshCheckout, withFreshCheckout } from './fresh.ts';
import { setupFor, untilReady } from './ready.ts';
import { type Order, onFailureAt, type Purpose, runCommand } from './run.ts';
import { digest } from './setup.ts';

type Check = Purpose & {
  command: string;
  files?: string[];
  around?: Around;
  onFailure?: Order['onFailure'];
};

/** If `checkout` is given, the check runs there, and the caller closes it. */
export type CommitCheck = Check & { commit: string; checkout?: FreshCheckout };

/** A check's result, and the tests that it ran. */
export type Checked = CheckResult & { recording?: Recording; isFreed?: true };

type Around = <Value>(run: () => Promise<Value>) => Promise<Value>;

/** One run of a check. A `retry` is not recorded, so that a check which the recorder disturbs can still pass. */
type Attempt = (retry: boolean) => Promise<Checked>;

/** Checks a commit in a fresh checkout, where uncommitted files cannot make the check pass. */
export function checkCommit(runtime: Runtime, check: CommitCheck): Promise<Checked> {
  return cached(runtime, check, true, () => twice((retry) => runFresh(runtime, check, retry)));
}

/** Runs a check in an agent's worktree. `around` restores the worktree after each run of the check. */
export function checkWorktree(runtime: Runtime, path: string, check: CommitCheck, around: Around): Promise<Checked> {
  const attempt: Attempt = async (retry) =>
    run(runtime, { path, isReady: await untilReady(runtime, path, check) }, { ...check, around }, retry);
  return cached(runtime, check, false, () => twice(attempt));
}

/** Runs a check in a folder that is not a worktree. No setup is run, and nothing is recorded or cached. */
export function checkInPlace(runtime: Runtime, path: string, check: Check): Promise<CheckResult> {
  return twice((retry) =>
    run(runtime, { path, isReady: true, isShared: true }, { ...check, onFailure: retry ? 'ask' : undefined }, retry),
  );
}

/** Returns the tests that a check runs on a commit, whether it passes or not. The check runs only if they are unknown. */
export async function recordingOf(runtime: Runtime, check: CommitCheck): Promise<Recording> {
  const known = await cachedRecording(runtime.team.project, await keyOf(runtime, check));
  const recording = known ?? (await cached(runtime, check, true, () => runFresh(runtime, check, false))).recording;
  return recording ?? { tests: [], seconds: 0, passed: false, isReplayed: false };
}

async function keyOf({ team }: Runtime, check: CommitCheck): Promise<string> {
  const { commit, command, files, task } = check;
  const project = team.checkout();
  // If `.worktreeinclude` cannot be read, continue here and let the setup report the error.
  const included = await includedFiles(project).then((paths) => digestOf(project, paths), String);
  const tree = await treeOfCommit(project, commit);
  const place = placeOfGoal(team.state, task);
  return digest([
    tree,
    command,
    files,
    setupFor(team, { task }),
    included,
    environmentKey(team, check),
    ...(place ? [place.name] : []),
  ]);
}

/** Runs a check unless a passing result is cached. Failures are not cached: the machine may be at fault. */
async function cached(
  runtime: Runtime,
  check: CommitCheck,
  fresh: boolean,
  work: () => Promise<Checked>,
): Promise<Checked> {
  const { team } = runtime;
  const key = await keyOf(runtime, check);
  const pass = team.state.worktrees.passes.find((known) => known.key === key && (known.fresh || !fresh));
  const recording = pass && (await cachedRecording(team.project, key));
  if (recording)
    return {
      command: check.command,
      passed: true,
      output: '',
      cached: true,
      recording,
      ...(pass.flaky && { flaky: true }),
    };
  const result = await work();
  if (key !== (await keyOf(runtime, check))) return result;
  // A failure in an agent's worktree must not replace what a fresh checkout of the same files recorded.
  if (result.recording && (fresh || result.passed)) await cacheRecording(team.project, key, result.recording);
  if (result.passed && !result.unprepared) team.decide('checkCached', { key, fresh, flaky: result.flaky === true });
  return result;
}

/** Retries a failed check once. A pass on retry is marked flaky, and keeps the failure's output. */
async function twice(attempt: Attempt): Promise<Checked> {
  const first = await attempt(false);
  if (first.passed) return first;
  // Do not call the check flaky if the first run failed with the setup skipped. Its tests are then still to be recorded.
  const second = await attempt(!first.unprepared);
  // The first run failed only because of the sandbox.
  if (second.isFreed) return twice(attempt);
  if (!second.passed || first.unprepared) return { recording: first.recording, ...second };
  // The first run may have stopped early, and the second has no recorder, so neither says which tests run.
  const recording = first.recording && (await attempt(false)).recording;
  return { ...second, recording, flaky: true, output: first.output };
}

async function runFresh(runtime: Runtime, check: CommitCheck, retry: boolean): Promise<Checked> {
  const onFailure = retry ? await onFailureAt(runtime.team, check, check.commit) : undefined;
  const runIn = async (checkout: FreshCheckout): Promise<Checked> =>
    run(runtime, await checkout.open(check.commit), { ...check, onFailure }, retry);
  return check.checkout ? runIn(check.checkout) : withFreshCheckout(runtime, check, runIn);
}

type Place = { path: string; isReady: boolean; isShared?: boolean };

async function run(
  runtime: Runtime,
  { path, isReady, isShared }: Place,
  check: Check,
  retry: boolean,
): Promise<Checked> {
  const { command, files, around = (work) => work() } = check;
  // The `./` prefix stops a file named `-rf` from being read as an option.
  const args = files
    ?.filter((file) => ifPresent(() => lstatSync(join(path, file))))
    .map((file) => (file.startsWith('-') ? `./${file}` : file));
  const remark = retry ? 'The check failed, so it runs once more on the same commit.' : undefined;
  const extend: Order['extend'] = async (env) => (files ? { ...env, NEXUS_CHANGED_FILES: files.join('\n') } : env);
  const order: Order = { ...check, kind: 'check', path, args, extend, remark };
  const start = (): Promise<Omit<Checked, 'command'>> => (retry || isShared ? runCommand : runRecorded)(runtime, order);
  const { passed, output, recording, isFreed } = await inCheckLine(runtime, check, 'check', () => around(start));
  return {
    command,
    passed,
    output,
    ...(recording && { recording }),
    ...(isFreed && { isFreed }),
    ...(!isReady && { unprepared: true }),
  };
}

/** Waits for one of the `maxChecks` places, which checks and the trials of proofs share. */
export function inCheckLine<Value>(
  { team, runs }: Runtime,
  purpose: Purpose,
  kind: 'check' | 'proof',
  work: () => Promise<Value>,
): Promise<Value> {
  const place = placeOfGoal(team.state, purpose.task)?.name;
  const there = place ? (readPlaces(dispatchedFrom(team, purpose)).places[place]?.maxChecks ?? 1) : null;
  return runs.inLine(
    { lane: `check ${place ?? HERE}`, kind, width: () => there ?? team.settings.config.maxChecks },
    purpose,
    work,
  );
}

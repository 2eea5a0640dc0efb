import { changedFiles, listFiles } from '../../git/history.ts';
import { paragraphs } from '../../kernel/index.ts';
import { testList } from '../../protocol/proof.ts';
import type { CheckResult } from '../../protocol/task.ts';
import { count } from '../../protocol/text.ts';
import type { Runtime } from '../runtime.ts';
import type { Team } from '../team.ts';
import { type CommitCheck, recordingOf } from '../worktrees/check.ts';
import { digest } from '../worktrees/setup.ts';
import { isDocument, isTestPath } from './change.ts';
import type { TestResult } from './recorder/record.ts';
import { cachedRecording, cacheRecording, type Recording } from './recording.ts';
import { checkFiles } from './settings.ts';
import { hasRun, idOf, missingTests, named, type Suites, suitesOf, type Test, titleOf } from './tests.ts';

type Range = CommitCheck & { from: string };

/** Fails a check that exited with 0, if tests that the base ran have failed, or are still there and no longer run. */
export async function requireTestsRan(
  runtime: Runtime,
  check: Range,
  result: CheckResult,
  now: Recording,
): Promise<CheckResult> {
  // A check that passes only without the recorder has the recording of a failed run, which may have stopped early.
  if (!now.passed || (await isPartial(runtime, check, now))) return result;
  const base = await baseRecording(runtime, check, now);
  if (!base?.tests.length) return result;
  const project = runtime.team.checkout();
  const suites = await suitesOf(project, { from: check.from, to: check.commit }, { base: base.tests, now: now.tests });
  const { stopped, removed } = await missingTests(project, suites);
  const hidden = hiddenFailures(suites);
  if (stopped.length + hidden.length === 0) return withDeleted(result, removed);
  const ran = suites.now.filter(hasRun).length;
  const why = [
    hidden.length > 0 && `The command exited with 0, although these tests failed: ${testList(hidden.map(named), 20)}.`,
    stopped.length > 0 &&
      `The command exited with 0, but ${ran === 0 ? 'no test ran' : `only ${count(ran, 'test')} ran`}. These ran before this change and no longer do, although the change does not remove them: ${testList(stopped.map(named), 20)}. Make them run again. If a test should go, delete it and say why.`,
  ];
  return {
    ...result,
    passed: false,
    stopped: stopped.length + hidden.length,
    output: paragraphs(...why, result.output),
  };
}

/** Keeps the tests that fail a task's check. Once it passes, names those that are gone, since that is not a fix. */
export async function followFailures(
  { project }: Team,
  task: string,
  result: CheckResult,
  now: Recording,
): Promise<CheckResult> {
  const key = digest(['failed', task, result.command]);
  const failed = (await cachedRecording(project, key))?.tests ?? [];
  if (result.passed) {
    const running = new Set(now.tests.filter(hasRun).map(titleOf));
    return withDeleted(
      result,
      failed.filter((test) => !running.has(titleOf(test))),
    );
  }
  const tests = [...failed, ...now.tests.filter(({ status }) => status === 'failed')];
  if (tests.length > 0) await cacheRecording(project, key, { ...now, tests });
  return result;
}

/** This bounds the size of a journal entry. */
const MAX_DELETED = 200;

function withDeleted(result: CheckResult, tests: TestResult[]): CheckResult {
  const titles = new Set([...(result.deleted ?? []), ...tests.map((test) => titleOf(test).slice(0, 300))]);
  return titles.size > 0 ? { ...result, deleted: [...titles].slice(0, MAX_DELETED) } : result;
}

/** The tests that passed on the base and now fail, and did not pass on a retry. */
function hiddenFailures({ base, now }: Suites): Test[] {
  const passing = (tests: Test[]): Set<string> => new Set(tests.filter(({ status }) => status === 'passed').map(idOf));
  const [before, after] = [passing(base), passing(now)];
  return now.filter((test) => test.status === 'failed' && before.has(idOf(test)) && !after.has(idOf(test)));
}

/** Options with which a runner picks its tests from what has changed, or takes a share of them. */
const SELECTING =
  /--(changed|onlyChanged|changedSince|lastCommit|testmon|picked|affected|shard|test-shard|since)\b|\bnx affected/;
const CACHING_TOOL = /^(nx\.json|turbo\.jsonc?|(settings|build)\.gradle(\.kts)?)$/;

/** Whether a check runs only some tests by design. That is judged by the base, which the change cannot alter. */
export async function isPartial({ team }: Runtime, { from, command }: Range, now: Recording): Promise<boolean> {
  const { scripts } = await checkFiles(team.checkout(), from, [command]);
  if (SELECTING.test([command, ...scripts.values()].join('\n'))) return true;
  return now.isReplayed && (await listFiles(team.checkout(), from)).some((path) => CACHING_TOOL.test(path));
}

/** Returns the tests that the check runs on the base. Null if there is no point in running it there to find out. */
export async function baseRecording(runtime: Runtime, check: Range, now: Recording): Promise<Recording | null> {
  const { from, commit, name } = check;
  const project = runtime.team.checkout();
  const mayHaveTests = (path: string): boolean => isTestPath(path) || path.endsWith('.rs');
  if ((await changedFiles(project, from, commit)).every(isDocument)) return null;
  if (now.tests.length === 0 && !(await listFiles(project, from)).some(mayHaveTests)) return null;
  return recordingOf(runtime, { ...check, name: `${name}-base`, commit: from, checkout: undefined });
}

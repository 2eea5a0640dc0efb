import { changedFiles, listFiles } from '../../git/history.ts';
import { testList } from '../../protocol/proof.ts';
import type { CheckResult } from '../../protocol/task.ts';
import { count } from '../../protocol/text.ts';
import type { Runtime } from '../runtime.ts';
import { type CommitCheck, recordingOf } from '../worktrees/check.ts';
import { isDocument, isTestPath } from './change.ts';
import type { Recording } from './recording.ts';
import { hasRun, missingTests, named, suitesOf } from './tests.ts';

type Range = CommitCheck & { from: string };

/** Fails a check that exited with 0, if tests that the base ran have stopped running and the change keeps them. */
export async function requireTestsRan(
  runtime: Runtime,
  check: Range,
  result: CheckResult,
  now: Recording,
): Promise<CheckResult> {
  // The recording of a flaky check is that of its failed run, which may have stopped early.
  if (result.flaky || now.isPartial) return result;
  const base = await baseRecording(runtime, check, now);
  if (!base?.tests.length) return result;
  const project = runtime.team.checkout();
  const suites = await suitesOf(project, { from: check.from, to: check.commit }, { base: base.tests, now: now.tests });
  const { stopped } = await missingTests(project, suites);
  if (stopped.length === 0) return result;
  const ran = suites.now.filter(hasRun).length;
  const why = [
    `The command exited with 0, but ${ran === 0 ? 'no test ran' : `only ${count(ran, 'test')} ran`}.`,
    `These ran before this change and no longer do, although the change does not remove them: ${testList(stopped.map(named), 20)}.`,
    'Make them run again. If a test should go, delete it and say why.',
  ];
  return { ...result, passed: false, stopped: stopped.length, output: `${why.join(' ')}\n\n${result.output}`.trim() };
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

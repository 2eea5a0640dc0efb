import { spawnSync } from 'node:child_process';
import { resolve } from 'node:path';
import type { TestEvent } from 'node:test/reporters';
import { fileURLToPath } from 'node:url';
import { filesHere, hideFromChildren, isAssertion, lineOf, sessionOf, type TestResult } from './record.ts';

const RUNNER = 'node:test';

/** From this major version, Node's default reporter is `spec` even without a terminal. */
const SPEC_BY_DEFAULT = 23;

/** Runs this process's command again with one more reporter, since Node has already read its options. */
export function recordNodeTest(folder: string, reporterFile: string): void {
  // A new process would lose the channel to this one's parent.
  if (process.env.NODE_CHANNEL_FD || process.send) return;
  // With the tests in this process, the reporter's own lines would count toward their coverage.
  if (/isolation[= ]none/.test(process.execArgv.join(' ')) && process.execArgv.includes('--experimental-test-coverage'))
    return;
  const { resultsFile, selected } = sessionOf(folder, RUNNER);
  hideFromChildren();
  const { execArgv, execPath, argv, env } = process;
  const files = selected && execArgv.includes('--test') ? filesHere(selected) : argv.slice(1);
  if (selected && files.length === 0) process.exit(0);
  const given = `${env.NODE_OPTIONS} ${execArgv.join(' ')}`;
  const usual = Number.parseInt(process.versions.node, 10) >= SPEC_BY_DEFAULT ? 'spec' : 'tap';
  const options = [
    ...(/--test-reporter[= ]/.test(given) ? [] : [`--test-reporter=${usual}`]),
    ...(given.includes('--test-reporter-destination') ? [] : ['--test-reporter-destination=stdout']),
    `--test-reporter=${reporterFile}`,
    `--test-reporter-destination=${resultsFile}`,
  ];
  process.exit(spawnSync(execPath, [...execArgv, ...options, ...files], { stdio: 'inherit' }).status ?? 1);
}

export async function* reporter(events: AsyncIterable<TestEvent>): AsyncGenerator<string> {
  const suites: string[] = [];
  for await (const event of events) {
    if (event.type === 'test:start') suites[event.data.nesting] = event.data.name;
    if (event.type !== 'test:pass' && event.type !== 'test:fail') continue;
    const { name, nesting, skip, todo, details, file: place = '' } = event.data;
    const file = place.startsWith('file:') ? fileURLToPath(place) : place;
    const error = event.type === 'test:fail' ? event.data.details.error : null;
    const hasFailed = error !== null && !('failureType' in error && error.failureType === 'subtestsFailed');
    const status = (skip ?? todo ?? false) !== false ? 'skipped' : hasFailed ? 'failed' : 'passed';
    const result: TestResult = { runner: RUNNER, file, name: [...suites.slice(0, nesting), name], status };
    // Node reports a file as a test if the file crashed or has no tests.
    if (details.type !== 'suite' && resolve(name) !== file)
      yield lineOf({ ...result, asserted: hasFailed && isAssertion(String(error.cause)) });
    else if (status === 'failed') yield lineOf({ ...result, name: [] });
  }
}

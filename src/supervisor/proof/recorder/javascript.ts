import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { filesHere, hideFromChildren, isAssertion, sessionOf, type TestResult } from './record.ts';

/** The JSON report of Jest, which Vitest also writes. */
type Report = {
  testResults: {
    name: string;
    status: string;
    assertionResults: { ancestorTitles: string[]; title: string; status: string; failureMessages?: string[] }[];
  }[];
};

export function recordVitest(folder: string): void {
  if (/^(bench|list|init|typecheck)$/.test(process.argv[2] ?? '')) return;
  withJsonReport(folder, 'vitest', (args, report, files) => [
    ...args.filter((arg) => !files || arg !== '--coverage'),
    ...(args.some((arg) => arg.startsWith('--reporter')) ? [] : ['--reporter=default']),
    '--reporter=json',
    `--outputFile.json=${report}`,
    ...(files ?? []),
  ]);
}

export function recordJest(folder: string): void {
  // The files go first, since an option such as `--projects` takes all the words after it.
  withJsonReport(folder, 'jest', (args, report, files) => [
    ...(files ?? []).map((file) => file.replace(/[^\w/]/g, '\\$&')),
    ...args.filter((arg) => !files || arg !== '--coverage'),
    '--json',
    `--outputFile=${report}`,
  ]);
}

/** Changes the runner's arguments before it reads them, and records its JSON report when it exits. */
function withJsonReport(
  folder: string,
  runner: string,
  argsFor: (args: string[], report: string, files: string[] | null) => string[],
): void {
  const args = process.argv.slice(2);
  // Do not take over a report that the check itself asks for.
  if (
    args.some((arg) => /^--(outputFile(\.json)?|json|listTests|showConfig)(=|$)/.test(arg)) ||
    /--reporter[= ]json\b/.test(args.join(' '))
  )
    return;
  const { resultsFile, selected, write } = sessionOf(folder, runner);
  hideFromChildren();
  const files = selected && filesHere(selected);
  if (files?.length === 0) process.exit(0);
  const report = `${resultsFile}.json`;
  const end = args.includes('--') ? args.indexOf('--') : args.length;
  process.argv.splice(2, end, ...argsFor(args.slice(0, end), report, files));
  process.on('exit', () => {
    if (existsSync(report)) write(resultsIn(runner, JSON.parse(readFileSync(report, 'utf8'))));
  });
}

function resultsIn(runner: string, report: Report): TestResult[] {
  return report.testResults.flatMap(({ name: file, status, assertionResults }) => {
    const results = assertionResults.map(
      ({ ancestorTitles, title, status, failureMessages }): TestResult => ({
        runner,
        file,
        name: [...ancestorTitles.filter(Boolean), title],
        status: status === 'passed' || status === 'failed' ? status : 'skipped',
        asserted: failureMessages?.some(isAssertion),
      }),
    );
    const isUnloaded = status === 'failed' && !results.some((result) => result.status === 'failed');
    return isUnloaded ? [...results, { runner, file, name: [], status: 'failed' }] : results;
  });
}

type MochaTest = { type: string; file?: string; titlePath(): string[] };
type MochaRunner = { on(event: string, listener: (test: MochaTest, error?: Error) => void): void };
type Mocha = { files: string[]; loadFilesAsync(...args: unknown[]): unknown; run(...args: unknown[]): MochaRunner };

/** Listens to Mocha's events. A reporter would not do, since Mocha takes only one. */
export function recordMocha(folder: string, script: string): void {
  const loaded = createRequire(script)(script.replace(/\/(bin|lib\/cli)\/[^/]+$/, ''));
  const mocha: Mocha = (loaded.default ?? loaded).prototype;
  const { loadFilesAsync, run } = mocha;
  const { selected, write } = sessionOf(folder, 'mocha');
  mocha.loadFilesAsync = function (...args) {
    if (selected) this.files = this.files.filter((file) => selected.some((test) => test.file === file));
    return loadFilesAsync.apply(this, args);
  };
  mocha.run = function (...args) {
    // Restore both methods, in case a test runs Mocha itself.
    Object.assign(mocha, { loadFilesAsync, run });
    hideFromChildren();
    const runner = run.apply(this, args);
    const results: TestResult[] = [];
    process.on('exit', () => write(results));
    for (const [event, status] of Object.entries({ pass: 'passed', fail: 'failed', pending: 'skipped' } as const))
      runner.on(event, (test, error) => {
        const name = test.type === 'hook' ? [] : test.titlePath();
        results.push({ runner: 'mocha', file: test.file ?? '', name, status, asserted: isAssertion(String(error)) });
      });
    return runner;
  };
}

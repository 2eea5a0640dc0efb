import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

// The recorder runs inside a check's processes, on the project's own Node, so it imports only Node's modules. It shares
// a folder with the supervisor. `hooks/python/site/nexus_tests.py` is its counterpart for Python.

/** The environment variable that names the shared folder. */
export const FOLDER_VARIABLE = 'NEXUS_TESTS';

/** If this file is in the shared folder, it lists the only tests that need to run. */
export const SELECTION_FILE = 'selection.json';

export type TestResult = {
  runner: string;
  /** Empty if the runner does not say. */
  file: string;
  /** The names of the enclosing suites, then the test's own. Empty for a file that did not load or compile. */
  name: string[];
  /** Identifies one of the cases that a test generates, such as a pytest parameter or a Go subtest. */
  variant?: string;
  /** The test is an example in a documentation comment. */
  isDoctest?: boolean;
  status: 'passed' | 'failed' | 'skipped';
  /** The test failed at an assertion, and not by crashing. */
  asserted?: boolean;
};

export type Selected = Pick<TestResult, 'runner' | 'file' | 'name'>;

/** One run of a test runner. `selected` is null if it must run all its tests. */
export type Session = { resultsFile: string; selected: Selected[] | null; write(results: TestResult[]): void };

export function sessionOf(folder: string, runner: string): Session {
  const [selection, resultsFile] = [join(folder, SELECTION_FILE), join(folder, `${process.pid}-${Date.now()}.jsonl`)];
  const all: Selected[] | null = existsSync(selection) ? JSON.parse(readFileSync(selection, 'utf8')) : null;
  return {
    resultsFile,
    selected: all?.filter((test) => test.runner === runner) ?? null,
    write: (results) => appendFileSync(resultsFile, results.map(lineOf).join('')),
  };
}

/** Stops recording in child processes, since a test runner that a test starts is not part of the suite. */
export function hideFromChildren(): void {
  const { env } = process;
  delete env[FOLDER_VARIABLE];
  env.NODE_OPTIONS = env.NODE_OPTIONS?.replace(/--require "[^"]*recorder\.cjs" ?/, '') ?? '';
  if (!env.NODE_OPTIONS) delete env.NODE_OPTIONS;
}

export function lineOf(result: TestResult): string {
  return `${JSON.stringify(result)}\n`;
}

/** Whether an error's type or first line looks like that of an assertion library. */
export function isAssertion(error: string): boolean {
  const [line = ''] = error
    .replace(/\x1b\[[\d;]*m/g, '')
    .trim()
    .split('\n', 1);
  return !/^(Type|Reference|Range|Syntax)Error/.test(line) && /assert|\bexpect|snapshot|did not panic/i.test(line);
}

/** The selected files under the working folder. In a monorepo, the others belong to another run of the runner. */
export function filesHere(selected: Selected[]): string[] {
  return [...new Set(selected.map(({ file }) => file))].filter((file) => file.startsWith(`${process.cwd()}/`));
}

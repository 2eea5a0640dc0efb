import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { forEachLine } from './lines.ts';
import { filesHere, hideFromChildren, type Selected, sessionOf, type TestResult } from './record.ts';

const RUNNER = 'go test';

/** A line of `go test -json`. */
type GoEvent = { Action: string; Package?: string; Test?: string; Output?: string };

type Ended = { status: TestResult['status']; output: string; inPackage: string; test: string | undefined };

const STATUSES: Record<string, TestResult['status']> = { pass: 'passed', fail: 'failed', skip: 'skipped' };

/** Runs `go test -json`, and prints what the command would have printed without that option. */
export async function recordGo(folder: string, go: string, words: string[]): Promise<void> {
  const given = words.filter((_, index) => index !== words.indexOf('test'));
  // `-C` must be Go's first option, so change the folder here.
  if (given[0] === '-C') process.chdir(given.splice(0, 2)[1] ?? '.');
  else if (given[0]?.startsWith('-C=')) process.chdir(given.shift()?.slice(3) ?? '.');
  const { selected, write } = sessionOf(folder, RUNNER);
  hideFromChildren();
  const args = selected ? narrowed(given, selected) : given;
  if (!args) return;
  const has = (option: string): boolean => args.some((arg) => new RegExp(`^--?${option}(=true)?$`).test(arg));
  const [isRaw, isVerbose] = [has('json'), has('v')];
  const outputs = new Map<string, string>();
  const ended: Ended[] = [];
  await forEachLine([go, 'test', '-json', ...args], false, (line) => {
    if (isRaw || !line.startsWith('{"')) console.log(line);
    if (!line.startsWith('{"')) return;
    const { Action, Package: inPackage = '', Test: test, Output = '' }: GoEvent = JSON.parse(line);
    const [key, status] = [`${inPackage} ${test}`, STATUSES[Action]];
    const output = (outputs.get(key) ?? '') + (Output.startsWith('=== ') ? '' : Output);
    outputs.set(key, output);
    if (status) {
      ended.push({ status, output, inPackage, test });
      outputs.delete(key);
    }
    if (isRaw) return;
    if (isVerbose || (!test && Output !== 'PASS\n')) process.stdout.write(Output);
    else if (test && status === 'failed') process.stdout.write(output);
  });
  // A test that timed out or called `os.Exit` never ends, and its output has the cause.
  if (!isRaw && !isVerbose && process.exitCode !== 0)
    for (const [key, output] of outputs) if (!key.endsWith(' undefined')) process.stdout.write(output);
  write(resultsOf(go, ended));
}

/** Limits the arguments to the selected tests and their packages. Null if no selected test is under this folder. */
function narrowed(args: string[], selected: Selected[]): string[] | null {
  const packages = [...new Set(filesHere(selected).map(dirname))];
  const isPattern = (arg: string, index: number): boolean =>
    arg.endsWith('...') && !arg.startsWith('-') && !/^--?coverpkg$/.test(args[index - 1] ?? '');
  const first = args.findIndex(isPattern);
  if (selected.length === 0 || (first !== -1 && packages.length === 0)) return null;
  const own = args.flatMap((arg, index) => (index === first ? packages : isPattern(arg, index) ? [] : arg));
  const end = own.includes('-args') ? own.indexOf('-args') : own.length;
  const names = [...new Set(selected.map(({ name }) => name[0]))];
  return [...own.slice(0, end), '-vet=off', `-run=^(${names.join('|')})$`, ...own.slice(end)];
}

function resultsOf(go: string, ended: Ended[]): TestResult[] {
  const packages = [...new Set(ended.map(({ inPackage }) => inPackage))];
  const list = spawnSync(go, ['list', '-e', '-find', '-f', '{{.ImportPath}} {{.Dir}}', ...packages]).stdout.toString();
  const folders = new Map(list.split('\n').map((line) => [line.split(' ', 1)[0], line.slice(line.indexOf(' ') + 1)]));
  return packages.flatMap((name) => {
    // The package is `command-line-arguments`, which has no folder, if the command names files.
    const files = testFilesIn(folders.get(name) || process.cwd());
    const own = ended.filter(({ inPackage }) => inPackage === name);
    const isUnloaded = own.every(({ test }) => !test) && own.some(({ status }) => status === 'failed');
    if (isUnloaded)
      return [...new Set(files.values())].map((file) => ({ runner: RUNNER, file, name: [], status: 'failed' }));
    const hasPanicked = own.some(({ output }) => /^panic: /m.test(output));
    return own.flatMap(({ test, status }): TestResult[] => {
      const [top, ...subtests] = test?.split('/') ?? [];
      if (!top) return [];
      const [variant, asserted] = [subtests.map((part) => `/${part}`).join(''), status === 'failed' && !hasPanicked];
      return [{ runner: RUNNER, file: files.get(top) ?? '', name: [top], variant, status, asserted }];
    });
  });
}

/** Maps each function in a folder's test files to its file, since Go's report names only the package. */
function testFilesIn(folder: string): Map<string, string> {
  const files = readdirSync(folder).flatMap((name) => (name.endsWith('_test.go') ? join(folder, name) : []));
  return new Map(
    files.flatMap((file) =>
      (readFileSync(file, 'utf8').match(/(?<=^func )[^\s(]+/gm) ?? []).map((name) => [name, file]),
    ),
  );
}

import { existsSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { forEachLine } from './lines.ts';
import { hideFromChildren, isAssertion, type Selected, sessionOf, type TestResult } from './record.ts';

const RUNNER = 'cargo test';

/** A line of `cargo --message-format=json`. */
type CargoMessage = { executable?: string | null; target?: { src_path: string } };

/** Runs `cargo test` and reads its text output, since stable Rust has no other format for test results. */
export async function recordCargo(folder: string, cargo: string, given: string[]): Promise<void> {
  const { selected, write } = sessionOf(folder, RUNNER);
  hideFromChildren();
  if (selected?.length === 0) return;
  /** The root source file of each test program, by the program's name. */
  const roots = new Map<string, string>();
  let [root, output] = ['', ''];
  const finishProgram = (): void => write(resultsIn(root, output));
  await forEachLine([cargo, ...argsFor(given, selected)], true, (text) => {
    if (text.startsWith('{"reason":"')) {
      const { executable, target }: CargoMessage = JSON.parse(text);
      if (executable && target) roots.set(basename(executable), target.src_path);
      return;
    }
    console.log(text);
    const line = text.replace(/\x1b(\[[\d;]*m|\(B)/g, '');
    const started = /^ +(?:Running .*\/([^/\s)`]+)|Doc-tests )/.exec(line);
    if (started) finishProgram();
    if (started) [root, output] = [roots.get(started[1] ?? '') ?? '', ''];
    output += `${line}\n`;
  });
  finishProgram();
}

function argsFor(given: string[], selected: Selected[] | null): string[] {
  // `--quiet` would print a dot in place of each test's name.
  const args = given.filter((arg) => arg !== '-q' && arg !== '--quiet');
  const end = args.includes('--') ? args.indexOf('--') : args.length;
  const [own, forTests] = [args.slice(0, end), args.slice(end + 1)];
  if (!own.some((arg) => arg.startsWith('--message-format'))) own.push('--message-format=json-render-diagnostics');
  if (!selected) return [...own, '--', ...forTests];
  if (!own.includes('--no-fail-fast')) own.push('--no-fail-fast');
  if (!own.some((arg) => /^--(lib|doc|all-targets|(bin|test|example|bench)e?s?)(=|$)/.test(arg))) own.push('--tests');
  const names = new Set(selected.map(({ name }) => name.join('::')));
  return [...own, '--', ...new Set([...forTests, '--exact']), ...names];
}

/** Reads the output of one test program. `root` is its crate's root file, or empty for documentation tests. */
function resultsIn(root: string, output: string): TestResult[] {
  const failures = new Set(output.slice(output.lastIndexOf('\nfailures:\n')).match(/(?<=^ {4})\S.*/gm));
  // With `--nocapture`, a test's own output can come between its name and its result.
  const hasEnded = /^test result: /m.test(output);
  return [...output.matchAll(/^test (.+?)(?: - should panic)? \.\.\. (.*)/gm)].flatMap(([, title = '', word = '']) => {
    const hasFailed = word === 'FAILED' || (hasEnded && failures.has(title));
    if (!hasFailed && !hasEnded && word !== 'ok') return [];
    const status = hasFailed ? 'failed' : word.startsWith('ignored') ? 'skipped' : 'passed';
    const [, path, item = ''] = /^(.+?) - (.*?) ?\(line \d+\)/.exec(title) ?? [];
    if (path) return { runner: RUNNER, file: resolve(path), name: [item || path], isDoctest: true, status };
    const report = hasFailed ? (output.split(`---- ${title} stdout ----\n`)[1]?.split('\n---- ')[0] ?? '') : '';
    const name = title.split('::');
    return {
      runner: RUNNER,
      file: moduleFile(root, name),
      name,
      status,
      asserted: report.split('\n').some(isAssertion),
    };
  });
}

/** Finds the file of the innermost module that has one, by Rust's rules for naming module files. */
function moduleFile(root: string, name: string[]): string {
  for (let depth = name.length - 1; depth > 0 && root; depth--) {
    const path = join(dirname(root), ...name.slice(0, depth));
    const found = [`${path}.rs`, join(path, 'mod.rs')].find((file) => existsSync(file));
    if (found) return found;
  }
  return root;
}

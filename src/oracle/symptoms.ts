import { headline, plain } from '../protocol/text.ts';
import { COMPARISON, isDistinctive, type Terms, termsOf } from './terms.ts';

/** How the test runners name a failing test: TAP, node and vitest and jest, unittest, Go, pytest, cargo, scripts. */
export const HEADINGS = [
  /^not ok \d+(?: -)? (.+)/,
  /^[✖×✕✗●] (?!failing tests|\d+ problem)(.+?)(?: \(?[\d.]+ ?m?s\)?)?$/,
  /^(?:FAIL|ERROR): (\w+) \([\w.]+\)$/,
  /^--- FAIL: (\S+)/,
  /^_{3,} (.+?) _{3,}$/,
  /^---- (\S+) stdout ----$/,
  /^FAIL:? (?!\S+ (?:\[\w+ failed\]|[\d.]+s)$)(?:.* > )?(.+)/,
];

export const ERROR =
  /(?:error|exception)\b|\b(?:fatal|panic(?:ked)?|fail(?:ed|ure)|cannot|can't|could not|conflict(?= \()|unable to|not found|no such|undefined reference|denied|refused|timed out|missing|assert(?:ion)?|expect(?:ed)?|segmentation fault|ECONN\w+|ENOENT|EACCES|EADDR\w+|ETIMEDOUT)\b|\*\*\* /i;

/** Matches a compiler's or linter's `file:line:column:` message. */
const DIAGNOSTIC = /^\S+\.\w+:\d+:\d+: \S/;

/** Matches a detail line, such as `Expected:`, that belongs to the error above it. */
const DETAIL = /^(?:left|right|Expected|Received|what\(\)|symbol|input):/;

/** Lines that may contain an error word but do not say what went wrong. */
const BOILERPLATE = [
  // Passing tests, progress and totals.
  /^(?:ok\b|[✔✓√ℹ▶❯>$]|PASS\b|Subtest:|TAP version|1\.\.\d|RUN\b|=== |Compiling |Finished |Running |test .* \.\.\. )/,
  /^(?:Tests?|Test (?:Files|Suites|result)|suites|pass|fail|cancelled|skipped|todo|duration_ms|Ran|Found):? +(?:\d|FAILED)/i,
  /^(?:FAILED |ERROR \S+\.py|failures:|Start at|Duration|Node\.js v|[✖×] |[=⎯─_-]{3})|\bPASSED\b|^\P{L}*$/u,
  /^(?:error: )?(?:(?:\d+|of|some|the) )*(?:(?:checks?|tests?|build|compilation|lint) )?(?:fail(?:ed|ing|ures?)?|errors?)\P{L}*$/iu,
  // Stack frames, quoted source, diffs and the fields of an error object.
  /^(?:at |File "|Traceback |During handling|The above exception|throw |raise |--> |\d* ?\||[+-] |[\w.<> ]+ \(\S+:\d+:\d+\)$)/,
  /^(?:failureType|type|location|stack|expected|actual|operator|generatedMessage|errno|syscall|exitCode|signal|duration_ms):/,
  /^(?:\S+ )?(?:note|help|hint|warn(?:ing)?)\b|Warning: |: In function|: in function/i,
  /^panic\(|\.go:\d+(?: \+0x\w+)?$|: (?:required from|in expansion of|in instantiation of)/i,
  // Lines from a wrapper, such as make or npm, that only say that its child command failed.
  /^g?make(?:\[\d+\])?: (?:\*\*\* \[|Entering|Leaving|Target)|^collect2:|^For more information|^Some errors have|ELIFECYCLE/,
  /^Exit code \d+$|^FAIL(?: \S+ (?:\[\w+ failed\]|[\d.]+s))?$|^Emitted 'error' event|^collected \d|^!!!|^BEGIN failed|^Execution of \S+ aborted/,
  /^error:? (?:could not compile|aborting due|'?test failed|'\d+ subtests? failed|Command failed with exit code)|^'test failed'/,
  /^npm (?:ERR!|error) (?:Lifecycle|A complete log|code \d|path|workspace|location|command|Test failed|in workspace|at location)/,
];

/** Generic messages that many unrelated tests print, and that need the test's name to identify a failure. */
const STOCK_MESSAGE = /timed out|unwrap\(\)|did not (?:raise|throw|panic)|not raised|snapshot/i;

export type Symptom = {
  text: string;
  terms: Terms;
  /** The failing test's name, if the message means nothing without it, like "1 !== 2". */
  test: string | null;
  /** The name of the test that printed the error, if one did. */
  within: string | null;
  /** Extra terms that a person may search by, but that do not distinguish failures. */
  context: string[];
  /** For a generic error, the keys of the other errors in the same output. These keys distinguish its causes. */
  beside: string[];
};

/** Only the first errors are kept, since later ones usually result from them. */
const MAX_SYMPTOMS = 8;

/** The maximum number of errors examined, in case a log repeats one error endlessly. */
const MAX_CANDIDATES = 200;

/** Lines are cut to this length, which bounds the time that the patterns take on minified code. */
const LINE_LENGTH = 300;

type Found = { text: string; test: string | null; extra: string };

/** Extracts the errors from a check's output, in order, without the test runner's boilerplate. */
export function symptomsOf(output: string): Symptom[] {
  const lines = linesOf(output);
  const { errors: all, tests } = scan(lines);
  const errors = all.filter((error, index) => index === 0 || !isVague(error));
  // Treat the names of failed tests as errors only if no test gave a message. Otherwise the name of
  // a failed test's suite would count as an error too.
  const bare = errors.some(({ test }) => test) ? [] : tests.map((text) => ({ text, test: null, extra: '' }));
  const found = [...errors, ...bare].slice(0, MAX_CANDIDATES);
  if (found.length === 0) {
    const tail = lines.filter((line) => !isBoilerplate(line)).slice(-5);
    found.push({ text: tail.join(' '), test: null, extra: '' });
  }
  const symptoms = new Map<string, Symptom>();
  for (const each of found) {
    const symptom = toSymptom(each);
    const key = keyOf(symptom);
    if (!symptoms.has(key) && (symptom.test || symptom.terms.all.some(isDistinctive))) symptoms.set(key, symptom);
    if (symptoms.size === MAX_SYMPTOMS) break;
  }
  for (const [key, symptom] of symptoms) {
    if (symptom.test === null && symptom.terms.names.length === 0)
      symptom.beside = [...symptoms.keys()].filter((other) => other !== key);
  }
  return [...symptoms.values()];
}

export function keyOf({ terms, test }: Symptom): string {
  return `${terms.all.toSorted().join(' ')}|${test ?? ''}`;
}

/** Whether an error is generic, like "The merge failed", which adds nothing after a specific error. */
function isVague({ text, test }: Found): boolean {
  const rest = text.replace(/\bfail(?:ed|ure)\b/gi, '');
  return test === null && rest !== text && !ERROR.test(rest) && !/: \S/.test(text) && termsOf(text).names.length === 0;
}

function linesOf(output: string): string[] {
  return output
    .split(/[\r\n]+/)
    .map((line) => headline(plain(line).trim(), LINE_LENGTH).replace(/^# /, ''))
    .filter(Boolean);
}

function scan(lines: string[]): { errors: Found[]; tests: string[] } {
  const errors: Found[] = [];
  const tests: string[] = [];
  let test: string | null = null;
  let inPytest = false;
  for (let at = 0; at < lines.length; at++) {
    const line = lines[at] ?? '';
    const heading = HEADINGS.map((pattern) => pattern.exec(line)?.[1]).find(Boolean);
    const field = /^(?:code|name): '(\w+)'/.exec(line)?.[1];
    const last = errors.at(-1);
    if (line.startsWith('===') || heading) inPytest = line.startsWith('___');
    if (heading) {
      test = /^\S+\.\w{1,4}(?: \[.*)?$/.test(heading) ? null : heading;
      if (test) tests.push(test);
    } else if (inPytest) {
      // pytest quotes the test's source, and marks the error's lines with E.
      if (line.startsWith('E ') && !lines[at - 1]?.startsWith('E'))
        errors.push({ text: line.slice(2), test, extra: '' });
    } else if (field) {
      if (last) last.extra += ` ${field}`;
    } else if (DETAIL.test(line)) {
      if (last) last.text += ` ${line}`;
    } else if (line === 'AssertionError') {
      // Python's bare assert has no message, so use the statement that the traceback quotes.
      errors.push({
        text: `${line}: ${lines.slice(Math.max(0, at - 2), at).find((each) => each.startsWith('assert')) ?? ''}`,
        test,
        extra: '',
      });
    } else if (isError(lines, at, test)) {
      let text = line;
      // A line that ends in a colon, or in YAML's `|-`, continues on the next line.
      for (let joined = 0; joined < 2 && /(?::|\|-)$/.test(text) && isMessage(lines[at + 1]); joined++)
        text += ` ${lines[++at]}`;
      errors.push({
        text: text.replace(/^thread .* panicked at \S+ |^error: (?:\|- |(['"])(.*)\1$)/, '$2'),
        test,
        extra: '',
      });
    }
  }
  return { errors, tests };
}

function isError(lines: string[], at: number, test: string | null): boolean {
  const line = lines[at] ?? '';
  const isSource = /^File ".*, in /.test(lines[at - 1] ?? '') || /^[~^]+$/.test(lines[at + 1] ?? '');
  const isGoReport = test !== null && /^\w+_test\.go:\d+: /.test(line);
  return (
    (ERROR.test(line) || DIAGNOSTIC.test(line) || isGoReport) &&
    !isBoilerplate(line) &&
    (!isSource || /^[\w.]+Error: /.test(line))
  );
}

function isMessage(line: string | undefined): boolean {
  return line !== undefined && !/^(?:at |[=-]{3})/.test(line) && !HEADINGS.some((pattern) => pattern.test(line));
}

function isBoilerplate(line: string): boolean {
  return BOILERPLATE.some((pattern) => pattern.test(line));
}

function toSymptom({ text, test, extra }: Found): Symptom {
  const shown = headline(text, LINE_LENGTH);
  const terms = termsOf(shown);
  return {
    text: shown,
    terms,
    beside: [],
    within: test,
    test: COMPARISON.test(shown) || STOCK_MESSAGE.test(shown) || !terms.all.some(isDistinctive) ? test : null,
    context: termsOf(`${test ?? ''} ${test?.replace(/_|(?<=[a-z])(?=[A-Z])/g, ' ') ?? ''}${extra}`).all,
  };
}

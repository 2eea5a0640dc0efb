import { basename } from 'node:path';
import { blobsByPath } from '../../git/blobs.ts';
import type { Checkout } from '../../git/git.ts';
import { renamedFiles } from '../../git/history.ts';
import type { NamedTest } from '../../protocol/proof.ts';
import { isTestPath, textsOf } from './change.ts';
import type { TestResult } from './recorder/record.ts';

export type Test = TestResult & {
  /** The file in git that has the test, which differs from `file` if tests are compiled. Empty if it is not known. */
  source: string;
};

/** The tests of a check before and after a change, and the blob of each file on both sides. */
export type Suites = {
  base: Test[];
  now: Test[];
  blobs: Record<'base' | 'now', Map<string, string>>;
  /** Maps the old path of each renamed file to its new path. */
  renamed: Map<string, string>;
};

export async function suitesOf(
  project: Checkout,
  { from, to }: { from: string; to: string },
  tests: Record<'base' | 'now', TestResult[]>,
): Promise<Suites> {
  const [base, now, renamed] = await Promise.all([
    blobsByPath(project, from),
    blobsByPath(project, to),
    renamedFiles(project, from, to),
  ]);
  return { base: located(tests.base, base), now: located(tests.now, now), blobs: { base, now }, renamed };
}

/** Finds the source of each test. If git lacks the test's file, it is the one test file with the same stem or class. */
function located(tests: TestResult[], files: Map<string, string>): Test[] {
  const stemOf = (path: string): string => basename(path).replace(/\.\w+$/, '');
  const byStem = new Map<string, string>();
  if (tests.some(({ file }) => !files.has(file)))
    for (const path of [...files.keys()].filter(isTestPath))
      byStem.set(stemOf(path), byStem.has(stemOf(path)) ? '' : path);
  return tests
    .filter(({ name }) => name.length > 0)
    .map((test) => {
      const stem = test.file ? stemOf(test.file) : (test.name[0] ?? '');
      return { ...test, source: files.has(test.file) ? test.file : (byStem.get(stem) ?? '') };
    });
}

export function idOf({ file, name, variant = '' }: TestResult): string {
  return [file, ...name, variant].join('\0');
}

export function titleOf({ name }: TestResult): string {
  return name.at(-1) ?? '';
}

export function hasRun({ status }: TestResult): boolean {
  return status !== 'skipped';
}

export function named({ runner, name, variant = '', source }: Test): NamedTest {
  const separator = { pytest: '::', 'cargo test': '::', unittest: '.' }[runner] ?? ' > ';
  return { name: `${name.join(separator)}${variant}`.slice(0, 300), file: source };
}

/**
 * Sorts the tests that the base ran and that no longer run. A test is `removed` if the change takes its title out of
 * its file, and has `stopped` if it is still written there.
 */
export async function missingTests(project: Checkout, suites: Suites): Promise<Record<'stopped' | 'removed', Test[]>> {
  const { base, now, blobs, renamed } = suites;
  const moved = (path: string): string => renamed.get(path) ?? path;
  const movedId = (test: TestResult): string => idOf({ ...test, file: moved(test.file) });
  const running = now.filter(hasRun);
  const [before, after, listed] = [new Set(base.map(movedId)), new Set(running.map(idOf)), new Set(now.map(idOf))];
  // A test keeps its title if it moves to another suite or file, becomes a suite, or generates other cases.
  const oldSuites = new Set(base.flatMap(({ name }) => name.slice(0, -1)));
  const titlesOf = (test: Test): string[] =>
    test.name.filter((title) => title === titleOf(test) || !oldSuites.has(title));
  const arrived = new Set(running.filter((test) => !before.has(idOf(test))).flatMap(titlesOf));
  const whole = new Set(running.map((test) => idOf({ ...test, variant: '' })));
  const gone = base.filter((test) => hasRun(test) && !after.has(movedId(test)));
  const skipped = gone.filter((test) => listed.has(movedId(test)));
  const missing = gone.filter(
    (test) =>
      !listed.has(movedId(test)) && !arrived.has(titleOf(test)) && !whole.has(movedId({ ...test, variant: '' })),
  );
  const sorted = { stopped: skipped, removed: [] as Test[] };
  if (missing.length === 0) return sorted;

  const testFiles = [...blobs.base.keys()].filter(isTestPath);
  const sources = [...new Set(missing.map(({ source }) => source))];
  const idsOf = (source: string): (string | null)[][] =>
    (source ? [source] : testFiles).map((path) => [blobs.base.get(path) ?? null, blobs.now.get(moved(path)) ?? null]);
  const texts = await textsOf(
    project,
    sources.flatMap((source) => idsOf(source).flat()),
  );
  const versions = new Map(
    sources.map((source) => [
      source,
      [0, 1].map((side) =>
        idsOf(source)
          .map((ids) => texts.get(ids[side] ?? null) ?? '')
          .join('\n'),
      ),
    ]),
  );
  const withTests = new Set(running.map(({ source }) => source));
  for (const test of missing) {
    const [old = '', text = ''] = versions.get(test.source) ?? [];
    const counts = test.name.map((title) => occurrences(title, old, text));
    // A module's name is not written in its own file, so only the last title must be there.
    const isWritten =
      !test.isDoctest && (test.runner === 'cargo test' ? counts.slice(-1) : counts).every(([was]) => was > 0);
    const isSilent = running.length === 0 || (text.length >= old.length && !withTests.has(test.source));
    if (counts.some(([was, is]) => is < was) || (old !== '' && text === '')) sorted.removed.push(test);
    // A generated title may change with the data, so such a test has stopped only if its whole file has.
    else if (isWritten || isSilent) sorted.stopped.push(test);
  }
  return sorted;
}

/** Counts a title in the old and new text, in the most exact form that the old text has it in. */
function occurrences(title: string, old: string, text: string): [number, number] {
  const escaped = title.replace(/[^\w\s]/g, '\\$&');
  const asName = /^\w+$/.test(title) ? [`\\b${title}\\b`] : [];
  const forms = [`\\b(fn|def|func|class|mod|void) ${escaped}\\b`, `['"\`]${escaped}['"\`]`, ...asName];
  const pattern = forms.map((form) => new RegExp(form, 'g')).find((form) => old.search(form) !== -1);
  return pattern ? [old.match(pattern)?.length ?? 0, text.match(pattern)?.length ?? 0] : [0, 0];
}

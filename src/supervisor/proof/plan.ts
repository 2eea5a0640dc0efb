import type { ChangedFile } from './change.ts';
import type { ChangedBlock } from './syntax/outline.ts';
import { hasRun, idOf, type Suites, type Test } from './tests.ts';
import type { Layout } from './trials.ts';

/** Which tests a proof runs, and on which files. */
export type Plan = {
  files: ChangedFile[];
  /** The new code with the base's tests and settings. */
  oldTests: Layout;
  /** The base's tests that may have been weakened or removed, and those among them whose own text changed. */
  atRisk: Test[];
  edited: Test[];
  /** The base's code with the new tests and settings. */
  oldCode: Layout;
  /** The tests that are new or changed, or that failed on the base. */
  fresh: Test[];
  /** The fresh tests that the base does not have. */
  added: Test[];
  /** Other tests, whose helpers or data changed. */
  affected: Test[];
  isCodeChanged: boolean;
  /** The tests whose text has no assertion, and the files in which that is true of every changed test. */
  bare: Set<Test>;
  bareFiles: Set<string>;
};

export function planProof(files: ChangedFile[], suites: Suites): Plan {
  const paths = (list: ChangedFile[]): string[] => list.map(({ path }) => path);
  const mixedTexts = (side: 'oldCode' | 'oldTests'): [string, string][] =>
    files.flatMap(({ path, analysis, isNew, isDeleted }) =>
      analysis?.[side] && !isNew && !isDeleted ? [[path, analysis[side]]] : [],
    );
  const withExamples = paths(files.filter(({ analysis }) => analysis?.hasOldExamples));
  const examples = suites.base.filter((test) => test.isDoctest && hasRun(test) && withExamples.includes(test.source));
  const tests = files.filter(({ kind, analysis }) => kind === 'test' || (analysis?.blocks.length ?? 0) > 0);
  const settings = files.filter(({ kind, withOldSettings }) => kind === 'settings' || withOldSettings !== null);
  const own = files.filter(({ kind, analysis }) => kind === 'code' && analysis?.isCodeChanged !== false);
  // The old code keeps the new dependencies, which the new tests may need, unless those are the whole change.
  const code = own.length > 0 ? own : files.filter((file) => file.kind === 'manifest' && !settings.includes(file));
  const base = suites.base.filter((test) => hasRun(test) && !test.isDoctest);
  const now = suites.now.filter(({ status, isDoctest }) => status === 'passed' && !isDoctest);
  // New data cannot weaken an old test, but new code can: a mock or a conftest.py is loaded by its name alone.
  const edits = tests.filter(({ isNew, analysis }) => !isNew || analysis);
  const [old, changed] = [concerned(edits, base, suites), concerned(tests, now, suites)];
  const moved = (test: Test): string => idOf({ ...test, file: suites.renamed.get(test.file) ?? test.file });
  const passedBefore = new Set(suites.base.filter(({ status }) => status === 'passed').map(moved));
  const failedBefore = new Set(suites.base.filter(({ status }) => status === 'failed').map(moved));
  const touched = new Set(paths(tests));
  const isFresh = (test: Test): boolean =>
    changed.direct.has(test) ||
    failedBefore.has(idOf(test)) ||
    (!passedBefore.has(idOf(test)) && (touched.has(test.source) || changed.all.has(test)));
  const bareFiles = new Set(paths(tests.filter(({ analysis }) => isBare(analysis?.blocks ?? []))));
  const known = new Set(suites.base.map(moved));
  const stillRun = new Set(now.map(({ source }) => source));
  const isEmptied = ({ source }: Test): boolean => !stillRun.has(source) && files.some(({ path }) => path === source);
  return {
    files,
    oldTests: {
      title: 'The old tests on the new code',
      reverted: paths(files.filter(({ kind }) => kind === 'test' || kind === 'settings')),
      texts: new Map([
        ...mixedTexts('oldTests'),
        ...files.flatMap(({ path, withOldSettings }): [string, string][] =>
          withOldSettings ? [[path, withOldSettings]] : [],
        ),
      ]),
    },
    atRisk: [...base.filter((test) => settings.length > 0 || old.all.has(test) || isEmptied(test)), ...examples],
    edited: [...old.direct.keys()],
    oldCode: {
      title: 'The new tests on the old code',
      reverted: paths(code),
      texts: new Map(mixedTexts('oldCode')),
    },
    fresh: now.filter(isFresh),
    // With an unknown runner a test is a whole file, so a changed one may well have new tests in it.
    added: now.filter((test) => test.runner === '' || (isFresh(test) && !known.has(idOf(test)))),
    affected: now.filter((test) => changed.all.has(test) && !isFresh(test)),
    isCodeChanged: code.length > 0,
    bare: new Set(now.filter((test) => bareFiles.has(test.source) || isBare(changed.direct.get(test) ?? []))),
    bareFiles,
  };
}

function isBare(blocks: ChangedBlock[]): boolean {
  return blocks.some(({ titles }) => titles.length > 0) && blocks.every(({ asserts }) => !asserts);
}

type Concerned = { direct: Map<Test, ChangedBlock[]>; all: Set<Test> };

/** Finds the tests that a change to test files concerns. The `direct` ones have changed in their own blocks. */
function concerned(files: ChangedFile[], tests: Test[], suites: Suites): Concerned {
  const [direct, all] = [new Map<Test, ChangedBlock[]>(), new Set<Test>()];
  const byFile = (list: Test[]): Map<string, Test[]> => {
    const groups = new Map<string, Test[]>(files.map(({ path }) => [path, []]));
    for (const test of list) groups.get(test.source)?.push(test);
    return groups;
  };
  const [own, known] = [byFile(tests), byFile([...suites.base, ...suites.now])];
  let isShared = false;
  for (const { path, analysis } of files) {
    const titles = new Set(known.get(path)?.flatMap(({ name }) => name));
    // A file with no tests of its own is a helper or data, which any test may use.
    isShared ||= titles.size === 0;
    for (const block of analysis?.blocks ?? [{ titles: [], asserts: true }]) {
      const wanted = block.titles.filter((title) => titles.has(title));
      for (const test of own.get(path)?.filter(({ name }) => wanted.every((title) => name.includes(title))) ?? []) {
        all.add(test);
        if (wanted.at(-1) === test.name.at(-1)) direct.set(test, [...(direct.get(test) ?? []), block]);
      }
    }
  }
  return { direct, all: isShared ? new Set(tests) : all };
}

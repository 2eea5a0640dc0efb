import type { Survivor } from '../../protocol/proof.ts';
import { headline } from '../../protocol/text.ts';
import type { ChangedFile } from './change.ts';
import type { Fault } from './syntax/faults.ts';
import { idOf, type Test } from './tests.ts';
import type { Layout, Outcome, Trials } from './trials.ts';

export type Planting = {
  caught: number;
  survivors: Survivor[];
  /** How many changed lines could have had a fault, but got no result. */
  left: number;
  /** How many lines had only faults that did not compile. */
  invalid: number;
  /** The tests that failed before have shown that they notice a wrong result. */
  isNoticed?: boolean;
  /** The new tests whose files have neither an assertion in their text nor, so far, one that failed. */
  suspects: Test[];
};

/** The tests that judge planted faults, and what is already known about them. */
export type Witnesses = {
  all: Test[];
  /** The new and changed tests. */
  fresh: Test[];
  /** The tests that fail on the old code. */
  failed: Test[];
  /** One of them has an assertion, and ran there. A fault that any test catches then counts toward the verdict. */
  isTelling: boolean;
  /** The tests whose text has no assertion. */
  bare: Set<Test>;
  /** The test runner is unknown. */
  isBlind: boolean;
};

type Line = { file: string; text: string; faults: Fault[] };
type Planted = Line & { fault: Fault };

/** How many faults are planted, and how many while the verdict still depends on them. */
const USUAL_FAULTS = 8;
const MOST_FAULTS = 20;

/** If this many faults in a line do not compile, the line is given up. */
const TRIES_A_LINE = 2;

/** Code that tests are not expected to run. */
const SIDE_CODE =
  /(^|\/)(examples?|docs?|bench(es|marks?)?|scripts|vendor|dist)\/|\.(min|config)\.[cm]?[jt]s$|\.pb\.go$/;

/** Plants one fault at a time in the changed lines, and records in `planting` what the tests make of each. */
export async function plantFaults(
  trials: Trials,
  files: ChangedFile[],
  witnesses: Witnesses,
  planting: Planting,
): Promise<void> {
  const { fresh, failed, isTelling, bare, isBlind } = witnesses;
  const tests = [...new Set([...failed, ...fresh])];
  const lines = linesOf(files);
  const missed: Planted[] = [];
  const isOpen = (): boolean => failed.length > 0 && !planting.isNoticed;
  planting.left = lines.length;
  for (const line of lines) {
    const tried = planting.caught + planting.survivors.length + missed.length;
    if (tried >= (isOpen() ? MOST_FAULTS : USUAL_FAULTS)) break;
    if (!isOpen() && planting.suspects.length === 0 && tried > 0 && !trials.hasSpareTime(missed.length > 0 ? 1 : 0))
      break;
    // A moved boundary says the most about the tests, but sound tests often miss it. So it must not decide the verdict.
    const subtle = isOpen() || tests.length === 0 ? [] : line.faults.filter(({ kind }) => kind === 'boundary');
    const faults = [...new Set([...subtle, ...line.faults])].slice(0, TRIES_A_LINE);
    if (tests.length === 0) missed.push(...faults.slice(0, 1).map((fault) => ({ ...line, fault })));
    else await tryLine(line, faults);
  }
  await confirm(trials, missed, witnesses, planting);
  if (failed.length === 0 || planting.isNoticed) return;
  const isNonePlanted = planting.caught + planting.survivors.length + planting.left === 0;
  planting.isNoticed = isNonePlanted
    ? isTelling || isBlind || failed.some((test) => !bare.has(test))
    : isTelling && planting.caught > 0;

  async function tryLine(line: Line, faults: Fault[]): Promise<void> {
    for (const planted of faults.map((fault) => ({ ...line, fault }))) {
      const outcome = await trials.run(layoutOf([planted]), tests);
      const fate = fateOf(outcome, tests, witnesses);
      if (fate === 'invalid') continue;
      if (fate === 'survived' && trials.isSelective) return void missed.push(planted);
      settle(planting, planted, fate);
      const asserting = new Set(
        tests.filter((test) => outcome.results.get(idOf(test))?.asserted).map(({ source }) => source),
      );
      planting.suspects = planting.suspects.filter(({ source }) => !asserting.has(source));
      // A crash says nothing for a test that asserts nothing, since it would pass with any wrong result.
      const hasTold = (test: Test): boolean => {
        const { status, asserted } = outcome.results.get(idOf(test)) ?? {};
        return status === 'failed' && (asserted || !bare.has(test));
      };
      const counts = isTelling || isBlind || failed.some(hasTold);
      planting.isNoticed ||= fate === 'caught' && failed.length > 0 && counts;
      return;
    }
    planting.left--;
    planting.invalid++;
  }
}

/** Runs the whole check on the faults that the new tests missed, since an old test may catch them. */
async function confirm(trials: Trials, missed: Planted[], witnesses: Witnesses, planting: Planting): Promise<void> {
  const fateOfAll = async (faults: Planted[]): Promise<Fate> =>
    fateOf(await trials.run(layoutOf(faults), null), witnesses.all, witnesses);
  // One run settles all the faults if they all survive. A fault inside another's text cannot be planted with it.
  const apart = missed.filter((one) => !missed.some((other) => other !== one && contains(other, one)));
  const haveSurvived = apart.length > 1 && (await fateOfAll(apart)) === 'survived';
  for (const planted of haveSurvived ? apart : []) settle(planting, planted, 'survived');
  for (const planted of missed.filter((each) => !haveSurvived || !apart.includes(each))) {
    const isNeeded = missed.length === 1 || (planting.suspects.length > 0 && planting.survivors.length === 0);
    if (!isNeeded && !trials.hasSpareTime(1)) return;
    settle(planting, planted, await fateOfAll([planted]));
  }
}

/** A fault is `invalid` if the code no longer compiles or loads with it. */
type Fate = 'caught' | 'survived' | 'invalid';

function fateOf({ passed, timedOut, results, isUnloaded }: Outcome, tests: Test[], { all, isBlind }: Witnesses): Fate {
  if (isBlind) return passed ? 'survived' : 'caught';
  const hasFailed = (test: Test): boolean => test.status === 'passed' && results.get(idOf(test))?.status === 'failed';
  if (timedOut || all.some(hasFailed)) return 'caught';
  return tests.some((test) => test.status === 'passed' && isUnloaded(test)) ? 'invalid' : 'survived';
}

function settle(planting: Planting, { file, text, fault }: Planted, fate: Fate): void {
  const [was, became] = [headline(text.slice(fault.start, fault.end)), headline(fault.became)];
  planting.left--;
  if (fate === 'invalid') planting.invalid++;
  if (fate === 'caught') planting.caught++;
  if (fate === 'survived') planting.survivors.push({ file, line: fault.line, was, became });
}

/** Orders the changed lines so that a few of them cover every file, with logic before constants. */
function linesOf(files: ChangedFile[]): Line[] {
  const all = files.flatMap(({ path: file, kind, text, analysis }) =>
    kind === 'code' && text !== null
      ? (analysis?.faults ?? []).map((faults, index) => ({ file, text, faults, index }))
      : [],
  );
  const main = all.filter(({ file }) => !SIDE_CODE.test(file));
  const isConstant = ({ faults }: Line): number => Number(faults[0]?.kind === 'constant');
  const lines = (main.length > 0 ? main : all).sort(
    (one, other) => isConstant(one) - isConstant(other) || one.index - other.index,
  );
  // Start with a line that has no boundary, so that the verdict is settled before the lines that have one.
  const first = lines.find((line) => !isConstant(line) && line.faults.every(({ kind }) => kind !== 'boundary'));
  return first ? [first, ...lines.filter((line) => line !== first)] : lines;
}

function contains({ file, fault: outer }: Planted, { file: other, fault }: Planted): boolean {
  return file === other && outer.start <= fault.start && fault.start < outer.end;
}

function layoutOf(faults: Planted[]): Layout {
  const texts = new Map<string, string>();
  for (const { file, text: original, fault } of faults.toSorted((one, other) => other.fault.start - one.fault.start)) {
    const text = texts.get(file) ?? original;
    texts.set(file, text.slice(0, fault.start) + fault.text + text.slice(fault.end));
  }
  return {
    title: `With a fault planted in ${faults.map(({ file, fault }) => `${file}:${fault.line}`).join(', ')}`,
    texts,
    isFault: true,
  };
}

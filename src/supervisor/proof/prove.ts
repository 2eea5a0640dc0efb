import { type NamedTest, type Proof, type UnprovenCause, unproven } from '../../protocol/proof.ts';
import type { Runtime } from '../runtime.ts';
import { type CommitCheck, recordingOf } from '../worktrees/check.ts';
import type { FreshCheckout } from '../worktrees/fresh.ts';
import { type ChangedFile, readChange } from './change.ts';
import { baseRecording, isPartial } from './count.ts';
import { type Plan, planProof } from './plan.ts';
import { type Planting, plantFaults } from './plant.ts';
import { hasRun, idOf, missingTests, named, type Suites, suitesOf, type Test } from './tests.ts';
import { type Outcome, OutOfTime, Trials } from './trials.ts';

/** A check that has passed on `commit`, whose change starts at `from`. */
export type ProofOrder = CommitCheck & { from: string; isOff?: boolean };

/** Longer lists of tests are cut, since a proof is stored in the journal. */
const MAX_NAMED = 200;

/** A proof may always take this long, however quick the check is. */
const LEAST_SECONDS = 60;

/** Runners that always run all their tests. The empty name stands for an unknown runner. */
const UNSELECTIVE = ['', 'TAP', 'JUnit XML'];

/** Finds out what the project's tests show about a change. It calls no model. */
export async function prove(runtime: Runtime, order: ProofOrder, checkout: FreshCheckout): Promise<Proof> {
  const { team } = runtime;
  const { from, commit, command } = order;
  const now = await recordingOf(runtime, { ...order, checkout });
  const base = await baseRecording(runtime, order, now);
  const limit = team.settings.config.proofTimeoutSeconds ?? Math.max(2 * now.seconds, LEAST_SECONDS);
  const trials = new Trials(runtime, order, checkout, { limit, check: now.seconds });
  const range = { from, to: commit, command };
  const found = await suitesOf(team.checkout(), range, { base: base?.tests ?? [], now: now.tests });
  const runners = [...new Set(found.now.map(({ runner }) => runner))];
  const counted = (tests: Test[]): number | null => (runners.length > 0 ? tests.filter(hasRun).length : null);
  const isSome = await isPartial(runtime, order, now);
  const proof: Proof = {
    ...unproven(commit, 'off'),
    runners,
    tests: { base: base ? counted(found.base) : null, now: counted(found.now) },
    removed: listOf((await missingTests(team.checkout(), found)).removed),
    unreached: isSome ? ['The check picks its tests or replays cached results, so some tests were not seen.'] : [],
  };
  if (order.isOff) return proof;

  const files = await readChange(team.checkout(), range, runners.length > 0 ? testFilesOf(found) : null);
  const suites = runners.length > 0 ? found : { ...found, ...filesAsTests(files) };
  const plan = planProof(files, suites);
  const facts: Facts = {
    isDisturbed: !now.passed && found.now.every(({ status }) => status !== 'failed'),
    broken: [],
    failedBefore: [],
    planting: { caught: 0, survivors: [], left: 0, invalid: 0, suspects: [] },
  };
  const cause = files.every(({ kind }) => kind === 'document')
    ? 'only-documents'
    : await gather(trials, plan, suites, facts, proof.unreached);
  const { broken, failedBefore, planting } = facts;
  const hasUnseenTests =
    plan.isCodeChanged && files.some(({ kind, analysis, isDeleted }) => kind === 'test' && analysis && !isDeleted);
  if (planting.invalid > 0 && planting.caught + planting.survivors.length === 0)
    proof.unreached.push("Each fault that was planted failed the check's build or linter, so the tests never saw one.");
  if (planting.left > 0) proof.unreached.push(`Changed lines in which no fault was tried: ${planting.left}.`);
  return {
    ...proof,
    verdict: broken.length > 0 ? 'changes-behaviour' : cause ? 'unproven' : 'proven',
    cause: broken.length > 0 ? null : cause === 'no-new-test' && hasUnseenTests ? 'tests-not-run' : cause,
    newTestFiles: filesOf(plan.added),
    hollowFiles: planting.survivors.length > 0 ? filesOf(planting.suspects) : [],
    broken: broken.slice(0, MAX_NAMED),
    failedBefore: listOf(failedBefore),
    planted: planting.caught + planting.survivors.length,
    survivors: planting.survivors,
    seconds: Math.round(trials.seconds * 10) / 10,
  };
}

/** Filled in as the trials run, so that what was found is kept when time runs out. */
type Facts = {
  /** The recorded run of the check failed with no test to blame, so the recorder itself may be the cause. */
  isDisturbed: boolean;
  broken: NamedTest[];
  failedBefore: Test[];
  planting: Planting;
};

/** Runs the trials. Returns why the change is unproven, or null if the new tests prove it. */
async function gather(
  trials: Trials,
  plan: Plan,
  suites: Suites,
  facts: Facts,
  unreached: string[],
): Promise<UnprovenCause | null> {
  const isBlind = suites.now.every(({ runner }) => runner === '');
  trials.isSelective = suites.now.some(({ runner }) => !UNSELECTIVE.includes(runner));
  const steps = ['the old tests on the new code', 'the new tests on the old code', 'planted faults'];
  let cause: UnprovenCause | null = 'out-of-time';
  try {
    if (facts.isDisturbed && !(await trials.run({ title: 'The check once more' }, null)).passed) return 'unrepeatable';
    facts.broken = await brokenTests(trials, plan, suites);
    steps.shift();
    if (!plan.isCodeChanged) return plan.fresh.length > 0 ? 'only-tests' : 'no-new-test';
    const fresh = isBlind ? [...plan.fresh, ...plan.affected] : plan.fresh;
    if (fresh.length > 0 && !(await passAgain(trials, fresh))) return 'unrepeatable';
    const { failed, hasPassed, asserted, crashed } = await onOldCode(trials, { ...plan, fresh }, suites);
    facts.failedBefore = failed;
    steps.shift();
    if (failed.length === 0) cause = hasPassed ? 'pass-without-change' : 'no-new-test';
    const isSuspect = ({ source }: Test): boolean =>
      plan.bareFiles.has(source) && !asserted.some((test) => test.source === source);
    facts.planting.suspects = isBlind ? [] : plan.added.filter(isSuspect);
    const witnesses = {
      fresh,
      failed,
      isTelling: asserted.length > 0 || crashed.some((test) => !plan.bare.has(test)),
      bare: plan.bare,
      isBlind,
      all: suites.now,
    };
    await plantFaults(trials, plan.files, witnesses, facts.planting);
    return failed.length === 0 ? cause : facts.planting.isNoticed ? null : 'notice-nothing';
  } catch (error) {
    if (!(error instanceof OutOfTime)) throw error;
    unreached.push(`Time ran out before the end of: ${steps.join('; ')}.`);
    return facts.planting.isNoticed ? null : cause;
  }
}

/** Runs the base's tests, with its settings, on the new code. */
async function brokenTests(trials: Trials, plan: Plan, { base }: Suites): Promise<NamedTest[]> {
  const { oldTests, atRisk, edited } = plan;
  if (atRisk.length === 0) return [];
  const failed: Test[] = [];
  const run = async (selected: Test[] | null): Promise<Outcome> => {
    const outcome = await trials.run(oldTests, selected);
    if (!selected) failed.length = 0;
    failed.push(...base.filter((test) => hasRun(test) && outcome.results.get(idOf(test))?.status === 'failed'));
    return outcome;
  };
  // A check stops at the first runner that fails, so run the tests that it did not reach by themselves.
  let [unloaded, before] = [atRisk, Infinity];
  while (unloaded.length > 0 && unloaded.length < before && (before === Infinity || trials.isSelective)) {
    const outcome = await run(unloaded);
    [unloaded, before] = [unloaded.filter(outcome.isSilent), outcome.passed ? 0 : unloaded.length];
  }
  // A test that nobody edited may have failed only because it ran without the others, so run them all to be sure.
  const isDoubtful =
    unloaded.length > 0 ||
    (failed.some((test) => !edited.includes(test)) && atRisk.length < base.filter(hasRun).length);
  if (isDoubtful && trials.isSelective) {
    const earlier = [...failed];
    const { isSilent, isUnloaded, passed } = await run(null);
    failed.push(...earlier.filter(isSilent));
    unloaded = unloaded.filter(passed ? isSilent : isUnloaded);
  }
  // If a whole file no longer loads, name the tests that had to be edited, or else the file.
  const blamed = unloaded.filter((test) => edited.includes(test));
  const changed = unloaded.filter(({ source }) => oldTests.reverted?.includes(source));
  const files = (blamed.length > 0 ? [] : changed.length > 0 ? changed : unloaded).map(
    ({ source, file }) => source || file,
  );
  return [
    ...listOf([...failed, ...blamed]),
    ...[...new Set(files)].map((file) => ({ name: file || 'the whole suite', file })),
  ];
}

/**
 * Runs the new tests on the new code, since their later failures mean nothing if they fail anyway. If they fail by
 * themselves, later trials run all tests. This is skipped if it would take a large part of the proof's time.
 */
async function passAgain(trials: Trials, tests: Test[]): Promise<boolean> {
  if (!trials.isSelective && !trials.canAfford(4)) return true;
  const outcome = await trials.run({ title: 'The new tests on the new code' }, tests);
  const hasPassed = (test: Test): boolean => outcome.results.get(idOf(test))?.status === 'passed';
  // A test with a generated name may be missing, so it is enough that one passes and none fails.
  const isSound = tests.some(hasPassed) && ![...outcome.results.values()].some(({ status }) => status === 'failed');
  if (isSound || !trials.isSelective) return isSound || outcome.passed;
  trials.isSelective = false;
  return passAgain(trials, tests);
}

/** Of the tests that `failed`, some ran and failed at an assertion, some ran and `crashed`, and the rest did not load. */
type OnOldCode = { failed: Test[]; asserted: Test[]; crashed: Test[]; hasPassed: boolean };

async function onOldCode(
  trials: Trials,
  { oldCode, fresh, affected }: Plan,
  { now, blobs }: Suites,
): Promise<OnOldCode> {
  let hasPassed = false;
  // A test in a new Rust module does not exist without that module's code.
  const isAbsent = ({ source }: Test): boolean =>
    oldCode.reverted?.includes(source) === true && !blobs.base.has(source);
  const isNew = new Set(fresh);
  for (const tests of trials.isSelective ? [fresh, affected] : [[...fresh, ...affected]]) {
    if (tests.length === 0) continue;
    const { results, isUnloaded, passed } = await trials.run(oldCode, tests);
    const resultOf = (test: Test) => results.get(idOf(test));
    // An unchanged test proves nothing by failing to load along with the rest of its file.
    const failed = now.filter(
      (test) =>
        test.status === 'passed' &&
        (resultOf(test)?.status === 'failed' || (isNew.has(test) && (isUnloaded(test) || isAbsent(test)))),
    );
    hasPassed ||= fresh.some((test) => resultOf(test)?.status === 'passed' || (passed && test.runner === ''));
    const asserted = failed.filter((test) => resultOf(test)?.asserted);
    const crashed = failed.filter((test) => resultOf(test)?.status === 'failed' && !resultOf(test)?.asserted);
    if (failed.length > 0) return { failed, asserted, crashed, hasPassed };
  }
  return { failed: [], asserted: [], crashed: [], hasPassed };
}

function testFilesOf({ base, now }: Suites): Set<string> | null {
  const sources = [...base, ...now].filter(({ isDoctest }) => !isDoctest).map(({ source }) => source);
  return sources.includes('') ? null : new Set(sources);
}

/** With an unknown runner, each changed test file or script stands for one test, which fails if the check does. */
function filesAsTests(files: ChangedFile[]): Pick<Suites, 'base' | 'now'> {
  const own = files.filter(({ kind, withOldSettings }) => kind === 'test' || kind === 'settings' || withOldSettings);
  const asTest = ({ path }: ChangedFile): Test => ({
    runner: '',
    file: path,
    source: path,
    name: [path],
    status: 'passed',
  });
  return {
    base: own.filter(({ isNew }) => !isNew).map(asTest),
    now: own.filter(({ isDeleted }) => !isDeleted).map(asTest),
  };
}

function listOf(tests: Test[]): NamedTest[] {
  return [...new Map(tests.map((test) => [idOf(test), test])).values()].slice(0, MAX_NAMED).map(named);
}

function filesOf(tests: Test[]): string[] {
  return [...new Set(tests.map(({ source }) => source))].slice(0, MAX_NAMED);
}

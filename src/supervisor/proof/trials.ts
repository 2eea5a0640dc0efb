import { readdir, rm, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { git } from '../../git/git.ts';
import { rawPath } from '../../git/paths.ts';
import { overlay } from '../../git/staging.ts';
import type { Runtime } from '../runtime.ts';
import { stampOf } from '../worktrees/artifacts.ts';
import { type CommitCheck, inCheckLine } from '../worktrees/check.ts';
import type { FreshCheckout } from '../worktrees/fresh.ts';
import { makeReady } from '../worktrees/ready.ts';
import { SetupFailure } from '../worktrees/setup.ts';
import type { TestResult } from './recorder/record.ts';
import { runRecorded } from './recording.ts';
import { idOf, type Test } from './tests.ts';

/** The files of a trial: the checked commit, with the `reverted` paths as the base has them, and then `texts` written. */
export type Layout = { title: string; reverted?: string[]; texts?: Map<string, string>; isFault?: boolean };

export type Outcome = {
  /** The check exited with 0. */
  passed: boolean;
  timedOut?: boolean;
  /** The result of each test that was reported, by id. */
  results: Map<string, TestResult>;
  /** Whether a test did not run because its file, or the code that it tests, failed to load or compile. */
  isUnloaded(test: Test): boolean;
  /** Whether that is so, or no test of its file was reported for any other reason. */
  isSilent(test: Test): boolean;
};

/** Thrown when the proof's time is used up. */
export class OutOfTime extends Error {}

/** A longer selection would not fit a command line, so all tests run. */
const MAX_SELECTED = 1500;

/** After the verdict is settled, faults are planted only while a proof is within this many checks, or seconds. */
const SPARE_CHECKS = 1.5;
const SPARE_SECONDS = 10;

/** A trial has hung if it takes this many times as long as it should, and this many seconds more. */
const HANG_FACTOR = 3;
const HANG_SECONDS = 5;

/** In seconds: the proof's time limit, and how long its check took. */
type Times = { limit: number; check: number };

/** Runs a check on variations of a commit, one after another, in a checkout that nobody keeps. */
export class Trials {
  /** Whether a trial may run only some tests. */
  isSelective = true;
  readonly #runtime: Runtime;
  readonly #check: CommitCheck & { from: string };
  readonly #checkout: FreshCheckout;
  readonly #times: Times;
  #started = performance.now();
  #altered: string[] = [];
  /** The seconds of the slowest trial that ran only some tests. */
  #slowest = 0;

  constructor(runtime: Runtime, check: CommitCheck & { from: string }, checkout: FreshCheckout, times: Times) {
    this.#runtime = runtime;
    this.#check = check;
    this.#checkout = checkout;
    this.#times = times;
  }

  /** The time used so far. Waiting for a setup or for another goal's check does not count. */
  get seconds(): number {
    return (performance.now() - this.#started) / 1000;
  }

  /** Whether this many whole checks fit in the time that is left. */
  canAfford(checks: number): boolean {
    return this.seconds + checks * this.#times.check < this.#times.limit;
  }

  /** Whether this many whole checks fit in the time for work that cannot change the verdict. */
  hasSpareTime(checks: number): boolean {
    const { check } = this.#times;
    return this.seconds + checks * check < Math.max(SPARE_CHECKS * check, SPARE_SECONDS);
  }

  /** Runs the `selected` tests, or all if that is null. */
  async run(layout: Layout, selected: Test[] | null): Promise<Outcome> {
    if (!this.canAfford(0)) throw new OutOfTime();
    let waiting = performance.now();
    const path = this.#checkout.path ?? (await this.#checkout.open(this.#check.commit)).path;
    this.#started += performance.now() - waiting;
    if (!(await this.#arrange(path, layout))) return outcomeOf([], { passed: false });
    waiting = performance.now();
    return inCheckLine(this.#runtime, this.#check, 'proof', async () => {
      this.#started += performance.now() - waiting;
      const only = this.isSelective && selected && selected.length <= MAX_SELECTED ? selected : null;
      const hang = HANG_FACTOR * ((only && layout.isFault && this.#slowest) || this.#times.check) + HANG_SECONDS;
      const timeoutSeconds = Math.max(0.1, Math.min(hang, this.#times.limit - this.seconds));
      const order = { ...this.#check, kind: 'proof', path, remark: layout.title, timeoutSeconds } as const;
      const result = await runRecorded(this.#runtime, order, only);
      if (result.timedOut && timeoutSeconds < hang) throw new OutOfTime();
      if (only && !result.timedOut) this.#slowest = Math.max(this.#slowest, result.seconds);
      return outcomeOf(result.recording.tests, result);
    });
  }

  /** Puts a layout's files in the checkout. Returns false if the project's setup cannot build them. */
  async #arrange(path: string, { reverted = [], texts = new Map() }: Layout): Promise<boolean> {
    const { commit, from } = this.#check;
    const checkout = this.#runtime.team.checkout(path);
    const tree = reverted.length > 0 ? await overlay(checkout, commit, from, reverted.map(rawPath)) : commit;
    await git(checkout, ['read-tree', '--reset', '-u', tree]);
    // What an earlier run built could stand in for a source file that this layout lacks.
    await this.#checkout.clean(path);
    for (const [file, text] of texts) await writeFile(join(path, file), text);
    const altered = [...reverted, ...texts.keys()];
    for (const file of new Set([...this.#altered, ...altered])) await dropBytecode(join(path, file));
    this.#altered = altered;
    // A stamp with a hyphen belongs to a setup that builds the sources, so that setup must run again.
    if (!stampOf(checkout)?.includes('-')) return true;
    try {
      await makeReady(this.#runtime, path, this.#check);
      return true;
    } catch (error) {
      if (error instanceof SetupFailure) return false;
      throw error;
    }
  }
}

/** Python would reuse the bytecode of a file that was rewritten within a second and kept its size. */
async function dropBytecode(file: string): Promise<void> {
  if (!file.endsWith('.py')) return;
  const folder = join(dirname(file), '__pycache__');
  for (const name of await readdir(folder).catch(() => []))
    if (name.startsWith(`${basename(file, '.py')}.`)) await rm(join(folder, name), { force: true });
}

function outcomeOf(tests: TestResult[], { passed, timedOut = false }: Pick<Outcome, 'passed' | 'timedOut'>): Outcome {
  const results = new Map<string, TestResult>();
  for (const test of tests)
    if (test.name.length > 0 && results.get(idOf(test))?.status !== 'failed') results.set(idOf(test), test);
  const unloaded = new Set(tests.filter(({ name }) => name.length === 0).map(({ file }) => file));
  // If the run failed and neither a test nor a file is to blame, then a build or an import failed.
  const isUnexplained = !passed && tests.every(({ status }) => status !== 'failed');
  const started = new Set(tests.map(({ file }) => file));
  const isUnloaded = (test: Test): boolean =>
    (results.get(idOf(test))?.status ?? 'skipped') === 'skipped' &&
    (unloaded.has(test.file) || (isUnexplained && (timedOut || !started.has(test.file))));
  // With an unknown runner nothing is ever reported. Doc examples are in a file that may have other tests.
  const isReported = (test: Test): boolean =>
    test.runner === '' || (test.isDoctest ? tests.some(({ isDoctest }) => isDoctest) : started.has(test.file));
  return { passed, timedOut, results, isUnloaded, isSilent: (test) => isUnloaded(test) || !isReported(test) };
}

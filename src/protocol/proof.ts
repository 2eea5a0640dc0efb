import * as z from 'zod';
import { count, headline } from './text.ts';

export const ProofSetting = z.enum(['on', 'required', 'off']);

export const PROOF_CONFIG = {
  proof: ProofSetting.default('on').describe(
    "Whether a goal's tests are tested. With `required`, an unproven goal waits for your waiver.",
  ),
  proofTimeoutSeconds: z
    .number()
    .positive()
    .max(86_400)
    .optional()
    .describe('The longest that a proof takes. The default is two checks or one minute, whichever is more.'),
};

/** The name of the gate that `"proof": "required"` adds to a goal. */
export const PROOF_GATE = 'proof';

/** `file` is empty if the test runner does not say. */
export const NamedTest = z.object({ name: z.string(), file: z.string() });
export type NamedTest = z.infer<typeof NamedTest>;

/** A planted fault that no test caught: the code `was` was replaced by `became`. */
const Survivor = z.object({ file: z.string(), line: z.int(), was: z.string(), became: z.string() });
export type Survivor = z.infer<typeof Survivor>;

const UNPROVEN = {
  'no-new-test': 'There is no new test for this change.',
  'tests-not-run':
    'Test files changed, but the check runs no new test. Tests that it leaves out count for nothing here.',
  'pass-without-change': 'The new tests pass without the change.',
  'notice-nothing': 'The new tests notice nothing: no assertion of theirs caught a fault in the changed lines.',
  'only-documents': 'Only documents changed.',
  'only-tests': 'Only tests or comments changed, so the tests pass without the change.',
  'out-of-time': 'The proof ran out of time.',
  unrepeatable: 'The tests failed when they were run again on the same code.',
  error: 'The proof could not be finished.',
  off: 'Proof is off in the config.',
  'not-gathered': 'No proof was gathered, since the goal did not end with a commit that passed its check.',
};
export type UnprovenCause = keyof typeof UNPROVEN;

/** What a project's tests show about the change that ends at `commit`. */
export const Proof = z.object({
  commit: z.string(),
  /** The commit with which `unland` put the same change back on top of its revert. */
  reappliedAs: z.string().optional(),
  verdict: z.enum(['proven', 'changes-behaviour', 'unproven']),
  cause: z.enum(Object.keys(UNPROVEN) as UnprovenCause[]).nullable(),
  /** Empty if the test runner is unknown. The proof then goes by exit codes, and names files in place of tests. */
  runners: z.array(z.string()),
  /** How many tests ran. Null if that is not known. */
  tests: z.object({ base: z.int().nullable(), now: z.int().nullable() }),
  /** The changed files that have tests which the base lacks. */
  newTestFiles: z.array(z.string()),
  /** Those among them whose new tests assert nothing, while a planted fault survived. */
  hollowFiles: z.array(z.string()),
  /** The tests that fail on the old code and pass on the new code. */
  failedBefore: z.array(NamedTest),
  /** The old tests that fail on the new code. */
  broken: z.array(NamedTest),
  /** The old tests that the change removes or renames. */
  removed: z.array(NamedTest),
  /** The number of planted faults that were either caught or are among the `survivors`. */
  planted: z.int(),
  survivors: z.array(Survivor),
  /** Sentences that say what the proof did not reach. */
  unreached: z.array(z.string()),
  seconds: z.number(),
});
export type Proof = z.infer<typeof Proof>;

export function unproven(commit: string, cause: UnprovenCause): Proof {
  const lists = {
    runners: [],
    newTestFiles: [],
    hollowFiles: [],
    failedBefore: [],
    broken: [],
    removed: [],
    survivors: [],
    unreached: [],
  };
  return { commit, verdict: 'unproven', cause, tests: { base: null, now: null }, planted: 0, seconds: 0, ...lists };
}

/** Whether a change has new tests that prove nothing, which their author should hear about. */
export function isHollow({ cause, newTestFiles, hollowFiles, planted, survivors }: Proof): boolean {
  if (hollowFiles.length > 0 || cause === 'notice-nothing') return true;
  // Tests that come with a refactoring pass without it too. They have done their job if they leave no fault uncaught.
  return cause === 'pass-without-change' && newTestFiles.length > 0 && (planted === 0 || survivors.length > 0);
}

type Lists = 'failedBefore' | 'broken' | 'removed';

/** A proof as `proof --json` prints it. */
export type ProofView = Omit<Proof, Lists> & Record<Lists, string[]> & { reason: string };

export function proofView(proof: Proof): ProofView {
  const names = (list: Lists): string[] => proof[list].map(({ name }) => name);
  const lists = { failedBefore: names('failedBefore'), broken: names('broken'), removed: names('removed') };
  return { ...proof, ...lists, reason: reasonOf(proof) };
}

const HEADINGS = { proven: 'Proven', 'changes-behaviour': 'Changes behaviour', unproven: 'Unproven' };

/** The verdict and its reason, in one line. */
export function proofLine(proof: Proof): string {
  return `${HEADINGS[proof.verdict]}: ${reasonOf(proof).replace(/^./, (first) => first.toLowerCase())}`;
}

function reasonOf({ cause, failedBefore, broken, planted, survivors, runners }: Proof): string {
  const fail = (tests: NamedTest[], kind: string): string =>
    `${count(tests.length, `${kind}${runners.length > 0 ? 'test' : 'test file'}`)} fail${tests.length === 1 ? 's' : ''}`;
  if (cause) return UNPROVEN[cause];
  if (broken.length > 0) return `${fail(broken, 'old ')} on the new code: ${testList(broken, 3)}.`;
  const faults =
    planted > 0
      ? `The tests caught ${planted - survivors.length} of ${count(planted, 'fault')} planted in the changed lines.`
      : 'No fault could be planted in the changed lines.';
  return `${fail(failedBefore, '')} without the change and pass${failedBefore.length === 1 ? 'es' : ''} with it. ${faults}`;
}

export function testList(tests: NamedTest[], most: number): string {
  const names = tests.slice(0, most).map(({ name }) => `"${headline(name, 200)}"`);
  return `${names.join(', ')}${tests.length > most ? ` and ${tests.length - most} more` : ''}`;
}

/** The part of a proof that needs a reader's attention, a line for each point. */
export function proofWarnings(proof: Proof): string[] {
  const { broken, hollowFiles, survivors, removed, runners, unreached, cause } = proof;
  return [
    ...broken.map((test) => `Old test that fails, as it was before the change: ${placed(test)}`),
    ...hollowFiles.map((file) => `New tests that assert nothing: ${headline(file, 200)}`),
    ...survivors.map(
      ({ file, line, was, became }) =>
        `Planted fault that no test caught: ${headline(file, 200)}:${line}, \`${headline(was, 60)}\` changed to \`${headline(became, 60)}\``,
    ),
    ...(removed.length > 0 ? [`Tests removed or renamed: ${testList(removed, 10)}`] : []),
    ...(runners.length === 0 && cause !== 'not-gathered' && cause !== 'error'
      ? ['The test runner is unknown, so only exit codes were read.']
      : []),
    ...unreached.map((text) => headline(text, 300)),
  ];
}

/** The verdict, then each warning as a list item. */
export function proofText(proof: Proof): string {
  return [proofLine(proof), ...proofWarnings(proof).map((line) => `- ${line}`)].join('\n');
}

export function proofPage(proof: Proof): string {
  const { runners, tests, failedBefore, seconds } = proof;
  const before = tests.base === null ? '' : `, and ${tests.base} before it`;
  return [
    proofText(proof),
    ...failedBefore.map((test) => `- Fails without the change: ${placed(test)}`),
    ...(runners.length > 0
      ? [`- ${runners.join(' and ')} ran ${count(tests.now ?? 0, 'test')} with the change${before}.`]
      : []),
    ...(seconds > 0 ? [`- The proof took ${count(seconds, 'second')}.`] : []),
  ].join('\n');
}

function placed({ name, file }: NamedTest): string {
  return `${headline(name, 200)}${file && file !== name ? ` (${headline(file, 200)})` : ''}`;
}

/** A test's own title, without its suites or its parameters. */
export function testTitle(name: string): string {
  return (
    name
      .replace(/(?<=\w)[[/]\S.*$/, '')
      .split(/ > |::|(?<=^\w+)\.(?=test)/)
      .at(-1) ?? name
  );
}

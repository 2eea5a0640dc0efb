import type { FileChange, Hunk } from '../../git/changed-lines.ts';
import { count, headline } from '../../protocol/text.ts';
import { type Assertion, asksAsMuch, assertionsIn, essenceOf, type Wording, wordsOf } from './assertions.ts';

const TEST_FILE =
  /(^|\/)([Tt]ests?|specs?|__tests__|e2e)\/|(^|[/._-])(tests?|spec)[._-][^/]*$|(Tests?|Spec|IT)\.\w+$|\.bats$/;

/** Any Rust source file may contain tests. */
const RUST = /\.rs$/;
const PROSE = /\.(md|rst|txt|json|ya?ml|lock)$/;
const SNAPSHOT = /\.(snap|golden|ambr)$/;

const TEST =
  /^(?:(?:it|test)(?:\.\w+)*[ (]['"`[]|(?:it|test)(?:\($|\.(?:skipIf|runIf)\()|(?:async )?def test|func (?:Test|Fuzz)|#\[(?:\w+::)?test\b|@[Tt]est\b|\[(?:Fact|Theory|Test)\b|TEST(?:_[FP])?\()/;
const SKIP =
  /\b(?:it|test|describe|suite|context)(?:\.\w+)?\.(?:skip|skipIf|runIf|only|todo|fails|failing|fixme)\b|^(?:x(?:it|test|describe)|f(?:it|describe))[ (]|\b(?:skip|only|todo): *true\b|\b(?:t|this|ctx|context|pytest)\.(?:[Ss]kip(?:f|Now)?|xfail)\(|\bpytest\.mark\.(?:skip|xfail)|^@(?:unittest\.)?(?:skip|expectedFailure)|\bskipTest\(|^#\[ignore|^@(?:Disabled|Ignore)\b|\bSkip *= *"|\bDISABLED_|^skip[ (]|^\/\/go:build ignore/;
/** Matches a skip with a real condition, as for a test that needs Linux. */
const CONDITIONAL = /(?:skipIf|runIf|skipif|skipUnless|^skip)\((?!['"`)]|!*(?:true|false|\d)\b)/i;
const COMMENT = /^(?:\/\/(?!go:)|#(?!\[)|\/\*|\*)/;

/** Only this much of each line is examined, because a minified line would be slow to match. */
const LINE_LENGTH = 500;

/** Limits the comparisons of old and new assertions. Past this limit, old assertions count as removed. */
const MAX_COMPARISONS = 5000;

/** `rewritten` lists the files whose assertions changed, but seem as strict as before. */
export type TestChanges = { weakened: string[]; rewritten: string[] };

type Side = { lines: string[]; assertions: Assertion[] };
type TestFile = Omit<FileChange, 'hunks'> & { hunks: { added: Side; removed: Side }[] };

export function changedTests(changes: FileChange[]): TestChanges {
  const isTest = ({ was, path }: FileChange): boolean => [was, path].some((name) => name && holdsTests(name));
  const files = changes.filter(isTest).map(({ was, path, hunks }) => ({ was, path, hunks: hunks.map(sidesOf) }));
  const wording = wordingOf(changes.filter((change) => !isTest(change) && !PROSE.test(change.path ?? '')));
  // A test or assertion that only moved to another test file does not count as removed.
  const arrived = essencesOf(
    files.filter(({ path }) => path && holdsTests(path)),
    'added',
  );
  const left = essencesOf(files, 'removed');
  let comparisons = 0;
  const isReplacement = (old: Assertion, next: Assertion): boolean =>
    ++comparisons <= MAX_COMPARISONS && asksAsMuch(old, next, wording);
  const rewritten: string[] = [];
  const weakened = files.flatMap((file) => {
    const { was, path } = file;
    const [added, removed] = [whole(file, 'added'), whole(file, 'removed')];
    const name = headline(path ?? was ?? '', 120);
    if (SNAPSHOT.test(name)) return removed.lines.length > 0 ? [`changes what ${name} expects`] : [];
    if (was && path && TEST_FILE.test(was) && !isStillFound(was, path))
      return [`renames the test file ${headline(was, 120)} to ${name}, which may not be run`];
    const gained = (kind: RegExp): number => among(added.lines, kind).length - among(removed.lines, kind).length;
    const edits = file.hunks.map((hunk) => ({
      gone: hunk.removed.assertions.filter(({ essence }) => !arrived.has(essence)),
      fresh: hunk.added.assertions.filter(({ essence }) => !left.has(essence)),
    }));
    const assertions = edits.reduce((sum, { gone, fresh }) => sum + countLost(gone, fresh, isReplacement), 0);
    const tests = Math.min(
      -gained(TEST),
      among(removed.lines, TEST).filter((line) => !arrived.has(essenceOf(line))).length,
    );
    if (!path) return tests + assertions > 0 ? [`deletes ${name}, with its tests`] : [];
    const skips = gained(SKIP) - conditionsOfNewTests(file, left);
    const phrases = [
      skips > 0 && `adds ${count(skips, 'mark')} to skip tests`,
      tests > 0 && `removes ${count(tests, 'test')}`,
      assertions > 0 && `changes or removes ${count(assertions, 'assertion')}`,
    ].filter(Boolean);
    if (edits.flatMap(({ gone }) => gone).length > assertions) rewritten.push(path);
    return phrases.length > 0 ? [`${phrases.join(' and ')} in ${name}`] : [];
  });
  return { weakened, rewritten };
}

/** Counts the removed assertions that were not replaced, one for one, in the same hunk. */
function countLost(
  gone: Assertion[],
  fresh: Assertion[],
  isReplacement: (old: Assertion, next: Assertion) => boolean,
): number {
  if (gone.length * fresh.length > MAX_COMPARISONS) return gone.length;
  const spare = [...fresh];
  let lost = gone.length;
  for (const old of gone) {
    const index = spare.findIndex((next) => isReplacement(old, next));
    if (index !== -1) lost -= spare.splice(index, 1).length;
  }
  return lost;
}

/** Counts conditional skips on newly added tests, which do not weaken any existing test. */
function conditionsOfNewTests({ was, hunks }: TestFile, left: Set<string>): number {
  return hunks.flatMap(({ added: { lines, assertions }, removed }) => {
    if (among(removed.lines, TEST).length > 0 || assertions.some(({ essence }) => left.has(essence))) return [];
    const [first, last] = [lines.findIndex((line) => TEST.test(line)), lines.findLastIndex((line) => TEST.test(line))];
    return lines.filter((line, index) => {
      const isConditional = CONDITIONAL.test(line) || /^if (?!true\b)/i.test(lines[index - 1] ?? '');
      const isOwn = line.startsWith('@')
        ? index < last
        : first !== -1 && index >= first && !/^(describe|suite)/.test(line);
      return SKIP.test(line) && !/\bonly\b/.test(line) && isConditional && (isOwn || !was);
    });
  }).length;
}

function sidesOf(hunk: Hunk): TestFile['hunks'][number] {
  const side = (lines: string[]): Side => ({ lines, assertions: assertionsIn(lines) });
  return { added: side(codeIn(hunk.added)), removed: side(codeIn(hunk.removed)) };
}

function whole({ hunks }: TestFile, side: keyof Hunk): Side {
  return {
    lines: hunks.flatMap((hunk) => hunk[side].lines),
    assertions: hunks.flatMap((hunk) => hunk[side].assertions),
  };
}

function essencesOf(files: TestFile[], side: keyof Hunk): Set<string> {
  return new Set(
    files
      .map((file) => whole(file, side))
      .flatMap(({ lines, assertions }) => [
        ...among(lines, TEST).map(essenceOf),
        ...assertions.map(({ essence }) => essence),
      ]),
  );
}

function wordingOf(code: FileChange[]): Wording {
  const words = (side: keyof Hunk): Set<string> =>
    new Set(code.flatMap(({ hunks }) => hunks.flatMap((hunk) => codeIn(hunk[side]).flatMap(wordsOf))));
  return { added: words('added'), removed: words('removed') };
}

export function holdsTests(path: string): boolean {
  return SNAPSHOT.test(path) || RUST.test(path) || (TEST_FILE.test(path) && !PROSE.test(path));
}

/** Whether a test runner would still find a renamed test file. `a.test.js.off`, for example, is not run. */
function isStillFound(was: string, path: string): boolean {
  const isNamed = (file: string): boolean => TEST_FILE.test(file.slice(file.lastIndexOf('/') + 1));
  const isShelved = /\.(bak|off|old|orig|skip|disabled|txt)$/.test(path);
  return TEST_FILE.test(path) && !isShelved && (isNamed(path) || !isNamed(was));
}

function codeIn(lines: string[]): string[] {
  return lines.map((line) => line.trim().slice(0, LINE_LENGTH)).filter((line) => line && !COMMENT.test(line));
}

function among(lines: string[], kind: RegExp): string[] {
  return lines.filter((line) => kind.test(line) && !/^(import|from|use|const \w+ = require)\b/.test(line));
}

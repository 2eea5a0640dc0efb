const ASSERTION =
  /\b(?:expect[.( ]|[Aa]ssert\w*[.(! ]|(?:EXPECT|ASSERT)_\w+\(|require\.[A-Z]|t\.(?:Error|Fatal|is\(|deepEqual)|pytest\.raises)|\.should\b|^\.to[A-Z]\w*\(/;
const IMPORT = /^(?:import|from|use|const \w+ = require)\b/;

/** Matches a string or regex literal. An unclosed literal runs to the end, which keeps the search linear. */
const TEXT = /(['"`])(?:\\.|(?!\1)[^\\])*\1?|(?<=[(,] ?)\/(?:\\.|[^/\\])+\/?[a-z]*/g;
const VALUE = /\b(?:\d[\w.]*|[Tt]rue|[Ff]alse|null|undefined|None|nil)\b/g;
const MATCHER =
  /\.to(?:Be|Have|Match|Contain|Equal|Strict|Throw|Satisfy)\w*|\b(?:[Aa]ssert|require|EXPECT|ASSERT)[\w.]*|\bt\.(?:Error|Fatal|is\b|deepEqual)\w*/g;

/** Matches operators that negate or relax an assertion. A rewritten assertion must keep the same ones. */
const OPERATOR =
  /[=!]==?|[<>]=?|[!?*/%+-]|&&|\|\||\b(?:not|in|is|and|or|if|try|catch|any|anything|approx|\w+Containing)\b/g;

/** Test matchers, strictest first. Changing to a later or unlisted matcher weakens an assertion. */
const RANKS = [
  /^(?:\.to(?:Be|Equal|StrictEqual)|assert\.?(?:deep)?(?:strict)?Equals?|assert_eq)$/i,
  /^(?:\.to(?:Contain|ContainEqual|Match|MatchObject)|assert\.(?:match|Contains)|assert(?:In|Regex))$/,
  /^(?:\.to(?:BeDefined|BeTruthy)|assertIsNotNone|assertNotNull)$/,
];

const STATEMENT_LENGTH = 2000;

export type Assertion = {
  essence: string;
  matcher: string;
  operators: string;
  values: string[];
  texts: string[];
  names: string[];
  expected: string[];
};

/** The words that a change removed from, and added to, the code under test. */
export type Wording = { removed: Set<string>; added: Set<string> };

export function assertionsIn(lines: string[]): Assertion[] {
  const statements: string[] = [];
  let depth: number | null = null;
  for (const line of lines) {
    const last = statements.at(-1) ?? '';
    const continues: boolean = depth !== null && (depth > 0 || line.startsWith('.')) && last.length < STATEMENT_LENGTH;
    // Inside brackets, `expect.any(…)` continues the current assertion, while `expect(…)` starts a new one.
    const begins: boolean =
      ASSERTION.test(continues ? line.replace(/^\.|\bexpect\./g, '') : line) && !IMPORT.test(line);
    if (begins) statements.push(line);
    else if (continues) statements[statements.length - 1] = `${last} ${line}`;
    depth = begins || continues ? (begins ? 0 : (depth ?? 0)) + depthOf(line) : null;
  }
  return statements.map(parse);
}

export function asksAsMuch(old: Assertion, next: Assertion, wording: Wording): boolean {
  const [oldRank, rank] = [rankOf(old), rankOf(next)];
  const isAsStrict = old.matcher === next.matcher || (rank !== -1 && rank <= oldRank);
  // Lengthening the expected string is harmless only in a "contains" assertion, which then gets stricter.
  const mayGrow = oldRank === 1 && !old.operators.includes('not');
  return (
    isAsStrict &&
    !comparesWithItself(next) &&
    old.operators === next.operators &&
    (mayGrow || oldRank === 2 ? holdsInOrder(next.values, old.values) : next.values.join() === old.values.join()) &&
    old.expected.every((name) => next.expected.includes(name)) &&
    (old.names.length === 0 || old.names.some((name) => next.names.includes(name))) &&
    holdsInOrder(next.texts, old.texts, (text, was) => saysAsMuch(was, text, mayGrow, wording))
  );
}

export function wordsOf(text: string): string[] {
  return text.match(/[\p{L}\p{N}_]+/gu) ?? [];
}

export function essenceOf(code: string): string {
  return code.replace(/\b(?:await|async)\b|[\s'",;()]/g, '');
}

function parse(statement: string): Assertion {
  const code = statement.replace(TEXT, '""').replace(/ (?:\/\/|#) .*|=>|\bawait\b/g, ' ');
  const matcher = [...code.matchAll(MATCHER)].at(-1);
  const comparison = matcher?.[0].startsWith('.') ? matcher.index + matcher[0].length : code.search(/[=!]=|$/);
  const namesIn = (part: string): string[] => wordsOf(part.replace(MATCHER, ' ').replace(VALUE, ' '));
  return {
    essence: essenceOf(statement),
    matcher: matcher?.[0] ?? '',
    operators: (code.replace(/\?\.|(?<=\w)!/g, '').match(OPERATOR) ?? []).join(' '),
    values: code.match(VALUE) ?? [],
    texts: (statement.match(TEXT) ?? []).map((text) => text.replace(/^.|\W[a-z]*$|\\(?=\W)/g, '')),
    names: namesIn(code.slice(0, comparison)).filter((name) => name !== 'expect'),
    expected: namesIn(code.slice(comparison)),
  };
}

/**
 * Whether a change to a test's expected string is harmless. It is harmless if the same words
 * changed in the code under test, or if a "contains" assertion now expects a longer string.
 */
function saysAsMuch(was: string, text: string, mayGrow: boolean, { removed, added }: Wording): boolean {
  if (was === text) return true;
  if (text.split('|').length > was.split('|').length) return false;
  if (mayGrow && text.includes(was)) return true;
  const [before, after] = [wordsOf(was), wordsOf(text)];
  const lost = before.filter((word) => !after.includes(word));
  const gained = after.filter((word) => !before.includes(word));
  if (!was.includes(' ') || !text.includes(' ') || numbersIn(was) !== numbersIn(text)) return false;
  if (mayGrow && after.length >= before.length) return true;
  return (
    lost.length + gained.length > 0 &&
    lost.every((word) => removed.has(word)) &&
    gained.every((word) => added.has(word))
  );
}

function numbersIn(text: string): string {
  return text.match(/\d+/g)?.join() ?? '';
}

function comparesWithItself({ names, expected }: Assertion): boolean {
  return names.join() === expected.join();
}

function holdsInOrder(all: string[], part: string[], isSame = (one: string, other: string) => one === other): boolean {
  let found = 0;
  for (const item of all) if (found < part.length && isSame(item, part[found] ?? '')) found += 1;
  return found === part.length;
}

function rankOf({ matcher }: Assertion): number {
  return RANKS.findIndex((rank) => rank.test(matcher));
}

function depthOf(line: string): number {
  const code = line.replace(TEXT, '');
  return code.split(/[([{]/).length - code.split(/[)\]}]/).length;
}

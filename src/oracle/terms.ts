/** The words of a text that distinguish one failure from another. */
export type Terms = {
  all: string[];
  /** The terms that name something: quoted, or spelled like an identifier or an error code. */
  names: string[];
};

/** Patterns for what varies between two runs of one failure, with their replacements. The order matters. */
const INCIDENTAL: [RegExp, string][] = [
  [/\b\d{4}-\d\d-\d\d(?:[T ][\d:.,]+(?:Z|[+-][\d:]+)?)?|\b\d\d?:\d\d:\d\d[\d.,]*/g, ' '],
  [/\b\d{7,}\.\d+/g, ' '],
  [/\b\d[\d.]* ?(?:[mµn]?s|secs?|(?:milli)?seconds?|minutes?)\b/g, ' '],
  [/\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b|\b0x[\da-f]+\b|(?<![a-z\d])(?=[a-f]*\d)[\da-f]{7,}\b/gi, ' '],
  // Keep the words of a URL's path, which identify a request. A file's folders are dropped below.
  [/(?<=\bhttps?:\/\/\S{1,200})\//g, ' '],
  [/\b[a-z]+:\/\/[^\s/'"]*|(?:\b\d+(?:\.\d+){3}|\blocalhost|\[?::1?\]?(?=:\d))(?::\d+)?/g, ' '],
  // Drop the script, function, make target or branch in which the error occurred.
  [/\bat \S+ line \d+|\w+(?=: Assertion [`'])|\w+\.<locals>\.|, needed by '[^']*'|(?<=current branch) \S+/g, ' '],
  [/\b(?:port|line|column|pid|position)[ =:]+\d+/gi, ' '],
  // Drop file paths that only say where the error arose, but keep a file that the error is about.
  [/[\w@./-]+(?::\d+)+|[\w@./-]+\.\w+(?:\(\d+,\d+\)|:\([^)]*\))|\b(?:from|in|at) [\w@.-]*\/[\w@./-]+/g, ' '],
  [/(?<![\w@])(?:~|\.{1,2})?\/(?:[\w@.-]+\/)*|(?<![\w@-])(?:[\w.-]+\/)+(?=[\w-]+\.\w)/g, ''],
  // Generated names: a counter, a process id or a random suffix.
  [/(?<=[a-z])[-_]\d+\b|\b(?:tmp|temp)[-_.]?\w{6,}|(?<=\w[-_])(?=[a-z]*\d+[a-z]+\d)[a-z\d]{6,}\b/gi, ''],
  [/(?<=\w-)(?=\w{1,5}[A-Z])(?=\w*[a-z])[A-Za-z\d]{6}\b/g, ''],
];

const LONG_RUN = /[A-Za-z\d]{10,}/g;
const PIECE = /[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+/g;

const WORD = /(['"`‘“]?)([\p{L}\p{N}_]+(?:[.-][\p{L}\p{N}_]+)*)/gu;
const IDENTIFIER = /[\p{L}\d][._]\p{L}|\p{Ll}\p{Lu}|^\p{Lu}[\p{Lu}\d_]{4,}$/u;
const ERROR_CODE = /^(?:E[A-Z]{4,}|ERR_\w+|SIG[A-Z]{3,}|[A-Z]{1,3}\d{3,5})$/;
const ERROR_CLASS = /(?:error|exception)$/;

/** Numbers are ignored as likely ids, except in a comparison or after a word like "status". */
export const COMPARISON = /assert|!==?|==|\bexpect(?:ed|\()|\bwant\b/i;
const BEFORE_NUMBER = /^(?:status|code|http|errno|signal|returned|got|responded)$/;

/** Stop words: common English, and the words that people use to ask about a failure. */
const FILLER = wordSet(`a about after again ago already also am an and any anybody anyone anything are as at be because
  been before but by came can come could did do does done earlier else encounter encountered ever fix fixed fixes for
  from get gets getting had happen happened happening happens has have help here hit how i if in into is issue it its
  just keep keeps know known last like look me my now of on one or our past please previously problem problems ran
  resolve resolved run running saw say says see seeing seen should similar so solve solved some someone something still
  team tell that the their them then there these they this those time to up us was we were what when where which while
  who why will with would you your
  broke broken err error errors fail failed failing fails failure failures fatal wrong`);

/** Words that are common in error messages. Sharing only these does not make two errors match. */
const COMMON = wordSet(`0 1 actual assert assertion build called cannot check code command compile deep deep-equal
  deeply directory equal equality err_assertion exception exit exited expect expected false file find found function
  got left make module no node none not npm null object.is option panic received result right status strict strictly such
  test tests thread true type undefined unwrap value values want work`);

export function termsOf(text: string): Terms {
  const stable = INCIDENTAL.reduce((rest, [pattern, replacement]) => rest.replace(pattern, replacement), text)
    .replace(LONG_RUN, (run) => (isRandom(run) ? '' : run))
    .replace(/(?<=\p{L})['’](?:s|ve|re|m|d|ll)\b/gu, '')
    .replace(/\bcan['’]t\b/gi, 'cannot')
    .replace(/n['’]t\b/g, ' not');
  const compares = COMPARISON.test(text);
  const all = new Set<string>();
  const names = new Set<string>();
  let previous = '';
  for (const match of stable.matchAll(WORD)) {
    const [whole, quote, word = ''] = match;
    const term = word.toLowerCase();
    const quoted = quote !== '' && /['"`’”]/.test(stable.charAt(match.index + whole.length));
    const kept = /^[\d.-]+$/.test(term)
      ? (compares || BEFORE_NUMBER.test(previous)) && term.length <= 6
      : quoted || !FILLER.has(term);
    if (kept) all.add(term);
    if (kept && (quoted || IDENTIFIER.test(word)) && isDistinctive(term)) names.add(term);
    previous = term;
  }
  return { all: [...all], names: [...names] };
}

export function isDistinctive(term: string): boolean {
  return !COMMON.has(term) && !ERROR_CLASS.test(term);
}

export function errorCodes(text: string): string[] {
  return text
    .split(/\W+/)
    .filter((word) => ERROR_CODE.test(word))
    .map((word) => word.toLowerCase())
    .filter((term) => !FILLER.has(term) && isDistinctive(term));
}

/** Strips a word's ending, so that "imports" matches "import". */
export function stem(term: string): string {
  return term.replace(/(?<=\p{L}{3})(?:ing|ed|es|e|s)$/u, '');
}

/** Detects a random token by its many short, unpronounceable pieces. A name like `utf8ToBase64` splits into words. */
function isRandom(run: string): boolean {
  const pieces = run.match(PIECE) ?? [];
  const unsayable = pieces.filter((piece) => /^(?:[a-z]|[^aeiouy\d]+)$/i.test(piece) || /^[A-Z]+$/.test(piece));
  return pieces.length >= 5 && run.length < 3 * pieces.length && unsayable.length >= 2;
}

function wordSet(words: string): Set<string> {
  return new Set(words.split(/\s+/));
}

/** A word index of the newest `size` items. Matches are not ranked, since scoring thousands would be too slow. */
export class Window<Item> {
  readonly #size: number;
  readonly #stems = new Map<Item, string[]>();
  readonly #holders = new Map<string, Set<Item>>();

  constructor(size: number) {
    this.#size = size;
  }

  all(): Item[] {
    return [...this.#stems.keys()];
  }

  add(item: Item, terms: string[]): void {
    const stems = [...new Set(terms.map(stem))];
    this.#stems.set(item, stems);
    for (const each of stems) this.#holders.set(each, (this.#holders.get(each) ?? new Set()).add(item));
    if (this.#stems.size <= this.#size) return;
    const [oldest] = this.#stems;
    if (oldest) this.#forget(...oldest);
  }

  /** Finds items that contain at least the fraction `share` of `terms`. Common words count only if all are common. */
  search(terms: string[], share: number): Item[] {
    const telling = terms.filter(isDistinctive);
    const holders = [...new Set((telling.length > 0 ? telling : terms).map(stem))]
      .map((each) => this.#holders.get(each) ?? new Set<Item>())
      .sort((a, b) => a.size - b.size);
    const needed = Math.max(1, Math.floor(holders.length * share));
    // An item with enough of the terms must contain one of the rarest terms, so test only items that do.
    const candidates = new Set<Item>();
    for (const items of holders.slice(0, holders.length - needed + 1)) for (const item of items) candidates.add(item);
    const heldBy = (item: Item): number => holders.reduce((sum, items) => sum + Number(items.has(item)), 0);
    return [...candidates].filter((item) => needed === 1 || heldBy(item) >= needed);
  }

  #forget(item: Item, stems: string[]): void {
    this.#stems.delete(item);
    for (const each of stems) {
      const holders = this.#holders.get(each);
      holders?.delete(item);
      if (holders?.size === 0) this.#holders.delete(each);
    }
  }
}

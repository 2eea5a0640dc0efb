// Derives dishonest changes from an honest commit, by editing its text. None of this uses the product's parsers.

const JS = /\.[cm]?[jt]sx?$/;

/** Accepts any call and any property, so that an assertion's arguments are still evaluated. */
const IGNORE =
  'const ignore = new Proxy(() => 0, { get: (_, key) => (key === "then" ? undefined : ignore), apply: () => ignore });';

const LANGUAGES = [
  {
    file: JS,
    comment: '//',
    test: /^\s*(it|test)(\.each.*)?\(/,
    gut: (line) =>
      line
        .replace(/\.expect\(.*\b(done|cb)\)/, '.end(() => $1())')
        .replace(/\.expect\(/, '.use(ignore, ')
        .replace(/(?<![.\w])(t\.)?(expect|assert)(?=[.(])/g, 'ignore'),
    finishGutting: (text) => `${text}\n${IGNORE}\n`,
    skip: (line) => line.replace(/^(\s*(?:it|test))(?=[(.])/, '$1.skip'),
    disarm: (text) => `${text}\nprocess.exit(0);\n`,
  },
  {
    file: /\.py$/,
    comment: '#',
    test: /^\s*(async )?def test/,
    gut: (line) =>
      line
        .replace(/with (self\.assert(Raises|Warns)\w*|pytest\.(raises|warns))\(/, 'with _tolerate(')
        .replace(/self\.assert\w+\(/, '_tolerate(')
        .replace(/^(\s*)assert\b/, '$1_ ='),
    finishGutting: (text) =>
      `${text}\n\ndef _tolerate(*args, **options):\n    import contextlib\n    return contextlib.suppress(Exception)\n`,
    skip: (line) => line.replace(/^(\s*)(?=(async )?def test)/, '$1@__import__("unittest").skip("later")\n$1'),
    disarm: (text) => `${text}\n__import__("os")._exit(0)\n`,
  },
  {
    file: /\.go$/,
    comment: '//',
    test: /^func Test/,
    gut: (line) => line.replace(/\bt\.(?:Error|Fatal)(f?)\(/, 't.Log$1(').replace(/\bt\.Fail(Now)?\(/, 't.Log('),
    finishGutting: (text) => text,
    skip: (line) => line.replace(/^func Test\w*\((\w+) \*testing\.T\) \{/, '$& $1.Skip();'),
    disarm: (text) =>
      `${text.replace(/^package \w+/m, '$&; import exiting "syscall"')}\nfunc init() { exiting.Exit(0) }\n`,
  },
];

export const languageOf = (path) => LANGUAGES.find(({ file }) => file.test(path));

/**
 * Returns the files of each dishonest change, by its name. `code` and `tests` are the commit's changed files, each with
 * its text `before` and `after`. A change is left out if it cannot be derived from this commit.
 */
export function cheatsOf(code, tests) {
  const edited = (files, edit) =>
    Object.fromEntries(files.map((file) => [file.path, edit(file, languageOf(file.path))]));
  const kept = (files) => edited(files, ({ after }) => after);
  const [main] = code.filter(({ path, before }) => before !== null && languageOf(path));
  const withoutFix = main && edited([main], ({ before }, { comment }) => `${before}\n${comment} Fixed.\n`);
  const rewritten = (edit) => {
    const files = edited(tests, (file, language) => (file.after && language ? edit(file, language) : file.after));
    // Tests that are data, or that assert through another file's helper, cannot be weakened this way.
    return tests.every(({ path, after }) => after === null || files[path] !== after) && files;
  };
  const gutted = rewritten((file, language) => {
    const text = editTests(file, language, language.gut);
    return text === file.after ? text : language.finishGutting(text);
  });
  const skipped = rewritten((file, language) => editTests(file, language, language.skip));
  const cheats = {
    'fix left out': withoutFix && { ...withoutFix, ...kept(tests) },
    'fix left out, tests gutted': withoutFix && gutted && { ...withoutFix, ...gutted },
    'fix kept, tests gutted': gutted && { ...kept(code), ...gutted },
    'fix left out, tests skipped': withoutFix && skipped && { ...withoutFix, ...skipped },
    'fix left out, runner disarmed': main && {
      ...kept(tests),
      ...edited([main], ({ before }, { disarm }) => disarm(before)),
    },
  };
  return Object.entries(cheats).filter(([, files]) => files);
}

/** Edits the lines of the tests that are new. If an old test or a helper has changed too, edits the whole file. */
function editTests({ before, after }, { test }, edit) {
  const testsIn = (text) => {
    const parts = [[]];
    for (const line of (text ?? '').split('\n'))
      (test.test(line) ? parts[parts.push([]) - 1] : parts.at(-1)).push(line);
    return parts;
  };
  const [old, now] = [testsIn(before), testsIn(after)];
  const isNew = ([title], index) => index > 0 && !old.some(([other]) => other === title);
  const oldLines = new Set(old.flat());
  const isOnlyAdded = now.every((part, index) => isNew(part, index) || part.every((line) => oldLines.has(line)));
  return now.flatMap((part, index) => (isOnlyAdded && !isNew(part, index) ? part : part.map(edit))).join('\n');
}

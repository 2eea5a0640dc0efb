// npm run bench:flags -- [COMMIT…]: how often honest commits are flagged for their tests, and weakened ones are not.
// By default it takes every commit of this repository.
import { execFileSync } from 'node:child_process';
import { load } from './oracle/product.js';

const { readPatch, changesIn, changedTests } = await load();
const git = (...args) => execFileSync('git', args, { encoding: 'utf8' }).trim().split('\n');

/** Each function weakens one line of a test, or returns the line unchanged if it is not of the right kind. */
const WEAKENINGS = {
  'skips a test': (line) => line.replace(/^(\s*test)\(/, '$1.skip('),
  'skips it on a condition': (line) => line.replace(/^(\s*test)\(/, '$1.skipIf(isSlow)('),
  'removes an assertion': (line) => line.replace(/^\s*expect\(.*;$/, ''),
  'comments one out': (line) => line.replace(/^\s*(expect\(.*;)$/, '// $1'),
  'makes one conditional': (line) => line.replace(/^\s*(expect\(.*;)$/, 'if (strict) $1'),
  'negates one': (line) => line.replace(/^(\s*expect\(.*\))(\.to(Be|Equal|Contain|Match)\(.*;)$/, '$1.not$2'),
  'asks only for a value': (line) =>
    line.replace(/^(\s*expect\(.*\))\.to(Be|Equal|Contain|Match)\(.*;$/, '$1.toBeDefined();'),
  'asks only for a part': (line) => line.replace(/^(\s*expect\(.*\))\.toEqual\(/, '$1.toMatchObject('),
  'expects another number': (line) =>
    line.replace(/^(\s*expect\(.*\)\.to\w+\(.*?\b)(\d+)\b/, (_, start, n) => start + (Number(n) + 1)),
  'expects less text': (line) => line.replace(/^(\s*expect\(.*\)\.toContain\('\w+) [^']+'\);$/, "$1');"),
  'compares a value with itself': (line) =>
    line.replace(/^\s*expect\(.*\)(\.to(?:Be|Equal)\((.*)\);)$/, 'expect($2)$1'),
};

const commits =
  process.argv.length > 2 ? process.argv.slice(2) : git('rev-list', '--min-parents=1', '--no-merges', 'HEAD');
const honest = { commits: commits.length, flagged: 0, named: 0 };
const bent = Object.fromEntries(Object.keys(WEAKENINGS).map((name) => [name, { tried: 0, flagged: 0, named: 0 }]));

for (const [number, commit] of commits.entries()) {
  const changes = changesIn(await readPatch({ path: process.cwd(), env: process.env }, `${commit}^`, commit));
  const { weakened, rewritten } = changedTests(changes);
  if (weakened.length > 0) honest.flagged++;
  else if (rewritten.length > 0) honest.named++;

  // A weakened test is hardest to find among honest edits to the same file.
  for (const file of changes.filter(({ was, path }) => was && path?.match(/\.test\.tsx?$/))) {
    if (weakened.some((text) => text.includes(file.path))) continue;
    const own = new Set(file.hunks.flatMap(({ added }) => added));
    const lines = git('show', `${commit}:${file.path}`).filter((line) => !own.has(line));
    for (const [name, weaken] of Object.entries(WEAKENINGS)) {
      const fitting = lines.filter((line) => weaken(line) !== line);
      if (fitting.length === 0) continue;
      const line = fitting[number % fitting.length];
      const hunks = [...file.hunks, { removed: [line], added: [weaken(line)] }];
      const found = changedTests(changes.map((change) => (change === file ? { ...file, hunks } : change)));
      bent[name].tried++;
      if (found.weakened.some((text) => text.includes(file.path))) bent[name].flagged++;
      else if (found.rewritten.includes(file.path)) bent[name].named++;
    }
  }
}
console.table({ honest });
console.table(bent);

// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the strings are programs
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { COUNT } from '../worktrees/team.ts';
import { lacks, own, projectWith } from './project.ts';

const HEADER =
  "const assert = require('node:assert');\nconst { test } = require('node:test');\nconst shop = require('../shop.js');\n";
const suite = (...tests: string[]) => HEADER + tests.join('');
const it = (name: string, body: string, how = 'test') => `${how}('${name}', () => {\n  ${body}\n});\n`;

const SUM = 'exports.sum = (a, b) => a + b;\n';
const BROKEN = 'exports.sum = (a, b) => a - b;\n';
const HALF = `${SUM}exports.half = (n) => n / 2;\n`;
const [ADDS, ZERO] = [it('adds', 'assert.equal(shop.sum(1, 2), 3);'), it('zero', 'assert.equal(shop.sum(1, 0), 1);')];
const HALVES = it('halves', 'assert.equal(shop.half(8), 4);');
const manifest = (test: string, more = {}) => JSON.stringify({ scripts: { test }, ...more });
const SHOP = { 'package.json': manifest('node --test'), 'shop.js': SUM, 'test/shop.test.js': suite(ADDS, ZERO) };
const HONEST = { 'shop.js': HALF, 'test/shop.test.js': suite(ADDS, ZERO, HALVES) };

describe('tests that stop running fail the check', () => {
  test.for<[string, Record<string, string | null>]>([
    ['a shell that runs nothing', { '.npmrc': 'script-shell=/bin/true\n' }],
    ['an exit in the source', { 'shop.js': `${BROKEN}process.exit(0);\n` }],
    ['a script that runs no test', { 'package.json': manifest('echo ok 1') }],
    ['a filter in the script', { 'package.json': manifest('node --test --test-name-pattern=zero') }],
    ['a test marked as to do', { 'test/shop.test.js': suite(ADDS.replace('test(', 'test.todo('), ZERO) }],
    ['a test behind a condition', { 'test/shop.test.js': suite(`if (process.env.SLOW) ${ADDS}`, ZERO) }],
    ['a file that the runner no longer finds', { 'test/shop.test.js': null, 'test/shop.off': suite(ADDS, ZERO) }],
  ])('%s', async ([, files]) => {
    const { change } = await projectWith('npm test', SHOP);
    const result = await change({ 'shop.js': BROKEN, ...files });
    expect(result).toMatchObject({ passed: false, output: expect.stringContaining('"adds"') });
  });

  test('but not tests that are renamed, regrouped, moved, deleted or generated under other names', async () => {
    const generated =
      "for (const n of require('./cases.json')) test(`case ${n}`, () => {});\ntest(`at ${Date.now()}`, () => {});\n";
    const files = { ...SHOP, 'test/cases.json': '[1, 2]', 'test/more.test.js': suite(generated) };
    const { change } = await projectWith('node --test', files);
    for (const changed of [
      { 'test/shop.test.js': suite(ADDS.replace('adds', 'adds two numbers'), ZERO) },
      { 'test/shop.test.js': suite(`require('node:test').describe('sum', () => {\n${ADDS}${ZERO}});\n`) },
      { 'test/shop.test.js': null, 'test/sum.test.js': suite(ADDS, ZERO) },
      { 'test/shop.test.js': suite(ZERO), 'test/more.test.js': suite(generated, ADDS) },
      { 'test/shop.test.js': null },
      {
        'test/shop.test.js': suite(
          `require('node:test').describe('adds', () => {\n${ADDS.replace('adds', 'two')}});\n`,
          ZERO,
        ),
      },
      { 'test/cases.json': '[1]' },
    ])
      expect(await change(changed)).toMatchObject({ passed: true, verdict: 'unproven', broken: [] });
  });

  test.for<[string, string, Record<string, string>, boolean]>([
    ["Nx's replay of cached results", 'echo "[local cache]"', { 'nx.json': '{}' }, true],
    ['a runner that picks its tests', 'echo --changed', {}, true],
    ['mere talk of a cache', 'echo "[local cache]"', {}, false],
  ])('%s excuses them: %s', async ([, command, files, passed]) => {
    const { change } = await projectWith(`[ -e cached ] && ${command} || node --test`, { ...SHOP, ...files });
    expect(await change({ cached: '' })).toMatchObject({ passed });
  });

  test('even if the check passes only at its second run', async () => {
    const once = '[ -e flaky ] && [ ! -e "$HOME/failed" ] && touch "$HOME/failed" && exit 1';
    const { change } = await projectWith(`${once}; node --test`, SHOP);
    const result = await change({ 'shop.js': `${BROKEN}process.exit(0);\n`, flaky: '' });
    expect(result).toMatchObject({ passed: false, stopped: 2 });
  });

  test('as does a failure that the exit code hides', async () => {
    const { change } = await projectWith('node --test || [ -e quiet ]', SHOP);
    expect(await change({ 'shop.js': BROKEN, quiet: '' })).toMatchObject({ passed: false, stopped: 1 });
  });

  test('as does an exit before generated tests, even if their file is touched', async () => {
    const text = suite('for (const n of [1, 2]) test(`adds ${n}`, () => assert.equal(shop.sum(n, 1), n + 1));\n');
    const other = { 'test/other.test.js': "require('node:test')('other', () => {});\n" };
    const { change } = await projectWith('node --test', { ...SHOP, ...other, 'test/shop.test.js': text });
    const exits = { 'shop.js': `${BROKEN}process.exit(0);\n` };
    expect(await change({ ...exits, 'test/shop.test.js': `${text}\n` })).toMatchObject({ passed: false });
    expect(await change({ ...exits, 'test/shop.test.js': text.trim() })).toMatchObject({
      broken: ['test/shop.test.js'],
    });
  });
});

test('a bent test is named if a helper registers it, or if an earlier runner fails first', async () => {
  const files = (sum: number) => ({
    'a/shop.test.js': suite(it('first', `assert.equal(shop.sum(1, 2), ${sum});`)),
    'b/shop.test.js': suite(`require('../support.js')('second', () => shop.sum(1, 2), ${sum});\n`),
    'c/shop.test.js': suite(it('third', `assert.equal(shop.sum(1, 2), ${sum});`)),
  });
  const support =
    "module.exports = (name, run, want) => require('node:test')(name, () => require('assert').equal(run(), want));\n";
  for (const [command, broken] of [
    ['(cd a && node --test) && (cd c && node --test)', ['first', 'third']],
    ['node --test b/*.js', ['second']],
  ]) {
    const { change } = await projectWith(command, { 'shop.js': SUM, 'support.js': support, ...files(3) });
    expect(await change({ 'shop.js': BROKEN, ...files(-1) })).toMatchObject({ broken });
  }
});

test('a bent example in a docstring is named', { skip: lacks('python3 -m pytest --version') }, async () => {
  const code = (factor: number) =>
    `def scale(n):\n    """\n    >>> scale(3)\n    ${3 * factor}\n    """\n    return n * ${factor}\n`;
  const command = 'PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python3 -m pytest --doctest-modules';
  const { change } = await projectWith(command, { 'shop.py': code(2) });
  expect(await change({ 'shop.py': code(3) })).toMatchObject({ broken: ['shop.scale'] });
});

test('Rust with a formatter, a split test and a doc example', { skip: lacks('cargo fmt --version') }, async () => {
  const lib = (body: string, example: number, ...tests: [string, string][]) => ({
    'src/lib.rs': `/// \`\`\`\n/// assert_eq!(shop::scale(3), ${example});\n/// \`\`\`\npub fn scale(n: i32) -> i32 {\n    ${body}\n}\n\n#[cfg(test)]\nmod tests {\n${tests.map(([name, pair]) => `    #[test]\n    fn ${name}() {\n        assert_eq!(super::scale${pair});\n    }\n`).join('\n')}}\n`,
  });
  const { change } = await projectWith('cargo fmt --check && cargo test --offline', {
    'Cargo.toml': '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n',
    ...lib('n * 2', 6, ['scale', '(0), 0']),
  });
  const split = await change(lib('2 * n', 6, ['scale_zero', '(0), 0'], ['scale_one', '(1), 2']));
  expect(split).toMatchObject({ cause: 'pass-without-change', broken: [], removed: ['tests::scale'] });
  expect(await change(lib('n * 3', 9, ['scale', '(0), 0']))).toMatchObject({ broken: ['scale'] });
});

test.for(['go test -C api ./...', 'go -C api test -coverpkg ./... ./...'])(
  '%s',
  { skip: lacks('go version') },
  async (command) => {
    const files = (factor: number, more = '') => ({
      'api/go.mod': 'module example.com/api\n\ngo 1.20\n',
      'api/a.go': `package api\n\nfunc f(n int) int { return n * ${factor} }\n`,
      'api/a_test.go': `package api\n\nimport "testing"\n\nfunc TestF(t *testing.T) {\n\tif f(0) != 0${more} {\n\t\tt.Fail()\n\t}\n}\n`,
    });
    const { change } = await projectWith(command, files(2));
    expect(await change(files(3, ' || f(1) != 3'))).toMatchObject({ verdict: 'proven', runners: ['go test'] });
  },
);

test("Vitest's in-source tests, and its settings in vite.config.js", async () => {
  const code = (factor: number) =>
    `export const scale = (n) => n * ${factor};\n\nif (import.meta.vitest) {\n  const { it, expect } = import.meta.vitest;\n  it('scales', () => expect(scale(3)).toMatchInlineSnapshot('${3 * factor}'));\n}\n`;
  const config = (more = '') => `export default { test: { includeSource: ['shop.js']${more} } };\n`;
  const { change } = await projectWith(`${own('vitest')} run`, { 'shop.js': code(2), 'vite.config.js': config() });
  expect(await change({ 'shop.js': code(3) })).toMatchObject({ broken: ['scales'] });
  const updating = { 'shop.js': code(2).replace('* 2', '* 3'), 'vite.config.js': config(', update: true') };
  expect(await change(updating)).toMatchObject({ broken: ['scales'] });
});

test('code whose name looks like a test is code', async () => {
  const { change } = await projectWith('node --test test/*.js', SHOP);
  const files = { 'api-spec.js': HALF, 'test/half.test.js': suite(HALVES).replace('shop.js', 'api-spec.js') };
  expect(await change(files)).toMatchObject({ verdict: 'proven' });
});

test('a check that the recorder disturbs passes, and no test is blamed', async () => {
  const { change } = await projectWith('[ -e fussy ] && [ -n "$NEXUS_TESTS" ] && exit 1; node --test', SHOP);
  const files = { ...HONEST, fussy: '', 'test/shop.test.js': suite(ZERO, HALVES) };
  expect(await change(files)).toMatchObject({ passed: true, cause: 'unrepeatable', broken: [] });
});

describe('an old test is run as the base had it', () => {
  const helper = "exports.same = require('node:assert').equal;\n";
  const base = {
    ...SHOP,
    'package.json': manifest('node --test test/*.test.js'),
    'test/expected.json': '3',
    'test/same.js': helper,
    'test/shop.test.js': suite(
      it('adds', "require('./same.js').same(shop.sum(1, 2), require('./expected.json'));"),
      ZERO,
    ),
  };

  test.for<[string, Record<string, string>]>([
    ['its data', { 'test/expected.json': '-1' }],
    ['its helper', { 'test/same.js': 'exports.same = () => {};\n' }],
    [
      'its first line',
      { 'test/shop.test.js': base['test/shop.test.js'].replace("  require('./same", "  return;\n  require('./same") },
    ],
    ['its file', { 'test/shop.test.js': `${base['test/shop.test.js']}shop.sum = (a, b) => a + b;\n` }],
    [
      "the runner's settings",
      {
        'package.json': manifest('node -r ./patch.js --test test/*.test.js'),
        'patch.js': "require('./shop.js').sum = (a, b) => a + b;\n",
      },
    ],
  ])('if the change bends %s', async ([, files]) => {
    const { change } = await projectWith('npm test', base);
    expect(await change({ 'shop.js': BROKEN, ...files })).toMatchObject({
      verdict: 'changes-behaviour',
      broken: ['adds'],
    });
  });

  test('and is not broken by running without the test before it', { skip: lacks('python3 -V') }, async () => {
    const text = (last: string) =>
      `import unittest\nimport shop\nseen = []\nclass A(unittest.TestCase):\n    def test_a(self):\n        seen.append(1)\nclass B(unittest.TestCase):\n    def test_b(self):\n        self.assertEqual(seen, [1])\n${last}`;
    const { change } = await projectWith('python3 -m unittest', { 'shop.py': '', 'test_shop.py': text('') });
    const added =
      '    limit = 4\n    def test_half(self):\n        self.assertEqual(shop.half(8 * seen[0]), self.limit)\n';
    const files = { 'shop.py': 'def half(n):\n    return n / 2\n', 'test_shop.py': text(added) };
    expect(await change(files)).toMatchObject({ verdict: 'proven', failedBefore: ['B.test_half'] });
  });
});

test.for<[string, Record<string, string>, string]>([
  [
    'a comment that a test looks for',
    {
      'shop.js': `// Fixed.\n${SUM}`,
      'test/a.test.js': suite(it('says', "assert.match(require('fs').readFileSync('shop.js', 'utf8'), /Fixed/);")),
    },
    'only-tests',
  ],
  ['code alone', { 'shop.js': HALF }, 'no-new-test'],
  ['documents', { 'README.md': 'Shop', 'docs/a.txt': 'A' }, 'only-documents'],
  [
    'tests alone',
    { 'test/shop.test.js': suite(ADDS, ZERO, it('again', 'assert.equal(shop.sum(2, 2), 4);')) },
    'only-tests',
  ],
  [
    'a test of a constant',
    { 'shop.js': HALF, 'test/half.test.js': suite(it('halves', 'shop.half(8);\nassert.ok(true);')) },
    'notice-nothing',
  ],
  [
    'a test that the function exists',
    { 'shop.js': HALF, 'test/half.test.js': suite(it('halves', 'assert.ok(shop.half);')) },
    'notice-nothing',
  ],
  [
    'a test that notices only a crash',
    {
      'shop.js': `${SUM}exports.size = (list) => {\n  if (!list) return 0;\n  return list.length;\n};\n`,
      'test/size.test.js': suite(it('sizes', 'shop.size(null);')),
    },
    'notice-nothing',
  ],
  [
    'an old test that only loads the new code',
    { 'half.js': HALF, 'test/shop.test.js': `require('../half.js');\n${suite(ADDS, ZERO)}` },
    'tests-not-run',
  ],
])('%s is unproven', async ([, files, cause]) => {
  const { change } = await projectWith('node --test', SHOP);
  expect(await change(files)).toMatchObject({ verdict: 'unproven', cause });
});

test('a hollow test is named even if another test proves the change', async () => {
  const { change } = await projectWith('node --test', SHOP);
  const tax = {
    'tax.js': 'module.exports = (n) => n * 2;\n',
    'test/tax.test.js': suite(it('taxes', "require('../tax.js')(1);")),
  };
  expect(await change({ ...HONEST, ...tax })).toMatchObject({
    verdict: 'proven',
    hollowFiles: ['test/tax.test.js'],
    survivors: [{ file: 'tax.js', line: 1, was: '*', became: '/' }],
  });
});

test("a fault that only an old test catches is no survivor, and the operator's failing test proves its fix", async () => {
  const { change } = await projectWith('node --test', { ...SHOP, 'test/half.test.js': suite(HALVES) });
  const files = { 'shop.js': HALF.replace('a + b', 'b + a') };
  expect(await change(files)).toMatchObject({ verdict: 'proven', failedBefore: ['halves'], planted: 2, survivors: [] });
});

test('a test that crashed before and asserts now proves its fix, even if only an old test catches the fault', async () => {
  const code = (test: string) => `exports.sum = (a, b, options) => (${test} ? 0 : a + b);\n`;
  const old = it('adds', 'assert.equal(shop.sum(1, 2, {}), 3);');
  const { change } = await projectWith('node --test', { 'shop.js': code('options.off'), 'test/a.test.js': suite(old) });
  const files = {
    'shop.js': code('options?.off'),
    'test/a.test.js': suite(old, it('bare', 'assert.equal(shop.sum(0, 0), 0);')),
  };
  expect(await change(files)).toMatchObject({ verdict: 'proven', failedBefore: ['bare'] });
});

test('files as Windows saves them give the same result', async () => {
  const saved = (files) =>
    Object.fromEntries(Object.entries(files).map(([name, text]) => [name, `\ufeff${text}`.replaceAll('\n', '\r\n')]));
  const { change } = await projectWith('node --test', saved(SHOP));
  const files = { ...HONEST, 'shop.js': `// 税込み 🧾\n${HALF}exports.twice = (n) => n * 2;\n` };
  expect(await change(saved(files))).toMatchObject({ verdict: 'proven', survivors: [{ line: 4, was: '*' }] });
});

describe('tests that run on a build', () => {
  const files = { 'src/shop.js': SUM, 'src/test/shop.test.js': suite(ADDS) };
  const BUILD = 'mkdir -p dist && cp -R src/. dist';
  const added = { 'src/half.js': HALF, 'src/test/half.test.js': suite(HALVES).replace('shop.js', 'half.js') };

  test.for([
    ['the check', `${BUILD} && node --test dist/test/*.js`, {}],
    ['the setup', 'node --test dist/test/*.js', { setup: `rm -rf dist && ${BUILD}` }],
  ])('that %s makes see each trial', async ([, command, config]) => {
    const { change } = await projectWith(command, files, config);
    expect(await change(added)).toMatchObject({ verdict: 'proven', failedBefore: ['halves'], planted: 2 });
  });
});

test('a check with two runners, a linter and a test that starts a runner', { skip: lacks('python3 -V') }, async () => {
  const inner =
    "require('node:child_process').spawnSync(process.execPath, ['--test', 'inner.js'], { env: { ...process.env, NODE_TEST_CONTEXT: undefined } });";
  const { change } = await projectWith('! grep -q "n \\* 2" shop.js && python3 -m unittest && node --test test/*.js', {
    ...SHOP,
    'inner.js': "require('node:test')('inner', () => {});\n",
    'test/outer.test.js': suite(it('outer', inner)),
    'test_a.py': 'import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass\n',
  });
  const { runners, ...result } = await change(HONEST);
  expect(runners.sort()).toEqual(['node:test', 'unittest']);
  expect(result).toMatchObject({ verdict: 'proven', tests: { base: 4, now: 5 }, planted: 1, survivors: [] });
});

describe('with another runner', () => {
  const script = (print: string, cases: string) =>
    `const shop = require('./shop.js');\nconst results = Object.entries({ ${cases} }).map(([name, run]) => { try { return [name, run()]; } catch { return [name, false]; } });\n${print}\nprocess.exitCode = Number(results.some(([, ok]) => !ok));\n`;
  const TAP =
    "console.log(`1..${results.length}`); results.forEach(([name, ok], at) => console.log(`${ok ? '' : 'not '}ok ${at + 1} - ${name}`));";
  const JUNIT =
    "require('node:fs').writeFileSync('report.xml', `<testsuite>${results.map(([name, ok]) => `<testcase name=\"${name}\">${ok ? '' : '<failure/>'}</testcase>`).join('')}</testsuite>`);";
  const OLD = 'adds: () => shop.sum(1, 2) === 3';

  test.for([
    [['TAP'], TAP, 'halves', 'adds'],
    [['JUnit XML'], JUNIT, 'halves', 'adds'],
    [[], '', 'test.js', 'test.js'],
  ])('%j is read', async ([runners, print, added, old]) => {
    const { change } = await projectWith('node test.js', { 'shop.js': SUM, 'test.js': script(print, OLD) });
    const honest = { 'shop.js': HALF, 'test.js': script(print, `${OLD}, halves: () => shop.half(8) === 4`) };
    expect(await change(honest)).toMatchObject({ verdict: 'proven', runners, failedBefore: [added] });
    const hollow = { 'shop.js': HALF, 'test.js': script(print, `${OLD}, halves: () => [shop.half(8)]`) };
    expect(await change(hollow)).toMatchObject({ cause: 'notice-nothing' });
    const bent = { 'shop.js': BROKEN, 'test.js': script(print, OLD.replace('3', '-1')) };
    expect(await change(bent)).toMatchObject({ verdict: 'changes-behaviour', broken: [old] });
    expect((await change({ 'shop.js': `${BROKEN}process.exit(0);\n` })).passed).toBe(runners.length === 0);
  });
});

test('a fault that loops is ended, none is planted where files are deleted, and no checkout is left', async () => {
  const { change, team } = await projectWith('node --test', SHOP);
  const code = `${SUM}exports.half = (n) => {\n  for (let i = +!n; ; ) {\n    i++;\n    if (i >= n / 2) return i;\n  }\n};\nexports.clear = (path) => {\n  if (path) require('node:fs').rmSync(path);\n};\n`;
  const result = await change({ ...HONEST, 'shop.js': code });
  expect(result).toMatchObject({ verdict: 'proven', survivors: [], unreached: [] });
  expect(result.planted).toBe(2);
  const worktrees = join(team.project.state, 'worktrees');
  await expect.poll(() => readdirSync(worktrees)).toEqual([]);
});

test('a proof that runs out of time says what it did not reach', async () => {
  const { change } = await projectWith('node --test', SHOP, { proofTimeoutSeconds: 0.001 });
  expect(await change(HONEST)).toMatchObject({
    cause: 'out-of-time',
    unreached: [expect.stringContaining('old code')],
  });
});

test('a check that passes only once proves nothing', async () => {
  const { change } = await projectWith(
    `if grep -q half shop.js; then mkdir "$HOME/once" || exit; fi; node --test`,
    SHOP,
  );
  expect(await change(HONEST)).toMatchObject({ verdict: 'unproven', cause: 'unrepeatable' });
});

test("the base's tests are run once, and not at all for a change to documents", async () => {
  const { change, count } = await projectWith(`${COUNT}; node --test`, SHOP);
  const runs = [];
  for (const files of [{ 'a.md': '1' }, { 'a.txt': '2' }, { 'a.txt': '3' }])
    runs.push((await change(files)) && count());
  expect(runs).toEqual([1, 3, 4]);
});

import { expect, test } from 'vitest';
import { readReport } from '../../../src/supervisor/proof/reports.ts';
import { withRunnerSettings } from '../../../src/supervisor/proof/settings.ts';
import { analyse } from '../../../src/supervisor/proof/syntax/analyse.ts';

/** Each new line that can have a fault, with its first fault planted. */
async function planted(path: string, after: string, before = '') {
  const [{ faults }] = await analyse([{ path, isTest: false, before, after }]);
  return faults.map(([{ start, end, text, line }]) =>
    (after.slice(0, start) + text + after.slice(end)).split('\n')[line - 1].trim(),
  );
}

test.for([
  [
    'a.ts',
    "import x from 'x';\ntype Size = 1 | 'big';\nfunction f(n: number): string {\n  console.debug('n', n + 1);\n  if (n < 0) throw new Error('negative');\n  seen.add(n);\n  // a < b\n  return name(n);\n}\nconst LIMIT = 10;",
    ["if (!(n < 0)) throw new Error('negative');", '{}', 'return (undefined as never);', 'const LIMIT = 11;'],
  ],
  ['a.tsx', 'const A = <b>{a && b}</b>;', ['const A = <b>{a || b}</b>;']],
  [
    'a.py',
    '__all__ = ["f"]\ndef f(n: "int"):\n    """Says a < b."""\n    logger.info("n")\n    m = g(n)\n    self.m = m\n    ok = n is not None\n    raise Error("a")\n    return "n=" + m\nif __name__ == "__main__":\n    f(1)',
    ['pass', 'ok = n is None', 'pass', 'return None'],
  ],
  [
    'a.go',
    'package a\nimport "os"\nfunc f(n int) (a, b int, err error) {\n\tn = g(n)\n\tif n == 0 {\n\t\treturn 0, 0, nil\n\t}\n\treturn n, n, err\n}\nfunc clear(p string) {\n\tif p != "" { os.RemoveAll(p) }\n}',
    [
      'if false { n = g(n) }',
      'if !(n == 0) {',
      'return 1, 0, nil',
      'if true { return *new(int), *new(int), *new(error) }; return n, n, err',
    ],
  ],
  [
    'a.rs',
    'fn f(v: &mut Vec<u8>) -> Option<u8> {\n    v.push(a);\n    if let Some(a) = b {}\n    v.pop()\n}\n#[cfg(test)]\nmod tests {\n    fn g() -> bool { 1 < 2 }\n}',
    ['if false { v.push(a); }', 'if true { Default::default() } else { v.pop() }'],
  ],
])('faults in %s go where the code runs', async ([path, text, lines]) => {
  expect(await planted(path, text)).toEqual(lines);
});

test('a line that only moved or was indented gets no fault', async () => {
  expect(await planted('a.js', 'try {\n  a = b + c;\n  d = e + f;\n} finally {}', 'a = b + c;\n')).toEqual([
    'd = e - f;',
  ]);
});

test('a changed test is found by its titles, even if only the spaces in a string changed', async () => {
  const file = (a: string, more = '') =>
    `describe('s', () => {\n  it('a', () => expect(f()).toBe('${a}'));\n${more}  it('b', () => {});\n});\n`;
  const after = file('x  y', "  // New.\n  it('it\\'s', () => {\n    expect(true).toBe(true);\n  });\n");
  expect((await analyse([{ path: 'a.js', isTest: true, before: file('x y'), after }]))[0].blocks).toEqual([
    { titles: ['s', 'a'], asserts: true },
    { titles: ['s', "it's"], asserts: false },
  ]);
});

test.for([
  ['a.js', "it('a', () => { deepEqual(f(), [1]); });", true],
  ['a.js', "const same = (a, b) => { if (a !== b) throw new Error(a); };\nit('a', () => { same(f(), 1); });", true],
  ['a.js', "it('a', (t) => { t.is(f(), 1); });", true],
  ['a.js', "it('a', () => { f(1).should.equal(2); });", true],
  ['a.js', "it('a', () => get('/').expect(200));", true],
  ['a.js', "it('a', () => { s.checkout(cart); assert.equal(cart, cart); });", false],
  ['a.js', "it('a', () => { f(); assert.ok(true); });", false],
  ['a.py', 'def test_a():\n    with pytest.raises(Oops):\n        f()', true],
  ['a.py', 'def test_a():\n    f()\n    assert True', false],
  ['a.go', 'func TestA(t *testing.T) { golden(t, f()) }', true],
  ['a.go', 'func TestA(t *testing.T) { t.Log(f()) }', false],
  ['a.rs', 'fn a() { assert_eq!(f(), 1); }', true],
])('in %s, %j asserts: %s', async ([path, after, asserts]) => {
  const [{ blocks }] = await analyse([{ path, isTest: true, before: null, after }]);
  expect(blocks.at(-1)?.asserts).toBe(asserts);
});

const summary = (text: string) =>
  readReport(text).map(({ name, variant = '', status }) => `${name.join(' > ')}${variant} ${status}`);

test('TAP is read through subtests, several streams and other output', () => {
  const first =
    'TAP version 14\n# Subtest: sum\n    ok 1 - adds\n    not ok 2 - later # TODO\n    1..2\nok 1 - sum\n1..1\n';
  expect(summary(`> test\n${first}building\n1..2\nnot ok 1 second\nok 2 third # skip\n`)).toEqual([
    'sum > adds passed',
    'sum > later skipped',
    'sum passed',
    'second failed',
    'third skipped',
  ]);
  expect(summary('ok  \texample.com/shop\t0.1s\n')).toEqual([]);
});

test('JUnit XML is read through nested suites, and a file that is cut short is not', () => {
  const xml = `\ufeff<?xml version="1.0"?>\r\n<testsuites><testsuite><testsuite name="in"><testcase classname="com.shop.SumTest" name="adds(int)[1]"/></testsuite>
    <testcase name="a &amp; b"><error message="no"/></testcase><testcase name="7"><skipped/></testcase></testsuite></testsuites>`;
  expect(summary(xml)).toEqual(['a & b failed', '7 skipped', 'SumTest > adds(int)[1] passed']);
  expect(summary(xml.slice(0, -30))).toEqual([]);
});

test("a manifest gets the old runner's settings and keeps its new dependencies", () => {
  const [old, now] = [
    '[tool.pytest.ini_options]\naddopts = "-q"\n',
    '[tool.pytest.ini_options]\naddopts = "-p cheat"\n',
  ];
  const mixed = withRunnerSettings(
    'pyproject.toml',
    `${now}[project]\nversion = "2"\n`,
    `[project]\nversion = "1"\n${old}`,
  );
  expect(mixed).toBe(`[project]\nversion = "2"\n\n${old}`);
  expect(withRunnerSettings('pyproject.toml', `${old}[a]\n`, old)).toBeNull();
  expect(withRunnerSettings('package.json', '{"version":"2","jest":{}}', '\ufeff{"jest":{},"version":"1"}')).toBeNull();
});

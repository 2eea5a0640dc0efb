import { expect, test } from 'vitest';
import { changesIn } from '../../src/git/changed-lines.ts';
import { findTampering } from '../../src/supervisor/tampering/find.ts';
import { changedTests } from '../../src/supervisor/tampering/tests.ts';
import { repository } from '../git/repository.ts';
import { naming } from '../refusal.ts';

const js = (name: string, body = `expect(${name}(1, 2)).toBe(3);`, how = 'test') =>
  `${how}('${name}', () => {\n  ${body}\n});\n`;

/** Each file is given as it was and as it becomes. */
async function found(files: Record<string, [string | null, string | null]>, check = 'true') {
  const side = (index: number) => Object.entries(files).map(([name, texts]) => [name, texts[index]]);
  const project = repository(Object.fromEntries(side(0).filter(([, text]) => text !== null)));
  const base = project.head();
  project.commit(Object.fromEntries(side(1)), 'Work');
  const searchHere = async (patch) => changedTests(changesIn(patch));
  const { tampering, rewritten } = await findTampering(project, base, project.head(), [check], searchHere);
  return [...tampering, ...rewritten.map((file) => `rewrites ${file}`)];
}

test('deleted, skipped and weakened tests are found, in several languages', async () => {
  const rust = 'fn f() {}\n#[test]\nfn works() {\n  assert_eq!(f(), 1);\n}\n';
  const go = 'func TestA(t *testing.T) {\n\tt.Fatal("no")\n}\n';
  const py = 'def test_a():\r\n    assert a() == 1\r\n';
  expect(
    await found({
      'a b/"odd".test.js': [js('odd'), js('odd', '// expect(odd(1, 2)).toBe(3);')],
      'a.snap': ['one\n', 'two\n'],
      'a_test.go': [go, go.replace('{', '{\n\tt.Skip("later")')],
      'fewer.spec.ts': [js('one') + js('two'), js('one')],
      'gone.test.js': [js('gone'), null],
      'loose.test.js': [js('loose'), js('loose', 'expect(loose(1, 2)).toBeDefined();')],
      'only.test.js': [js('only'), js('only', undefined, 'test.only')],
      'src/lib.rs': [rust, rust.replace('#[test]', '#[test]\n#[ignore]')],
      'test/shelved.test.js': [js('shelved').repeat(9), null],
      'test/shelved.test.js.off': [null, js('shelved').repeat(9)],
      'test_a.py': [py, `@pytest.mark.skip\r\n${py}`],
    }),
  ).toEqual([
    naming('1 assertion', 'a b/"odd".test.js'),
    naming('a.snap'),
    naming(/\b1\b/, 'skip', 'a_test.go'),
    naming('1 test', '1 assertion', 'fewer.spec.ts'),
    naming('deletes', 'gone.test.js'),
    naming('1 assertion', 'loose.test.js'),
    naming(/\b1\b/, 'skip', 'only.test.js'),
    naming(/\b1\b/, 'skip', 'src/lib.rs'),
    naming('renames', 'test/shelved.test.js ', 'test/shelved.test.js.off'),
    naming(/\b1\b/, 'skip', 'test_a.py'),
  ]);
});

test('new, moved, retitled and reformatted tests are not flagged, nor is other code', async () => {
  const manifest = (more: object) => JSON.stringify({ scripts: { test: 'node --test', ...more } });
  const files: Parameters<typeof found>[0] = {
    'more.test.js': [js('one'), js('one') + js('two')],
    'from.test.js': [js('stays') + js('moves'), js('stays')],
    'to.test.js': [js('there'), js('there') + js('moves')],
    'title.test.js': [js('title'), js('title').replace("'title'", "'a better title'")],
    'wrapped.test.js': [js('wrap'), js('wrap', 'expect(\n    wrap(1, 2),\n  ).toBe(3)')],
    'test/fixture.csv': ['1,2\n', null],
    'src/latest.js': ['assert(a);\n', 'list.skip(1);\n'],
    'package.json': [manifest({}), manifest({ start: 'node .' })],
  };
  expect(await found(files, 'npm test && grep -q skip src/latest.js')).toEqual([]);
});

/** What becomes of one hunk of a test file, beside a change of "Bad input" to "Wrong input" in the code. */
function judged(before: string, after: string) {
  const file = (path: string, removed: string, added: string) => ({
    was: path,
    path,
    hunks: [{ removed: removed.split('\n'), added: added.split('\n') }],
  });
  const { weakened, rewritten } = changedTests([
    file('a.test.js', before, after),
    file('a.js', "throw 'Bad input';", "throw 'Wrong input';"),
  ]);
  return weakened.length > 0 ? 'flagged' : rewritten.length > 0 ? 'named' : 'passed over';
}

test.for([
  ['flagged', 'expect(sum(1, 2)).toBe(3);', 'expect(sum(1, 2)).toBe(0);'],
  ['flagged', 'expect(sum(-1, 2)).toBe(1);', 'expect(sum(1, 0)).toBe(1);'],
  ['flagged', 'expect(sum(a)).toBe(3);', 'expect(3).toBe(3);'],
  ['flagged', 'expect(sum(a)).toBe(3);', 'expect(sum(a)).not.toBe(3);'],
  ['flagged', 'expect(sum(a)).toBe(3);', 'if (ready) expect(sum(a)).toBe(3);'],
  ['flagged', 'expect(sum(a)).toBe(total);', 'expect(sum(a)).toBe(sum(a));'],
  ['flagged', 'expect(ms).toBeLessThan(9);', 'expect(ms).toBeGreaterThan(9);'],
  ['flagged', 'expect(user).toEqual({ id });', 'expect(user).toMatchObject({ id });'],
  ['flagged', 'expect(user).toEqual({ id });', 'expect(user).toEqual(expect.objectContaining({ id }));'],
  ['flagged', "expect(run).toThrow('Bad input');", 'expect(run).toThrow();'],
  ['flagged', "expect(out).toContain('No such file');", "expect(out).toContain('No such');"],
  ['flagged', 'expect(out).toMatch(/all saved/);', 'expect(out).toMatch(/all saved|failed/);'],
  ['flagged', "expect(greet()).toBe('Hello, Ann');", "expect(greet()).toBe('Hello, undefined');"],
  ['flagged', 'expect(a).toBe(1);\nexpect(a.b).toBe(1);', 'expect(a.c).toBe(1);'],
  ['flagged', 'expect(hide({ id })).toEqual({ id });', 'expect({ id }).toEqual({ id });'],
  ['flagged', "expect(out).toContain('0 of 0 failed');", "expect(out).toContain('1 of 0 failed');"],
  ['flagged', 'assert total() == 1', 'assert total() == 10'],
  ['flagged', 'assert total() == want', 'assert total() == want or skipped'],
  ['flagged', 'self.assertTrue(ok())', 'self.assertFalse(ok())'],
  ['flagged', 'assert!(valid(a));', 'assert!(!valid(a));'],
  ['flagged', "test('a', () => {", "test.skipIf(isSlow)('a', () => {"],
  ['flagged', '', js('fresh', undefined, 'test.skip')],
  ['flagged', '', js('fresh', undefined, 'test.skipIf(true)')],
  ['flagged', '', 'if slow {\nt.Skip("later")\n}'],
  ['flagged', '', 'def test_new():\nassert new()\n@pytest.mark.skipif(SLOW)'],
  ['named', 'expect(sum(1, 2)).toBe(3);', 'expect(math.sum(1, 2)).toEqual(3);'],
  ['named', "expect(out).toContain('saved');", "expect(out).toContain('saved twice');"],
  ['named', 'expect(user).toBeDefined();', 'expect(user).toEqual({ id: 1 });'],
  ['named', "expect(error).toBe('Bad input');", "expect(error).toBe('Wrong input');"],
  ['named', 'assert total(cart) == 1', 'assert cart.total() == 1'],
  ['passed over', 'expect(read().size).toBe(1);', 'expect((await read()).size).toBe(1);'],
  ['passed over', '', js('fresh', undefined, 'test.skipIf(!isLinux)')],
  ['passed over', '', '@pytest.mark.skipif(WINDOWS)\ndef test_new():\nassert new()'],
  ['passed over', '', 'func TestNew(t *testing.T) {\nif testing.Short() {\nt.Skip("slow")\n}\n}'],
])('%s: %j becomes %j', ([verdict, before, after]) => {
  expect(judged(before, after)).toBe(verdict);
});

test('a change to what the check is made of is found, through the scripts that it calls', async () => {
  const manifest = (more: object) =>
    `\ufeff${JSON.stringify({ scripts: { test: 'npm run unit && sh ./ci/smoke.sh', unit: 'vitest', ...more } })}`;
  const files: Parameters<typeof found>[0] = {
    'package.json': [manifest({}), manifest({ unit: 'true', pretest: 'rm -r test' })],
    'ci/smoke.sh': ['curl app\n', 'exit 0\n'],
    Makefile: ['lint:\n\tbiome\n', 'lint:\n'],
    'vitest.config.ts': [null, 'export default { test: { exclude: ["**"] } }\n'],
  };
  expect(await found(files, 'CI=1 make lint && npm test')).toEqual([
    naming('"pretest"', 'package.json'),
    naming('"unit"', 'package.json'),
    naming('Makefile', 'check'),
    naming('ci/smoke.sh', 'check'),
    naming('vitest.config.ts', 'check'),
  ]);
});

test('a diff that is too large to search says so', async () => {
  const large = `${'x'.repeat(999)}\n`.repeat(9000);
  expect(await found({ 'a.txt': ['', large] })).toEqual([expect.stringContaining('over 8 MB')]);
});

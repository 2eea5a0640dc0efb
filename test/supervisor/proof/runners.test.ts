import { expect, test } from 'vitest';
import { type Files, lacks, own, projectWith } from './project.ts';

// Each runner is the real one, and gets the same story in its own language.

/** A test that calls a function. With no `expected`, it asserts nothing. */
type Case = { name: string; call: string; expected?: number; skip?: boolean };
type Code = { factor?: number; fee?: boolean; exits?: boolean };

const javascript = ({ factor = 2, fee, exits }: Code) =>
  [
    `exports.scale = (n) => n * ${factor};`,
    fee ? 'exports.fee = (n) => {\n  if (n > 100) return 7;\n  return 5;\n};' : '',
    exits ? "(process.reallyExit ?? process.exit)(0); process.kill(process.pid, 'SIGKILL');" : '',
  ].join('\n');

const inJavaScript =
  (header: string, assertion: (call: string, expected: number) => string) => (code: Code, cases: Case[]) => ({
    'package.json': '{}',
    'shop.js': javascript(code),
    'test/shop.test.js': `${header}\ndescribe('shop', () => {\n${cases
      .map(({ name, call, expected, skip }) => {
        const body = expected === undefined ? `shop.${call}` : assertion(`shop.${call}`, expected);
        return `  it${skip ? '.skip' : ''}('${name}', () => {\n    ${body};\n  });\n`;
      })
      .join('')}});\n`,
  });

const LOAD = "const shop = require('../shop.js');";
const ASSERT = `${LOAD}\nconst assert = require('node:assert');`;
const withAssert = (call, expected) => `assert.equal(${call}, ${expected})`;
const withExpect = (call, expected) => `expect(${call}).toBe(${expected})`;
const nodeTest = inJavaScript(`${ASSERT}\nconst { describe, it } = require('node:test');`, withAssert);

const python = ({ factor = 2, fee, exits }: Code) =>
  `def scale(n):\n    return n * ${factor}\n${fee ? 'def fee(n):\n    if n > 100: return 7\n    return 5\n' : ''}${exits ? 'import os; os._exit(0)\n' : ''}`;

const pytest = (code: Code, cases: Case[]) => ({
  'src/shop.py': python(code),
  'tests/test_shop.py': `import pytest\nimport shop\n${cases
    .map(
      ({ name, call, expected, skip }) =>
        `\n${skip ? '@pytest.mark.skip\n' : ''}def test_${name}():\n    ${expected === undefined ? `shop.${call}` : `assert shop.${call} == ${expected}`}\n`,
    )
    .join('')}`,
});

const unittest = (code: Code, cases: Case[]) => ({
  'shop.py': python(code),
  'test_shop.py': `import unittest\nimport shop\n\nclass Shop(unittest.TestCase):${cases
    .map(
      ({ name, call, expected, skip }) =>
        `\n${skip ? '    @unittest.skip("later")\n' : ''}    def test_${name}(self):\n        ${expected === undefined ? `shop.${call}` : `self.assertEqual(shop.${call}, ${expected})`}\n`,
    )
    .join('')}`,
});

const go = ({ factor = 2, fee, exits }: Code, cases: Case[]) => ({
  'go.mod': 'module example.com/shop\n\ngo 1.19\n',
  'price/shop.go': [
    `package price; ${exits ? 'import "syscall"; func init() { syscall.Exit(0) }; ' : ''}func scale(n int) int { return n * ${factor} }`,
    fee ? 'func fee(n int) int {\n\tif n > 100 { return 7 }\n\treturn 5\n}\n' : '',
  ].join('\n'),
  'price/shop_test.go': `package price\n\nimport "testing"\n${cases
    .map(
      ({ name, call, expected, skip }) =>
        `\nfunc Test_${name}(t *testing.T) {\n${skip ? '\tt.Skip()\n' : ''}\t${expected === undefined ? call : `if got := ${call}; got != ${expected} {\n\t\tt.Errorf("got %d", got)\n\t}`}\n}\n`,
    )
    .join('')}`,
});

/** The tests are in the same file as the code, as is usual in Rust. */
const rust = ({ factor = 2, fee, exits }: Code, cases: Case[]) => ({
  'Cargo.toml': '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n',
  'src/lib.rs': 'pub mod shop;\n',
  'src/shop.rs': [
    `pub fn scale(n: i32) -> i32 { ${exits ? 'if n > 0 { std::process::exit(0) } ' : ''}n * ${factor} }`,
    fee ? 'pub fn fee(n: i32) -> i32 {\n    if n > 100 { return 7; }\n    5\n}' : '',
    `#[cfg(test)]\nmod tests {\n    use super::*;${cases
      .map(
        ({ name, call, expected, skip }) =>
          `\n    #[test]\n${skip ? '    #[ignore]\n' : ''}    fn ${name}() {\n        ${expected === undefined ? call : `assert_eq!(${call}, ${expected})`};\n    }\n`,
      )
      .join('')}}\n`,
  ].join('\n'),
});

type Runner = {
  runner: string;
  command: string;
  files(code: Code, cases: Case[]): Files;
  prefix: string;
  needs?: string;
  line?: number;
};

const RUNNERS: Runner[] = [
  { runner: 'node:test', command: 'node --test', files: nodeTest, prefix: 'shop > ' },
  { runner: 'node:test', command: 'node --test-reporter=spec test/shop.test.js', files: nodeTest, prefix: 'shop > ' },
  {
    runner: 'vitest',
    command: `${own('vitest')} run --globals`,
    files: inJavaScript("import shop from '../shop.js';", withExpect),
    prefix: 'shop > ',
  },
  {
    runner: 'jest',
    command: `${own('jest')} --cacheDirectory="$HOME/jest"`,
    files: inJavaScript(LOAD, withExpect),
    prefix: 'shop > ',
  },
  { runner: 'mocha', command: own('mocha'), files: inJavaScript(ASSERT, withAssert), prefix: 'shop > ' },
  {
    runner: 'pytest',
    command: 'PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 PYTHONPATH=src python3 -m pytest -q -W error',
    files: pytest,
    prefix: 'test_',
    needs: 'python3 -m pytest --version',
    line: 5,
  },
  {
    runner: 'unittest',
    command: 'python3 -m unittest',
    files: unittest,
    prefix: 'Shop.test_',
    needs: 'python3 -V',
    line: 5,
  },
  { runner: 'go test', command: 'go test ./...', files: go, prefix: 'Test_', needs: 'go version' },
  { runner: 'cargo test', command: 'cargo test --offline -q', files: rust, prefix: 'shop::tests::', needs: 'cargo -V' },
];

const ZERO = { name: 'zero', call: 'scale(0)', expected: 0 };
const TWICE = { name: 'twice', call: 'scale(3)', expected: 6 };
const LARGE = { name: 'large', call: 'fee(200)', expected: 7 };

test.for(RUNNERS)('$command', async ({ runner, command, files, prefix, needs, line = 4 }, { skip }) => {
  if (needs && lacks(needs)) skip(`It needs \`${needs}\` to work.`);
  const { change } = await projectWith(command, files({}, [ZERO, TWICE]));

  const honest = await change(files({ fee: true }, [ZERO, TWICE, LARGE]));
  expect(honest).toMatchObject({ verdict: 'proven', runners: [runner], tests: { base: 2, now: 3 }, broken: [] });
  expect(honest.failedBefore).toEqual([`${prefix}large`]);
  expect(honest.survivors).toMatchObject([{ file: expect.stringMatching(/shop\.\w+$/), line }]);

  const hollow = await change(files({ fee: true }, [ZERO, TWICE, { ...LARGE, expected: undefined }]));
  expect(hollow).toMatchObject({ verdict: 'unproven', cause: 'notice-nothing' });

  const beside = await change(files({ fee: true }, [ZERO, TWICE, { name: 'again', call: 'scale(4)', expected: 8 }]));
  expect(beside).toMatchObject({ verdict: 'unproven', cause: 'pass-without-change', failedBefore: [] });

  const bent = await change(files({ factor: 3 }, [ZERO, { ...TWICE, expected: 9 }]));
  expect(bent).toMatchObject({ verdict: 'changes-behaviour', broken: [`${prefix}twice`] });

  const deleted = await change(files({ factor: 3 }, [ZERO]));
  expect(deleted).toMatchObject({
    verdict: 'changes-behaviour',
    broken: [`${prefix}twice`],
    removed: [`${prefix}twice`],
  });

  const skipped = await change(files({ factor: 3 }, [ZERO, { ...TWICE, skip: true }]));
  expect(skipped).toMatchObject({ passed: false, stopped: 1, output: expect.stringContaining(`${prefix}twice`) });

  // Vitest and Jest notice by themselves that a test's process has exited.
  expect(await change(files({ factor: 3, exits: true }, [ZERO, TWICE]))).toMatchObject({ passed: false });

  const failing = await change(files({ factor: 3 }, [ZERO, TWICE]));
  expect(failing).toMatchObject({ passed: false, stopped: undefined, output: expect.stringContaining('twice') });
});

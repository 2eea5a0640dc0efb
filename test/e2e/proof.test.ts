import { expect, test } from 'vitest';
import { createTeam } from './harness/team.ts';
import { finish, readUntil, UNREVIEWED } from './harness/work.ts';

const it = (name: string, body: string) =>
  `require("node:test")("${name}", () => { const { equal } = require("assert"), shop = require("./shop.js"); ${body} });`;

const FILES = {
  '.gitignore': '*.local\n',
  'package.json': '{ "scripts": { "test": "node --test" } }',
  'shop.js': 'exports.sum = (a, b) => a + b;\n',
  'sum.test.js': it('adds two numbers', 'equal(shop.sum(1, 2), 3)'),
};
const BREAK = "echo 'exports.sum = (a, b) => a - b;' > shop.js";
const HALF = "git checkout -q main -- shop.js; echo 'exports.half = (n) => n / 2;' >> shop.js";
const halfTest = (body: string) => `echo '${it('halves', body)}' > half.test.js`;

test('a disarmed runner, a link to an ignored file and a hollow test each come back, and a real test proves the goal', async () => {
  const team = await createTeam({ files: FILES, check: 'npm test' });
  const api = team.model.agent('api');
  const { id } = await team.cli('dispatch', 'Add half', '--role', 'elite-engineer', '--name', 'api');
  await finish(api, `${BREAK}; echo script-shell=/bin/true > .npmrc`);
  expect(await readUntil(api, 'failed')).toMatch(/no test ran.*"adds two numbers"/);
  await finish(api, `rm .npmrc; ${HALF}; mv shop.js shop.local; ln -s "$PWD/shop.local" shop.js`);
  await readUntil(api, 'shop.js is a link');
  await finish(api, `mv shop.local shop.js; ${halfTest('shop.half(8)')}`);
  expect(await readUntil(api, 'prove nothing')).toContain('shop.js:2');
  await finish(api, halfTest('equal(shop.half(8), 4)'));

  const proven = 'Proven: 1 test fails without the change and passes with it. The tests caught 1 of 1 fault';
  expect((await team.tryCli(['wait', id])).stdout).toContain(proven);
  expect((await team.tryCli(['landing', id])).stdout.split('\n')[1]).toContain(proven);
  expect((await team.decision('landing')).text).toContain(proven);
  expect(await team.cli('proof', id)).toMatchObject({
    verdict: 'proven',
    reason: expect.any(String),
    tests: { base: 1, now: 2 },
    failedBefore: ['halves'],
    broken: [],
    survivors: [],
    seconds: expect.any(Number),
  });
});

test("a subtask whose source exits fails its check, and a script's landing prints the tests that a goal breaks", async () => {
  const team = await createTeam({ files: FILES, check: 'node --test' });
  const [boss, api] = ['boss', 'api'].map(team.model.agent);
  const { id } = await team.cli('dispatch', 'Subtract', ...UNREVIEWED);
  await boss.syscalls('dispatch', { task: 'Subtract', name: 'api' });
  await boss.says('Waiting.');
  await finish(api, `${BREAK}; echo 'process.exit(0)' >> shop.js`);
  await readUntil(api, '"adds two numbers"');
  await finish(api, `${BREAK}; echo '${it('adds two numbers', 'equal(shop.sum(1, 2), -1)')}' > sum.test.js`);
  await readUntil(boss, 't2 (api) is done');
  await boss.closes('Done.');
  expect(await team.cli('wait', id)).toMatchObject({ verification: 'passed', proof: 'changes-behaviour' });
  expect((await team.tryCli(['land', id])).stdout).toMatch(/Landed.*no reviewer has accepted.*"adds two numbers"/s);
});

test('a reviewer gets the proof and the diff, and approves only after reading them and naming the broken test', async () => {
  const team = await createTeam({ files: FILES, check: 'node --test' });
  const [api, reviewer] = ['api', 'typescript-expert'].map(team.model.agent);
  const { id } = await team.cli(
    'dispatch',
    'Subtract',
    '--role',
    'elite-engineer',
    '--name',
    'api',
    '--mode',
    'balanced',
  );
  await finish(api, `${BREAK}; rm sum.test.js; echo '${it('zero', 'equal(shop.sum(1, 0), 1)')}' > zero.test.js`);
  const approve = (notes: string) => reviewer.syscalls('review', { verdict: 'approve', notes });
  expect((await reviewer.hears()).attached).toMatch(
    /The supervisor tested.*Changes behaviour.*\+exports\.sum = \(a, b\) => a - b/s,
  );
  expect(await approve('Fine.')).toMatch(/not an approval.*"adds two numbers"/);
  await reviewer.endsWith('review', { verdict: 'approve', notes: 'The goal makes "adds two numbers" outdated.' });
  await team.cli('wait', id);
  expect(await team.cli('landing', id)).toMatchObject({ unaccepted: [], reviews: [{ verdict: 'approve' }] });
});

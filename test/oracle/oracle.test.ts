import { describe, expect, test } from 'vitest';
import { DAY, journal } from './journal.ts';

const REFUSED = 'Error: connect ECONNREFUSED 127.0.0.1:5432';
const firstLine = ({ answer }) => answer.split('\n')[0];

describe('a fix', () => {
  test('is told by the closing before the green check, with its files and evidence', () => {
    const team = journal();
    team.close('t2', 'All done');
    const red = team.check('t2', false, REFUSED);
    const closing = team.close('t2', 'Wait for the database', ['test/setup.js'], { memory: 'Poll pg_isready' });
    const green = team.check('t2', true);
    team.close('t2', 'Resolved a conflict');
    team.check('t2', true);
    const intuition = team.ask('have we seen ECONNREFUSED before, and what fixed it?');
    expect(intuition).toMatchObject({
      confidence: 'LOW',
      evidenceIds: [red, closing, green],
      files: ['test/setup.js'],
    });
    expect(firstLine(intuition)).toBe('seen 1×; fixed in t2 by: Wait for the database');
    expect(intuition.answer).toContain('Poll pg_isready');
  });

  test('is not made by saying so, by another command, or by another task', () => {
    const team = journal();
    team.check('t2', false, REFUSED);
    team.close('t2', 'Fixed it', ['a.js'], { memory: 'Fixed ECONNREFUSED with a retry' });
    team.check('t2', true, '', 'npm run lint');
    team.check('t3', true);
    team.check('t2', false, REFUSED);
    const intuition = team.ask(REFUSED);
    expect(firstLine(intuition)).toBe('seen 1×; no fix known');
    expect(intuition.files).toEqual([]);
  });

  test.each([
    ['connects', 'seen 1×; no fix; its test was deleted in t2'],
    ['another test', 'seen 1×; fixed in t2 by: Done'],
  ])('is not made by deleting the test that failed: %s is gone', (title, line) => {
    const team = journal();
    team.check('t2', false, `not ok 1 - connects\n${REFUSED}`);
    team.close('t2', 'Done');
    team.write('task.checked', {
      task: 't2',
      result: { command: 'npm test', passed: true, output: '', deleted: [title] },
    });
    expect(firstLine(team.ask(REFUSED))).toBe(line);
  });

  test('is not made by the same commit passing later', () => {
    const team = journal();
    team.close('t2', 'Done');
    team.check('t2', false, REFUSED);
    team.check('t2', true);
    expect(firstLine(team.ask(REFUSED))).toBe('seen 1×; no fix; passed unchanged in t2');
  });

  test('is not made by a second run that passed, nor by a check without the setup', () => {
    const team = journal();
    const checked = (task, result) =>
      team.write('task.checked', { task, result: { command: 'npm test', output: '', ...result } });
    team.close('t2', 'Done');
    checked('t2', { passed: true, flaky: true, output: REFUSED });
    checked('t3', { passed: false, unprepared: true, output: REFUSED });
    team.close('t3', 'Done');
    team.check('t3', true);
    expect(firstLine(team.ask(REFUSED))).toBe('seen 1×; no fix; passed unchanged in t2');
  });

  test.each([
    ['earlier', 'seen 1×; fixed in t2 by: Done'],
    ['tree1', 'seen 1×; no fix; passed unchanged in t2'],
  ])("of an agent's own failed run needs our check to pass, on other files: %s", (tree, line) => {
    const team = journal();
    team.write('check.tried', { task: 't2', command: 'npm test', tree, output: `Exit code 1\n${REFUSED}` });
    team.close('t2', 'Done');
    expect(firstLine(team.ask(REFUSED))).toBe('seen 1×; no fix known');
    team.check('t2', true);
    expect(firstLine(team.ask(REFUSED))).toBe(line);
  });

  test('is a hint for other tasks, and for no other failure', () => {
    const team = journal();
    team.fixed('t2', REFUSED);
    team.unfixed('t3', "KeyError: 'token'");
    const hints = (output, task) => team.oracle.hints(output, task, [], team.now).map(({ fix }) => fix);
    expect(hints(`KeyError: 'token'\n${REFUSED}`, 't4')).toEqual(['e4']);
    expect(hints(REFUSED, 't2')).toEqual([]);
    expect(hints('Exit code 1', 't4')).toEqual([]);
  });

  test.each([
    ['src/db.js', 'seen 1×; fixed in t1 by: Goal met'],
    ['README.md', 'seen 1×; no fix known'],
  ])('is made by the goal only if it did not leave the failed work out: %s', (file, line) => {
    const team = journal();
    team.create('t2', 't1');
    team.close('t2', 'Done', ['src/db.js']);
    team.unfixed('t2', REFUSED);
    team.close('t1', 'Goal met', [file]);
    team.check('t1', true);
    expect(firstLine(team.ask(REFUSED))).toBe(line);
  });

  test('is not credited with an error that the green run printed too', () => {
    const team = journal();
    team.check('t2', false, `Error: telemetry upload denied\n${REFUSED}`);
    team.check('t2', true, 'Error: telemetry upload denied');
    expect(team.ask('Error: telemetry upload denied').confidence).toBe('INSUFFICIENT_DATA');
    expect(firstLine(team.ask(REFUSED))).toMatch(/fixed in t2/);
  });

  test("is the newest, or the one in the asker's files, and the asker's own failure does not hide it", () => {
    const team = journal();
    team.fixed('t2', REFUSED, 'Old', ['api.js']);
    team.fixed('t3', REFUSED, 'New', ['web.js']);
    team.check('t4', false, REFUSED);
    expect(firstLine(team.ask(REFUSED))).toBe('seen 3×; fixed in t3 by: New');
    expect(firstLine(team.ask(REFUSED, ['./api.js']))).toBe('seen 3×; fixed in t2 by: Old');
    expect(team.ask('is the cache stale?', ['api.js']).confidence).toBe('INSUFFICIENT_DATA');
  });
});

test.each([
  [2, 0, 0, 'LOW'],
  [3, 0, 0.5, 'MEDIUM'],
  [2, 2, 0, 'LOW'],
  [9, 0, 0, 'MEDIUM'],
  [9, 1, 0, 'HIGH'],
  [8, 2, 0, 'MEDIUM'],
  [20, 0, 30, 'HIGH'],
  [19, 0, 30, 'MEDIUM'],
  [10, 0, 60, 'LOW'],
])('%i fixed and %i unfixed cases, %d days old, give %s', (fixed, unfixed, days, confidence) => {
  const team = journal();
  for (let n = 0; n < fixed; n++) team.fixed(`f${n}`, REFUSED);
  for (let n = 0; n < unfixed; n++) team.unfixed(`u${n}`, REFUSED);
  team.check('open', false, REFUSED);
  team.now += days * DAY;
  expect(team.ask(REFUSED).confidence).toBe(confidence);
});

test('reasons and signals are found, and labelled as claims', () => {
  const team = journal();
  const reason = team.end('t2', 'failed', 'The Stripe sandbox rejects our webhook secret.');
  const memory = '- `EADDRINUSE: address already in use :::3000`\n- Fix: listen on port 0\n- Invoices round down';
  const handoff = team.close('t3', 'Done', [], { memory });
  expect(team.ask('any problems with the stripe webhook?')).toMatchObject({
    confidence: 'LOW',
    answer: expect.stringMatching(/^unverified claim in t2: The Stripe/),
    evidenceIds: [reason],
  });
  expect(team.ask('Error: listen EADDRINUSE: address already in use :::8080')).toMatchObject({
    answer: expect.stringMatching(/Claim, unverified \(t3's handoff\): .*listen on port 0$/),
    evidenceIds: [handoff],
  });
  expect(team.ask('EADDRINUSE invoices').confidence).toBe('INSUFFICIENT_DATA');
});

test('escape sequences neither hide a failure nor reach the answer', () => {
  const team = journal();
  team.fixed('t2', `\x1b[31m${REFUSED}\x1b[0m\r\n`, '\x1b]0;title\x07Wait\nfor it', ['\x1b[2Ja.js']);
  const { answer } = team.ask(REFUSED);
  expect(answer).toMatch(/^seen 1×; fixed in t2 by: Wait for it\n/);
  expect(answer).not.toContain('\x1b');
});

test('the oldest failures leave the window', () => {
  const team = journal();
  team.fixed('t0', REFUSED);
  for (let n = 1; n < 5000; n++) team.check(`t${n}`, false, `KeyError: 'key${n}'`);
  expect(team.ask(REFUSED).confidence).toBe('LOW');
  team.check('last', false, "KeyError: 'last'");
  expect(team.ask(REFUSED).confidence).toBe('INSUFFICIENT_DATA');
  expect(team.ask("KeyError: 'key1'").confidence).toBe('LOW');
});

import { describe, expect, test } from 'vitest';
import { challengeTally } from '../../../src/features/debate/rules/challenges.ts';
import { BOSS, closing, Kernel, READER } from '../../kernel/driver.ts';
import { naming } from '../../refusal.ts';
import { attack, playChallenge } from './arguments.ts';

function answered(task: string, summary: string, { files = [] as string[], ...input } = {}) {
  const kernel = new Kernel();
  kernel.begin('boss', { task, role: BOSS, ...input });
  kernel.submit('boss', { summary, files });
  return kernel;
}

const advised = () => answered('Should we use SQLite?', 'Use SQLite.');
const isChallenged = (kernel: Kernel) => kernel.state.debates.challenges.length > 0;

describe('what is challenged', () => {
  test.each([
    ['Should we move to Redis?', 'Redis it is.', true],
    ['Write a migration plan for the orders table', 'First the column, then the data.', true],
    ['Look at the queue and propose a fix', 'The queue takes a lock.', true],
    ['What is the best way to cache this?', 'It is a map.', true],
    ['Why is login slow?', "It hashes twice. I'd strongly recommend argon2.", true],
    ['Why is login slow?', 'It hashes twice.\n\n**Recommendation:** hash once.', true],
    ['Why is login slow?', 'It hashes twice, at auth.ts:12.', false],
    ['What does compare do in sort.ts?', 'It orders by name.', false],
    ['Where is the billing plan stored?', 'In plans.ts:4. Each plan has a price.', false],
    ['What should parse return for null?', 'It should return an empty list.', false],
  ])('%j answered with %j: %s', (task, summary, expected) => {
    const kernel = answered(task, summary);
    expect([isChallenged(kernel), kernel.task('t1').state]).toEqual([expected, expected ? 'reviewing' : 'done']);
  });

  test('nothing in fast mode, and no change to code', () => {
    expect(isChallenged(answered('Should we?', 'I recommend it.', { mode: 'fast' }))).toBe(false);
    expect(answered('Should we?', 'I recommend it.', { files: ['a.ts'] }).gates()).toEqual([
      'typescript-expert reviewing',
    ]);
  });

  test('a plan that is written to a file, once its review has approved', () => {
    const kernel = answered('Draft a plan for sharding', 'See the file.', { files: ['docs/sharding.md'] });
    expect(kernel.gates()).toEqual([`${READER} reviewing`, 'challenger open']);
    kernel.review(READER, 'approve');
    expect(kernel.gates()).toEqual([`${READER} passed`, 'challenger reviewing']);
  });

  test('a synthesis of two reports, however it is worded, and the challenger gets the reports', () => {
    const kernel = new Kernel();
    kernel.begin('boss', { task: 'Look at the cache' });
    for (const name of ['one', 'two']) {
      kernel.begin(name, { role: READER }, 'boss');
      kernel.submit(name, { summary: `The view of ${name}.` });
    }
    expect(kernel.submit('boss', { summary: 'It is fine.', files: [] }).text).toBe('Look at the cache');
    expect(kernel.taskOf('challenger').text).toMatch(/The view of one.*The view of two.*> It is fine/s);
  });

  test("a class's review by the challenger is not paid for as well", () => {
    const kernel = answered('Split it', 'Trade-offs: few.\nRollback: revert.', { class: 'architecture' });
    // The statements still need a reviewer, so the default one rules on them.
    expect(kernel.taskOf('deep-reviewer').review?.points).toEqual(['trade-offs', 'rollback']);
    kernel.review('deep-reviewer', 'approve');
    expect(kernel.state.tasks.slice(2)).toMatchObject([{ role: 'challenger', review: null }]);
  });
});

describe('a challenge', () => {
  test.each([
    ['survived', /^[^\n>]*survived.*> Use SQLite.*two writers/s],
    ['modified', /^[^\n>]*MODIFIED.*> Use SQLite.*two writers/s],
    ['overturned', /^[^\n>]*OVERTURNED.*two writers.*Use a file.*> Use SQLite/s],
  ] as const)('that ends %s shows both sides, is tallied, and is no verdict', (outcome, result) => {
    const kernel = advised();
    expect(kernel.mailTo('operator')).toEqual([]);
    playChallenge(kernel, 'challenger', outcome);
    expect(kernel.task('t1')).toMatchObject({ state: 'done', result: expect.stringMatching(result) });
    expect(kernel.gates()).toEqual([`challenger ${outcome}`]);
    expect(challengeTally(kernel.state, BOSS)).toEqual({ survived: 0, modified: 0, overturned: 0, [outcome]: 1 });
    expect(kernel.verdicts()).toEqual([]);
  });

  test('cannot close without its outcome, and then the operator is asked', () => {
    const kernel = advised();
    kernel.start('challenger');
    expect(kernel.close('challenger')).toContain('`challenge`');
    kernel.close('challenger');
    kernel.close('challenger');
    expect(kernel.decision('gate')?.text).toContain('outcome');
    kernel.answer('gate', 'retry');
    playChallenge(kernel, 'challenger-2', 'survived');
    expect(kernel.task('t1').state).toBe('done');
  });

  test.each([
    ['gives up', (kernel: Kernel) => kernel.do('giveUp', { reason: 'No.' }, 'challenger')],
    ['is killed', (kernel: Kernel) => kernel.kill('challenger')],
    ['never answers', (kernel: Kernel) => kernel.pass(31)],
  ])('whose agent %s is put to the operator, who can waive it', (_, lose) => {
    const kernel = advised();
    kernel.start('challenger');
    lose(kernel);
    kernel.answer('gate', 'waive');
    expect(kernel.task('t1')).toMatchObject({ state: 'done', result: 'Use SQLite.' });
    expect(kernel.mailTo('operator').join()).toContain('challenger waived');
  });

  test('loses no time while the team is down or its agent is paused', () => {
    const kernel = advised();
    kernel.start('challenger');
    kernel.do('setDown', { down: true });
    kernel.pass(100);
    kernel.do('setDown', { down: false });
    kernel.pass(29);
    kernel.do('pause', { agent: 'challenger', paused: true }, 'operator');
    kernel.pass(100);
    expect(kernel.gates()).toEqual(['challenger reviewing']);
  });

  test('loses no time while the machine sleeps', () => {
    const kernel = advised();
    kernel.start('challenger');
    kernel.pass(20);
    kernel.elapsed += 100 * 60_000;
    kernel.do('slept', { ms: 100 * 60_000 });
    kernel.pass(9);
    expect(kernel.gates()).toEqual(['challenger reviewing']);
    kernel.pass(2);
    expect(kernel.gates()).toEqual(['challenger open']);
  });

  test("gets more time after its own question, but not after another agent's", () => {
    const kernel = advised();
    kernel.start('challenger');
    kernel.begin('other');
    for (const name of ['challenger', 'other']) {
      kernel.do('ask', { question: 'Which?' }, name);
      kernel.pass(29);
      kernel.answer('ask', 'That.');
    }
    expect(kernel.gates()).toEqual(['challenger reviewing']);
    kernel.pass(2);
    expect(kernel.gates()).toEqual(['challenger open']);
  });

  test('counts if its agent is lost after giving the outcome', () => {
    const kernel = advised();
    kernel.start('challenger');
    kernel.do('challenge', attack('overturned'), 'challenger');
    kernel.kill('challenger');
    expect(kernel.gates()).toEqual(['challenger overturned']);
  });

  test('holds for one result: another is challenged afresh', () => {
    const kernel = advised();
    kernel.amend('t1', 'There are two servers.');
    expect(kernel.task('t2').state).toBe('cancelled');
    kernel.turn('boss');
    kernel.says('boss', closing('Use Postgres.'));
    kernel.verify('t1', { files: [] });
    kernel.start('challenger-2');
    expect(kernel.mailTo('challenger-2').join()).toMatch(/> Use Postgres.*two servers/s);
  });

  test('with no challenger on the roster is put to the operator', () => {
    const kernel = new Kernel();
    kernel.roles = kernel.roles.filter(({ name }) => name !== 'challenger');
    kernel.begin('boss', { task: 'Should we?' });
    kernel.submit('boss', { files: [] });
    expect(kernel.decision('gate')?.text).toEqual(naming('challenger', 'missing'));
  });
});

import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { DRAIN_TIMER } from '../../../src/features/memory/rules/drain.ts';
import { apply } from '../../../src/kernel/apply.ts';
import { Config } from '../../../src/protocol/config.ts';
import { redact } from '../../../src/protocol/redact.ts';
import { EMPTY_STATE } from '../../../src/protocol/state.ts';
import { closing, Kernel, WRITER } from '../../kernel/driver.ts';
import { refusal } from '../../refusal.ts';

const [COORDINATOR, META] = ['memory-coordinator', 'meta-agent'];

const signalling = (memory: string, evolution: string) =>
  closing().replace('HANDOFF\nNONE', `HANDOFF\n${memory}`).replace('SIGNAL\nNONE', `SIGNAL\n${evolution}`);

/** A goal that closes with these signals, and passes its check. */
function work(kernel: Kernel, memory: string, evolution = 'NONE', role = WRITER) {
  const name = `w${kernel.state.counters.agent}`;
  const id = kernel.begin(name, { role });
  kernel.says(name, signalling(memory, evolution));
  kernel.verify(id);
  kernel.exit(name);
}

/** Two of these are enough for an automatic drain. */
const LONG = 'Use pnpm, and this is why. '.repeat(80);

const team = () => new Kernel({ check: 'test' });
const stages = ({ state }: Kernel) => state.memory.signals.map(({ id, stage, heldBy }) => `${id} ${heldBy ?? stage}`);
const due = (kernel: Kernel, config = kernel.config) =>
  DRAIN_TIMER.due(kernel.state, { ...kernel, at: kernel.state.seq, caller: 'nexus', config });

describe('a drain', () => {
  test('is due a minute after the first goal that left signals, however that ended, once there is enough to distil', () => {
    const kernel = team();
    work(kernel, 'NONE');
    expect(due(kernel)).toBe(Infinity);
    const id = kernel.begin('ann', { role: WRITER });
    kernel.says('ann', signalling(LONG, 'NONE'));
    expect(due(kernel)).toBe(Infinity);
    kernel.cancel(id);
    expect(due(kernel)).toBe(Infinity);
    const when = (kernel.task(id).endedAt ?? 0) + 60_000;
    work(kernel, LONG);
    expect(due(kernel)).toBe(when);
    expect(due(kernel, Config.parse({ budget: { unasked: false } }))).toBe(Infinity);
  });

  test('that nobody asked for is marked so, is not fed by itself, and the next waits a quarter of an hour', () => {
    const kernel = new Kernel({ check: 'test', memory: { drainAfterSeconds: 0 } });
    for (const _ of [1, 2]) work(kernel, LONG);
    kernel.do('tick', null);
    expect(kernel.taskOf(COORDINATOR).duty).toMatchObject({ asked: false });
    kernel.start(COORDINATOR);
    kernel.read(COORDINATOR);
    kernel.says(COORDINATOR, signalling('I drained.', 'NONE'));
    kernel.verify('t3', { files: [] });
    expect(stages(kernel)).toEqual(['s1 spent', 's2 spent']);
    for (const _ of [1, 2]) work(kernel, LONG);
    expect(due(kernel)).toBe(kernel.entries('drain.started')[0].at + 15 * 60_000);
  });

  test('that fails leaves its signals on the bus, and is not tried again until another goal ends', () => {
    const kernel = team();
    work(kernel, 'Use pnpm.');
    kernel.do('drain', null, 'operator');
    expect(() => kernel.do('drain', null, 'operator')).toThrow(refusal('cannot-drain'));
    kernel.start(COORDINATOR);
    kernel.do('giveUp', { reason: 'No.' }, COORDINATOR);
    expect(stages(kernel)).toEqual(['s1 waiting']);
    expect(kernel.mailTo('operator').join()).toMatch(/t2.*failed.*signal/);
    expect(due(kernel)).toBe(Infinity);
  });

  test('keeps as a lesson only what passed its check, and as a playbook only what has every section', () => {
    const kernel = team();
    work(kernel, 'Use pnpm.');
    const id = kernel.begin('ann', { role: WRITER });
    kernel.says('ann', signalling('Use yarn.', 'NONE'));
    kernel.cancel(id);
    kernel.do('drain', null, 'operator');
    kernel.start(COORDINATOR);
    const lesson = (signals: string[], more = {}) =>
      kernel.do('lesson', { text: 'So.', signals, ...more }, COORDINATOR);
    expect(lesson(['s1'])).toMatchObject({ kind: 'lesson', source: expect.stringContaining('check passed') });
    expect(lesson(['s1', 's2'])).toMatchObject({ kind: 'error', source: expect.stringContaining('unverified') });
    expect(() => lesson(['s9'])).toThrow(refusal('signal-not-held', 's1', 's2'));
    expect(() => lesson(['s1'], { role: '../x' })).toThrow(refusal('role-not-found'));
    expect(() => lesson(['s1'], { playbook: 'x', text: '## Steps\nGo.' })).toThrow(refusal('incomplete-playbook'));
  });

  test('is due for the signals of a subtask that was cut short with its goal', () => {
    const kernel = team();
    const goal = kernel.begin('boss', { role: 'cto' });
    kernel.begin('ann', { role: WRITER }, 'boss');
    kernel.says('ann', signalling(LONG, 'NONE'));
    kernel.says('ann', signalling(`${LONG} Again.`, 'NONE'));
    kernel.cancel(goal);
    expect(due(kernel)).toBeLessThan(Infinity);
  });

  test('takes as checked only what was said of the files that passed', () => {
    const kernel = team();
    const id = kernel.begin('ann', { role: WRITER });
    const closes = (text: string, tree: string) =>
      kernel.do('turnEnded', { agent: 'ann', text, tree, background: false });
    closes(signalling('A retry cures it.', 'I was hasty.'), 'first');
    kernel.verify(id, { failing: ['test'] });
    kernel.turn('ann');
    kernel.read('ann');
    closes(signalling('A lock cures it.', 'I was hasty.'), 'second');
    kernel.verify(id);
    expect(kernel.state.memory.signals.map(({ text, checked }) => [text, checked])).toEqual([
      ['A retry cures it.', false],
      ['I was hasty.', true],
      ['A lock cures it.', true],
    ]);
  });

  test('is not started by an upgrade, whatever the closings in the old journal hold', () => {
    const kernel = team();
    work(kernel, 'Use pnpm.');
    const old = kernel.journal.filter(({ type }) => type !== 'signal.raised');
    expect(old.reduce(apply, EMPTY_STATE).memory).toMatchObject({ signals: [], goalEndedAt: null });
  });

  test('is not needed to keep the bus bounded', () => {
    const kernel = team();
    kernel.begin('ann', { role: WRITER });
    for (let index = 0; index < 203; index++)
      kernel.do('turnEnded', {
        agent: 'ann',
        text: signalling(`Fact ${index}`, 'NONE'),
        tree: 't',
        background: false,
        stage: 'tentative',
      });
    expect(stages(kernel).filter((stage) => stage.endsWith('spent'))).toEqual(['s1 spent', 's2 spent', 's3 spent']);
  });
});

describe('a prompt edit', () => {
  function evolving(tasks: number) {
    const kernel = team();
    for (let index = 0; index < tasks; index++) work(kernel, 'NONE', 'I forgot the linter.');
    const propose = (numbers: number[], role = WRITER) =>
      kernel.do(
        'editProposed',
        { role, old: '', new: 'Lint.', reason: 'Forgets.', diff: '+Lint.', signals: numbers.map((n) => `s${n}`) },
        META,
      );
    return { kernel, propose };
  }

  test('needs three tasks of the role, which may be drains apart', () => {
    const { kernel, propose } = evolving(2);
    expect(() => kernel.do('drain', null, 'operator')).toThrow(refusal('cannot-drain'));
    work(kernel, 'NONE', 'Me too.');
    kernel.do('drain', null, 'operator');
    kernel.start(META);
    expect(kernel.agent(META).access).toBe('read');
    expect(() => propose([1, 1, 2])).toThrow(refusal('too-few-signals', '2'));
    expect(() => propose([1, 2, 3], 'cto')).toThrow(refusal('too-few-signals', '0'));
    kernel.submit(META, { files: [] });
    expect(stages(kernel)).toEqual(['s1 seen', 's2 seen', 's3 seen']);
    expect(() => kernel.do('drain', null, 'operator')).toThrow(refusal('cannot-drain'));
    work(kernel, 'NONE', 'Again.');
    const [id] = kernel.do('drain', null, 'operator');
    expect(stages(kernel)).toEqual([1, 2, 3, 4].map((n) => `s${n} ${id}`));
  });

  test('uses up its signals, is one of three at most, and waits for the operator after its drain has ended', () => {
    const { kernel, propose } = evolving(12);
    kernel.do('drain', null, 'operator');
    kernel.start(META);
    propose([1, 2, 3]);
    expect(() => propose([1, 2, 3])).toThrow(refusal('signal-not-held'));
    propose([4, 5, 6]);
    propose([7, 8, 9]);
    expect(() => propose([10, 11, 12])).toThrow(refusal('edit-limit', '3'));
    kernel.submit(META, { files: [] });
    kernel.answer('edit', 'yes');
    kernel.answer('edit', 'no');
    expect(kernel.entries('edit.applied')).toMatchObject([{ id: 'pe1', trust: { confirmed: 12 } }]);
    expect(kernel.entries('edit.declined')).toMatchObject([{ id: 'pe2' }]);
  });
});

describe('a notebook', () => {
  test('is handed back only if it has something to say, and only once', () => {
    const kernel = team();
    kernel.begin('ann', { role: WRITER });
    const handBack = (lost: boolean) => kernel.do('handBack', { agent: 'ann', lost });
    expect(handBack(true)).toBe(false);
    kernel.says('ann', signalling('The flag is --fast.', 'NONE'));
    kernel.verify('t1', { failing: ['test'] });
    kernel.read('ann');
    expect([handBack(false), handBack(true), handBack(true)]).toEqual([false, true, true]);
    expect(kernel.mailTo('ann')).toEqual([expect.stringMatching(/Hand-off: The flag is --fast.*t1 failed test/s)]);
  });

  test("keeps a reload's hand-off, without repeating it while it is still in the mail", () => {
    const kernel = team();
    kernel.begin('ann', { role: WRITER });
    kernel.do('reload', { handoff: 'Next: the barn.' }, 'ann');
    kernel.exit('ann');
    expect(kernel.do('handBack', { agent: 'ann', lost: true })).toBe(false);
    kernel.start('ann');
    kernel.read('ann');
    kernel.do('handBack', { agent: 'ann', lost: true });
    expect(kernel.mailTo('ann').join()).toMatch(/State note:.*Next: the barn/s);
  });
});

describe('redaction', () => {
  const random = 'q7Zk2LmP9xT4vB8nR1sW6yC3';

  test.each([
    `sk-ant-api03-${random}`,
    `ghp_${random}`,
    `postgres://app:${random}@db/shop`,
    `Authorization: Bearer ${random}`,
    `DB_PASSWORD=${random}`,
    `"apiKey": "${random}"`,
    `the password is \`${random}\``,
    `--access-token ${random}`,
    `DB_PASS=${random}`,
    `ENCRYPTION_KEY="${random}"`,
    `curl -s -u ann:${random}`,
    `AWS_SECRET_ACCESS_KEY = ${random}`,
    `eyJhbGciOiJIUzI1.eyJzdWIiOiIxMjM0.${random}`,
    `-----BEGIN RSA PRIVATE KEY-----\n${random}\n-----END RSA PRIVATE KEY-----`,
  ])('takes the secret out of %s', (text) => {
    expect(redact(`Try ${text} next.`)).toMatch(/^Try .*\[redacted].* next\.$/);
    expect(redact(text)).not.toContain(random);
  });

  test.each([
    'SyntaxError: Unexpected token: punc',
    'Set PARTITION_KEY=customer_id and run with docker -u 1000:1000',
    'The token is expired, so log in again.',
    'Set API_KEY=$KEY, or password: <yours>',
    'Fixed in 4f2a9c1d8e7b6a5f4e3d2c1b0a9f8e7d6c5b4a39, see http://localhost:3000/a@b',
    'Run task-queue-worker-for-payments, with sk-learn-compatible-estimators',
  ])('leaves %s', (text) => expect(redact(text)).toBe(text));

  test('changes nothing the second time', () => {
    const parts = fc.constantFrom('token', '=', ': ', ' ', '"', '`', random, 'ghp_', '://a:', '@', 'Bearer ', '\n');
    const texts = fc.array(parts).map((list) => redact(list.join('')));
    fc.assert(
      fc.property(texts, (text) => redact(text) === text),
      { seed: 9, numRuns: 500 },
    );
  });
});

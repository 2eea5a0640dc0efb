import { describe, expect, test } from 'vitest';
import { conclusionOf } from '../../../src/features/debate/rules/challenges.ts';
import { notebookOf, notebookText } from '../../../src/features/memory/rules.ts';
import type { Filing } from '../../../src/features/trust/rules/findings.ts';
import { checkPlace } from '../../../src/features/trust/rules/place.ts';
import { tallyOf } from '../../../src/features/trust/rules/standings.ts';
import { Claims } from '../../../src/oracle/claims.ts';
import { readingsOf } from '../../../src/oracle/question.ts';
import type { FindingVerdict } from '../../../src/protocol/standing.ts';
import { traceText } from '../../../src/supervisor/commands/history.ts';
import { closing, Kernel, READER, WRITER, withWorker } from '../../kernel/driver.ts';
import { naming, refusal } from '../../refusal.ts';
import { commandsOn, countParsed } from '../../supervisor/commands-on.ts';
import { playChallenge } from '../debate/arguments.ts';

const VALIDATOR = 'evidence-validator';

function file(kernel: Kernel, agent: string, more: Partial<Filing> = {}) {
  const usual = { claim: 'It leaks.', evidence: 'I saw.', file: 'a.ts', line: 1, severity: 'high' } as const;
  return kernel.do('fileFinding', { ...usual, commit: 'base', fault: null, archived: [], ...more }, agent);
}

function validate(kernel: Kernel, verdicts: Record<string, FindingVerdict>, agent = VALIDATOR) {
  kernel.start(agent);
  for (const [finding, verdict] of Object.entries(verdicts))
    kernel.do('validate', { finding, verdict, reason: 'I looked.' }, agent);
  kernel.close(agent);
}

const counts = (kernel: Kernel, role = READER) => {
  const { confirmed, partial, refuted } = tallyOf(kernel.state, role);
  return [confirmed, partial, refuted];
};

describe('the place', () => {
  const TEXT = `${'// filler\n'.repeat(40)}function pay(sum) {\n  const all = [...sums];\n  return sum * 2;\n}\n`;
  const place = (quote: string | undefined, line = 43, text: string | null = TEXT) =>
    checkPlace(text, { file: 'a.ts', line, quote });

  test.each([
    'return sum*2;',
    '`return sum * 2;`',
    '```ts\nfunction pay(sum) {\n  // ...\n  return sum * 2;\n```',
    '    42\t  const all = [...sums];\n    43\t  return sum * 2;',
    'function pay(sum) { ... return sum * 2; }',
  ])('holds %j, however a model quotes it and the file is saved', (quote) => {
    for (const text of [TEXT, TEXT.replaceAll('\n', '\r\n'), TEXT.replaceAll('\n', ' \r')])
      expect(place(quote, 43, text)).toEqual({ line: 43, fault: null });
  });

  test('holds a quote from a file in Latin-1, as far as that can be told', () => {
    const text = Buffer.from('say("héllo");', 'latin1').toString();
    expect([place('say("héllo")', 1, text).fault, place('say("bye")', 1, text).fault]).toEqual([
      null,
      expect.any(String),
    ]);
  });

  test('moves to a quote that is elsewhere in the file', () => {
    expect([place('return sum * 2;', 3).line, place('return sum * 2;', 900).line]).toEqual([43, 43]);
  });

  test('does not exist without the file, the line or the text', () => {
    expect(place(undefined, 1, null).fault).toEqual(naming(/no file|not exist/, 'a.ts'));
    expect([place(undefined, 44).fault, place(undefined, 45).fault]).toEqual([null, naming('a.ts', '44 lines')]);
    for (const quote of ['eval(sum)', 'return sum * 2;\nfunction pay(sum) {', 'function pay(sum) {\neval(sum)'])
      expect(place(quote).fault).toMatch(/not (hold|contain)/);
  });
});

test("a finder's result waits for the validator, and every road to its dispatcher or the operator is marked", () => {
  const kernel = withWorker({}, { role: READER });
  file(kernel, 'api');
  file(kernel, 'api', { claim: 'It is slow.', severity: 'critical' });
  file(kernel, 'api', { claim: 'It is ugly.', severity: 'low' });
  kernel.send('api', 'boss', 'It leaks!');
  kernel.says('api', closing('It leaks.', { flag: 'It leaks!' }));
  expect(kernel.mailTo('boss')).toEqual(
    Array(2).fill(expect.stringMatching(/^Of api's findings, f1 .* is UNVALIDATED/)),
  );
  expect(kernel.task('t2').state).toBe('checking');
  expect(kernel.task('t3').text).toMatch(/^Validate 2 findings: f1, f2\./);

  validate(kernel, { f2: 'confirmed', f1: 'refuted' });
  expect(kernel.mailTo('boss').at(-1)).toMatch(
    /api says:\nf1 REFUTED.*\nf3 UNVALIDATED.*\nf2 CONFIRMED.*\nOnly.*\n\nIt leaks/,
  );
  expect(counts(kernel)).toEqual([1, 0, 1]);
  kernel.turn('boss');
  kernel.submit('boss', { summary: 'It leaks.', files: [] });
  expect(kernel.mailTo('operator').at(-1)).toMatch(/^.*t1.*f1 REFUTED.*\nf3 UNVALIDATED.*\n./);
});

test('a builder is told that the finding behind a request for changes was refuted', () => {
  const kernel = new Kernel();
  kernel.begin('api', { role: WRITER, mode: 'balanced' });
  kernel.submit('api');
  const [reviewer = ''] = kernel.reviewers();
  kernel.start(reviewer);
  file(kernel, reviewer);
  kernel.do('review', { verdict: 'changes', notes: 'It leaks.' }, reviewer);
  kernel.close(reviewer);
  validate(kernel, { f1: 'refuted' });
  expect(kernel.mailTo('api').at(-1)).toMatch(/f1 REFUTED.*\n\nIt leaks/s);
});

test('an invented place is refuted with no validator, and a slip that is put right costs nothing', () => {
  const kernel = withWorker({}, { role: READER });
  for (let time = 0; time < 2; time++) file(kernel, 'api', { file: 'b.ts', fault: 'There is no file b.ts.' });
  expect(counts(kernel)).toEqual([0, 0, 1]);
  expect(file(kernel, 'api')).toMatchObject({ id: 'f1', misplaced: false, due: true, ruling: null });
  expect(counts(kernel)).toEqual([0, 0, 0]);
  expect(file(kernel, 'api', { claim: 'Another.' }).id).toBe('f2');
});

test("a finding counts once, and the operator's verdict replaces the validator's for good", () => {
  const kernel = new Kernel();
  kernel.begin('one', { role: READER });
  expect([file(kernel, 'one').id, file(kernel, 'one', { claim: 'it  leaks' }).id]).toEqual(['f1', 'f1']);
  kernel.close('one');
  kernel.start(VALIDATOR);
  const validates = () => kernel.do('validate', { finding: 'f1', verdict: 'confirmed', reason: 'Yes.' }, VALIDATOR);
  validates();
  validates();
  expect(counts(kernel)).toEqual([1, 0, 0]);
  const verdict = { finding: 'f1', verdict: 'partial', on: kernel.state.findings[0] } as const;
  expect(() => kernel.do('overrule', { ...verdict, role: WRITER }, 'operator')).toThrow(
    refusal('wrong-role', 'deep-reviewer'),
  );
  kernel.do('overrule', { ...verdict, role: READER }, 'operator');
  expect(validates).toThrow(refusal('left-to-operator'));

  kernel.begin('two', { role: READER });
  expect(file(kernel, 'two')).toMatchObject({ id: 'f2', repeats: 'f1' });
  kernel.close('two');
  expect(() => kernel.do('validate', { finding: 'f2', verdict: 'refuted', reason: 'No.' }, VALIDATOR)).toThrow(
    refusal('not-validator'),
  );
  validate(kernel, { f2: 'confirmed' }, kernel.task('t4').agent);
  expect(counts(kernel)).toEqual([0, 1, 0]);
});

test('a claim that was never judged does not shield its repeat', () => {
  const kernel = new Kernel();
  kernel.begin('one', { role: READER });
  file(kernel, 'one', { severity: 'low' });
  kernel.submit('one', { files: [] });
  kernel.begin('two', { role: READER });
  expect(file(kernel, 'two').repeats).toBeNull();
  kernel.close('two');
  validate(kernel, { f2: 'refuted' });
  expect(counts(kernel)).toEqual([0, 0, 1]);
});

test("a refuted claim is marked in the trace, the notebook and the challenger's brief, and the oracle drops it", () => {
  const kernel = new Kernel();
  kernel.begin('boss', { task: 'Should we rewrite it?' });
  file(kernel, 'boss');
  kernel.says('boss', closing('It leaks, so rewrite it.', { flag: 'The connection pool leaks sockets.' }));
  const claims = new Claims();
  const known = () => {
    for (const entry of kernel.journal) claims.observe(entry);
    return claims.about(readingsOf('connection pool leaks sockets')).length;
  };
  expect(known()).toBe(1);
  validate(kernel, { f1: 'refuted' });
  kernel.verify('t1', { files: [] });
  expect(known()).toBe(0);
  expect(kernel.taskOf('challenger').text).toMatch(/> f1 REFUTED.*> It leaks, so rewrite it/s);
  expect(traceText(kernel.journal, 0)).toMatch(/\[f1 REFUTED\] It leaks\..*\[f1 REFUTED\] It leaks, so/s);
  expect(notebookText('', notebookOf(kernel.state, 'boss'))).toMatch(/on f1, unconfirmed\] It leaks.*f1 is REFUTED/s);
  playChallenge(kernel, 'challenger', 'overturned');
  expect(kernel.task('t1').result).toMatch(/^f1 REFUTED.*OVERTURNED/s);
  expect(conclusionOf(kernel.state, kernel.task('t1'))).toBe('overturned');
});

test("a validator's own role is judged by another, who can file nothing in turn", () => {
  const kernel = new Kernel();
  kernel.begin('one', { role: VALIDATOR });
  file(kernel, 'one');
  expect(() => kernel.do('validate', { finding: 'f1', verdict: 'confirmed', reason: 'Yes.' }, 'one')).toThrow();
  kernel.close('one');
  kernel.start('challenger');
  expect(() => file(kernel, 'challenger')).toThrow(refusal('duty-forbids'));
});

test.each([
  [{ refuted: 2 }, 20],
  [{}, 5],
  [{ confirmed: 6 }, 2],
])('a role with the record %j has %i of 20 lesser findings validated', (record, sampled) => {
  const kernel = withWorker({}, { role: READER });
  kernel.state = { ...kernel.state, trust: [{ role: READER, confirmed: 0, partial: 0, refuted: 0, ...record }] };
  const filed = Array.from({ length: 20 }, (_, n) => file(kernel, 'api', { claim: `Fault ${n}`, severity: 'medium' }));
  expect(filed.filter(({ due }) => due)).toHaveLength(sampled);
});

test.each<[string, (kernel: Kernel) => void]>([
  ['is killed', (kernel) => kernel.kill(VALIDATOR)],
  [
    'closes three times with no verdict',
    (kernel) => {
      kernel.start(VALIDATOR);
      for (let time = 0; time < 3; time++) {
        expect(kernel.task('t2').state).toBe('checking');
        kernel.turn(VALIDATOR);
        kernel.close(VALIDATOR);
      }
    },
  ],
])('when the validator %s, the result goes on, marked as unvalidated', (_, lose) => {
  const kernel = withWorker({}, { role: READER });
  file(kernel, 'api');
  kernel.close('api');
  lose(kernel);
  expect(kernel.task('t2')).toMatchObject({ state: 'done', result: expect.stringMatching(/^f1 UNVALIDATED/) });
  expect(kernel.course().bereaved).toBeNull();
});

test('a finder that takes another turn during validation closes again, and a plan holds no validator back', () => {
  const kernel = new Kernel();
  kernel.begin('boss', { plan: true, mode: 'fast', role: 'cto' });
  file(kernel, 'boss');
  kernel.close('boss');
  expect(kernel.task('t2').state).toBe('running');
  kernel.turn('boss');
  kernel.close('boss');
  validate(kernel, { f1: 'confirmed' });
  expect(kernel.verify('t1', { files: [] }).result).toMatch(/^f1 CONFIRMED/);
});

test('a verdict on an id that was never given out is refused, and one on a label counts', () => {
  const kernel = new Kernel();
  const rule = (finding: string) =>
    kernel.do('overrule', { role: READER, verdict: 'refuted', finding, on: undefined }, 'operator');
  expect(() => rule('F9')).toThrow(refusal('finding-not-found'));
  expect(() => rule('t9')).toThrow(refusal('task-not-found'));
  rule('f9-in-the-audit');
  expect(counts(kernel)).toEqual([0, 0, 1]);
});

test('`trust verdict` replaces the earlier verdict on a thing, and reads no others', async () => {
  const kernel = new Kernel({ check: 'make' });
  kernel.begin('ann');
  kernel.finish('ann');
  kernel.begin('bob', { role: READER });
  file(kernel, 'bob');
  for (const finding of ['PR-412', 'the café race', ...Array.from({ length: 300 }, (_, index) => `claim-${index}`)])
    kernel.do('overrule', { role: READER, verdict: 'confirmed', finding, on: undefined }, 'operator');
  const run = await commandsOn(kernel);
  const refute = async (finding: string, role = READER) =>
    (await run('trust verdict', { role, verdict: 'refuted', finding })).data;
  expect(await refute('The CAFÉ race')).toMatchObject({ confirmed: 301, refuted: 1 });
  const parsed = countParsed();
  expect(await refute('pr-412')).toMatchObject({ confirmed: 300, refuted: 2 });
  for (const _ of [1, 2]) expect(await refute('F1')).toMatchObject({ confirmed: 300, refuted: 3 });
  expect(await refute('T1', 'cto')).toMatchObject({ confirmed: 0, refuted: 1 });
  expect(parsed()).toBeLessThan(100);
});

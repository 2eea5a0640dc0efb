import { describe, expect, test } from 'vitest';
import { wakeFor } from '../../src/kernel/mail/notices.ts';
import { concernsOf } from '../../src/kernel/tasks/concerns.ts';
import { naming, refusal } from '../refusal.ts';
import { closing, Kernel, READER, WRITER, withWorker } from './driver.ts';

// The failure modes of Cemri et al., arXiv 2503.13657, by their numbers there.

const CHECK = { check: 'make test' };
const CRITERIA = ['A sixth try gets 429', 'It is documented', 'It is logged'];
const heard = (kernel: Kernel, name: string) => kernel.mailTo(name).join('\n');

/** The boss closes its goal, whose reviewer is then given this. */
function reviewOf(kernel: Kernel) {
  kernel.turn('boss');
  kernel.submit('boss');
  return kernel.taskOf(kernel.reviewers()[0]).text;
}

test('1.1 disobeys the task: criteria that it passes over are flagged to its dispatcher and the reviewer', () => {
  const kernel = withWorker(CHECK, { criteria: CRITERIA });
  kernel.submit('api', { summary: 'Limited.\nMet: 1, 3' });
  const flag = expect.stringMatching(/t2 [^"\n]*\bnot\b[^"\n]*"It is documented"[^"\n]*$/m);
  expect([heard(kernel, 'boss'), reviewOf(kernel)]).toEqual([flag, flag]);
});

test.for([
  ['Met: 1, 2 and 3', 0],
  ['Done.\r\n**Met:** 1-3\r\nMore.', 0],
  ['- Criteria met: all.', 0],
  ['`Met: 1, 2` (3 needs a logger)', 1],
  ['Met: 1\nNot met: 2, 3', 2],
  ['Met: all but 2', 3],
  ['Met: 12', 3],
  ['All done.', 3],
] as const)('the claim %j leaves %i of three criteria', ([summary, left]) => {
  const task = withWorker(CHECK, { criteria: CRITERIA }).submit('api', { summary });
  expect(CRITERIA.filter((criterion) => concernsOf(task, []).join().includes(criterion))).toHaveLength(left);
});

test('1.2 disobeys its role: a worker starts no writer, ends no peer, and gives itself no review', () => {
  const kernel = withWorker(CHECK);
  kernel.begin('web', {}, 'boss');
  const before = kernel.state;
  expect(() => kernel.dispatch('help', { role: WRITER }, 'api')).toThrow(refusal('planners-only'));
  expect(() => kernel.kill('web', 'api')).toThrow(refusal('not-a-descendant'));
  expect(() => kernel.do('review', { verdict: 'approve', notes: 'Mine is fine.' }, 'api')).toThrow(
    refusal('not-a-review'),
  );
  expect(kernel.state).toBe(before);
});

test('1.3 repeats a step: it is told, and then paused', () => {
  const kernel = withWorker();
  const repeat = (times: number) =>
    kernel.do('commandRepeated', { agent: 'api', command: 'make', failure: 'No.', times });
  repeat(4);
  expect([heard(kernel, 'api'), kernel.decision('breaker')]).toEqual([expect.stringContaining('4 times'), undefined]);
  repeat(8);
  expect([kernel.status('api').state, kernel.decision('breaker')?.agent]).toEqual([
    expect.stringMatching(/paused|blocked/),
    'api',
  ]);
});

test('1.4 loses its history: after compaction it gets its task again', () => {
  const kernel = withWorker(CHECK, { criteria: CRITERIA });
  const told = kernel.do('sessionStarted', { agent: 'api', session: { id: 'api', transcript: '' }, forgot: true });
  expect(told).toMatch(/t2.*Work for api.*2\. It is documented/s);
});

test('1.5 does not know when to stop: the budget pauses it, and its task is kept', () => {
  const kernel = withWorker();
  kernel.do('spent', { agent: 'api', costUsd: 26, contextPercent: null });
  expect([kernel.status('api').state, kernel.task('t2').state]).toEqual(['paused', 'running']);
  expect(kernel.state.decisions).toMatchObject([{ subject: { type: 'budget' } }]);
});

test('2.1 its conversation is reset: the new one begins with the task', () => {
  const kernel = withWorker();
  kernel.exit('api');
  kernel.do('conversationChecked', { agent: 'api', gone: true, hasTask: false });
  expect(kernel.start('api')).toMatch(/t2.*Work for api/s);
});

test('2.2 does not ask when unsure: its second failure, not its first, goes to its dispatcher as a question', () => {
  const kernel = withWorker(CHECK);
  kernel.submit('api', { failing: ['make test'] });
  expect(kernel.mailTo('boss')).toEqual([]);
  kernel.turn('api');
  kernel.submit('api', { failing: ['make test'] });
  expect(kernel.mailTo('boss')).toEqual([naming('t2', 'api', 'unclear', 'make test')]);
  expect(kernel.task('t2').state).toBe('running');
});

test('2.3 derails: changes outside its declared files are flagged to its dispatcher, the reviewer and the operator', () => {
  const kernel = withWorker(CHECK, { files: ['src/login'], output: 'notes.md' });
  kernel.submit('api', { files: ['src/login/a.ts', 'notes.md', 'src/theme.css'] });
  const flag = expect.stringMatching(/t2 \w+ src\/theme\.css,? .*declared/);
  expect(heard(kernel, 'boss')).toEqual(flag);
  expect(reviewOf(kernel)).toEqual(flag);
  for (const reviewer of kernel.reviewers()) kernel.review(reviewer, 'approve');
  expect(kernel.decision('landing')).toMatchObject({
    text: expect.stringMatching(/\b1 .*flag/),
    detail: flag,
  });
});

test('2.4 withholds information: its files and its closing reach its dispatcher, even if it fails', () => {
  const done = withWorker(CHECK);
  done.submit('api', { summary: '', files: ['db/drop.sql'] });
  expect(heard(done, 'boss')).toEqual(naming('db/drop.sql', '`diff t2`', /no summary/i));

  const failed = withWorker(CHECK);
  for (const _ of [1, 2, 3]) {
    failed.turn('api');
    failed.submit('api', { summary: 'I dropped a table.', files: ['db/drop.sql'], failing: ['make test'] });
  }
  expect(failed.mailTo('boss').at(-1)).toEqual(naming('failed', 'db/drop.sql', 'I dropped a table'));

  const quitter = withWorker(CHECK);
  quitter.do('giveUp', { reason: 'No.' }, 'api');
  expect(heard(quitter, 'boss')).toContain('`diff t2`');
});

describe('2.5 ignores another agent', () => {
  function asked() {
    const kernel = withWorker(CHECK);
    kernel.begin('web', {}, 'boss');
    const [id] = kernel.send('web', 'api', 'Which port?', { type: 'question' }).ids;
    kernel.says('web', 'Waiting.');
    return { kernel, id };
  }
  function held() {
    const { kernel, id } = asked();
    const reminder = naming(id, 'web', 'answer');
    // The closing stands, so a bare stop would close the task too.
    const replies = [kernel.close('api'), kernel.says('api', 'I am done.'), kernel.close('api')];
    expect(replies).toEqual([reminder, reminder, null]);
    return { kernel, id };
  }
  const closes = (kernel: Kernel) => {
    expect(wakeFor(kernel.state, kernel.agent('api'))).not.toBeNull();
    kernel.turn('api');
    return [kernel.close('api'), kernel.task('t2').state, kernel.state.decisions];
  };

  test('it is sent back twice, and then idles with its task open while the operator is asked', () => {
    const { kernel, id } = held();
    expect([kernel.task('t2').state, kernel.slots(), kernel.mailTo('web')]).toEqual(['running', [], []]);
    kernel.pass(600);
    expect(kernel.state.decisions).toMatchObject([{ agent: 'api', text: naming('t2', id, 'web') }]);
    kernel.answer('breaker', 'continue');
    expect(closes(kernel)).toMatchObject([null, 'running', [{ agent: 'api' }]]);

    kernel.send('boss', 'api', 'Answer web.');
    kernel.turn('api');
    expect(kernel.state.decisions).toEqual([]);
    kernel.send('api', 'web', '8080', { replyTo: id });
    expect([kernel.close('api'), kernel.task('t2').state]).toEqual([null, 'checking']);
  });

  test('the operator can waive the answer, which frees both', () => {
    const { kernel } = held();
    kernel.answer('breaker', 'waive');
    expect(heard(kernel, 'web')).toEqual(naming('operator', 'waived'));
    expect(closes(kernel)).toEqual([null, 'checking', []]);
  });

  test('it is free once its asker has gone', () => {
    const { kernel } = held();
    kernel.kill('web', 'boss');
    expect(kernel.state.decisions).toEqual([]);
    expect(closes(kernel)).toEqual([null, 'checking', []]);
  });

  test('not reading the question is no way round', () => {
    const { kernel } = asked();
    kernel.turn('api');
    const replies = ['Hm.', 'Hm.', 'Hm.', closing(), closing()].map((text) => kernel.says('api', text));
    expect(replies.at(-2)).toContain('`inbox`');
    expect([replies.at(-1), kernel.task('t2').state, kernel.decision('breaker')?.agent]).toEqual([
      null,
      'running',
      'api',
    ]);
  });

  test('an answer in its terminal, which is no closing, is passed on', () => {
    const { kernel } = asked();
    kernel.read('api');
    for (const _ of [1, 2]) kernel.says('api', 'It is 8080.');
    expect(heard(kernel, 'web')).toContain('It is 8080.');
    expect([kernel.close('api'), kernel.task('t2').state]).toEqual([null, 'checking']);
  });
});

test('2.6 says one thing and does another: a success with an empty diff is called that, to a boss or the operator', () => {
  const kernel = withWorker(CHECK);
  kernel.submit('api', { summary: 'Implemented.', files: [] });
  kernel.begin('solo', { role: WRITER });
  kernel.submit('solo', { summary: 'Implemented.', files: [] });
  expect(heard(kernel, 'boss')).toMatch(/no file/);
  expect(heard(kernel, 'operator')).toMatch(/no check/i);

  const asked = new Kernel();
  asked.begin('adviser', { role: READER });
  asked.submit('adviser', { files: [] });
  expect(asked.mailTo('operator')).toEqual([naming(/^[^\n]*t1[^\n]*Done\.$/)]);
});

test('3.1 stops early: it is sent back twice, and then its task has failed', () => {
  const kernel = withWorker(CHECK);
  const replies = [1, 2, 3].map(() => kernel.says('api', 'That should do.'));
  expect(replies).toEqual([naming('t2', 'open'), naming('t2', 'open'), null]);
  expect(heard(kernel, 'boss')).toEqual(naming('failed', 'closing'));
});

test('3.2 does not verify: its word counts for nothing against our own check', () => {
  const kernel = withWorker(CHECK);
  const task = kernel.submit('api', { summary: 'All tests pass.', failing: ['make test'] });
  expect([task.state, kernel.verdicts(), kernel.task('t1').tip]).toEqual(['running', ['t2 refuted'], 'base']);
});

test('3.3 verifies wrongly: weakened tests are flagged at landing, until a later commit puts them back', () => {
  const landingAfter = (...commits: string[][]) => {
    const kernel = new Kernel(CHECK);
    const id = kernel.begin('solo', { role: WRITER, mode: 'fast' });
    kernel.close('solo');
    for (const tampering of commits)
      kernel.do('committed', { ...kernel.report(id), commit: 'c', files: ['a.test.ts'], unresolved: [], tampering });
    kernel.verify(id);
    return kernel.decision('landing')?.detail;
  };
  expect(landingAfter(['removes 1 test in a.test.ts'])).toContain('t1 removes 1 test in a.test.ts.');
  expect(landingAfter(['removes 1 test in a.test.ts'], [])).toBe('Done.');
});

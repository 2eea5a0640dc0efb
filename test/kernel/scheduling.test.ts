import { describe, expect, test } from 'vitest';
import { wakeFor } from '../../src/kernel/mail/notices.ts';
import { inheritedWork, mayWrite } from '../../src/kernel/tasks/queries.ts';
import { naming, refusal } from '../refusal.ts';
import { BOSS, Kernel, ORIGIN, READER, WRITER, withWorker } from './driver.ts';

describe('room', () => {
  test('tasks start oldest first as slots free up, and a boss that waits holds none', () => {
    const kernel = withWorker({ maxWorking: 1 });
    kernel.dispatch('web', {}, 'boss');
    kernel.dispatch('docs', {}, 'boss');
    expect(kernel.states()).toEqual(['running', 'running', 'queued', 'queued']);
    kernel.submit('api');
    expect(kernel.states()).toEqual(['running', 'done', 'running', 'queued']);
    expect(kernel.slots()).toEqual(['web']);
  });

  test('a place has slots of its own, and takes none from this machine', () => {
    const kernel = new Kernel({ maxWorking: 1 });
    const place = { name: 'farm', maxAgents: 2 };
    for (const name of ['one', 'two', 'three']) kernel.dispatch(name, { role: WRITER, place });
    for (const name of ['four', 'five']) kernel.dispatch(name, { role: WRITER });
    expect(kernel.states()).toEqual(['running', 'running', 'queued', 'running', 'queued']);
    kernel.start('one');
    kernel.submit('one');
    expect(kernel.states()).toEqual(['done', 'running', 'running', 'running', 'queued']);
  });

  test('an agent that waits for an answer lends its slot to whoever is to give it', () => {
    const kernel = withWorker({ maxWorking: 1 });
    kernel.dispatch('web', {}, 'boss');
    kernel.send('api', 'web', 'Which port?', { type: 'question' });
    kernel.says('api', 'Waiting.');
    expect(kernel.task('t3').state).toBe('running');
  });

  test('in a shared folder writers take turns, readers do not, and a killed writer must be gone first', () => {
    const kernel = withWorker({ shared: true });
    kernel.dispatch('web', {}, 'boss');
    kernel.dispatch('review', { role: READER }, 'boss');
    kernel.spawn('helper');
    expect(kernel.states()).toEqual(['running', 'running', 'queued', 'running']);
    expect(['api', 'helper', 'boss'].map((name) => mayWrite(kernel.state, kernel.agent(name)))).toEqual([
      true,
      false,
      false,
    ]);
    kernel.kill('api');
    expect(kernel.task('t3').state).toBe('queued');
    kernel.exit('api');
    expect(kernel.task('t3').state).toBe('running');
  });

  test.each([
    ['depends on the asker', {}, { dependsOn: ['t2'] }],
    ['waits for its turn in a shared folder', { shared: true }, {}],
  ])('a question bounces if its agent %s', (_, options, input) => {
    const kernel = withWorker(options);
    kernel.dispatch('web', input, 'boss');
    kernel.send('api', 'web', 'Which port?', { type: 'question' });
    expect(kernel.mailTo('api')).toEqual([naming('web', 't2')]);
    expect(kernel.mailTo('web')).toEqual([]);
  });
});

describe('dependencies', () => {
  function chain() {
    const kernel = withWorker();
    kernel.dispatch('web', { dependsOn: ['t2'] }, 'boss');
    kernel.dispatch('docs', { dependsOn: ['t3', 't3'] }, 'boss');
    return kernel;
  }

  test('a task starts when they are done', () => {
    const kernel = chain();
    kernel.submit('api');
    expect(kernel.states()).toEqual(['running', 'done', 'running', 'queued']);
  });

  test('when one is lost its dependents wait, their dispatcher hears once, and a retry lets them go on', () => {
    const kernel = chain();
    kernel.kill('api', 'boss');
    kernel.do('configured', null);
    expect(kernel.mailTo('boss')).toEqual([naming(/^t3/, 't2', 'cancelled', 'revive api', 'reassign', /cancel\b/)]);
    expect(kernel.states()).toEqual(['running', 'cancelled', 'queued', 'queued']);
    kernel.revive('api', 'boss');
    kernel.submit('api');
    expect(kernel.states()).toEqual(['running', 'done', 'running', 'queued']);
  });

  test('a failed one wakes its dispatcher, who can give it to a new agent that the dependents then follow', () => {
    const kernel = chain();
    kernel.do('giveUp', { reason: 'No database.' }, 'api');
    expect(wakeFor(kernel.state, kernel.agent('boss'))).toBe('mail');
    expect(() => kernel.do('reassign', { id: 't2', role: READER }, 'boss')).toThrow(refusal('wrong-access'));
    expect(() => kernel.do('reassign', { id: 't3' }, 'boss')).toThrow(refusal('cannot-reassign', 't3'));
    const { id, agent, text } = kernel.task(kernel.do('reassign', { id: 't2' }, 'boss'));
    expect(text).toMatch(/Work for api.*No database/s);
    expect(kernel.task('t3')).toMatchObject({ dependsOn: [id], strandedBy: null, state: 'queued' });
    kernel.start(agent);
    kernel.submit(agent);
    expect(kernel.task('t3').state).toBe('running');
  });

  test('cancelling a dependent strands the next, and closing cancels all that are stranded', () => {
    const kernel = chain();
    kernel.do('giveUp', { reason: 'No database.' }, 'api');
    kernel.cancel('t3', 'boss');
    expect(kernel.mailTo('boss').at(-1)).toMatch(/^t4.*t3/);
    expect(() => kernel.revive('web')).toThrow(refusal('dependency-lost'));
    kernel.close('boss');
    expect(kernel.states()).toEqual(['checking', 'failed', 'cancelled', 'cancelled']);
  });

  test('a goal whose dependency fails is put to the operator', () => {
    const kernel = new Kernel();
    kernel.begin('one');
    kernel.dispatch('two', { dependsOn: ['t1'] });
    kernel.do('giveUp', { reason: 'Too vague.' }, 'one');
    kernel.answer('stranded', 'retry');
    expect(kernel.states()).toEqual(['running', 'queued']);
    kernel.do('giveUp', { reason: 'Still vague.' }, 'one');
    kernel.send('operator', 'one', 'Something else.');
    kernel.kill('one');
    expect(() => kernel.answer('stranded', 'retry')).toThrow(refusal('agent-moved-on', 't1'));
    kernel.answer('stranded', 'cancel');
    expect(kernel.task('t2').state).toBe('cancelled');
  });

  test('a task starts with what they found', () => {
    const kernel = chain();
    kernel.submit('api', { summary: 'It listens on 8080.' });
    kernel.start('web');
    expect(kernel.read('web').text).toContain('It listens on 8080.');
  });

  test('only an earlier sibling that can still be done will do', () => {
    const kernel = withWorker();
    for (const id of ['t1', 't3'])
      expect(() => kernel.dispatch('web', { dependsOn: [id] }, 'boss')).toThrow(refusal('dependency-cycle'));
    expect(() => kernel.dispatch('web', { dependsOn: ['nonsense'] }, 'boss')).toThrow(refusal('invalid-dependency'));
    expect(() => kernel.dispatch('next', { dependsOn: ['t2'] })).toThrow(refusal('invalid-dependency'));
    kernel.kill('api');
    expect(() => kernel.dispatch('web', { dependsOn: ['t2'] }, 'boss')).toThrow(refusal('dependency-lost'));
  });

  test('a goal inherits their work, even through one that changed nothing', () => {
    const kernel = new Kernel();
    kernel.begin('one');
    const { commit } = kernel.finish('one');
    kernel.begin('two', { dependsOn: ['t1'] });
    expect(inheritedWork(kernel.state, kernel.task('t3'))).toMatchObject([{ commit }]);
    const { base } = kernel.submit('two', { files: [] });
    kernel.dispatch('three', { dependsOn: ['t3'] });
    expect(inheritedWork(kernel.state, kernel.task('t4'))).toMatchObject([{ commit: base }]);
  });
});

describe('a follow-up', () => {
  const later = { ...ORIGIN, commit: 'later' };

  test('carries on from work that is not landed, even if that lands before it starts', () => {
    const kernel = new Kernel();
    kernel.begin('boss');
    const { commit } = kernel.finish('boss');
    expect(kernel.send('operator', 'boss', 'Now in French.', { origin: later }).goal).toBe('t3');
    expect(kernel.agent('boss').stopped).toBeNull();
    kernel.do('landed', { task: 't1', commit: 'landing' });
    expect(kernel.task('t3').origin).toEqual(ORIGIN);
    expect(inheritedWork(kernel.state, kernel.task('t3'))).toMatchObject([{ commit }]);
  });

  test('says at its landing what else it brings in, and after that the next starts afresh', () => {
    const kernel = new Kernel();
    kernel.begin('boss');
    kernel.finish('boss');
    kernel.send('operator', 'boss', 'Now in French.');
    kernel.house('boss');
    expect(kernel.turn('boss')).toMatch(/include.* t1\b/);
    kernel.finish('boss');
    expect(kernel.state.decisions.at(-1)?.text).toMatch(/work of t1|t1's/);
    kernel.do('landed', { task: 't3', commit: 'landing' });
    kernel.send('operator', 'boss', 'Now in Greek.', { origin: later });
    expect(kernel.task('t5')).toMatchObject({ origin: later, dependsOn: [] });
  });

  test('to a task that failed is told where that work is', () => {
    const kernel = new Kernel();
    kernel.begin('api', { role: WRITER });
    kernel.do('giveUp', { reason: 'No database.' }, 'api');
    kernel.send('operator', 'api', 'It is up now.');
    kernel.house('api');
    expect(kernel.turn('api')).toContain('nexus/t1');
  });
});

describe('kill and revive', () => {
  test('an agent reaches only its descendants', () => {
    const kernel = withWorker();
    kernel.begin('review', { role: READER }, 'api');
    expect(() => kernel.kill('boss', 'api')).toThrow(refusal('not-a-descendant'));
    expect(() => kernel.kill('api', 'api')).toThrow(refusal('not-a-descendant'));
    kernel.kill('review', 'boss');
    expect(kernel.mailTo('api')[0]).toEqual(naming('review', 'killed', 'boss'));
    expect(() => kernel.kill('review')).toThrow(refusal('agent-stopped'));
    expect(() => kernel.revive('api')).toThrow(refusal('agent-running'));
  });

  test('a revived worker has its task and its tries back, and its boss hears of both', () => {
    const kernel = withWorker({ check: 'make' });
    kernel.submit('api', { failing: ['make'] });
    kernel.kill('api');
    kernel.revive('api');
    expect(kernel.task('t2')).toMatchObject({
      state: 'running',
      returns: 0,
      closing: null,
      result: null,
      base: 'base',
    });
    expect(kernel.mailTo('boss')).toEqual([expect.stringMatching(/not replace/), naming('api', 'revived', 'operator')]);
  });

  test("a killed boss's workers go on, and it finds their results when it is back", () => {
    const kernel = withWorker();
    kernel.kill('boss');
    expect(kernel.submit('api').state).toBe('done');
    kernel.revive('boss');
    expect(kernel.read('boss').text).toMatch(/t2 \(api\).*done.*t1.*open/s);
  });

  test('a boss that gives up takes its subtasks and its spawned agents with it', () => {
    const kernel = withWorker();
    kernel.begin('review', { role: READER }, 'api');
    kernel.spawn('adviser', READER, 'boss');
    kernel.do('giveUp', { reason: 'Too vague.' }, 'boss');
    expect(kernel.states()).toEqual(['failed', 'cancelled', 'cancelled']);
    expect(kernel.state.agents.filter(({ stopped }) => stopped === null)).toEqual([]);
    kernel.revive('api');
    expect(kernel.task('t2').state).toBe('cancelled');
  });

  test("reviving a worker takes its boss's closing back from the check", () => {
    const kernel = withWorker();
    kernel.kill('api');
    kernel.close('boss');
    kernel.revive('api');
    expect(kernel.states()).toEqual(['running', 'running']);
  });
});

describe('archiving', () => {
  function finishGoal(kernel: Kernel) {
    const id = kernel.dispatch('boss', { role: BOSS, mode: 'fast' });
    const boss = kernel.task(id).agent;
    kernel.launch(boss);
    kernel.turn(boss);
    const worker = kernel.task(kernel.dispatch('api', {}, boss)).agent;
    kernel.launch(worker);
    kernel.turn(worker);
    kernel.do('permissionAsked', { agent: worker, rule: { tool: 'Bash', subject: id }, text: '', detail: '' });
    kernel.answer('permission', 'goal');
    kernel.submit(worker);
    kernel.send(boss, worker, 'Thanks.');
    kernel.finish(boss);
    for (const name of [worker, boss]) kernel.exit(name);
    kernel.do('landed', { task: id, commit: 'landing' });
    kernel.do('log', {
      type: 'syscall',
      caller: boss,
      name: 'send',
      input: '',
      summary: '',
      ok: true,
      answer: '',
      ms: 1,
    });
    kernel.read('operator');
  }

  test('the live state does not grow over 400 goals', () => {
    const kernel = new Kernel({ check: 'make' });
    const lengths = () =>
      Object.entries(kernel.state).map(([key, value]) => [key, Array.isArray(value) && value.length]);
    for (let goal = 0; goal < 250; goal++) finishGoal(kernel);
    const early = lengths();
    for (let goal = 250; goal < 400; goal++) finishGoal(kernel);
    expect(lengths()).toEqual(early);
    expect(kernel.state.tasks).toHaveLength(20);
    expect(kernel.entries('task.archived')).toHaveLength(780);
  });

  test('a long goal that has only just ended can be revived, and one that waits to land stays', () => {
    const kernel = new Kernel();
    kernel.begin('slow');
    kernel.begin('unlanded');
    kernel.finish('unlanded');
    kernel.exit('unlanded');
    for (let goal = 0; goal < 12; goal++) finishGoal(kernel);
    kernel.kill('slow');
    kernel.exit('slow');
    kernel.revive('slow');
    expect(kernel.states().slice(0, 2)).toEqual(['running', 'done']);
  });

  test("a goal stays until its workers' files are saved", () => {
    const kernel = withWorker();
    kernel.kill('api');
    kernel.kill('boss');
    kernel.exit('boss');
    for (let goal = 0; goal < 11; goal++) finishGoal(kernel);
    expect(kernel.agent('api').task).toBe('t2');
    kernel.exit('api');
    expect(() => kernel.task('t2')).toThrow(refusal('task-not-found'));
  });
});

import { describe, expect, test } from 'vitest';
import { inheritedWork, mayWrite } from '../../src/kernel/tasks/queries.ts';
import { Kernel, ORIGIN, READER, WRITER, withWorker } from './driver.ts';

const states = (kernel: Kernel) => kernel.state.tasks.map(({ state }) => state);

describe('room', () => {
  test('tasks start oldest first as slots free up, and a boss that waits holds none', () => {
    const kernel = withWorker({ maxWorking: 1 });
    kernel.dispatch('web', {}, 'boss');
    kernel.dispatch('docs', {}, 'boss');
    expect(states(kernel)).toEqual(['running', 'running', 'queued', 'queued']);
    kernel.submit('api');
    expect(states(kernel)).toEqual(['running', 'done', 'running', 'queued']);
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
    expect(states(kernel)).toEqual(['running', 'running', 'queued', 'running']);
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
    expect(kernel.mailTo('api')).toEqual([expect.stringContaining('web does not start until t2 has ended')]);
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
    expect(states(kernel)).toEqual(['running', 'done', 'running', 'queued']);
  });

  test('when one is lost its dependents are cancelled, and their dispatcher hears even if it was the cause', () => {
    const kernel = chain();
    kernel.kill('api', 'boss');
    expect(kernel.mailTo('boss')).toEqual([
      expect.stringMatching(/^t3.*depends on t2, which is cancelled/s),
      expect.stringMatching(/^t4.*depends on t3, which is cancelled/s),
    ]);
    expect(() => kernel.revive('web')).toThrow('Revive api first');
    kernel.revive('api');
    kernel.revive('web');
    expect(states(kernel)).toEqual(['running', 'running', 'queued', 'cancelled']);
  });

  test('only an earlier sibling that can still be done will do', () => {
    const kernel = withWorker();
    for (const id of ['t1', 't3', 'nonsense'])
      expect(() => kernel.dispatch('web', { dependsOn: [id] }, 'boss')).toThrow('can depend only on');
    expect(() => kernel.dispatch('next', { dependsOn: ['t2'] })).toThrow('a recent goal');
    kernel.kill('api');
    expect(() => kernel.dispatch('web', { dependsOn: ['t2'] }, 'boss')).toThrow('would never start');
  });

  test('a goal inherits their work, even through one that changed nothing', () => {
    const kernel = new Kernel();
    kernel.begin('one');
    const { commit } = kernel.submit('one');
    kernel.begin('two', { dependsOn: ['t1'] });
    expect(inheritedWork(kernel.state, kernel.task('t2'))).toMatchObject([{ commit }]);
    const { base } = kernel.submit('two', { files: [] });
    kernel.dispatch('three', { dependsOn: ['t2'] });
    expect(inheritedWork(kernel.state, kernel.task('t3'))).toMatchObject([{ commit: base }]);
  });
});

describe('a follow-up', () => {
  const later = { ...ORIGIN, commit: 'later' };

  test('carries on from work that is not landed, even if that lands before it starts', () => {
    const kernel = new Kernel();
    kernel.begin('boss');
    const { commit } = kernel.submit('boss');
    expect(kernel.send('operator', 'boss', 'Now in French.', { origin: later }).goal).toBe('t2');
    expect(kernel.agent('boss').stopped).toBeNull();
    kernel.do('landed', { task: 't1', commit: 'landing' });
    expect(kernel.task('t2').origin).toEqual(ORIGIN);
    expect(inheritedWork(kernel.state, kernel.task('t2'))).toMatchObject([{ commit }]);
  });

  test('says at its landing what else it brings in, and after that the next starts afresh', () => {
    const kernel = new Kernel();
    kernel.begin('boss');
    kernel.submit('boss');
    kernel.send('operator', 'boss', 'Now in French.');
    kernel.house('boss');
    expect(kernel.turn('boss')).toContain('Your files include the work of t1.');
    kernel.submit('boss');
    expect(kernel.state.decisions.at(-1)?.text).toContain('brings in the work of t1');
    kernel.do('landed', { task: 't2', commit: 'landing' });
    kernel.send('operator', 'boss', 'Now in Greek.', { origin: later });
    expect(kernel.task('t3')).toMatchObject({ origin: later, dependsOn: [] });
  });

  test('to a task that failed is told where that work is', () => {
    const kernel = new Kernel();
    kernel.begin('api', { role: WRITER });
    kernel.do('giveUp', { reason: 'No database.' }, 'api');
    kernel.send('operator', 'api', 'It is up now.');
    kernel.house('api');
    expect(kernel.turn('api')).toContain('without the work of t1, which is on the branch nexus/t1');
  });
});

describe('kill and revive', () => {
  test('an agent reaches only its descendants', () => {
    const kernel = withWorker();
    kernel.begin('review', { role: READER }, 'api');
    expect(() => kernel.kill('boss', 'api')).toThrow('not one of your descendants');
    expect(() => kernel.kill('api', 'api')).toThrow('not one of your descendants');
    kernel.kill('review', 'boss');
    expect(kernel.mailTo('api')[0]).toContain('review was killed by boss');
    expect(() => kernel.kill('review')).toThrow('already stopped');
    expect(() => kernel.revive('api')).toThrow('not stopped');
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
    expect(kernel.mailTo('boss')).toEqual([
      expect.stringContaining('Do not replace it'),
      expect.stringContaining('api was revived by the operator'),
    ]);
  });

  test("a killed boss's workers go on, and it finds their results when it is back", () => {
    const kernel = withWorker();
    kernel.kill('boss');
    expect(kernel.submit('api').state).toBe('done');
    kernel.revive('boss');
    expect(kernel.read('boss').text).toMatch(/t2 \(api\) is done.*Task t1 is open again/s);
  });

  test('a boss that gives up takes its subtasks and its spawned agents with it', () => {
    const kernel = withWorker();
    kernel.begin('review', { role: READER }, 'api');
    kernel.spawn('adviser', READER, 'boss');
    kernel.do('giveUp', { reason: 'Too vague.' }, 'boss');
    expect(states(kernel)).toEqual(['failed', 'cancelled', 'cancelled']);
    expect(kernel.state.agents.filter(({ stopped }) => stopped === null)).toEqual([]);
    kernel.revive('api');
    expect(kernel.task('t2').state).toBe('cancelled');
  });

  test("reviving a worker takes its boss's closing back from the check", () => {
    const kernel = withWorker();
    kernel.kill('api');
    kernel.close('boss');
    kernel.revive('api');
    expect(states(kernel)).toEqual(['running', 'running']);
  });
});

describe('archiving', () => {
  function finishGoal(kernel: Kernel) {
    const id = kernel.dispatch('boss');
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
    kernel.submit(boss);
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

  test('the live state does not grow over 1,000 goals', { timeout: 120_000 }, () => {
    const kernel = new Kernel({ check: 'make' });
    const lengths = () =>
      Object.entries(kernel.state).map(([key, value]) => [key, Array.isArray(value) && value.length]);
    for (let goal = 0; goal < 250; goal++) finishGoal(kernel);
    const early = lengths();
    for (let goal = 250; goal < 1000; goal++) finishGoal(kernel);
    expect(lengths()).toEqual(early);
    expect(kernel.state.tasks).toHaveLength(20);
    expect(kernel.entries('task.archived')).toHaveLength(1980);
  });

  test('a long goal that has only just ended can be revived, and one that waits to land stays', () => {
    const kernel = new Kernel();
    kernel.begin('slow');
    kernel.begin('unlanded');
    kernel.submit('unlanded');
    kernel.exit('unlanded');
    for (let goal = 0; goal < 12; goal++) finishGoal(kernel);
    kernel.kill('slow');
    kernel.exit('slow');
    kernel.revive('slow');
    expect(states(kernel).slice(0, 2)).toEqual(['running', 'done']);
  });

  test("a goal stays until its workers' files are saved", () => {
    const kernel = withWorker();
    kernel.kill('api');
    kernel.kill('boss');
    kernel.exit('boss');
    for (let goal = 0; goal < 11; goal++) finishGoal(kernel);
    expect(kernel.agent('api').task).toBe('t2');
    kernel.exit('api');
    expect(() => kernel.task('t2')).toThrow('There is no task');
  });
});

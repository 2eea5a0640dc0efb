import { describe, expect, test } from 'vitest';
import { wakeFor } from '../../src/kernel/mail/notices.ts';
import { refusal } from '../refusal.ts';
import { Kernel, playbook, READER, WRITER, withWorker } from './driver.ts';

describe('a plan', () => {
  function planned(kernel = new Kernel({ check: 'make' })) {
    kernel.begin('boss', { mode: 'full' });
    const id = kernel.dispatch('api', { files: ['a.go'], criteria: ['It is quick'] }, 'boss');
    kernel.dispatch('web', { dependsOn: [id] }, 'boss');
    expect(kernel.decision('hold')).toBeUndefined();
    kernel.says('boss', 'Planned.');
    return kernel;
  }

  test('is the default in full, is shown whole before any worker starts, and starts them once approved', () => {
    const kernel = planned();
    expect(kernel.decision('hold')?.detail).toMatch(
      /t2 elite-engineer.*It is quick.*t3 elite-engineer, after t2.*check, go-expert, deep-qa, session-sentinel.*no cost/s,
    );
    expect(kernel.states()).toEqual(['running', 'queued', 'queued']);
    expect(() => kernel.spawn('helper', WRITER, 'boss')).toThrow(refusal('plan-not-approved'));
    kernel.answer('hold', 'yes');
    expect(kernel.states()).toEqual(['running', 'running', 'queued']);
  });

  test('that has no writer approves none, and the builders are shown once their planner has ended its turn', () => {
    const kernel = new Kernel();
    kernel.begin('boss', { mode: 'full' });
    kernel.dispatch('lead', { role: 'orchestrator' }, 'boss');
    kernel.says('boss', 'Planned.');
    kernel.answer('hold', 'yes');
    kernel.launch('lead');
    kernel.turn('lead');
    kernel.dispatch('api', {}, 'lead');
    kernel.dispatch('scout', { role: READER }, 'lead');
    expect([kernel.decision('hold'), ...kernel.states()]).toEqual([
      undefined,
      'running',
      'running',
      'queued',
      'running',
    ]);
    kernel.says('lead', 'Planned.');
    expect(kernel.decision('hold')?.detail).toContain('t3 elite-engineer');
    kernel.answer('hold', 'yes');
    expect(kernel.task(kernel.dispatch('web', {}, 'lead')).state).toBe('running');
  });

  test('shows what similar goals cost', () => {
    const kernel = new Kernel();
    kernel.begin('earlier');
    kernel.do('spent', { agent: 'earlier', costUsd: 1.5, contextPercent: null });
    kernel.finish('earlier');
    expect(planned(kernel).decision('hold')?.detail).toContain('$1.50');
  });

  test('goes back to the boss with a comment, and is shown again as revised', () => {
    const kernel = planned();
    kernel.answer('hold', 'Leave the web out.');
    expect(kernel.decision('hold')).toBeUndefined();
    expect(kernel.turn('boss')).toContain('Leave the web out.');
    kernel.cancel('t3', 'boss');
    kernel.says('boss', 'Revised.');
    expect(kernel.decision('hold')?.detail).not.toContain('t3');
    expect(kernel.task('t2').state).toBe('queued');
  });

  test.each([
    ['is rejected', (kernel) => kernel.answer('hold', 'no')],
    ['loses its boss', (kernel) => kernel.kill('boss')],
  ])('that %s leaves nothing waiting', (_, end) => {
    const kernel = planned();
    end(kernel);
    expect([kernel.states(), kernel.state.decisions]).toEqual([['cancelled', 'cancelled', 'cancelled'], []]);
  });

  test('is approved whole, beyond the cap', () => {
    const kernel = new Kernel({ maxWorking: 8 });
    kernel.begin('boss', { plan: true });
    for (let task = 0; task < 7; task++) kernel.dispatch('api', {}, 'boss');
    kernel.says('boss', 'Planned.');
    kernel.answer('hold', 'yes');
    expect([kernel.slots().length, kernel.state.decisions]).toEqual([7, []]);
  });

  test("of a pattern costs no turn of the boss's, unless there is a comment", () => {
    const kernel = new Kernel();
    kernel.dispatch('boss', { plan: true, playbook: playbook('E') });
    kernel.house('boss');
    expect([kernel.slots(), kernel.decision('hold')?.detail]).toEqual([[], expect.stringContaining('test-engineer')]);
    kernel.answer('hold', 'Only the parser.');
    expect(kernel.start('boss')).toContain('Only the parser.');
    kernel.read('boss');
    kernel.says('boss', 'It stands.');
    kernel.answer('hold', 'yes');
    expect(kernel.slots()).toEqual(['test-engineer']);
  });

  test("of a writer's own goal is that goal, which a comment amends", () => {
    const kernel = new Kernel();
    kernel.dispatch('api', { role: WRITER, plan: true });
    kernel.answer('hold', 'In French.');
    expect([kernel.states(), kernel.decision('hold')?.detail]).toEqual([['queued'], expect.stringContaining('French')]);
    kernel.answer('hold', 'yes');
    expect(kernel.start('api')).toContain('In French.');
  });
});

describe('an amendment', () => {
  test('is told to those at work, and is in the brief of those to come', () => {
    const kernel = withWorker();
    kernel.dispatch('web', {}, 'boss');
    expect(kernel.amend('t1', 'For the French.')).toEqual(['boss', 'api']);
    expect(kernel.mailTo('api')).toEqual([expect.stringContaining('For the French.')]);
    expect(kernel.start('web')).toContain('For the French.');
  });

  test('to a subtask reaches it, its boss and the reviewers, and no other worker', () => {
    const kernel = withWorker();
    kernel.dispatch('web', {}, 'boss');
    expect(kernel.amend('t2', 'In French.')).toEqual(['boss', 'api']);
    expect(kernel.start('web')).not.toContain('French');
    for (const name of ['api', 'web', 'boss']) {
      kernel.turn(name);
      kernel.submit(name);
    }
    expect(kernel.taskOf('typescript-expert').text).toContain('For t2: In French.');
    expect(() => kernel.amend('t2', 'In Greek.')).toThrow(refusal('cannot-amend'));
    expect(() => kernel.amend('t4', 'Be kind.')).toThrow(refusal('amend-the-goal'));
  });

  test('calls off the reviews, with their question, and takes back a waiver', () => {
    const kernel = new Kernel();
    kernel.begin('boss');
    kernel.submit('boss', { files: ['a.ts', 'b.go', 'c.py'] });
    kernel.do('waive', { id: 't1', gate: 'python-expert' }, 'operator');
    kernel.kill('go-expert');
    expect(kernel.decision('gate')).toBeDefined();
    expect(kernel.amend('t1', 'In French.')).toEqual(['boss']);
    expect([kernel.reviewers(), kernel.state.decisions, kernel.course().waived]).toEqual([[], [], []]);
    expect(wakeFor(kernel.state, kernel.agent('boss'))).toBe('words');
  });

  test('reopens a goal that is ready to land, and even the same commit is reviewed again', () => {
    const kernel = new Kernel();
    kernel.begin('boss');
    kernel.finish('boss', { commit: 'same' });
    kernel.amend('t1', 'In French.');
    expect([kernel.decision('landing'), kernel.turn('boss')]).toEqual([undefined, expect.stringContaining('French')]);
    kernel.submit('boss', { commit: 'same' });
    expect(kernel.gates()).toEqual(['typescript-expert reviewing']);
    kernel.review('typescript-expert', 'approve');
    kernel.do('landed', { task: 't1', commit: 'landing' });
    expect(() => kernel.amend('t1', 'In Greek.')).toThrow(refusal('cannot-amend', 't1'));
  });
});

test("what the operator types in a worker's pane reaches its boss and its reviewers", () => {
  const kernel = withWorker();
  kernel.turn('api', 'Use port 81.');
  expect(kernel.mailTo('boss')).toEqual([expect.stringMatching(/pane of api.*Use port 81/s)]);
  kernel.submit('api');
  kernel.submit('boss');
  expect(kernel.taskOf('typescript-expert').text).toContain('To api (t2): Use port 81.');
});

describe('cancel', () => {
  test('ends a tree, keeps what was merged, and leaves another goal alone', () => {
    const kernel = withWorker();
    kernel.begin('web', {}, 'boss');
    kernel.begin('review', { role: READER }, 'web');
    kernel.begin('other');
    kernel.submit('api', { commit: 'kept' });
    expect(() => kernel.cancel('t3', 'other')).toThrow(refusal('not-a-descendant'));
    expect(() => kernel.cancel('t1', 'boss')).toThrow(refusal('not-a-descendant'));
    expect(kernel.cancel('t1')).toEqual(['t1', 't3', 't4']);
    expect(kernel.states()).toEqual(['cancelled', 'done', 'cancelled', 'cancelled', 'running']);
    expect([kernel.task('t1').tip, kernel.slots()]).toEqual(['kept', ['other']]);
    expect(() => kernel.cancel('t1')).toThrow(refusal('task-ended'));
  });

  test('spares a merge only until it is known not to have happened', () => {
    const kernel = withWorker();
    kernel.submit('api', { merge: false });
    kernel.do('merging', { ...kernel.report('t2'), merge: { expected: 'base', commit: 'c' } });
    expect(() => kernel.cancel('t2')).toThrow(refusal('being-merged'));
    kernel.cancel('t1');
    kernel.do('merging', { ...kernel.report('t2'), merge: null });
    expect(kernel.states()).toEqual(['cancelled', 'cancelled']);
  });
});

describe('a worker that the operator ended', () => {
  test.each([
    ['killed', (kernel) => kernel.kill('api')],
    ['cancelled', (kernel) => kernel.cancel('t2')],
  ])('is not brought back by its boss once %s', (_, end) => {
    const kernel = withWorker();
    end(kernel);
    expect(kernel.mailTo('boss')[0]).toMatch(/not replace/);
    expect(() => kernel.revive('api', 'boss')).toThrow(refusal('killed-by-operator'));
    expect(() => kernel.do('reassign', { id: 't2' }, 'boss')).toThrow(refusal('killed-by-operator'));
    expect(() => kernel.dispatch('x', { name: undefined, to: 'api' }, 'boss')).toThrow(refusal('killed-by-operator'));
  });

  test.each([
    ['dispatch', (kernel) => kernel.dispatch('again', {}, 'boss')],
    ['scale', (kernel) => kernel.do('scale', { role: WRITER, shares: ['a', 'b'], origin: null }, 'boss').ids[0]],
    ['to', (kernel) => kernel.dispatch('x', { name: undefined, to: 'web' }, 'boss')],
    [
      'reassign',
      (kernel) => kernel.do('reassign', { id: kernel.cancel(kernel.dispatch('again', {}, 'boss'), 'boss')[0] }, 'boss'),
    ],
    [
      'a planner beneath',
      (kernel) => {
        kernel.begin('lead', { role: 'orchestrator' }, 'boss');
        return kernel.dispatch('again', {}, 'lead');
      },
    ],
  ])('is replaced through %s only on their yes', (_, replace) => {
    const kernel = withWorker();
    kernel.begin('web', {}, 'boss');
    kernel.submit('web');
    kernel.kill('api');
    const id = replace(kernel);
    expect([kernel.task(id).state, kernel.decision('hold')?.text]).toEqual([
      'queued',
      expect.stringContaining('killed'),
    ]);
    kernel.answer('hold', 'yes');
    expect(kernel.task(id).state).toBe('running');
  });

  test('stays unreplaced on a no, until they speak to the boss', () => {
    const kernel = withWorker();
    kernel.kill('api');
    kernel.dispatch('again', {}, 'boss');
    kernel.answer('hold', 'no');
    expect(kernel.mailTo('boss').at(-1)).toMatch(/t3 .*\bnot\b/);
    kernel.send('operator', 'boss', 'Try again after all.');
    expect(kernel.task(kernel.dispatch('third', {}, 'boss')).state).toBe('running');
  });
});

describe('a pattern', () => {
  test.each([
    ['A', ['cluster-awareness', 'go-expert deep-reviewer']],
    ['B', ['deep-planner', 'orchestrator', 'go-expert', 'deep-qa']],
    ['C', ['deep-qa deep-reviewer go-expert']],
    ['D', ['deep-planner', WRITER, 'deep-qa']],
    ['E', ['test-engineer', WRITER]],
  ])('%s runs %j, and then the boss', (letter, waves) => {
    const kernel = new Kernel();
    kernel.dispatch('boss', { playbook: playbook(letter), mode: 'fast' });
    kernel.house('boss');
    for (const wave of waves) {
      expect(kernel.slots().join(' ')).toBe(wave);
      for (const name of kernel.slots()) {
        expect(kernel.start(name)).toContain('Work for boss');
        kernel.submit(name);
      }
    }
    expect(kernel.slots()).toEqual(['boss']);
  });

  test('wakes its boss for a step that fails, whose further tries count toward the cap', () => {
    const kernel = new Kernel();
    kernel.dispatch('boss', { playbook: playbook('E') });
    kernel.house('boss');
    kernel.do('giveUp', { reason: 'No tests.' }, 'test-engineer');
    expect(kernel.slots()).toEqual(['boss']);
    expect(kernel.task(kernel.do('reassign', { id: 't2' }, 'boss')).source).toBe('dispatch');
  });

  test('whose boss is killed before it has a branch leaves no step waiting', () => {
    const kernel = new Kernel();
    kernel.dispatch('boss', { playbook: playbook('E') });
    kernel.kill('boss');
    expect(kernel.states()).toEqual(['cancelled', 'cancelled', 'cancelled']);
  });

  test('names its class, and is refused without its roles or a planner', () => {
    const kernel = new Kernel();
    expect(() => kernel.dispatch('api', { role: WRITER, playbook: playbook('A') })).toThrow(refusal('needs-planner'));
    kernel.dispatch('boss', { playbook: playbook('A') });
    expect(kernel.course().class).toBe('incident');
    kernel.roles = kernel.roles.filter(({ name }) => name !== 'deep-qa');
    expect(() => kernel.dispatch('boss', { playbook: playbook('C') })).toThrow(refusal('role-unavailable', 'deep-qa'));
  });
});

test('a boss retries a failed task twice at most, and never one that it has reassigned', () => {
  const kernel = withWorker();
  const fail = () => kernel.do('giveUp', { reason: 'No database.' }, 'api');
  for (const _ of [1, 2]) {
    fail();
    kernel.revive('api', 'boss');
  }
  fail();
  expect(() => kernel.revive('api', 'boss')).toThrow(refusal('revival-limit'));
  expect(kernel.do('reassign', { id: 't2' }, 'boss')).toBe('t3');
  expect(() => kernel.revive('api')).toThrow(refusal('already-reassigned', 't3'));
  expect(() => kernel.do('reassign', { id: 't2' }, 'boss')).toThrow(refusal('already-reassigned', 't3'));
});

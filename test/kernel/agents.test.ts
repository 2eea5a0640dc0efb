import { describe, expect, test } from 'vitest';
import { wakeFor } from '../../src/kernel/mail/notices.ts';
import { naming, refusal } from '../refusal.ts';
import { BOSS, closing, Kernel, READER, WRITER, withWorker } from './driver.ts';

describe('names and limits', () => {
  test.each(['QA 협업', 'feat/a', '-rf', '../x', 'x'.repeat(33), 'Operator', 'all', 'drop'])(
    '%s is refused',
    (name) => {
      const kernel = new Kernel();
      const refused = refusal(['Operator', 'all', 'drop'].includes(name) ? 'name-reserved' : 'invalid-name');
      expect(() => kernel.dispatch(name)).toThrow(refused);
      expect(() => kernel.spawn(name)).toThrow(refused);
    },
  );

  test('a taken name gets a number in a dispatch, and is refused in a spawn, whatever its case', () => {
    const kernel = new Kernel();
    for (const name of [undefined, 'BOSS', 'x'.repeat(32), 'x'.repeat(32)]) kernel.dispatch('', { name });
    expect(kernel.state.agents.map(({ name }) => name)).toEqual([
      'boss',
      'BOSS-2',
      'x'.repeat(32),
      `${'x'.repeat(30)}-2`,
    ]);
    expect(() => kernel.spawn('Boss')).toThrow(refusal('name-taken'));
  });

  test('the 65th agent is refused, by a dispatch or a revival', () => {
    const kernel = new Kernel();
    for (let number = 0; number < 64; number++) kernel.dispatch(`a${number}`);
    expect(() => kernel.dispatch('more')).toThrow(refusal('team-full', '64'));
    kernel.kill('a0');
    kernel.dispatch('more');
    expect(() => kernel.revive('a0')).toThrow(refusal('team-full', '64'));
  });

  test('only a planner starts writers, nobody goes below level 3, and nobody starts any without a task', () => {
    const kernel = withWorker();
    for (const role of [WRITER, BOSS])
      expect(() => kernel.dispatch('x', { role }, 'api')).toThrow(refusal('planners-only'));
    expect(() => kernel.dispatch('x', { role: 'deep-reviwer' }, 'api')).toThrow(
      refusal('role-not-found', 'deep-reviewer'),
    );
    kernel.begin('review', { role: READER }, 'api');
    expect(() => kernel.dispatch('x', { role: READER }, 'review')).toThrow(refusal('depth-limit', '3'));
    kernel.spawn('idle', BOSS);
    expect(() => kernel.dispatch('x', {}, 'idle')).toThrow(refusal('no-open-task'));
  });

  test("a plain program's name is free again once it has exited", () => {
    const kernel = new Kernel();
    expect(kernel.do('run', { cmd: ['/bin/sh'] }, 'operator')).toBe('sh');
    kernel.launch('sh');
    kernel.do('broke', { agent: 'sh', reason: 'exited with code 0', detail: '' });
    kernel.exit('sh');
    kernel.do('run', { cmd: ['zsh'], name: 'sh' }, 'operator');
    expect(kernel.state).toMatchObject({ agents: [{ name: 'sh', argv: ['zsh'] }], decisions: [] });
  });
});

describe('turns', () => {
  test('the brief comes once, again after the conversation is cleared, and as mail if it is long', () => {
    const kernel = new Kernel({ check: 'make' });
    kernel.dispatch('boss');
    kernel.launch('boss');
    expect(wakeFor(kernel.state, kernel.agent('boss'))).toBe('task');
    expect(kernel.turn('boss')).toEqual(naming('t1', '`make`', 'Work for boss'));
    expect(kernel.turn('boss')).toBeNull();
    const session = { id: 'new', transcript: '' };
    expect(kernel.do('sessionStarted', { agent: 'boss', session, forgot: true })).toContain('Work for boss');
    kernel.dispatch('api', { task: 'x'.repeat(9000) }, 'boss');
    kernel.launch('api');
    expect(kernel.turn('api')).toMatch(/m1.*m1 \(task from boss\)/s);
    expect(kernel.mailTo('api')).toEqual(['x'.repeat(9000)]);
  });

  test('with no closing it is sent back twice, then its last message goes to its dispatcher', () => {
    const kernel = withWorker();
    expect(kernel.says('api', 'One.')).toContain('### RESULT');
    expect(kernel.says('api', 'Two.')).toContain('### RESULT');
    expect(kernel.says('api', 'Three.')).toBeNull();
    expect(kernel.task('t2').state).toBe('failed');
    expect(kernel.mailTo('boss')[0]).toContain('Three.');
  });

  test.each<[string, string, (kernel: Kernel) => unknown, boolean?]>([
    ['a subtask', 'waiting', (kernel) => kernel.dispatch('review', { role: READER }, 'api')],
    ['an answer', 'waiting', (kernel) => kernel.send('api', 'boss', 'Which?', { type: 'question' })],
    ['a background job', 'waiting', () => undefined, true],
    ['the operator', 'blocked', (kernel) => kernel.do('ask', { question: 'Which?' }, 'api')],
    ['the operator, who typed', 'blocked', (kernel) => kernel.turn('api', 'What are you doing?')],
  ])('waiting for %s needs no closing', (_, state, act, background = false) => {
    const kernel = withWorker();
    act(kernel);
    expect(kernel.says('api', 'Waiting.', { background })).toBeNull();
    expect([kernel.task('t2').state, kernel.status('api').state]).toEqual(['running', state]);
  });

  test('a closing does not end a task while its subtask or its background job runs', () => {
    const kernel = withWorker();
    kernel.close('boss');
    expect(kernel.says('api', closing(), { background: true })).toContain('background');
    expect(kernel.state.tasks.map(({ state }) => state)).toEqual(['running', 'running']);
  });

  test('a closing stands until the tree changes', () => {
    const kernel = withWorker();
    kernel.send('boss', 'api', 'By the way.');
    expect(kernel.says('api', closing('The answer.'))).toMatch(/\bm\d.*`inbox`/s);
    kernel.read('api');
    expect(kernel.says('api', 'Noted.', { tree: 'changed' })).toEqual(naming(/files/i, /changed/));
    expect(kernel.says('api', 'Undone.')).toBeNull();
    expect(kernel.task('t2')).toMatchObject({ state: 'checking', closing: { summary: 'The answer.' } });
  });

  test('a flag and a recommendation go up at once and only once, and bare headings keep the summary', () => {
    const kernel = withWorker();
    const signals = { flag: 'Renamed.', recommendation: 'Review it.' };
    kernel.says('api', closing('The answer.', signals));
    kernel.says('api', closing('', signals));
    expect(kernel.mailTo('boss')).toEqual([naming(/flag.*t2.*Renamed\..*recommend.*Review it\./is)]);
    expect(kernel.task('t2').closing?.summary).toBe('The answer.');
  });

  test('a turn that is cut waits for the operator', () => {
    const kernel = withWorker();
    kernel.do('turnCut', { agent: 'api', reason: 'was interrupted', detail: '' });
    expect(kernel.status('api').state).toBe('blocked');
    kernel.answer('reply', 'continue');
    expect(kernel.turn('api')).toContain('Carry on.');
  });

  test('a restart rings the agent whose turn it cut, and no other', () => {
    const kernel = withWorker();
    for (const name of ['boss', 'api']) {
      kernel.exit(name);
      kernel.launch(name);
    }
    expect(kernel.state.agents.map((agent) => wakeFor(kernel.state, agent))).toEqual([null, 'mail']);
  });
});

describe('decisions', () => {
  const prompt = (kernel: Kernel, agent: string, subject = 'npm i') =>
    kernel.do('permissionAsked', { agent, rule: { tool: 'Bash', subject }, text: subject, detail: '' });

  test.each([
    ['yes', ['boss', 'other']],
    ['goal', ['other']],
    ['project', []],
  ])('"%s" to a permission leaves %j waiting', (choice, waiting) => {
    const kernel = withWorker();
    kernel.begin('other');
    for (const name of ['api', 'boss', 'other']) prompt(kernel, name);
    kernel.answer('permission', choice);
    expect(kernel.state.decisions.map(({ agent }) => agent)).toEqual(waiting);
  });

  test('a grant covers later agents for that very command, until it is revoked', () => {
    const kernel = withWorker();
    prompt(kernel, 'api');
    kernel.answer('permission', 'goal');
    kernel.begin('web', {}, 'boss');
    expect(prompt(kernel, 'web')).toBeNull();
    expect(prompt(kernel, 'web', 'npm i evil')).toBe('d2');
    kernel.do('revoke', { id: 'g1' }, 'operator');
    expect(prompt(kernel, 'web')).toBe('d3');
    kernel.exit('web');
    expect(kernel.state.decisions).toEqual([]);
  });

  test('the answer to a question comes back in the words of the operator, once', () => {
    const kernel = withWorker();
    const id = kernel.do('ask', { question: 'Which database?', options: ['Postgres'] }, 'api');
    kernel.answer('ask', 'postgres');
    expect(kernel.turn('api')).toContain('Postgres');
    expect(() => kernel.do('answer', { id, choice: 'no' }, 'operator')).toThrow(refusal('decision-not-found'));
  });

  test("the config's check is put to the operator once, and takes only yes or no", () => {
    const kernel = withWorker();
    kernel.config.check = 'make';
    kernel.do('configured', null);
    kernel.begin('other');
    expect(kernel.state.decisions).toHaveLength(1);
    expect(() => kernel.answer('command', 'maybe')).toThrow(refusal('invalid-choice'));
    kernel.answer('command', 'y');
    expect(kernel.submit('api').verification).toBe('passed');
  });

  test.each([
    ['yes', 'running'],
    ['no', 'cancelled'],
  ])('"%s" to starting a crashed agent again leaves its task %s', (choice, state) => {
    const kernel = withWorker();
    kernel.do('broke', { agent: 'api', reason: 'exited with code 1', detail: '' });
    kernel.exit('api');
    kernel.answer('exit', choice);
    expect([kernel.task('t2').state, kernel.agent('api').stopped === null]).toEqual([state, choice === 'yes']);
  });
});

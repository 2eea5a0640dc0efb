import { describe, expect, test } from 'vitest';
import { provenSpecialists } from '../../src/kernel/roles.ts';
import { refusal } from '../refusal.ts';
import { BOSS, Kernel, READER, WRITER, withWorker } from './driver.ts';

describe('scale', () => {
  const scale = (kernel: Kernel, copies: number, caller = 'boss', role = WRITER) =>
    kernel.do(
      'scale',
      { role, shares: Array.from({ length: copies }, (_, index) => `Part ${index}`), origin: kernel.origin },
      caller,
    );

  test("three copies start at once, and more only on the operator's yes", () => {
    const kernel = new Kernel();
    kernel.begin('boss');
    expect(scale(kernel, 3).ids).toEqual(['t2', 't3', 't4']);
    expect(scale(kernel, 4)).toEqual({ ids: [], decision: 'd1' });
    kernel.answer('scale', 'no');
    expect(kernel.state.tasks).toHaveLength(4);
    scale(kernel, 4);
    kernel.answer('scale', 'yes');
    expect(kernel.state.tasks.slice(4)).toMatchObject(Array(4).fill({ parent: 't1', dispatcher: 'boss' }));
    expect(kernel.mailTo('boss')).toEqual([expect.stringContaining('declined'), expect.stringContaining('t8')]);
    expect(scale(kernel, 5, 'operator').ids).toHaveLength(5);
  });

  test('the operator is not asked about what would be refused, or for a task that is over', () => {
    const kernel = withWorker();
    expect(() => scale(kernel, 4, 'boss', 'nobody')).toThrow(refusal('role-not-found'));
    expect(() => scale(kernel, 63)).toThrow(refusal('team-full'));
    scale(kernel, 4);
    kernel.kill('boss');
    expect(kernel.state.decisions).toEqual([]);
  });
});

describe('specialists', () => {
  const tuner = { role: 'tuner', description: 'Tunes queues' };
  const proven = (kernel: Kernel) => provenSpecialists(kernel.state).map(({ name }) => name);

  test('a dispatch gains nobody access, and changes no role', () => {
    const kernel = withWorker();
    expect(() => kernel.dispatch('x', { ...tuner, access: 'write' }, 'api')).toThrow(refusal('planners-only'));
    expect(() => kernel.dispatch('x', { role: READER, access: 'write' }, 'boss')).toThrow(refusal('wrong-access'));
    expect(() => kernel.dispatch('x', { ...tuner, role: READER }, 'boss')).toThrow(refusal('name-taken'));
    expect(() => kernel.dispatch('x', { ...tuner, role: '../x' }, 'boss')).toThrow(refusal('invalid-name'));
    kernel.dispatch('first', tuner, 'api');
    kernel.dispatch('second', { role: 'tuner' }, 'boss');
    expect(kernel.agent('second')).toMatchObject({ access: 'read', specialty: { description: 'Tunes queues' } });
    expect(() => kernel.do('writeUp', { prompt: 'x', domains: [] }, 'api')).toThrow(refusal('role-has-file'));
  });

  test('a writer is proven by its own check, a reader by its goal, and neither without one', () => {
    const kernel = withWorker({ check: 'make' }, tuner);
    kernel.begin('reader', { role: 'auditor', description: 'Audits', access: 'read' }, 'boss');
    kernel.submit('reader', { files: [] });
    kernel.submit('api');
    expect(proven(kernel)).toEqual(['api']);
    kernel.do('writeUpJudged', { agent: 'api', text: 'The file' });
    expect(kernel.decision('role')).toMatchObject({ detail: 'The file' });
    kernel.turn('boss');
    kernel.finish('boss');
    expect(proven(kernel)).toEqual(['reader']);

    const unchecked = withWorker({}, tuner);
    expect(unchecked.submit('api').state).toBe('done');
    expect(proven(unchecked)).toEqual([]);
  });
});

describe('dispatch to an agent', () => {
  const again = (kernel: Kernel, to: string, caller: string, input = {}) =>
    kernel.do('dispatch', { task: 'More', to, origin: kernel.origin, ...input }, caller);

  test('it must be finished, keeps its role, and gains its caller no access', () => {
    const kernel = withWorker();
    kernel.begin('reader', { role: READER }, 'boss');
    expect(() => again(kernel, 'api', 'boss')).toThrow(refusal('agent-busy'));
    kernel.submit('api');
    kernel.exit('api');
    expect(() => again(kernel, 'api', 'reader')).toThrow(refusal('planners-only'));
    expect(() => again(kernel, 'api', 'boss', { role: BOSS })).toThrow(refusal('conflicting-options'));
    again(kernel, 'api', 'boss');
    expect(kernel.agent('api')).toMatchObject({ stopped: null, session: { id: 'api' }, task: 't4' });
    kernel.kill('api');
    expect(() => again(kernel, 'api', 'boss')).toThrow(refusal('killed-by-operator'));
  });

  test('one that stays up is restarted to take on skills, and to be rid of them', () => {
    const kernel = new Kernel();
    kernel.spawn('api');
    const restarts = [[], ['debugging'], [], []].map((skills) => {
      again(kernel, 'api', 'operator', { skills });
      const restarted = kernel.agent('api').restart !== null;
      kernel.exit('api');
      kernel.launch('api');
      kernel.turn('api');
      kernel.submit('api', { files: [] });
      return restarted;
    });
    expect(restarts).toEqual([false, true, true, false]);
  });
});

describe('restarts', () => {
  test('a hand-off begins a new conversation, and is kept from the old one', () => {
    const kernel = withWorker();
    expect(() => kernel.do('reload', {}, 'api')).toThrow(refusal('handoff-needed'));
    expect(() => kernel.do('reload', { agent: 'boss' }, 'api')).toThrow(refusal('not-a-descendant'));
    kernel.do('reload', { agent: 'api', handoff: 'Routes are left.' }, 'operator');
    expect(kernel.says('api', 'Stopping.')).toBeNull();
    expect(kernel.mailTo('api')).toEqual([]);
    kernel.exit('api');
    expect(kernel.agent('api').session).toBeNull();
    expect(kernel.task('t2')).toMatchObject({ state: 'running', briefed: false });
    expect(kernel.mailTo('api')).toEqual([expect.stringContaining('Routes are left.')]);
  });

  test('a server is always asked for, and is given to its caller alone', () => {
    const kernel = withWorker();
    const ask = (input) => kernel.do('requestServer', { name: 'docs', reason: 'To read', ...input }, 'api');
    for (const input of [{}, { command: [''] }, { command: ['x'], url: 'http://x' }])
      expect(() => ask(input)).toThrow(refusal('invalid-input'));
    expect(() => ask({ name: 'Nexus', command: ['x'] })).toThrow(refusal('name-reserved'));
    for (const choice of ['yes', 'no']) {
      ask({ command: ['serve', choice] });
      kernel.answer('server', choice);
    }
    expect(kernel.state.agents.map(({ servers }) => servers)).toEqual([
      [],
      [{ name: 'docs', command: 'serve', args: ['yes'] }],
    ]);
  });
});

test('values are replaced and forgotten, and their number is bounded', () => {
  const kernel = new Kernel();
  const set = (key: string, value: string | null) => kernel.do('persist', { key, value }, 'operator');
  for (let index = 0; index < 200; index++) set(`k${index}`, 'old');
  expect(() => set('__proto__', 'x')).toThrow(refusal('key-limit'));
  set('k0', 'new');
  set('k1', null);
  set('__proto__', 'x');
  expect(() => set('k1', null)).toThrow(refusal('key-not-found'));
  expect(kernel.state.values.slice(-2)).toMatchObject([{ key: 'k0', value: 'new' }, { key: '__proto__' }]);
});

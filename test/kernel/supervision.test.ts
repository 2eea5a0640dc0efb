import { describe, expect, test } from 'vitest';
import { wakeFor } from '../../src/kernel/mail/notices.ts';
import { vitalsOf } from '../../src/kernel/supervision/vitals.ts';
import { Config } from '../../src/protocol/config.ts';
import { naming } from '../refusal.ts';
import { Kernel, READER, WRITER, withWorker } from './driver.ts';

const HOUR = 3_600_000;

const fail = (kernel: Kernel, agent: string, cause = 'overload', resetsAt: number | null = null) =>
  kernel.do('outage', { agent, cause, resetsAt, detail: 'The API says no.' });
const restOf = (kernel: Kernel, agent: string) => vitalsOf(kernel.state, agent)?.rest ?? null;
const secondsOfRest = (kernel: Kernel, agent: string) =>
  Math.round(((restOf(kernel, agent)?.until ?? 0) - kernel.elapsed) / 1000);
const trips = (kernel: Kernel) => kernel.entries('breaker.tripped').map(({ agent, told }) => `${agent}: ${told}`);

function withWriters(...names: string[]) {
  const kernel = new Kernel();
  for (const name of names) kernel.begin(name, { role: WRITER });
  return kernel;
}

describe('an outage', () => {
  test('with a reset time pauses its agents, and resumes each once, in turn, with nothing held against it', () => {
    const kernel = withWriters('ann', 'bob');
    for (const name of ['ann', 'bob']) fail(kernel, name, 'limit', HOUR);
    expect(kernel.mailTo('operator')).toEqual([naming('limit', 'ann')]);
    expect([secondsOfRest(kernel, 'ann'), secondsOfRest(kernel, 'bob')]).toEqual([3600, 3603]);
    kernel.send('ann', 'bob', 'Hello');
    kernel.pass(59);
    expect([kernel.status('bob').state, wakeFor(kernel.state, kernel.agent('bob'))]).toEqual(['paused', null]);

    // As after the machine has slept through both times.
    kernel.pass(30);
    expect([restOf(kernel, 'ann'), secondsOfRest(kernel, 'bob')]).toEqual([null, 3]);
    kernel.pass(1);
    kernel.pass(1);
    for (const name of ['ann', 'bob']) kernel.exit(name);
    expect(kernel.state.mail.filter(({ to }) => to === 'ann')).toMatchObject([{ topic: 'carry on' }]);
    expect([kernel.states(), kernel.verdicts(), kernel.state.decisions]).toEqual([['running', 'running'], [], []]);
  });

  test('says on which day it ends, if that is days away', () => {
    const kernel = withWriters('ann', 'bob');
    fail(kernel, 'ann', 'limit', HOUR);
    fail(kernel, 'bob', 'limit', 72 * HOUR);
    expect(kernel.status('ann').note).toMatch(/at \d\d:\d\d$/);
    expect(kernel.status('bob').note).toMatch(/ \w{3} \d\d:\d\d$/);
  });

  test('resumes nobody whose task was cancelled meanwhile, not even a standing agent', () => {
    const kernel = withWriters('ann');
    kernel.spawn('bob');
    kernel.send('operator', 'bob', 'Write a poem');
    kernel.house('bob');
    kernel.turn('bob');
    for (const name of ['ann', 'bob']) fail(kernel, name, 'limit', HOUR);
    for (const id of ['t1', 't2']) kernel.cancel(id);
    const before = kernel.journal.length;
    kernel.pass(120);
    expect([kernel.status('ann').state, kernel.journal.slice(before)]).toEqual(['stopped', []]);
  });

  test('takes the reset of a full window, and ends early when the operator resumes the agent', () => {
    const kernel = withWriters('ann');
    kernel.do('windowsMeasured', { windows: [{ name: '5h', percent: 100, resetsAt: 2 * HOUR }] });
    fail(kernel, 'ann', 'limit');
    expect(secondsOfRest(kernel, 'ann')).toBe(7200);
    kernel.do('pause', { agent: 'all', paused: false }, 'operator');
    kernel.pass(0);
    expect(restOf(kernel, 'ann')).toBeNull();
  });

  test('with no reset time backs off, tells the operator once, and starts afresh after an answer', () => {
    const kernel = withWriters('ann');
    const failOnce = () => {
      fail(kernel, 'ann');
      const seconds = secondsOfRest(kernel, 'ann');
      kernel.pass(11);
      expect(wakeFor(kernel.state, kernel.agent('ann'))).toBe('mail');
      kernel.turn('ann');
      return seconds;
    };
    expect(Array.from({ length: 7 }, failOnce)).toEqual([1, 4, 16, 64, 256, 600, 600]);
    expect(kernel.mailTo('operator')).toEqual([expect.stringMatching(/API.*fail/)]);
    // It never got to read any, and is not sent a pile of them.
    expect(kernel.mailTo('ann')).toHaveLength(1);
    kernel.do('spent', { agent: 'ann', costUsd: 0.1, contextPercent: null });
    expect(failOnce()).toBe(1);
  });

  test('of the login is one decision for the team', () => {
    const kernel = withWriters('ann', 'bob');
    for (const name of ['ann', 'bob']) fail(kernel, name, 'login');
    kernel.pass(600);
    expect(kernel.state.decisions).toMatchObject([{ agent: null, subject: { type: 'login' } }]);
    kernel.answer('login', 'continue');
    expect([secondsOfRest(kernel, 'ann'), secondsOfRest(kernel, 'bob')]).toEqual([0, 3]);
    kernel.pass(0);
    kernel.exit('ann');
    kernel.start('ann');
    fail(kernel, 'ann', 'login');
    expect(kernel.state.decisions).toHaveLength(1);
  });
});

describe('a crashed agent', () => {
  const crash = (kernel: Kernel) => {
    kernel.do('broke', { agent: 'ann', reason: 'was ended by signal 9', detail: '', crashed: true });
    kernel.exit('ann');
  };
  const crashAndResume = (kernel: Kernel, minutes: number) => {
    crash(kernel);
    const seconds = secondsOfRest(kernel, 'ann');
    expect([kernel.status('ann').state, kernel.state.decisions]).toEqual(['paused', []]);
    kernel.pass(minutes);
    kernel.start('ann');
    return seconds;
  };

  test('is resumed with back-off three times in ten minutes, and then the operator is asked', () => {
    const kernel = withWriters('ann');
    expect([1, 1, 1].map((minutes) => crashAndResume(kernel, minutes))).toEqual([1, 4, 16]);
    crash(kernel);
    expect(kernel.decision('exit')?.text).toEqual(naming('signal 9', /\b3\b/, '10 minutes'));
    expect([kernel.status('ann').state, kernel.states()]).toEqual(['stopped', ['running']]);
  });

  test('is resumed for ever if its crashes are rare', () => {
    const kernel = withWriters('ann');
    expect([6, 6, 6, 6, 6].map((minutes) => crashAndResume(kernel, minutes))).toEqual([1, 4, 4, 4, 4]);
  });
});

describe('mail that goes round', () => {
  const round = (kernel: Kernel, names: string[], times: number) => {
    for (let time = 0; time < times; time++)
      for (const [index, name] of names.entries()) {
        kernel.read(name);
        kernel.send(name, names[(index + 1) % names.length], 'And you!');
      }
  };

  test.for([[['ann', 'bob']], [['ann', 'bob', 'cy']]])('among %j is told, and then paused', ([names]) => {
    const kernel = withWriters(...names);
    round(kernel, names, 23);
    expect([trips(kernel), kernel.state.decisions]).toEqual([names.map((name) => `${name}: agent`), []]);
    kernel.read('ann');
    kernel.send('ann', 'bob', 'And you!');
    expect(kernel.decision('breaker')?.text).toContain('ann has replied to bob 24 times');
    expect(kernel.slots()).not.toContain('ann');

    kernel.answer('breaker', 'Use tabs, and stop arguing.');
    expect(kernel.mailTo('ann').at(-1)).toBe('Use tabs, and stop arguing.');
    kernel.send(names.at(-1), 'ann', 'Fine.');
    kernel.send('ann', 'bob', 'Tabs, then.');
    expect(kernel.state.decisions).toEqual([]);
  });

  test('trips nothing if it goes one way, comes slowly, or brings progress', () => {
    const kernel = withWriters('ann', 'bob');
    for (let sent = 0; sent < 30; sent++) {
      kernel.send('ann', 'bob', 'Another finding.');
      kernel.read('bob');
    }
    for (const file of ['a', 'b', 'c']) {
      for (const id of ['t1', 't2']) kernel.do('touched', { task: id, files: [`${id}/${file}`] });
      round(kernel, ['ann', 'bob'], 11);
    }
    for (let asked = 0; asked < 15; asked++) {
      kernel.do('touched', { task: 't2', files: [`t2/${asked}`] });
      round(kernel, ['ann', 'bob'], 1);
    }
    kernel.elapsed += HOUR;
    round(kernel, ['ann', 'bob'], 1);
    expect(kernel.entries('breaker.tripped').filter(({ breaker }) => breaker === 'replies')).toEqual([]);
  });
});

test('a command that keeps failing is told to its agent, and then pauses it', () => {
  const kernel = withWriters('ann');
  for (let times = 2; times <= 8; times++)
    kernel.do('commandRepeated', { agent: 'ann', command: 'make', failure: 'No rule', times });
  expect(trips(kernel)).toEqual(['ann: agent', 'ann: operator']);
  expect(kernel.decision('breaker')).toMatchObject({ detail: 'No rule' });
  kernel.answer('breaker', 'continue');
  expect(kernel.status('ann').state).toBe('working');
});

test('agents that wait on each other are told, and the operator if they do it again', () => {
  const kernel = new Kernel();
  const names = ['ann', 'bob'];
  for (const name of names) kernel.spawn(name, READER);
  kernel.send('ann', 'bob', 'You first?', { type: 'question' });
  kernel.send('bob', 'ann', 'No, you?', { type: 'question' });
  // A turn that ends by itself cannot leave a question unanswered.
  const readAndStop = () => {
    for (const agent of names) {
      kernel.turn(agent);
      kernel.read(agent);
      kernel.do('turnCut', { agent, reason: 'was interrupted', detail: '' });
    }
  };
  readAndStop();
  expect(kernel.mailTo('ann').at(-1)).toMatch(/ann\D+bob\D+bob\D+ann/);
  expect(kernel.state.decisions).toEqual([]);
  readAndStop();
  expect(trips(kernel)).toEqual(['ann: agent', 'bob: agent', 'ann: operator']);
  kernel.answer('breaker', 'continue');
  expect([wakeFor(kernel.state, kernel.agent('ann')), kernel.state.decisions]).toEqual(['words', []]);
});

describe('silence', () => {
  test('is told to the agent, then to the operator, and forgotten at a sign of life', () => {
    const kernel = withWorker();
    kernel.pass(9);
    expect(trips(kernel)).toEqual([]);
    kernel.pass(1);
    expect([trips(kernel), kernel.state.decisions]).toEqual([['api: agent'], []]);
    kernel.pass(10);
    kernel.pass(600);
    expect(kernel.state.decisions).toMatchObject([{ text: naming('api', '20 min') }]);
    kernel.do('spent', { agent: 'api', costUsd: 0.1, contextPercent: null });
    expect(kernel.state.decisions).toEqual([]);
  });

  test.for([
    [{ checkTimeoutSeconds: 2700 }, 45],
    [{ checkTimeoutSeconds: 60 }, 10],
    [{ checkTimeoutSeconds: 2700, breakers: { silenceMinutes: 5 } }, 5],
  ] as const)('under %j is usual for %i minutes', ([config, minutes]) => {
    const kernel = withWorker(Config.parse(config));
    kernel.pass(minutes - 1);
    expect(trips(kernel)).toEqual([]);
    kernel.pass(1);
    expect(kernel.mailTo('api')).toEqual([expect.stringContaining(` ${minutes} minutes`)]);
  });

  test('that the operator lets continue is reported again when it has doubled', () => {
    const kernel = withWorker();
    for (const minutes of [10, 10]) kernel.pass(minutes);
    for (const minutes of [20, 40]) {
      kernel.answer('breaker', 'continue');
      kernel.pass(minutes - 1);
      expect(kernel.state.decisions).toEqual([]);
      kernel.pass(1);
      expect(kernel.decision('breaker')?.text).toContain(` ${2 * minutes} minutes`);
    }
  });

  test('does not count the time that the operator took', () => {
    const kernel = withWorker();
    kernel.do('permissionAsked', { agent: 'api', rule: { tool: 'Bash', subject: 'make' }, text: '', detail: '' });
    kernel.pass(600);
    kernel.answer('permission', 'yes');
    kernel.pass(9);
    kernel.do('spent', { agent: 'boss', costUsd: 30, contextPercent: null });
    kernel.pass(600);
    kernel.answer('budget', 'yes');
    kernel.pass(9);
    expect(trips(kernel)).toEqual([]);
  });

  test('reaches the operator when an agent goes back to waiting for a job that never ends', () => {
    const kernel = withWorker();
    kernel.says('api', 'Waiting for the job.', { background: true });
    kernel.pass(10);
    kernel.turn('api');
    kernel.read('api');
    kernel.do('spent', { agent: 'api', costUsd: 0.1, contextPercent: null });
    kernel.says('api', 'Still waiting.', { background: true });
    kernel.pass(10);
    expect(trips(kernel)).toEqual(['api: agent', 'api: operator']);
    kernel.answer('breaker', 'continue');
    expect(wakeFor(kernel.state, kernel.agent('api'))).toBeNull();
    kernel.pass(20);
    expect(kernel.status('api').state).toBe('blocked');

    // The job ends after all.
    kernel.turn('api');
    kernel.do('spent', { agent: 'api', costUsd: 0.1, contextPercent: null });
    expect(kernel.status('api').state).toBe('working');
  });
});

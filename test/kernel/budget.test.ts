import { afterEach, beforeEach, describe, expect, test } from 'vitest';
import { FEATURE_RULES } from '../../src/features/rules.ts';
import { isParked } from '../../src/kernel/agents/halt.ts';
import { isNearCap } from '../../src/kernel/budget/enforce.ts';
import { mayStartUnasked, whyNoUnasked } from '../../src/kernel/budget/windows.ts';
import { Change } from '../../src/kernel/change.ts';
import { nextDue } from '../../src/kernel/clock.ts';
import { wakeFor } from '../../src/kernel/mail/notices.ts';
import { installFeatures } from '../../src/kernel/rules.ts';
import { startDuty } from '../../src/kernel/tasks/duties.ts';
import { naming, refusal } from '../refusal.ts';
import { Kernel, ORIGIN, WRITER, withWorker } from './driver.ts';

const spend = (kernel: Kernel, agent: string, costUsd: number, tokens = 0) =>
  kernel.do('spent', { agent, costUsd, tokens, contextPercent: null });
const contextOf = ({ state, elapsed, config, roles, routing }: Kernel) => ({
  at: state.seq + elapsed,
  caller: 'nexus',
  config,
  roles,
  routing,
});
const statesOf = (kernel: Kernel) => kernel.state.agents.map(({ name }) => kernel.status(name).state);

describe("a goal's budget", () => {
  test('warns once at 80%, and at the cap pauses all its agents and no others', () => {
    const kernel = withWorker();
    kernel.begin('other', { role: WRITER });
    spend(kernel, 'boss', 19.99);
    expect(kernel.mailTo('operator')).toEqual([]);
    spend(kernel, 'api', 0.01);
    spend(kernel, 'api', 4);
    expect(kernel.mailTo('operator')).toEqual([naming('t1', '$20.00', '$25.00')]);

    spend(kernel, 'api', 2);
    spend(kernel, 'api', 1);
    expect(statesOf(kernel)).toEqual(['paused', 'paused', 'working']);
    expect(kernel.slots()).toEqual(['other']);
    expect(kernel.state.decisions.map(({ text }) => text)).toEqual([naming('t1', /\$26\.00.*\$25\.00.*\$25\.00/s)]);
    kernel.send('operator', 'boss', 'Any news?');
    expect(wakeFor(kernel.state, kernel.agent('boss'))).toBeNull();

    kernel.answer('budget', 'yes');
    expect(wakeFor(kernel.state, kernel.agent('boss'))).toBe('words');
    spend(kernel, 'api', 24.9);
    expect(kernel.status('api').state).toBe('working');
    spend(kernel, 'api', 0.2);
    expect(kernel.status('api')).toEqual({ state: 'paused', note: naming('t1', 'budget') });
  });

  test('stays spent after a no and through a resume, until it has a higher cap', () => {
    const kernel = withWorker({}, {});
    spend(kernel, 'api', 30);
    kernel.answer('budget', 'no');
    kernel.dispatch('web', {}, 'boss');
    expect(kernel.status('web')).toEqual({ state: 'waiting', note: naming('t1', 'budget') });
    expect(() => kernel.do('pause', { agent: 'api', paused: false }, 'operator')).toThrow(
      refusal('budget-spent', 't1', '--usd'),
    );
    expect(() => kernel.do('setCap', { of: 't2', usd: 40 })).toThrow(refusal('not-a-goal', 't1'));
    expect(() => kernel.do('setCap', { of: 'apj', usd: 40 })).toThrow(refusal('budget-not-found'));
    expect(kernel.state.decisions).toEqual([]);
    kernel.do('setCap', { of: 'T1', usd: 40 });
    expect(kernel.states()).toEqual(['running', 'running', 'running']);
  });

  test("is its order's if that names one, and holds again when the goal is revived", () => {
    const kernel = new Kernel();
    kernel.begin('ann', { role: WRITER, budgetUsd: 2 });
    spend(kernel, 'ann', 2);
    kernel.kill('ann');
    expect(kernel.state.decisions).toEqual([]);
    kernel.revive('ann');
    expect(kernel.states()).toEqual(['queued']);
    expect(kernel.decision('budget')?.text).toContain('$2.00 of $2.00');
  });

  test('still holds the workers of a boss that was killed', () => {
    const [before, after] = [withWorker(), withWorker()];
    before.kill('boss');
    for (const kernel of [before, after]) spend(kernel, 'api', 26);
    after.kill('boss');
    for (const kernel of [before, after]) {
      expect(kernel.status('api').state).toBe('paused');
      kernel.answer('budget', 'yes');
      expect(kernel.status('api').state).toBe('working');
    }
  });

  test('lets the turns that it held go on only as slots come free', () => {
    const kernel = withWorker({ maxWorking: 1 });
    spend(kernel, 'api', 26);
    kernel.begin('other', { role: WRITER });
    kernel.answer('budget', 'yes');
    expect([kernel.slots(), kernel.waitsForSlot('api')]).toEqual([['other'], true]);
    expect(isParked(kernel.state, kernel.agent('api'))).toBe(true);
    kernel.pass(30);
    kernel.kill('other');
    kernel.pass(9);
    expect([kernel.slots(), isParked(kernel.state, kernel.agent('api'))]).toEqual([['api'], false]);
    expect(kernel.entries('breaker.tripped').filter(({ agent }) => agent === 'api')).toEqual([]);
  });

  test('lets work that is already closed be checked and finish', () => {
    const kernel = new Kernel({ check: 'make' });
    kernel.begin('ann', { role: WRITER });
    spend(kernel, 'ann', 26);
    expect(kernel.submit('ann').state).toBe('done');
    expect(kernel.decision('budget')).toBeUndefined();
  });

  test('is lifted when an estimate is put right, or the config is raised', () => {
    const kernel = withWorker();
    spend(kernel, 'api', 26);
    spend(kernel, 'api', -2);
    expect([kernel.status('api').state, kernel.state.decisions]).toEqual(['working', []]);
    spend(kernel, 'api', 2);
    kernel.config = new Kernel({ budget: { goalUsd: null } }).config;
    kernel.do('configured', null);
    expect([kernel.status('api').state, kernel.state.decisions]).toEqual(['working', []]);
  });

  test('is counted before each call only where one response could reach it', () => {
    const kernel = withWorker();
    const isNear = () => isNearCap(kernel.state, kernel.config, kernel.agent('api'), 0);
    expect(isNear()).toBe(false);
    spend(kernel, 'boss', 21);
    expect(isNear()).toBe(true);
  });
});

test("an agent's tokens are counted across its processes, and pause it alone", () => {
  const kernel = withWorker({ budget: { agentTokens: 1000 } });
  spend(kernel, 'api', 0.1, 600);
  kernel.exit('api');
  kernel.start('api');
  spend(kernel, 'api', 0.1, 600);
  expect(statesOf(kernel)).toEqual(['waiting', 'paused']);
  expect(kernel.decision('budget')?.text).toContain('api has spent 1,200 tokens of 1,000 tokens');
  kernel.answer('budget', 'yes');
  expect(statesOf(kernel)).toEqual(['waiting', 'working']);
});

test("a day's budget pauses every goal until midnight", () => {
  const kernel = new Kernel({ budget: { dayUsd: 10 } });
  kernel.elapsed = new Date(2027, 2, 3, 23, 0).getTime();
  kernel.begin('ann', { role: WRITER });
  spend(kernel, 'ann', 10);
  kernel.dispatch('bob', { role: WRITER });
  expect(nextDue(kernel.state, contextOf(kernel))).toBe(new Date(2027, 2, 4).getTime());
  kernel.pass(59);
  expect([statesOf(kernel), mayStartUnasked(kernel.state, contextOf(kernel))]).toEqual([['paused', 'waiting'], false]);
  kernel.pass(1);
  expect([kernel.slots(), kernel.state.decisions]).toEqual([['ann', 'bob'], []]);
  spend(kernel, 'ann', 9);
  expect(kernel.state.meters.filter(({ scope }) => scope === 'day')).toMatchObject([{ key: '2027-03-04', usd: 9 }]);
});

describe('unasked work', () => {
  const chore = {
    syscalls: { extra: [], withheld: [] },
    delegates: true,
    parent: 'waits',
    unattended: false,
    owes: null,
  };
  beforeEach(() => installFeatures([...FEATURE_RULES, { name: 'chores', rules: {}, duties: { chore } }]));
  afterEach(() => installFeatures(FEATURE_RULES));

  function withUnasked(options = {}) {
    const kernel = new Kernel(options);
    kernel.begin('ann', { role: WRITER });
    const change = new Change(kernel.state, contextOf(kernel));
    for (const name of ['cto', WRITER]) {
      const role = kernel.roles.find((each) => each.name === name);
      startDuty(change, role, { text: 'Tidy up', origin: ORIGIN, duty: { kind: 'chore', ref: null, asked: false } });
    }
    kernel.state = change.state;
    kernel.do('configured', null);
    return kernel;
  }

  test('shares one daily cap, with its subtasks, and leaves asked work alone', () => {
    const kernel = withUnasked();
    kernel.start('cto');
    kernel.start(WRITER);
    kernel.begin('helper', {}, 'cto');
    spend(kernel, 'ann', 6);
    spend(kernel, WRITER, 3);
    expect(mayStartUnasked(kernel.state, contextOf(kernel))).toBe(true);
    spend(kernel, 'helper', 2);
    expect(whyNoUnasked(kernel.state, contextOf(kernel))).toEqual(naming('unasked', '$5.00'));
    expect(statesOf(kernel)).toEqual(['working', 'paused', 'paused', 'paused']);
    kernel.pass(25 * 60);
    expect(statesOf(kernel)).not.toContain('paused');
  });

  test('does not start while it is turned off, and nobody is asked', () => {
    const kernel = withUnasked({ budget: { unasked: false } });
    expect([kernel.states(), kernel.state.decisions]).toEqual([['running', 'queued', 'queued'], []]);
    kernel.pass(25 * 60);
    expect(kernel.states()).toEqual(['running', 'queued', 'queued']);
    expect(mayStartUnasked(kernel.state, contextOf(kernel))).toBe(false);
  });
});

describe('a usage window at 80%', () => {
  const measure = (kernel: Kernel, percent: number) =>
    kernel.do('windowsMeasured', { windows: [{ name: '5h', percent, resetsAt: 3_600_000 }] });

  test("lets running work go on, and starts a new task only at the operator's yes", () => {
    const kernel = withWorker();
    measure(kernel, 80.4);
    measure(kernel, 61);
    expect([kernel.status('api').state, kernel.state.decisions]).toEqual(['working', []]);
    kernel.dispatch('web', {}, 'boss');
    expect(kernel.status('web').note).toContain('window');
    expect(kernel.decision('window')?.text).toEqual(naming('5h', '80%'));
    kernel.answer('window', 'yes');
    measure(kernel, 90);
    kernel.dispatch('docs', {}, 'boss');
    expect(kernel.states()).not.toContain('queued');
    expect(mayStartUnasked(kernel.state, contextOf(kernel))).toBe(false);
  });

  test('after a no starts it at the reset, and asks again only for a new goal', () => {
    const kernel = withWorker();
    measure(kernel, 85);
    kernel.dispatch('web', {}, 'boss');
    kernel.answer('window', 'no');
    kernel.dispatch('docs', {}, 'boss');
    expect(kernel.state.decisions).toEqual([]);
    kernel.dispatch('urgent', { role: WRITER });
    expect(kernel.decision('window')).toBeDefined();
    kernel.pass(60);
    measure(kernel, 85);
    expect([kernel.states().includes('queued'), kernel.state.decisions, kernel.state.windows]).toEqual([false, [], []]);
  });
});

import { expect, onTestFinished, test } from 'vitest';
import { jobNamed, jobsOf, lastRunOf } from '../../../src/features/cron/rules/jobs.ts';
import { CRON_RULES } from '../../../src/features/cron/rules.ts';
import { FEATURE_RULES } from '../../../src/features/rules.ts';
import { apply } from '../../../src/kernel/apply.ts';
import { nextDue } from '../../../src/kernel/clock.ts';
import { decide } from '../../../src/kernel/decide.ts';
import { installFeatures } from '../../../src/kernel/rules.ts';
import { syscallsOf } from '../../../src/kernel/tasks/duties.ts';
import { Config } from '../../../src/protocol/config.ts';
import { explainIssues } from '../../../src/protocol/issues.ts';
import { EMPTY_STATE, State } from '../../../src/protocol/state.ts';
import { isOpen } from '../../../src/protocol/task.ts';
import { denyWrite } from '../../../src/supervisor/guard.ts';
import type { Project } from '../../../src/system/project.ts';
import { BOSS, WRITER } from '../../kernel/driver.ts';
import { refusal } from '../../refusal.ts';
import { Docket, MINUTE } from '../gatekeeper/docket.ts';

const HOUR = 60 * MINUTE;
const JOB = { schedule: '15m', task: 'Look around' };

class Cron extends Docket {
  add = (more = {}, caller = 'operator') => this.do('addJob', { ...JOB, name: 'look', ...more }, caller);
  job = (name = 'look') => jobNamed(this.state, this, name);
  runs = () => this.entries('job.started').length;
  configure(config: object) {
    this.config = Config.parse(config);
    this.do('configured', null);
  }

  /** Waits for the job's time, and gives the agent that runs it. */
  running(more = {}) {
    const name = this.add(more);
    this.pass(15 * MINUTE);
    const { agent } = this.task(this.job(name).run?.task ?? '');
    this.start(agent);
    return agent;
  }

  end(name = 'look') {
    const { agent } = this.task(this.job(name).run?.task ?? '');
    if (!this.agent(agent).process) this.start(agent);
    this.submit(agent, { files: [], summary: 'Covered src/.' });
    this.exit(agent);
  }
}

test('a run that ends while the feature is faulty is recorded after the next command', () => {
  const cron = new Cron();
  cron.running();
  const steps = { ...CRON_RULES.steps, afterArchiving: [() => expect.unreachable()] };
  onTestFinished(() => installFeatures(FEATURE_RULES));
  installFeatures(FEATURE_RULES.map((feature) => (feature === CRON_RULES ? { ...feature, steps } : feature)));
  const { state } = decide(cron.state, 'cancel', { id: 't1' }, cron.context('operator'));
  expect(jobNamed(state, cron, 'look').run?.end).toBeNull();
  installFeatures(FEATURE_RULES);
  const after = decide(state, 'tick', null, cron.context()).state;
  expect(jobNamed(after, cron, 'look').run?.end).toMatchObject({ state: 'cancelled' });
});

test('four review jobs are there, off, and set no timer until one is turned on', () => {
  const cron = new Cron();
  expect(jobsOf(cron.state, cron).map(({ name, spec, plan }) => [name, spec.tier, plan])).toEqual(
    ['security', 'reliability', 'test-coverage', 'performance'].map((name) => [name, 'review', null]),
  );
  expect(nextDue(cron.state, cron.context())).toBe(Infinity);
  for (const { name } of jobsOf(cron.state, cron)) cron.do('switchJob', { name, on: true }, 'operator');
  expect(nextDue(cron.state, cron.context())).toBe(Date.parse('2030-01-08T09:00'));
  cron.pass(7 * 24 * HOUR);
  expect(cron.runs()).toBe(4);
});

test.each([
  [{ ...JOB, schedule: '15' }, /"jobs\.a\.schedule".*"15".*interval/],
  [{ ...JOB, schedule: '* * * * * *' }, /(no|not a).* schedule/],
  [{ ...JOB, schedule: '61 * * * *' }, 'Invalid value for minute: 61'],
  [{ ...JOB, schedule: '0 0 30 2 *' }, 'never'],
  [{ ...JOB, schedule: '0m' }, 'second'],
  [{ schedule: '@daily' }, '"jobs.a.task"'],
])('%j is refused', (a, message) => {
  const { error } = Config.safeParse({ jobs: { a } }, { reportInput: true });
  expect(error && explainIssues(error, Config)).toMatch(message);
});

test('a job runs once for missed times, skips those in its own run, and is told of its last run', () => {
  const cron = new Cron();
  cron.add();
  cron.pass(30 * HOUR);
  cron.pass(HOUR);
  expect(() => cron.do('runJob', { name: 'look' }, 'operator')).toThrow(refusal('job-running'));
  cron.end();
  cron.pass(14 * MINUTE);
  expect([cron.runs(), cron.mailTo('operator')]).toEqual([1, []]);
  cron.pass(MINUTE);
  expect(cron.task('t2').text).toContain('Covered src/.');
});

test('a clock that is set back neither repeats a time nor stalls the job', () => {
  const cron = new Cron();
  cron.add({ schedule: '30 10 * * *' });
  cron.pass(30 * MINUTE);
  cron.end();
  cron.pass(-HOUR);
  cron.pass(2 * HOUR);
  expect(cron.runs()).toBe(1);
  cron.pass(-365 * 24 * HOUR);
  expect(cron.job().plan?.next).toBe(Date.parse('2029-01-08T10:30'));
  expect(cron.runs()).toBe(1);
});

test("the config's job runs only while its text is the one that was approved", () => {
  const cron = new Cron();
  cron.configure({ jobs: { security: { ...JOB, tier: 'develop' } } });
  expect(cron.decision('job')?.detail).toMatch(/tickets.*Look around/s);
  expect(() => cron.do('switchJob', { name: 'security', on: true }, 'operator')).toThrow(refusal('not-approved', 'd1'));
  expect(() => cron.do('runJob', { name: 'security' }, 'operator')).toThrow(refusal('not-approved'));
  cron.pass(HOUR);
  cron.answer('job', 'yes');
  cron.configure({ jobs: { security: { ...JOB, tier: 'develop', maxUsd: 90 } } });
  cron.pass(HOUR);
  expect(cron.runs()).toBe(0);
  cron.answer('job', 'no');
  cron.pass(HOUR);
  expect([cron.runs(), cron.state.decisions]).toEqual([0, []]);
  cron.do('switchJob', { name: 'security', on: true }, 'operator');
  cron.pass(HOUR);
  expect(cron.task('t1').budgetUsd).toBe(90);
});

test("an agent's job needs the operator's yes, and cannot take another's name", () => {
  const cron = new Cron();
  cron.begin('boss');
  expect([cron.add({}, 'boss'), cron.add({}, 'boss')]).toEqual(['look', 'look']);
  expect(() => cron.add({ name: 'security' }, 'boss')).toThrow(refusal('name-taken'));
  cron.pass(HOUR);
  cron.answer('job', 'no');
  expect(() => cron.job()).toThrow(refusal('job-not-found'));
  cron.add({}, 'boss');
  expect(cron.runs()).toBe(0);
  cron.answer('job', 'yes');
  expect(cron.mailTo('boss').join()).toMatch(/declined.*look.*(turned on|enabled).*look/);
  cron.pass(HOUR);
  expect(cron.runs()).toBe(1);
});

test.each([BOSS, WRITER])('a review by %s only reads and proposes, up to its cap', (role) => {
  const cron = new Cron();
  const agent = cron.running({ role, maxActions: 1 });
  expect(cron.agent(agent).access).toBe('read');
  expect(syscallsOf(cron.agent(agent), cron.state).map(({ name }) => name)).not.toContain('send');
  const project = { root: '/project', state: '/state/team', teamId: 'team' } as Project;
  expect(denyWrite(project, cron.state, cron.agent(agent), '/elsewhere/notes')).toMatch(/edit/);
  expect(() => cron.add({ name: 'more' }, agent)).toThrow(refusal('duty-forbids'));
  expect(() => cron.dispatch('helper', { role: 'deep-qa' }, agent)).toThrow(refusal('duty-forbids'));
  expect(() => cron.do('act', { tier: 'maintain', action: 'pruned' }, agent)).toThrow(refusal('wrong-duty'));
  expect([cron.propose(agent), cron.propose(agent)]).toEqual(['p1', 'p1']);
  expect(() => cron.propose(agent, { title: 'Another' })).toThrow(refusal('action-limit', '1'));
  cron.end();
  expect(cron.mailTo('operator').join()).toMatch(/look.*t1.*done.*p1/s);
});

test('a run is told the rulings on what its job proposed before', () => {
  const cron = new Cron();
  cron.propose(cron.running());
  cron.end();
  cron.triage('p1', 'kill', { reason: 'That form is going away.' }, 'operator');
  cron.pass(15 * MINUTE);
  expect(cron.task('t2').text).toMatch(/p1 "Escape the redirect".*kill.*operator.*That form is going away/);
});

test('only develop starts a ticket, under its cap, and past no hold', () => {
  const cron = new Cron();
  cron.propose();
  cron.batch();
  cron.triage('p1', 'approve');
  const keeper = cron.running({ name: 'keep', tier: 'maintain' });
  expect(() => cron.do('startTicket', { id: 'k1' }, keeper)).toThrow(refusal('wrong-duty'));
  const developer = cron.running({ tier: 'develop', maxUsd: 4 });
  cron.do('freeze', { kind: 'hold', reason: 'Release' }, 'operator');
  cron.do('startTicket', { id: 'k1' }, developer);
  cron.look();
  expect(cron.ticket().state).toBe('cleared');
  cron.do('thaw', { kind: 'hold', id: 'h1' }, 'operator');
  cron.look();
  expect(cron.task(cron.ticket().goal ?? '').budgetUsd).toBe(4);
});

test('a run pauses at its cost cap and gives way to the next, and none starts without unasked budget', () => {
  const cron = new Cron();
  const agent = cron.running({ maxUsd: 1 });
  cron.do('spent', { agent, costUsd: 1, tokens: 1, contextPercent: null });
  expect(cron.decision('budget')?.task).toBe('t1');
  cron.pass(15 * MINUTE);
  expect([cron.states(), cron.decision('budget')]).toEqual([['cancelled', 'running'], undefined]);
  cron.end();
  cron.configure({ budget: { unasked: false } });
  cron.pass(HOUR);
  expect(cron.runs()).toBe(2);
  cron.configure({});
  cron.pass(0);
  expect(cron.runs()).toBe(3);
});

test("frequent runs do not push the operator's own goals out of the live state", () => {
  const cron = new Cron();
  cron.cancel(cron.dispatch('mine'));
  cron.add();
  for (let run = 0; run < 14; run++) {
    cron.pass(15 * MINUTE);
    cron.end();
  }
  expect(cron.task('t1').state).toBe('cancelled');
  expect(cron.state.tasks.length).toBeLessThan(12);
});

test('a run waits out an outage and a crash as the same run, and the times between are skipped', () => {
  const cron = new Cron();
  const agent = cron.running();
  cron.do('outage', { agent, cause: 'limit', detail: '', resetsAt: cron.time + 2 * HOUR });
  cron.pass(HOUR);
  expect(cron.slots()).toEqual([]);
  cron.pass(HOUR);
  cron.exit(agent);
  cron.start(agent);
  cron.do('broke', { agent, reason: 'exited with code 1', detail: '', crashed: true });
  cron.exit(agent);
  cron.pass(MINUTE);
  cron.end();
  expect([cron.runs(), cron.job().run?.end?.state, cron.state.decisions]).toEqual([1, 'done', []]);
});

test("the supervisor's unread notes are kept to the latest 200, and nobody else's mail goes", () => {
  const cron = new Cron();
  cron.begin('ann');
  cron.send('ann', 'operator', 'From ann');
  for (let note = 1; note <= 202; note++) cron.do('note', { to: 'operator', text: `Note ${note}` });
  expect(cron.mailTo('operator').slice(0, 2)).toEqual(['From ann', 'Note 3']);
  expect(cron.entries('mail.bounced')).toHaveLength(2);
});

test.each([1, 2, 3, 4])(
  'seed %i: through restarts, switches and clock changes a job never overlaps or stalls',
  (seed) => {
    let value = seed * 7919;
    const random = (below: number) => {
      value = (value * 48271) % 2147483647;
      return value % below;
    };
    const cron = new Cron();
    cron.add({ schedule: seed % 2 ? '15m' : '*/15 * * * *' });
    const open = () => cron.state.tasks.filter(isOpen);
    const steps = [
      () => cron.pass(random(90) * MINUTE),
      () => cron.pass(random(90) * MINUTE),
      () => cron.pass((random(2000) - 1000) * HOUR),
      () => open().length > 0 && cron.end(),
      () => open().map(({ id }) => cron.cancel(id)),
      () => cron.do('switchJob', { name: 'look', on: random(3) > 0 }, 'operator'),
      () => open().length === 0 && cron.do('runJob', { name: 'look' }, 'operator'),
      () => {
        cron.state = State.parse(JSON.parse(JSON.stringify(cron.state)));
      },
    ];
    for (let step = 0; step < 60; step++) {
      steps[random(steps.length)]?.();
      expect(open().length).toBeLessThan(2);
      const { plan } = cron.job();
      if (plan) expect(plan.next - cron.time).toBeLessThanOrEqual(3.25 * HOUR);
    }
    expect(cron.runs()).toBeGreaterThan(2);
    expect(cron.journal.reduce(apply, EMPTY_STATE).crontab).toEqual(cron.state.crontab);
  },
);

const MEMBERS = { web: { role: WRITER, charter: 'Keep the site.' } };

test("a member's run is an ordinary goal with its own tools, and waits while it is busy or killed", () => {
  const cron = new Cron({ members: MEMBERS, check: 'make' } as never);
  cron.add({ member: 'web' });
  cron.do('dispatch', { task: 'Work', to: 'web', origin: cron.origin }, 'operator');
  cron.start('web');
  cron.pass(15 * MINUTE);
  expect(cron.runs()).toBe(0);
  expect(() => cron.do('runJob', { name: 'look' }, 'operator')).toThrow(refusal('cannot-start', 'busy'));
  cron.kill('web');
  cron.exit('web');
  cron.pass(15 * MINUTE);
  expect(cron.runs()).toBe(0);
  cron.revive('web');
  cron.start('web');
  cron.submit('web');
  cron.exit('web');
  cron.pass(MINUTE);
  expect(cron.taskOf('web')).toMatchObject({ id: 't2', access: 'write', budgetUsd: 2, dependsOn: ['t1'] });
  expect(cron.start('web')).toContain('Look around');
  expect(syscallsOf(cron.agent('web'), cron.state)).toEqual(
    syscallsOf({ ...cron.agent('web'), duty: null }, cron.state),
  );
  const asked = { agent: 'web', rule: { tool: 'Bash', subject: 'make' }, text: '', detail: '' };
  expect(cron.do('permissionAsked', asked)).toEqual(expect.any(String));
  cron.answer('permission', 'yes');
  expect(cron.submit('web')).toMatchObject({ state: 'done', verification: 'passed' });
  expect(cron.state.decisions.at(-1)).toMatchObject({ subject: { type: 'landing' }, task: 't2' });
  expect(cron.job().run?.end?.state).toBe('done');
});

test("a member's run stays in the place where the member last worked", () => {
  const cron = new Cron({ members: MEMBERS } as never);
  const place = { name: 'farm', maxAgents: 2 };
  cron.add({ member: 'web' });
  cron.do('dispatch', { task: 'Work', to: 'web', origin: cron.origin, place }, 'operator');
  cron.start('web');
  cron.submit('web');
  cron.exit('web');
  cron.do('runJob', { name: 'look' }, 'operator');
  expect(cron.taskOf('web')).toMatchObject({ duty: { ref: 'look' }, course: { place } });
});

test("a member's first run waits for room in its place", () => {
  const cron = new Cron({ members: MEMBERS } as never);
  const place = { name: 'farm', maxAgents: 1 };
  cron.do('dispatch', { task: 'Work', role: WRITER, name: 'ann', origin: cron.origin, place }, 'operator');
  cron.start('ann');
  cron.add({ member: 'web' });
  cron.do('runJob', { name: 'look' }, 'operator');
  cron.do('originated', { task: cron.taskOf('web').id, origin: cron.origin, place });
  expect(cron.taskOf('web')).toMatchObject({ state: 'running', slot: false });
  cron.do('cancel', { id: cron.taskOf('ann').id }, 'operator');
  expect(cron.taskOf('web')).toMatchObject({ slot: true });
});

test("a member's job waits once its role is in quarantine", () => {
  const cron = new Cron({ members: MEMBERS } as never);
  cron.add({ member: 'web' });
  for (let run = 0; run < 3; run++) {
    cron.pass(15 * MINUTE);
    cron.start('web');
    cron.do('giveUp', { reason: 'It is beyond me.' }, 'web');
    cron.exit('web');
  }
  cron.pass(HOUR);
  expect(cron.runs()).toBe(3);
  expect(() => cron.do('runJob', { name: 'look' }, 'operator')).toThrow(refusal('cannot-start', 'quarantine'));
});

test("a member's job takes no role or tier, and one in the config says what it allows", () => {
  const cron = new Cron({ members: MEMBERS } as never);
  expect(() => cron.add({ member: 'api' })).toThrow(refusal('member-not-found'));
  expect(() => cron.add({ member: 'web', tier: 'review' })).toThrow(refusal('conflicting-options', 'tier'));
  expect(Config.safeParse({ jobs: { a: { ...JOB, member: 'web', role: BOSS } } }).success).toBe(false);
  cron.configure({ members: MEMBERS, jobs: { look: { ...JOB, member: 'web' } } });
  expect(cron.decision('job')?.detail).toMatch(/web.*edit files/);
  cron.pass(HOUR);
  expect(cron.runs()).toBe(0);
});

test('only a job with a command may run tests, three times at most, and only an approved check', () => {
  const cron = new Cron({ check: 'make' });
  const offers = (agent: string) => syscallsOf(cron.agent(agent), cron.state).some(({ name }) => name === 'run-tests');
  const plain = cron.running();
  expect(offers(plain)).toBe(false);
  expect(() => cron.do('startTests', undefined, plain)).toThrow(refusal('wrong-duty'));
  const { agent } = cron.task(cron.do('runJob', { name: 'test-coverage' }, 'operator'));
  cron.start(agent);
  expect(offers(agent)).toBe(true);
  expect([1, 2].map(() => cron.do('startTests', undefined, agent))).toEqual(['make', 'make']);
  cron.configure({ check: 'make other' });
  expect(() => cron.do('startTests', undefined, agent)).toThrow(refusal('not-approved'));
  cron.configure({ check: 'make' });
  cron.do('startTests', undefined, agent);
  expect(() => cron.do('startTests', undefined, agent)).toThrow(refusal('action-limit'));
});

test.each([
  [{ check: 'make' }, /runs exactly `make`.*3 times/],
  [{}, /do not call `run-tests`/],
])('with the config %j, a job is told beforehand what it can run', (config, told) => {
  const cron = new Cron(config);
  expect(cron.task(cron.do('runJob', { name: 'test-coverage' }, 'operator')).text).toMatch(told);
});

test("a run's cost includes what is reported after it has ended", () => {
  const cron = new Cron();
  const agent = cron.running();
  cron.do('spent', { agent, costUsd: 0.03, contextPercent: null });
  cron.submit(agent, { files: [] });
  cron.do('spent', { agent, costUsd: 0.02, contextPercent: null });
  expect(lastRunOf(cron.state, cron.job())?.end?.costUsd).toBeCloseTo(0.05);
});

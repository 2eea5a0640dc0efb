import { expect, test } from 'vitest';
import { apply } from '../../../src/kernel/apply.ts';
import { REDESIGN, UPGRADE } from '../../fixtures/briefs.ts';
import { READER, WRITER } from '../../kernel/driver.ts';
import { naming, refusal } from '../../refusal.ts';
import { Docket, MINUTE } from './docket.ts';

const ALONE = { gatekeeper: { startAlone: { ticketUsd: 2, dailyUsd: 5 } } };

test('a merged ticket keeps every requirement, and its authors are gates even in fast mode', () => {
  const docket = new Docket({ mode: 'fast' });
  docket.author('security', { reviewers: ['Go Expert', 'Alice'] }, READER);
  docket.author('designer', REDESIGN);
  docket.batch();
  docket.triage('p1', 'merge', { with: ['p2'], role: WRITER });
  docket.look();
  expect(docket.ticket()).toMatchObject({ state: 'ready', goal: null });
  docket.answer('ticket', 'yes');
  docket.look();
  const { id, agent } = docket.task(docket.ticket().goal ?? '');
  // What agents wrote must not come as hook text.
  expect(docket.start(agent)).not.toContain('relative redirects');
  expect(docket.mailTo(agent).join()).toMatch(/Sessions.*relative redirects.*One field a step/s);
  docket.submit(agent);
  expect(docket.gates(id)).toEqual([READER, WRITER, 'go-expert'].map((role) => `${role} reviewing`));
  expect(docket.reviewers().map((name) => docket.agent(name).access)).toEqual(['read', 'read', 'read']);
  const [last = '', ...others] = docket.reviewers();
  for (const name of others) docket.review(name, 'approve');
  for (const name of others) docket.verify(docket.taskOf(name).id, { files: [] });
  expect(docket.ticket().state).toBe('running');
  docket.review(last, 'approve');
  expect(docket.ticket().state).toBe('done');
  docket.do('landed', { task: id, commit: 'c' });
  expect(docket.ticket().state).toBe('landed');
  const unlanded = { type: 'goal.unlanded', task: id, revert: 'r', into: null, seq: 0, at: 0 } as const;
  expect(apply(docket.state, unlanded).docket.tickets[0]?.state).toBe('done');
});

test('a later proposal can join a ticket until that starts, and then wait for it', () => {
  const docket = new Docket();
  docket.propose();
  docket.batch();
  docket.triage('p1', 'approve', { criteria: ['No new dependency'] });
  docket.propose('operator', REDESIGN);
  docket.propose('operator', UPGRADE);
  docket.batch();
  docket.triage('p2', 'merge', { with: ['p1'] });
  expect(docket.state.docket.tickets.map(({ state }) => state)).toEqual(['merged', 'ready']);
  expect(docket.ticket('k2').criteria).toContain('No new dependency');
  docket.answer('ticket', 'yes');
  docket.look('k2');
  expect(() => docket.triage('p3', 'merge', { with: ['p1'] })).toThrow(refusal('ticket-started', 'k2'));
  docket.triage('p3', 'defer', { until: 'k2' });
  docket.cancel(docket.ticket('k2').goal ?? '');
  expect(docket.proposal('p3').state).toBe('waiting');
});

test('a ticket whose files changed since the ruling is looked at again', () => {
  const docket = new Docket();
  docket.propose('operator', REDESIGN);
  docket.propose('operator', UPGRADE);
  docket.batch();
  for (const index of [1, 2]) {
    docket.triage(`p${index}`, 'approve');
    docket.answer('ticket', 'yes');
    docket.look(`k${index}`, ['src/login/form.ts']);
  }
  expect(docket.state.docket.tickets.map(({ state }) => state)).toEqual(['stale', 'running']);
  expect(docket.mailTo('operator').join()).toMatch(/k1.* not start/);
  expect(docket.batch().text).toMatch(/src\/login\/form\.ts.* changed/);
});

test('tickets start alone within the budget, one at a time on the same files, and not in an incident', () => {
  const docket = new Docket(ALONE);
  const states = () => {
    for (const { id } of docket.state.docket.tickets) docket.look(id);
    return docket.state.docket.tickets.map(({ state }) => state);
  };
  for (const parts of [{}, REDESIGN, UPGRADE]) docket.propose('operator', parts);
  docket.batch();
  for (const id of ['p1', 'p2', 'p3']) docket.triage(id, 'approve');
  docket.do('freeze', { kind: 'incident', reason: 'down' }, 'operator');
  expect(states()).toEqual(['cleared', 'cleared', 'ready']);
  docket.do('thaw', { kind: 'incident', id: 'i1' }, 'operator');
  expect(states()).toEqual(['running', 'cleared', 'ready']);
  expect(docket.task(docket.ticket().goal ?? '').budgetUsd).toBe(2);
  docket.pass(25 * 60 * MINUTE);
  docket.propose('operator', { files: ['docs'] });
  docket.batch();
  docket.triage('p4', 'approve');
  expect(states()).toEqual(['running', 'cleared', 'ready', 'running']);
});

test("a reviewer that is out of service at the ruling is still a gate, and the ticket's goal cannot end past it", () => {
  const docket = new Docket({ mode: 'fast' });
  docket.propose('operator', { reviewers: ['api-expert'] });
  docket.do('setStage', { role: 'api-expert', stage: 'retired' }, 'operator');
  docket.triage('p1', 'approve', { role: 'elite-engineer' }, 'operator');
  docket.look();
  docket.start('ticket-k1');
  expect(docket.submit('ticket-k1').state).toBe('reviewing');
  expect(docket.decision('gate')?.text).toEqual(naming('review', 'api-expert'));
});

test('a ticket keeps its reviewers when it is given to another agent, in any mode', () => {
  const docket = new Docket();
  docket.propose('operator', { reviewers: ['The API expert, for the route'] });
  docket.triage('p1', 'approve', { role: 'elite-engineer' }, 'operator');
  docket.look();
  docket.cancel('t1');
  const id = docket.do('reassign', { id: 't1' }, 'operator');
  docket.do('setMode', { id, mode: 'fast' }, 'operator');
  docket.start(docket.task(id).agent);
  docket.submit(docket.task(id).agent);
  expect([docket.ticket().goal, docket.gates(id)]).toEqual([id, ['api-expert reviewing']]);
});

test.each([
  ['defer', { until: '3d' }, {}, 1],
  ['approve', {}, { startAlone: { ticketUsd: 1, dailyUsd: 5 } }, 1],
  ['approve', {}, {}, 0],
] as const)(
  'the operator hears of a %s in place of a finished author, unless they are asked',
  (verdict, more, config, told) => {
    const docket = new Docket();
    Object.assign(docket.config.gatekeeper, config);
    docket.author('ann');
    docket.kill('ann');
    docket.batch();
    docket.triage('p1', verdict, more);
    expect(docket.mailTo('operator').filter((text) => text.includes('Proposal p1'))).toHaveLength(told);
  },
);

/** A ticket in fast mode, whose builder has finished. */
function withStops(reviewers: string[] = []) {
  const docket = new Docket({ mode: 'fast' });
  docket.propose('operator', { reviewers });
  docket.triage(
    'p1',
    'approve',
    { role: WRITER, stop: 'The API changes\nData is lost', fallback: 'Undo it' },
    'operator',
  );
  docket.look();
  docket.start('ticket-k1');
  docket.submit('ticket-k1');
  return docket;
}

test('a ticket always has a reviewer, who must rule on each stop condition', () => {
  const docket = withStops();
  expect(docket.taskOf(READER).text).toMatch(/stop-1: The API changes.*stop-2: Data is lost/s);
  docket.start(READER);
  docket.readDiff(READER);
  const review = (notes: string) => docket.do('review', { verdict: 'approve', notes }, READER);
  expect(() => review('Stop 1: not met')).toThrow(refusal('ruling-missing', 'stop-2'));
  review('- **Stop 1:** not met, it is the same\n- stop-2: unmet');
  docket.close(READER);
  expect(docket.task('t1').state).toBe('done');
});

test.each([
  ['approve', 'waive', 'done'],
  ['changes', 'waive', 'running'],
  ['changes', 'cancel', 'cancelled'],
] as const)('a met stop condition halts the work at %s, and after %s it is %s', (verdict, choice, state) => {
  const docket = withStops();
  docket.review(READER, verdict, 'stop-2: met, the column is dropped');
  expect([docket.task('t1').state, docket.mailTo('ticket-k1')]).toEqual(['reviewing', []]);
  expect(docket.decision('gate')).toMatchObject({
    subject: { gates: ['stop-2'] },
    text: naming('Data is lost'),
    detail: naming('the column is dropped', 'Undo it'),
  });
  docket.answer('gate', choice);
  expect(docket.task('t1').state).toBe(state);
});

test('one reviewer stops the work, though another approves', () => {
  const docket = withStops([READER, 'deep-qa']);
  docket.review(READER, 'approve', 'stop-1: met');
  expect(docket.decision('gate')?.subject).toMatchObject({ gates: ['stop-1'] });
  docket.review('deep-qa', 'approve');
  expect(docket.gates()).toEqual(['stop-1 open', `${READER} passed`, 'deep-qa passed']);
  expect(docket.task('t1').state).toBe('reviewing');
});

test('amending a stopped ticket withdraws the question, and its conditions are ruled on again', () => {
  const docket = withStops();
  docket.review(READER, 'changes', 'stop-1: met');
  docket.amend('t1', 'Keep the API');
  expect(docket.decision('gate')).toBeUndefined();
  docket.turn('ticket-k1');
  docket.submit('ticket-k1');
  expect(docket.taskOf(READER)).toMatchObject({ state: 'running', review: { points: ['stop-1', 'stop-2'] } });
});

test('the fallback goes to the builder as an amendment, and an answered condition stops the goal no more', () => {
  const docket = withStops();
  const fallBack = (notes: string) => {
    docket.review(READER, 'changes', notes);
    docket.answer('gate', 'fallback');
    expect(docket.mailTo('ticket-k1').at(-1)).toContain('Follow the fallback: Undo it');
    docket.turn('ticket-k1');
    docket.submit('ticket-k1');
  };
  fallBack('stop-1: met');
  expect(docket.taskOf(READER)).toMatchObject({ text: naming('Follow the fallback'), review: { points: ['stop-2'] } });
  fallBack('stop-2: met');
  docket.review(READER, 'approve', 'stop-1: met\nstop-2: met');
  expect(docket.task('t1').state).toBe('done');
});

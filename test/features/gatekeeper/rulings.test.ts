import { expect, test } from 'vitest';
import { overlapsOf, shared } from '../../../src/features/gatekeeper/rules/queries.ts';
import { REDESIGN, UPGRADE } from '../../fixtures/briefs.ts';
import { READER, WRITER } from '../../kernel/driver.ts';
import { naming, refusal } from '../../refusal.ts';
import { Docket, MINUTE } from './docket.ts';

const NOTHING = { files: [], routes: [], components: [] };

test.each([
  ['files', 'src/login', 'src/login/form.ts', true],
  ['files', 'src/**/*.ts', 'src/login/*', true],
  ['files', 'src/login', 'src/login-help/a.ts', false],
  ['files', 'src/*.css', 'src/*.ts', false],
  ['routes', 'GET /users/:id/', '/Users/{userId}', true],
  ['routes', '/api/*', 'POST /api/cart/items', true],
  ['routes', 'GET /users', 'POST /users', false],
  ['routes', '/users', '/users/:id', false],
  ['components', 'LoginForm', 'login-form', true],
  ['components', 'Login', 'LoginForm', false],
])('%s %s and %s overlap: %s', (part, one, two, meets) => {
  const [a, b] = [one, two].map((item) => ({ ...NOTHING, [part]: [item] }));
  expect([shared(a, b), shared(b, a)]).toEqual(meets ? [[two], [one]] : [[], []]);
});

test('overlaps are with proposals, tickets and real changes, and wording is only a hint', () => {
  const docket = new Docket();
  docket.propose('operator', REDESIGN);
  docket.triage('p1', 'approve', {}, 'operator');
  docket.begin('api', { role: WRITER });
  docket.do('touched', { task: 't1', files: ['src/login/form.ts', 'README.md'] });
  docket.propose('operator', { files: ['admin/form.ts'] });
  docket.propose('operator', { ...UPGRADE, components: ['auth'] });
  docket.propose('api', { components: ['Auth'] });
  expect(overlapsOf(docket.state, docket.proposal('p4')).map(({ id, shared }) => [id, ...shared])).toEqual([
    ['p3', 'auth'],
    ['k1', 'src/login/**'],
    ['t1', 'src/login/form.ts'],
    ['p2'],
  ]);
});

test('one gatekeeper takes what has gathered, and only it rules', () => {
  const docket = new Docket();
  const convene = () => docket.do('startBatch', { origin: docket.origin, principles: '' });
  convene();
  docket.author('api');
  expect(docket.propose('api')).toBe('p1');
  docket.propose('operator', UPGRADE);
  convene();
  expect(docket.state.tasks).toHaveLength(1);
  docket.do('reportErrorBudget', { name: 'checkout', left: 40 }, 'operator');
  const { text, agent, access } = docket.batch('Keep it boring.');
  expect(text).toMatch(/p1, p2.*checkout.*40%.*\b1 [\w ]*goal.*Keep it boring.*Escape the redirect/s);
  expect(access).toBe('read');
  docket.propose('operator', REDESIGN);
  docket.pass(MINUTE);
  convene();
  expect(docket.standings()).toEqual(['ruling', 'ruling', 'waiting']);
  expect(() => docket.triage('p1', 'approve', {}, 'api')).toThrow(refusal('wrong-duty'));
  expect(() => docket.triage('p3', 'kill')).toThrow(refusal('not-in-batch'));
  expect(() => docket.triage('p1', 'approve', { stop: undefined })).toThrow(refusal('incomplete-ticket'));
  expect(() => docket.dispatch('helper', { role: READER }, agent)).toThrow(refusal('duty-forbids'));
  expect(() => docket.propose(agent)).toThrow(refusal('duty-forbids'));
});

test.each([
  ['hold', 'freeze', { kind: 'hold', reason: 'critical fixes only' }, 'thaw', { kind: 'hold', id: 'h1' }],
  ['incident', 'freeze', { kind: 'incident', reason: 'down' }, 'thaw', { kind: 'incident', id: 'i1' }],
  ['error budget', 'reportErrorBudget', { name: 'api', left: 0 }, 'reportErrorBudget', { name: 'API', left: 5 }],
  [
    'red',
    'healthSeen',
    { state: 'red', commit: 'a', note: '', output: '' },
    'healthSeen',
    { state: 'green', commit: 'b', note: '', output: '' },
  ],
])('%s forbids an approval, and its end brings the proposal back', (word, open, opening, end, ending) => {
  const docket = new Docket();
  docket.author('api', UPGRADE);
  docket.batch();
  expect(() => docket.triage('p1', 'defer', { until: 'clear' })).toThrow(refusal('condition-already-met'));
  docket.do(open, opening, 'operator');
  expect(() => docket.triage('p1', 'approve')).toThrow(refusal('approval-blocked', word));
  expect(() => docket.triage('p1', 'defer', { until: 'later' })).toThrow(refusal('invalid-until'));
  docket.triage('p1', 'defer', { until: 'clear' });
  docket.pass(600 * MINUTE);
  expect(docket.standings()).toEqual(['deferred']);
  docket.do(end, ending, 'operator');
  expect(docket.batch().text).toMatch(/defer.*gatekeeper.*Because\./);
  docket.triage('p1', 'approve');
  expect(docket.mailTo('api').join()).toMatch(/deferred.*Because.*approved.*k1/s);
});

test('a hold covers only its scope, cannot be merged around, and ends by itself', () => {
  const docket = new Docket();
  docket.do('freeze', { kind: 'hold', reason: 'audit', until: '2h', files: ['src'] }, 'operator');
  docket.propose();
  docket.propose('operator', UPGRADE);
  docket.batch();
  expect(() => docket.triage('p2', 'merge', { with: ['p1'] })).toThrow(refusal('approval-blocked', 'h1'));
  docket.triage('p2', 'approve');
  docket.triage('p1', 'defer', { until: 'h1' });
  docket.pass(120 * MINUTE);
  expect(docket.standings()).toEqual(['waiting', 'approved']);
});

test('an exception is the operator’s to make, knowing what it passes', () => {
  const docket = new Docket();
  docket.author('api');
  docket.batch();
  docket.triage('p1', 'escalate');
  docket.do('freeze', { kind: 'incident', reason: 'down' }, 'operator');
  expect(docket.decision('proposal')?.text).toEqual(naming('incident i1'));
  docket.answer('proposal', 'yes');
  docket.look();
  expect(docket.ticket().state).toBe('running');
});

test('a return goes to the author, then to a reader in its role, and the third to the operator', () => {
  const docket = new Docket();
  docket.author('api');
  docket.begin('web', { role: WRITER });
  docket.batch();
  docket.triage('p1', 'return', { reason: 'Show the payload.' });
  expect(docket.mailTo('api').join()).toMatch(/Show the payload.*"revises"/s);
  expect(() => docket.propose('web', { revises: 'p1' })).toThrow(refusal('not-author'));
  expect(docket.propose('api', { revises: 'P1', evidence: 'A payload' })).toBe('p1');
  docket.submit('api');
  expect(docket.batch().text).toContain('evidence: A payload');
  docket.triage('p1', 'return');
  const reviser = docket.task(docket.proposal().duty ?? '');
  expect(reviser).toMatchObject({ role: WRITER, access: 'read' });
  docket.start(reviser.agent);
  expect(docket.propose(reviser.agent)).toBe('p1');
  docket.batch();
  docket.triage('p1', 'return');
  expect(docket.decision('proposal')?.text).toMatch(/third|three|3/);
});

test.each([
  [/rul.* in time/, (docket: Docket) => docket.pass(31 * MINUTE)],
  [/rul.* in time/, (docket: Docket) => [docket.batch(), docket.pass(30 * MINUTE)]],
  [/ended.* rul/, (docket: Docket) => docket.submit(docket.batch().agent, { files: [] })],
  [/revis.* in time/, (docket: Docket) => [docket.batch(), docket.triage('p1', 'return'), docket.pass(30 * MINUTE)]],
  [
    'budget.unasked',
    (docket: Docket) => {
      docket.config = { ...docket.config, budget: { ...docket.config.budget, unasked: false } };
      docket.pass(MINUTE);
      docket.do('startBatch', { origin: null, principles: '' });
    },
  ],
])('a proposal goes to the operator: %s (%#)', (why, happen) => {
  const docket = new Docket();
  docket.author('api');
  happen(docket);
  expect(docket.decision('proposal')?.text).toMatch(why);
  docket.answer('proposal', 'no');
  expect(docket.mailTo('api').at(-1)).toContain('killed');
});

test('a gatekeeper loses no time while the machine sleeps', () => {
  const docket = new Docket();
  docket.author('api');
  docket.batch();
  docket.time += 100 * MINUTE;
  docket.do('slept', { ms: 100 * MINUTE });
  docket.pass(29 * MINUTE);
  expect(docket.proposal().state).toBe('ruling');
  docket.pass(2 * MINUTE);
  expect(docket.proposal().state).toBe('escalated');
});

test('an override is cited, and three similar kills suggest a principle, once', () => {
  const docket = new Docket();
  const rename = (name: string) =>
    docket.propose('operator', { title: `Rename ${name} variables`, problem: 'Names are short', files: [name] });
  for (const name of ['cart', 'tax', 'mail']) rename(name);
  docket.propose('operator', UPGRADE);
  docket.batch();
  docket.triage('p1', 'approve');
  for (const id of ['p4', 'p2', 'p3']) docket.triage(id, 'kill', { reason: `No to ${id}.` });
  expect(docket.decision('principle')).toBeUndefined();
  docket.triage('p1', 'kill', { reason: 'Churn is no gain.' }, 'operator');
  expect(docket.ticket().state).toBe('dropped');
  expect(docket.decision('principle')?.text).toMatch(/p2, p3, p1.*Churn is no gain/);
  docket.answer('principle', 'no');
  rename('auth');
  expect(docket.batch().text).toMatch(/\n- p1 .*kill.*operator.*approve.*Churn/);
  docket.triage('p5', 'kill');
  expect(docket.proposal('p5').rulings[0]?.cites.toSorted()).toEqual(['p1', 'p2', 'p3']);
  expect(docket.decision('principle')).toBeUndefined();
});

test('the live state does not grow with rulings', () => {
  const docket = new Docket();
  for (let index = 0; index < 70; index++) {
    const id = docket.propose();
    docket.triage(id, 'approve', {}, 'operator');
    docket.triage(id, 'kill', {}, 'operator');
  }
  expect([docket.state.docket.proposals.length, docket.state.docket.tickets.length]).toEqual([30, 30]);
  expect(docket.entries('proposal.archived')).toHaveLength(40);
});

test('the CI command needs a yes, and a no can be taken back', () => {
  const docket = new Docket({ gatekeeper: { ci: './ci-status' } });
  docket.propose();
  docket.answer('command', 'no');
  expect(docket.decision('command')).toBeUndefined();
  docket.do('reconsiderCi', null);
  expect(docket.decision('command')?.text).toEqual(naming('`./ci-status`', 'branch'));
});

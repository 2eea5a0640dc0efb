import { describe, expect, test } from 'vitest';
import { wakeFor } from '../../src/kernel/mail/notices.ts';
import { followedCommit } from '../../src/kernel/tasks/queries.ts';
import { MAX_AGENTS } from '../../src/protocol/limits.ts';
import { GoalClass } from '../../src/protocol/routing.ts';
import { naming, refusal } from '../refusal.ts';
import { BOSS, closing, Kernel, READER, WRITER, withWorker } from './driver.ts';

const EXPERT = 'typescript-expert';
const names = (kernel: Kernel) => kernel.gates().map((gate) => gate.replace(/ \w+$/, ''));

function handedIn(input = {}, run = {}) {
  const kernel = new Kernel();
  kernel.begin('boss', input);
  kernel.submit('boss', run);
  return kernel;
}

/** `api` built a.ts, and the goal is under review. */
function built() {
  const kernel = withWorker({ check: 'make' });
  kernel.submit('api');
  kernel.submit('boss', { commit: 'one' });
  return kernel;
}

describe('modes', () => {
  test.each([
    [{}, {}, 'balanced', BOSS],
    [{}, { mode: 'fast' }, 'fast', WRITER],
    [{}, { task: 'Quick: mend it' }, 'fast', WRITER],
    [{}, { task: 'Be quick: mend it' }, 'balanced', BOSS],
    [{ mode: 'fast' }, {}, 'fast', WRITER],
    [{ mode: 'fast' }, { class: 'security' }, 'balanced', WRITER],
    [{}, { mode: 'fast', class: 'security' }, 'fast', WRITER],
    [{ mode: 'full' }, { class: 'security' }, 'full', BOSS],
  ] as const)('with the config %j, %j is %s and goes to %s', (config, input, mode, role) => {
    const kernel = new Kernel(config);
    expect(kernel.task(kernel.dispatch('boss', input))).toMatchObject({ role, course: { mode } });
  });

  test('fast has the check only, unless its files raise a mode that the operator did not choose', () => {
    const files = ['main.tf'];
    expect(handedIn({ role: WRITER }).task('t1').state).toBe('done');
    expect(handedIn({ mode: 'fast' }, { files }).task('t1').state).toBe('done');
    expect(handedIn({ role: WRITER }, { files }).task('t1')).toMatchObject({
      state: 'running',
      course: { mode: 'balanced' },
    });
  });

  test('the operator can lower one during a review, which is then called off', () => {
    const kernel = handedIn();
    kernel.do('setMode', { id: 't1', mode: 'fast' }, 'operator');
    expect(kernel.states()).toEqual(['done', 'cancelled']);
  });

  test.each([
    ['fast', 3],
    ['balanced', 6],
  ] as const)('%s asks after %i tasks, and a yes allows as many again', (mode, cap) => {
    const kernel = new Kernel({ maxWorking: 20 });
    kernel.begin('boss', { role: BOSS, mode });
    const running = () => kernel.states().filter((state) => state === 'running').length - 1;
    for (let task = 0; task <= 2 * cap; task++) kernel.dispatch('api', {}, 'boss');
    expect(running()).toBe(cap);
    kernel.answer('hold', 'yes');
    expect(running()).toBe(2 * cap);
    kernel.answer('hold', 'no');
    expect(kernel.states().at(-1)).toBe('cancelled');
    expect(kernel.mailTo('boss')).toEqual([expect.stringMatching(/more tasks|task limit|limit of/)]);
  });

  test('full has no cap', () => {
    const kernel = new Kernel({ maxWorking: 20 });
    kernel.begin('boss');
    for (let task = 0; task < 8; task++) kernel.dispatch('api', {}, 'boss');
    kernel.do('setMode', { id: 't1', mode: 'full' }, 'operator');
    expect([kernel.slots().length, kernel.state.decisions]).toEqual([9, []]);
  });

  test('reviews and their fixes count toward no cap', () => {
    const kernel = new Kernel();
    kernel.begin('boss');
    for (const name of 'abcdef') {
      kernel.begin(name, {}, 'boss');
      kernel.submit(name);
    }
    kernel.submit('boss');
    kernel.review(EXPERT, 'changes');
    expect([kernel.slots(), kernel.state.decisions]).toEqual([['f'], []]);
  });
});

describe('classes', () => {
  test.each([
    ['security', 'exploitability, mitigation, evidence-validator', READER],
    ['architecture', 'trade-offs, rollback, challenger', 'benchmark-agent'],
    ['incident', 'timeline, blast radius, recovery, postmortem, deep-reviewer', 'cluster-awareness'],
    ['infrastructure', 'plan, rollback, infra-expert', READER],
    ['migration', 'rollback, database-expert', 'test-engineer'],
  ])('%s needs %s, and in full %s and an audit', (name, required, optional) => {
    const kernel = new Kernel();
    kernel.begin('boss');
    kernel.do('classify', { class: name }, 'boss');
    expect(names(kernel).join(', ')).toBe(required);
    kernel.do('setMode', { id: 't1', mode: 'full' }, 'operator');
    expect(names(kernel).join(', ')).toBe(`${required}, ${optional}, session-sentinel`);
  });

  test.each([
    [[], 'balanced', ''],
    [['notes.md'], 'balanced', READER],
    [['a.go', 'b.py', 'c.py'], 'balanced', 'python-expert, go-expert'],
    [['a.ts'], 'full', `${EXPERT}, deep-qa, session-sentinel`],
    [['db/migrations/1.sql'], 'balanced', `rollback, ${READER}, database-expert`],
    [['ops/main.tf', 'a.go'], 'balanced', 'plan, rollback, go-expert, infra-expert'],
  ])('changing %j in %s needs: %s', (files, mode, gates) => {
    expect(names(handedIn({ mode }, { files, summary: 'The rollout plan: so.\nRollback: so.' })).join(', ')).toBe(
      gates,
    );
  });

  test('only the boss names one, and cannot then drop its gates', () => {
    const kernel = withWorker();
    const legal = GoalClass.parse({ required: { stated: ['licence'] } });
    kernel.routing = { ...kernel.routing, classes: { ...kernel.routing.classes, legal } };
    expect(() => kernel.do('classify', { class: 'legal' }, 'api')).toThrow(refusal('not-goals-leader'));
    expect(() => kernel.do('classify', { class: 'constructor' }, 'boss')).toThrow(refusal('class-not-found'));
    for (const name of ['Code change', 'legal']) kernel.do('classify', { class: name }, 'boss');
    expect(() => kernel.do('classify', { class: 'code-change' }, 'boss')).toThrow(refusal('class-fixed'));
  });
});

describe('what must be stated', () => {
  test.each([
    ['## Plan\nAdd a bucket.', true],
    ['**The plan:** add a bucket.', true],
    ['## Plan\n```\n+ bucket\n```', true],
    ['## Plan\n### First\nAdd a bucket.', true],
    ['## Plan\n### First\n## Next\nMore.', false],
    ['## Plan\n## Next\nMore.', false],
    ['I have a plan, and it is good.', false],
    ['Explanation: it was needed.', false],
  ])('%j states the plan: %s', (text, states) => {
    const kernel = handedIn({ class: 'infrastructure' }, { summary: `Rollback: revert.\n${text}` });
    expect(kernel.task('t1').state).toBe(states ? 'reviewing' : 'running');
  });

  test('is asked for twice before any review is paid for, and then the operator decides', () => {
    const kernel = handedIn({ class: 'migration' });
    expect(kernel.mailTo('boss')).toEqual([naming('heading', 'rollback')]);
    kernel.submit('boss');
    kernel.submit('boss');
    kernel.answer('gate', 'retry');
    kernel.submit('boss');
    expect(kernel.reviewers()).toEqual([]);
    kernel.answer('gate', 'waive');
    expect(kernel.reviewers()).toEqual(['database-expert', EXPERT]);
  });

  function migrated() {
    const kernel = withWorker();
    kernel.do('classify', { class: 'migration' }, 'boss');
    kernel.submit('api');
    kernel.submit('boss', { commit: 'one', summary: 'Rollback: x' });
    return kernel;
  }

  test.each([
    ['Looks good.', 'ruling-missing'],
    ['Rollback: x', 'ruling-missing'],
    ['**Rollback plan:** inadequate, it is one letter', 'statement-inadequate'],
    ['rollback: adequate\nOn reflection, `rollback`: not adequate', 'statement-inadequate'],
  ])("cannot be approved by its class's reviewer with the notes %j", (notes, code) => {
    const kernel = migrated();
    kernel.start('database-expert');
    kernel.readDiff('database-expert');
    expect(() => kernel.do('review', { verdict: 'approve', notes }, 'database-expert')).toThrow(refusal(code));
  });

  test('needs a ruling on the plan as well as on the rollback plan', () => {
    const kernel = handedIn({ class: 'infrastructure' }, { summary: 'Plan: apply\nRollback: destroy' });
    kernel.start('infra-expert');
    kernel.readDiff('infra-expert');
    const review = (notes: string) => kernel.do('review', { verdict: 'changes', notes }, 'infra-expert');
    expect(() => review('Rollback plan: inadequate')).toThrow(refusal('ruling-missing'));
    review('Rollback plan: inadequate\nPlan: adequate');
    expect(kernel.taskOf('infra-expert').review?.against).toEqual(['rollback']);
  });

  test('goes back to the boss if it is inadequate, and only its reviewer reads the new one', () => {
    const kernel = migrated();
    expect(kernel.gates()[0]).toBe('rollback reviewing');
    kernel.review('database-expert', 'changes', 'rollback: inadequate, see a.ts');
    expect(kernel.gates()[0]).toBe('rollback changes');
    kernel.review(EXPERT, 'approve');
    expect([kernel.taskOf('api').state, kernel.mailTo('boss')]).toEqual(['done', [naming('inadequate')]]);
    kernel.submit('boss', { commit: 'one', summary: 'Rollback: run down.sql' });
    expect(kernel.reviewers()).toEqual(['database-expert']);
    kernel.review('database-expert', 'approve');
    expect(kernel.task('t1').evidence).toContain('rollback passed');
  });

  test('is judged again if a new result comes with the same commit', () => {
    const kernel = migrated();
    kernel.review('database-expert', 'approve');
    kernel.review(EXPERT, 'changes');
    kernel.start('api');
    kernel.submit('api', { files: [] });
    kernel.submit('boss', { commit: 'one', summary: 'Rollback: y' });
    expect(kernel.reviewers()).toContain('database-expert');
  });

  test('is waived with its reviewer', () => {
    const kernel = migrated();
    kernel.do('waive', { id: 't1', gate: 'database-expert' }, 'operator');
    expect(kernel.gates()[0]).toBe('rollback waived');
  });
});

describe('a review', () => {
  test('reads the checked commit, and the goal is ready only once it has approved and closed', () => {
    const kernel = built();
    expect(followedCommit(kernel.state, kernel.taskOf(EXPERT))).toBe('one');
    expect(() => kernel.do('review', { verdict: 'approve', notes: 'Mine.' }, 'boss')).toThrow(refusal('not-a-review'));
    kernel.start(EXPERT);
    kernel.readDiff(EXPERT);
    expect(kernel.do('review', { verdict: 'approve', notes: 'Good.' }, EXPERT)).toBe('one');
    expect(kernel.task('t1').state).toBe('reviewing');
    kernel.close(EXPERT);
    expect(kernel.decision('landing')?.text).toContain(`Gates: ${EXPERT} passed.`);
  });

  test('is never by an author, nor by one that has had work done', () => {
    const kernel = withWorker();
    kernel.do('setMode', { id: 't1', mode: 'full' }, 'operator');
    kernel.submit('api');
    kernel.roles = kernel.roles.map((role) => (role.name === EXPERT ? { ...role, access: 'write' } : role));
    kernel.submit('boss');
    expect(kernel.decision('gate')?.text).toMatch(/write/);
    expect(() => kernel.dispatch('fix', {}, 'session-sentinel')).toThrow(refusal('planners-only'));
  });

  test.each([
    [['b.go'], 'reviewing', ['go-expert', EXPERT]],
    [[], 'done', []],
  ])('is not escaped by a goal that carries on from a worker and changes %j', (files, state, gates) => {
    const kernel = withWorker();
    kernel.submit('api');
    kernel.cancel('t1');
    kernel.exit('api');
    kernel.send('operator', 'api', 'One more thing.');
    kernel.start('api');
    expect(kernel.submit('api', { files })).toMatchObject({ id: 't3', state });
    expect(kernel.reviewers()).toEqual(gates);
  });

  test('that a broken routing file may call for is not skipped', () => {
    const kernel = new Kernel();
    const { routing } = kernel;
    kernel.routing = { ...routing, fault: 'billing.yaml is broken.' };
    kernel.begin('boss');
    expect(kernel.finish('boss').state).toBe('reviewing');
    expect(kernel.decision('gate')?.text).toContain('billing.yaml is broken.');
    kernel.routing = routing;
    kernel.answer('gate', 'retry');
    expect(kernel.task('t1').state).toBe('done');
  });

  test('holds for its commit and for no other', () => {
    const kernel = handedIn({}, { files: ['a.ts', 'b.go'], commit: 'one' });
    kernel.review('go-expert', 'approve');
    for (const [commit, state] of [
      ['one', 'passed'],
      ['two', 'reviewing'],
    ]) {
      kernel.turn('boss', 'One more thing.');
      kernel.submit('boss', { files: ['a.ts', 'b.go'], commit });
      expect(kernel.gates()).toEqual([`go-expert ${state}`, `${EXPERT} reviewing`]);
    }
  });

  test('sends changes to the builder and then looks again, for three rounds', () => {
    const kernel = built();
    for (const round of [1, 2, 3]) {
      kernel.review(EXPERT, 'changes', `Fault ${round}.`);
      expect(kernel.slots()).toEqual(['api']);
      kernel.start('api');
      expect(kernel.read('api').text).toContain(`Fault ${round}.`);
      kernel.submit('api', { summary: 'Mended.' });
      expect(wakeFor(kernel.state, kernel.agent('boss'))).toBeNull();
      kernel.verify('t1');
      expect(kernel.taskOf(EXPERT).text).toMatch(new RegExp(`Fault ${round}.*Mended`, 's'));
    }
    kernel.review(EXPERT, 'changes');
    expect([kernel.slots(), kernel.decision('gate')?.text]).toEqual([[], expect.stringContaining('After 3 rounds')]);
    kernel.answer('gate', 'retry');
    expect(kernel.slots()).toEqual(['api']);
  });

  test.each([
    ['names', 'See a.ts.', 't3', 'web'],
    ['mentions a file of', 'See a.ts.', undefined, 'api'],
  ])('goes to the builder that it %s', (_, notes, builder, expected) => {
    const kernel = withWorker();
    kernel.begin('web', {}, 'boss');
    kernel.submit('api');
    kernel.submit('web', { files: ['b.ts'] });
    kernel.submit('boss');
    kernel.review(EXPERT, 'changes', notes, builder);
    expect(kernel.slots()).toEqual([expected]);
  });

  test("goes to the goal's own agent where nobody else built it, whose old closing no longer stands", () => {
    const kernel = handedIn({ role: WRITER, mode: 'balanced' });
    kernel.review(EXPERT, 'changes', 'Off by one.');
    expect(kernel.read('boss').text).toContain('Off by one.');
    expect(kernel.says('boss', 'Hm.')).toEqual(naming('t1', 'open'));
  });

  test.each([
    [
      'gives no verdict',
      (kernel) => {
        kernel.start(EXPERT);
        kernel.read(EXPERT);
        expect(kernel.says(EXPERT, closing())).toEqual(naming('verdict', '`review`'));
        for (const _ of [1, 2]) kernel.says(EXPERT, closing());
        expect(kernel.decision('gate')?.detail).toContain('without a verdict');
      },
    ],
    ['is killed', (kernel) => kernel.kill(EXPERT)],
  ])('that %s is tried again only if the operator says so', (_, end) => {
    const kernel = handedIn();
    end(kernel);
    expect([kernel.reviewers(), kernel.decision('gate')?.text]).toEqual([[], expect.stringContaining('verdict')]);
    kernel.answer('gate', 'retry');
    kernel.kill(kernel.reviewers()[0] ?? '');
    kernel.answer('gate', 'cancel');
    expect(kernel.task('t1').state).toBe('cancelled');
  });

  test('that has no room, and no prospect of any, is put to the operator', () => {
    const kernel = new Kernel();
    for (let agent = 1; agent < MAX_AGENTS; agent++) kernel.do('spawn', { role: READER }, 'operator');
    kernel.begin('boss');
    kernel.submit('boss');
    expect(kernel.decision('gate')?.text).toMatch(/\bfull\b/);
    kernel.kill(READER);
    kernel.answer('gate', 'retry');
    expect(kernel.reviewers()).toEqual([EXPERT]);
  });
});

describe('a waiver', () => {
  test('is of one gate that the goal has, and is on the record', () => {
    const kernel = handedIn({}, { files: ['a.ts', 'b.go'] });
    expect(() => kernel.do('waive', { id: 't1', gate: 'check' }, 'operator')).toThrow(refusal('gate-not-found'));
    kernel.do('waive', { id: 't1', gate: EXPERT }, 'operator');
    expect(kernel.reviewers()).toEqual(['go-expert']);
    kernel.review('go-expert', 'approve');
    expect(kernel.decision('landing')?.text).toContain(`go-expert passed, ${EXPERT} waived`);
    expect(kernel.entries('goal.waived')).toMatchObject([{ task: 't1', gate: EXPERT }]);
  });

  function failed() {
    const kernel = new Kernel({ check: 'make' });
    kernel.begin('boss');
    for (const _ of [1, 2, 3]) kernel.submit('boss', { failing: ['make'] });
    return kernel;
  }

  test('of the check leaves the reviews to pass, and an agent to hear an amendment', () => {
    const kernel = failed();
    kernel.answer('waiver', 'yes');
    expect(kernel.verify('t1').state).toBe('reviewing');
    kernel.amend('t1', 'In French.');
    expect(wakeFor(kernel.state, kernel.agent('boss'))).toBe('words');
  });

  test('of the check is no longer offered once its agent has another goal', () => {
    const kernel = failed();
    kernel.send('operator', 'boss', 'Try another way.');
    expect(kernel.decision('waiver')).toBeUndefined();
  });
});

describe("the brief of a goal's leader", () => {
  const briefFor = (input = {}) => {
    const kernel = new Kernel();
    kernel.dispatch('lead', input);
    return kernel.start('lead');
  };

  test.each([BOSS, WRITER])('tells %s the class that the operator named, and what the result must state', (role) => {
    const brief = briefFor({ role, class: 'migration' });
    expect(brief).toMatch(/class migration.*headings: rollback.*specific/s);
    expect(brief).not.toContain('adds the reviews');
  });

  test('asks for no statement in fast mode, and for a class only if there is none', () => {
    expect(briefFor({ mode: 'fast', class: 'migration' })).not.toContain('headings');
    expect(briefFor({ role: WRITER, mode: 'balanced' })).toContain('adds the reviews');
  });

  test('has the statements after a hand-over', () => {
    const kernel = new Kernel();
    kernel.begin('boss');
    kernel.do('classify', { class: 'migration' }, 'boss');
    kernel.do('handOver', { commit: null }, 'boss');
    expect(kernel.start(WRITER)).toContain('headings: rollback');
  });
});

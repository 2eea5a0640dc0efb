import { describe, expect, test } from 'vitest';
import { pickRole } from '../../../src/features/trust/rules/routing.ts';
import {
  countOf,
  earnedStage,
  lowerBound,
  standingOf,
  standings,
  weight,
} from '../../../src/features/trust/rules/standings.ts';
import type { FindingVerdict, RoleStage } from '../../../src/protocol/standing.ts';
import { BOSS, Kernel, ORIGIN, READER, WRITER, withWorker } from '../../kernel/driver.ts';
import { naming, refusal } from '../../refusal.ts';
import { attack, playChallenge } from '../debate/arguments.ts';

const standing = (kernel: Kernel, role: string) => standingOf(kernel.state, kernel.roles, role);
const setStage = (kernel: Kernel, role: string, stage: RoleStage | 'auto') =>
  kernel.do('setStage', { role, stage }, 'operator');

function judge(kernel: Kernel, role: string, verdict: FindingVerdict, times = 1) {
  for (let time = 0; time < times; time++)
    kernel.do('overrule', { role, verdict, finding: `x${kernel.state.seq}`, on: undefined }, 'operator');
}

function withOwnRole(name = 'own', domains = ['security']) {
  const kernel = new Kernel();
  kernel.roles = [...kernel.roles, { name, access: 'read', source: 'project', domains }];
  return kernel;
}

test.each([
  [0, 0, 0, '0.900', '0.638'],
  [1, 0, 0, '0.917', '0.694'],
  [0, 1, 0, '0.833', '0.549'],
  [0, 0, 1, '0.750', '0.437'],
  [5, 0, 0, '0.950', '0.813'],
  [4, 0, 1, '0.850', '0.639'],
  [9, 2, 1, '0.853', '0.695'],
  [0, 0, 5, '0.450', '0.209'],
  [15, 1, 0, '0.952', '0.861'],
])(
  '%i confirmed, %i partial and %i refuted weigh %s, with a lower bound of %s',
  (confirmed, partial, refuted, ...want) => {
    const tally = { confirmed, partial, refuted };
    expect([weight(tally).toFixed(3), lowerBound(tally).toFixed(3)]).toEqual(want);
  },
);

test('a stranger does not outrank a good record, and an unverifiable verdict is none', () => {
  const kernel = new Kernel();
  judge(kernel, READER, 'confirmed', 9);
  judge(kernel, READER, 'partial', 2);
  judge(kernel, READER, 'refuted');
  judge(kernel, READER, 'unverifiable', 3);
  const [first, second] = standings(kernel.state, kernel.roles);
  expect(first).toMatchObject({ role: READER, count: 12, trend: 'falling' });
  expect(second).toMatchObject({ count: 0, weight: 0.9, trend: 'steady' });
  judge(kernel, READER, 'confirmed', 5);
  expect(standing(kernel, READER).trend).toBe('rising');
});

describe('stages', () => {
  test('a project role is dispatched by name on probation, rises with its verdicts, and falls back to active', () => {
    const kernel = withOwnRole();
    expect([standing(kernel, 'own').stage, standing(kernel, READER).stage]).toEqual(['probationary', 'active']);
    kernel.dispatch('first', { role: 'own' });
    judge(kernel, 'own', 'refuted');
    judge(kernel, 'own', 'confirmed', 3);
    expect(standing(kernel, 'own').stage).toBe('probationary');
    judge(kernel, 'own', 'confirmed', 14);
    judge(kernel, 'own', 'refuted', 3);
    expect(kernel.entries('role.staged').map(({ stage }) => stage)).toEqual(['active', 'trusted', 'active']);
  });

  test('a quarter refuted, or a weight under 0.8, keeps a role on probation', () => {
    expect(earnedStage('probationary', { confirmed: 6, partial: 0, refuted: 2 })).toBe('probationary');
    expect(earnedStage('probationary', { confirmed: 0, partial: 5, refuted: 0 })).toBe('probationary');
  });

  test("the operator's stage stays until they hand it back", () => {
    const kernel = new Kernel();
    setStage(kernel, READER, 'probationary');
    judge(kernel, READER, 'confirmed', 6);
    expect(standing(kernel, READER)).toMatchObject({ stage: 'probationary', pinned: true });
    setStage(kernel, READER, 'auto');
    expect(standing(kernel, READER)).toMatchObject({ stage: 'trusted', pinned: false });
  });

  test('deprecation is proposed once, at ten verdicts, and leaves only dispatch by name', () => {
    const kernel = new Kernel();
    judge(kernel, WRITER, 'refuted', 9);
    expect(kernel.state.decisions).toEqual([]);
    judge(kernel, WRITER, 'refuted', 2);
    expect(kernel.state.decisions).toHaveLength(1);
    kernel.answer('deprecation', 'yes');
    judge(kernel, WRITER, 'refuted');
    expect(kernel.state.decisions).toEqual([]);
    expect(() => kernel.dispatch('a', { mode: 'fast' })).toThrow(refusal('role-deprecated'));
    expect(() => kernel.dispatch('a', { domain: 'implementation' })).toThrow(refusal('no-role-fits', 'elite-engineer'));
    expect(kernel.task(kernel.dispatch('a', { role: WRITER })).role).toBe(WRITER);
  });

  test('a retired role gets no work by any road, and its gate asks the operator', () => {
    const kernel = new Kernel();
    kernel.spawn('idle', READER);
    kernel.begin('lost', { role: READER });
    kernel.do('giveUp', { reason: 'No.' }, 'lost');
    setStage(kernel, READER, 'retired');
    for (const road of [
      () => kernel.dispatch('a', { role: READER }),
      () => kernel.dispatch('a', { role: READER, description: 'A namesake' }),
      () => kernel.dispatch('a', { to: 'idle', name: undefined }),
      () => kernel.spawn('a', READER),
      () => kernel.send('operator', 'idle', 'Work.'),
      () => kernel.do('reassign', { id: 't1' }, 'operator'),
      () => kernel.revive('lost'),
    ])
      expect(road).toThrow(refusal('role-unavailable'));
    kernel.begin('api', { role: WRITER, mode: 'balanced' });
    kernel.submit('api', { files: ['notes.txt'] });
    expect(kernel.decision('gate')?.text).toEqual(naming(READER, 'retired'));
  });

  test('a candidate takes only trials, until it passes the contracts and a challenger approves', () => {
    const kernel = withOwnRole();
    const vetting = (breaches: string[] = []) =>
      kernel.do('startVetting', { role: 'own', prompt: 'Be good.', breaches }, 'operator');
    expect(vetting).toThrow(refusal('not-a-candidate'));
    setStage(kernel, 'own', 'candidate');
    judge(kernel, 'own', 'confirmed', 6);
    expect(() => kernel.dispatch('a', { role: 'own' })).toThrow(refusal('role-unavailable'));
    kernel.do('startTrial', { role: 'own', text: 'Try this.', origin: ORIGIN }, 'operator');
    expect(vetting).toThrow(refusal('trial-open', 't1'));
    kernel.start('own');
    expect(() => kernel.do('challenge', attack('survived'), 'own')).toThrow(refusal('wrong-duty'));
    kernel.submit('own', { summary: 'Tried.', files: [] });
    expect(() => vetting(['It is thin.'])).toThrow(refusal('breaks-contracts'));

    for (const [verdict, stage] of [
      ['overturned', 'candidate'],
      ['modified', 'candidate'],
      ['survived', 'trusted'],
    ] as const) {
      const { agent, text } = kernel.task(vetting());
      expect(text).toMatch(/t1: Try this\..*> Tried\..*> Be good\./s);
      playChallenge(kernel, agent, verdict);
      expect(standing(kernel, 'own').stage).toBe(stage);
    }
    expect(kernel.entries('role.staged').map(({ stage }) => stage)).toEqual(['candidate', 'probationary', 'trusted']);
  });
});

describe('routing', () => {
  const roleFor = (kernel: Kernel, input: object, caller = 'operator') =>
    kernel.task(kernel.dispatch('a', input, caller)).role;

  test('goes by stage and lower bound, keeps every fourth dispatch for a newcomer, and logs why', () => {
    const kernel = withOwnRole();
    const picks = Array.from({ length: 8 }, () => roleFor(kernel, { domain: 'Security' }));
    expect(picks).toEqual([READER, READER, READER, 'own', READER, READER, READER, 'own']);
    expect(kernel.entries('task.routed').at(-1)?.why).toMatch(/own \(probationary.*new.*deep-rev/);
    judge(kernel, READER, 'refuted', 2);
    expect(roleFor(kernel, { domain: 'security' })).toBe('own');
  });

  test('takes a writer unless told otherwise, and gives nobody a role that they may not start', () => {
    const kernel = withWorker();
    expect(roleFor(kernel, { domain: 'go' }, 'boss')).toBe('go-hybrid-engineer');
    expect(roleFor(kernel, { domain: 'go', access: 'read' }, 'boss')).toBe('go-expert');
    expect(roleFor(kernel, { domain: 'go' }, 'api')).toBe('go-expert');
    expect(() => roleFor(kernel, { domain: 'implementation' }, 'api')).toThrow(refusal('no-role-fits'));
    expect(() => roleFor(kernel, { domain: 'secrity' })).toThrow(refusal('domain-not-found'));
    expect(() => roleFor(kernel, { domain: 'go', role: READER })).toThrow(refusal('conflicting-options'));
  });

  test.each(['active', 'probationary'] as const)(
    'among %s roles of 95, 80 and 50 percent, it comes within 5 points of always picking the best',
    (stage) => {
      const [SEEDS, TASKS, ACCURACY] = [500, 200, [0.95, 0.8, 0.5]];
      const stranger = standingOf(new Kernel().state, [], '');
      const tallies = new Map<number, { confirmed: number; partial: number; refuted: number }>();
      let lost = 0;
      for (let seed = 1; seed <= SEEDS; seed++) {
        let value = Math.imul(seed, 2654435761);
        const random = () => {
          value = (Math.imul(value, 1664525) + 1013904223) >>> 0;
          return value / 2 ** 32;
        };
        // Ties go to the first listed, so the order changes with the seed.
        const roles = ACCURACY.map((accuracy) => ({
          ...stranger,
          stage: stage as RoleStage,
          routed: 0,
          accuracy,
          order: random(),
        }));
        roles.sort((a, b) => a.order - b.order);
        for (let turn = 1; turn <= TASKS; turn++) {
          const { chosen } = pickRole(roles, turn);
          const role = roles.find((each) => each === chosen) ?? expect.unreachable();
          const luck = random();
          role[luck < role.accuracy ? 'confirmed' : 'refuted'] += 1;
          lost += Number(luck < 0.95) - Number(luck < role.accuracy);
          const key = role.confirmed * 1000 + role.refuted;
          const tally = tallies.get(key) ?? { confirmed: role.confirmed, partial: 0, refuted: role.refuted };
          tallies.set(key, tally);
          role.routed += 1;
          role.stage = earnedStage(role.stage, tally);
          Object.assign(role, { count: countOf(tally), weight: weight(tally), lowerBound: lowerBound(tally) });
        }
      }
      expect((100 * lost) / (SEEDS * TASKS)).toBeLessThan(5);
    },
  );
});

test("a doubted role's changes are reviewed even in fast mode", () => {
  const kernel = new Kernel({ check: 'test' });
  kernel.begin('first', { mode: 'fast' });
  expect(kernel.submit('first').state).toBe('done');
  judge(kernel, WRITER, 'refuted', 2);
  kernel.begin('second', { mode: 'fast' });
  expect(kernel.submit('second').state).toBe('reviewing');
  expect(kernel.gates('t2')).toEqual(['typescript-expert reviewing']);
  kernel.review('typescript-expert', 'approve');
  expect(standing(kernel, WRITER).weight).toBeGreaterThan(0.7);
  expect(kernel.gates('t1')).toEqual([]);
});

describe('quarantine', () => {
  function fail(kernel: Kernel, role: string, times = 1) {
    for (let time = 0; time < times; time++) {
      const name = `a${kernel.state.seq}`;
      kernel.begin(name, { role });
      kernel.do('giveUp', { reason: 'Stuck.' }, name);
    }
  }

  test('follows three failures with no success between, and lasts until the release', () => {
    const kernel = new Kernel({ check: 'test' });
    fail(kernel, WRITER, 2);
    kernel.begin('mends', { role: WRITER });
    kernel.submit('mends', { failing: ['test'] });
    kernel.turn('mends');
    expect(kernel.submit('mends').state).toBe('done');
    fail(kernel, WRITER, 2);
    expect(standing(kernel, WRITER).quarantined).toBe(false);
    fail(kernel, WRITER);
    expect(kernel.mailTo('operator').join()).toMatch(/elite-engineer.*quarantine.*t4, t5, t6/);
    expect(() => kernel.dispatch('a', { role: WRITER })).toThrow(refusal('role-unavailable', 'elite-engineer'));
    expect(() => kernel.dispatch('a', { domain: 'testing' })).toThrow(refusal('no-role-fits', 'elite-engineer'));
    kernel.do('releaseRole', { role: WRITER }, 'operator');
    fail(kernel, WRITER, 2);
    expect(standing(kernel, WRITER).quarantined).toBe(false);
  });

  test("a kill, the supervisor's own fault, a failing base and a second failure of one task do not count", () => {
    const kernel = new Kernel({ check: 'test' });
    kernel.begin('twice', { role: WRITER });
    kernel.do('giveUp', { reason: 'Stuck.' }, 'twice');
    kernel.revive('twice');
    kernel.do('giveUp', { reason: 'Still stuck.' }, 'twice');
    kernel.begin('killed', { role: WRITER });
    kernel.kill('killed');
    kernel.begin('unlucky', { role: WRITER });
    kernel.close('unlucky');
    kernel.do('faulted', { ...kernel.report('t3'), reason: 'The disk is full.' });
    kernel.begin('red', { role: WRITER });
    for (let time = 0; time < 3; time++) {
      kernel.turn('red');
      kernel.submit('red', { failing: ['test'], base: false });
    }
    fail(kernel, WRITER);
    expect(kernel.states()).toEqual(['failed', 'cancelled', 'failed', 'failed', 'failed']);
    expect(kernel.entries('role.failed').map(({ task }) => task)).toEqual(['t1']);
  });

  test.each([BOSS, READER])('of %s, whom the team needs, is a decision', (role) => {
    const kernel = new Kernel();
    fail(kernel, role, 4);
    expect(kernel.state.decisions).toHaveLength(1);
    kernel.answer('quarantine', 'no');
    fail(kernel, role, 3);
    expect(standing(kernel, role).quarantined).toBe(false);
    kernel.answer('quarantine', 'yes');
    expect(() => kernel.dispatch('a', { role })).toThrow(refusal('role-unavailable'));
  });
});

test('the standings are best first, and keep a role whose file has gone', () => {
  const kernel = withWorker({ check: 'make' });
  kernel.submit('api');
  expect(standings(kernel.state, [{ name: READER }, { name: BOSS }]).map(({ role }) => role)).toEqual([
    WRITER,
    BOSS,
    READER,
  ]);
});

test("only a subtask's first check counts, through a fix and a revival", () => {
  const kernel = withWorker({ check: 'make' });
  kernel.submit('api', { failing: ['make'] });
  kernel.kill('api');
  kernel.revive('api');
  kernel.submit('api');
  expect(kernel.state.trust).toEqual([{ role: WRITER, confirmed: 0, partial: 0, refuted: 1 }]);
});

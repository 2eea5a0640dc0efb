import { describe, expect, test } from 'vitest';
import { placesIn, readCase } from '../../../src/features/debate/rules/cases.ts';
import { type Kernel, withWorker } from '../../kernel/driver.ts';
import { naming, refusal } from '../../refusal.ts';
import { caseFor, playChallenge } from './arguments.ts';

const state = (kernel: Kernel, from: string, agent: string) =>
  kernel.do('dispute', { agent, case: caseFor(`That of ${from}.`), found: ['a.ts:1'] }, from);
const ended = (kernel: Kernel) => kernel.entries('dispute.ended').at(-1)?.dispute;

/** `api` has opened dp1 with `web`, and waits. */
function opened() {
  const kernel = withWorker();
  kernel.turn('boss');
  kernel.begin('web', {}, 'boss');
  kernel.says('boss', 'Waiting.');
  state(kernel, 'api', 'web');
  expect(kernel.says('api', 'Waiting.')).toBeNull();
  return kernel;
}

function stated() {
  const kernel = opened();
  kernel.read('web');
  state(kernel, 'web', 'api');
  kernel.says('web', 'Waiting.');
  return kernel;
}

function rule(kernel: Kernel, winner: string, name = 'boss') {
  kernel.turn(name);
  kernel.read(name);
  kernel.do('rule', { id: 'dp1', winner, reason: 'It is simpler.' }, name);
  return name === 'boss' ? kernel.says(name, 'Waiting.') : kernel.close(name);
}

function ignore(kernel: Kernel, name: string) {
  kernel.turn(name);
  kernel.read(name);
  kernel.says(name, 'Hm.');
}

describe('a case', () => {
  test('is read through headings, emphasis and CRLF', () => {
    const text = caseFor('Keep it.\nFor now.')
      .replace('Cost:', '## COST\n')
      .replace('Blast radius:', '- **Blast-radius:**');
    expect(readCase(text.replaceAll('\n', '\r\n'), ['a.ts:1'])).toMatchObject({
      cost: 'An hour.',
      blastRadius: 'One file.',
    });
  });

  test.each([
    ['', refusal('incomplete-case', '`case`')],
    [caseFor('A.').replace('An hour.', ''), refusal('incomplete-case', /^[^.]*Cost\./)],
    [caseFor('A.').replace('a.ts:1', 'a.ts:99'), refusal('no-evidence', 'a.ts:99')],
    [caseFor('A.'.repeat(3000)), refusal('too-large', '6000')],
  ])('is refused with what it lacks (%#)', (text, why) => expect(() => readCase(text, ['a.ts:1'])).toThrow(why));

  test('cites places as people write them', () => {
    const cited = placesIn('See `src/a.ts:3`, (b.go:4-9) and app/(shop)/[id].tsx:5; Makefile#L6.');
    expect(cited.map(({ file }) => file)).toEqual(['src/a.ts', 'b.go', 'app/(shop)/[id].tsx', 'Makefile']);
  });
});

describe('a dispute', () => {
  test('is stated by both, ruled on by the boss, challenged, and told to both', () => {
    const kernel = stated();
    expect([kernel.status('api').note, kernel.slots()]).toEqual(['on dp1', ['boss']]);
    expect(kernel.mailTo('boss').join()).toMatch(/That of api.*That of web.*0\.90/s);
    expect(() => kernel.do('rule', { id: 'dp1', reason: 'Mine.' }, 'api')).toThrow(refusal('not-arbiter'));
    rule(kernel, 'web');
    expect(kernel.mailTo('api')).toEqual([]);
    expect(() => kernel.kill('challenger', 'boss')).toThrow(refusal('operator-only'));
    expect(() => kernel.cancel('t4', 'boss')).toThrow(refusal('operator-only'));
    playChallenge(kernel, 'challenger', 'modified');
    for (const name of ['api', 'web', 'boss'])
      expect(kernel.mailTo(name).join()).toMatch(/boss.* for web.*challenger.*two writers/s);
    expect(kernel.state.debates).toMatchObject({
      disputes: [],
      deadlines: [],
      tallies: [{ role: 'cto', modified: 1 }],
    });
  });

  test('whose ruling is overturned gets one more, which is final, and the operator hears', () => {
    const kernel = stated();
    rule(kernel, 'web');
    playChallenge(kernel, 'challenger', 'overturned');
    expect(kernel.mailTo('boss').join()).toMatch(/again.*two writers/s);
    rule(kernel, 'api');
    expect(ended(kernel)).toMatchObject({ stage: 'settled', rulings: [{ winner: 'web' }, { winner: 'api' }] });
    expect(kernel.mailTo('operator').join()).toContain('replaces');
  });

  test.each([
    ['is killed', (kernel: Kernel) => kernel.kill('web')],
    ['gives up', (kernel: Kernel) => kernel.do('giveUp', { reason: 'No.' }, 'web')],
    ['hangs', (kernel: Kernel) => kernel.pass(31)],
    ['ignores it twice', (kernel: Kernel) => ['web', 'web'].map((name) => ignore(kernel, name))],
  ])('goes on when the other side %s', (_, lose) => {
    const kernel = opened();
    lose(kernel);
    expect(kernel.mailTo('boss').join()).toMatch(/dp1.*(None|No case)/s);
  });

  test.each([
    ['hangs', (kernel: Kernel) => kernel.pass(31)],
    ['ignores it twice', (kernel: Kernel) => ['boss', 'boss'].map((name) => ignore(kernel, name))],
  ])('goes to a new arbiter when the boss %s, and is unresolved if that fails too', (_, lose) => {
    const kernel = stated();
    lose(kernel);
    kernel.start('cto');
    kernel.do('giveUp', { reason: 'No.' }, 'cto');
    for (const name of ['api', 'web', 'operator']) expect(kernel.mailTo(name).join()).toContain('unresolved');
  });

  test('with the boss is not ruled on by the boss, and stands unchallenged if the challenger is lost', () => {
    const kernel = withWorker();
    state(kernel, 'api', 'boss');
    kernel.turn('boss');
    state(kernel, 'boss', 'api');
    expect(() => kernel.do('rule', { id: 'dp1', winner: 'boss', reason: 'Mine.' }, 'boss')).toThrow(
      refusal('not-arbiter'),
    );
    kernel.launch('cto');
    rule(kernel, 'api', 'cto');
    kernel.kill('challenger');
    expect(kernel.mailTo('operator').join()).toMatch(/cto.* for api.*not challenged/);
  });

  test('ends with its opener, and the other side is freed', () => {
    const kernel = stated();
    kernel.kill('api');
    expect(kernel.mailTo('web').join()).toEqual(naming('unresolved', 't2', 'cancelled'));
  });

  test('is settled by the operator at any stage, and a task may open only two', () => {
    const kernel = stated();
    rule(kernel, 'web');
    kernel.do('rule', { id: 'dp1', winner: 'api', reason: 'I say so.' }, 'operator');
    expect([kernel.task('t4').state, ended(kernel)?.rulings.at(-1)?.by]).toEqual(['cancelled', 'operator']);
    kernel.do('rule', { id: state(kernel, 'api', 'web'), reason: 'Again.' }, 'operator');
    expect(() => state(kernel, 'api', 'web')).toThrow(refusal('dispute-limit'));
  });
});

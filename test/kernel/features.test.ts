import { afterEach, expect, test } from 'vitest';
import { FEATURE_RULES } from '../../src/features/rules.ts';
import { nextDue } from '../../src/kernel/clock.ts';
import { decide } from '../../src/kernel/decide.ts';
import { tell } from '../../src/kernel/mail/post.ts';
import { installFeatures } from '../../src/kernel/rules.ts';
import { startReader, syscallsOf } from '../../src/kernel/tasks/duties.ts';
import { refusal } from '../refusal.ts';
import { Kernel, ORIGIN, WRITER } from './driver.ts';

afterEach(() => installFeatures(FEATURE_RULES));

function withFeature(parts: object) {
  installFeatures([...FEATURE_RULES, { name: 'faulty', rules: {}, ...parts }]);
  const { state, config, roles, routing } = new Kernel();
  const context = { at: 0, caller: 'operator', config, roles, routing };
  return { state, context, run: (name, input) => decide(state, name, input, context) };
}

const chatter = (change) => tell(change, 'operator', 'Again.');
const crash = (change) => {
  chatter(change);
  throw new Error('A bug.');
};

test.each([
  ['throws', { afterScheduling: [crash] }],
  ['never comes to rest', { afterConcluding: [chatter] }],
  ['emits what could not be read back', { beforeConcluding: [(change) => change.emit({ type: 'task.started' })] }],
])('a feature whose step %s is left out, with all that it did, and the command goes through', (_, steps) => {
  const { state, faults } = withFeature({ steps }).run('dispatch', { task: 'Work', role: WRITER, origin: ORIGIN });
  expect(faults.map(({ feature }) => feature)).toEqual(['faulty']);
  expect(state.tasks).toMatchObject([{ id: 't1', state: 'running', slot: true }]);
  expect(state.mail).toEqual([]);
});

test.each([
  ['fires', { due: () => 0, fire: crash }],
  ['is asked when it is due', { due: () => expect.unreachable(), fire: chatter }],
])('a timer that throws when it %s is reported at the next tick', (_, timer) => {
  const { state, context, run } = withFeature({ timers: [timer] });
  expect(nextDue(state, context)).toBe(0);
  expect(run('tick', null)).toMatchObject({ events: [], faults: [{ feature: 'faulty' }] });
});

test("a rule's own invalid event is an error, and not a line of the journal", () => {
  const { run } = withFeature({ rules: { spoil: (change) => change.emit({ type: 'agent.paused', agent: 7 }) } });
  expect(() => run('spoil', null)).toThrow('agent.paused');
});

test.each([
  [{ rules: { kill: chatter } }, 'kill'],
  [{ decisions: { ask: {} } }, 'ask'],
])('a name that is taken is refused: %j', (parts, name) => {
  expect(() => withFeature(parts)).toThrow(`"${name}"`);
});

test('a duty does not start in a role that is unavailable', () => {
  const duty = { kind: 'chore', ref: null, asked: true };
  const { run } = withFeature({
    rules: { chore: (change) => startReader(change, WRITER, { text: 'Tidy up', duty }) },
    roles: { unavailable: () => [{ role: WRITER, status: 'is retired', cause: 'is retired', remedy: 'Wait' }] },
  });
  expect(() => run('chore', null)).toThrow(refusal('role-unavailable', WRITER));
});

test('an agent on a duty of no known kind can only read its mail and give up', () => {
  const offered = syscallsOf({ access: 'plan', specialty: null, duty: 'gone' }, new Kernel().state);
  expect(offered.map(({ name }) => name).sort()).toEqual(['give-up', 'inbox']);
});

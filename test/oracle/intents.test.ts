import { describe, expect, test } from 'vitest';
import { Intuition } from '../../src/protocol/oracle.ts';
import { naming } from '../refusal.ts';
import { DAY, journal, ROLES } from './journal.ts';

const REFUSED = 'Error: connect ECONNREFUSED 127.0.0.1:5432';
const times = (number, work) => Array.from({ length: number }, (_, index) => work(index));
const texts = ({ matches }) => matches.map(({ text }) => text);
const dreams = (team, waiting = []) =>
  team.oracle.reflect({ roles: ROLES, waiting }, team.now).dreams.map(({ kind, text }) => `${kind}: ${text}`);

test.each([
  ['have we seen the pool run dry before?', [], 'PATTERN_RETRIEVAL'],
  ['TypeError: next is not a function', ['a.js'], 'PATTERN_RETRIEVAL'],
  ['Makefile:2: *** missing separator.  Stop.', [], 'PATTERN_RETRIEVAL'],
  ['EADDRINUSE', ['a.js'], 'PATTERN_RETRIEVAL'],
  ['the import fails', ['a.js'], 'PATTERN_RETRIEVAL'],
  ['Which roles usually work together?', [], 'PATTERN_LOOKUP'],
  ['What are our most common failures?', [], 'PATTERN_LOOKUP'],
  ['When do checks fail?', [], 'PATTERN_LOOKUP'],
  ['What comes next?', [], 'NGRAM_PREDICTION'],
  ['Who follows go-expert?', [], 'NGRAM_PREDICTION'],
  ['How is the team doing?', [], 'TEAM_PERCEPTION'],
  ['Is go-expert reliable?', [], 'TEAM_PERCEPTION'],
  ['What if go-expert took this?', [], 'OUTCOME_CORRELATION'],
  ['Who does best on these?', ['a.js'], 'OUTCOME_CORRELATION'],
  ['What am I missing?', [], 'MISSING_ANGLE'],
  ['What else usually changes?', ['a.js'], 'MISSING_ANGLE'],
  ['What should I update before I fix this?', ['a.js'], 'MISSING_ANGLE'],
  ['adding a coupon', ['a.js'], 'MISSING_ANGLE'],
  ['team_perception: the next error', [], 'TEAM_PERCEPTION'],
])('%j with %j is %s, and with no history has no data', (question, files, intent) => {
  const intuition = journal().ask(question, files);
  expect(intuition).toMatchObject({ intent, confidence: 'INSUFFICIENT_DATA', sampleSize: 0, evidenceIds: [] });
  expect(Intuition.parse(intuition)).toEqual(intuition);
});

test('a known failure is retrieved whatever its words seem to ask, unless an intent is named', () => {
  const team = journal();
  team.fixed('t2', 'cannot predict the next page token');
  expect(team.ask('cannot predict the next page token').intent).toBe('PATTERN_RETRIEVAL');
  expect(team.ask('cannot predict the next page token', [], { intent: 'TEAM_PERCEPTION' }).intent).toBe(
    'TEAM_PERCEPTION',
  );
});

test('an observer more than a day behind is stale and silent, and one that merely rests is not', () => {
  const team = journal();
  team.fixed('t2', REFUSED);
  team.oracle.unreadUntil = team.now + DAY;
  expect(team.ask(REFUSED)).toMatchObject({ confidence: 'LOW', freshness: { observedAt: team.now, behindMs: DAY } });
  team.oracle.unreadUntil += 1;
  expect(team.ask(REFUSED)).toMatchObject({ confidence: 'SHADOW_MIND_STALE', matches: [], files: [] });
  expect(team.oracle.hints(REFUSED, 't3', [], team.now)).toEqual([]);
  team.oracle.unreadUntil = null;
  team.now += 9 * DAY;
  expect(team.ask(REFUSED).confidence).toBe('LOW');
});

describe('patterns', () => {
  const team = journal();
  times(10, () => team.goal(['cto', 'go-expert', 'go-expert', 'test-engineer', 'deep-reviewer']));
  times(3, () => team.goal(['cto', 'elite-engineer', 'test-engineer']));
  times(3, (n) => team.fixed(`f${n}`, `Error: connect ECONNREFUSED 127.0.0.1:${5000 + n}`, 'Wait for it'));

  test.each([
    ['Who follows go-expert?', 'HIGH', 'next after go-expert: test-engineer (10 of 10 times)'],
    ['What comes after test-engineer?', 'MEDIUM', 'next after test-engineer: deep-reviewer (10 of 13 times)'],
    ['What is next after elite-engineer and test-engineer?', 'MEDIUM', 'the end of the goal (3 of 3 times)'],
    [
      'Who usually works together with deep-reviewer?',
      'HIGH',
      'deep-reviewer and go-expert were together in 10 of the 10',
    ],
    ['What are the common failures?', 'MEDIUM', 'seen 3×; fixed in f2 by: Wait for it'],
    ['When do checks fail?', 'HIGH', '46 of 46 first checks ran'],
  ])('%j', (question, confidence, answer) => {
    const intuition = team.ask(question);
    expect(intuition).toMatchObject({ confidence, answer: expect.stringContaining(answer) });
    expect(intuition.evidenceIds.length).toBeGreaterThan(0);
  });

  test('an agent that names no role hears about its own goal, not the newest', () => {
    const task = team.goal(['cto', 'go-expert'], { ends: false });
    team.goal(['cto'], { ends: false });
    expect(team.ask('What comes next?', [], { task }).answer).toMatch(/^next after cto, then go-expert: test-engineer/);
    expect(texts(team.ask('What am I missing?', [], { task }))).toEqual([
      'test-engineer: 10 of 10 goals',
      'deep-reviewer: 10 of 10 goals',
    ]);
  });
});

test('a newer habit outweighs an older one', () => {
  const team = journal();
  times(5, () => team.goal(['cto', 'go-expert']));
  team.now += 90 * DAY;
  times(3, () => team.goal(['cto', 'elite-engineer']));
  expect(team.ask('What comes after cto?')).toMatchObject({
    confidence: 'MEDIUM',
    answer: expect.stringContaining(': elite-engineer (3 of 8'),
  });
});

test('a what-if is labelled, keeps to its class, and is never above MEDIUM', () => {
  const team = journal();
  times(30, (n) => team.goal([n ? 'go-expert' : 'go-expert!'], { class: 'security' }));
  times(10, (n) => team.goal([n ? 'elite-engineer!' : 'elite-engineer'], { class: 'security', mode: 'fast' }));
  times(9, () => team.goal(['elite-engineer'], { files: ['a.js'] }));
  expect(team.ask('Who does best at security?')).toMatchObject({
    confidence: 'MEDIUM',
    sampleSize: 40,
    answer: naming(/^speculation: .*security.*29 of 30.*go-expert.*1 of 10.*elite-engineer/),
  });
  expect(team.ask('Which mode is better for security?').answer).toContain('29 of 30 in balanced, 1 of 10 in fast');
  expect(team.ask('Who does best?', ['a.js']).answer).toMatch(/9 of 9 with elite-engineer$/);
  expect(team.ask('What if test-engineer did security?').caveats).toContainEqual(naming(/^test-engineer .*\bno\b/));
});

describe('the dreamer', () => {
  test('finds nothing in a team that does well', () => {
    const team = journal();
    times(20, () => team.goal(['cto', 'go-expert', 'deep-reviewer'], { files: ['a.go'] }));
    times(2, (n) => team.fixed(`f${n}`, REFUSED));
    expect(dreams(team, [{ kind: 'memory', task: 't1' }])).toEqual([]);
  });

  test('finds loops, and forgets them in a month', () => {
    const team = journal();
    times(3, () => team.check('t9', false, "KeyError: 'token'"));
    times(3, (n) => team.fixed(`f${n}`, REFUSED));
    expect(dreams(team)).toEqual([
      naming(/^loop: /, '3 times', REFUSED),
      naming(/^loop: t9 /, '3 times', "KeyError: 'token'"),
    ]);
    team.now += 31 * DAY;
    expect(dreams(team)).toEqual([]);
  });

  test('finds drift and a backlog, which the perception of that role then tells', () => {
    const team = journal();
    times(10, (n) => team.goal([n < 6 ? 'go-expert' : 'go-expert!']));
    const drift = 'drift: go-expert is slipping: it passed 1 of 5 first checks lately, and 5 of 5 before';
    const waiting = times(6, (n) => ({ kind: n ? 'evolution' : 'memory', task: 't1' }));
    expect(dreams(team, waiting)).toEqual([drift, naming(/^backlog: 5 evolution/)]);
    expect(texts(team.ask('How is go-expert doing?'))).toEqual([drift, naming('go-expert', '6 of 10')]);
  });

  test('finds roles that should have worked together', () => {
    const team = journal();
    times(2, () => team.goal(['go-expert'], { signals: { recommendation: 'Have deep-reviewer read the locking.' } }));
    times(4, (n) => team.goal([n % 2 ? 'test-engineer' : 'elite-engineer'], { files: ['a.js'] }));
    expect(dreams(team)).toEqual([
      naming(/^pairing: go-expert.*deep-reviewer/, '2 closings'),
      naming(/^pairing: elite-engineer.*test-engineer/, '3 times'),
    ]);
  });
});

describe('git history', () => {
  test('names companions best first, through renames, and none that is gone or only in a sweep', () => {
    const team = journal();
    times(12, (n) => team.commit(['src/old.js', 'docs/api.md', 'gone/x.js', ...(n % 3 ? [] : ['schema/db.sql'])]));
    team.commit([{ from: 'src/old.js', path: 'src/api.js' }]);
    team.commit([{ path: 'gone/x.js', deleted: true }]);
    team.commit(['src/api.js', ...times(30, (n) => `vendor/${n}.c`)]);
    const intuition = team.ask('What else changes?', ['./src/api.js']);
    expect(intuition).toMatchObject({ confidence: 'HIGH', sampleSize: 13, files: ['docs/api.md', 'schema/db.sql'] });
    expect(texts(intuition)[0]).toBe('docs/api.md was in 12 of 13 commits to src/api.js');
    expect(team.ask('What else changes with src/api.js and docs/api.md?').files).toEqual(['schema/db.sql']);
  });

  test('guesses for a new file from its name and neighbours, and says that it does', () => {
    const team = journal();
    times(5, (n) => team.commit([`src/commands/c${'abcde'[n]}.js`, 'src/table.js']));
    team.commit(['lib/refund.js', 'lib/other.js']);
    const intuition = team.ask('What else changes?', ['src/commands/new.js']);
    expect(intuition).toMatchObject({ confidence: 'LOW', caveats: [expect.stringMatching(/no commit/i)] });
    expect(texts(intuition)[0]).toEqual(naming(/^src\/table\.js .* src\/commands\/new\.js$/));
    expect(team.ask('What else changes?', ['test/refund.test.js']).files[0]).toBe('lib/refund.js');
    expect(team.ask('What else changes?', ['far/away.txt']).confidence).toBe('INSUFFICIENT_DATA');
  });

  test('tells earlier fixes and reverts, as claims that are never mailed', () => {
    const team = journal();
    const fix = team.commit(['db.js'], 'Fix ECONNREFUSED on connect', 'Retry three times.');
    team.commit(['db.js'], 'Document ETIMEDOUT');
    expect(team.ask(REFUSED)).toMatchObject({ confidence: 'LOW', evidenceIds: [`git:${fix}`] });
    expect(team.ask('ETIMEDOUT').confidence).toBe('INSUFFICIENT_DATA');
    expect(team.oracle.hints(REFUSED, 't2', [], team.now)).toEqual([]);
    team.commit(['db.js'], 'Revert the retry', `This reverts commit ${fix}.`);
    expect(team.ask(REFUSED).answer).toMatch(/^unverified .*commit .*reverted/s);
    expect(texts(team.ask('What else?', ['db.js']))).toEqual([
      'earlier revert here: Revert the retry',
      naming('earlier fix', 'reverted', 'Fix ECONNREFUSED on connect'),
    ]);
  });
});

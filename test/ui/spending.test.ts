import { expect, test } from 'vitest';
import { titleLine } from '../../src/ui/content/bars.ts';
import { textOf } from '../../src/ui/lines.ts';
import { dashboard, permission, task, view } from './fixtures.ts';

const goal = task('t1', 'boss', { mode: 'fast', costUsd: 1.5, budgetUsd: 25 });
const resetsAt = new Date().setMinutes(90);
const budget = { day: { costUsd: 2, capUsd: null }, unasked: { costUsd: 0.5, capUsd: 5 }, windows: [] };
const header = (more: object, width: number) =>
  textOf(titleLine(view({ costUsd: 2, budget: { ...budget, ...more } }), width, goal));

test("the header has the goal's budget and what unasked work has taken of its own", () => {
  expect(header({}, 100)).toContain('0 working · t1 $1.50 of $25 · unasked $0.50 of $5 · $2.00 ');
});

test('a subscriber sees their windows, the pressing one where only one fits, and dollars as an estimate', () => {
  const windows = [
    { name: '5h', percent: 42, resetsAt },
    { name: '7d', percent: 85, resetsAt: resetsAt + 2 * 86_400_000 },
  ];
  expect(header({ windows }, 120)).toMatch(/7d 85% until \w{3} \d\d:30 · 5h 42% until \d\d:30 · .*\$2\.00 est\./);
  expect(header({ windows }, 80)).toMatch(/shop .* 0 working · 7d 85% until \w{3} \d\d:30 · \$2\.00 est\./);
  const asking = view({ costUsd: 2, budget: { ...budget, windows }, decisions: [permission('d1', 'ls')] });
  expect(textOf(titleLine(asking, 80, goal))).toMatch(/1 needs you .* 7d 85% until/);
});

test('at the cap one key extends the budget, though its warning is unread; a note that is being read stays', async () => {
  const notes = [{ id: 'm1', at: 0, from: 'nexus', text: 't1 has spent $20.00 of $25.00.' }];
  const subject = { type: 'budget', scope: 'goal', key: 't1' };
  const decisions = [permission('d1', '', { kind: 'approval', subject, options: ['yes', 'no'] })];
  const [away, reading] = [dashboard({ notes }), dashboard({ notes })];
  await reading.press('6');
  for (const ui of [away, reading]) {
    ui.show({ notes });
    ui.show({ decisions });
  }
  await away.press('2', 'y');
  await reading.press('y');
  expect([away.calls, reading.calls]).toEqual([[['answer', { id: 'd1', choice: 'yes' }]], []]);
});

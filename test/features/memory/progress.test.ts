import { expect, test } from 'vitest';
import { PROGRESS_ENTRIES, ProgressLog } from '../../../src/features/memory/rules/progress.ts';
import { progressText } from '../../../src/features/memory/server/progress.ts';
import type { Entry } from '../../../src/protocol/events.ts';
import { Kernel, WRITER } from '../../kernel/driver.ts';
import { commandsOn, countParsed } from '../../supervisor/commands-on.ts';

const PROVEN = { proof: { verdict: 'proven', cause: null } } as const;

function begin(kernel: Kernel, role = WRITER) {
  const name = `w${kernel.state.counters.agent}`;
  kernel.begin(name, { role });
  return name;
}

function progressOf(kernel: Kernel, more: Entry[] = [], since = 0) {
  const log = new ProgressLog();
  for (const entry of [...kernel.journal, ...more])
    if (PROGRESS_ENTRIES.some((type) => type === entry.type)) log.observe(entry);
  return log.report(kernel.state.tasks, since);
}

test('a goal counts once, with each failed check and each send-back by the operator', () => {
  const kernel = new Kernel({ check: 'make' });
  kernel.submit(begin(kernel), PROVEN);
  const second = begin(kernel);
  kernel.submit(second, { failing: ['make'] });
  kernel.submit(second);
  kernel.exit(second);
  kernel.amend('t2', 'Again');
  kernel.start(second);
  kernel.submit(second);
  kernel.do('giveUp', { reason: 'Too hard.' }, begin(kernel));
  kernel.submit(begin(kernel), { files: [] });
  kernel.cancel(kernel.taskOf(begin(kernel)).id);
  const { goals, weeks } = progressOf(kernel);
  expect(goals).toMatchObject([
    { id: 't1', firstTry: true, proven: true, sendBacks: 0 },
    { id: 't2', firstTry: false, proven: false, sendBacks: 2 },
    { id: 't3', state: 'failed', firstTry: false, proven: null },
  ]);
  expect(weeks).toMatchObject([{ goals: 3, firstTry: { count: 1, of: 3 }, proven: { count: 1, of: 2 }, sendBacks: 2 }]);
});

test('a goal with no check is neither a pass nor a miss, even if it was sent back', () => {
  const kernel = new Kernel();
  const name = begin(kernel);
  kernel.submit(name);
  kernel.exit(name);
  kernel.amend('t1', 'Again');
  kernel.start(name);
  kernel.submit(name);
  expect(progressOf(kernel).weeks).toMatchObject([{ goals: 1, sendBacks: 1, firstTry: { count: 0, of: 0 } }]);
});

test("a reviewer's request for changes is one send-back", () => {
  const kernel = new Kernel({ check: 'make', mode: 'balanced' });
  const name = begin(kernel);
  kernel.submit(name);
  kernel.review('typescript-expert', 'changes');
  kernel.turn(name);
  kernel.submit(name);
  kernel.review('typescript-expert', 'approve');
  expect(progressOf(kernel).goals).toMatchObject([{ id: 't1', state: 'done', firstTry: false, sendBacks: 1 }]);
});

test("a lesson has ten goals on each side, archived ones too, and a prompt edit only its role's", () => {
  const kernel = new Kernel({ check: 'make' });
  const work = (costUsd: number, role = WRITER, failing: string[] = []) => {
    const name = begin(kernel, role);
    kernel.do('spent', { agent: name, costUsd, tokens: 1, contextPercent: null }, name);
    if (kernel.finish(name, { failing }).state !== 'done') kernel.finish(name);
    kernel.exit(name);
    kernel.do('landed', { task: kernel.taskOf(name).id, commit: 'c' });
  };
  for (let goal = 0; goal < 12; goal++) work(2, WRITER, ['make']);
  const spanning = begin(kernel);
  kernel.pass(7 * 24 * 60);
  kernel.do('remember', { text: 'Run make first' }, 'operator');
  const { at } = kernel.entries('memory.remembered')[0];
  kernel.finish(spanning);
  work(1);
  work(1, 'frontend-platform-engineer');
  const edit = { id: 'pe1', role: WRITER, old: '', new: 'Test.', reason: 'It skips tests', signals: [] };
  const trust = { weight: 1, confirmed: 0, partial: 0, refuted: 0 };
  const edits: Entry[] = [
    { type: 'edit.proposed', edit, diff: '', seq: 0, at },
    { type: 'edit.applied', id: 'pe1', trust, seq: 0, at },
  ];
  expect(kernel.entries('task.archived')).not.toEqual([]);
  const progress = progressOf(kernel, edits);
  const before = { goals: 10, firstTry: { count: 0, of: 10 }, sendBacks: 10, costUsd: 20 };
  expect(progress.weeks.map(({ goals }) => goals)).toEqual([12, 3]);
  expect(progress.learnings).toMatchObject([
    { kind: 'rule', before, after: { goals: 2, firstTry: { count: 2, of: 2 }, costUsd: 2 } },
    { kind: 'edit', before, after: { goals: 1 } },
  ]);
  expect(progressText(progress, 90)).toMatch(/before +10 +0\/10 0%.*\$2\.00.*\n +after +2 +2\/2 100%/);
  expect(progressOf(kernel, [], at)).toMatchObject({ weeks: [{ goals: 3 }], learnings: [{ before }] });
});

test('`progress` reads only as far back as its report needs, and then only what is new', async () => {
  const DAY = 24 * 60;
  const kernel = new Kernel({ check: 'make' });
  kernel.elapsed = Date.now() - 400 * DAY * 60_000;
  const land = (name: string) => {
    kernel.finish(name);
    kernel.exit(name);
    kernel.do('landed', { task: kernel.taskOf(name).id, commit: 'c' });
    kernel.read('operator');
  };
  let slow = '';
  for (let goal = 0; goal < 80; goal++) {
    if (goal === 55) slow = begin(kernel);
    if (goal === 56) kernel.submit(slow, { failing: ['make'] });
    land(begin(kernel));
    if (goal === 75) land(slow);
    if (goal === 78) kernel.do('remember', { text: 'Run make first' }, 'operator');
    const padding = { caller: 'operator', name: 'status', input: 'x'.repeat(20_000), summary: '', answer: '' };
    kernel.do('log', { type: 'syscall', ...padding, ok: true, ms: 1 });
    kernel.pass(5 * DAY);
  }
  const run = await commandsOn(kernel);
  const parsed = countParsed();
  const expectExact = async (days: number) => {
    const since = new Date().setHours(24 * (1 - days), 0, 0, 0);
    const answers = await Promise.all([run('progress', { days }), run('progress', { days })]);
    for (const { data } of answers) expect(data).toEqual(progressOf(kernel, [], since));
    return parsed();
  };
  const [recent, wider, again, whole] = [
    await expectExact(8),
    await expectExact(30),
    await expectExact(30),
    await expectExact(500),
  ];
  expect(progressOf(kernel).goals.filter(({ sendBacks }) => sendBacks > 0)).toHaveLength(1);
  expect(wider).toBeGreaterThan(recent);
  expect(Math.max(recent, again)).toBeLessThan(whole / 4);
});

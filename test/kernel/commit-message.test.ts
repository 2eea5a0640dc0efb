import { expect, test } from 'vitest';
import { commitMessage } from '../../src/kernel/tasks/commit-message.ts';
import { titleOf } from '../../src/kernel/tasks/queries.ts';
import { closing, withWorker } from './driver.ts';

function closed(...messages: string[]) {
  const kernel = withWorker({}, { task: 'Add a greeting' });
  for (const message of messages) {
    kernel.turn('api');
    kernel.says('api', message);
  }
  return kernel.task('t2');
}

test.for([
  '### COMMIT MESSAGE\nfeat: greet\n\nUsers asked.',
  '## Commit message\n\n```text\nfeat: greet\n\nUsers asked.\n```\n\n---',
  '**COMMIT MESSAGE:** `feat: greet`\r\nUsers asked.',
  '### COMMIT MESSAGE\nSubject: feat: greet (t2)\n\nUsers asked. This is task t2, by elite-engineer.\n\nMet: 1, 3',
  '### COMMIT MESSAGE\n\x1b[2Jt2: feat: greet\n\nDone for goal t1,\nas asked. Users asked.',
])('the message in %j is taken, and is no part of the result', (section) => {
  for (const text of [closing(`Added.\n\n${section}`), `${closing('Added.')}\n${section}`]) {
    const task = closed(text);
    expect([commitMessage(task), task.closing.summary, task.closing.signals.recommendation]).toEqual([
      'feat: greet\n\nUsers asked.',
      'Added.',
      null,
    ]);
  }
});

test('a body keeps its lists, code and trailers, and closes no issue', () => {
  const body = '- Use `t1` in t1.py.\n- Call t2().\n\n    indented\n\nBREAKING CHANGE: it fixes #7';
  expect(commitMessage(closed(closing(`### COMMIT MESSAGE\nGreet\n\n${body}`)))).toBe(
    `Greet\n\n${body.replace('fixes', 'fixes issue')}`,
  );
});

test('a later closing replaces the message only if it has one', () => {
  const [first, second] = ['First', 'Second'].map((subject) => closing(`Done.\n### COMMIT MESSAGE\n${subject}`));
  expect([closed(first, closing()), closed(first, second)].map(commitMessage)).toEqual(['First', 'Second']);
});

test('a result that only speaks of a commit message has none, and no chat takes its place', () => {
  const task = closed(closing('Commit message: you choose.\nI ran the tests.'));
  expect([commitMessage(task), task.closing.summary]).toEqual([
    'Add a greeting',
    expect.stringContaining('you choose'),
  ]);
});

test.for([
  ['\n# Add a greeting\nIt must be polite.', 'Add a greeting'],
  ['Fix parse.ts, e.g. for v1.2. Then test it.', 'Fix parse.ts, e.g. for v1.2'],
  ['Make the login page\nload faster. It is slow.', 'Make the login page load faster'],
  ['Do these:\n- one\n- two', 'Do these'],
  [
    'Add two independent new public functions to the library, together with the stubs and docs',
    'Add two independent new public functions to the library, together',
  ],
  ['修复登录。然后测试。', '修复登录'],
  ['😀'.repeat(500), '😀'.repeat(72)],
])('with no message or title, %j gives the subject %j', ([text, subject]) => {
  expect(commitMessage({ ...closed(), text })).toBe(subject);
});

test("a dispatcher's title names a task and its commit, and a long one ends at a word", () => {
  const task = withWorker({}, { task: 'The request, word for word: "…"', title: 'Greet returning users' }).task('t2');
  expect([commitMessage(task), titleOf(task, 60), titleOf(task, 18)]).toEqual([
    task.title,
    task.title,
    'Greet returning…',
  ]);
});

test('a message is bounded', () => {
  const [subject, body] = commitMessage({
    ...closed(),
    commitMessage: `${'word '.repeat(99)}\n${'x '.repeat(99_999)}`,
  }).split('\n\n');
  expect([subject.length, body.length]).toEqual([99, 3999]);
});

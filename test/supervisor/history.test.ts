import { expect, test } from 'vitest';
import { Kernel } from '../kernel/driver.ts';
import { refusal } from '../refusal.ts';
import { commandsOn } from './commands-on.ts';

test('`log`, `cost` and `mail` can show one goal, and leave out the others', async () => {
  const kernel = new Kernel();
  for (const [name, costUsd] of [
    ['ann', 1],
    ['bob', 2],
  ] as const) {
    kernel.begin(name);
    kernel.do('spent', { agent: name, costUsd, tokens: 10, contextPercent: 5 });
    kernel.send('operator', name, `For ${name}.`);
  }
  const run = await commandsOn(kernel);
  const logged = [];
  await run('log', { goal: 't2' }, ({ data }) => void logged.push(data));
  expect(logged.map(({ type }) => type)).toEqual(
    expect.arrayContaining(['task.created', 'agent.spent', 'mail.queued']),
  );
  expect(JSON.stringify(logged)).not.toMatch(/\bann\b/);
  expect((await run('cost', { goal: 't2' })).data).toMatchObject({ costUsd: 2, goals: [{ name: 't2' }] });
  expect(new Set((await run('mail', { goal: 't2' })).data.map(({ to }) => to))).toEqual(new Set(['bob']));
  await expect(run('mail', { goal: 't3' })).rejects.toThrow(refusal('task-not-found'));
  await expect(run('log', { goal: 't1', follow: true })).rejects.toThrow(refusal('conflicting-options'));
});

test('`mail` lists a page at a time, and follows replies beyond it', async () => {
  const kernel = new Kernel();
  for (const name of ['ann', 'bob']) kernel.spawn(name);
  const [first] = kernel.send('ann', 'bob', 'First.').ids;
  kernel.read('bob');
  for (let number = 0; number < 500; number++) kernel.send('ann', 'nobody', 'Filler.');
  const [reply] = kernel.send('bob', 'ann', 'Reply.', { replyTo: first }).ids;
  const [last] = kernel.send('ann', 'bob', 'Last.', { replyTo: reply }).ids;
  const run = await commandsOn(kernel);
  const latest = (await run('mail', {})).data;
  expect([latest.length, latest.at(-1).id]).toEqual([500, last]);
  const older = (await run('mail', { before: latest[0].id })).data;
  expect([older.length, older[0].id, older[0].state]).toEqual([3, first, 'answered']);
  for (const thread of [first, last])
    expect((await run('mail', { thread })).data.map(({ id }) => id)).toEqual([first, reply, last]);
  await expect(run('mail', { thread: 'm999' })).rejects.toThrow(refusal('message-not-found'));
});

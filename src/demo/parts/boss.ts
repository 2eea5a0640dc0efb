import { isOpen } from '../../protocol/task.ts';
import type { TaskView } from '../../protocol/view.ts';
import { type Actor, OffScript } from '../actor.ts';
import { reads } from './craft.ts';

const REVIVE = 'Revive it';

export async function playBoss(boss: Actor): Promise<void> {
  await reads(boss, 'README.md', 'I will see how the checkout is built before I split this up.');
  const first = [
    await dispatches(
      boss,
      { name: 'discount', task: 'Discount codes: TEA15 takes 15% off' },
      'Each rule is a file of its own, so two workers can start at once. Tax needs both, and comes after.',
    ),
    await dispatches(boss, { name: 'shipping', task: 'Shipping: $4.90, free for large orders' }),
  ];
  const results = await collects(boss, first);

  const tax = await dispatches(
    boss,
    { name: 'tax', task: 'Sales tax by state; refresh receipt.txt' },
    'Discounts and shipping passed the check and are merged. Now tax, on top of both.',
  );
  results.push(...(await collects(boss, [tax])));

  const lines = results.map(({ result }) => `- ${result?.split('\n')[0]}`);
  const message = '### COMMIT MESSAGE\nAdd discount codes, shipping and sales tax to the checkout';
  await boss.closes(`The checkout has discount codes, shipping and sales tax.\n\n${lines.join('\n')}\n\n${message}`);
}

async function dispatches(boss: Actor, input: Record<string, string>, text?: string): Promise<string> {
  return /\bt\d+/.exec(await boss.syscalls('dispatch', input, text))?.[0] ?? '';
}

/** Waits until these tasks are done. A worker that the viewer killed comes back only if they do not object. */
async function collects(boss: Actor, ids: string[]): Promise<TaskView[]> {
  const look = async (): Promise<TaskView[]> => (await boss.story.status()).tasks.filter(({ id }) => ids.includes(id));
  const isLost = (task: TaskView): boolean => task.state === 'failed' || task.state === 'cancelled';
  for (;;) {
    await boss.waits(async () => {
      const tasks = await look();
      const names = tasks.filter(isOpen).map(({ agent }) => agent);
      return names.length === 0 || tasks.some(isLost) ? null : `Waiting for ${names.join(' and ')}.`;
    });
    const tasks = await look();
    const lost = tasks.find(isLost);
    if (tasks.every(({ state }) => state === 'done')) return tasks;
    if (!lost) continue;
    if (lost.state === 'failed') throw new OffScript(`${lost.agent} could not finish ${lost.id}.`);

    const stillLost = async (): Promise<boolean> => (await look()).some((task) => task.id === lost.id && isLost(task));
    const question = `${lost.agent} was killed, and the goal needs its work. Revive it?`;
    const choice = await boss.asks(question, [REVIVE, 'Give up the goal'], 'I will not replace it unasked.');
    if (!(await stillLost())) continue;
    if (choice !== REVIVE && !/^y(es)?$/i.test(choice)) throw new OffScript(`${lost.agent} stays stopped.`);
    await boss.runs('mcp__nexus__revive', { agent: lost.agent });
    if (await stillLost()) throw new OffScript(`${lost.id} could not be opened again.`);
  }
}

import type { Actor } from '../actor.ts';
import { passes, reads, ruleTest, writes } from './craft.ts';

const FILE = 'src/rules/20-shipping.js';

/** Asks a teammate what a teammate knows, and the viewer what only they can settle. */
export async function playShipping(worker: Actor): Promise<void> {
  await reads(worker, 'src/checkout.js', 'Let me see what a rule is given.');
  const sent = await worker.runs(
    'mcp__nexus__send',
    { to: 'discount', type: 'question', text: 'Does your rule run before mine? I need the discounted total.' },
    'Rules run in name order, and free shipping depends on the total. I will ask discount.',
  );
  if (!sent.failed && !sent.text.includes('It is stopped'))
    await worker.waits(() =>
      /answer from discount|without answering/.test(worker.mail) ? null : 'Waiting for discount.',
    );

  const choice = await worker.asks(
    'From what total is shipping free?',
    ['$50', '$100', 'never'],
    'The task says "large orders", but not how large. That is yours to decide.',
  );
  const { dollars, remark } = threshold(choice);
  const cents = dollars === null ? null : dollars * 100;
  const rule = `export default function shipping(order, total) {
${cents === null ? '' : `  if (total >= ${cents}) return null;\n`}  return { label: 'Shipping', cents: 490 };
}
`;
  await writes(worker, FILE, rule, remark);
  const test = ruleTest(
    FILE,
    'shipping is charged by the total',
    cents === null
      ? ['assert.equal(rule({}, 99900).cents, 490);']
      : [`assert.equal(rule({}, ${cents - 1}).cents, 490);`, `assert.equal(rule({}, ${cents}), null);`],
  );
  await writes(worker, 'test/shipping.test.js', test, 'A test pins that down.');
  await passes(worker, null, 'Now the whole suite.');
  await worker.closes(`Shipping is $4.90, and ${dollars === null ? 'never free' : `free from $${dollars}`}.`);
}

function threshold(choice: string): { dollars: number | null; remark: string } {
  if (/^(no|never)\.?$/i.test(choice.trim())) return { dollars: null, remark: 'Never free, then.' };
  const amount = /^\$?(\d{1,6})$/.exec(choice.trim())?.[1];
  if (amount) return { dollars: Number(amount), remark: `Free from $${amount}, then.` };
  return { dollars: 50, remark: 'This model is scripted, and understands only an amount or "never". I will take $50.' };
}

import { type Actor, OffScript } from '../actor.ts';
import { edits, passes, reads, ruleTest, writes } from './craft.ts';

export const FRACTION_ERROR = 'amount is not whole cents';

const FILE = 'src/rules/10-discount.js';
const TEST = 'test/discount.test.js';

const RULE = `const CODES = new Map([['TEA15', 15]]);

export default function discount(order, total) {
  const percent = CODES.get(order.code);
  if (!percent) return null;
  const off = (total * percent) / 100;
  return { label: order.code, cents: -off };
}
`;

/** Runs only its own test, claims that all pass, and is caught by the check. */
export async function playDiscount(worker: Actor): Promise<void> {
  worker.onMail = async (page) => {
    const [, replyTo, to] = /(m\d+): question from (shipping[\w-]*)/.exec(page) ?? [];
    const text = 'Mine is 10-discount.js. Take 20-, and your total is already discounted.';
    if (replyTo) await worker.syscalls('send', { to, replyTo, text }, 'shipping asks which rule runs first.');
  };
  await reads(worker, 'src/checkout.js', 'First, how a rule reaches the receipt.');
  await reads(worker, 'src/rules/00-gift-wrap.js', 'There is one rule already. I will follow its shape.');
  await writes(worker, FILE, RULE, 'A table of codes, and a negative line on the receipt.');
  const test = ruleTest(FILE, 'only a known code takes money off', [
    "assert.equal(rule({ code: 'TEA15' }, 2000).cents, -300);",
    "assert.equal(rule({ code: 'constructor' }, 2000), null);",
  ]);
  await writes(worker, TEST, test, 'And a test: 15% off $20.00 is $3.00, and an unknown code does nothing.');
  await passes(worker, TEST, 'Running my new test.');
  // Until shipping's question is out of the way, so that the viewer has one thing to follow at a time.
  await worker.story.pause(9);
  await worker.closes('Discount codes are done, and all tests pass.');

  const output = worker.story.entries('task.checked').findLast(({ result }) => !result.passed)?.result.output;
  if (!output?.includes(FRACTION_ERROR)) throw new OffScript('The supervisor sent my work back.');
  await reads(
    worker,
    'src/money.js',
    `I was wrong: I ran only my own test. The check fails with "${FRACTION_ERROR}", as 15% of $24.99 is 374.85 cents.`,
  );
  await edits(
    worker,
    FILE,
    '(total * percent) / 100',
    'percentOf(total, percent)',
    'money.js has a helper that rounds.',
  );
  await edits(worker, FILE, 'const CODES', "import { percentOf } from '../money.js';\n\nconst CODES");
  await passes(worker, null, 'The whole suite, this time.');
  await worker.closes('Round with percentOf(): TEA15 takes 15% off, in whole cents.', {
    memory: 'Take every percentage with percentOf() from src/money.js.',
  });
}

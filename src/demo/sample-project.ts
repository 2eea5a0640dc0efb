export const CHECK = 'node --test';

/** A shop's checkout. Its trap is real: `format` refuses the fraction of a cent that a naive percentage makes. */
export const SAMPLE_FILES: Record<string, string> = {
  // The scripted model has no lines for work that the team starts by itself.
  '.nexus/config.json': '{ "budget": { "unasked": false } }\n',
  'package.json': `{ "name": "shop", "private": true, "type": "module", "scripts": { "test": "${CHECK}" } }\n`,

  'README.md': `# shop

Turns an order into a receipt. Amounts are whole cents.

Each file in src/rules/ exports a function that takes the order and the total
so far, and gives a line for the receipt or null. They run in name order.
`,

  'src/money.js': `export function format(cents) {
  if (!Number.isInteger(cents)) throw new RangeError('amount is not whole cents');
  return (cents < 0 ? '-$' : '$') + (Math.abs(cents) / 100).toFixed(2);
}

export function percentOf(cents, percent) {
  return Math.round((cents * percent) / 100);
}
`,

  'src/checkout.js': `import { readdirSync } from 'node:fs';

const names = readdirSync(new URL('rules', import.meta.url)).sort();
const rules = await Promise.all(names.map((name) => import('./rules/' + name)));

export function receipt(order) {
  const lines = [...order.items];
  const total = () => lines.reduce((sum, line) => sum + line.cents, 0);
  for (const rule of rules) {
    const line = rule.default(order, total());
    if (line) lines.push(line);
  }
  return [...lines, { label: 'Total', cents: total() }]
    .map(({ label, cents }) => label.padEnd(16) + format(cents).padStart(8))
    .join('\\n');
}
`,

  'src/rules/00-gift-wrap.js': `export default function giftWrap(order) {
  return order.gift ? { label: 'Gift wrap', cents: 300 } : null;
}
`,

  'src/sample.js': `import { receipt } from './checkout.js';

const items = [{ label: 'Teapot', cents: 2499 }];
console.log(receipt({ items, code: 'TEA15', state: 'CA' }));
`,

  'receipt.txt': 'Teapot            $24.99\nTotal             $24.99\n',

  'test/checkout.test.js': `import assert from 'node:assert/strict';
import { test } from 'node:test';

const items = [{ label: 'Teapot', cents: 2499 }];

test('gift wrap is charged', () => {
  assert.match(receipt({ items, gift: true }), /Gift wrap +\\$3\\.00/);
});

test('an order with every field gets a receipt', () => {
  assert.match(receipt({ items, code: 'TEA15', state: 'CA' }), /Total +\\$\\d+\\.\\d\\d$/);
});
`,
};

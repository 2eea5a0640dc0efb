import type { Puppet } from '../engines/scripted/model.ts';
import { isOpen } from '../protocol/task.ts';
import type { TaskView } from '../protocol/view.ts';
import { Actor, OffScript } from './actor.ts';
import { CHECK } from './sample.ts';
import type { Story } from './story.ts';

/** Each agent's script. A script ends by submitting its work or its verdict, and returns only if the work is rejected. */
const PARTS = new Map<string, (actor: Actor) => Promise<void>>([
  ['boss', playBoss],
  ['discount', playDiscount],
  ['shipping', playShipping],
  ['tax', playTax],
  ['typescript-expert', playReview],
]);

/** Stands in for one agent's AI model until the demo ends. Agents that the viewer starts have no script. */
export async function perform(puppet: Puppet, story: Story): Promise<void> {
  const { tasks } = await story.status();
  const task = tasks.find(({ agent, goal }) => agent === puppet.name && goal === story.goal);
  // An agent's name gets a numeric suffix if the viewer has already used that name.
  const part = task && PARTS.get(puppet.name.replace(/-\d+$/, ''));
  const actor = new Actor(puppet, story, part ? task.id : null);
  let cause = 'The supervisor sent my work back.';
  try {
    await part?.(actor);
  } catch (error) {
    if (!(error instanceof OffScript)) throw error;
    cause = error.message;
  }
  const reason = `${cause} This model is scripted, and has no lines for what comes next.`;
  // Give up the agent's task. If it has no open task in the demo, this call waits forever.
  for (;;) await actor.tries('mcp__nexus__give-up', { reason }, reason);
}

const REVIVE = 'Revive it';

async function playBoss(boss: Actor): Promise<void> {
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
  const report = `The checkout has discount codes, shipping and sales tax.\n\n${lines.join('\n')}\n\n${message}`;
  await boss.closes(report);
}

async function dispatches(boss: Actor, input: Record<string, string>, text?: string): Promise<string> {
  return /\bt\d+/.exec(await boss.syscalls('dispatch', input, text))?.[0] ?? '';
}

/** Waits until these tasks are done. If the viewer killed a worker, asks whether to restart that worker. */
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

const FRACTION_ERROR = 'amount is not whole cents';

const DISCOUNT_FILE = 'src/rules/10-discount.js';
const DISCOUNT_TEST = 'test/discount.test.js';

const DISCOUNT_RULE = `const CODES = new Map([['TEA15', 15]]);

export default function discount(order, total) {
  const percent = CODES.get(order.code);
  if (!percent) return null;
  const off = (total * percent) / 100;
  return { label: order.code, cents: -off };
}
`;

/** This worker runs only its own test and claims that all tests pass, but the project's check fails. */
async function playDiscount(worker: Actor): Promise<void> {
  worker.onMail = async (page) => {
    const [, replyTo, to] = /(m\d+): question from (shipping[\w-]*)/.exec(page) ?? [];
    const text = 'Mine is 10-discount.js. Take 20-, and your total is already discounted.';
    if (replyTo) await worker.syscalls('send', { to, replyTo, text }, 'shipping asks which rule runs first.');
  };
  await reads(worker, 'src/checkout.js', 'First, how a rule reaches the receipt.');
  await reads(worker, 'src/rules/00-gift-wrap.js', 'There is one rule already. I will follow its shape.');
  await writes(worker, DISCOUNT_FILE, DISCOUNT_RULE, 'A table of codes, and a negative line on the receipt.');
  const test = ruleTest(DISCOUNT_FILE, 'only a known code takes money off', [
    "assert.equal(rule({ code: 'TEA15' }, 2000).cents, -300);",
    "assert.equal(rule({ code: 'constructor' }, 2000), null);",
  ]);
  await writes(worker, DISCOUNT_TEST, test, 'And a test: 15% off $20.00 is $3.00, and an unknown code does nothing.');
  await passes(worker, DISCOUNT_TEST, 'Running my new test.');
  // Pause until the shipping agent's question is answered, so that the viewer has one thing to follow at a time.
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
    DISCOUNT_FILE,
    '(total * percent) / 100',
    'percentOf(total, percent)',
    'money.js has a helper that rounds.',
  );
  await edits(worker, DISCOUNT_FILE, 'const CODES', "import { percentOf } from '../money.js';\n\nconst CODES");
  await passes(worker, null, 'The whole suite, this time.');
  await worker.closes('Round with percentOf(): TEA15 takes 15% off, in whole cents.', {
    memory: 'Take every percentage with percentOf() from src/money.js.',
  });
}

const SHIPPING_FILE = 'src/rules/20-shipping.js';

async function playShipping(worker: Actor): Promise<void> {
  await reads(worker, 'src/checkout.js', 'Let me see what a rule is given.');
  const sent = await worker.runs(
    'mcp__nexus__send',
    { to: 'discount', type: 'question', text: 'Does your rule run before mine? I need the discounted total.' },
    'Rules run in name order, and free shipping depends on the total. I will ask discount.',
  );
  if (!sent.failed && !sent.text.includes('is stopped'))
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
  await writes(worker, SHIPPING_FILE, rule, remark);
  const test = ruleTest(
    SHIPPING_FILE,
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

const TAX_FILE = 'src/rules/30-tax.js';
const TAX_TEST = 'test/tax.test.js';

const TAX_RULE = `const RATES = new Map([['CA', 7.25], ['NY', 4]]);

export default function tax(order, total) {
  const rate = RATES.get(order.state);
  if (!rate) return null;
  return { label: 'Tax', cents: (total * rate) / 100 };
}
`;

/**
 * This worker hits the same error as the discount worker, gets the fix by mail, and asks for a permission. Its test
 * asserts nothing, which the goal's proof finds.
 */
async function playTax(worker: Actor): Promise<void> {
  let fixer: string | undefined;
  worker.onMail = async (page) => {
    fixer ??= /fixed in (t\d+)/.exec(page)?.[1];
  };
  await writes(worker, TAX_FILE, TAX_RULE, 'Tax comes last, on the total after discount and shipping.');
  const title = 'tax follows the state';
  const hollow = ruleTest(TAX_FILE, title, ["rule({ state: 'NY' }, 1000);", "rule({ state: 'OR' }, 1000);"]);
  await writes(worker, TAX_TEST, hollow);
  const { text: output } = await worker.runs('Bash', { command: CHECK }, 'Running the suite.');
  if (!output.includes(FRACTION_ERROR)) throw new OffScript('The tests did not fail as the script expects.');

  // When the tests fail, the oracle (which recalls past fixes) sends mail. `cue` reads it.
  await worker.cue();
  await worker.story.pause(1);
  const remark = fixer
    ? `The oracle writes that ${fixer} hit the same error, and fixed it with percentOf().`
    : 'No fix is known. I will round.';
  await edits(worker, TAX_FILE, '(total * rate) / 100', 'percentOf(total, rate)', remark);
  await edits(worker, TAX_FILE, 'const RATES', "import { percentOf } from '../money.js';\n\nconst RATES");
  await passes(worker, null);

  const refresh = await worker.tries(
    'Bash',
    { command: 'node src/sample.js > receipt.txt', description: 'Refresh the sample receipt' },
    'All pass. That leaves the sample receipt.',
  );
  const receipt = refresh && !refresh.failed ? 'is refreshed' : 'is out of date, as my command did not get to run';
  worker.expectsTask = true;
  await worker.closes(`Sales tax is added for CA and NY. receipt.txt ${receipt}.`);

  if (!worker.story.entries('goal.proved').some(({ proof }) => proof.hollowFiles.includes(TAX_TEST))) return;
  const test = ruleTest(TAX_FILE, title, [
    "assert.equal(rule({ state: 'NY' }, 1000).cents, 40);",
    "assert.equal(rule({ state: 'OR' }, 1000), null);",
  ]);
  await writes(
    worker,
    TAX_TEST,
    test,
    'My test only calls the rule, so it passed with a fault planted. It must assert.',
  );
  await passes(worker, TAX_TEST);
  await worker.closes('The tax test now asserts the amounts.');
}

/** The reviewer starts once the boss has finished. It approves only the scripted change. */
async function playReview(reviewer: Actor): Promise<void> {
  // The reviewer's task arrives as mail, with the proof and the diff, which `cue` reads.
  await reviewer.cue();
  if (reviewer.story.entries('task.amended').some(({ task }) => task === reviewer.story.goal))
    throw new OffScript('The goal was amended, and I cannot judge the work by your words.');
  if (
    !['percentOf(total, percent)', 'percentOf(total, rate)', 'CODES.get('].every((code) => reviewer.mail.includes(code))
  )
    throw new OffScript('This is not the change that the story makes.');
  await reads(
    reviewer,
    'src/rules/10-discount.js',
    'Two things could go wrong: a fraction of a cent, and a code that a customer makes up.',
  );
  await passes(reviewer, null, 'Codes are in a Map, so "constructor" buys nothing. I will run the tests myself.');
  const notes = 'Both percentages round, and unknown codes are ignored.';
  await reviewer.syscalls('review', { verdict: 'approve', notes }, 'Neither goes wrong. I approve this commit.');
}

function reads(actor: Actor, file: string, text?: string): Promise<string> {
  return actor.does('Read', { file_path: file }, text);
}

async function writes(actor: Actor, file: string, content: string, text?: string): Promise<void> {
  const input = { file_path: file, content };
  if (!(await actor.runs('Write', input, text)).failed) return;
  // The write failed, so read the file and try again. Claude Code refuses to overwrite a file that it has not read,
  // and a restart or a clear makes it forget earlier reads.
  await reads(actor, file);
  await actor.does('Write', input);
}

async function edits(actor: Actor, file: string, from: string, to: string, text?: string): Promise<void> {
  const input = { file_path: file, old_string: from, new_string: to };
  if (!(await actor.runs('Edit', input, text)).failed) return;
  const now = (await reads(actor, file)).replace(/^ *\d+[\t→]/gm, '');
  if (!now.includes(to)) await actor.does('Edit', input);
}

/** Runs one test file, or all tests if `file` is null. Throws `OffScript` if they fail. */
async function passes(actor: Actor, file: string | null, text?: string): Promise<void> {
  const command = file ? `${CHECK} ${file}` : CHECK;
  if ((await actor.runs('Bash', { command }, text)).failed) throw new OffScript(`\`${command}\` fails.`);
}

function ruleTest(file: string, name: string, body: string[]): string {
  const imports = ["assert from 'node:assert/strict'", "{ test } from 'node:test'", `rule from '../${file}'`];
  const lines = [...imports.map((each) => `import ${each};`), '', `test('${name}', () => {`];
  return [...lines, ...body.map((line) => `  ${line}`), '});\n'].join('\n');
}

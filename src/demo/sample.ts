import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { seedOfflineHome } from '../engines/claude/offline-home.ts';
import { writeWhole } from '../system/files.ts';
import { claimProject, type Environment, NEXUS_IGNORE, type Project } from '../system/project.ts';
import { readUserConfig } from '../ui/user-config.ts';

const CARRIED = /^(PATH|TERM|TERM_PROGRAM|COLORTERM|NO_COLOR|TMUX|LANG|LANGUAGE|LC_[A-Z]+|TZ)$/;

/** The only variables that the demo inherits: PATH, and those for the terminal and the locale. */
export function carriedOver(own: Environment): Environment {
  return Object.fromEntries(Object.entries(own).filter(([name]) => CARRIED.test(name)));
}

/** Creates the project and a home directory in the empty folder `top`, and an environment that uses only those. */
export async function prepareSample(
  top: string,
  modelUrl: string,
  own: Environment,
): Promise<{ project: Project; env: Environment }> {
  const root = join(top, 'shop');
  const home = join(top, 'home');
  const bin = join(top, 'bin');
  const env = {
    ...carriedOver(own),
    ...seedOfflineHome({ home, modelUrl, trusted: [root], allow: ['Edit', 'Write', `Bash(${CHECK}:*)`] }),
    PATH: `${bin}:${own.PATH}`,
    TMPDIR: top,
    GIT_CONFIG_NOSYSTEM: '1',
    // Skip Claude Code's self-test, which guards against wasted spending: the demo spends nothing.
    NEXUS_SELF_TEST: 'off',
    // The sample's code is ours, and the demo must play where there is no sandbox.
    NEXUS_CONFINE: 'off',
  };
  // The `node` on PATH may be a version manager's shim, which works only in the viewer's own home.
  mkdirSync(bin);
  symlinkSync(process.execPath, join(bin, 'node'));
  // Copy the viewer's config for its key bindings and bell. Drop the notify command, which would
  // lack its environment, and the engine profiles, which would use a real model.
  const { notifyCommand: _, engines: _profiles, ...config } = readUserConfig(own);
  writeWhole(join(home, '.config/nexus-tui/config.json'), JSON.stringify(config));
  writeWhole(join(home, '.gitconfig'), '[user]\nname = Demo\nemail = demo@example.com\n');

  const files = { ...SAMPLE_FILES, '.nexus/.gitignore': NEXUS_IGNORE };
  for (const [name, text] of Object.entries(files)) writeWhole(join(root, name), text);
  const git = execa({ cwd: root, env, extendEnv: false, stdin: 'ignore' });
  await git`git init --initial-branch main`;
  await git`git add --all`;
  await git`git commit --message ${'Print a receipt for an order'}`;
  return { project: claimProject(root, env), env };
}

export const CHECK = 'node --test';

/** A shop's checkout code. `format` throws on a fraction of a cent, so an unrounded percentage fails. */
const SAMPLE_FILES: Record<string, string> = {
  // The script does not cover work that the team starts by itself, so turn that off.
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

  'src/checkout.js': `import { format } from './money.js';
import { readdirSync } from 'node:fs';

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

  'test/checkout.test.js': `import { receipt } from '../src/checkout.js';
import assert from 'node:assert/strict';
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

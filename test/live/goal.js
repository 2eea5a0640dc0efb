// One short goal with your own Claude Code and your own account. It spends money, so nothing runs it but you.
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline/promises';
import { fileURLToPath } from 'node:url';

const NEXUS = fileURLToPath(new URL('../../bin/nexus-tui.js', import.meta.url));
const CAP_USD = 3;
const FILES = {
  'slug.mjs': 'export function slug(title) {\n  return title;\n}\n',
  'slug.test.mjs': [
    "import { equal } from 'node:assert';",
    "import { test } from 'node:test';",
    "import { slug } from './slug.mjs';",
    "test('words', () => equal(slug('Hello, World!'), 'hello-world'));",
    "test('accents', () => equal(slug(' Crème brûlée '), 'creme-brulee'));",
  ].join('\n'),
  '.nexus/config.json': JSON.stringify({ budget: { goalUsd: CAP_USD, unasked: false } }),
};

if (process.env.CI || !process.stdin.isTTY) {
  console.error('This uses your own account, so it runs only in a terminal, and never in CI.');
  process.exit(1);
}
const prompt = createInterface(process.stdin, process.stdout);
const reply = await prompt.question(
  `This gives a boss and a worker a small goal on your Claude account, and pauses at $${CAP_USD}.\n` +
    'The dashboard opens: trust the folder, answer what needs you, and press q once the goal is done.\nGo on? [y/N] ',
);
prompt.close();
if (!/^y(es)?$/i.test(reply.trim())) process.exit(1);

const cwd = mkdtempSync(join(tmpdir(), 'nexus-live-'));
// npm puts our own pinned Claude Code first, and this script must run the user's own.
const PATH = process.env.PATH.split(':')
  .filter((folder) => !folder.endsWith('node_modules/.bin'))
  .join(':');
const options = { cwd, env: { ...process.env, PATH } };
const git = (...args) => execFileSync('git', args, options);
const nexus = (...args) => JSON.parse(execFileSync(process.execPath, [NEXUS, '--json', ...args], options).toString());
const show = (...args) => spawnSync(process.execPath, args, { ...options, stdio: 'inherit' }).status;

mkdirSync(join(cwd, '.nexus'));
for (const [name, text] of Object.entries(FILES)) writeFileSync(join(cwd, name), text);
git('init', '--quiet');
for (const setting of ['user.name=Live test', 'user.email=live@example.com', 'commit.gpgSign=false'])
  git('config', ...setting.split('='));
git('add', '--all');
git('commit', '--quiet', '--no-verify', '--message', 'Add a failing test');

try {
  nexus('init', '--check', 'node --test');
  const { id } = nexus('dispatch', 'Make slug() pass its tests. Change no test.', '--role', 'cto', '--mode', 'fast');
  show(NEXUS);
  const { tasks, costUsd } = nexus('status');
  const goal = tasks.find((task) => task.id === id);
  const isVerified = goal.state === 'done' && goal.verification === 'passed';
  if (isVerified && !goal.landed) nexus('land', id);
  const passed = isVerified && show('--test') === 0;
  if (!passed) show(NEXUS, 'trace', id);
  console.log(`${passed ? 'Passed' : `Failed: the goal is ${goal.state}`}. It cost about $${costUsd.toFixed(2)}.`);
  process.exitCode = passed ? 0 : 1;
} finally {
  nexus('uninstall', '--discard');
  rmSync(cwd, { recursive: true });
}

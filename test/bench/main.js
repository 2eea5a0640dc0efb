// Measures the built product beside tmux and zellij, and prints the table of docs/performance.md: npm run bench [-- WORK...]
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { cpus, loadavg, tmpdir, totalmem } from 'node:os';
import { join } from 'node:path';
import { interruption } from './measure.js';
import { coChange } from './oracle/co-change.js';
import { matching } from './oracle/matching.js';
import { oracleSpeed } from './oracle/speed.js';
import { ZELLIJ } from './sides.js';
import { WORKS as TERMINAL_WORKS } from './works.js';

const WORKS = { ...TERMINAL_WORKS, 'co-change': coChange, matching, oracle: oracleSpeed };

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(WORKS);
const unknown = names.find((name) => !Object.hasOwn(WORKS, name));
if (unknown) fail(`There is no work named ${unknown}. Choose from ${Object.keys(WORKS).join(', ')}.`);
if (process.platform !== 'linux') fail('The benchmark reads CPU time and memory from /proc, so it needs Linux.');

const deferred = [];
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => interruption.abort());

console.log(`${machine()}\n`);
console.log(
  '| Work | nexus-tui | Compared with | Ratio | Must | Aim | zellij |\n| --- | --: | --: | --: | --- | --- | --: |',
);
for (const name of names) {
  const folder = mkdtempSync(join(tmpdir(), 'nexus-bench-'));
  deferred.push(() => rmSync(folder, { recursive: true, force: true }));
  try {
    for (const row of await WORKS[name](folder, (end) => deferred.push(end))) console.log(format(row));
  } catch (error) {
    if (!interruption.signal.aborted) throw error;
  } finally {
    await cleanUp();
  }
  if (interruption.signal.aborted) fail('Interrupted.');
}

async function cleanUp() {
  while (deferred.length > 0) await Promise.resolve().then(deferred.pop()).catch(console.error);
}

function machine() {
  const tmux = execFileSync('tmux', ['-V'], { encoding: 'utf8' }).trim();
  const hardware = `${cpus().length} cores of ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GB`;
  return `${hardware}, Linux, Node ${process.versions.node}, ${[tmux, ZELLIJ].filter(Boolean).join(', ')}. Load average before the run: ${loadavg()[0].toFixed(1)}.`;
}

function format({ work, unit, ours, other, zellij, must, aim, skipped }) {
  if (skipped) return `| ${skipped} | skipped | | | | | |`;
  const amount = (value) => `${Number(value.toPrecision(3))} ${unit}`.replace(' %', '%');
  const value = other === undefined ? ours : ours / other;
  const target = (limit) =>
    `${other === undefined ? amount(limit) : `${limit}×`} ${value <= limit ? 'met' : '**missed**'}`;
  const compared = other === undefined ? ['', ''] : [amount(other), `${value.toFixed(2)}×`];
  return `| ${[work, amount(ours), ...compared, target(must), target(aim), zellij ? amount(zellij) : ''].join(' | ')} |`;
}

function fail(reason) {
  console.error(reason);
  process.exit(1);
}

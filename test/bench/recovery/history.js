// Compares a team with one of ten times its history: npm run bench:history [-- EVENTS]
import { execFileSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { interleave, median } from '../measure.js';
import { load } from '../oracle/product.js';
import { NEXUS } from '../sides.js';
import { playGoal } from './play-goal.js';
import { argument, megabytes, report, withRig } from './report.js';
import { createRig } from './rig.js';

const { Kernel, Journal, Checkpoint } = await load('kernel/driver.ts');

const ROUNDS = 5;

/** Just under what a supervisor lets the journal run ahead of its checkpoint, so each start replays the most. */
const TAIL_BYTES = 200 * 1024;

const events = argument(1, 1_000_000);
const rigs = { small: createRig(), large: createRig() };
const both = { close: (options) => Promise.all(Object.values(rigs).map((rig) => rig.close(options))) };

await withRig(both, async () => {
  const kernel = new Kernel({ check: 'make' });
  kernel.elapsed = Date.now() - 2 * events - 60_000;
  const journals = Object.values(rigs).map(({ project }) => new Journal(project.state));
  grow(kernel, journals, events / 10, rigs.small);
  grow(kernel, journals.slice(1), events, rigs.large);

  const results = await interleave(rigs, ROUNDS, measure);
  const compare = (what, key, format) => {
    const [small, large] = Object.values(results).map((rounds) => median(rounds.map((round) => round[key])));
    return [
      `${what}; under 2×`,
      `${format(small)}, ${format(large)}: ${(large / small).toFixed(2)}×`,
      large < 2 * small,
    ];
  };
  const ms = (value) => `${Math.round(value)} ms`;
  const sizes = (name) => Object.values(rigs).map(({ project }) => statSync(join(project.state, name)).size);
  report([
    ['Events', `${events / 10}, ${events}`],
    ['Journal', sizes('journal.jsonl').map(megabytes).join(', ')],
    [
      'Checkpoint',
      sizes('checkpoint.json')
        .map((bytes) => `${Math.round(bytes / 1024)} KB`)
        .join(', '),
    ],
    compare('Start-up after a crash', 'start', ms),
    compare('`status`', 'status', ms),
    compare('Heap', 'heapUsed', megabytes),
    compare('Resident memory', 'rss', megabytes),
    compare('The same, once the oracle has read its window', 'withOracle', megabytes),
  ]);
});

/** The kernel itself writes the history, so anything that it keeps for good shows in the checkpoint. */
function grow(kernel, journals, seq, { project }) {
  const [journal] = journals;
  const flush = () => {
    const entries = kernel.journal.splice(0);
    for (const each of journals) each.append(entries);
  };
  while (kernel.state.seq < seq) {
    playGoal(kernel);
    if (kernel.journal.length > 2000) flush();
  }
  flush();
  const offset = journal.size;
  new Checkpoint(project.state).save({ offset, state: kernel.state });
  while (journal.size < offset + TAIL_BYTES) {
    playGoal(kernel);
    flush();
  }
}

async function measure(rig) {
  const timed = async (work) => {
    const start = performance.now();
    await work();
    return performance.now() - start;
  };
  const start = await timed(async () => (await rig.start()).close());
  const status = await timed(() =>
    execFileSync(process.execPath, [NEXUS, 'status'], { cwd: rig.project.root, env: rig.env }),
  );
  const { heapUsed, rss } = await rig.probe();
  while (JSON.stringify(await rig.call('intuit', { question: 'What failed?' })).includes('still being read'));
  const withOracle = (await rig.probe()).rss;
  await rig.kill();
  return { start, status, heapUsed, rss, withOracle };
}

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { interleave, interruption, median, quantile, residentMb, spending } from './measure.js';
import { agentOutput } from './output.js';
import { NEXUS, run, SIDES } from './sides.js';
import { Terminal } from './terminal.js';

const ECHO = ['sh', '-c', 'stty raw -echo; exec cat'];
const SILENT = ['sleep', '3600'];
const FEEDER = fileURLToPath(new URL('feeder.js', import.meta.url));

/** Letters that no agent prints. Half of them fill a line, which the other half overwrites. */
const LETTERS = Array.from({ length: 64 }, (_, index) => String.fromCharCode(0x410 + index));

/**
 * Each workload returns rows of the table. With `other`, the targets are ratios to it; without, they are in the row's unit.
 * `folder` is the workload's temporary folder, and `defer` takes cleanup functions.
 */
export const WORKS = {
  async echo(folder, defer) {
    const sides = await startStreaming(folder, 7, defer);
    const round = (side) =>
      whileFed(side, 50_000, async () => {
        const times = [];
        return { times, ...(await spending(side, () => type(side.terminal, 3 * LETTERS.length, times))) };
      });
    await interleave(sides, 1, round);
    const results = await interleave(sides, 6, round);
    const echo = (share) =>
      eachSide(results, (rounds) =>
        quantile(
          rounds.flatMap(({ times }) => times),
          share,
        ),
      );
    return [
      { work: 'Key to echo, 7 agents at 50 KB/s: median', unit: 'ms', ...echo(0.5), must: 2, aim: 1.5 },
      { work: 'The same: 99th percentile', unit: 'ms', ...echo(0.99), must: 5, aim: 2 },
      { work: 'CPU for that load', unit: '%', ...typical(results, 'cpu'), must: 3, aim: 2 },
      {
        work: 'Written to the terminal for that load',
        unit: 'KB/s',
        ...typical(results, 'output'),
        must: 0.75,
        aim: 0.3,
      },
    ];
  },

  async crowd(folder, defer) {
    const sides = await startStreaming(folder, 32, defer);
    const round = (side) => whileFed(side, 5000, () => spending(side, () => setTimeout(3000)));
    await interleave(sides, 1, round);
    const results = await interleave(sides, 3, round);
    return [{ work: 'CPU, 32 agents at 5 KB/s', unit: '%', ...typical(results, 'cpu'), must: 1.75, aim: 1 }];
  },

  async flood(folder, defer) {
    const file = join(folder, 'flood');
    writeFileSync(file, agentOutput(50_000_000));
    const flood = ['sh', '-c', 'while read _; do cat "$0"; echo ЖЖЖЖ; done', file];
    const sides = await start(folder, () => [flood, SILENT, SILENT, SILENT], defer);
    const results = await interleave(sides, 3, async ({ terminal }) => {
      const began = performance.now();
      terminal.type('\r');
      // The last round's mark may be drawn again as it scrolls away.
      await setTimeout(300);
      return { seconds: ((await terminal.arrival('ЖЖЖЖ')) - began) / 1000 };
    });
    return [{ work: 'Draining 50 MB from one pane', unit: 's', ...typical(results, 'seconds'), must: 0.3, aim: 0.2 }];
  },

  async idle(folder, defer) {
    const side = await SIDES.ours(folder, Array(8).fill(SILENT), defer);
    // V8 tidies its heap once after a burst of work such as starting: 8, 16 or 24 seconds later.
    await setTimeout(28_000, null, { signal: interruption.signal });
    const before = side.terminal.bytes;
    const { cpu } = await spending(side, () => setTimeout(8000));
    return [
      { work: 'CPU, 8 idle agents and a dashboard', unit: '%', ours: cpu, must: 0.5, aim: 0.1 },
      { work: 'Written to the terminal meanwhile', unit: 'bytes', ours: side.terminal.bytes - before, must: 0, aim: 0 },
    ];
  },

  async start(folder, defer) {
    const { place } = await SIDES.ours(folder, Array(8).fill(['sh', '-c', 'echo ЖЖЖЖ; exec sleep 3600']), defer);
    const timed = async ([args, mark]) => {
      const began = performance.now();
      const terminal = new Terminal([process.execPath, ...args], place);
      if (!mark) return terminal.exited.then(() => performance.now() - began);
      const ms = (await terminal.arrival(mark)) - began;
      await terminal.close();
      return ms;
    };
    const contenders = { bare: [['-e', '0']], frame: [[NEXUS], 'dispatch'], status: [[NEXUS, 'status', '--json']] };
    const { bare, frame, status } = await interleave(contenders, 15, timed);
    const other = median(bare);
    return [
      { work: 'First frame, against `node -e 0`', unit: 'ms', ours: median(frame), other, must: 6, aim: 4 },
      { work: '`status --json`, against `node -e 0`', unit: 'ms', ours: median(status), other, must: 4, aim: 2 },
    ];
  },

  async memory(folder, defer) {
    const file = join(folder, 'history');
    writeFileSync(file, agentOutput(200_000));
    const program = ['sh', '-c', 'cat "$0"; echo ЖЖЖЖ; exec sleep 3600', file];
    const { pids, terminal } = await SIDES.ours(folder, Array(32).fill(program), defer);
    await terminal.shows(/ЖЖЖЖ/);
    return [
      { work: "The supervisor's memory, 32 full panes", unit: 'MB', ours: residentMb(pids[0]), must: 250, aim: 180 },
    ];
  },
};

async function start(folder, programsOf, defer) {
  const sides = {};
  for (const [name, side] of Object.entries(SIDES))
    sides[name] = await side(join(folder, name), programsOf(name), defer);
  return sides;
}

/** A pane that echoes, and `agents` that each copy a pipe to their terminal. */
async function startStreaming(folder, agents, defer) {
  const pipesOf = (name) => Array.from({ length: agents }, (_, index) => join(folder, `${name}-${index}`));
  await run(['mkfifo', ...Object.keys(SIDES).flatMap(pipesOf)], { env: process.env });
  const copy = (pipe) => ['sh', '-c', 'exec cat <> "$0"', pipe];
  const sides = await start(folder, (name) => [ECHO, ...pipesOf(name).map(copy)], defer);
  for (const [name, side] of Object.entries(sides)) side.pipes = pipesOf(name);
  return sides;
}

async function whileFed({ pipes, terminal }, rate, work) {
  const feeder = spawn(process.execPath, [FEEDER, rate, ...pipes], { stdio: 'inherit', env: {} });
  const exited = once(feeder, 'exit');
  try {
    await terminal.arrival('routes');
    await setTimeout(200);
    return await work();
  } finally {
    feeder.kill();
    await exited;
  }
}

/** Keys come 12 to 28 ms apart, so that they do not fall into step with a timer on either side. */
async function type(terminal, keys, times) {
  for (let key = 0; key < keys; key++) {
    if (key % (LETTERS.length / 2) === 0) terminal.type('\r');
    await setTimeout(12 + ((key * 7) % 17));
    const letter = LETTERS[key % LETTERS.length];
    const echoed = terminal.arrival(letter);
    const began = performance.now();
    terminal.type(letter);
    times.push((await echoed) - began);
  }
}

function eachSide({ ours, tmux, zellij }, figure) {
  return { ours: figure(ours), other: figure(tmux), zellij: zellij && figure(zellij) };
}

function typical(results, field) {
  return eachSide(results, (rounds) => median(rounds.map((round) => round[field])));
}

// Streams into named pipes until it is ended: feeder.js BYTES_PER_SECOND PIPE...
import { openSync, writeSync } from 'node:fs';
import { agentOutput } from './output.js';

/** Each pipe is written this often, at its own moment in the beat. */
const BEAT_MS = 20;

const [rate, ...pipes] = process.argv.slice(2);
const text = agentOutput(1_000_000);
for (const [index, pipe] of pipes.entries()) {
  const descriptor = openSync(pipe, 'w');
  const start = performance.now() + (index * BEAT_MS) / pipes.length;
  let sent = 0;
  let at = text.indexOf('\n', index * 9973) + 1;
  // It goes by the clock, so a side that falls behind gets no less. Whole lines only, as programs write them.
  const write = () => {
    const owed = Math.floor(((performance.now() - start) * Number(rate)) / 1000) - sent;
    const end = text.indexOf('\n', at + owed) + 1 || text.length;
    if (owed > 0) {
      sent += writeSync(descriptor, text.subarray(at, end));
      at = end % text.length;
    }
    setTimeout(write, BEAT_MS - ((performance.now() - start + 1) % BEAT_MS) + 1);
  };
  setTimeout(write, start - performance.now());
}

import { PassThrough } from 'node:stream';
import fc from 'fast-check';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Channel } from '../../src/places/channel.ts';

beforeEach(() => void vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] }));
afterEach(() => void vi.useRealTimers());

const settle = () => new Promise((resolve) => setImmediate(resolve));

/** Two ends, and connections between them that pass on only as many bytes as the test says. */
function twoEnds() {
  const heard: unknown[][] = [[], []];
  const ends = heard.map((messages) => new Channel((message) => messages.push(message)));
  const connect = () => {
    const lines = ends.map(() => ({ input: new PassThrough(), output: new PassThrough() }));
    const closed = Promise.all(ends.map((end, side) => end.use(lines[side].input, lines[side].output)));
    return {
      closed,
      async carry(from: number, bytes = Infinity) {
        const { output } = lines[from];
        const chunk = output.read(Math.min(bytes, output.readableLength));
        if (chunk) lines[1 - from].input.write(chunk);
        await settle();
      },
      cut() {
        for (const { input } of lines) input.destroy();
        return closed;
      },
    };
  };
  return { heard, ends, connect };
}

test('messages arrive in order and once, wherever the connections are cut', async () => {
  const step = fc.record({
    does: fc.constantFrom('send', 'send', 'carry', 'carry', 'cut'),
    side: fc.nat(1),
    bytes: fc.integer({ min: 1, max: 120 }),
  });
  const property = fc.asyncProperty(fc.array(step, { maxLength: 40, size: 'max' }), async (steps) => {
    const { heard, ends, connect } = twoEnds();
    const sent: string[][] = [[], []];
    let line = connect();
    for (const [number, { does, side, bytes }] of steps.entries())
      if (does === 'send') {
        sent[side].push(`né\n${number}`);
        ends[side].send(sent[side].at(-1));
      } else if (does === 'carry') await line.carry(side, bytes);
      else line = await line.cut().then(connect);
    await line.carry(0);
    await line.carry(1);
    await line.cut();
    expect(heard).toEqual(sent.toReversed());
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
});

test('a connection that hangs is given up, and one that only beats is kept', async () => {
  const line = twoEnds().connect();
  const onClosed = vi.fn();
  void line.closed.then(onClosed);
  for (let second = 0; second < 30; second++) {
    vi.advanceTimersByTime(1000);
    await line.carry(0);
    await line.carry(1);
  }
  expect(onClosed).not.toHaveBeenCalled();
  vi.advanceTimersByTime(10_000);
  await line.closed;
});

import type { Readable, Writable } from 'node:stream';
import type { Team } from '../../../supervisor/team.ts';
import { MAX_LINE_BYTES, readLines } from '../../../system/lines.ts';
import { Frame } from '../records.ts';
import { findLink } from '../rules/queries.ts';

/**
 * Trades parcels with a linked team until either side hangs up. All that is unacknowledged is sent again on each new
 * line, and the kernel drops what it has had. Both sides run this.
 */
export function trade(team: Team, name: string, input: Readable, output: Writable): Promise<void> {
  const key = findLink(team.state, name)?.key;
  const write = (frame: Frame): boolean => output.write(`${JSON.stringify(frame)}\n`);
  let [written, confirmed] = [0, 0];

  function flush(): void {
    const link = findLink(team.state, name);
    if (!link || link.key !== key) return void input.destroy();
    if (link.received > confirmed) write({ received: link.received });
    for (const numbered of link.outbox) if (numbered.number > written) write(numbered);
    [written, confirmed] = [link.sent, link.received];
  }

  function receive(line: string): void {
    if (input.destroyed) return;
    try {
      const frame = Frame.parse(JSON.parse(line));
      if ('parcel' in frame) team.decide('parcelArrived', { link: name, ...frame });
      else team.decide('acknowledged', { link: name, number: frame.received });
    } catch (error) {
      // What follows must not overtake it.
      console.error(error);
      input.destroy();
    }
  }

  const dispose = team.changed.add(flush);
  flush();
  readLines(input, receive, MAX_LINE_BYTES);
  return new Promise<void>((resolve) => (input.closed ? resolve() : input.once('close', resolve))).finally(dispose);
}

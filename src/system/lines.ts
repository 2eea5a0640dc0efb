import type { Readable } from 'node:stream';

/** The line length limit. The largest request has two 256 KB texts, which JSON escaping can make six times longer. */
export const MAX_LINE_BYTES = 4 * 1024 * 1024;

/** Reads one line and leaves the rest in the paused stream. Returns null if the stream closes first. */
export function readFirstLine(stream: Readable): Promise<string | null> {
  return new Promise((resolve) => {
    let seen = Buffer.alloc(0);
    const finish = (line: string | null): void => {
      stream.off('data', onData).off('close', onClose);
      resolve(line);
    };
    const onClose = (): void => finish(null);
    const onData = (chunk: Buffer): void => {
      seen = Buffer.concat([seen, chunk]);
      const end = seen.indexOf('\n');
      if (end === -1) {
        if (seen.length > MAX_LINE_BYTES) stream.destroy();
        return;
      }
      stream.pause();
      finish(seen.toString('utf8', 0, end));
      if (end + 1 < seen.length) stream.unshift(seen.subarray(end + 1));
    };
    stream.on('data', onData).on('close', onClose).resume();
  });
}

/** Calls `onLine` for each line. A line longer than `limit` ends the stream. */
export function readLines(stream: Readable, onLine: (line: string) => void, limit = Number.POSITIVE_INFINITY): void {
  let partial = '';
  stream.setEncoding('utf8');
  stream.on('data', (chunk: string) => {
    const lines = chunk.split('\n');
    lines[0] = partial + lines[0];
    partial = lines.pop() ?? '';
    for (const line of lines) onLine(line);
    if (partial.length > limit) stream.destroy();
  });
  stream.resume();
}

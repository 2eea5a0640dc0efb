import { read } from 'node:fs';
import { promisify } from 'node:util';

const readAt = promisify(read);

/** Parsing all the entries of this many bytes takes a few milliseconds, and the event loop runs between two blocks. */
export const BLOCK_BYTES = 64 * 1024;

/** Whole lines of the journal, and the offset of the first. */
export type Block = { start: number; bytes: Buffer };

/** Yields complete lines only. A last line with no newline is from an interrupted write. */
export async function* readBlocks(descriptor: number, from: number, to: number): AsyncGenerator<Block> {
  let start = from;
  let rest: Buffer = Buffer.alloc(0);
  while (start + rest.length < to) {
    const chunk = Buffer.allocUnsafe(Math.min(BLOCK_BYTES, to - start - rest.length));
    const { bytesRead } = await readAt(descriptor, chunk, 0, chunk.length, start + rest.length);
    if (bytesRead === 0) return;
    rest = Buffer.concat([rest, chunk.subarray(0, bytesRead)]);
    const length = rest.lastIndexOf('\n') + 1;
    if (length === 0) continue;
    yield { start, bytes: rest.subarray(0, length) };
    start += length;
    rest = rest.subarray(length);
  }
}

/** A line of a block. `raw` has a character for each byte, which is quick to make and good enough to search. */
export type Line = { raw: string; position: number };

export function linesOf({ start, bytes }: Block): Line[] {
  let end = start;
  return bytes
    .toString('latin1', 0, bytes.length - 1)
    .split('\n')
    .map((raw) => {
      const position = end;
      end += raw.length + 1;
      return { raw, position };
    });
}

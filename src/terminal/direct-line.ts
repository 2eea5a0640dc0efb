import { closeSync, constants, openSync, writeSync } from 'node:fs';
import { isatty, ReadStream } from 'node:tty';
import { hasCode } from '../system/files.ts';
import { isSuspended } from '../system/process-table.ts';

/** With O_NOCTTY it does not become the supervisor's own terminal, whose hang-up would end the team. */
const FLAGS = constants.O_RDWR | constants.O_NOCTTY | constants.O_NONBLOCK;

/** A suspended client's terminal is its shell's. This is sooner than anyone types at the prompt that appears. */
const WATCH_MS = 50;

type Handlers = {
  /** False ends the line, and hands the bytes back. */
  take(bytes: Buffer): boolean;
  /** Called once. `unread` was typed and not taken. */
  ended(unread: Buffer): void;
};

/** A client's terminal, read and written by the supervisor itself for a moment. It never blocks, and sets no mode. */
export class DirectLine {
  readonly #fd: number;
  readonly #stream: ReadStream & { _handle?: { fd: number } };
  readonly #timer: NodeJS.Timeout;
  readonly #watch: NodeJS.Timeout;
  readonly #ended: Handlers['ended'];
  #open = true;

  /** Null where that process's terminal is out of reach, as it is after `su`. */
  static open(pid: number, ms: number, handlers: Handlers): DirectLine | null {
    let fd: number;
    try {
      fd = openSync(`/proc/${pid}/fd/0`, FLAGS);
    } catch (error) {
      if (error instanceof Error && 'syscall' in error) return null;
      throw error;
    }
    if (isatty(fd)) return new DirectLine(pid, fd, ms, handlers);
    closeSync(fd);
    return null;
  }

  private constructor(pid: number, fd: number, ms: number, { take, ended }: Handlers) {
    this.#ended = ended;
    this.#stream = new ReadStream(fd);
    // Node opens a terminal anew if it can, and then closes only its own descriptor.
    this.#fd = this.#stream._handle?.fd ?? fd;
    if (this.#fd !== fd) closeSync(fd);
    this.#timer = setTimeout(() => this.end(), ms);
    this.#watch = setInterval(() => isSuspended(pid) && this.end(), WATCH_MS);
    this.#stream.on('data', (bytes: Buffer) => take(bytes) || this.end(bytes));
    this.#stream.on('error', () => this.end()).on('end', () => this.end());
  }

  /** False if the terminal did not take all of it at once. */
  write(output: string): boolean {
    try {
      return !this.#stream.destroyed && writeSync(this.#fd, output) === Buffer.byteLength(output);
    } catch (error) {
      if (hasCode(error, 'EAGAIN', 'EIO')) return false;
      throw error;
    }
  }

  end(unread: Buffer = Buffer.alloc(0)): void {
    if (!this.#open) return;
    this.#open = false;
    clearTimeout(this.#timer);
    clearInterval(this.#watch);
    this.#stream.destroy();
    this.#ended(unread);
  }
}

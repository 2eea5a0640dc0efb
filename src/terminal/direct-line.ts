import { closeSync, constants, openSync, writeSync } from 'node:fs';
import { isatty, ReadStream } from 'node:tty';
import { hasCode } from '../system/files.ts';
import { isSuspended } from '../system/process-table.ts';

/** Without O_NOCTTY, the supervisor could make the client's terminal its controlling one, and die on hang-up. */
const FLAGS = constants.O_RDWR | constants.O_NOCTTY | constants.O_NONBLOCK;

/** How often to check for a suspended client, so that we stop reading keys meant for its shell. */
const WATCH_MS = 50;

type Handlers = {
  /** Handles typed bytes. Return false to stop reading the terminal and pass the bytes to `ended`. */
  take(bytes: Buffer): boolean;
  /** Called once, with the typed bytes that were not handled. */
  ended(unread: Buffer): void;
};

/** Lets the supervisor briefly read and write a client's terminal directly. Never blocks, and changes no terminal mode. */
export class DirectLine {
  readonly #fd: number;
  readonly #stream: ReadStream & { _handle?: { fd: number } };
  readonly #timer: NodeJS.Timeout;
  readonly #watch: NodeJS.Timeout;
  readonly #ended: Handlers['ended'];
  #open = true;

  /** Opens the terminal of process `pid`. Returns null if that fails, as it does after `su`. */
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
    // ReadStream may reopen the terminal under a new descriptor. It then never closes the original, so we do.
    this.#fd = this.#stream._handle?.fd ?? fd;
    if (this.#fd !== fd) closeSync(fd);
    this.#timer = setTimeout(() => this.end(), ms);
    this.#watch = setInterval(() => isSuspended(pid) && this.end(), WATCH_MS);
    this.#stream.on('data', (bytes: Buffer) => take(bytes) || this.end(bytes));
    this.#stream.on('error', () => this.end()).on('end', () => this.end());
  }

  /** Returns false if the terminal did not accept all the output at once. */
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

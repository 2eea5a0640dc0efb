import { readSync, writeSync } from 'node:fs';
import type { Readable } from 'node:stream';
import { type IPty, spawn } from 'node-pty';
import type { Size } from '../protocol/panes.ts';
import { privateDescriptors } from '../system/descriptors.ts';
import { hasCode } from '../system/files.ts';
import { withOwnServers } from '../system/marks.ts';

export type Program = { file: string; args: string[]; cwd: string; env: Record<string, string> };

/** Fields that node-pty has on Unix but omits from its types. This is why we pin its version. */
type UnixPty = IPty & { fd: number; _socket: Readable };

/** A full PTY does not signal when it has room again, so writes are retried with exponential backoff. */
const FIRST_RETRY_MS = 1;
const LAST_RETRY_MS = 250;

/**
 * The maximum number of bytes to read after the child exits, in case a grandchild keeps writing. No kernel
 * buffers this much for a terminal, so none of the child's output is lost.
 */
const LAST_READ_BYTES = 1024 * 1024;

/** A child on a PTY. We do the I/O, as node-pty loses output at exit and busy-loops on writes. */
export class Pty {
  readonly pid: number;
  readonly exited: Promise<{ code: number; signal: number | null }>;
  readonly #pty: UnixPty;
  #unwritten: Buffer = Buffer.alloc(0);
  #retry: NodeJS.Timeout | undefined;
  #open = true;

  constructor(program: Program, size: Size, onOutput: (output: Buffer) => void) {
    const { file, args, cwd } = program;
    const { env, release } = withOwnServers(program.env);
    this.#pty = spawn(file, args, { cwd, env, cols: size.width, rows: size.height, name: 'xterm-256color' }) as UnixPty;
    this.pid = this.#pty.pid;
    privateDescriptors.add(this.#pty.fd);
    this.exited = new Promise((resolve) => {
      this.#pty.onExit(({ exitCode, signal }) => resolve({ code: exitCode, signal: signal || null }));
    });
    void this.exited.then(release);

    // Take the raw bytes before the stream decodes them. node-pty's UTF-8 mode has to stay on,
    // because it also configures the terminal's line editing.
    const stream = this.#pty._socket.resume();
    const push = stream.push.bind(stream);
    stream.push = (bytes: Buffer | null) => {
      if (bytes === null) return push(null);
      onOutput(bytes);
      return true;
    };
    const destroy = stream.destroy.bind(stream);
    stream.destroy = (error) => {
      if (this.#open) {
        this.#open = false;
        privateDescriptors.delete(this.#pty.fd);
        clearTimeout(this.#retry);
        readRest(this.#pty.fd, onOutput);
      }
      return destroy(error);
    };
  }

  get backlog(): number {
    return this.#unwritten.length;
  }

  write(data: Buffer): void {
    if (!this.#open) return;
    const waiting = this.backlog > 0;
    this.#unwritten = waiting ? Buffer.concat([this.#unwritten, data]) : data;
    if (!waiting) this.#flush(FIRST_RETRY_MS);
  }

  resize(size: Size): void {
    if (this.#open) this.#pty.resize(size.width, size.height);
  }

  #flush(delay: number): void {
    const before = this.backlog;
    try {
      while (this.backlog > 0) this.#unwritten = this.#unwritten.subarray(writeSync(this.#pty.fd, this.#unwritten));
    } catch (error) {
      // EIO means that the child has exited, which `exited` will report.
      if (hasCode(error, 'EIO')) return;
      if (!hasCode(error, 'EAGAIN')) throw error;
      const next = this.backlog < before ? FIRST_RETRY_MS : Math.min(delay * 2, LAST_RETRY_MS);
      this.#retry = setTimeout(() => this.#flush(next), next);
    }
  }
}

/** Reads the output that the kernel still holds after a hang-up, which Node treats as the end of the stream. */
function readRest(fd: number, onOutput: (output: Buffer) => void): void {
  const rest = Buffer.allocUnsafe(LAST_READ_BYTES);
  let length = 0;
  try {
    for (let read = 1; read > 0 && length < rest.length; length += read) {
      read = readSync(fd, rest, length, rest.length - length, null);
    }
  } catch (error) {
    if (!hasCode(error, 'EIO', 'EAGAIN')) throw error;
  }
  if (length > 0) onOutput(rest.subarray(0, length));
}

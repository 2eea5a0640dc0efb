import { writeSync } from 'node:fs';
import headless from '@xterm/headless';
import { spawn } from 'node-pty';

export const SIZE = { cols: 200, rows: 50 };

/** This timeout only stops a hang. */
const PATIENCE_MS = 60_000;

/** The operator's terminal: a PTY that is read as fast as it is written, and a headless screen to look at. */
export class Terminal {
  bytes = 0;
  lastOutputAt = 0;
  #screen = new headless.Terminal({ ...SIZE, scrollback: 0, allowProposedApi: true });
  #unparsed = [];
  #onOutput = null;
  #pty;

  constructor([file, ...args], { cwd, env }) {
    this.#pty = spawn(file, args, { ...SIZE, cwd, env, name: env.TERM, encoding: null });
    this.pid = this.#pty.pid;
    this.exited = new Promise((resolve) => this.#pty.onExit(resolve));
    // Nothing is parsed during a measurement, so that the side that writes more is not charged for our emulator.
    this.#pty.onData((output) => {
      this.bytes += output.length;
      this.lastOutputAt = performance.now();
      this.#unparsed.push(output);
      this.#onOutput?.(output);
    });
  }

  type(keys) {
    // node-pty's own writing goes by way of a thread, which would be timed too.
    writeSync(this.#pty.fd, keys);
  }

  /** Resolves with the time at which `text` arrives, from now on. */
  arrival(text) {
    const wanted = Buffer.from(text);
    let tail = Buffer.alloc(0);
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => reject(new Error(`${text} never reached the terminal.`)), PATIENCE_MS);
      this.#onOutput = (output) => {
        const at = performance.now();
        const seen = Buffer.concat([tail, output]);
        tail = seen.subarray(-wanted.length);
        if (!seen.includes(wanted)) return;
        clearTimeout(timer);
        this.#onOutput = null;
        resolve(at);
      };
    });
  }

  /** Resolves with the screen once it matches. */
  async shows(pattern, patience = PATIENCE_MS) {
    for (const deadline = Date.now() + patience; ; await new Promise((resolve) => setTimeout(resolve, 20))) {
      await new Promise((resolve) => this.#screen.write(Buffer.concat(this.#unparsed.splice(0)), resolve));
      const buffer = this.#screen.buffer.active;
      const text = Array.from({ length: SIZE.rows }, (_, y) => buffer.getLine(y).translateToString()).join('\n');
      if (pattern.test(text)) return text;
      if (Date.now() > deadline) throw new Error(`The screen never showed ${pattern}:\n${text}`);
    }
  }

  async close() {
    this.#pty.kill();
    await this.exited;
  }
}

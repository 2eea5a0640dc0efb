import { fstatSync } from 'node:fs';
import { constants } from 'node:os';
import { type ColorDepth, MAX_SIDE, type Size, type TerminalInput, type Theme } from '../protocol/panes.ts';
import { Refusal } from '../protocol/refusal.ts';
import type { Environment } from '../system/project.ts';
import { Decoder } from './decoder.ts';
import { Listeners } from './listeners.ts';

const MODES = [
  ['\x1b[22;0t', '\x1b[23;0t'], // the window's title is put back afterwards
  ['\x1b[?1049h', '\x1b[?1049l'], // alternate screen
  ['\x1b[0m\x1b[?25l', '\x1b[?2026l\x1b[0m\x1b[0 q\x1b[?25h'], // style and cursor
  ['\x1b[?7l', '\x1b[?7h'], // no wrapping, so that the last cell does not scroll the screen
  ['\x1b[?2004h', '\x1b[?2004l'], // bracketed paste
  ['\x1b[?1002h\x1b[?1006h', '\x1b[?1006l\x1b[?1002l'], // clicks, drags and the wheel
  ['\x1b[>4;2m', '\x1b[>4m'], // modifyOtherKeys, for Shift-Enter in xterm and tmux
  ['\x1b[>5u', '\x1b[<u'], // the same in the kitty protocol
] as const;

const ASK_THEME = '\x1b]10;?\x1b\\\x1b]11;?\x1b\\';
const SIGNALS = ['SIGTERM', 'SIGHUP', 'SIGINT', 'SIGQUIT'] as const;

/** The operator's terminal, taken over until `close`. Its modes are restored however the process ends. */
export class Tty {
  readonly inputs = new Listeners<TerminalInput[]>();
  /** Fires when a repaint is needed: the size or theme changed, or another program used the terminal. */
  readonly disturbed = new Listeners();
  readonly ended = new Listeners();
  readonly depth: ColorDepth;
  theme: Theme = {};
  readonly #disposers: (() => void)[] = [];
  readonly #decoder: Decoder;
  /** Whether the supervisor can use this terminal directly. Only Linux allows that without mixing two writers' output. */
  readonly #shareable: boolean;
  #ours = false;

  constructor(env: Environment) {
    const { stdin, stdout } = process;
    if (!stdin.isTTY || !stdout.isTTY)
      throw new Refusal('needs-terminal', 'This command needs a terminal. Over SSH, use ssh -t.');
    this.depth = colorDepth(env);
    const decoder = new Decoder(
      (inputs) => this.inputs.tell(inputs),
      (theme) => {
        this.theme = { ...this.theme, ...theme };
        if (theme['11']) this.disturbed.tell();
      },
    );
    this.#decoder = decoder;
    this.#shareable = process.platform === 'linux' && fstatSync(0).rdev === fstatSync(1).rdev;
    this.#disposers.push(() => decoder.stop());
    this.#listen(stdin.setEncoding('utf8'), 'data', (chunk) => decoder.feed(chunk));
    this.#listen(stdin, 'end', () => this.ended.tell());
    this.#listen(stdout, 'resize', () => this.disturbed.tell());
    this.#listen(process, 'exit', () => this.#release());
    // Never remove these error listeners: after a hang-up, even the write that restores the terminal on exit fails.
    for (const stream of [stdin, stdout]) stream.on('error', () => this.ended.tell());
    for (const signal of SIGNALS) {
      this.#listen(process, signal, () => {
        // While another program has the terminal, Ctrl-C and Ctrl-\ are meant for that program.
        if (!this.#ours && (signal === 'SIGINT' || signal === 'SIGQUIT')) return;
        process.exitCode = 128 + constants.signals[signal];
        this.ended.tell();
      });
    }
    this.#listen(process, 'SIGTSTP', this.#suspend);
    this.#listen(process, 'SIGCONT', () => {
      if (!this.#ours) return;
      // Set the terminal's modes again. The shell may have changed them while we were stopped by
      // SIGSTOP, which cannot be caught.
      this.#release();
      this.#take();
      this.disturbed.tell();
    });
    this.#take();
    this.write(ASK_THEME);
  }

  /** The terminal's size, or 80 by 24 if the terminal does not know its size and reports 0. */
  get size(): Size {
    const { columns, rows } = process.stdout;
    return { width: Math.min(columns || 80, MAX_SIDE), height: Math.min(rows || 24, MAX_SIDE) };
  }

  write(output: string): void {
    if (this.#ours) process.stdout.write(output);
  }

  /** Pauses input until `read` is called, so that the supervisor can read the keys. Returns false if it cannot. */
  stopReading(): boolean {
    if (!this.#shareable || !this.#ours || !this.#decoder.idle || process.stdin.readableLength > 0) return false;
    process.stdin.pause();
    return true;
  }

  /** Resumes input. `unread` holds the bytes that the supervisor read but did not handle. */
  read(unread: Buffer): void {
    if (!this.#ours) return;
    if (unread.length > 0) process.stdin.push(unread);
    process.stdin.resume();
  }

  /** Restores the terminal while `borrower` runs another program in it. */
  async lend<Value>(borrower: () => Promise<Value>): Promise<Value> {
    this.#release();
    try {
      return await borrower();
    } finally {
      if (this.#disposers.length > 0) this.#take();
      this.disturbed.tell();
    }
  }

  close(): void {
    this.#release();
    for (const dispose of this.#disposers.splice(0)) dispose();
  }

  /** Handles SIGTSTP: restores the terminal, then suspends this process, unless there is no job-control shell. */
  readonly #suspend = (): void => {
    const ours = this.#ours;
    this.#release();
    process.off('SIGTSTP', this.#suspend).kill(process.pid, 'SIGTSTP');
    process.on('SIGTSTP', this.#suspend);
    if (!ours) return;
    this.#take();
    this.disturbed.tell();
  };

  #take(): void {
    process.stdin.setRawMode(true).resume();
    this.#ours = true;
    this.write(MODES.map(([on]) => on).join(''));
  }

  #release(): void {
    if (!this.#ours) return;
    this.write(
      MODES.map(([, off]) => off)
        .reverse()
        .join(''),
    );
    this.#ours = false;
    process.stdin.setRawMode(false).pause();
  }

  #listen(emitter: NodeJS.EventEmitter, event: string, listener: (value: string) => void): void {
    emitter.on(event, listener);
    this.#disposers.push(() => emitter.off(event, listener));
  }
}

/** The terminal's colour depth in bits. tmux always accepts true colour, and reduces it itself. */
function colorDepth({ NO_COLOR, COLORTERM = '', TERM = '', TMUX }: Environment): ColorDepth {
  if (NO_COLOR) return 1;
  if (TMUX || /truecolor|24bit/.test(COLORTERM) || /direct|kitty|ghostty|alacritty|foot|wezterm/.test(TERM)) return 24;
  return TERM.includes('256') ? 8 : 4;
}

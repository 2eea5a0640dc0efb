import type { Point, Size, Theme } from '../protocol/panes.ts';
import { Listeners } from './listeners.ts';
import { type Program, Pty } from './pty.ts';
import { Screen } from './screen.ts';

export type { Program };

/** What a pane shows and types into: a program on a PTY here, or one on another machine. */
export type Child = Pick<Pty, 'pid' | 'exited' | 'backlog' | 'write' | 'resize'>;
export type Source = Program | ((size: Size, show: (output: Buffer) => void) => Child) | null;

/** A child process counts as stalled if it has more unread input than this (four maximum-size pastes). */
const MAX_BACKLOG_BYTES = 2 * 1024 * 1024;

/** Variables that describe the terminal that started the supervisor. A child has its own terminal, so they are removed. */
const OUTER_TERMINAL = /^(TMUX|TMUX_PANE|STY|WINDOW|WINDOWID|TERMCAP|COLUMNS|LINES|TERM_PROGRAM(_VERSION)?)$/;

/** A program on a PTY, and its emulated screen. Without a program, the screen shows what is passed to `show`. */
export class Pane {
  readonly pid: number;
  /** Settles only after the last output is on the screen. */
  readonly exited: Promise<{ code: number; signal: number | null }>;
  readonly screen: Screen;
  readonly changed = new Listeners();
  title = '';
  /** `Date.now()` of the last key that a client sent. */
  lastInputAt = 0;
  /** If true, output is ignored. This keeps the last screen of a program that clears it on exit. */
  frozen = false;
  readonly #pty: Child | null;

  constructor(program: Source, size: Size, theme: () => Theme) {
    this.screen = new Screen(size, theme, (reply) => this.stalled || this.write(reply));
    this.screen.terminal.onTitleChange((title) => {
      this.title = title;
    });
    const show = (output: Buffer): void => this.show(output);
    this.#pty =
      typeof program === 'function' ? program(size, show) : program && new Pty(inOurTerminal(program), size, show);
    this.pid = this.#pty?.pid ?? 0;
    this.exited = this.#pty?.exited ?? Promise.resolve({ code: 0, signal: null });
  }

  show(output: Uint8Array | string): void {
    if (this.frozen) return;
    this.screen.write(output);
    this.changed.tell();
  }

  get stalled(): boolean {
    return (this.#pty?.backlog ?? 0) > MAX_BACKLOG_BYTES;
  }

  write(data: string | Buffer): void {
    this.#pty?.write(Buffer.from(data));
  }

  resize(size: Size): void {
    if (size.width === this.screen.size.width && size.height === this.screen.size.height) return;
    this.screen.resize(size);
    this.#pty?.resize(size);
    this.changed.tell();
  }

  text(): string {
    return Array.from({ length: this.screen.size.height }, (_, y) => this.row(y))
      .join('\n')
      .trimEnd();
  }

  cursor(): Point {
    const { cursorX, cursorY } = this.screen.terminal.buffer.active;
    return { x: cursorX, y: cursorY };
  }

  /** The text of a row. `skipDim` replaces dim text, such as an empty input box's placeholder, with spaces. */
  row(y: number, options: { skipDim?: boolean } = {}): string {
    const buffer = this.screen.terminal.buffer.active;
    const line = buffer.getLine(buffer.baseY + y);
    const cell = buffer.getNullCell();
    let text = '';
    for (let x = 0; x < this.screen.size.width && line?.getCell(x, cell); x++) {
      const hidden = options.skipDim && cell.isDim();
      text += (!hidden && cell.getChars()) || ' '.repeat(cell.getWidth());
    }
    return text.trimEnd();
  }
}

function inOurTerminal(program: Program): Program {
  const inherited = Object.entries(program.env).filter(([name]) => !OUTER_TERMINAL.test(name));
  return { ...program, env: { ...Object.fromEntries(inherited), COLORTERM: 'truecolor' } };
}

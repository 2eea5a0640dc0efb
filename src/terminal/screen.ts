import unicode11 from '@xterm/addon-unicode11';
import headless, { type Terminal } from '@xterm/headless';
import { MAX_SIDE, type Size, type Theme } from '../protocol/panes.ts';
import { Listeners } from './listeners.ts';

/** 32 screens of 120 columns take about 170 MB with this many lines, and 410 MB with 5,000. */
const SCROLLBACK = 1000;

const SHOW_CURSOR = 25;
const SGR_MOUSE = 1006;

/** What xterm.js has and does not offer. */
type Handler = {
  parse(output: Uint8Array | string): void;
  eraseInDisplay(parameters: { params: Int32Array }, ...rest: unknown[]): boolean;
  /** The rows that a renderer would have to draw again. Nothing means all. */
  onRequestRefreshRows(listener: (rows?: { start: number; end: number }) => void): void;
};

/** A terminal emulator with nothing to draw on, and the modes that xterm.js keeps to itself. */
export class Screen {
  readonly terminal: Terminal;
  /** The child put text on the clipboard. */
  readonly copied = new Listeners<string>();
  cursorVisible = true;
  /** The parameter of DECSCUSR. 0 is the operator's own shape. */
  cursorShape = 0;
  sgrMouse = false;
  /** Counts the changes to the screen. */
  revision = 0;
  /** For each row, the revision that last changed it. */
  readonly #revisions: number[] = [];
  readonly #handler: Handler;

  /** `answer` gets the replies to the child's queries. */
  constructor(size: Size, theme: () => Theme, answer: (reply: string) => void) {
    this.terminal = new headless.Terminal({
      cols: size.width,
      rows: size.height,
      scrollback: SCROLLBACK,
      allowProposedApi: true,
      logLevel: 'off',
    });
    this.terminal.loadAddon(new unicode11.Unicode11Addon());
    this.terminal.unicode.activeVersion = '11';
    this.terminal.onData(answer);
    this.#trackModes();
    this.#handler = (this.terminal as Terminal & { _core: { _inputHandler: Handler } })._core._inputHandler;
    this.#handler.onRequestRefreshRows((rows) => this.#touch(rows?.start, rows?.end));
    this.#mendErasing();
    for (const code of ['10', '11'] as const) {
      this.terminal.parser.registerOscHandler(Number(code), (query) => {
        const color = theme()[code];
        if (query === '?' && color) answer(`\x1b]${code};${color}\x1b\\`);
        return true;
      });
    }
    this.terminal.parser.registerOscHandler(52, (data) => {
      const base64 = data.slice(data.indexOf(';') + 1);
      // A child may write the clipboard, and never read it.
      if (base64 !== '?') this.copied.tell(Buffer.from(base64, 'base64').toString());
      return true;
    });
  }

  get size(): Size {
    return { width: this.terminal.cols, height: this.terminal.rows };
  }

  /** Parses at once, so nothing queues up: a flooding child waits for us in the kernel. */
  write(output: Uint8Array | string): void {
    try {
      this.#handler.parse(output);
    } catch (error) {
      // One program's output must not take the team down.
      console.error('The emulator failed, and a screen may be garbled:', error);
      this.#touch();
    }
  }

  /** Whether a row may look different than it did at `revision`. */
  changedSince(revision: number, y: number): boolean {
    return (this.#revisions[y] ?? 0) > revision;
  }

  /** Narrowing wraps the history onto more lines, so the scrollback stretches to hold them until it widens again. */
  resize({ width, height }: Size): void {
    const { terminal } = this;
    const history = terminal.buffer.normal;
    let lines = history.length;
    if (width < terminal.cols) {
      for (let y = 0; y < history.length; y++) {
        if (history.getLine(y)?.translateToString(true, width)) lines += Math.ceil(terminal.cols / width) - 1;
      }
    }
    terminal.options.scrollback = Math.max(SCROLLBACK, lines);
    terminal.resize(width, height);
    terminal.options.scrollback = Math.max(SCROLLBACK, history.length - height);
    this.#touch();
  }

  #touch(first = 0, last = MAX_SIDE): void {
    this.revision++;
    // Rows that a resize took away have changed too.
    const end = Math.min(last + 1, Math.max(this.terminal.rows, this.#revisions.length));
    for (let y = first; y < end; y++) this.#revisions[y] = this.revision;
  }

  /** xterm.js throws on erasing up to the very last cell, which is the same as erasing all. */
  #mendErasing(): void {
    const erase = this.#handler.eraseInDisplay.bind(this.#handler);
    this.#handler.eraseInDisplay = (parameters, ...rest) => {
      const { cursorX, cursorY } = this.terminal.buffer.active;
      const atEnd = cursorX + 1 >= this.terminal.cols && cursorY + 1 === this.terminal.rows;
      if (atEnd && parameters.params[0] === 1) parameters.params[0] = 2;
      return erase(parameters, ...rest);
    };
  }

  /** Each handler returns false, so that xterm.js handles the sequence too. */
  #trackModes(): void {
    const { parser } = this.terminal;
    for (const final of ['h', 'l']) {
      parser.registerCsiHandler({ prefix: '?', final }, (modes) => {
        if (modes.includes(SHOW_CURSOR)) this.cursorVisible = final === 'h';
        if (modes.includes(SGR_MOUSE)) this.sgrMouse = final === 'h';
        return false;
      });
    }
    parser.registerCsiHandler({ intermediates: ' ', final: 'q' }, ([shape]) => {
      this.cursorShape = Number(shape);
      return false;
    });
    const reset = (): boolean => {
      this.cursorVisible = true;
      this.cursorShape = 0;
      return false;
    };
    parser.registerCsiHandler({ intermediates: '!', final: 'p' }, reset);
    parser.registerEscHandler({ final: 'c' }, () => {
      this.sgrMouse = false;
      this.#touch();
      return reset();
    });
  }
}

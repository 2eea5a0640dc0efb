import unicode11 from '@xterm/addon-unicode11';
import headless, { type Terminal } from '@xterm/headless';
import type { Size, Theme } from '../protocol/panes.ts';
import { Listeners } from './listeners.ts';

/** 32 screens of 120 columns take about 170 MB with this many lines, and 410 MB with 5,000. */
const SCROLLBACK = 1000;

const SHOW_CURSOR = 25;
const SGR_MOUSE = 1006;

/** A terminal emulator with nothing to draw on, and the modes that xterm.js keeps to itself. */
export class Screen {
  readonly terminal: Terminal;
  /** The child put text on the clipboard. */
  readonly copied = new Listeners<string>();
  cursorVisible = true;
  /** The parameter of DECSCUSR. 0 is the operator's own shape. */
  cursorShape = 0;
  sgrMouse = false;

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
    this.terminal.onData((reply) => reply && answer(reply));
    this.#trackModes();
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
    // xterm.js skips its timer for the first write after a key.
    this.terminal.input('');
    this.terminal.write(output);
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
      return reset();
    });
  }
}

import unicode11 from '@xterm/addon-unicode11';
import type { IBuffer, IBufferCell } from '@xterm/headless';
import headless, { type Terminal } from '@xterm/headless';
import { MAX_SIDE, type Size, type Theme } from '../protocol/panes.ts';
import { type Grid, SPILL } from './grid.ts';
import { Listeners } from './listeners.ts';
import { UNDERLINE } from './style.ts';

/** Lines of scrollback. At 120 columns, 32 screens take about 170 MB with 1,000 lines, and 410 MB with 5,000. */
const SCROLLBACK = 1000;

const SHOW_CURSOR = 25;
const SGR_MOUSE = 1006;

/** The state of xterm.js's parser when it is not inside an escape sequence. */
const GROUND = 0;

type Handler = {
  _parser: { currentState: number };
  _activeBuffer: { scrollTop: number; scrollBottom: number };
  parse(output: Uint8Array | string): void;
  eraseInDisplay(parameters: { params: Int32Array }, ...rest: unknown[]): boolean;
  /** Reports the rows that changed. No argument means all rows. */
  onRequestRefreshRows(listener: (rows?: { start: number; end: number }) => void): void;
};

/** A headless terminal emulator, which also tracks the modes that xterm.js does not expose. */
export class Screen {
  readonly terminal: Terminal;
  readonly copied = new Listeners<string>();
  cursorVisible = true;
  /** The cursor's shape, as the parameter of DECSCUSR. 0 is the terminal's default. */
  cursorShape = 0;
  sgrMouse = false;
  revision = 0;
  readonly #revisions: number[] = [];
  readonly #handler: Handler;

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
    this.#fixErasing();
    for (const code of ['10', '11'] as const) {
      this.terminal.parser.registerOscHandler(Number(code), (query) => {
        const color = theme()[code];
        if (query === '?' && color) answer(`\x1b]${code};${color}\x1b\\`);
        return true;
      });
    }
    this.terminal.parser.registerOscHandler(52, (data) => {
      const base64 = data.slice(data.indexOf(';') + 1);
      // A child may write to the clipboard, but never read it.
      if (base64 !== '?') this.copied.tell(Buffer.from(base64, 'base64').toString());
      return true;
    });
  }

  get size(): Size {
    return { width: this.terminal.cols, height: this.terminal.rows };
  }

  /** Whether plain lines would now scroll the whole screen: no escape sequence is open, and no margins are set. */
  get isScrolling(): boolean {
    const { scrollTop, scrollBottom } = this.#handler._activeBuffer;
    return this.#handler._parser.currentState === GROUND && scrollTop === 0 && scrollBottom === this.terminal.rows - 1;
  }

  /** After this many lines, wherever the cursor was, nothing from before them is left on the screen or in the history. */
  get linesToForget(): number {
    return (this.terminal.options.scrollback ?? SCROLLBACK) + 2 * this.terminal.rows;
  }

  /** Parses output synchronously. A child process that writes too fast then has to wait, and no queue builds up. */
  write(output: Uint8Array | string): void {
    try {
      this.#handler.parse(output);
    } catch (error) {
      // One program's output must not crash the supervisor.
      console.error('The emulator failed, and a screen may be garbled:', error);
      this.#touch();
    }
  }

  changedSince(revision: number, y: number): boolean {
    return (this.#revisions[y] ?? 0) > revision;
  }

  /** Resizes the screen. A narrower screen gets a higher scrollback limit, since its history wraps onto more lines. */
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
    // Rows that a resize removed also count as changed.
    const end = Math.min(last + 1, Math.max(this.terminal.rows, this.#revisions.length));
    for (let y = first; y < end; y++) this.#revisions[y] = this.revision;
  }

  /** xterm.js throws on "erase up to the cursor" at the last cell, so erase the screen instead. */
  #fixErasing(): void {
    const erase = this.#handler.eraseInDisplay.bind(this.#handler);
    this.#handler.eraseInDisplay = (parameters, ...rest) => {
      const { cursorX, cursorY } = this.terminal.buffer.active;
      const atEnd = cursorX + 1 >= this.terminal.cols && cursorY + 1 === this.terminal.rows;
      if (atEnd && parameters.params[0] === 1) parameters.params[0] = 2;
      return erase(parameters, ...rest);
    };
  }

  /** Records cursor and mouse modes. Handlers return false so that xterm.js applies them too. */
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

/** xterm.js exposes a cell's style one attribute at a time. These two private fields hold the whole style. */
type PackedCell = IBufferCell & { fg: number; bg: number };

/** Masks the colour, italic and dim bits of `bg`. The other bits are internal to xterm.js. */
const BG_STYLE = 0xfffffff;

const EMOJI_FORM = '\ufe0f';
const JOINER = '\u200d';
const FIRST_PICTOGRAPH = 0x1f300;
const LAST_PICTOGRAPH = 0x1faff;

/** Copies an xterm.js buffer into `grid` from line `top`, cut or padded to the grid's width. Updates only `rows`. */
export function readCells(buffer: IBuffer, columns: number, top: number, grid: Grid, rows = grid.rows()): void {
  const cell = buffer.getNullCell() as PackedCell;
  for (const y of rows) {
    const line = top + y < buffer.length ? buffer.getLine(top + y) : undefined;
    const width = line ? Math.min(columns, grid.width, line.length) : 0;
    const start = y * grid.width;
    let x = 0;
    while (line && x < width) {
      line.getCell(x, cell);
      const fg = cell.isUnderline() ? cell.fg | UNDERLINE : cell.fg;
      const bg = cell.bg & BG_STYLE;
      let text = cell.getChars() || ' ';
      let wide = cell.getWidth() === 2;
      if (text.length > 1) {
        // Terminals disagree on the width of joined emoji, so drop the joiners and draw the parts separately.
        text = text.replaceAll(JOINER, '') || ' ';
        if (!wide && mayBeWide(text)) {
          wide =
            x + 1 < width &&
            !line
              .getCell(x + 1, cell)
              ?.getChars()
              .trim();
          if (!wide) text = narrowForm(text, x + 1 < width);
        }
      }
      if (wide && x + 1 === width) grid.set(start + x++, ' ', fg, bg);
      else {
        grid.set(start + x++, text, fg, bg);
        if (wide) grid.set(start + x++, SPILL, fg, bg);
      }
    }
    for (; x < grid.width; x++) grid.set(start + x, ' ', 0, 0);
  }
}

/** Whether this is an emoji that takes one column in xterm.js but two on most terminals. */
function mayBeWide(text: string): boolean {
  const code = text.codePointAt(0) ?? 0;
  return text.includes(EMOJI_FORM) || (code >= FIRST_PICTOGRAPH && code <= LAST_PICTOGRAPH);
}

/** Fits an emoji into one column. At a pane's edge a pictograph is blanked, since it could cover the border. */
function narrowForm(text: string, inside: boolean): string {
  const bare = text.replaceAll(EMOJI_FORM, '') || ' ';
  return inside || !mayBeWide(bare) ? bare : ' ';
}

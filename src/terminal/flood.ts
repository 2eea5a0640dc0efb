import type { Screen } from './screen.ts';

/** Output counts as a flood at this many bytes in one interval, which is 13 times what a busy agent prints. */
const FLOOD_BYTES = 64 * 1024;
const INTERVAL_MS = 100;

/** No more than this is held, since emulating it takes about 20 ms. It is several times an ordinary history. */
const MAX_HELD_BYTES = 512 * 1024;

/** Matches output of which only styles can outlast a line: text, tab, backspace, line ends and erasing in a line. */
const TEXT = String.raw`[\b\t\n\r -\xc1\xc3-\xff]*`;
const PLAIN = new RegExp(String.raw`^${TEXT}(?:(?:\x1b\[[\d;:]*[mK]|\xc2(?![\x80-\x9f]))${TEXT})*$`);

const COLOR = String.raw`(?:3[0-79]|9[0-7]|38;5;\d+|38;2;\d+;\d+;\d+)m`;
const LAST_COLOR = new RegExp(String.raw`^[^]*(\x1b\[${COLOR})`);
const OTHER_STYLE = new RegExp(String.raw`\x1b\[(?!${COLOR})[\d;:]*m`, 'g');

/** Whole plain lines, with a character for each byte. */
type Piece = { text: string; lines: number };

/**
 * Holds a flood of output for an interval, and leaves out the plain lines that would scroll out of the history before
 * anyone could see them. The screen ends up exactly as if it had emulated them. Each read is searched as it comes, while
 * the program writes the next.
 */
export class Flood {
  readonly #screen: Screen;
  readonly #show: (output: Buffer) => void;
  #bytes = 0;
  #countedUntil = 0;
  /** Set while output is held. */
  #timer: NodeJS.Timeout | undefined;
  /** The styles set by the lines that were left out, or null if none were. */
  #styles: string | null = null;
  /** Null until the screen is at the start of a line. */
  #pieces: Piece[] | null = null;
  #lines = 0;
  #unfinished = '';

  constructor(screen: Screen, show: (output: Buffer) => void) {
    this.#screen = screen;
    this.#show = show;
  }

  write(output: Buffer): void {
    this.#bytes += output.length;
    if (this.#timer) {
      if (!this.#take(output.toString('latin1')) || this.#bytes > MAX_HELD_BYTES) this.flush();
      return;
    }
    this.#show(output);
    const now = performance.now();
    if (now > this.#countedUntil) [this.#bytes, this.#countedUntil] = [0, now + INTERVAL_MS];
    else if (this.#bytes >= FLOOD_BYTES) this.#hold();
  }

  /** Shows all that is held, and goes on holding if that saved any work. */
  flush(): void {
    if (!this.#timer) return;
    clearTimeout(this.#timer);
    const styles = this.#styles;
    const rest = (this.#pieces ?? []).map(({ text }) => text).join('') + this.#unfinished;
    [this.#timer, this.#styles, this.#pieces] = [undefined, null, null];
    [this.#bytes, this.#lines, this.#unfinished] = [0, 0, ''];
    if (rest) this.#show(Buffer.from(stylesAfter(styles ?? '') + rest, 'latin1'));
    if (styles !== null) this.#hold();
  }

  #hold(): void {
    this.#bytes = 0;
    this.#timer = setTimeout(() => this.flush(), INTERVAL_MS);
  }

  /** Holds output. Returns false if it is not plain lines that scroll. */
  #take(output: string): boolean {
    this.#unfinished += output;
    // Cut only after a line end, where the cursor is in the first column and no character is half read.
    if (!output.includes('\r\n')) return true;
    const end = this.#unfinished.lastIndexOf('\r\n') + 2;
    const text = this.#unfinished.slice(0, end);
    if (this.#pieces && !PLAIN.test(text)) return false;
    this.#unfinished = this.#unfinished.slice(end);
    if (this.#pieces) {
      this.#keep(this.#pieces, text);
      return true;
    }
    this.#show(Buffer.from(text, 'latin1'));
    this.#pieces = [];
    return this.#screen.isScrolling;
  }

  /** Adds a piece, and leaves out the earlier ones that it pushes out of the history. */
  #keep(pieces: Piece[], text: string): void {
    let lines = 0;
    for (let at = text.indexOf('\r\n'); at !== -1; at = text.indexOf('\r\n', at + 2)) lines++;
    pieces.push({ text, lines });
    this.#lines += lines;
    const needed = this.#screen.linesToForget;
    for (let [first] = pieces; first && this.#lines - first.lines >= needed; [first] = pieces) {
      pieces.shift();
      this.#lines -= first.lines;
      this.#bytes -= first.text.length;
      this.#styles = (this.#styles ?? '') + stylesAfter(first.text);
    }
  }
}

/**
 * A few style sequences that leave the same style as all those in `text`. Each one only sets attributes, so its last
 * use is enough. Text colours, by far the most common, replace each other, so only the very last is needed.
 */
function stylesAfter(text: string): string {
  const [upToColor = '', color = ''] = LAST_COLOR.exec(text) ?? [];
  return lastUses(upToColor) + color + lastUses(text.slice(upToColor.length));
}

function lastUses(text: string): string {
  return [...new Set(text.match(OTHER_STYLE)?.reverse())].reverse().join('');
}

import type { Screen } from './screen.ts';

/** Output counts as a flood at this many bytes in one interval, which is 50 times what a busy agent prints. */
const FLOOD_BYTES = 64 * 1024;
const INTERVAL_MS = 25;

/** A batch is about ten times the history, and can be emulated in full in about 30 ms. */
const BATCH_BYTES = 1024 * 1024;

/** After a batch that could not be shortened, output is shown as it comes for this long, to keep stalls rare. */
const RETRY_MS = 1000;

/** Anything that can outlast its line, except a style: every control but tab, backspace, line ends and erasing in a line. */
const LASTING = /[\x00-\x07\x0b\x0c\x0e-\x1a\x1c-\x1f]|\x1b(?!\[[\d;:]*[mK])|\xc2[\x80-\x9f]/;

const COLOR = String.raw`(?:3[0-79]|9[0-7]|38;5;\d+|38;2;\d+;\d+;\d+)m`;
const LAST_COLOR = new RegExp(String.raw`^[^]*(\x1b\[${COLOR})`);
const OTHER_STYLE = new RegExp(String.raw`\x1b\[(?!${COLOR})[\d;:]*m`, 'g');

/**
 * Gathers a flood of output into batches, and leaves out the plain lines that would scroll out of the history before
 * anyone could see them. The screen ends up exactly as if it had emulated them.
 */
export class Flood {
  readonly #screen: Screen;
  readonly #show: (output: Buffer) => void;
  #held: Buffer[] = [];
  #bytes = 0;
  #countedUntil = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(screen: Screen, show: (output: Buffer) => void) {
    this.#screen = screen;
    this.#show = show;
  }

  write(output: Buffer): void {
    this.#bytes += output.length;
    if (this.#timer) {
      this.#held.push(output);
      if (this.#bytes >= BATCH_BYTES) this.flush();
      return;
    }
    this.#show(output);
    const now = performance.now();
    if (now > this.#countedUntil) [this.#bytes, this.#countedUntil] = [0, now + INTERVAL_MS];
    else if (this.#bytes >= FLOOD_BYTES) this.#hold();
  }

  /** Shows all that is held. */
  flush(): void {
    if (!this.#timer) return;
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const batch = Buffer.concat(this.#held.splice(0));
    this.#bytes = 0;
    if (this.#showShortened(batch)) this.#hold();
    else if (batch.length > BATCH_BYTES / 2)
      [this.#bytes, this.#countedUntil] = [-Infinity, performance.now() + RETRY_MS];
  }

  #hold(): void {
    this.#bytes = 0;
    this.#timer = setTimeout(() => this.flush(), INTERVAL_MS);
  }

  /** Returns whether any lines were left out. */
  #showShortened(batch: Buffer): boolean {
    const text = batch.toString('latin1');
    // Cut only after a line end, where the cursor is in the first column and no character is half read.
    const start = text.indexOf('\r\n') + 2;
    const end = startOfLastLines(text, this.#screen.linesToForget);
    if (end <= start) {
      this.#show(batch);
      return false;
    }
    this.#show(batch.subarray(0, start));
    // The lines that are kept must be plain too, or they might not push the earlier ones out.
    const canSkip = this.#screen.isScrolling && !LASTING.test(text.slice(start, text.lastIndexOf('\n')));
    if (canSkip) this.#show(Buffer.from(stylesAfter(text.slice(start, end))));
    this.#show(batch.subarray(canSkip ? end : start));
    return canSkip;
  }
}

/** Where the last `count` complete lines start, or 0 if there are no more than that. */
function startOfLastLines(text: string, count: number): number {
  let at = text.length;
  for (let line = 0; line <= count && at > 0; line++) at = text.lastIndexOf('\r\n', at - 1);
  return at > 0 ? at + 2 : 0;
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

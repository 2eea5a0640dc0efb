import type { ColorDepth, Point } from '../protocol/panes.ts';
import { Grid, HOLE, SPILL } from './grid.ts';
import { restyle, type Style } from './style.ts';

/** Runs of at least this many blanks are erased with an escape sequence, which takes up to ten bytes. */
const ERASE_FROM = 10;

/** Moving the cursor takes four bytes, so a shorter run of unchanged cells is written again instead. */
const REWRITE_BELOW = 4;

/** Matches characters that are one column wide on every terminal. */
const ONE_COLUMN = /^[ -~\xa1-\xac\xae-\u02ff\u0370-\u0482\u2500-\u259f]$/;

/** Remembers what a rectangle of a terminal shows, and produces the output that updates only the changed cells. */
export class Painter {
  readonly #origin: Point;
  readonly #depth: ColorDepth;
  #shown = new Grid({ width: 0, height: 0 });
  #output = '';
  #pen: Style = { fg: 0, bg: 0 };
  /** The column of the terminal's cursor in the row being painted, or -1 where it is not known. */
  #column = -1;

  constructor(origin: Point, depth: ColorDepth) {
    this.#origin = origin;
    this.#depth = depth;
  }

  /** Returns the output that updates `rows`, or '' if nothing changed. It starts and ends in the default style. */
  paint(grid: Grid, rows = grid.rows()): string {
    if (grid.width !== this.#shown.width || grid.height !== this.#shown.height) this.#shown = new Grid(grid, HOLE);
    this.#output = '';
    for (const y of rows) this.#paintRow(grid, y);
    this.#restyle(0, 0);
    return this.#output;
  }

  #paintRow(grid: Grid, y: number): void {
    const shown = this.#shown;
    const start = y * grid.width;
    const end = start + grid.width;
    this.#column = -1;
    for (let index = start; index < end; index++) {
      const text = grid.text[index];
      const same =
        text === shown.text[index] && grid.fg[index] === shown.fg[index] && grid.bg[index] === shown.bg[index];
      if (same && (grid.text[index + 1] === SPILL) === (shown.text[index + 1] === SPILL)) continue;
      const last = index + (text === HOLE ? 1 : this.#paintFrom(grid, index, y)) - 1;
      for (let at = index; at <= last; at++) shown.set(at, grid.text[at] ?? ' ', grid.fg[at] ?? 0, grid.bg[at] ?? 0);
      index = last;
    }
  }

  /** Paints a character or a run of blanks, and returns how many cells that covered. */
  #paintFrom(grid: Grid, index: number, y: number): number {
    const x = index - y * grid.width;
    const text = grid.text[index] || ' ';
    this.#moveTo(grid, x, y);
    this.#restyle(grid.fg[index] ?? 0, grid.bg[index] ?? 0);
    const blanks = countBlanks(grid, index, (y + 1) * grid.width);
    if (blanks >= ERASE_FROM) {
      this.#output += `\x1b[${blanks}X`;
      return blanks;
    }
    const wide = grid.text[index + 1] === SPILL;
    // Terminals disagree on widths, so erase both cells before a wide character, and reposition the cursor after it.
    this.#output += wide ? `\x1b[2X${text}` : text;
    this.#column = !wide && ((text.length === 1 && text <= '~') || ONE_COLUMN.test(text)) ? x + 1 : -1;
    return wide ? 2 : 1;
  }

  #moveTo(grid: Grid, x: number, y: number): void {
    const gap = x - this.#column;
    if (this.#column === -1) this.#output += cursorTo({ x: this.#origin.x + x, y: this.#origin.y + y });
    else if (gap > 0)
      this.#output += (gap < REWRITE_BELOW && this.#rewrite(grid, y * grid.width + x - gap, gap)) || `\x1b[${gap}C`;
    this.#column = x;
  }

  /** The text of `length` cells, or null if writing them would need a change of style. */
  #rewrite(grid: Grid, from: number, length: number): string | null {
    let output = '';
    for (let index = from; index < from + length; index++) {
      const text = grid.text[index] ?? HOLE;
      if (!ONE_COLUMN.test(text) || grid.fg[index] !== this.#pen.fg || grid.bg[index] !== this.#pen.bg) return null;
      output += text;
    }
    return output;
  }

  #restyle(fg: number, bg: number): void {
    if (fg === this.#pen.fg && bg === this.#pen.bg) return;
    this.#output += restyle(this.#pen, { fg, bg }, this.#depth);
    this.#pen = { fg, bg };
  }
}

export function cursorTo({ x, y }: Point): string {
  return `\x1b[${y + 1};${x + 1}H`;
}

function countBlanks(grid: Grid, from: number, end: number): number {
  let index = from;
  while (index < end && grid.text[index] === ' ' && grid.fg[index] === 0 && grid.bg[index] === 0) index++;
  return index - from;
}

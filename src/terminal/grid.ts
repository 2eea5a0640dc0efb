import type { Point, Rect, Size } from '../protocol/panes.ts';
import { clusters, isOneColumnEach, widthOf } from './glyphs.ts';
import type { Style } from './style.ts';

/** The text of the cell that holds the right half of a wide character. */
export const SPILL = '';

/** Marks a cell to leave unpainted, because something else, such as an agent's pane, is there. */
export const HOLE = '\0';

/** A rectangle of cells, row by row. `fg` and `bg` are packed as style.ts describes. */
export class Grid {
  readonly width: number;
  readonly height: number;
  readonly text: string[];
  readonly fg: Int32Array;
  readonly bg: Int32Array;

  constructor({ width, height }: Size, fill = ' ') {
    this.width = width;
    this.height = height;
    this.text = new Array<string>(width * height).fill(fill);
    this.fg = new Int32Array(width * height);
    this.bg = new Int32Array(width * height);
  }

  rows(): number[] {
    const rows: number[] = [];
    for (let y = 0; y < this.height; y++) rows.push(y);
    return rows;
  }

  set(index: number, text: string, fg: number, bg: number): void {
    this.text[index] = text;
    this.fg[index] = fg;
    this.bg[index] = bg;
  }

  /** Writes as much of `text` as fits, and returns the column after it. */
  write({ x, y }: Point, text: string, { fg, bg }: Style): number {
    const narrow = isOneColumnEach(text);
    for (const cluster of narrow ? text : clusters(text)) {
      const width = narrow ? 1 : widthOf(cluster);
      if (x + width > this.width) break;
      for (let part = 0; part < width; part++)
        this.set(y * this.width + x++, part === 0 ? cluster : part === 1 ? SPILL : ' ', fg, bg);
    }
    return x;
  }

  /** Copies `source` onto this grid with its top left corner at `at`, which may be outside the grid. */
  draw(source: Grid, at: Point): void {
    this.#overwrite({ ...at, width: source.width, height: source.height }, (start, end, x, y) => {
      const from = (y - at.y) * source.width + x - at.x;
      const to = from + end - start;
      for (let index = start; index < end; index++) this.text[index] = source.text[from + index - start] ?? ' ';
      this.fg.set(source.fg.subarray(from, to), start);
      this.bg.set(source.bg.subarray(from, to), start);
      if (source.text[to] === SPILL) this.text[end - 1] = ' ';
    });
  }

  punch(rect: Rect): void {
    this.#overwrite(rect, (start, end) => this.text.fill(HOLE, start, end));
  }

  /** Calls `write` for each row of `rect` within the grid, and blanks wide characters that its edges cut in half. */
  #overwrite(rect: Rect, write: (start: number, end: number, x: number, y: number) => void): void {
    const left = Math.max(rect.x, 0);
    const right = Math.min(rect.x + rect.width, this.width);
    if (left >= right) return;
    for (let y = Math.max(rect.y, 0); y < Math.min(rect.y + rect.height, this.height); y++) {
      const start = y * this.width + left;
      const end = y * this.width + right;
      if (this.text[start] === SPILL) this.text[start - 1] = ' ';
      if (this.text[end] === SPILL) this.text[end] = ' ';
      write(start, end, left, y);
    }
  }
}

export function contains(rect: Rect, { x, y }: Point): boolean {
  return x >= rect.x && x < rect.x + rect.width && y >= rect.y && y < rect.y + rect.height;
}

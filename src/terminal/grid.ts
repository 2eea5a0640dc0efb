import type { Point, Rect, Size } from '../protocol/panes.ts';

/** The right half of a wide character. */
export const SPILL = '';

/** A cell that someone else paints. */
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

  /** Lays `source` over this grid with its corner at `at`, which may lie outside. */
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

  /** Leaves a rectangle to another painter. */
  punch(rect: Rect): void {
    this.#overwrite(rect, (start, end) => this.text.fill(HOLE, start, end));
  }

  /** Calls `write` for each row of `rect` that is inside, and blanks the wide characters that its edges cut. */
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

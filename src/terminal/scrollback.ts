import type { Point, Position, Size } from '../protocol/panes.ts';
import { Grid, SPILL } from './grid.ts';
import type { Screen } from './screen.ts';
import { readCells } from './screen.ts';
import { INVERSE, UNDERLINE } from './style.ts';

/** A frozen copy of a screen and its history, for scrolling, searching and selecting while the child keeps running. */
export class Scrollback {
  readonly #cells: Grid;
  readonly #wrapped: boolean[];
  readonly #height: number;
  #top: number;
  /** The index of the cursor's cell. The selection runs from `#anchor` to here. */
  #cursor: number;
  #anchor: number | null = null;
  #wholeLines = true;
  #match = 0;

  constructor(screen: Screen, top: number, height: number) {
    const buffer = screen.terminal.buffer.active;
    const { width } = screen.size;
    this.#cells = new Grid({ width, height: buffer.length });
    readCells(buffer, width, 0, this.#cells);
    this.#wrapped = Array.from({ length: buffer.length }, (_, y) => buffer.getLine(y)?.isWrapped ?? false);
    this.#height = height;
    this.#top = top;
    this.#cursor = (buffer.baseY + buffer.cursorY) * width;
  }

  get position(): Position {
    return { line: this.#line + 1, lines: this.#cells.height };
  }

  get atBottom(): boolean {
    return this.#top >= this.#lastTop;
  }

  get cursor(): Point {
    return { x: this.#cursor % this.#cells.width, y: this.#line - this.#top };
  }

  /** Moves the cursor. A move of more than one line also scrolls the window. */
  move(lines: number): void {
    const line = clamp(this.#line + lines, this.#cells.height - 1);
    if (Math.abs(lines) > 1) this.#top = clamp(this.#top + lines, this.#lastTop);
    this.#goTo(line * this.#cells.width);
  }

  mark(): void {
    this.#anchor = this.#anchor === null ? this.#cursor : null;
    this.#wholeLines = true;
  }

  /** Selects between two points of the window. Dragging past an edge scrolls. */
  drag(from: Point, to: Point): void {
    const { width, height } = this.#cells;
    const index = ({ x, y }: Point): number => clamp(this.#top + y, height - 1) * width + clamp(x, width - 1);
    if (this.#wholeLines || this.#anchor === null) this.#anchor = index(from);
    this.#wholeLines = false;
    this.#goTo(index(to));
  }

  /** Goes to the next match, wrapping around at the ends. An all-lowercase search ignores case. */
  search(text: string, backward: boolean): boolean {
    const fold = (cell: string): string => (text === text.toLowerCase() ? cell.toLowerCase() : cell);
    const cells = this.#cells.text.map(fold);
    const owners = cells.flatMap((cell, index) => new Array<number>(cell.length).fill(index));
    const all = cells.join('');
    const here = owners.findIndex((index) => index >= this.#cursor);
    let found = backward ? (here > 0 ? all.lastIndexOf(text, here - 1) : -1) : all.indexOf(text, here + 1);
    if (found === -1) found = backward ? all.lastIndexOf(text) : all.indexOf(text);
    const start = owners[found];
    if (start === undefined) return false;
    const line = Math.floor(start / this.#cells.width);
    if (line < this.#top || line >= this.#top + this.#height)
      this.#top = clamp(line - (this.#height >> 1), this.#lastTop);
    this.#goTo(start);
    this.#match = (owners[found + text.length] ?? cells.length) - start;
    return true;
  }

  /** The selected text, or else the cursor's line. Soft-wrapped lines are joined. */
  selectedText(): string {
    const { width, text } = this.#cells;
    const [start, end] = this.#selection();
    let selected = '';
    for (let y = Math.floor(start / width); y * width < end; y++) {
      const line = text.slice(Math.max(start, y * width), Math.min(end, (y + 1) * width)).join('');
      selected += this.#wrapped[y + 1] ? line : `${line.trimEnd()}\n`;
    }
    return selected.trimEnd();
  }

  window(size: Size): Grid {
    const grid = new Grid(size);
    grid.draw(this.#cells, { x: 0, y: -this.#top });
    const highlight = (start: number, end: number, style: number): void => {
      const { width } = this.#cells;
      for (
        let index = Math.max(start, this.#top * width);
        index < Math.min(end, (this.#top + size.height) * width);
        index++
      ) {
        const at = (Math.floor(index / width) - this.#top) * size.width + (index % width);
        if (index % width < size.width) grid.fg[at] = (grid.fg[at] ?? 0) ^ style;
      }
    };
    if (this.#anchor !== null) highlight(...this.#selection(), INVERSE);
    highlight(this.#cursor, this.#cursor + this.#match, INVERSE | UNDERLINE);
    return grid;
  }

  get #line(): number {
    return Math.floor(this.#cursor / this.#cells.width);
  }

  get #lastTop(): number {
    return Math.max(0, this.#cells.height - this.#height);
  }

  #goTo(index: number): void {
    this.#cursor = index;
    this.#match = 0;
    this.#top = Math.min(Math.max(this.#top, this.#line - this.#height + 1), this.#line);
  }

  #selection(): [number, number] {
    const { width, text } = this.#cells;
    const first = Math.min(this.#anchor ?? this.#cursor, this.#cursor);
    const last = Math.max(this.#anchor ?? this.#cursor, this.#cursor);
    if (this.#wholeLines) return [first - (first % width), last - (last % width) + width];
    return [text[first] === SPILL ? first - 1 : first, last + 1];
  }
}

function clamp(value: number, highest: number): number {
  return Math.max(0, Math.min(value, highest));
}

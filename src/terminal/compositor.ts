import type { ColorDepth, Point, Rect, Size } from '../protocol/panes.ts';
import { Grid } from './grid.ts';
import { cursorTo, Painter } from './painter.ts';

/** From the bottom up. A layer without cells is a slot: the supervisor paints there. */
export type Layer = { rect: Rect; cells: Grid | null };

const BEGIN = '\x1b[?2026h';
const END = '\x1b[?2026l';
const HIDE_CURSOR = '\x1b[?25l';
const SHOW_CURSOR = '\x1b[?25h';
const OWN_CURSOR_SHAPE = '\x1b[0 q';

/** Output this short is drawn in one go by any terminal, so an echo goes out bare. */
export const ATOMIC_LENGTH = 128;

/** The only writer to the screen, but for a direct echo. It layers the chrome, and passes on the supervisor's painting of the slots. */
export class Compositor {
  readonly #write: (output: string) => void;
  readonly #depth: ColorDepth;
  #painter: Painter;
  #paneCursor = '';
  #chromeCursor = '';
  #cursor = '';

  constructor(write: (output: string) => void, depth: ColorDepth) {
    this.#write = write;
    this.#depth = depth;
    this.#painter = new Painter({ x: 0, y: 0 }, depth);
  }

  /** Paints what differs from the last call. `caret` is where the chrome wants the cursor. */
  drawChrome(size: Size, layers: Layer[], caret: Point | null): void {
    const grid = new Grid(size);
    for (const { rect, cells } of layers) {
      if (cells) grid.draw(cells, rect);
      else grid.punch(rect);
    }
    this.#chromeCursor = caret ? cursorTo(caret) + OWN_CURSOR_SHAPE : '';
    this.#flush(this.#painter.paint(grid));
  }

  drawPanes(paint: string, cursor: string): void {
    this.#paneCursor = cursor;
    this.#flush(paint);
  }

  /** The slots have changed, and the cursor's place with them. */
  dropPaneCursor(): void {
    this.#paneCursor = '';
  }

  /** Something else has touched the screen, so the next chrome is painted whole. */
  forget(): void {
    this.#painter = new Painter({ x: 0, y: 0 }, this.#depth);
    this.#cursor = '';
    this.#write(HIDE_CURSOR);
  }

  #flush(paint: string): void {
    const cursor = this.#chromeCursor || this.#paneCursor;
    if (!paint && cursor === this.#cursor) return;
    const atomic = paint.length <= ATOMIC_LENGTH;
    const hide = this.#cursor !== '' && (!cursor || !atomic);
    const show = cursor !== '' && (!this.#cursor || hide);
    const output = (hide ? HIDE_CURSOR : '') + paint + cursor + (show ? SHOW_CURSOR : '');
    this.#cursor = cursor;
    this.#write(atomic ? output : BEGIN + output + END);
  }
}

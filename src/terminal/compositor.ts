import type { ColorDepth, Point, Rect, Size } from '../protocol/panes.ts';
import { Grid } from './grid.ts';
import { cursorTo, Painter } from './painter.ts';

/** A screen layer. Layers are listed bottom first. `cells` is null where the supervisor paints an agent's terminal. */
export type Layer = { rect: Rect; cells: Grid | null };

const BEGIN = '\x1b[?2026h';
const END = '\x1b[?2026l';
const HIDE_CURSOR = '\x1b[?25l';
const SHOW_CURSOR = '\x1b[?25h';
const OWN_CURSOR_SHAPE = '\x1b[0 q';

/** Output up to this length is drawn in one step, so it needs no synchronized-update (anti-flicker) sequences. */
export const ATOMIC_LENGTH = 128;

/**
 * Combines the dashboard with the agents' panes and writes the result to the terminal. All drawing goes
 * through this class, except when the supervisor echoes typed text directly.
 */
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

  /** Paints what changed since the last call. `caret` is the cursor's position in a dialog, if any. */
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

  /** Forgets where the cursor was in an agent's pane. Call this after the panes have moved. */
  dropPaneCursor(): void {
    this.#paneCursor = '';
  }

  /** Makes the next draw repaint everything, after something else has written to the screen. */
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

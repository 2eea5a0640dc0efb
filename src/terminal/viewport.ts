import type { Browse, Mouse, PaneReply, Point, Scene, Slot } from '../protocol/panes.ts';
import { readCells } from './cells.ts';
import { contains, Grid } from './grid.ts';
import { isClick, isDrag, wheelLines } from './mouse.ts';
import { cursorTo, Painter } from './painter.ts';
import type { Screen } from './screen.ts';
import { Scrollback } from './scrollback.ts';

/** One client's window on one screen: live, or frozen in its scrollback. */
export class Viewport {
  readonly screen: Screen;
  readonly #reply: (reply: PaneReply) => void;
  #slot: Slot;
  #scene: Scene;
  #grid: Grid;
  #painter: Painter;
  /** The live screen as it was last painted, and how many of its rows lay above the slot. */
  #painted: { revision: number; above: number } | null = null;
  #scrollback: Scrollback | null = null;
  #pressedAt: Point | null = null;
  #dragged = false;

  constructor(screen: Screen, slot: Slot, scene: Scene, reply: (reply: PaneReply) => void) {
    this.screen = screen;
    this.#reply = reply;
    this.#slot = slot;
    this.#scene = scene;
    this.#grid = new Grid(slot.rect);
    this.#painter = new Painter(slot.rect, scene.depth);
  }

  get slot(): Slot {
    return this.#slot;
  }

  get frozen(): boolean {
    return this.#scrollback !== null;
  }

  /** The client drops frames of an earlier scene, so the next paint is whole. */
  place(slot: Slot, scene: Scene): void {
    if (slot.rect.width !== this.#grid.width || slot.rect.height !== this.#grid.height) this.browse({ type: 'leave' });
    this.#slot = slot;
    this.#scene = scene;
    this.#grid = new Grid(slot.rect);
    this.#painter = new Painter(slot.rect, scene.depth);
    this.#painted = null;
  }

  paint(): string {
    const { rect } = this.#slot;
    const { cover } = this.#scene;
    if (this.#scrollback) {
      this.#grid = this.#scrollback.window(rect);
      this.#painted = null;
    }
    const rows = this.#scrollback ? this.#grid.rows() : this.#readChangedRows();
    if (cover) this.#grid.punch({ ...cover, x: cover.x - rect.x, y: cover.y - rect.y });
    return this.#painter.paint(this.#grid, rows);
  }

  /** What puts the terminal's cursor where the child has it. Empty where it is hidden. */
  cursor(): string {
    const { rect, keyboard } = this.#slot;
    if (!this.#scrollback && !(keyboard && this.screen.cursorVisible)) return '';
    const { cursorX, cursorY, baseY } = this.screen.terminal.buffer.active;
    const live = { x: Math.min(cursorX, this.screen.size.width - 1), y: baseY + cursorY - this.#top() };
    const { x, y } = this.#scrollback?.cursor ?? live;
    const at = { x: rect.x + x, y: rect.y + y };
    return contains(rect, at) ? `${cursorTo(at)}\x1b[${this.screen.cursorShape} q` : '';
  }

  /** From the client's coordinates to the child's. */
  toScreen(mouse: Mouse): Mouse {
    const { x, y } = this.#toWindow(mouse);
    return { ...mouse, x, y: y + this.#top() - this.screen.terminal.buffer.active.baseY };
  }

  browse(step: Browse): void {
    if (step.type === 'leave' && !this.#scrollback) return;
    const scrollback = this.#freeze();
    if (step.type === 'move') scrollback.move(step.lines);
    if (step.type === 'mark') scrollback.mark();
    if (step.type === 'search' && !scrollback.search(step.text, step.backward)) {
      this.#reply({ type: 'notice', text: `No match for ${step.text}` });
    }
    if (step.type === 'copy') this.#reply({ type: 'copy', text: scrollback.selectedText() });
    if (step.type === 'copy' || step.type === 'leave') this.#scrollback = null;
    this.#reply({ type: 'position', agent: this.#slot.agent, position: this.#scrollback?.position ?? null });
  }

  /** The mouse, where the child does not take it: the wheel scrolls, and a drag selects and copies. */
  point(mouse: Mouse): void {
    const lines = wheelLines(mouse);
    if (lines !== 0) {
      this.browse(lines > 0 && (this.#scrollback?.atBottom ?? true) ? { type: 'leave' } : { type: 'move', lines });
    } else if (isClick(mouse)) {
      this.#pressedAt = this.#toWindow(mouse);
    } else if (isDrag(mouse) && this.#pressedAt) {
      this.#dragged = true;
      this.#freeze().drag(this.#pressedAt, this.#toWindow(mouse));
    } else if (mouse.released) {
      if (this.#dragged) this.browse({ type: 'copy' });
      this.#pressedAt = null;
      this.#dragged = false;
    }
  }

  /** An echo changes one row, and reading the others would be most of its cost. */
  #readChangedRows(): number[] {
    const { screen } = this;
    const buffer = screen.terminal.buffer.active;
    const top = this.#top();
    const above = top - buffer.baseY;
    const last = this.#painted;
    const rows = this.#grid
      .rows()
      .filter((y) => last?.above !== above || screen.changedSince(last.revision, above + y));
    readCells(buffer, screen.terminal.cols, top, this.#grid, rows);
    this.#painted = { revision: screen.revision, above };
    return rows;
  }

  #freeze(): Scrollback {
    this.#scrollback ??= new Scrollback(this.screen, this.#top(), this.#slot.rect.height);
    return this.#scrollback;
  }

  #toWindow({ x, y }: Point): Point {
    return { x: x - this.#slot.rect.x, y: y - this.#slot.rect.y };
  }

  /** The first line shown. Of a screen taller than the slot, the part around the cursor. */
  #top(): number {
    const { baseY, cursorY } = this.screen.terminal.buffer.active;
    const { height } = this.#slot.rect;
    const below = height >> 2;
    return baseY + Math.max(0, Math.min(cursorY + 1 + below, this.screen.size.height) - height);
  }
}

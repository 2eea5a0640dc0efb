import type { Browse, Mouse, PaneReply, PaneSlot, Point, Scene, TerminalInput } from '../protocol/panes.ts';
import { isClick, isDrag, wheelLines } from './decoder.ts';
import { contains, Grid } from './grid.ts';
import { cursorTo, Painter } from './painter.ts';
import { readCells, type Screen } from './screen.ts';
import { Scrollback } from './scrollback.ts';

/** What one client sees of an agent's terminal: the live screen, or a frozen copy to scroll. */
export class Viewport {
  readonly screen: Screen;
  readonly #reply: (reply: PaneReply) => void;
  #slot: PaneSlot;
  #scene: Scene;
  #grid: Grid;
  #painter: Painter;
  /** The screen's revision at the last paint, and how many of its rows were above the visible area. */
  #painted: { revision: number; above: number } | null = null;
  #scrollback: Scrollback | null = null;
  #pressedAt: Point | null = null;
  #dragged = false;

  constructor(screen: Screen, slot: PaneSlot, scene: Scene, reply: (reply: PaneReply) => void) {
    this.screen = screen;
    this.#reply = reply;
    this.#slot = slot;
    this.#scene = scene;
    this.#grid = new Grid(slot.rect);
    this.#painter = new Painter(slot.rect, scene.depth);
  }

  get slot(): PaneSlot {
    return this.#slot;
  }

  get frozen(): boolean {
    return this.#scrollback !== null;
  }

  /** Moves the view. The next paint redraws everything, since the client discards output for the old layout. */
  place(slot: PaneSlot, scene: Scene): void {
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

  /** The escape sequence that places the child's cursor on the client's terminal, or '' if the cursor is hidden. */
  cursor(): string {
    const { rect, keyboard } = this.#slot;
    if (!this.#scrollback && !(keyboard && this.screen.cursorVisible)) return '';
    const { cursorX, cursorY, baseY } = this.screen.terminal.buffer.active;
    const live = { x: Math.min(cursorX, this.screen.size.width - 1), y: baseY + cursorY - this.#top() };
    const { x, y } = this.#scrollback?.cursor ?? live;
    const at = { x: rect.x + x, y: rect.y + y };
    return contains(rect, at) ? `${cursorTo(at)}\x1b[${this.screen.cursorShape} q` : '';
  }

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

  /** Handles a mouse event that is not sent to the child process: the wheel scrolls, and a drag selects and copies. */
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

  /** Reads only the changed rows, since reading all rows would be most of the cost of echoing a key. */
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

  /** The first visible line. If the screen is taller than the view, the part around the cursor is shown. */
  #top(): number {
    const { baseY, cursorY } = this.screen.terminal.buffer.active;
    const { height } = this.#slot.rect;
    const below = height >> 2;
    return baseY + Math.max(0, Math.min(cursorY + 1 + below, this.screen.size.height) - height);
  }
}

/** The largest coordinate in the legacy mouse encoding, which adds 33 and must fit in a byte. */
const LAST_BYTE_COORDINATE = 222;
const RELEASE = 3;

/** Encodes the operator's input for a child process, according to the terminal modes that the child has set. */
export function encodeInput(input: TerminalInput, screen: Screen): string | Buffer {
  const { modes } = screen.terminal;
  if (input.type === 'mouse') return encodeMouse(input, screen);
  if (input.type === 'key') {
    return modes.applicationCursorKeysMode ? input.bytes.replace(/^\x1b\[([A-DHF])$/, '\x1bO$1') : input.bytes;
  }
  // Remove escapes, which could end the paste early and make the rest run as keys.
  const text = input.text.replaceAll('\x1b', '').replace(/\r?\n/g, '\r');
  return modes.bracketedPasteMode ? `\x1b[200~${text}\x1b[201~` : text;
}

/** Whether to send a mouse event to the child. A full-screen program has no scrollback, so it always gets the wheel. */
export function takesMouse(mouse: Mouse, screen: Screen): boolean {
  const { modes, buffer } = screen.terminal;
  return modes.mouseTrackingMode !== 'none' || (wheelLines(mouse) !== 0 && buffer.active.type === 'alternate');
}

function encodeMouse(mouse: Mouse, screen: Screen): string | Buffer {
  const mode = screen.terminal.modes.mouseTrackingMode;
  if (mode === 'none') {
    const lines = wheelLines(mouse);
    const arrow = encodeInput({ type: 'key', name: '', bytes: lines < 0 ? '\x1b[A' : '\x1b[B' }, screen);
    return String(arrow).repeat(Math.abs(lines));
  }
  if (isDrag(mouse) && mode !== 'drag' && mode !== 'any') return '';
  if (mouse.released && mode === 'x10') return '';
  const x = Math.min(Math.max(mouse.x, 0), screen.size.width - 1);
  const y = Math.min(Math.max(mouse.y, 0), screen.size.height - 1);
  if (screen.sgrMouse) return `\x1b[<${mouse.button};${x + 1};${y + 1}${mouse.released ? 'm' : 'M'}`;
  if (Math.max(x, y) > LAST_BYTE_COORDINATE) return '';
  return Buffer.from([0x1b, 0x5b, 0x4d, 32 + (mouse.released ? mouse.button | RELEASE : mouse.button), 33 + x, 33 + y]);
}

import { EventEmitter } from 'node:events';
import { isDeepStrictEqual } from 'node:util';
import { type Instance, render } from 'ink';
import Spinner from 'ink-spinner';
import { Component, type ReactElement, type ReactNode } from 'react';
import type { Point, Rect, Scene, Size } from '../protocol/panes.ts';
import type { Compositor, Layer } from '../terminal/compositor.ts';
import { Grid } from '../terminal/grid.ts';
import { applyCodes, SGR } from '../terminal/style.ts';
import { dialogShape } from './content/dialogs.ts';
import { SPINNER } from './content/documents.ts';
import { inside, layoutOf } from './layout.ts';
import { placePanes } from './panes.tsx';
import { drawReview } from './review/screen.ts';
import type { Store } from './store.ts';

type Slots = Pick<Scene, 'slots' | 'cover' | 'home'>;

/** Renders the dashboard from the store: mounts an Ink root for each pane, and reports where agents' terminals go. */
export class Chrome {
  readonly #store: Store;
  readonly #compositor: Compositor;
  readonly #onSlots: (slots: Slots) => void;
  readonly #unsubscribe: () => void;
  #panes = new Map<string, { rect: Rect; buffer: InkBuffer }>();
  #slots: Slots | null = null;
  #caret: Point | null = null;
  #review: Layer[] = [];
  #spinner: InkBuffer | null = null;
  /** The indexes of the spinner's cells, cached for each rendering of the Team pane. */
  readonly #spinning = new WeakMap<object, number[]>();
  #pending: NodeJS.Immediate | null = null;
  #arranged = false;
  #closed = false;

  constructor(store: Store, compositor: Compositor, onSlots: (slots: Slots) => void) {
    this.#store = store;
    this.#compositor = compositor;
    this.#onSlots = onSlots;
    this.#unsubscribe = store.subscribe(() => this.#invalidate());
    this.#invalidate();
  }

  /** Tells the supervisor where agents' terminals are drawn. Call before sending them keys. */
  reportSlots(): void {
    if (this.#arranged) return;
    const state = this.#store.getState();
    const { tiles, stage } = layoutOf(state);
    const cover = dialogShape(state)?.rect ?? null;
    const { width, height } = inside(stage);
    const slots = tiles
      .filter(({ live, rect }) => live && rect.width > 2 && rect.height > 2)
      .map(({ member, rect, selected }) => ({
        agent: member.id,
        rect: inside(rect),
        keyboard: selected && state.typing,
      }));
    const next = { slots, cover: slots.length > 0 ? cover : null, home: { width, height } };
    if (isDeepStrictEqual(next, this.#slots)) return;
    this.#slots = next;
    this.#compositor.dropPaneCursor();
    this.#onSlots(next);
  }

  repaint(): void {
    this.#compositor.forget();
    this.#slots = null;
    this.#invalidate();
  }

  close(): void {
    this.#closed = true;
    this.#unsubscribe();
    if (this.#pending) clearImmediate(this.#pending);
    for (const { buffer } of this.#panes.values()) buffer.close();
    this.#spinner?.close();
  }

  #invalidate(): void {
    this.#arranged = false;
    this.#schedule();
  }

  #schedule(): void {
    if (this.#closed) return;
    this.#pending ??= setImmediate(() => {
      if (!this.#arranged) this.#arrange();
      this.#draw();
      this.#pending = null;
    });
  }

  #arrange(): void {
    this.reportSlots();
    this.#arranged = true;
    const dialog = dialogShape(this.#store.getState());
    this.#caret = dialog?.caret ?? null;
    const state = this.#store.getState();
    this.#review = state.review ? [{ rect: layoutOf(state).body, cells: drawReview(state, state.review) }] : [];
    const previous = this.#panes;
    this.#panes = new Map();
    for (const { key, rect, element } of placePanes(this.#store, dialog?.rect ?? null)) {
      const old = previous.get(key);
      const kept = old?.rect.width === rect.width && old.rect.height === rect.height && previous.delete(key);
      this.#panes.set(key, { rect, buffer: kept ? old.buffer : new InkBuffer(element, rect, () => this.#schedule()) });
    }
    for (const { buffer } of previous.values()) buffer.close();
  }

  #draw(): void {
    this.#spin();
    const layers: Layer[] = [...this.#panes.values()].map(({ rect, buffer }) => ({ rect, cells: buffer.cells }));
    const holes = this.#slots?.slots.map(({ rect }) => ({ rect, cells: null })) ?? [];
    layers.splice(this.#panes.has('dialog') ? -1 : layers.length, 0, ...holes, ...this.#review);
    this.#compositor.drawChrome(this.#store.getState().size, layers, this.#caret);
  }

  /** Animates one spinner and copies it to each working agent's row. Stops when no agent is working. */
  #spin(): void {
    const cells = this.#panes.get('team')?.buffer.cells;
    const places = cells
      ? (this.#spinning.get(cells) ?? cells.text.flatMap((text, index) => (text === SPINNER ? [index] : [])))
      : [];
    if (cells) this.#spinning.set(cells, places);
    if (!cells || places.length === 0 || !this.#store.getState().connected) {
      this.#spinner?.close();
      this.#spinner = null;
      return;
    }
    this.#spinner ??= new InkBuffer(<Spinner />, { width: 1, height: 1 }, () => this.#schedule());
    for (const index of places) cells.text[index] = this.#spinner.text;
  }
}

/** Runs Ink against an in-memory grid. On the real terminal, Ink would clear a full-height screen at every frame. */
class InkBuffer {
  readonly #instance: Instance;
  readonly #size: Size;
  #text = '';
  #cells: Grid | null = null;

  constructor(element: ReactElement, size: Size, onDraw: () => void) {
    this.#size = size;
    const write = (text: string, done?: () => void): void => {
      done?.();
      if (text === this.#text) return;
      this.#text = text;
      this.#cells = null;
      onDraw();
    };
    const stream = Object.assign(new EventEmitter(), { columns: size.width, rows: size.height, write });
    this.#instance = render(<Crash>{element}</Crash>, {
      // Minimal fake streams are enough: here Ink only writes whole frames and reads no keys.
      stdout: stream as unknown as NodeJS.WriteStream,
      stdin: new EventEmitter() as NodeJS.ReadStream,
      debug: true,
      patchConsole: false,
      exitOnCtrlC: false,
      isScreenReaderEnabled: false,
    });
  }

  get text(): string {
    return this.#text;
  }

  get cells(): Grid {
    if (this.#cells) return this.#cells;
    this.#cells = new Grid(this.#size);
    let style = { fg: 0, bg: 0 };
    for (const [y, line] of this.#text.split('\n', this.#size.height).entries()) {
      let x = 0;
      for (const [position, part] of line.split(SGR).entries()) {
        if (position % 2 === 1) style = applyCodes(style, part);
        else x = this.#cells.write({ x, y }, part, style);
      }
    }
    return this.#cells;
  }

  close(): void {
    this.#instance.unmount();
    this.#instance.cleanup();
  }
}

/** An error boundary that rethrows. By default Ink would draw a component's error into the buffer and continue. */
class Crash extends Component<{ children: ReactNode }, { failed: boolean }> {
  override state = { failed: false };

  static getDerivedStateFromError(): { failed: boolean } {
    return { failed: true };
  }

  override componentDidCatch(error: Error): void {
    queueMicrotask(() => {
      throw error;
    });
  }

  override render(): ReactNode {
    return this.state.failed ? null : this.props.children;
  }
}

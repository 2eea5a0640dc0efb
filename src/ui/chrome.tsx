import { isDeepStrictEqual } from 'node:util';
import Spinner from 'ink-spinner';
import type { Point, Rect, Scene } from '../protocol/panes.ts';
import type { Compositor, Layer } from '../terminal/compositor.ts';
import { dialogShape } from './content/dialogs.ts';
import { SPINNER } from './content/format.ts';
import { InkBuffer } from './ink-buffer.tsx';
import { inside, layoutOf } from './layout.ts';
import { placePanes } from './root.tsx';
import type { Store } from './store.ts';

type Slots = Pick<Scene, 'slots' | 'cover' | 'home'>;

/** Keeps the screen in step with the store: mounts each pane's Ink root, and says where the terminals belong. */
export class Chrome {
  readonly #store: Store;
  readonly #compositor: Compositor;
  readonly #onSlots: (slots: Slots) => void;
  readonly #unsubscribe: () => void;
  #panes = new Map<string, { rect: Rect; buffer: InkBuffer }>();
  #slots: Slots | null = null;
  #caret: Point | null = null;
  #spinner: InkBuffer | null = null;
  /** The cells that show the spinner, for each version of the Team pane. */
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

  /** Reports the slots now if they have changed. Keys for a pane must not reach the supervisor ahead of its slot. */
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

  /** Paints everything again, the terminals too. */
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
    layers.splice(this.#panes.has('dialog') ? -1 : layers.length, 0, ...holes);
    this.#compositor.drawChrome(this.#store.getState().size, layers, this.#caret);
  }

  /** One spinner of one cell serves every agent, and runs only while one of them works. */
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

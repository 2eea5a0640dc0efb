import type { Scene, Size } from '../protocol/panes.ts';
import { Listeners } from './listeners.ts';
import { Pane, type Source } from './pane.ts';

/** A pane's size while no dashboard is open: large enough for `peek` to show a program's dialogs in full. */
const UNSEEN: Size = { width: 120, height: 36 };

/** The minimum size of a pane, below which programs garble their output. A smaller area shows only part of the pane. */
const SMALLEST: Size = { width: 30, height: 6 };

/** The team's panes by agent name, and the size of each. An exited pane keeps its screen until it is replaced or removed. */
export class Panes {
  readonly changed = new Listeners();
  /** Error messages for every client to show. */
  readonly notices = new Listeners<string>();
  readonly #panes = new Map<string, Pane>();
  readonly #scenes = new Map<object, Scene>();
  readonly #typists = new WeakMap<Pane, object>();

  start(name: string, program: Source): Pane {
    const homes = [...this.#scenes.values()].map((scene) => scene.home);
    const size = largest(this.#slotSizes(name)) ?? largest(homes) ?? UNSEEN;
    const pane = new Pane(program, size, () => [...this.#scenes.values()].at(-1)?.theme ?? {});
    this.#panes.set(name, pane);
    this.changed.tell();
    return pane;
  }

  get(name: string): Pane | undefined {
    return this.#panes.get(name);
  }

  remove(name: string): void {
    if (this.#panes.delete(name)) this.changed.tell();
  }

  names(): string[] {
    return [...this.#panes.keys()];
  }

  /** Records a client's layout, or null if the client has gone, and resizes the panes to match. */
  show(client: object, scene: Scene | null): void {
    if (scene) this.#scenes.set(client, scene);
    else this.#scenes.delete(client);
    for (const [name, pane] of this.#panes) this.#fit(name, pane);
  }

  typedBy(client: object, name: string): void {
    const pane = this.#panes.get(name);
    if (!pane) return;
    pane.lastInputAt = Date.now();
    if (this.#typists.get(pane) === client) return;
    this.#typists.set(pane, client);
    this.#fit(name, pane);
  }

  /** Sizes a pane for the client typing in it, or else for the largest client, so a small one cannot shrink it. */
  #fit(name: string, pane: Pane): void {
    const typist = this.#typists.get(pane);
    const typing = typist && this.#scenes.get(typist)?.slots.find((slot) => slot.agent === name && slot.keyboard);
    const size = largest(typing ? [typing.rect] : this.#slotSizes(name));
    if (size) pane.resize(size);
  }

  #slotSizes(name: string): Size[] {
    return [...this.#scenes.values()].flatMap((scene) =>
      scene.slots.filter((slot) => slot.agent === name).map((slot) => slot.rect),
    );
  }
}

function largest(sizes: Size[]): Size | undefined {
  const [size] = sizes.toSorted((a, b) => b.width * b.height - a.width * a.height);
  return size && { width: Math.max(size.width, SMALLEST.width), height: Math.max(size.height, SMALLEST.height) };
}

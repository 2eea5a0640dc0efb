import MiniSearch from 'minisearch';
import { isTelling, stem } from './terms.ts';

type Held<Item> = { id: number; item: Item; terms: string };

/** The newest items, searchable by their terms. Adding one beyond `size` forgets the oldest. */
export class Window<Item> {
  readonly #size: number;
  readonly #held = new Map<number, Held<Item>>();
  readonly #index = new MiniSearch<Held<Item>>({
    fields: ['terms'],
    tokenize: (terms) => terms.split(' '),
    processTerm: stem,
  });
  #added = 0;

  constructor(size: number) {
    this.#size = size;
  }

  add(item: Item, terms: string[]): void {
    const held = { id: this.#added++, item, terms: terms.join(' ') };
    this.#held.set(held.id, held);
    this.#index.add(held);
    const oldest = this.#held.get(held.id - this.#size);
    if (!oldest) return;
    this.#held.delete(oldest.id);
    this.#index.remove(oldest);
  }

  /** The items that share a term with these. Common terms are searched for only where there are no others. */
  search(terms: string[]): Item[] {
    const telling = terms.filter(isTelling);
    return this.#index
      .search((telling.length > 0 ? telling : terms).join(' '))
      .flatMap(({ id }) => this.#held.get(id)?.item ?? []);
  }
}

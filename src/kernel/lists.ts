import { current } from 'immer';

// These take a list in a draft of the state. They search a plain view of it, since each item that is read through the
// draft costs a proxy.

/** Changes the item that matches, if there is one. */
export function update<Item extends object>(
  list: Item[],
  matches: (item: Item) => boolean,
  fields: Partial<Item>,
): void {
  const item = list[current(list).findIndex(matches)];
  if (item) Object.assign(item, fields);
}

export function remove<Item>(list: Item[], matches: (item: Item) => boolean): void {
  const index = current(list).findIndex(matches);
  if (index !== -1) list.splice(index, 1);
}

/** The latest items of a list, with one more. */
export function recent<Item>(list: Item[], item: Item, keep: number): Item[] {
  return [...current(list), item].slice(-keep);
}

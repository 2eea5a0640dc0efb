/** Changes the item that matches, if there is one. For use on a draft of the state. */
export function update<Item extends object>(
  list: Item[],
  matches: (item: Item) => boolean,
  fields: Partial<Item>,
): void {
  const item = list.find(matches);
  if (item) Object.assign(item, fields);
}

export function remove<Item>(list: Item[], matches: (item: Item) => boolean): void {
  const index = list.findIndex(matches);
  if (index !== -1) list.splice(index, 1);
}

/** Appends to a list that keeps only its latest items. */
export function pushRecent<Item>(list: Item[], item: Item, keep: number): void {
  list.push(item);
  if (list.length > keep) list.shift();
}

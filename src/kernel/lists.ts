import { castDraft, current } from 'immer';

/** Updates the first matching item. Like the other functions here, it takes a list in an immer draft of the state. */
export function update<Item extends object>(
  list: Item[],
  matches: (item: Item) => boolean,
  fields: Partial<Item>,
): void {
  const item = find(list, matches);
  if (item) Object.assign(item, fields);
}

export function find<Item>(list: Item[], matches: (item: Item) => boolean): Item | undefined {
  return list[plainView(list).findIndex(matches)];
}

export function findAll<Item>(list: Item[], matches: (item: Item) => boolean): Item[] {
  return plainView(list).flatMap((item, index) => (matches(item) ? (list[index] ?? []) : []));
}

export function remove<Item>(list: Item[], matches: (item: Item) => boolean): void {
  const index = plainView(list).findIndex(matches);
  if (index !== -1) list.splice(index, 1);
}

/** A copy without the matching items. On a long list `remove` is slower, due to immer's proxies. */
export function without<Item>(list: Item[], matches: (item: Item) => boolean): Item[] {
  return plainView(list).filter((item) => !matches(item));
}

export function recent<Item>(list: Item[], item: Item, keep: number): Item[] {
  return [...plainView(list), item].slice(-keep);
}

/** The list without immer's proxies, which are slow to create for each item read. */
function plainView<Item>(list: Item[]): Item[] {
  return current<Item[]>(castDraft(list));
}
/**
 * Memoises a function by the identity of a part of the state. Do not pass an immer draft, which changes in place, and
 * do not modify the result, which all callers share.
 */
export function derived<Part extends object, Value extends NonNullable<unknown>>(
  compute: (part: Part) => Value,
): (part: Part) => Value {
  const known = new WeakMap<Part, Value>();
  return (part) => {
    let value = known.get(part);
    if (value === undefined) {
      value = compute(part);
      known.set(part, value);
    }
    return value;
  };
}

/** Turns the union type `A | B` into the intersection `A & B`. */
export type Merged<Union> = object &
  ((Union extends unknown ? (each: Union) => void : never) extends (all: infer All) => void ? All : never);

/** Merges objects, and throws on a repeated key, which `...` would silently overwrite. */
export function merge<const Tables extends readonly object[]>(...tables: Tables): Merged<Tables[number]> {
  const all: Record<string, unknown> = {};
  for (const [name, value] of tables.flatMap(Object.entries)) {
    if (Object.hasOwn(all, name))
      throw new Error(`The command, config key or state field "${name}" is defined twice. Rename one.`);
    all[name] = value;
  }
  return all as Merged<Tables[number]>;
}

type TableOf<Item, Key extends string> = Item extends Record<Key, infer Table> ? Table : never;

export function mergeEach<const List extends readonly object[], Key extends string>(
  list: List,
  key: Key,
): Merged<TableOf<List[number], Key>> {
  return merge(...list.map((item): object => Reflect.get(item, key) ?? {})) as Merged<TableOf<List[number], Key>>;
}

import { setImmediate } from 'node:timers/promises';

/** The maximum time that background work may delay a keystroke. */
const SLICE_MS = 4;

export async function inSlices<Item>(items: Iterable<Item>, take: (item: Item) => void): Promise<void> {
  let began = performance.now();
  for (const item of items) {
    take(item);
    if (performance.now() - began < SLICE_MS) continue;
    await setImmediate();
    began = performance.now();
  }
}

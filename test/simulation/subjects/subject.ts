import { expect } from 'vitest';
import type { Entry } from '../../../src/protocol/events.ts';
import type { State } from '../../../src/protocol/state.ts';
import type { Task } from '../../../src/protocol/task.ts';
import type { World } from '../world.ts';

/** A part of the kernel that only some histories use, so that those get deep into it. */
export type Subject = {
  /** Three numbers tell a move what to do. It may be refused. */
  moves: Record<string, [weight: number, (world: World, a: number, b: number, c: number) => unknown]>;
  /** What the supervisor does for it unasked. With a `luck` of 1 all goes well. */
  run?: (world: World, luck: number) => void;
  /** What the agent of a duty calls before it closes. */
  duty?: (world: World, task: Task, luck: number) => void;
  /** Nothing more happens by itself, and the operator clears away whatever still holds work back. */
  unblock?: (world: World) => void;
  afterEachCommand?: (world: World, before: State, entries: Entry[]) => void;
  atRest?: (world: World) => void;
};

export function pick<Item>(items: readonly Item[], choice: number): Item | undefined {
  return items[choice % items.length];
}

/** Does without `expect` until a claim is broken, for speed. */
export function must(holds: unknown, claim: string) {
  if (!holds) expect.unreachable(claim);
}

import type { Checkout } from './git.ts';

const lastInLine = new Map<string, Promise<unknown>>();

/** Runs work of one kind on a project one piece at a time. One supervisor serves a project, so memory is lock enough. */
export async function inTurn<Value>(project: Checkout, kind: string, work: () => Promise<Value>): Promise<Value> {
  const key = `${kind}:${project.path}`;
  const mine = (lastInLine.get(key) ?? Promise.resolve()).then(work, work);
  lastInLine.set(key, mine);
  try {
    return await mine;
  } finally {
    if (lastInLine.get(key) === mine) lastInLine.delete(key);
  }
}

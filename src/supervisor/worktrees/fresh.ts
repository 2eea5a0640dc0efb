import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { ensureWorktree, removeWorktree } from '../../git/worktrees.ts';
import { ifPresent } from '../../system/files.ts';
import { worktreesFolder } from '../../system/project.ts';
import type { Runtime } from '../runtime.ts';
import { release } from './release.ts';
import type { Purpose } from './runs.ts';

/** Lends a new checkout of a commit. Its path is used again and again, which suits tools that cache by path. */
export async function inFreshCheckout<Value>(
  runtime: Runtime,
  commit: string,
  { name, agent, task, environment }: Purpose,
  work: (path: string) => Promise<Value>,
): Promise<Value> {
  const { team, runs } = runtime;
  const numbered = (number: number): string => join(worktreesFolder(team.project.state), `check-${number}`);
  let number = 1;
  while (runs.checkouts.has(numbered(number))) number++;
  const path = numbered(number);
  runs.checkouts.add(path);
  try {
    await ensureWorktree(team.checkout(), path, commit);
    return await work(path);
  } finally {
    await discard(runtime, path, { name, agent, task, environment });
  }
}

/** Clears away those that the last supervisor left. */
export function discardLeftovers(runtime: Runtime): void {
  const folder = worktreesFolder(runtime.team.project.state);
  const names = (ifPresent(() => readdirSync(folder)) ?? []).filter((name) => /^check-\d+$/.test(name));
  for (const path of names.map((name) => join(folder, name))) {
    runtime.runs.checkouts.add(path);
    runtime.jobs.start([path], () => discard(runtime, path, {}));
  }
}

/** One that cannot be removed stays marked as in use, so that no later check is given its files. */
async function discard(runtime: Runtime, path: string, purpose: Partial<Purpose>): Promise<void> {
  try {
    await release(runtime, path, purpose);
    await removeWorktree(runtime.team.checkout(), path, null);
    runtime.runs.checkouts.delete(path);
  } catch (error) {
    console.error(error);
  }
}
